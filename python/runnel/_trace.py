"""Opening traces, and the passes over them."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass
from typing import TYPE_CHECKING, Literal

from runnel._answers import answer_tables
from runnel._errors import UsageError
from runnel._native import Event, Reader, Tables
from runnel._notices import Notice, NoticeSink
from runnel._selection import Selection, Texts, Time, texts
from runnel._table import Table, batches_of
from runnel._view import Options, Viewer, option_words, selection_words, source_words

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


def abridged(items: Sequence[object], most: int = 8) -> str:
    """A list as repr() shows it, with only a count for what is past the first few."""
    more = [f"and {len(items) - most} more"] if len(items) > most else []
    return f"[{', '.join([*map(repr, items[:most]), *more])}]"


def _is_pipe(path: bytes | int) -> bool:
    """Standard input counts too, as it is not rewound."""
    return path == b"-" or (os.path.exists(path) and stat.S_ISFIFO(os.stat(path).st_mode))


class Trace:
    """The traces under some paths. Each call is a pass of its own, and several threads may make calls.

    `events` is a pattern of names or several, and `exclude` the same for those to leave out. `where` is an
    expression in LTTng's filter syntax or several that must all hold. `begin` and `end` are inclusive:
    nanoseconds, a datetime, or text such as "+1.5s". `limit` keeps only the first so many of those events.
    """

    __module__ = "runnel"

    def __init__(
        self,
        paths: Sequence[str],
        new_reader: Callable[[NoticeSink], Reader],
        on_notice: Callable[[Notice], object] | None,
        has_pipe: bool,
        debug_info: tuple[bytes, bytes, bytes, bytes, bool] | None = None,
        command_words: Sequence[str] | None = None,
    ):
        self._paths, self._debug_info, self._command_words = paths, debug_info, command_words
        self._new_reader, self._on_notice, self._has_pipe = new_reader, on_notice, has_pipe
        first = new_reader(NoticeSink(on_notice))
        described = first.describe()
        self.environments: list[dict[str, str | int | None]] = [dict(entries) for entries, _ in described]
        self.event_names: list[str] = sorted({name for _, names in described for name in names})
        self._unused = [first]

    def __repr__(self) -> str:
        return f"<runnel.Trace of {abridged(self._paths)} with the events {abridged(self.event_names)}>"

    def _take_reader(self) -> Reader:
        try:
            reader = self._unused.pop()
        except IndexError:
            if self._has_pipe:
                raise UsageError("a pipe can be read only once, and an earlier call has done so") from None
            sink = NoticeSink(self._on_notice)
            sink.is_quiet = True  # What opening finds has been told once.
            reader = self._new_reader(sink)
            sink.is_quiet = False
        return reader

    def _reader(self, selection: Selection) -> Reader:
        return selection.apply(self._take_reader())

    def parse_time(self, text: str) -> int:
        """The nanoseconds that a text means as `begin` or `end`, such as "+1.5s" or "2024-05-31 14:30:05"."""
        reader = self._take_reader()
        try:
            return reader.parse_time(text)
        finally:
            self._unused.append(reader)

    def _reader_with_names(self, selection: Selection, rules: Iterable[SpanRule] = ()) -> Reader:
        """For a pass that shows functions or spans. Debugging information costs a reading of its own."""
        reader = self._reader(selection)
        for rule in rules:
            reader.add_span_rule(*rule)
        if self._debug_info:
            reader.use_debug_info(*self._debug_info)
        return reader

    def _answers_named(self, events: Texts) -> str | None:
        """As in SQL, an event keeps its name, and a table of answers is always there as runnel_NAME."""
        if not isinstance(events, str) or events in self.event_names:
            return None
        name = events.removeprefix("runnel_")
        return name if name in answer_tables() else None

    def __iter__(self) -> Iterator[Event]:
        return self.events()

    def events(
        self,
        events: Texts = None,
        *,
        exclude: Texts = None,
        where: Texts = None,
        begin: Time | None = None,
        end: Time | None = None,
        limit: int | None = None,
        track_threads: bool = False,
    ) -> Iterator[Event]:
        """The events in order of time. With `track_threads`, each has its `thread`."""
        reader = self._reader_with_names(Selection.of(events, exclude, where, begin, end, limit))
        if track_threads:
            reader.track_threads()
        return reader

    def count(
        self,
        events: Texts = None,
        *,
        exclude: Texts = None,
        where: Texts = None,
        begin: Time | None = None,
        end: Time | None = None,
        limit: int | None = None,
    ) -> int:
        return self._reader(Selection.of(events, exclude, where, begin, end, limit)).count()

    def table(
        self,
        events: Texts = None,
        *,
        columns: Texts = None,
        exclude: Texts = None,
        where: Texts = None,
        begin: Time | None = None,
        end: Time | None = None,
        limit: int | None = None,
        batch_rows: int | None = None,
    ) -> Table:
        """One row for each event, in order of time. The name of a table of answers gives that table."""
        if name := self._answers_named(events):
            return self.answers(
                name,
                columns=columns,
                exclude=exclude,
                where=where,
                begin=begin,
                end=end,
                limit=limit,
                batch_rows=batch_rows,
            )
        selection = Selection.of(events, exclude, where, begin, end, limit)
        names, rows = texts(columns, "columns"), _positive(batch_rows, "batch_rows")
        return Table(lambda: Tables(self._reader(selection), names, rows))

    def batches(
        self,
        events: Texts = None,
        *,
        columns: Texts = None,
        exclude: Texts = None,
        where: Texts = None,
        begin: Time | None = None,
        end: Time | None = None,
        limit: int | None = None,
        batch_rows: int | None = None,
    ) -> Iterator[tuple[str, pyarrow.RecordBatch]]:
        """Batches of the table of each event name, with that name, in one pass and in bounded memory."""
        reader = self._reader(Selection.of(events, exclude, where, begin, end, limit))
        tables = Tables(
            reader, texts(columns, "columns"), _positive(batch_rows, "batch_rows"), for_each_name=True
        )
        names = tables.names()
        return ((names[index], batch) for index, batch in batches_of(tables) if batch.num_columns)

    def tables(
        self,
        events: Texts = None,
        *,
        columns: Texts = None,
        exclude: Texts = None,
        where: Texts = None,
        begin: Time | None = None,
        end: Time | None = None,
        limit: int | None = None,
    ) -> dict[str, pyarrow.Table]:
        """The table of each event name that occurs, in one pass."""
        import pyarrow

        by_name: dict[str, list[pyarrow.RecordBatch]] = {}
        for name, batch in self.batches(
            events, columns=columns, exclude=exclude, where=where, begin=begin, end=end, limit=limit
        ):
            by_name.setdefault(name, []).append(batch)
        return {
            name: pyarrow.Table.from_batches(by_name[name]).unify_dictionaries() for name in sorted(by_name)
        }

    def answers(
        self,
        name: str,
        events: Texts = None,
        *,
        rules: Iterable[SpanRule] = (),
        columns: Texts = None,
        exclude: Texts = None,
        where: Texts = None,
        begin: Time | None = None,
        end: Time | None = None,
        limit: int | None = None,
        batch_rows: int | None = None,
    ) -> Table:
        """One of answer_tables(). A rule adds spans: the patterns of a begin and an end, and maybe a key field."""
        selection, pairs = Selection.of(events, exclude, where, begin, end, limit), list(rules)
        names, rows = texts(columns, "columns"), _positive(batch_rows, "batch_rows")
        return Table(lambda: Tables(self._reader_with_names(selection, pairs), names, rows, name=name))

    def spans(
        self,
        events: Texts = None,
        *,
        rules: Iterable[SpanRule] = (),
        columns: Texts = None,
        exclude: Texts = None,
        where: Texts = None,
        begin: Time | None = None,
        end: Time | None = None,
        limit: int | None = None,
        batch_rows: int | None = None,
    ) -> Table:
        """One row for each pair of a begin and an end."""
        return self.answers(
            "spans",
            events,
            rules=rules,
            columns=columns,
            exclude=exclude,
            where=where,
            begin=begin,
            end=end,
            limit=limit,
            batch_rows=batch_rows,
        )

    def cpu(
        self,
        by: Literal["thread", "process"] = "thread",
        *,
        columns: Texts = None,
        exclude: Texts = None,
        where: Texts = None,
        begin: Time | None = None,
        end: Time | None = None,
        limit: int | None = None,
    ) -> Table:
        """CPU time by thread or by process, the largest first."""
        if by not in ("thread", "process"):
            raise UsageError(f'by is "thread" or "process", not {by!r}')
        name = "cpu_time" if by == "thread" else "process_cpu_time"
        return self.answers(
            name, columns=columns, exclude=exclude, where=where, begin=begin, end=end, limit=limit
        )

    def sql(
        self,
        query: str,
        events: Texts = None,
        *,
        rules: Iterable[SpanRule] = (),
        exclude: Texts = None,
        where: Texts = None,
        begin: Time | None = None,
        end: Time | None = None,
        limit: int | None = None,
        batch_rows: int | None = None,
    ) -> Table:
        """The result of a query in SQLite's dialect, over the selected events and the tables of answers."""
        selection, pairs = Selection.of(events, exclude, where, begin, end, limit), list(rules)
        rows = _positive(batch_rows, "batch_rows")
        return Table(lambda: Tables(self._reader_with_names(selection, pairs), (), rows, query=query))

    def view(
        self,
        events: Texts = None,
        *,
        rules: Iterable[SpanRule] = (),
        exclude: Texts = None,
        where: Texts = None,
        begin: Time | None = None,
        end: Time | None = None,
        limit: int | None = None,
        browser: bool = True,
        port: int | None = None,
    ) -> Viewer:
        """Shows the timeline in a browser, and returns at once."""
        if self._command_words is None or self._has_pipe:
            raise UsageError("a part or a pipe cannot be viewed from Python; give the pipe to `runnel view`")
        words = selection_words(Selection.of(events, exclude, where, begin, end, limit), rules)
        self._unused.clear()  # A port, a device or a relay's session takes only one reader.
        return Viewer(
            [*words, *option_words({"no-browser": not browser, "port": port}), *self._command_words]
        )

    def parts(
        self,
        events: Texts = None,
        *,
        size: int = 128 << 20,
        exclude: Texts = None,
        where: Texts = None,
        begin: Time | None = None,
        end: Time | None = None,
    ) -> list[Part]:
        """Parts of about `size` bytes that hold the selected events, planned from indexes or packet headers."""
        if size < 1:
            raise UsageError(f"the size of a part must be positive, not {size}")
        planned = self._reader(Selection.of(events, exclude, where, begin, end)).plan(min(size, 2**63))
        return [
            Part(os.path.abspath(metadata), os.path.abspath(path), stream, start, stop, lead_in)
            for metadata, path, stream, start, stop, lead_in in planned
        ]


def open(
    path: StrPath | Iterable[StrPath] | Part,
    *,
    metadata: StrPath | None = None,
    key_file: StrPath | None = None,
    rules: StrPath | None = None,
    allow_clear: bool = False,
    follow: bool = False,
    strict: bool = False,
    resync: bool = False,
    stream_intersection: bool = False,
    clock_offset_ns: int | Mapping[StrPath, int] = 0,
    debug_info: bool = False,
    debug_info_dir: StrPath | None = None,
    debug_info_target_prefix: StrPath | None = None,
    debug_info_full_path: bool = False,
    elf: StrPath | None = None,
    kallsyms: StrPath | None = None,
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
    files = os.fsencode(metadata or ""), os.fsencode(key_file or ""), os.fsencode(rules or "")
    shift, offsets = (
        (0, tuple((os.fsencode(trace), offset) for trace, offset in clock_offset_ns.items()))
        if isinstance(clock_offset_ns, Mapping)
        else (clock_offset_ns, ())
    )
    flags = (
        _STRICT * strict
        | _RESYNC * resync
        | _STREAM_INTERSECTION * stream_intersection
        | _FOLLOW * follow
        | _ALLOW_CLEAR * allow_clear
    )
    jobs, is_part = _positive(threads, "threads"), isinstance(path, Part)
    symbols = (
        os.fsencode(debug_info_dir or ""),
        os.fsencode(debug_info_target_prefix or ""),
        os.fsencode(elf or ""),
        os.fsencode(kallsyms or ""),
        debug_info_full_path,
    )
    options: Options = {
        "metadata": metadata,
        "key-file": key_file,
        "rules": rules,
        "allow-clear": allow_clear,
        "follow": follow,
        "strict": strict,
        "resync": resync,
        "stream-intersection": stream_intersection,
        "clock-offset-ns": shift,
        "debug-info": debug_info,
        "debug-info-dir": debug_info_dir,
        "debug-info-target-prefix": debug_info_target_prefix,
        "debug-info-full-path": debug_info_full_path,
        "elf": elf,
        "kallsyms": kallsyms,
        "jobs": jobs,
    }
    return Trace(
        [path.path]
        if isinstance(path, Part)
        else [os.fsdecode(it) for it in source if isinstance(it, bytes)],
        lambda sink: Reader(source, is_part, *files, flags, jobs, shift, offsets, sink, on_progress),
        on_notice,
        not is_part and any(map(_is_pipe, source)),
        symbols if debug_info or any(symbols) else None,
        None if is_part else source_words(source, options, offsets),
    )
