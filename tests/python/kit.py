"""Traces for the package's tests."""

import enum
import json
import re
import tempfile
import unittest
from pathlib import Path

import runnel
from python_package import ROOT

START = 1_700_000_000 * 10**9


class Method(enum.IntEnum):
    GET = 0
    PUT = 1


def write_requests(folder, count, **options):
    """Two threads, each with a stream. Request `i` begins at START + 1000 i, and ends 300 ns later."""
    with runnel.Writer(folder, context={"vtid": "i32"}, packet={"cpu_id": "u8"}, **options) as writer:
        writer.add_event_class("app:request_begin", {"id": "u64", "method": Method, "path": str})
        writer.add_event_class("app:request_end", {"id": "u64", "load": float, "keys": ["u16"]})
        streams = [writer.add_stream(f"cpu{cpu}") for cpu in range(2)]
        for cpu, stream in enumerate(streams):
            stream.set_packet({"cpu_id": cpu})
        for i in range(count):
            stream, context = streams[i % 2], {"vtid": 100 + i % 2}
            begin = {"id": i, "method": i % 3, "path": f"/page/{i}"}
            stream.write("app:request_begin", START + 1000 * i, begin, context=context)
            end = {"id": i, "load": i / 4, "keys": list(range(i % 4))}
            stream.write("app:request_end", START + 1000 * i + 300, end, context=context)
    return folder


def integer(bits, signed=False, **more):
    kind = f"fixed-length-{'signed' if signed else 'unsigned'}-integer"
    return {"type": kind, "length": bits, "byte-order": "little-endian", **more}


def structure(members):
    return {
        "type": "structure",
        "member-classes": [{"name": n, "field-class": c} for n, c in members.items()],
    }


def write_bare(folder, classes, data):
    """A CTF 2 trace with no packets and no clock. `classes` has names and payloads; an event starts with its id."""
    header = structure({"id": integer(8, roles=["event-record-class-id"])})
    fragments = [{"type": "preamble", "version": 2}]
    fragments += [{"type": "data-stream-class", "event-record-header-field-class": header}]
    for number, (name, members) in enumerate(classes):
        payload = structure(members)
        fragments += [
            {"type": "event-record-class", "id": number, "name": name, "payload-field-class": payload}
        ]
    folder.mkdir(parents=True)
    (folder / "metadata").write_text("".join(f"\x1e{json.dumps(fragment)}\n" for fragment in fragments))
    (folder / "data").write_bytes(data)
    return folder


def examples():
    """The language and the code of each block in the manual."""
    return re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / "docs/python.md").read_text(), re.M | re.S)


def damage(file):
    """Ruins the header of a packet in the middle, and returns its offset."""
    data = bytearray(file.read_bytes())
    offset = data.index(data[:4], len(data) // 2)
    data[offset : offset + 40] = b"\x55" * 40
    file.write_bytes(data)
    return offset


class Case(unittest.TestCase):
    REQUESTS = 3000

    @classmethod
    def setUpClass(cls):
        cls.top = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.requests = write_requests(cls.top / "requests", cls.REQUESTS, packet_bytes=4096)

    def setUp(self):
        self.work = Path(tempfile.mkdtemp(dir=self.top))

    def damaged(self):
        folder = write_requests(self.work / "damaged", 1000, packet_bytes=1024)
        return folder, damage(folder / "cpu0")
