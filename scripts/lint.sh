# shellcheck shell=bash
# Formatters and linters. Every check runs even if an earlier one fails, so one run shows all findings.

# Sorts the given files, or all of the project's, into c_files, shell_files, python_files and web_files.
select_files() {
    local file files=()
    if (($#)); then
        mapfile -t files < <(cd "$caller" && realpath --relative-to="$root" -- "$@")
    else
        mapfile -t files < <(git ls-files --cached --others --exclude-standard)
    fi
    c_files=() shell_files=() python_files=() web_files=()
    for file in "${files[@]}"; do
        [[ -f $file ]] || { (($# == 0)) && continue; } || die "$file is not a file"
        case $file in
        tests/fuzz/seeds/*) ;;
        *.[ch]) c_files+=("$file") ;;
        *.py | *.pyi) python_files+=("$file") ;;
        *.js | web/*.css | web/*.html) web_files+=("$file") ;;
        *.sh | *.bash) shell_files+=("$file") ;;
        *) if [[ -x $file ]] && head -n 1 "$file" | grep -q '^#!.*sh$'; then shell_files+=("$file"); fi ;;
        esac
    done
    PATH=$root/build/conda/lint/bin:$root/node_modules/.bin:$PATH
}

# on_files COMMAND... -- FILE...: does nothing if there is no file.
on_files() {
    [[ ${*: -1} == -- ]] || "$@"
}

# A file that only a test or the benchmark compiles may include the tracer of a configuration beside it.
tidy_loose_file() {
    local folder config flags=(-std=gnu11 -Wall -Wextra -Wconversion -D_GNU_SOURCE -Iinclude -Iruntime/platforms)
    folder=$(dirname "$1")
    local generated=build/lint/$folder
    mkdir -p "$generated"
    for config in "$folder"/*.yaml; do
        [[ -f $config && $config != */rules.yaml ]] || continue
        [[ -x build/runnel ]] || compile build runnel_command
        build/runnel gen -c "$generated" -H "$generated" -m "$generated" "$config" || return
    done
    [[ $1 == *mps2* ]] && flags+=(--target=thumbv7m-none-eabi -isystem /usr/include/newlib)
    clang-tidy --quiet "$1" -- "${flags[@]}" -I"$folder" -isystem "$generated"
}

# clang-tidy reports clang's own warnings too.
tidy() {
    local file built=() status=0
    for file in "${c_files[@]}"; do
        [[ $file == *.c ]] || continue
        if grep -qF "/$file\"" build/compile_commands.json; then
            built+=("$file")
        else
            tidy_loose_file "$file" || status=1
        fi
    done
    if ((${#built[@]})); then
        printf '%s\0' "${built[@]}" | xargs -0 -n 4 -P "$(nproc)" clang-tidy -p build --quiet || status=1
    fi
    return $status
}

check_types() {
    local file sources=()
    for file in "${python_files[@]}"; do
        [[ $file == tests/* ]] || sources+=("$file")
    done
    on_files mypy --cache-dir build/mypy -- "${sources[@]}"
}

check_scripts() {
    local file scripts=() status=0
    for file in "${web_files[@]}"; do
        [[ $file != *.js ]] || scripts+=("$file")
    done
    ((${#scripts[@]})) || return 0
    eslint -- "${scripts[@]}" || status=1
    # The page's modules import one another, so their types are checked together.
    tsc --project tsconfig.json || status=1
    return $status
}

dev_lint() {
    local failed=()
    dev_install build test lint
    select_files "$@"
    on_files clang-format --dry-run -Werror -- "${c_files[@]}" || failed+=(clang-format)
    on_files shellcheck --external-sources -- "${shell_files[@]}" || failed+=(shellcheck)
    on_files ruff format --quiet --no-cache --diff -- "${python_files[@]}" || failed+=("ruff format")
    on_files ruff check --quiet --no-cache -- "${python_files[@]}" || failed+=("ruff check")
    check_types || failed+=(mypy)
    ((${#web_files[@]} == 0)) || install_npm
    on_files prettier --log-level warn --check -- "${web_files[@]}" || failed+=(prettier)
    check_scripts || failed+=("ESLint or tsc")
    if (($#)); then
        configure build -DRUNNEL_TESTS=ON
    else
        configure build -DRUNNEL_TESTS=ON -DRUNNEL_WERROR=ON
        compile build || failed+=("compiler warnings")
    fi
    tidy 2> >(grep -v ' generated\.$' >&2) || failed+=(clang-tidy)
    ((${#failed[@]} == 0)) || { echo "Failed: ${failed[*]}" && return 1; }
}

dev_format() {
    dev_install lint
    select_files "$@"
    on_files clang-format -i -- "${c_files[@]}"
    on_files ruff check --quiet --no-cache --select I --fix -- "${python_files[@]}"
    on_files ruff format --quiet --no-cache -- "${python_files[@]}"
    ((${#web_files[@]} == 0)) || install_npm
    on_files prettier --log-level warn --write -- "${web_files[@]}"
}
