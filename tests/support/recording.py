"""Running tests/runtime/traced, and checking the steps in the traces that it gives."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from collections import defaultdict
from pathlib import Path
from typing import Any

RUNNEL = Path(os.environ["RUNNEL"])
BUILD = Path(os.environ["RUNNEL_BUILD"])
TRACED = BUILD / "tests/traced"
TRACED_MACROS = BUILD / "tests/traced_macros"  # The same program, with runnel_trace.h for its tracer.
HANDLER = 1000  # The worker whose steps are taken by a signal handler.
SECONDS = 120  # Only a hang takes this long.

_LETTERS = "abcdefghijklmnopqrstuvwxyz0123456789"


def run(*words: object, **variables: object) -> subprocess.CompletedProcess[str]:
    """Each keyword sets the variable RUNNEL_RT_KEYWORD."""
    command = [str(word) for word in words]
    return subprocess.run(
        command, env=environment(**variables), capture_output=True, text=True, timeout=SECONDS, check=False
    )


def environment(**variables: object) -> dict[str, str]:
    return {**os.environ, **{f"RUNNEL_RT_{name.upper()}": str(value) for name, value in variables.items()}}


def discarded_in(messages: str) -> int:
    return sum(map(int, re.findall(r"discarded (\d+) event", messages)))


def stored_count(folder: Path) -> int:
    """The events that the collector of one program has written, without those that are only in its rings."""
    streams = list(folder.rglob("stream-*"))
    done = run(RUNNEL, "count", "--metadata", next(folder.rglob("metadata")), *streams) if streams else None
    return int(done.stdout) if done and done.returncode == 0 else 0


class Trace:
    """What `runnel print` finds under a path. Reading fails the test if any step is torn."""

    def __init__(self, path: Path) -> None:
        done = run(RUNNEL, "print", "--format=jsonl", path)
        assert done.returncode == 0, done.stderr
        self.events: list[Any] = json.loads("[" + ",".join(done.stdout.splitlines()) + "]")
        for event in self.events:
            fields = event["fields"]
            number = fields["number"]
            assert (fields["text"], fields["low"]) == (_LETTERS[number % 37 :], number % 8), event

    def steps(self, folder: str = "") -> dict[int, list[int]]:
        """The numbers of each worker's steps, in the traces whose path begins with `folder`."""
        numbers = defaultdict(list)
        for event in self.events:
            if event["stream"].startswith(folder):
                numbers[event["fields"]["worker"]].append(event["fields"]["number"])
        return dict(numbers)


class RecordingTest(unittest.TestCase):
    def setUp(self) -> None:
        self.work = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.work)
        self.out = self.work / "out"

    def succeed(self, *words: object, **variables: object) -> subprocess.CompletedProcess[str]:
        done = run(*words, **variables)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done

    def refuse(self, status: int, message: str, *words: object) -> None:
        done = run(RUNNEL, *words)
        self.assertEqual(done.returncode, status, done.stderr)
        self.assertIn(message, done.stderr)

    def start(self, *words: object, **variables: object) -> subprocess.Popen[str]:
        """Starts a process that is killed, if need be, when the test ends."""
        pipe = subprocess.PIPE
        command = [str(word) for word in words]
        process = subprocess.Popen(
            command, env=environment(**variables), stdin=pipe, stdout=pipe, stderr=pipe, text=True
        )
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def await_ready(self, process: subprocess.Popen[str], prompt: str = "") -> None:
        assert process.stdin
        assert process.stdout
        process.stdin.write(prompt)
        process.stdin.flush()
        self.assertEqual(process.stdout.readline(), "ready\n")

    def peer_counts(self, path: Path) -> tuple[int, int]:
        """The events that babeltrace2 reads, and those that it reports as discarded."""
        if not shutil.which("babeltrace2"):
            self.skipTest("babeltrace2 is not installed")
        done = self.succeed("babeltrace2", path)
        self.assertNotIn("may have", done.stderr)
        return done.stdout.count("\n"), discarded_in(done.stderr)
