# shellcheck shell=bash
# The builds: build/ is optimised; build/asan, build/tsan and build/fuzz are for checking.

# configure FOLDER OPTION...
configure() {
    local options=(-S . -B "$1" --log-level=NOTICE "${@:2}")
    if [[ ! -f $1/CMakeCache.txt ]]; then
        command -v ninja >/dev/null && options+=(-G Ninja)
        command -v ccache >/dev/null && options+=(-DCMAKE_C_COMPILER_LAUNCHER=ccache)
    fi
    [[ -n ${CI:-} ]] && options+=(-DRUNNEL_WERROR=ON -DRUNNEL_NO_SKIPS=ON)
    cmake "${options[@]}" >/dev/null
}

# compile FOLDER [TARGET...]. A log gets the compiler's messages, without a line for each file.
compile() {
    local command=(cmake --build "$1" --parallel "$(nproc)" ${2:+--target "${@:2}"})
    if [[ -t 1 ]]; then
        "${command[@]}"
    else
        "${command[@]}" | sed -E '/^\[[0-9]+\/[0-9]+\] |^ninja: no work/d'
    fi
}

# configure_sanitized FOLDER SANITIZERS FLAGS OPTION...
configure_sanitized() {
    configure "$1" -DCMAKE_C_COMPILER=clang -DCMAKE_BUILD_TYPE=None -DRUNNEL_TESTS=ON \
        -DRUNNEL_PLAIN_BUILD="$root/build" \
        -DRUNNEL_SANITIZE="$2" -DCMAKE_C_FLAGS="-O1 -gline-tables-only $3" "${@:4}"
}

build_with_tests() {
    configure build -DRUNNEL_TESTS=ON
    compile build
}

dev_build() {
    dev_install build
    configure build
    compile build
}

dev_demo() {
    dev_build
    rm -rf build/demo
    RUNNEL=build/runnel examples/firmware/demo build/demo
    printf '\nThe trace is in build/demo/trace. "build/runnel help" lists what else can be done with it.\n'
    printf 'This opens it in the browser:\n\n    build/runnel view build/demo/trace\n'
}

dev_screenshot() {
    dev_install test heavy
    dev_build
    PYTHONPATH=tests/support python3 -B scripts/screenshot/shop.py build/screenshot/shop
    RUNNEL=build/runnel node scripts/screenshot/take.js build/screenshot/shop docs/viewer.png
}

dev_bench() {
    dev_install build test bench python
    build_with_tests
    local python=/usr/bin/python3
    [[ -x $python ]] || python=python3
    cd "$caller" && PYTHONPATH=$root:$root/tests/support "$python" -B -m bench "$@"
}

dev_deb() {
    dev_install build deb
    dev_build
    (cd build && cpack)
}

dev_wheel() {
    dev_install build wheel
    local python=build/conda/wheel/bin/python
    [[ -x $python ]] || python=python3
    rm -f build/wheel/*.whl
    "$python" -m pip wheel --quiet --no-build-isolation --no-deps -Cbuild-dir=build/wheel --wheel-dir build/wheel .
    "$python" packaging/bundle_wheel.py build/wheel/*.whl build
}

dev_abi() {
    dev_install build abi
    scripts/describe-abi packaging
    echo "Recorded in" packaging/*.abi
}
