"""Records the programs of bench/workloads with real producers. Each call fills `work` and returns a trace in it."""

import shutil
import subprocess
from pathlib import Path
from unittest import SkipTest

from lttng_daemon import Lttng, build_traced

WORKLOADS = Path(__file__).resolve().parents[2] / "bench/workloads"


def record_service(work: Path, events: int) -> Path:
    program = build_traced([WORKLOADS / "service.c"], work / "service", "-O2")
    with Lttng(work) as lttng:
        lttng.session("s", "--output", work / "out", events="svc:*", contexts=["vpid", "vtid", "procname"])
        lttng.trace(program, str(events))
        lttng.control("destroy", "s")
    return next((work / "out").rglob("metadata")).parent


def record_firmware(work: Path, events: int, cores: int) -> Path:
    if not shutil.which("barectf"):
        raise SkipTest("barectf is not installed")
    trace = work / "firmware"
    trace.mkdir()
    subprocess.run(["barectf", "generate", "-m", trace, WORKLOADS / "firmware.yaml"], cwd=work, check=True)
    subprocess.run(["cc", "-O2", "-I.", WORKLOADS / "firmware.c", "barectf.c"], cwd=work, check=True)
    subprocess.run([work / "a.out", str(events), str(cores), trace], check=True)
    return trace
