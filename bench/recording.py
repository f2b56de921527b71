"""What an event costs the thread that traces it: librunnel-rt against LTTng-UST."""

import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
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


FLIGHT_RECORDER = MODES[0]

# Runs the workload once, and gives the costs that it measured.
Measure = Callable[[], tuple[float, float]]


class Contest:
    def __init__(self, bench: Bench, lttng: Lttng) -> None:
        self.bench, self.lttng, self.work = bench, lttng, bench.folder()
        self.result, self.trace = self.work / "result", self.work / "trace"
        self.theirs = build_traced([WORKLOADS / "cost.c"], self.work / "theirs", "-O2")
        gen = bench.runnel("gen", "--runtime", "--prefix=svc_", WORKLOADS / "cost.yaml")
        subprocess.run(gen, cwd=self.work, check=True)
        self.ours = self.build("RUNNEL", "svc.c")

    def build(self, way: str, *more: str) -> Path:
        """Compiles the workload with WITH_`way` defined."""
        program, build = self.work / way.lower(), self.bench.build
        flags = ["-O2", f"-DWITH_{way}", "-I.", f"-I{ROOT}/include", f"-I{ROOT}/runtime", *more]
        library = [f"-L{build}", "-Wl,--as-needed", "-lrunnel-rt", f"-Wl,-rpath,{build}", "-pthread"]
        command: list[Word] = ["cc", *flags, "-o", program, WORKLOADS / "cost.c", *library]
        subprocess.run(command, cwd=self.work, check=True)
        return program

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

    def run_ours(self, mode: Mode, threads: int, program: Path, *options: str) -> tuple[float, float]:
        record = self.bench.runnel("record", "-w", self.trace, *mode.options, *options, "--")
        subprocess.run([*record, *self.command(program, threads)], check=True, stderr=subprocess.DEVNULL)
        return self.check(mode, threads)

    def run_theirs(
        self, mode: Mode, threads: int, program: Path, events: str = "svc:*", *variables: str
    ) -> tuple[float, float]:
        kind = [] if mode.is_lossless else ["--snapshot"]
        self.lttng.session("s", *kind, "--output", self.trace, events=events, channel=mode.channel)
        self.lttng.trace(*self.command(program, threads), variables=variables)
        if not mode.is_lossless:
            self.lttng.control("snapshot", "record", "--session=s")
        self.lttng.control("destroy", "s")
        return self.check(mode, threads)

    def compare(self, mode: Mode, threads: int) -> None:
        runs = [
            (self.run_ours(mode, threads, self.ours), self.run_theirs(mode, threads, self.theirs))
            for _ in range(self.bench.runs)
        ]
        ours, theirs = (min(run[side][0] for run in runs) for side in (0, 1))
        clock = min(costs[1] for run in runs for costs in run)
        row = f"recording, {mode.name}, {threads} thread{'s' if threads > 1 else ''}"
        self.bench.figure(
            f"{row}: event", ours, f"ns (LTTng-UST {theirs:.1f} ns, clock_gettime {clock:.1f} ns)"
        )
        share = (ours - clock) / (theirs - clock)
        self.bench.figure(f"{row}: less the clock", share, "of LTTng-UST's", at_most=0.333)

    def compare_costs(
        self, row: str, ours: Measure, peer: str, theirs: Measure, at_most: float, events_in_turn: int = 1
    ) -> None:
        """`events_in_turn` divides our cost, where one turn of the loop traces more events than the peer's."""
        runs = [(ours()[0] / events_in_turn, theirs()[0]) for _ in range(self.bench.runs)]
        own, other = (min(run[side] for run in runs) for side in (0, 1))
        self.bench.figure(
            f"macros: {row}", own / other, f"of {peer} ({own:.1f} ns, {other:.1f} ns)", at_most=at_most
        )

    def compare_macros(self) -> None:
        def ours(program: Path, *options: str) -> Measure:
            return partial(self.run_ours, FLIGHT_RECORDER, 1, program, *options)

        def theirs(program: Path, events: str, *variables: str) -> Measure:
            return partial(self.run_theirs, FLIGHT_RECORDER, 1, program, events, *variables)

        generated = "a generated tracer's event"
        self.compare_costs("an event", ours(self.build("EVENT")), generated, ours(self.ours), 1.15)
        self.compare_costs(
            "an end of a scope", ours(self.build("SCOPE")), generated, ours(self.ours), 1.15, 2
        )
        tracef = build_traced([WORKLOADS / "cost.c"], self.work / "tracef", "-O2", "-DWITH_TRACEF")
        self.compare_costs(
            "a message",
            ours(self.build("LOG")),
            "lttng_ust_tracef",
            theirs(tracef, "lttng_ust_tracef:*"),
            0.25,
        )
        calls = self.build("FUNCTION", "-finstrument-functions")
        profiled = theirs(calls, "lttng_ust_cyg_profile:*", "LD_PRELOAD=liblttng-ust-cyg-profile.so.1")
        self.compare_costs(
            "a function", ours(calls, "--functions"), "liblttng-ust-cyg-profile", profiled, 0.333
        )
        subprocess.run(self.command(self.work / "event", 1), check=True)
        self.bench.figure("macros: switched off", self.costs()[0], "ns")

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
        contest.compare_macros()
