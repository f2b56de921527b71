"""Recordings of other formats, against the tools that made them. It needs root, to record the kernel."""

import shutil
import subprocess
from pathlib import Path
from typing import IO

from bench.harness import Bench, Command, Peer, ignore, line_count, text

# Each round trip through the pipes is two switches, two wake-ups and four system calls.
EVENTS_PER_ROUND = 12
RECORD_WITH_PERF = """
test -d /sys/kernel/tracing/events || mount -t tracefs none /sys/kernel/tracing
perf record -q -N -m 64M -e sched:sched_switch,sched:sched_waking,raw_syscalls:sys_enter,raw_syscalls:sys_exit \
    -o "$1" -- taskset -c 0 perf bench sched pipe -l "$2" >/dev/null
"""
RECORD_WITH_FTRACE = """
tracefs=/sys/kernel/tracing
test -d $tracefs/events || mount -t tracefs none $tracefs
instance=$tracefs/instances/runnel$$ was_on=$(cat $tracefs/tracing_on)
mkdir $instance
trap 'echo $was_on >$tracefs/tracing_on; test ! -d $instance || rmdir $instance' EXIT
echo 0 >$instance/tracing_on
echo 1 >$instance/options/event-fork
echo $(($2 * 3 / 4 + 4096)) >$instance/per_cpu/cpu0/buffer_size_kb
echo 'sched:sched_switch sched:sched_waking raw_syscalls:*' >$instance/set_event
taskset -c 0 sh -c 'echo $$ >$0/set_event_pid; echo 1 >$0/tracing_on; perf bench sched pipe -l $1' $instance "$2"
echo 0 >$instance/tracing_on
trace-cmd extract -B runnel$$ -o "$1"
"""


def can_record_with_perf() -> bool:
    has_perf = shutil.which("perf") is not None
    return has_perf and not subprocess.run(["unshare", "--mount", "true"], check=False).returncode


def perf_recording(bench: Bench, events: int) -> Path:
    path = bench.folder() / "perf.data"
    rounds = str(events // EVENTS_PER_ROUND)
    subprocess.run(["unshare", "--mount", "sh", "-ec", RECORD_WITH_PERF, "sh", path, rounds], check=True)
    return path


def perf_rows(bench: Bench) -> None:
    path, copy = perf_recording(bench, 1_500_000), bench.folder() / "copy"
    samples = ["--event", "*:*"]
    bench.compare(
        "perf.data: print -j 1",
        Command("runnel", bench.runnel("print", "-j", "1", *samples, path), line_count),
        Peer(Command("perf script", ["perf", "script", "-i", path], line_count), target=6),
    )

    def converter(name: str, *words: str | Path) -> Command:
        return Command(name, [*words, copy], ignore, before=lambda: shutil.rmtree(copy, ignore_errors=True))

    ours = converter("runnel", *bench.runnel("convert", "-j", "1", path, "-w"))
    theirs = converter("perf data convert", "perf", "data", "convert", "-i", path, "--to-ctf")
    bench.compare("perf.data: convert -j 1", ours, Peer(theirs, target=30))
    counts = []
    for command in (ours, theirs):
        bench.answer(command)
        counts.append(bench.answer(Command("count", bench.runnel("count", *samples, copy), text)))
    bench.agree("perf.data: convert -j 1", *counts)

    large = perf_recording(bench, 15_000_000)
    bench.memory(
        "perf.data of 15 million events: print", Command("runnel", bench.runnel("print", large), ignore), 128
    )
    large.unlink()


def ftrace_recording(bench: Bench, events: int) -> Path:
    path = bench.folder() / "trace.dat"
    rounds = str(events // EVENTS_PER_ROUND)
    words = ["unshare", "--mount", "sh", "-ec", RECORD_WITH_FTRACE, "sh", str(path), rounds]
    subprocess.run(words, capture_output=True, check=True)
    return path


def reported_events(lines: IO[bytes]) -> object:
    """trace-cmd starts with lines about the CPUs."""
    return str(sum(b"] " in line for line in lines))


def ftrace_rows(bench: Bench) -> None:
    path = ftrace_recording(bench, 1_500_000)
    bench.compare(
        "trace.dat: print -j 1",
        Command("runnel", bench.runnel("print", "-j", "1", "--event", "*:*", path), line_count),
        Peer(Command("trace-cmd report", ["trace-cmd", "report", path], reported_events), target=6),
    )
    large = ftrace_recording(bench, 15_000_000)
    bench.memory(
        "trace.dat of 15 million events: print", Command("runnel", bench.runnel("print", large), ignore), 128
    )
    large.unlink()


def run(bench: Bench) -> None:
    if can_record_with_perf():
        perf_rows(bench)
        if shutil.which("trace-cmd"):
            ftrace_rows(bench)
        else:
            print("trace.dat is not measured: that needs trace-cmd")
    else:
        print("not measured: this needs perf, and the right to make a mount namespace")
