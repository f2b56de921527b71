"""SQL and the exports: how their cost grows, and with `--input base BUILD`, GROUP BY against that build."""

import json
import subprocess
from collections.abc import Callable
from pathlib import Path

from bench.harness import TRACES, Bench, Command, ignore, text
from bench.harness.measure import Word
from bench.scaling import many_classes, packets, write_metadata

CLASSES = 20_000
PAIRS = 100_000
OPEN_SPANS = 200_000
MOST_GROUPED_EVENTS = 2_000_000

# Each sums the time from every e0 to the next e1.
NEXT_EVENT = {
    "ORDER BY": "SELECT sum((SELECT time FROM e1 WHERE time > a.time ORDER BY time LIMIT 1) - time) FROM e0 a",
    "min()": "SELECT sum((SELECT min(time) FROM e1 WHERE time > a.time) - time) FROM e0 a",
    "min() over events": "SELECT sum((SELECT min(time) FROM events WHERE name = 'e1' AND time > a.time) - time)"
    " FROM events a WHERE name = 'e0'",
    "a join": "SELECT sum(b.time - a.time) FROM e0 a JOIN e1 b ON b.time BETWEEN a.time AND a.time + 2",
}

GROUPS = {
    "tid": "count(*), min(time), max(time)",
    "cpu": "count(*), sum(time % 1000)",
    "name, tid": "count(*), max(time) - min(time)",
}


def query(build: Path, trace: Path, statement: str) -> Command:
    words: list[Word] = [build / "runnel", "sql", "-j", "1", "--format", "csv", "-q", statement, trace]
    return Command("sql", words, text)


def growth(bench: Bench, row: str, make: Callable[[int], Command], size: int) -> list[object]:
    """Returns the answers of the small job and of the large one."""
    small, large = bench.measure(make(size // 10), make(size))
    bench.growth(f"{row}, against a tenth", small, large)
    return [small.answer, large.answer]


def classes(bench: Bench) -> None:
    def make(count: int) -> Command:
        trace, database = bench.folder(), bench.folder() / "trace.db"
        many_classes(trace, count)
        words = bench.runnel("export", "-j", "1", "-w", database, trace)
        return Command("export", words, ignore, before=lambda: database.unlink(missing_ok=True))

    growth(bench, f"export of {CLASSES:,} classes to SQLite", make, CLASSES)


def next_event(bench: Bench, way: str, statement: str) -> None:
    def make(pairs: int) -> Command:
        trace = bench.folder()
        write_metadata(trace, 2)
        (trace / "stream").write_bytes(packets(range(2 * pairs), 2))
        return query(bench.build, trace, statement)

    row = f"the next event after each of {PAIRS:,}, by {way}"
    sums = [str(answer).split()[-1] for answer in growth(bench, row, make, PAIRS)]
    bench.agree(row, sums, [str(PAIRS // 10), str(PAIRS)])


def next_event_by_address(bench: Bench) -> None:
    """An unsigned field of 64 bits breaks ties."""
    inner = "SELECT time FROM e1 WHERE time > a.time ORDER BY time, address LIMIT 1"

    def make(pairs: int) -> Command:
        trace = bench.folder() / "trace"
        events = (
            {"time": i, "name": f"e{i % 2}", "fields": {"address": 2**63 + i}} for i in range(2 * pairs)
        )
        lines = "\n".join(map(json.dumps, events))
        subprocess.run(bench.runnel("import", "-", "-w", trace), input=lines, text=True, check=True)
        return query(bench.build, trace, f"SELECT sum(({inner}) - time) FROM e0 a")

    row = f"the next event after each of {PAIRS:,}, by ORDER BY with an address"
    sums = [str(answer).split()[-1] for answer in growth(bench, row, make, PAIRS)]
    bench.agree(row, sums, [str(PAIRS // 10), str(PAIRS)])


def open_spans(bench: Bench) -> None:
    """Every begin has a payload of 2 KB, and only the first has an end."""
    trace = bench.folder() / "trace"
    with subprocess.Popen(
        bench.runnel("import", "-", "-w", trace), stdin=subprocess.PIPE, text=True
    ) as importer:
        for i in range(OPEN_SPANS + 1):
            name, fields = ("begin", {"id": i, "text": "x" * 2000}) if i < OPEN_SPANS else ("end", {"id": 0})
            print(json.dumps({"time": i + 1, "name": name, "fields": fields}), file=importer.stdin)
    words = bench.runnel("export", "-j", "1", "--span", "begin,end,id", "-w", "-", trace)
    bench.memory(f"export of {OPEN_SPANS:,} open spans for Perfetto", Command("export", words, ignore), 100)


def groups(bench: Bench, name: str, base: Path) -> None:
    trace = bench.trace(name, min(bench.events, MOST_GROUPED_EVENTS))
    for keys, totals in GROUPS.items():
        statement = f"SELECT {keys}, {totals} FROM events GROUP BY {keys}"
        row = f"{name}: GROUP BY {keys}, against the base"
        ours, theirs = bench.measure(query(bench.build, trace, statement), query(base, trace, statement))
        bench.agree(row, ours.answer, theirs.answer)
        bench.ratio(row, ours.cpu, theirs.cpu, 2)


def run(bench: Bench) -> None:
    classes(bench)
    for way, statement in NEXT_EVENT.items():
        next_event(bench, way, statement)
    next_event_by_address(bench)
    open_spans(bench)
    if base := bench.given_inputs.get("base"):
        for name in TRACES:
            groups(bench, name, base)
