"""The library's failures as exceptions."""

from typing import NamedTuple


class Report(NamedTuple):
    """The members of a runnel_error."""

    code: int
    message: str
    file: str | None
    offset: int | None
    line: int
    column: int
    excerpt: bytes
    caret: int

    def __str__(self) -> str:
        if self.line:
            place = f"{self.file or ''}:{self.line}:{self.column}: "
        elif self.file:
            place = f"{self.file}: " if self.offset is None else f"{self.file}: byte {self.offset}: "
        else:
            place = ""
        if not self.excerpt:
            return place + self.message
        indent = " " * len(self.excerpt[: self.caret].decode(errors="replace"))
        return f"{place}{self.message}\n    {self.excerpt.decode(errors='replace')}\n    {indent}^"


class Error(Exception):
    """Any failure of runnel. Each part of its place is None where it does not apply."""

    __module__ = "runnel"
    file: str | None = None
    offset: int | None = None
    line: int | None = None
    column: int | None = None


class TraceError(Error):
    """The input is invalid, is past a limit, or needs something that this build lacks."""

    __module__ = "runnel"


class UsageError(Error, ValueError):
    """An argument is wrong."""

    __module__ = "runnel"


class NotFoundError(Error, LookupError):
    """There is no such path, trace, event or field."""

    __module__ = "runnel"


class FileError(Error, OSError):
    """The system refused to read or write."""

    __module__ = "runnel"


_BY_CODE: dict[int, type[Error]] = {
    1: TraceError,
    2: TraceError,
    3: TraceError,
    4: UsageError,
    5: NotFoundError,
    6: FileError,
}

RawReport = tuple[int, str, str | None, int | None, int, int, bytes, int]


def make_error(members: RawReport) -> Error:
    report = Report(*members)
    error = _BY_CODE.get(report.code, Error)(str(report))
    error.file, error.offset = report.file, report.offset
    error.line, error.column = report.line or None, report.column or None
    return error
