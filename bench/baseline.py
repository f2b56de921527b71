"""Every main job on one core, against another build and against the cost of reading the bytes.

`--input base BUILD` names the other build, which must have examples/sum. Each `--input shape-NAME TRACE` adds a
trace of another shape.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bench.harness import TRACES, Bench, Command, digest, ignore, text
from bench.harness.measure import Answer, Word
from bench.reading import SUMMED

GROUP_BY = "SELECT name, count(*) FROM events GROUP BY name ORDER BY name"
MOST_EXPORTED_EVENTS = 1_000_000


@dataclass(frozen=True)
class Job:
    name: str
    words: tuple[str, ...]
    answer: Answer  # `ignore` where a later release may say more.
    target: float | None


JOBS = (
    Job("count", ("count",), text, 1.4),
    Job("print", ("print",), digest, 1.5),
    Job("JSON Lines", ("print", "--format", "jsonl"), digest, 1.5),
    Job("check", ("check",), text, 5),
    Job("GROUP BY", ("sql", "--format", "csv", "-q", GROUP_BY), text, 2),
    Job("spans", ("spans",), ignore, None),
)
PERFETTO = Job("export for Perfetto", ("export", "-w", "-"), ignore, 2.5)


def compare(
    bench: Bench, row: str, make: Callable[[Path], Command], target: float | None, floor: float | None
) -> None:
    """`make` gives the command of a build. `floor` is the seconds that reading the trace's bytes takes."""
    ours, theirs = bench.measure(make(bench.build), make(bench.given_inputs["base"]))
    bench.agree(row, ours.answer, theirs.answer)
    bench.ratio(f"{row}, against the base", ours.cpu, theirs.cpu, target)
    if floor:
        bench.figure(row, ours.cpu / floor, "times the cost of reading the bytes")


def floor_of(bench: Bench, trace: Path) -> float:
    files: list[Word] = [path for path in sorted(trace.rglob("*")) if path.is_file()]
    return bench.measure(Command("cat", ["cat", *files], ignore), runs=3 * bench.runs)[0].cpu


def run_job(bench: Bench, name: str, trace: Path, job: Job, floor: float) -> None:
    def make(build: Path) -> Command:
        return Command(job.name, [build / "runnel", *job.words, "-j", "1", trace], job.answer)

    compare(bench, f"{name}: {job.name}", make, job.target if name in TRACES else None, floor)


def exports(bench: Bench, name: str, trace: Path) -> None:
    floor, database = floor_of(bench, trace), bench.folder() / "trace.db"

    def make(build: Path) -> Command:
        words: list[Word] = [
            build / "runnel",
            "export",
            "-j",
            "1",
            "--format",
            "sqlite",
            "-w",
            database,
            trace,
        ]
        return Command("export", words, ignore, before=lambda: database.unlink(missing_ok=True))

    run_job(bench, name, trace, PERFETTO, floor)
    compare(bench, f"{name}: export to SQLite", make, 3 if name in TRACES else None, floor)
    database.unlink()


def recorded(bench: Bench, name: str) -> None:
    trace = bench.trace(name)
    floor = floor_of(bench, trace)
    for job in JOBS:
        run_job(bench, name, trace, job, floor)

    def make(build: Path) -> Command:
        return Command("sum", [build / "examples/sum", trace, *SUMMED[name]], text)

    compare(bench, f"{name}: summing a field", make, None, floor)
    exports(bench, name, bench.trace(name, min(bench.events, MOST_EXPORTED_EVENTS)))


def run(bench: Bench) -> None:
    if "base" not in bench.given_inputs:
        print("nothing is measured: give another build with --input base BUILD")
        return
    for name in TRACES:
        recorded(bench, name)
    for key, trace in bench.given_inputs.items():
        if (name := key.removeprefix("shape-")) != key:
            floor = floor_of(bench, trace)
            for job in JOBS:
                run_job(bench, name, trace, job, floor)
            exports(bench, name, trace)
