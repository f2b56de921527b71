"""Writing traces."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from enum import Enum
from pathlib import Path
from typing import Any

from runnel import _native
from runnel._errors import NotFoundError, UsageError
from runnel._permissions import Permissions
from runnel._trace import StrPath, abridged

Members = Mapping[str, Any]

# As in runnel_kind.
_BOOLEAN, _UNSIGNED, _SIGNED, _FLOAT, _STRING, _BLOB, _STRUCT, _ARRAY = 1, 2, 3, 5, 6, 7, 8, 10
_KINDS_BY_TYPE = {bool: _BOOLEAN, int: _SIGNED, float: _FLOAT, str: _STRING, bytes: _BLOB}
_KINDS_BY_LETTER = {"u": _UNSIGNED, "i": _SIGNED, "f": _FLOAT}
_CTF1 = 1


def _add_field(writer: _native.Writer, parent: object, name: str | None, kind: Any) -> None:
    if isinstance(kind, Mapping):
        _add_members(writer, writer.add_field(parent, name, _STRUCT, 0), kind)
    elif isinstance(kind, list) and len(kind) == 1:
        _add_field(writer, writer.add_field(parent, name, _ARRAY, 0), None, kind[0])
    elif isinstance(kind, str) and re.fullmatch(r"[uif][1-9][0-9]{0,5}", kind):
        writer.add_field(parent, name, _KINDS_BY_LETTER[kind[0]], int(kind[1:]))
    elif isinstance(kind, type) and issubclass(kind, Enum) and issubclass(kind, int):
        values = {label: member.value for label, member in kind.__members__.items()}
        bits = 32 if all(-(2**31) <= value < 2**31 for value in values.values()) else 64
        layout = writer.add_field(parent, name, _SIGNED, bits)
        for label, value in values.items():
            writer.add_label(layout, label, value)
    elif isinstance(kind, type) and kind in _KINDS_BY_TYPE:
        writer.add_field(parent, name, _KINDS_BY_TYPE[kind], 0)
    else:
        raise UsageError(
            f"{kind!r} is not a field's type; use int, float, bool, str, bytes, a width such as 'u32', 'i8' or"
            " 'f32', an IntEnum, a list of one type, or a dict of types"
        )


def _add_members(writer: _native.Writer, layout: object, members: Members) -> object:
    for name, kind in members.items():
        _add_field(writer, layout, name, kind)
    return layout


def _structure(writer: _native.Writer, members: Members | None) -> object:
    return _add_members(writer, writer.new_layout(), members) if members else None


class Stream:
    """One file of a trace. Writer.add_stream() makes it."""

    __module__ = "runnel"

    def __init__(
        self, writer: _native.Writer, handle: object, name: str, classes: Mapping[str | None, object]
    ) -> None:
        self._writer, self._handle, self._name, self._classes = writer, handle, name, classes

    def __repr__(self) -> str:
        return f"<runnel.Stream {self._name!r}>"

    def write(
        self,
        name: str,
        cycles: int,
        fields: Members | None = None,
        *,
        context: Members | None = None,
        event_context: Members | None = None,
    ) -> None:
        """Writes an event at a value of the clock, which must not go back. One that fails leaves no mark."""
        cls = self._classes.get(name)
        if cls is None:
            raise NotFoundError(f"no event is named {name!r}; add it with add_event_class()")
        self._writer.write(self._handle, cls, cycles, context or (), event_context or (), fields or ())

    def set_packet(self, members: Members) -> None:
        """Ends the open packet, and gives the context of the next ones."""
        self._writer.set_packet(self._handle, dict(members))

    def discard(self, count: int) -> None:
        """Records that events were lost since the last one written."""
        self._writer.discard(self._handle, count)

    def flush(self) -> None:
        """Ends the open packet, and hands it to the system."""
        self._writer.flush(self._handle)


class Writer:
    """A new trace in an empty folder. Close it, or use it in a `with` statement.

    `context` and `packet` give the types of what every event and every packet holds. `metadata` is instead a
    file, in any dialect, whose classes the trace starts with.
    """

    __module__ = "runnel"

    def __init__(
        self,
        folder: StrPath,
        *,
        version: int = 2,
        clock_frequency: int | None = None,
        context: Members | None = None,
        packet: Members | None = None,
        environment: Mapping[str, str | int] | None = None,
        metadata: StrPath | None = None,
        compression: str | None = None,
        checksum: str | None = None,
        key_file: StrPath | None = None,
        packet_bytes: int = 0,
    ) -> None:
        if version not in (1, 2):
            raise UsageError(f"the version is 1, for CTF 1.8, or 2, and not {version!r}")
        if metadata and (clock_frequency or context or packet):
            raise UsageError("the metadata gives the clock and the contexts, so they cannot be given too")
        if packet_bytes < 0:
            raise UsageError("packet_bytes is negative")
        self._folder = os.fspath(folder)
        self._writer = writer = _native.Writer(
            os.fsencode(folder),
            Path(metadata).read_bytes() if metadata else None,
            compression,
            checksum,
            os.fsencode(key_file or ""),
            packet_bytes,
            _CTF1 if version == 1 else 0,
        )
        permissions = Permissions(Path(folder).resolve())
        permissions.limit_to([Path(metadata)] if metadata else [])
        if permissions.hides:
            permissions.apply(Path(folder))
        for name, value in (environment or {}).items():
            writer.add_env(name, value)
        if not metadata:
            writer.add_stream_class(
                _structure(writer, packet), _structure(writer, context), clock_frequency or 0
            )
        self._classes: dict[int, dict[str | None, object]] = {}
        for stream_class, event_name, cls in writer.event_classes():
            self._classes.setdefault(stream_class, {}).setdefault(event_name, cls)

    def __repr__(self) -> str:
        names = [name for classes in self._classes.values() for name in classes]
        return f"<runnel.Writer of {self._folder!r} with the events {abridged(names)}>"

    def add_event_class(self, name: str, fields: Members | None = None, *, stream_class: int = 0) -> None:
        """`fields` maps each name to its type. A class may be added at any time."""
        classes = self._classes.setdefault(stream_class, {})
        if name in classes:
            raise UsageError(f"there is already an event named {name!r}")
        classes[name] = self._writer.add_event_class(name, _structure(self._writer, fields), stream_class)

    def add_stream(self, name: str, *, stream_class: int = 0) -> Stream:
        handle = self._writer.add_stream(os.fsencode(name), stream_class)
        return Stream(self._writer, handle, name, self._classes.setdefault(stream_class, {}))

    def close(self) -> None:
        self._writer.close()

    def __enter__(self) -> Writer:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
