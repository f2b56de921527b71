"""Writing traces: trimming, re-encoding, and each compression."""

import json
import shutil
from pathlib import Path
from typing import Any

from bench.harness import TRACES, Bench, Command, Peer, ignore, link_data, text
from bench.harness.measure import Word
from bench.large import seconds

TRIM_TARGET = 30
REENCODE_TARGET = 10
SEPARATOR = "\x1e"


def writing(name: str, words: list[Word], result: Path) -> Command:
    return Command(
        name, [*words, "-w", result], ignore, before=lambda: shutil.rmtree(result, ignore_errors=True)
    )


def count(bench: Bench, *words: Word) -> Command:
    return Command("count", bench.runnel("count", *words), text)


def events_of(bench: Bench, trace: Path) -> int:
    return int(str(bench.answer(count(bench, trace))))


def against_babeltrace(bench: Bench, row: str, ours: list[Word], theirs: list[Word], target: float) -> None:
    our_result, their_result = bench.scratch / "our-result", bench.scratch / "their-result"
    peer = writing("babeltrace2 -o ctf", ["babeltrace2", "-o", "ctf", *theirs], their_result)
    command = writing("runnel", bench.runnel("convert", *ours), our_result)
    our_cost, their_cost = bench.compare(row, command, Peer(peer, target))
    bench.ratio(f"{row}, in elapsed time", our_cost.wall, their_cost.wall)
    bench.agree(row, events_of(bench, our_result), events_of(bench, their_result))
    shutil.rmtree(our_result)
    shutil.rmtree(their_result)


def middle_half(bench: Bench, trace: Path) -> str:
    """From the time of the event a quarter of the way through, to that of the one at three quarters."""
    total = events_of(bench, trace)
    times = []
    for limit in (total // 4, total * 3 // 4):
        words = bench.runnel("print", "--format", "jsonl", f"--limit={limit}", trace)
        last = bench.answer(Command("print", words, lambda lines: max(enumerate(lines))[1]))
        assert isinstance(last, bytes)
        times.append(seconds(json.loads(last)["time"]))
    return "--timerange=" + ",".join(times)


def reverse_integers(structure: dict[str, Any]) -> None:
    for member in structure.get("member-classes", []):
        if member["field-class"]["type"].endswith("-integer") and not member["name"].endswith(
            ("len", "length")
        ):
            is_little = member["field-class"]["byte-order"] == "little-endian"
            member["field-class"]["bit-order"] = "last-to-first" if is_little else "first-to-last"


def with_reversed_bits(bench: Bench, trace: Path) -> Path:
    """The same data, declared with a bit order that CTF 1.8 lacks. No event of it can be copied into 1.8."""
    copy = bench.folder() / "reversed"
    link_data(trace, copy)
    fragments = [
        json.loads(part) for part in (bench.twin(trace) / "metadata").read_text().split(SEPARATOR)[1:]
    ]
    for fragment in fragments:
        for scope in ("event-record-common-context-field-class", "payload-field-class"):
            reverse_integers(fragment.get(scope, {}))
    (copy / "metadata").write_text("".join(f"{SEPARATOR}{json.dumps(fragment)}\n" for fragment in fragments))
    return copy


def size_of(trace: Path) -> int:
    return sum(path.stat().st_size for path in trace.iterdir() if path.is_file())


def compressions(bench: Bench, name: str, trace: Path) -> None:
    plain = bench.measure(count(bench, trace))[0]
    for scheme in ("zstd", "gzip", "xz", "bzip2"):
        row, result = f"{name}, {scheme}", bench.scratch / "compressed"
        words = bench.runnel("convert", "--compress", scheme, trace)
        written = bench.measure(writing("convert", words, result), runs=1)[0]
        read = bench.measure(count(bench, result), runs=2)[0]
        bench.agree(row, read.answer, plain.answer)
        millions = int(str(plain.answer)) / 1e6
        bench.figure(f"{row}: size", 100 * size_of(result) / size_of(trace), "% of the plain trace")
        bench.figure(f"{row}: writing, all threads", millions / written.wall, "million events/s")
        bench.figure(f"{row}: counting, all threads", millions / read.wall, "million events/s")
        shutil.rmtree(result)
    bench.figure(f"{name}, plain: counting, all threads", millions / plain.wall, "million events/s")


def run(bench: Bench) -> None:
    for name in TRACES:
        trace = bench.trace(name)
        half = middle_half(bench, trace)
        against_babeltrace(
            bench, f"{name}: trimming the middle half", [half, trace], [half, trace], TRIM_TARGET
        )
        # babeltrace2 2.0 reads no CTF 2, so it gets the same bytes under their own metadata.
        ours: list[Word] = ["--to", "ctf1", with_reversed_bits(bench, trace)]
        against_babeltrace(bench, f"{name}: re-encoding every event", ours, [trace], REENCODE_TARGET)
    for name in ("service", "firmware"):
        compressions(bench, name, bench.trace(name, max(bench.events // 5, 1)))
