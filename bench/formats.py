"""Recordings of other formats, against the tools that made them. It needs root, to record the kernel."""

import shutil
import subprocess
from pathlib import Path

from bench.harness import Bench, Command, Peer, ignore, line_count, text

# Each round trip through the pipes is two switches, two wake-ups and four system calls.
EVENTS_PER_ROUND = 12
RECORD_WITH_PERF = """
test -d /sys/kernel/tracing/events || mount -t tracefs none /sys/kernel/tracing
perf record -q -N -m 64M -e sched:sched_switch,sched:sched_waking,raw_syscalls:sys_enter,raw_syscalls:sys_exit \
    -o "$1" -- taskset -c 0 perf bench sched pipe -l "$2" >/dev/null
"""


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


def run(bench: Bench) -> None:
    if shutil.which("perf") and not subprocess.run(["unshare", "--mount", "true"], check=False).returncode:
        perf_rows(bench)
    else:
        print("not measured: this needs perf, and the right to make a mount namespace")
