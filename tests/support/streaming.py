"""A small trace to lay out by hand, and a runnel that is watched while it reads."""

import json
import os
import shutil
import signal
import socket
import struct
import subprocess
import tempfile
import threading
import unittest
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from lttng_daemon import wait_until

RUNNEL = Path(os.environ["RUNNEL"])
SECONDS = 60  # Only a hang takes this long.
PACKET_BYTES = 256
UNTIL_STOPPED = "--order-wait=600000"

_PROLOGUE = """/* CTF 1.8 */
typealias integer { size = 8; align = 8; } := u8;
typealias integer { size = 32; align = 8; } := u32;
typealias integer { size = 64; align = 8; } := u64;
clock { name = c; freq = 1000000000; };
typealias integer { size = 64; align = 8; map = clock.c.value; } := stamp;
"""
_STEP = 'event { name = "step"; id = 0; fields := struct { u32 n; }; };\n'
_HEADER = "event.header := struct { u8 id; stamp timestamp; };"

METADATA = f"""{_PROLOGUE}
trace {{ major = 1; minor = 8; byte_order = le; uuid = "11111111-2222-3333-4444-555555555555";
    packet.header := struct {{ u32 magic; u32 stream_instance_id; }}; }};
stream {{ {_HEADER}
    packet.context := struct {{ stamp timestamp_begin; stamp timestamp_end; u32 content_size; u32 packet_size;
        u64 packet_seq_num; u64 events_discarded; }}; }};
{_STEP}""".encode()

# Events with no packets around them, as an RTOS sends.
BARE_METADATA = f"{_PROLOGUE}trace {{ major = 1; minor = 8; byte_order = le; }};\nstream {{ {_HEADER} }};\n{_STEP}".encode()

LATE_CLASS = b'event { name = "late"; id = 1; fields := struct { u32 m; }; };\n'


def event(time: int, kind: int = 0) -> bytes:
    """Its one field repeats its time."""
    return struct.pack("<BQI", kind, time, time)


def packet(sequence: int, times: Iterable[int], stream: int = 0, kind: int = 0, discarded: int = 0) -> bytes:
    stamps = list(times)
    events = b"".join(event(time, kind) for time in stamps)
    layout = struct.Struct("<IIQQIIQQ")
    sizes = 8 * (layout.size + len(events)), 8 * PACKET_BYTES
    head = layout.pack(0xC1FC1FC1, stream, stamps[0], stamps[-1], *sizes, sequence, discarded)
    return (head + events).ljust(PACKET_BYTES, b"\0")


def append(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        file.write(data)


@contextmanager
def paused(process: subprocess.Popen[Any]) -> Iterator[None]:
    """To the process, all that happens meanwhile happens at once, however slow the machine is."""
    process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)


def send_at_once(
    receiver: subprocess.Popen[Any], url: str, sender: socket.socket, datagrams: Iterable[bytes]
) -> None:
    """Returns once the receiver has taken them, so that its socket cannot overflow with the next ones."""
    port = int(url.rpartition(":")[2])

    def is_taken() -> bool:
        rows = [line.split() for line in Path("/proc/net/udp").read_text().splitlines()]
        return any(row[1].endswith(f":{port:04X}") and row[4].endswith(":00000000") for row in rows)

    with paused(receiver):
        for datagram in datagrams:
            sender.sendto(datagram, ("127.0.0.1", port))
    wait_until(is_taken, "the datagrams to be taken", SECONDS)


class Watched:
    """A running command, whose output so far can be looked at."""

    def __init__(self, *words: object, stdin: int | None = subprocess.DEVNULL) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen([RUNNEL, *map(str, words)], stdin=stdin, stdout=pipe, stderr=pipe)
        self.lines: list[bytes] = []
        self._messages: list[bytes] = []
        self._threads = [
            threading.Thread(target=self._collect, args=pair)
            for pair in ((self.process.stdout, self.lines), (self.process.stderr, self._messages))
        ]
        for thread in self._threads:
            thread.start()

    @staticmethod
    def _collect(source: IO[bytes], lines: list[bytes]) -> None:
        with source:
            for line in source:
                lines.append(line)  # noqa: PERF402 - another thread reads the list as it grows.

    @property
    def messages(self) -> str:
        return b"".join(self._messages).decode()

    @property
    def events(self) -> list[Any]:
        return [json.loads(line) for line in self.lines]

    @property
    def times(self) -> list[int]:
        return [event["time"] for event in self.events]

    def _has_ended(self) -> bool:
        return not any(thread.is_alive() for thread in self._threads)

    def await_lines(self, count: int) -> None:
        wait_until(lambda: self._has_ended() or len(self.lines) >= count, f"{count} lines", SECONDS)
        assert len(self.lines) >= count, self.messages

    def await_message(self, text: str) -> None:
        wait_until(lambda: self._has_ended() or text in self.messages, repr(text), SECONDS)
        assert text in self.messages, self.messages

    def await_open(self) -> None:
        """The command catches SIGINT and SIGTERM once its source is open."""

        def catches() -> bool:
            status = Path(f"/proc/{self.process.pid}/status").read_text()
            return bool(int(status.split("SigCgt:")[1].split()[0], 16) >> (signal.SIGTERM - 1) & 1)

        wait_until(lambda: self._has_ended() or catches(), "the source to open", SECONDS)

    def wait(self) -> int:
        self.process.wait(SECONDS)
        for thread in self._threads:
            thread.join()
        return self.process.returncode

    def interrupt(self, number: int = signal.SIGINT) -> int:
        self.await_open()
        self.process.send_signal(number)
        return self.wait()

    def kill(self) -> None:
        self.process.kill()
        self.wait()


class StreamingTest(unittest.TestCase):
    def setUp(self) -> None:
        self.work = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.work)

    def start(self, *words: object, stdin: int | None = subprocess.DEVNULL) -> Watched:
        watched = Watched(*words, stdin=stdin)
        self.addCleanup(watched.kill)
        return watched

    def watch(self, *words: object, stdin: int | None = subprocess.DEVNULL) -> Watched:
        """Prints JSON Lines, and returns once the source is open."""
        watched = self.start("print", "--format=jsonl", *words, stdin=stdin)
        watched.await_open()
        return watched

    def finished(self, *words: object, status: int = 0) -> Watched:
        watched = self.start(*words)
        self.assertEqual(watched.wait(), status, watched.messages)
        return watched

    def stop(self, watched: Watched, times: Iterable[int], status: int = 0) -> None:
        self.assertEqual(watched.interrupt(), status, watched.messages)
        self.assertEqual(watched.times, list(times), watched.messages)

    def assert_quiet(self, watched: Watched) -> None:
        self.assertNotRegex(watched.messages, "warning|error|lost")
