"""The Python package against python3-bt2, on one core: a data frame, and a loop that reads one field."""

import json
import os
import subprocess
import sys
from pathlib import Path

from bench.harness import ROOT, Bench
from python_package import python

EVENT, FIELD = "svc:alloc", "size"
MOST_PEER_EVENTS = 1_000_000  # bt2 would take minutes over more.
TARGETS = {"frame": ("a data frame of one class", 200), "loop": ("a loop that reads one field", 20)}


def time_job(interpreter: str | Path, bench: Bench, job: str, trace: Path) -> tuple[float, object]:
    core = str(max(os.sched_getaffinity(0)))
    command = [
        "taskset",
        "-c",
        core,
        interpreter,
        "-B",
        ROOT / "bench/workloads/analyst.py",
        job,
        trace,
        EVENT,
        FIELD,
    ]
    variables = {**os.environ, "PYTHONPATH": str(bench.build / "python")}
    seconds, answer = json.loads(subprocess.check_output(command, env=variables))
    return seconds, answer


def run(bench: Bench) -> None:
    trace = bench.trace("service", min(bench.events, MOST_PEER_EVENTS))
    for job, (row, target) in TARGETS.items():
        ours = [time_job(python(), bench, f"runnel_{job}", trace) for _ in range(bench.runs)]
        theirs = [time_job(sys.executable, bench, f"bt2_{job}", trace) for _ in range(min(bench.runs, 2))]
        bench.agree(f"Python: {row}", *(answer for _, answer in ours + theirs))
        best = [min(seconds for seconds, _ in runs) for runs in (ours, theirs)]
        bench.ratio(f"Python: {row}, against python3-bt2", best[0], best[1], target)
