"""Where an event came from."""

from typing import NamedTuple


class Thread(NamedTuple):
    """As the columns of the same names. Each is None if it is not known."""

    tid: int | None
    pid: int | None
    procname: str | None
    cpu: int | None
    utid: int | None
    upid: int | None
    host: str | None


class DebugInfo(NamedTuple):
    """Like "app+0x18d7c", "main+0x19" and "app.c:25". Each is empty if it is not known."""

    bin: str
    func: str
    src: str
