"""Records the benchmark's traces with real producers."""

import shutil
import tempfile
from pathlib import Path

from workloads import record_firmware, record_service

# service: LTTng-UST, a stream for each CPU, with contexts, strings and sequences, in packets of 1 MiB.
# firmware: barectf, one stream, with bit fields and wrapping timestamps, in packets of 4 KiB.
# cores: the same events over 32 finely interleaved streams.
TRACES = ("service", "firmware", "cores")


def record(name: str, events: int, trace: Path) -> None:
    """The trace appears only when it is whole."""
    with tempfile.TemporaryDirectory(dir=trace.parent) as work:
        if name == "service":
            record_service(Path(work), events).rename(trace)
        else:
            record_firmware(Path(work), events, {"firmware": 1, "cores": 32}[name]).rename(trace)


def link_data(trace: Path, copy: Path, index: bool = True) -> None:
    """Makes `copy` a folder with the same data files and no metadata."""
    left_out = shutil.ignore_patterns("metadata", *([] if index else ["index"]))
    shutil.copytree(trace, copy, ignore=left_out, copy_function=lambda old, new: Path(new).hardlink_to(old))
