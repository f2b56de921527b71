"""Traces in the Common Trace Format, as events or as Arrow tables."""

from runnel._answers import TableHelp, answer_tables
from runnel._errors import Error, FileError, NotFoundError, TraceError, UsageError
from runnel._labelled import Labelled
from runnel._native import Event
from runnel._native import version as __version__
from runnel._notices import DamageWarning, DoubtWarning, LossWarning, Notice, TraceWarning
from runnel._origin import DebugInfo, Thread
from runnel._table import Table
from runnel._trace import Part, Trace, open
from runnel._view import Viewer
from runnel._writer import Stream, Writer

__all__ = [
    "DamageWarning",
    "DebugInfo",
    "DoubtWarning",
    "Error",
    "Event",
    "FileError",
    "Labelled",
    "LossWarning",
    "NotFoundError",
    "Notice",
    "Part",
    "Stream",
    "Table",
    "TableHelp",
    "Thread",
    "Trace",
    "TraceError",
    "TraceWarning",
    "UsageError",
    "Viewer",
    "Writer",
    "__version__",
    "answer_tables",
    "open",
]
