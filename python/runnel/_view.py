"""The timeline in a browser, which the runnel command serves."""

from __future__ import annotations

import atexit
import html
import os
import shutil
import subprocess
import sysconfig
import tempfile
from collections.abc import Iterable, Mapping, Sequence

from runnel._errors import UsageError
from runnel._selection import EARLIEST, LATEST, Selection

Options = Mapping[str, "str | bytes | os.PathLike[str] | int | None"]


def option_words(options: Options) -> list[str]:
    """True is an option with no argument. What is false or empty is left out."""
    return [
        f"--{name}"
        if value is True
        else f"--{name}={value if isinstance(value, int) else os.fsdecode(value)}"
        for name, value in options.items()
        if value
    ]


def source_words(
    paths: Iterable[bytes | int], options: Options, offsets: Iterable[tuple[bytes, int]]
) -> list[str]:
    """The end of a command that opens what runnel.open() did."""
    return [
        *option_words(options),
        *(f"--clock-offset-ns={os.fsdecode(trace)}={offset}" for trace, offset in offsets),
        "--",
        *(os.fsdecode(path) for path in paths if isinstance(path, bytes)),
    ]


def _time_text(time: int | str) -> str:
    if isinstance(time, str):
        return time
    return f"{'-' * (time < 0)}{abs(time) // 10**9}.{abs(time) % 10**9:09}"


def selection_words(selection: Selection, rules: Iterable[Sequence[str]]) -> list[str]:
    lists = {"event": selection.patterns, "exclude": selection.excluded, "where": selection.filters}
    times = {"begin": selection.begin, "end": selection.end}
    return [
        *(f"--{name}={os.fsdecode(text)}" for name, texts in lists.items() for text in texts),
        *(f"--{name}={_time_text(time)}" for name, time in times.items() if time not in (EARLIEST, LATEST)),
        *([] if selection.limit is None else [f"--limit={selection.limit}"]),
        *(f"--span={','.join(rule)}" for rule in rules),
    ]


def _command() -> str:
    """The one that was installed with this package comes first."""
    found = shutil.which("runnel", path=os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()]))
    if not found:
        raise UsageError("the viewer needs the runnel command, which is not on PATH")
    return found


class Viewer:
    """A running `runnel view`. It ends with close(), or with this program. `url` holds its secret."""

    __module__ = "runnel"

    def __init__(self, words: Sequence[str]):
        with tempfile.TemporaryFile() as messages:
            self._process = subprocess.Popen(
                [_command(), "view", *words],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=messages,
            )
            atexit.register(self.close)
            assert self._process.stdout
            with self._process.stdout as output:
                self.url: str = output.readline().decode().strip()
            if not self.url:
                self.close()
                messages.seek(0)
                raise UsageError(messages.read().decode(errors="replace").strip().removeprefix("error: "))

    def wait(self) -> None:
        """Keeps a script alive until Ctrl-C."""
        self._process.wait()

    def close(self) -> None:
        atexit.unregister(self.close)
        self._process.terminate()
        self._process.wait()

    def __enter__(self) -> Viewer:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<runnel.Viewer at {self.url}>"

    def _repr_html_(self) -> str:
        """A link, since the page refuses to be framed."""
        return f'<a href="{html.escape(self.url)}" target="_blank" rel="noreferrer">Open the timeline</a>'
