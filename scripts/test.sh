# shellcheck shell=bash
# Tests, fuzzing and conformance suites.

dev_test() {
    local groups=(build test) folder=build selection=(-LE heavy) rest=()
    for word; do
        case $word in
        --all) groups+=(heavy deb abi python wheel) selection=() ;;
        --asan | --tsan) groups+=(sanitize) folder=build/${word#--} ;;
        *) rest+=("$word") ;;
        esac
    done
    dev_install "${groups[@]}"
    # Some tests of a sanitized build use the plain one too.
    build_with_tests
    case "$folder" in
    build/asan)
        # Its fuzz targets can fuzz. Tracing comparisons too would slow every other test down.
        configure_sanitized "$folder" address,undefined -fno-sanitize-coverage=trace-cmp -DRUNNEL_FUZZ=ON
        compile "$folder"
        ;;
    build/tsan)
        configure_sanitized "$folder" thread ""
        compile "$folder" threaded_tests
        selection=(-L threads)
        ;;
    esac
    ctest --test-dir "$folder" --parallel "$(nproc)" --output-on-failure --no-tests=error --timeout 900 \
        "${selection[@]}" "${rest[@]}"
}

# What a target finds stays in build/fuzz/found/NAME/, and the next run goes on from there.
dev_fuzz() {
    local seconds=${1:-60} names=("${@:2}") name found
    [[ $seconds =~ ^[1-9][0-9]*$ ]] || die "fuzz takes a number of seconds, then the names of targets"
    dev_install build test sanitize
    ((${#names[@]})) || mapfile -t names < <(basename -s _fuzz.c tests/fuzz/*_fuzz.c)
    configure_sanitized build/fuzz address,undefined "" -DRUNNEL_FUZZ=ON
    compile build/fuzz "${names[@]/#/fuzz_}"
    for name in "${names[@]}"; do
        found=build/fuzz/found/$name
        mkdir -p "$found"
        "build/fuzz/tests/fuzz_$name" -max_total_time="$seconds" -timeout=25 -verbosity=0 \
            -artifact_prefix="$found-" "$found" "tests/fuzz/seeds/$name"
    done
}

dev_suites() {
    local folder suite failed=()
    (($# == 1)) || die "suites takes the folder that holds them"
    folder=$(cd "$caller" && realpath -e "$1")
    dev_install build test python suites
    build_with_tests
    for suite in "$folder"/{corpus,field-cases,dialect-cases,recordings}/run; do
        echo "$suite"
        "$suite" "$root/build/runnel" || failed+=("$suite")
    done
    for suite in safety inputs answers analyses; do
        echo "$folder/cases/run $suite"
        "$folder/cases/run" "$root/build/runnel" "$suite" || failed+=("$folder/cases/run $suite")
    done
    for suite in tests/suites/*.py; do
        [[ -f $suite ]] || continue
        echo "$suite"
        RUNNEL=$root/build/runnel RUNNEL_BUILD=$root/build PYTHONPATH=$root/tests/support \
            /usr/bin/python3 -B "$suite" "$folder" || failed+=("$suite")
    done
    ((${#failed[@]} == 0)) || { echo "Failed: ${failed[*]}" && return 1; }
}
