"""Analyses and Arrow tables on two cores against one, in elapsed time."""

import json
import os
import subprocess
from pathlib import Path

from bench.harness import TRACES, Bench, Command, digest, ignore
from bench.harness.measure import Answer, Word
from python_package import python

TARGET = 1.5

# It prints the elapsed seconds, without imports, and the number of rows.
TABLE = """
import json, sys, time, pyarrow, runnel
start = time.perf_counter()
rows = sum(map(len, runnel.open(sys.argv[1], threads=int(sys.argv[2])).table().batches()))
print(json.dumps([time.perf_counter() - start, rows]))
"""


def command_rows(bench: Bench, name: str, trace: Path, job: str, answer: Answer = digest) -> None:
    cache = bench.folder()

    def forget_index() -> None:
        for path in cache.glob("*/*"):
            path.unlink()

    one, two = bench.measure(
        *(
            Command(
                job,
                bench.runnel(job, "-j", jobs, trace),
                answer,
                {"XDG_CACHE_HOME": str(cache)},
                forget_index,
            )
            for jobs in ("1", "2")
        )
    )
    bench.agree(f"{name}: {job}", one.answer, two.answer)
    bench.ratio(f"{name}: {job}, two cores against one", two.wall, one.wall, TARGET)


def table_rows(bench: Bench, name: str, trace: Path) -> None:
    def once(threads: str) -> tuple[float, int]:
        words: list[Word] = [python(), "-B", "-c", TABLE, trace, threads]
        output = subprocess.check_output(words, env={**os.environ, "PYTHONPATH": str(bench.build / "python")})
        seconds, rows = json.loads(output)
        return seconds, rows

    one, two = (min(runs) for runs in zip(*((once("1"), once("2")) for _ in range(bench.runs)), strict=True))
    bench.agree(f"{name}: an Arrow table", one[1], two[1])
    bench.ratio(f"{name}: an Arrow table, two cores against one", two[0], one[0], TARGET)


def run(bench: Bench) -> None:
    for name in TRACES:
        trace = bench.trace(name)
        command_rows(bench, name, trace, "spans")
        command_rows(bench, name, trace, "index", ignore)
        table_rows(bench, name, trace)
    if perf := bench.given_inputs.get("perf"):
        for job in ("spans", "cpu", "sched"):
            command_rows(bench, "perf", perf, job)
    else:
        print("cpu and sched are not measured: give a kernel's trace with --input perf TRACE")
