"""Flame graphs, against `spans` on nested spans and against perf on call chains, which needs root."""

import shutil
import subprocess
from pathlib import Path
from typing import IO

from bench.harness import Bench, Command, Peer, ignore
from bench.harness.session import WORKLOADS

SAMPLES = 1_000_000


def recording(bench: Bench, samples: int) -> Path:
    folder = bench.folder()
    build = ["cc", "-O0", "-fno-omit-frame-pointer", str(WORKLOADS / "faults.c")]
    record = ["perf", "record", "-q", "-N", "-g", "-m", "64M", "-e", "page-faults:u", "-c", "1"]
    for words in (build, [*record, "./a.out", str(samples)]):
        subprocess.run(words, cwd=folder, stdout=subprocess.DEVNULL, check=True)
    return folder / "perf.data"


def samples_in_half(output: IO[bytes]) -> object:
    """perf puts the weight before the stack, and runnel after it."""
    lines = [line.split() for line in output if b";half;leaf" in line]
    return sum(int(word) for line in lines for word in line if word.isdigit())


def spans_rows(bench: Bench) -> None:
    trace = bench.trace("service")
    flame, spans = (
        Command(name, bench.runnel(name, "-j", "1", trace), ignore) for name in ("flame", "spans")
    )
    ours, plain = bench.measure(flame, spans)
    bench.figure("service: flame", ours.cpu / plain.cpu, "times the cost of spans", at_most=2)
    bench.memory("service: flame", flame, 64)


def chains_rows(bench: Bench) -> None:
    path = recording(bench, SAMPLES)
    report = ["perf", "report", "--stdio", "--no-children", "-s", "sym", "-g", "folded,0,caller,count", "-i"]
    bench.compare(
        "perf.data: flame",
        Command("runnel", bench.runnel("flame", "-j", "1", path), samples_in_half),
        Peer(Command("perf report", [*report, path], samples_in_half), target=10),
    )
    large = recording(bench, 10 * SAMPLES)
    bench.memory(
        "perf.data ten times as long: flame", Command("flame", bench.runnel("flame", large), ignore), 128
    )
    large.unlink()


def run(bench: Bench) -> None:
    spans_rows(bench)
    if shutil.which("perf"):
        chains_rows(bench)
    else:
        print("call chains are not measured: that needs perf")
