"""Which events a pass takes."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from operator import index
from typing import SupportsIndex

from runnel._errors import UsageError
from runnel._native import Reader

Time = int | datetime | timedelta | str
Texts = str | Iterable[str] | None

EARLIEST, LATEST = -(2**63), 2**63 - 1
_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


def nanoseconds(time: int | datetime) -> int:
    """A datetime with no zone is in UTC, as a table's times are."""
    if not isinstance(time, datetime):
        return index(time)
    rest: int = getattr(time, "nanosecond", 0)  # Of a pandas.Timestamp.
    aware = time if time.tzinfo else time.replace(tzinfo=timezone.utc)
    return (aware - _EPOCH) // timedelta(microseconds=1) * 1000 + rest


def _bound(time: Time | None, absent: int) -> int | str:
    """Text stays as it is, since it may count from the first event of a trace. A timedelta does so too."""
    if time is None:
        return absent
    if isinstance(time, str):
        return time
    if isinstance(time, timedelta):
        if time < timedelta():
            raise UsageError("a timedelta counts from the first event, so it cannot be negative")
        rest = getattr(time, "nanoseconds", 0)  # Of a pandas.Timedelta.
        return f"+{time // timedelta(microseconds=1) * 1000 + rest}ns"
    if not isinstance(time, datetime | SupportsIndex):
        raise TypeError(
            f'a time is an int of nanoseconds, a datetime, a timedelta, or text such as "+1.5s", not {time!r}'
        )
    return min(max(nanoseconds(time), EARLIEST), LATEST)


def encoded(given: Texts) -> tuple[bytes, ...]:
    if given is None:
        return ()
    return tuple(str.encode(text) for text in ([given] if isinstance(given, str) else given))


def texts(given: Texts, what: str) -> tuple[bytes, ...]:
    found = encoded(given)
    if given is not None and not found:
        raise UsageError(f"the list of {what} is empty; pass None for all")
    return found


@dataclass(frozen=True)
class Selection:
    patterns: tuple[bytes, ...]
    excluded: tuple[bytes, ...]
    filters: tuple[bytes, ...]
    begin: int | str
    end: int | str
    limit: int | None

    @staticmethod
    def of(
        events: Texts,
        exclude: Texts,
        where: Texts,
        begin: Time | None,
        end: Time | None,
        limit: int | None = None,
    ) -> "Selection":
        if limit is not None and index(limit) < 0:
            raise UsageError(f"the limit must be 0 or more, not {limit}")
        first, last = _bound(begin, EARLIEST), _bound(end, LATEST)
        return Selection(
            texts(events, "events"), encoded(exclude), texts(where, "filters"), first, last, limit
        )

    def apply(self, reader: Reader) -> Reader:
        for pattern in self.patterns:
            reader.select_events(pattern, False)
        for pattern in self.excluded:
            reader.select_events(pattern, True)
        for expression in self.filters:
            reader.select_where(expression)
        begin, end = (reader.parse_time(it) if isinstance(it, str) else it for it in (self.begin, self.end))
        reader.select_time(begin, end)
        if self.limit is not None:
            reader.limit_events(min(index(self.limit), LATEST))
        return reader
