# shellcheck shell=bash
# Generates a tracer, links it into a simulated RTOS, runs that, and reads the trace.

show() {
    printf '\n$ %s\n' "${*@Q}" | sed -E "s/'([-[:alnum:]_./=]+)'/\1/g"
    "$@"
}

dev_demo() {
    local work=build/demo
    dev_build
    rm -rf $work
    mkdir -p $work/trace
    show build/runnel gen -c $work -H $work -m $work/trace bench/workloads/firmware.yaml
    show cc -O2 -I$work -o $work/firmware bench/workloads/firmware.c $work/barectf.c
    show $work/firmware 1000000 2 $work/trace
    show build/runnel count $work/trace
    show build/runnel print --limit 8 $work/trace
    show build/runnel print --format jsonl --event sample --limit 2 $work/trace
    show build/runnel info $work/trace
}
