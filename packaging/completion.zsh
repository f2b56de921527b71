#compdef runnel
# Completion of runnel in zsh. The commands, options and choices come from the program's own help.

setopt local_options extended_glob
local runnel=${(Q)~words[1]} command=print line text action
local -a listed specifications match mbegin mend

listed=(${${${(M)${(f)"$($runnel help 2>/dev/null)"}:#  [a-z]*}#  }/ ##/:})
if ((CURRENT == 2)) && [[ $PREFIX != -* ]]; then
    _alternative 'commands:command: _describe command listed' 'files:trace:_files'
    return
elif [[ $words[2] == help ]]; then
    _describe command listed
    return
elif ((CURRENT > 2)) && [[ -n ${(M)listed:#$words[2]:*} ]]; then
    command=$words[2]
    shift words
    ((CURRENT--))
fi

# Each option is first joined with the lines that continue it.
text=${"$($runnel $command --help 2>/dev/null)"//$'\n'        ##/  }
for line in ${(f)text}; do
    [[ $line =~ '^  (-.)?,? +(--[^ ]+) ?([^ ]*( [^ ]+)*)  +(.*)$' ]] || continue
    local letter=$match[1] name=$match[2] argument=$match[3] description=${${match[5]//  / }//(#m)[][:\\]/\\$MATCH}
    case $argument in
    '') action= ;;
    *\|*) action=":value:(${argument//|/ })" ;;
    *(FILE|PATH|DIR|FOLDER)*) action=":${argument//:/\\:}:_files" ;;
    *) action=":${argument//:/\\:}: " ;;
    esac
    specifications+=("*$name${argument:+=}[$description]$action")
    [[ -n $letter ]] && specifications+=("*$letter${argument:++}[$description]$action")
done
_arguments -s -S $specifications '*:trace:_files'
