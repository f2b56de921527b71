"""The jobs that need Python's libraries. The runnel command does the rest."""

import argparse
import os
import re
import sys
import time
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import runnel
from runnel._permissions import trace_files
from runnel._result import result_folder
from runnel._trace import SpanRule

if TYPE_CHECKING:
    import pyarrow

PROGRAM = "python -m runnel"
MOST_MESSAGES = 10


class Console:
    """Notices and progress, on stderr."""

    def __init__(self, shows_progress: bool) -> None:
        self.has_errors = False
        self._shows_progress, self._has_line = shows_progress, False
        self._counts: Counter[str] = Counter()
        self._start = self._last = time.monotonic()

    def say(self, text: str) -> None:
        """The library's words for an option become this program's spelling of it."""
        text = re.sub(
            r"the (metadata|key file|resync) option", lambda it: "--" + it[1].replace(" ", "-"), text
        )
        print("\r\x1b[K" * self._has_line + text, file=sys.stderr)
        self._has_line = False

    def take_notice(self, notice: runnel.Notice) -> None:
        self.has_errors |= notice.is_error
        self._counts[notice.kind] += 1
        if self._counts[notice.kind] <= MOST_MESSAGES:
            self.say(f"{'error' if notice.is_error else 'warning'}: {notice}")

    def take_progress(self, done: int, total: int) -> None:
        now = time.monotonic()
        if not self._shows_progress or (self._has_line and now - self._last < 0.2):
            return
        share = f"{100 * done // total}% of {total / 1e6:,.0f} MB" if total else f"{done / 1e6:,.0f} MB"
        left = f", {(now - self._start) * (total - done) / done:.0f} s left" if total and done else ""
        print(f"\r\x1b[K{share}{left}", end="", file=sys.stderr, flush=True)
        self._last, self._has_line = now, True

    def finish(self) -> None:
        print("\r\x1b[K" * self._has_line, end="", file=sys.stderr)
        self._has_line = False
        for kind, count in self._counts.items():
            if count > MOST_MESSAGES:
                self.say(f"and {count - MOST_MESSAGES} more notices of {kind.replace('-', ' ')}")


def span_rule(text: str) -> SpanRule:
    match text.split(","):
        case [begin, end] if begin and end:
            return begin, end
        case [begin, end, key] if begin and end and key:
            return begin, end, key
    raise argparse.ArgumentTypeError("expected BEGIN,END or BEGIN,END,KEY")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog=PROGRAM, description=__doc__)
    parser.add_argument("--version", action="version", version=f"runnel {runnel.__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    about = "write one Parquet data set for each event name, or for tables of answers"
    add = commands.add_parser("parquet", help=about, description=about).add_argument
    add("traces", nargs="+", metavar="TRACE", help="a folder, searched recursively")
    add("-w", "--output", required=True, type=Path, metavar="DIR", help="the folder to make")
    add("--force", action="store_true", help="replace an earlier result")
    add("--event", action="append", metavar="GLOB", help="only these events; may be repeated")
    add("--exclude", action="append", metavar="GLOB", help="leave out these events; may be repeated")
    add("--where", action="append", metavar="EXPR", help="only events that pass this filter; may be repeated")
    add("-b", "--begin", metavar="TIME", help="a date and time, seconds from the clock's origin, or +1.5s")
    add("-e", "--end", metavar="TIME", help="the same; both are inclusive")
    add("--limit", type=int, metavar="N", help="stop after N events")
    add("--column", action="append", metavar="NAME", help="only these columns; may be repeated")
    tables = list(runnel.answer_tables())
    add("--table", action="append", choices=tables, help="this table in place of the events; may be repeated")
    add("--span", action="append", type=span_rule, metavar="BEGIN,END[,KEY]", help="one more rule for spans")
    add("--debug-info", action="store_true", help="name the functions of spans and stacks")
    add("--elf", metavar="FILE", help="name a firmware's addresses by this file's symbols")
    add("--kallsyms", metavar="FILE", help="name the kernel's addresses by a copy of its /proc/kallsyms")
    add("--compress", default="zstd", choices=["zstd", "snappy", "gzip", "none"], help="the default is zstd")
    add("--metadata", metavar="FILE", help="each TRACE is bare data that this file describes")
    add("--key-file", metavar="FILE", help="the key of encrypted packets")
    add("--rules", metavar="FILE", help="what the tracer calls its threads, spans and counters")
    add("--allow-clear", action="store_true", help="with a key, also read what is not encrypted")
    add("--strict", action="store_true", help="stop at the first damage")
    add("--resync", action="store_true", help="in a stream with no packets, search past damage")
    add("-j", "--jobs", type=int, metavar="N", help="threads; by default the CPUs that may be used")
    return parser.parse_args()


def holds_only_data_sets(folder: Path) -> bool:
    return all(
        data_set.is_dir()
        and not data_set.is_symlink()
        and all(
            re.fullmatch(r"part-\d{6,}\.parquet", file.name) and file.is_file() for file in data_set.iterdir()
        )
        for data_set in folder.iterdir()
    )


def check_output(output: Path, force: bool) -> None:
    if not os.path.lexists(output) or (output.is_dir() and not any(output.iterdir())):
        return
    if not force:
        raise runnel.UsageError(f"{output}: it exists; --force replaces an earlier result")
    if not output.is_dir() or not holds_only_data_sets(output):
        raise runnel.UsageError(f"{output}: not replaced, as it holds more than runnel's Parquet data sets")


def batches_wanted(
    trace: runnel.Trace, options: argparse.Namespace
) -> Iterator[tuple[str, "pyarrow.RecordBatch"]]:
    """A table of answers with no rows gives an empty batch, so that its data set has the columns."""
    import pyarrow

    choices = {
        "columns": options.column,
        "exclude": options.exclude,
        "where": options.where,
        "begin": options.begin,
        "end": options.end,
        "limit": options.limit,
    }
    if not options.table:
        return trace.batches(options.event, **choices)
    tables = {
        name: trace.answers(name, options.event, rules=options.span or (), **choices)
        for name in options.table
    }
    return (
        (name, batch)
        for name, table in tables.items()
        for batch in chain([pyarrow.RecordBatch.from_pylist([], table.schema)], table.batches())
    )


def export(options: argparse.Namespace, console: Console) -> dict[str, int]:
    try:
        from runnel._parquet import write_data_sets
    except ImportError as error:
        raise runnel.UsageError(f"writing Parquet needs pyarrow: {error}") from None
    output: Path = options.output.resolve()
    trace = runnel.open(
        options.traces,
        metadata=options.metadata,
        key_file=options.key_file,
        rules=options.rules,
        allow_clear=options.allow_clear,
        strict=options.strict,
        resync=options.resync,
        debug_info=options.debug_info,
        elf=options.elf,
        kallsyms=options.kallsyms,
        threads=options.jobs,
        on_notice=console.take_notice,
        on_progress=console.take_progress,
    )
    batches = batches_wanted(trace, options)
    paths = filter(None, [*options.traces, options.metadata, options.key_file, options.rules])
    inputs = (file for path in paths for file in trace_files(Path("/dev/stdin" if path == "-" else path)))
    with result_folder(output, inputs, lambda: check_output(output, options.force)) as work:
        return write_data_sets(batches, work, options.compress, options.jobs or len(os.sched_getaffinity(0)))


def main() -> int:
    options = parse_arguments()
    console = Console(sys.stderr.isatty())
    try:
        try:
            rows = export(options, console)
        finally:
            console.finish()
    except KeyboardInterrupt:
        return 130
    except MemoryError:
        console.say("error: out of memory")
        return 2
    except (runnel.Error, OSError) as error:
        console.say(f"error: {error}")
        return 1 if isinstance(error, runnel.TraceError) else 2
    unit = "rows" if options.table else "events"
    print(f"{sum(rows.values())} {unit} in {len(rows)} data set{'' if len(rows) == 1 else 's'}")
    return int(console.has_errors)


if __name__ == "__main__":
    sys.exit(main())
