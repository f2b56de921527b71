# shellcheck shell=bash
# Completion of runnel in bash. The commands, options and choices come from the program's own help.

_runnel() {
    local runnel=${1/#\~\//$HOME/} word=$2 option=$3 commands command=print help argument words=
    commands=$("$runnel" help 2>/dev/null | sed -n 's/^  \([a-z][^ ]*\).*/\1/p')
    if ((COMP_CWORD > 1)) && [[ $'\n'$commands$'\n' == *$'\n'"${COMP_WORDS[1]}"$'\n'* ]]; then
        command=${COMP_WORDS[1]}
    fi
    help=$("$runnel" "$command" --help 2>/dev/null)

    # bash splits --option=value into three words.
    [[ $option == = ]] && option=${COMP_WORDS[COMP_CWORD - 2]}
    [[ $word == = ]] && word=
    local pattern=$'\n'"(  $option, --[^ ]+|  -., $option|      $option) ([^ "$'\n'"]+)"
    [[ $option =~ ^-[-[:alnum:]]+$ && $help =~ $pattern ]] && argument=${BASH_REMATCH[2]}

    if [[ -n ${argument:-} ]]; then
        [[ $argument == *\|* ]] && words=${argument//|/ }
    elif [[ $word == -* ]]; then
        words=$(sed -nE 's/^(  -., |      )(--[^ ]+).*/\2/p' <<<"$help")
    elif ((COMP_CWORD == 1)) || [[ $COMP_CWORD == 2 && $option == help ]]; then
        words="$commands help"
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}

# With no match, file names are offered.
complete -o default -F _runnel runnel
