"""What an event costs the thread that traces it: librunnel-rt against LTTng-UST."""

import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from bench.harness import Bench, Command, text
from bench.harness.measure import Word
from bench.harness.session import ROOT, WORKLOADS
from lttng_daemon import LOSSLESS, Lttng, build_traced


@dataclass(frozen=True)
class Mode:
    """The same way of recording for both, with rings of the same size."""

    name: str
    options: tuple[str, ...]
    channel: tuple[str, ...]
    is_lossless: bool


MODES = [
    Mode(
        "flight recorder", ("--mode=overwrite",), ("--subbuf-size=64k", "--num-subbuf=16"), is_lossless=False
    ),
    Mode("all to disk", ("--mode=block", "--ring-size=8M", "--packet-size=1M"), LOSSLESS, is_lossless=True),
]


class Contest:
    def __init__(self, bench: Bench, lttng: Lttng) -> None:
        self.bench, self.lttng, self.work = bench, lttng, bench.folder()
        self.result, self.trace = self.work / "result", self.work / "trace"
        self.theirs = build_traced([WORKLOADS / "cost.c"], self.work / "theirs", "-O2")
        self.ours = self.work / "ours"
        gen = bench.runnel("gen", "--runtime", "--prefix=svc_", WORKLOADS / "cost.yaml")
        flags = ["-O2", "-DWITH_RUNNEL", "-I.", f"-I{ROOT}/include", f"-I{ROOT}/runtime"]
        library = [f"-L{bench.build}", "-lrunnel-rt", f"-Wl,-rpath,{bench.build}", "-pthread"]
        compile_ours: list[Word] = ["cc", *flags, "-o", self.ours, WORKLOADS / "cost.c", "svc.c", *library]
        for command in (gen, compile_ours):
            subprocess.run(command, cwd=self.work, check=True)

    def command(self, program: Path, threads: int) -> list[Word]:
        return [program, str(threads), str(self.bench.events), self.result]

    def costs(self) -> tuple[float, float]:
        event, clock = map(float, self.result.read_text().split())
        return event, clock

    def check(self, mode: Mode, threads: int) -> tuple[float, float]:
        count = int(str(self.bench.answer(Command("count", self.bench.runnel("count", self.trace), text))))
        shutil.rmtree(self.trace)
        is_right = count == threads * self.bench.events if mode.is_lossless else count > 0
        self.bench.agree(f"recording, {mode.name}: the events are there", is_right, True)
        return self.costs()

    def run_ours(self, mode: Mode, threads: int) -> tuple[float, float]:
        record = self.bench.runnel("record", "-w", self.trace, *mode.options, "--")
        subprocess.run([*record, *self.command(self.ours, threads)], check=True, stderr=subprocess.DEVNULL)
        return self.check(mode, threads)

    def run_theirs(self, mode: Mode, threads: int) -> tuple[float, float]:
        kind = [] if mode.is_lossless else ["--snapshot"]
        self.lttng.session("s", *kind, "--output", self.trace, events="svc:*", channel=mode.channel)
        self.lttng.trace(*self.command(self.theirs, threads))
        if not mode.is_lossless:
            self.lttng.control("snapshot", "record", "--session=s")
        self.lttng.control("destroy", "s")
        return self.check(mode, threads)

    def compare(self, mode: Mode, threads: int) -> None:
        runs = [
            (self.run_ours(mode, threads), self.run_theirs(mode, threads)) for _ in range(self.bench.runs)
        ]
        ours, theirs = (min(run[side][0] for run in runs) for side in (0, 1))
        clock = min(costs[1] for run in runs for costs in run)
        row = f"recording, {mode.name}, {threads} thread{'s' if threads > 1 else ''}"
        self.bench.figure(
            f"{row}: event", ours, f"ns (LTTng-UST {theirs:.1f} ns, clock_gettime {clock:.1f} ns)"
        )
        share = (ours - clock) / (theirs - clock)
        self.bench.figure(f"{row}: less the clock", share, "of LTTng-UST's", at_most=0.333)

    def compare_idle(self) -> None:
        subprocess.run(self.command(self.ours, 1), check=True)
        ours = self.costs()[0]
        self.lttng.trace(*self.command(self.theirs, 1))
        self.bench.figure("recording off: tracepoint", ours, f"ns (LTTng-UST {self.costs()[0]:.2f} ns)")


def run(bench: Bench) -> None:
    with Lttng(bench.folder()) as lttng:
        contest = Contest(bench, lttng)
        for mode in MODES:
            for threads in (1, 2):
                contest.compare(mode, threads)
        contest.compare_idle()
