"""Ten times the usual number of events: memory, and going to the last hundredth."""

from pathlib import Path

from bench.harness import TRACES, Bench, Command, line_count, text
from bench.reading import MEMORY_MIB

SECOND = 10**9


def count(bench: Bench, trace: Path, *options: str) -> Command:
    return Command("count", bench.runnel("count", "-j", "1", *options, trace), text)


def seconds(nanoseconds: int) -> str:
    return f"{nanoseconds // SECOND}.{nanoseconds % SECOND:09}"


def start_of_last_hundredth(bench: Bench, trace: Path, total: int) -> int:
    """A time that between 0.95% and 1% of the events follow."""
    first = bench.answer(Command("print", bench.runnel("print", "--clock-seconds", "--limit=1", trace), text))
    low = int(str(first)[1:].partition("]")[0].replace(".", ""))
    high = low + 86400 * SECOND
    while low + 1 < high:
        middle = (low + high) // 2
        later = int(str(bench.answer(count(bench, trace, "--begin", seconds(middle)))))
        if 0.0095 * total <= later <= 0.01 * total:
            return middle
        low, high = (middle, high) if later > 0.01 * total else (low, middle)
    return high


def seek(bench: Bench, name: str, trace: Path, total: int) -> None:
    begin = start_of_last_hundredth(bench, trace, total)
    earlier = int(str(bench.answer(count(bench, trace, "--end", seconds(begin - 1)))))
    row = f"{name}: --begin, against counting all"
    last, whole = bench.measure(count(bench, trace, "--begin", seconds(begin)), count(bench, trace))
    bench.agree(row, last.answer, str(total - earlier))
    bench.ratio(row, last.cpu, whole.cpu, 4)


def run(bench: Bench) -> None:
    for name in TRACES:
        trace = bench.trace(name, 10 * bench.events)
        total = bench.memory(
            f"{name}: count", Command("count", bench.runnel("count", trace), text), MEMORY_MIB
        )
        for form, path in ((name, trace), (f"{name} in CTF 2", bench.twin(trace))):
            lines = bench.memory(
                f"{form}: print", Command("print", bench.runnel(path), line_count), MEMORY_MIB
            )
            bench.agree(f"{form}: print", lines, total)
        seek(bench, name, trace, int(str(total)))
