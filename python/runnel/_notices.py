"""Damage, losses and oddities, which become warnings unless the caller takes them."""

import inspect
import warnings
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from runnel._errors import RawReport, Report

_KINDS = {
    1: "damage",
    2: "unreadable",
    3: "discarded-events",
    4: "lost-packets",
    5: "time",
    6: "irregular",
    7: "doubt",
}
_ERROR = 2
_MOST_WARNINGS = 10


@dataclass(frozen=True)
class Notice:
    """One finding. The counts are of what was lost, and the times, in nanoseconds, say when."""

    __module__ = "runnel"
    kind: str
    is_error: bool
    message: str
    file: str | None
    offset: int | None
    bytes: int
    packets: int
    events: int
    begin: int | None
    end: int | None

    def __str__(self) -> str:
        return str(Report(0, self.message, self.file, self.offset, 0, 0, b"", 0))


class TraceWarning(UserWarning):
    """Something odd in a trace that was read all the same."""

    __module__ = "runnel"
    notice: Notice


class DamageWarning(TraceWarning):
    """Data that could not be decoded, and was passed over."""

    __module__ = "runnel"


class LossWarning(TraceWarning):
    """Events or packets that the tracer itself lost."""

    __module__ = "runnel"


class DoubtWarning(TraceWarning):
    """An answer that is uncertain or unknown, though the trace is sound."""

    __module__ = "runnel"


_CATEGORIES = {"discarded-events": LossWarning, "lost-packets": LossWarning, "doubt": DoubtWarning}


def _callers_level() -> int:
    """The stack level, as seen by our caller, of the first frame outside this package."""
    level, frame = 0, inspect.currentframe()
    while frame and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    return level


class NoticeSink:
    """Takes the notices of one pass."""

    def __init__(self, handler: Callable[[Notice], object] | None) -> None:
        self.is_quiet = False
        self._handler = handler
        self._counts: Counter[type[TraceWarning]] = Counter()

    def __call__(
        self, kind: int, severity: int, lost: tuple[int, int, int, int | None, int | None], members: RawReport
    ) -> None:
        report = Report(*members)
        message = f"line {report.line}: {report.message}" if report.line else report.message
        notice = Notice(
            _KINDS.get(kind, "other"), severity == _ERROR, message, report.file, report.offset, *lost
        )
        if self.is_quiet:
            return
        if self._handler:
            self._handler(notice)
        else:
            self._warn(notice)

    def _warn(self, notice: Notice) -> None:
        category = DamageWarning if notice.is_error else _CATEGORIES.get(notice.kind, TraceWarning)
        self._counts[category] += 1
        if self._counts[category] > _MOST_WARNINGS:
            return
        is_last = self._counts[category] == _MOST_WARNINGS
        warning = category(f"{notice} (to see any further ones, pass on_notice)" if is_last else str(notice))
        warning.notice = notice
        warnings.warn(warning, stacklevel=_callers_level())
