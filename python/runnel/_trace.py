"""Opening traces, and the passes over them."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable, Iterable, Iterator
from dataclasses import astuple, dataclass
from typing import TYPE_CHECKING

from runnel._errors import UsageError
from runnel._native import Event, Reader, Tables
from runnel._notices import Notice, NoticeSink
from runnel._selection import Selection, Texts, Time, texts
from runnel._table import Table, batches_of

if TYPE_CHECKING:
    import pyarrow

StrPath = str | os.PathLike[str]
SpanRule = tuple[str, str] | tuple[str, str, str]

_STRICT, _RESYNC, _STREAM_INTERSECTION, _FOLLOW, _ALLOW_CLEAR = 1, 4, 8, 16, 32


@dataclass(frozen=True)
class Part:
    """The packets that start in a range of one file. It can be pickled, and opened in another process."""

    __module__ = "runnel"
    metadata_path: str
    path: str
    stream: str
    start: int
    end: int
    lead_in: int


def _positive(number: int | None, name: str) -> int:
    if number is not None and not 0 < number < 2**31:
        raise UsageError(f"{name} must be from 1 to {2**31 - 1}, not {number}")
    return number or 0


def _is_pipe(path: bytes | int) -> bool:
    """Standard input counts too, as it is not rewound."""
    return path == b"-" or (os.path.exists(path) and stat.S_ISFIFO(os.stat(path).st_mode))


class Trace:
    """The traces under some paths. Each call is a pass of its own, and several threads may make calls.

    `events` is a pattern of names or several, `where` an expression in LTTng's filter syntax or several that
    must all hold, and `begin` and `end` are inclusive.
    """

    __module__ = "runnel"

    def __init__(
        self,
        new_reader: Callable[[NoticeSink], Reader],
        on_notice: Callable[[Notice], object] | None,
        has_pipe: bool,
    ):
        self._new_reader, self._on_notice, self._has_pipe = new_reader, on_notice, has_pipe
        first = new_reader(NoticeSink(on_notice))
        described = first.describe()
        self.environments: list[dict[str, str | int | None]] = [dict(entries) for entries, _ in described]
        self.event_names: list[str] = sorted({name for _, names in described for name in names})
        self._unused = [first]

    def _reader(self, selection: Selection) -> Reader:
        try:
            reader = self._unused.pop()
        except IndexError:
            if self._has_pipe:
                raise UsageError("a pipe can be read only once, and an earlier call has done so") from None
            sink = NoticeSink(self._on_notice)
            sink.is_quiet = True  # What opening finds has been told once.
            reader = self._new_reader(sink)
            sink.is_quiet = False
        return selection.apply(reader)

    def __iter__(self) -> Iterator[Event]:
        return self.events()

    def events(
        self,
        events: Texts = None,
        *,
        where: Texts = None,
        begin: Time | None = None,
        end: Time | None = None,
    ) -> Iterator[Event]:
        """The events in order of time."""
        return self._reader(Selection.of(events, where, begin, end))

    def count(
        self,
        events: Texts = None,
        *,
        where: Texts = None,
        begin: Time | None = None,
        end: Time | None = None,
    ) -> int:
        return self._reader(Selection.of(events, where, begin, end)).count()

    def table(
        self,
        events: Texts = None,
        *,
        columns: Texts = None,
        where: Texts = None,
        begin: Time | None = None,
        end: Time | None = None,
        batch_rows: int | None = None,
    ) -> Table:
        """One row for each event, in order of time."""
        selection = Selection.of(events, where, begin, end)
        names, rows = texts(columns, "columns"), _positive(batch_rows, "batch_rows")
        return Table(lambda: Tables(self._reader(selection), names, rows, False, None))

    def batches(
        self,
        events: Texts = None,
        *,
        columns: Texts = None,
        where: Texts = None,
        begin: Time | None = None,
        end: Time | None = None,
        batch_rows: int | None = None,
    ) -> Iterator[tuple[str, pyarrow.RecordBatch]]:
        """Batches of the table of each event name, with that name, in one pass and in bounded memory."""
        reader = self._reader(Selection.of(events, where, begin, end))
        tables = Tables(reader, texts(columns, "columns"), _positive(batch_rows, "batch_rows"), True, None)
        names = tables.names()
        return ((names[index], batch) for index, batch in batches_of(tables) if batch.num_columns)

    def tables(
        self,
        events: Texts = None,
        *,
        columns: Texts = None,
        where: Texts = None,
        begin: Time | None = None,
        end: Time | None = None,
    ) -> dict[str, pyarrow.Table]:
        """The table of each event name that occurs, in one pass."""
        import pyarrow

        by_name: dict[str, list[pyarrow.RecordBatch]] = {}
        for name, batch in self.batches(events, columns=columns, where=where, begin=begin, end=end):
            by_name.setdefault(name, []).append(batch)
        return {name: pyarrow.Table.from_batches(by_name[name]) for name in sorted(by_name)}

    def spans(
        self,
        events: Texts = None,
        *,
        rules: Iterable[SpanRule] = (),
        columns: Texts = None,
        where: Texts = None,
        begin: Time | None = None,
        end: Time | None = None,
        batch_rows: int | None = None,
    ) -> Table:
        """One row for each pair of a begin and an end. A rule is their patterns, and maybe a key field."""
        selection = Selection.of(events, where, begin, end)
        names, rows = texts(columns, "columns"), _positive(batch_rows, "batch_rows")
        pairs = tuple(tuple(rule) for rule in rules)
        return Table(lambda: Tables(self._reader(selection), names, rows, False, pairs))

    def parts(
        self,
        events: Texts = None,
        *,
        size: int = 128 << 20,
        where: Texts = None,
        begin: Time | None = None,
        end: Time | None = None,
    ) -> list[Part]:
        """Parts of about `size` bytes that hold the selected events, planned from indexes or packet headers."""
        if size < 1:
            raise UsageError(f"the size of a part must be positive, not {size}")
        planned = self._reader(Selection.of(events, where, begin, end)).plan(min(size, 2**63))
        return [
            Part(os.path.abspath(metadata), os.path.abspath(path), stream, start, stop, lead_in)
            for metadata, path, stream, start, stop, lead_in in planned
        ]


def open(
    path: StrPath | Iterable[StrPath] | Part,
    *,
    metadata: StrPath | None = None,
    key_file: StrPath | None = None,
    allow_clear: bool = False,
    follow: bool = False,
    strict: bool = False,
    resync: bool = False,
    stream_intersection: bool = False,
    clock_offset_ns: int = 0,
    threads: int | None = None,
    on_notice: Callable[[Notice], object] | None = None,
    on_progress: Callable[[int, int], object] | None = None,
) -> Trace:
    """Opens the traces under a folder or several, or one part. The options are those of the runnel command."""
    source: tuple[bytes | int, ...]
    if isinstance(path, Part):
        source = tuple(os.fsencode(member) if isinstance(member, str) else member for member in astuple(path))
    else:
        source = tuple(map(os.fsencode, [path] if isinstance(path, str | bytes | os.PathLike) else path))
    if not source:
        raise UsageError("the list of paths is empty")
    files = os.fsencode(metadata or ""), os.fsencode(key_file or "")
    flags = (
        _STRICT * strict
        | _RESYNC * resync
        | _STREAM_INTERSECTION * stream_intersection
        | _FOLLOW * follow
        | _ALLOW_CLEAR * allow_clear
    )
    jobs, is_part = _positive(threads, "threads"), isinstance(path, Part)
    return Trace(
        lambda sink: Reader(source, is_part, *files, flags, jobs, clock_offset_ns, sink, on_progress),
        on_notice,
        not is_part and any(map(_is_pipe, source)),
    )
