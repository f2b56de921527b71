"""Records the benchmark's traces with real producers."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from lttng_daemon import Lttng, build_traced

WORKLOADS = Path(__file__).resolve().parent.parent / "workloads"

# service: LTTng-UST, a stream for each CPU, with contexts, strings and sequences, in packets of 1 MiB.
# firmware: barectf, one stream, with bit fields and wrapping timestamps, in packets of 4 KiB.
# cores: the same events over 32 finely interleaved streams.
TRACES = ("service", "firmware", "cores")


def _record_service(work: Path, events: int) -> Path:
    program = build_traced([WORKLOADS / "service.c"], work / "service", "-O2")
    with Lttng(work) as lttng:
        lttng.session("s", "--output", work / "out", events="svc:*", contexts=["vpid", "vtid", "procname"])
        lttng.trace(program, str(events))
        lttng.control("destroy", "s")
    return next((work / "out").rglob("metadata")).parent


def _record_firmware(work: Path, events: int, cores: int) -> Path:
    trace = work / "out"
    trace.mkdir()
    subprocess.run(["barectf", "generate", "-m", trace, WORKLOADS / "firmware.yaml"], cwd=work, check=True)
    subprocess.run(["cc", "-O2", "-I.", WORKLOADS / "firmware.c", "barectf.c"], cwd=work, check=True)
    subprocess.run([work / "a.out", str(events), str(cores), trace], check=True)
    return trace


def record(name: str, events: int, trace: Path) -> None:
    """The trace appears only when it is whole."""
    with tempfile.TemporaryDirectory(dir=trace.parent) as work:
        if name == "service":
            _record_service(Path(work), events).rename(trace)
        else:
            _record_firmware(Path(work), events, {"firmware": 1, "cores": 32}[name]).rename(trace)


def link_data(trace: Path, copy: Path, index: bool = True) -> None:
    """Makes `copy` a folder with the same data files and no metadata."""
    left_out = shutil.ignore_patterns("metadata", *([] if index else ["index"]))
    shutil.copytree(trace, copy, ignore=left_out, copy_function=lambda old, new: Path(new).hardlink_to(old))
