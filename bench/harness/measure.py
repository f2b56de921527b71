"""Runs commands, and takes their time, their peak memory and their answer."""

import hashlib
import os
import shlex
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

Word = str | Path
Answer = Callable[[IO[bytes]], object]


def _blocks(output: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: output.read(1 << 20), b"")


def digest(output: IO[bytes]) -> object:
    """The answer is every byte of the output."""
    state = hashlib.sha1(usedforsecurity=False)
    for block in _blocks(output):
        state.update(block)
    return state.hexdigest()


def text(output: IO[bytes]) -> object:
    """The answer is a short output, without the space around it."""
    return output.read().decode().strip()


def line_count(output: IO[bytes]) -> object:
    """The answer is the number of lines, in decimal, so that it can equal a printed count."""
    return str(sum(block.count(b"\n") for block in _blocks(output)))


def ignore(_: IO[bytes]) -> object:
    """The output holds no answer. The topic checks the work in another way, with Bench.agree()."""
    return None


@dataclass(frozen=True)
class Command:
    name: str
    words: Sequence[Word]
    answer: Answer = digest
    environment: Mapping[str, str] = field(default_factory=dict)
    before: Callable[[], object] | None = None  # Runs untimed ahead of each run, to remove a result, say.
    status: int = 0


@dataclass(frozen=True)
class Cost:
    """Seconds of the best run; the peak resident memory and the answer of an untimed one."""

    cpu: float
    wall: float
    peak_mib: float
    answer: object


class CommandError(Exception):
    pass


def _start(command: Command, prefix: Sequence[Word], stdout: int, log: IO[bytes]) -> subprocess.Popen[bytes]:
    environment = {**os.environ, **command.environment}
    return subprocess.Popen(
        [*prefix, *command.words], stdin=subprocess.DEVNULL, stdout=stdout, stderr=log, env=environment
    )


def _check(command: Command, status: int, log: IO[bytes]) -> None:
    if status != command.status:
        log.seek(0)
        message = log.read()[-2000:].decode(errors="replace")
        raise CommandError(f"{shlex.join(map(str, command.words))} ended with status {status}\n{message}")


def observe(command: Command) -> tuple[object, float]:
    """Returns the answer and the peak memory in MiB. It also warms the caches."""
    if command.before:
        command.before()
    # A child of this interpreter would start from the interpreter's peak; a child of GNU time does not.
    with tempfile.NamedTemporaryFile("r") as peak, tempfile.TemporaryFile() as log:
        with _start(command, ["time", "-q", "-f%M", "-o", peak.name], subprocess.PIPE, log) as process:
            assert process.stdout
            answer = command.answer(process.stdout)
            for _ in _blocks(process.stdout):
                pass
        _check(command, process.returncode, log)
        return answer, int(peak.read()) / 1024


def _time(command: Command) -> tuple[float, float]:
    if command.before:
        command.before()
    with tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        process = _start(command, [], subprocess.DEVNULL, log)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        _check(command, process.returncode, log)
    return usage.ru_utime + usage.ru_stime, wall


def measure(commands: Sequence[Command], runs: int) -> list[Cost]:
    """The commands take turns, so that a slow spell of the machine falls on them all."""
    observed = [observe(command) for command in commands]
    rounds = [[_time(command) for command in commands] for _ in range(runs)]
    return [
        Cost(min(cpu for cpu, _ in times), min(wall for _, wall in times), peak, answer)
        for times, (answer, peak) in zip(zip(*rounds, strict=True), observed, strict=True)
    ]
