"""A result folder that takes its name only when it is whole, and replaces another only when it is on disk.

It is built in a temporary folder of the same form as the runnel command's (src/result/temporary.h and swap.h), so
either program cleans up after a killed run of the other.
"""

from __future__ import annotations

import fcntl
import itertools
import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from runnel._permissions import Permissions

_TEMPORARY_NAME = re.compile(r"\.runnel-(\d{1,9})-\d{1,9}\.part")


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _settle_and_remove(temporary: Path) -> None:
    """Once the old result is all out of the way the new one goes in; before that, the old one goes back."""
    replaces = _is_folder(temporary / "replaced")
    waiting = temporary / ("new" if replaces else "old")
    if _is_folder(waiting):
        for entry in sorted(waiting.iterdir(), key=lambda entry: entry.name == "metadata"):
            if os.path.lexists(temporary.parent / entry.name):
                raise FileExistsError(f"{entry}: something else has taken its place")
            entry.rename(temporary.parent / entry.name)
    if replaces:
        _sync(temporary.parent)
    shutil.rmtree(temporary, ignore_errors=True)


def _sweep(folder: Path) -> None:
    """Removes the temporary folders of this user's dead processes."""
    for path in folder.glob(".runnel-*.part"):
        name = _TEMPORARY_NAME.fullmatch(path.name)
        with suppress(OSError):
            if not name or not _is_folder(path) or path.stat().st_uid != os.geteuid():
                continue
            if (path / "lock").exists():
                with (path / "lock").open("r+b") as lock:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    _settle_and_remove(path)
            elif not Path("/proc", name[1]).exists():
                _settle_and_remove(path)


@contextmanager
def _temporary_folder(parent: Path) -> Iterator[Path]:
    names = (parent / f".runnel-{os.getpid()}-{attempt}.part" for attempt in itertools.count())
    path = next(name for name in names if not os.path.lexists(name))
    path.mkdir(0o700)
    # The lock is held before it has its name, so that no sweep can take it first.
    with (path / "draft").open("xb") as lock:
        try:
            with suppress(OSError):  # Where there are no locks, nothing sweeps.
                fcntl.flock(lock, fcntl.LOCK_EX)
            (path / "draft").rename(path / "lock")
            yield path
        finally:
            _settle_and_remove(path)


@contextmanager
def result_folder(output: Path, inputs: Iterable[Path], check_output: Callable[[], None]) -> Iterator[Path]:
    """Gives the folder to fill. `check_output` raises if what is at `output` may not be replaced."""
    parent = next(folder for folder in output.parents if folder.exists())
    _sweep(parent)
    check_output()
    permissions = Permissions(output)
    permissions.limit_to(inputs)
    with _temporary_folder(parent) as temporary:
        work = temporary / "new" / output.name
        work.mkdir(parents=True)
        yield work
        check_output()
        replaces = output.exists()
        permissions.limit_to([output, *output.rglob("*")])
        for path in (*work.rglob("*"), work):
            permissions.apply(path)
            if replaces:
                _sync(path)
        if replaces:
            (temporary / "old").mkdir()
            output.rename(temporary / "old" / output.name)
            (temporary / "old").rename(temporary / "replaced")
        output.parent.mkdir(parents=True, exist_ok=True)
        work.rename(output)
