"""Which events a pass takes."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from operator import index

from runnel._errors import UsageError
from runnel._native import Reader

Time = int | datetime
Texts = str | Iterable[str] | None

EARLIEST, LATEST = -(2**63), 2**63 - 1
_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


def nanoseconds(time: Time) -> int:
    """A datetime with no zone is in UTC, as a table's times are."""
    if not isinstance(time, datetime):
        return index(time)
    rest: int = getattr(time, "nanosecond", 0)  # Of a pandas.Timestamp.
    aware = time if time.tzinfo else time.replace(tzinfo=timezone.utc)
    return (aware - _EPOCH) // timedelta(microseconds=1) * 1000 + rest


def parse_time(text: str | None) -> int | None:
    """Seconds from the clock's origin, or ISO 8601. With no zone, that is local time, as for the runnel command."""
    if text is None:
        return None
    parts = re.fullmatch(r"([^.]+)(?:\.(\d{1,9}))?(Z|[+-][\d:]+)?", text.strip())
    try:
        whole, fraction, zone = parts.groups("") if parts else ("", "", "")
        rest = int(fraction.ljust(9, "0"))
        if re.fullmatch(r"-?\d+", whole) and not zone:
            return int(whole) * 10**9 + (-rest if whole[0] == "-" else rest)
        return nanoseconds(datetime.fromisoformat((whole + zone).replace("Z", "+00:00")).astimezone()) + rest
    except (ValueError, OverflowError):
        raise UsageError(
            f'"{text}" is not a time; write it like "2024-05-31 14:30:05.25" or 1717165805.25'
        ) from None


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
    begin: int
    end: int

    @staticmethod
    def of(events: Texts, exclude: Texts, where: Texts, begin: Time | None, end: Time | None) -> "Selection":
        first = EARLIEST if begin is None else min(max(nanoseconds(begin), EARLIEST), LATEST)
        last = LATEST if end is None else min(max(nanoseconds(end), EARLIEST), LATEST)
        return Selection(texts(events, "events"), encoded(exclude), texts(where, "filters"), first, last)

    def apply(self, reader: Reader) -> Reader:
        for pattern in self.patterns:
            reader.select_events(pattern, False)
        for pattern in self.excluded:
            reader.select_events(pattern, True)
        for expression in self.filters:
            reader.select_where(expression)
        reader.select_time(self.begin, self.end)
        return reader
