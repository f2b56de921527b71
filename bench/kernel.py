"""A real kernel trace: opening its metadata, counting and printing."""

import re
from dataclasses import replace
from pathlib import Path

from bench.harness import Bench, Command, Peer, ignore, line_count, text

EMPTY_METADATA = b"/* CTF 1.8 */ trace { major = 1; minor = 8; byte_order = le; };\n"


def openers(bench: Bench, metadata: bytes) -> list[Command]:
    """Both programs, on a trace with no data."""
    folder = bench.folder()
    (folder / "metadata").write_bytes(metadata)
    return [
        Command("runnel", bench.runnel("count", "-j", "1", folder), text),
        Command("babeltrace2", ["babeltrace2", "-o", "dummy", folder], ignore),
    ]


def open_metadata(bench: Bench, trace: Path) -> None:
    """Start-up is what a program spends on a trace that declares nothing."""
    metadata = max((path.read_bytes() for path in trace.rglob("metadata")), key=len)
    commands = [*openers(bench, metadata), *openers(bench, EMPTY_METADATA)]
    ours, theirs, our_start, their_start = (
        cost.cpu for cost in bench.measure(*commands, runs=20 * bench.runs)
    )
    bench.ratio("start-up, against babeltrace2", our_start, their_start)
    bench.ratio("opening the metadata, against babeltrace2", ours - our_start, theirs - their_start, 5)


def differing_lines(bench: Bench, ours: Command, peer: Command) -> int:
    """babeltrace2 2.0 shows an earlier event's text in place of an empty string, so those are left out."""
    our_lines, their_lines = (bench.answer(replace(command, answer=list)) for command in (ours, peer))
    assert isinstance(our_lines, list)
    assert isinstance(their_lines, list)
    return sum(
        not re.fullmatch(re.escape(line).replace(b'""', b'".*"'), theirs)
        for line, theirs in zip(our_lines, their_lines, strict=True)
        if line != theirs
    )


def run(bench: Bench) -> None:
    trace = bench.given_inputs.get("kernel")
    if not trace:
        print("not measured: give an LTTng kernel trace with --input kernel TRACE")
        return
    open_metadata(bench, bench.given_inputs.get("kernel-metadata", trace))
    babeltrace2 = ["babeltrace2", str(trace)]
    count = Command("count", bench.runnel("count", "-j", "1", trace), text)
    ours, _ = bench.compare(
        "count -j 1", count, Peer(Command("babeltrace2", [*babeltrace2, "-odummy"], ignore))
    )
    bench.agree("count -j 1", ours.answer, bench.answer(Command("babeltrace2", babeltrace2, line_count)))
    printing, peer = (
        Command("print", bench.runnel("print", "-j", "1", trace), ignore),
        Command("babeltrace2", babeltrace2, ignore),
    )
    bench.compare("print -j 1", printing, Peer(peer))
    bench.agree("print -j 1", differing_lines(bench, printing, peer), 0)
