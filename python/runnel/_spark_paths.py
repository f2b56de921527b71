"""From the paths that Spark's users write, which may be URIs and patterns, to local ones."""

import glob
import os
import re
from urllib.parse import unquote

from runnel._errors import NotFoundError, UsageError


def _without_braces(pattern: str) -> list[str]:
    """Hadoop's patterns have alternatives, as in node{1,2}, which Python's lack."""
    braces = re.search(r"\{([^{}]*)\}", pattern)
    if not braces:
        return [pattern]
    before, after = pattern[: braces.start()], pattern[braces.end() :]
    return [each for choice in braces[1].split(",") for each in _without_braces(before + choice + after)]


def _matches(pattern: str) -> list[str]:
    """A path that exists means itself, whatever characters it has."""
    if os.path.exists(pattern):
        return [pattern]
    patterns = _without_braces(pattern.replace("[^", "[!"))
    return sorted({path for each in patterns for path in glob.glob(each)})


def local_paths(location: str) -> list[str]:
    """Spark writes file: before a path as it is, and other programs percent-encode the path."""
    uri = re.fullmatch(r"file:(?://(?:localhost)?)?(/(?!/).*)", location, re.DOTALL)
    if not uri and re.match(r"[a-zA-Z][\w+.-]*://", location):
        raise UsageError(f"{location} is not a local path; mount it at the same path on every node")
    found = (_matches(uri[1]) or _matches(unquote(uri[1]))) if uri else _matches(location)
    if not found:
        raise NotFoundError(f"no path matches {location}")
    return found
