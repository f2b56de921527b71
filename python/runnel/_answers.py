"""The tables of answers, as the library declares them."""

from dataclasses import dataclass

from runnel._native import named_tables


@dataclass(frozen=True)
class TableHelp:
    """What a table holds, and a line of help for each of its columns."""

    __module__ = "runnel"
    about: str
    columns: dict[str, str]


def answer_tables() -> dict[str, TableHelp]:
    """The tables that Trace.answers() gives, by name."""
    return {name: TableHelp(about, dict(columns)) for name, about, columns in named_tables()}
