"""Keeping a result from being more open to other users than what it comes from or replaces."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

_ACL = "system.posix_acl_access"


def trace_files(path: Path) -> Iterator[Path]:
    """The path, and the files that a reader may open below it."""
    yield path
    seen = set()
    for folder, folders, files in os.walk(path, followlinks=True):
        real = os.path.realpath(folder)
        folders[:] = [] if real in seen else [name for name in folders if not name.startswith(".")]
        seen.add(real)
        if "metadata" in files or folder == str(path):
            yield from (Path(folder, name) for name in files if not name.startswith("."))


def _has_acl(path: Path) -> bool:
    with suppress(OSError):
        return _ACL in os.listxattr(path)
    return False


class Permissions:
    """The bits of a mode that a result may keep. If `group` is set, those of the group are for that one."""

    def __init__(self, result: Path) -> None:
        self._result, self._bits = result, 0o7777
        self._group: int | None = None

    def limit_to(self, sources: Iterable[Path]) -> None:
        """The folders above a source count too, but for those that are above the result as well.

        A path into an archive stands for the archive.
        """
        counted = set(self._result.parents)
        files = (next(filter(os.path.isfile, Path(path).parents), path) for path in sources)
        for source in (Path(os.path.realpath(path)) for path in files if os.path.exists(path)):
            for path in {source, *source.parents} - counted:
                counted.add(path)
                self._limit_by(path)

    def _limit_by(self, path: Path) -> None:
        status = path.stat()
        is_folder = stat.S_ISDIR(status.st_mode)
        needed = stat.S_IXOTH if is_folder else stat.S_IROTH
        if _has_acl(path) or not status.st_mode >> 3 & needed:
            self._bits &= ~0o077
        elif not status.st_mode & needed:
            self._bits &= ~0o007 if self._group in (None, status.st_gid) else ~0o077
            self._group = status.st_gid
        if not is_folder and not status.st_mode & stat.S_IWOTH:
            self._bits &= ~0o022

    @property
    def hides(self) -> bool:
        """Whether some users may not read the result."""
        return not self._bits & stat.S_IROTH

    def apply(self, path: Path) -> None:
        bits = self._bits
        if self._group is not None and bits & stat.S_IRGRP:
            try:
                os.chown(path, -1, self._group)
            except OSError:
                bits &= ~0o070
            if _has_acl(path):
                os.removexattr(path, _ACL)
        mode = stat.S_IMODE(path.stat().st_mode)
        if mode & ~bits:
            path.chmod(mode & bits)
