"""The viewer's page in Chromium: its first picture, its frames, a live source, and DevTools' performance panel."""

import json
import statistics
import subprocess
from pathlib import Path
from typing import Any

from bench.following import METADATA
from bench.harness import TRACES, WORKLOADS, Bench, Command, text

# The panel cannot parse the export of 5 million.
MOST_PANEL_EVENTS = 2_000_000


def in_browser(bench: Bench, measurement: str, path: Path) -> dict[str, Any]:
    """Each measurement has a new browser, which draws without a GPU."""
    words: list[str | Path] = ["node", WORKLOADS / "page.js", measurement, path]
    figures = bench.answer(Command("page", words, json.load, {"RUNNEL": str(bench.build / "runnel")}))
    assert isinstance(figures, dict)
    return figures


def first_picture(bench: Bench, name: str, trace: Path) -> None:
    """From the start of the command, with no cached index, to the first frame that shows tracks and their items."""
    seconds = min(in_browser(bench, "firstPicture", trace)["seconds"] for _ in range(bench.runs))
    bench.figure(f"{name}: first picture", seconds, "s", at_most=1)


def frames(bench: Bench, name: str, trace: Path) -> None:
    figures = in_browser(bench, "frames", trace)
    row, milliseconds = f"{name}: a frame of {figures['lanes']} lanes", figures["milliseconds"]
    bench.figure(f"{row}, median", statistics.median(milliseconds), "ms", at_most=16)
    bench.figure(f"{row}, 95th percentile", statistics.quantiles(milliseconds, n=20)[-1], "ms")
    bench.figure(
        f"{row}, mean CPU with its tiles", 1000 * figures["cpu"] / len(milliseconds), "ms", at_most=16
    )


def live(bench: Bench) -> None:
    folder = bench.folder()
    (folder / "metadata").write_text(METADATA)
    delays = in_browser(bench, "live", folder)["milliseconds"]
    bench.figure("live: from a packet to the screen, median", statistics.median(delays), "ms")
    bench.figure(f"live: from a packet to the screen, worst of {len(delays)}", max(delays), "ms", at_most=300)


def against_devtools(bench: Bench, name: str, trace: Path) -> None:
    """The CPU time from an empty tab to a picture of the whole trace. Ours has the server's; theirs lacks the export's."""
    export = bench.folder() / "trace.json"
    subprocess.run(bench.runnel("export", "--format", "perfetto", "-w", export, trace), check=True)
    with export.open("rb") as lines:
        entries = sum(line.startswith(b'{"ph"') for line in lines)
    events = bench.answer(Command("count", bench.runnel("count", trace), text))
    ours, theirs = in_browser(bench, "wholePicture", trace), in_browser(bench, "devTools", export)
    export.unlink()
    row = f"{name}: the whole trace, against DevTools"
    bench.agree(row, (str(ours["events"]), theirs["entries"]), (events, entries))
    bench.ratio(row, ours["cpu"], theirs["cpu"], 10)
    bench.figure(f"{name}: peak memory of the tab and the server", ours["peak_mib"], "MiB")
    bench.figure(f"{name}: peak memory of DevTools' tab", theirs["peak_mib"], "MiB")


def run(bench: Bench) -> None:
    for name in TRACES:
        first_picture(bench, name, bench.trace(name))
    first_picture(bench, "firmware, ten times as long", bench.trace("firmware", 10 * bench.events))
    frames(bench, "cores", bench.trace("cores"))
    live(bench)
    against_devtools(bench, "service", bench.trace("service", min(bench.events, MOST_PANEL_EVENTS)))
    if kernel := bench.given_inputs.get("kernel"):
        first_picture(bench, "kernel", kernel)
        frames(bench, "kernel", kernel)
