"""The relay's side of the lttng-live protocol, on loopback. It tells the truth unless it is given lies."""

import socket
import struct
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

CONNECT, LIST, ATTACH, INDEX, PACKET, METADATA, NEW_STREAMS, CREATE = range(1, 9)
NEW_METADATA_FLAG, NEW_STREAMS_FLAG = 1, 2
TRACE_ID, METADATA_ID = 7, 100
HANG = b""

# In place of the reply to a command: these bytes, parts to send one by one, or None to hang up.
Lie = bytes | Callable[[], Iterator[bytes]] | None


def index_reply(status: int, offset: int = 0, bits: int = 0, end: int = 0, flags: int = 0) -> bytes:
    return struct.pack(">7Q2I", offset, bits, bits, 0, end, 0, 0, status, flags)


def stream_record(number: int, path: bytes = b"ust/uid/0") -> bytes:
    name = b"metadata" if number == METADATA_ID else b"channel_%d" % number
    return struct.pack(">QQI4096s255s", number, TRACE_ID, number == METADATA_ID, path, name)


@dataclass
class Stream:
    """Each item is a packet, or a time before which the stream will have no event."""

    items: list[bytes | int] = field(default_factory=list)
    data: bytes = b""


class MockRelay:
    def __init__(self, metadata: bytes, minor: int = 13, lies: dict[int, Lie] | None = None) -> None:
        self.metadata, self.minor, self.lies = metadata, minor, lies or {}
        self.streams: dict[int, Stream] = {}
        self.path = b"ust/uid/0"
        self.is_ctf2 = metadata.startswith(b"\x1e")
        self.is_listed, self.is_closed = True, False
        self.timer = 100_000_000  # So long that no event is given for having waited.
        self.most_bytes = 1 << 30  # Of one reply.
        self.asked: Counter[int] = Counter()
        self.lock = threading.Lock()
        self._announced: set[int] = set()
        self._metadata_sent = 0
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"net://127.0.0.1:{self._listener.getsockname()[1]}"
        self.url = f"{self.address}/host/box/s"
        threading.Thread(target=self._serve, daemon=True).start()

    def close(self) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def add(self, number: int, *items: bytes | int) -> None:
        with self.lock:
            self.streams.setdefault(number, Stream()).items += items

    def _serve(self) -> None:
        with suppress(OSError):
            while True:
                with self._listener.accept()[0] as link, suppress(OSError):
                    self._talk(link)

    def _talk(self, link: socket.socket) -> None:
        while len(header := link.recv(16, socket.MSG_WAITALL)) == 16:
            size, command, _ = struct.unpack(">QII", header)
            request = link.recv(size, socket.MSG_WAITALL) if size else b""
            with self.lock:
                reply = self.lies[command] if command in self.lies else self._answer(command, request)
                self.asked[command] += 1
            if reply is None:
                return
            for part in reply() if callable(reply) else [reply]:
                link.sendall(part)

    def _answer(self, command: int, request: bytes) -> bytes:
        answers: dict[int, Callable[[], bytes]] = {
            CONNECT: lambda: self._connect(*struct.unpack(">QIII", request)[1:]),
            LIST: self._list,
            CREATE: lambda: struct.pack(">I", 1),
            ATTACH: lambda: self._attach(*struct.unpack(">QQI", request)),
            NEW_STREAMS: self._new_streams,
            INDEX: lambda: self._index(self.streams[struct.unpack(">Q", request)[0]]),
            PACKET: lambda: self._packet(*struct.unpack(">QQI", request)),
            METADATA: self._metadata,
        }
        return answers[command]()

    def _connect(self, major: int, minor: int, kind: int) -> bytes:
        assert (major, kind) == (2, 1)
        self._agreed = min(minor, self.minor)
        return struct.pack(">QIII", 1, 2, self.minor, 0)

    def _list(self) -> bytes:
        if not self.is_listed or (self.is_ctf2 and self._agreed < 15):
            return struct.pack(">I", 0)
        common = struct.pack(">IQIII", 1, 42, self.timer, 0, len(self.streams) + 1)
        if self._agreed < 15:
            return common + struct.pack("64s255s", b"box", b"s")
        return common + struct.pack(">III", 3, 1, self.is_ctf2) + b"boxs"

    def _unannounced(self) -> list[int]:
        return [number for number in (*self.streams, METADATA_ID) if number not in self._announced]

    def _attach(self, session: int, _offset: int, seek: int) -> bytes:
        assert (session, seek) == (42, 2)
        return self._new_streams()

    def _new_streams(self) -> bytes:
        numbers = self._unannounced()
        if not numbers:
            return struct.pack(">II", 4 if self.is_closed else 2, 0)
        self._announced.update(numbers)
        return struct.pack(">II", 1, len(numbers)) + b"".join(stream_record(n, self.path) for n in numbers)

    def _index(self, stream: Stream) -> bytes:
        flags = NEW_METADATA_FLAG * (self._metadata_sent < len(self.metadata))
        flags |= NEW_STREAMS_FLAG * bool(self._unannounced())
        if not stream.items:
            return index_reply(3 if self.is_closed else 2, flags=flags)
        item = stream.items.pop(0)
        if isinstance(item, int):
            return index_reply(5, end=item, flags=flags)
        stream.data += item
        return index_reply(1, len(stream.data) - len(item), 8 * len(item), flags=flags)

    def _packet(self, number: int, offset: int, size: int) -> bytes:
        data = self.streams[number].data[offset : offset + min(size, self.most_bytes)]
        return struct.pack(">III", 1, len(data), 0) + data

    def _metadata(self) -> bytes:
        text = self.metadata[self._metadata_sent :][: self.most_bytes]
        self._metadata_sent += len(text)
        return struct.pack(">QI", len(text), 1 if text else 2) + text
