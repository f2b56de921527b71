"""Traces that a test lays out bit by bit, with no help from runnel, and the command that reads them."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

MAGIC = 0xC1FC1FC1
UUID = bytes(range(0xA0, 0xB0))
UUID_TEXT = "a0a1a2a3-a4a5-a6a7-a8a9-aaabacadaeaf"


class Bits:
    """A packet being written. Each call returns the object, so that calls chain."""

    def __init__(self, order="le"):
        self.order = order
        self.data = bytearray()
        self.position = 0

    def __bytes__(self):
        return bytes(self.data.ljust((self.position + 7) // 8, b"\0"))

    def align(self, bits):
        self.position += -self.position % bits
        return self

    def put(self, value, size, align=None, order=None):
        """An integer, aligned by default as in TSDL."""
        self.align(align or (1 if size % 8 else 8))
        self.patch(self.position, value, size, order)
        self.position += size
        return self

    def patch(self, position, value, size, order=None):
        is_big = (order or self.order) == "be"
        self.data = self.data.ljust((position + size + 7) // 8, b"\0")
        for index in range(size):
            byte, place = divmod(position + index, 8)
            bit = value >> (size - 1 - index if is_big else index) & 1
            self.data[byte] |= bit << (7 - place if is_big else place)
        return self

    def each(self, size, *values):
        for value in values:
            self.put(value, size)
        return self

    def raw(self, data):
        self.align(8)
        self.data = bytearray(bytes(self) + data)
        self.position += 8 * len(data)
        return self

    def text(self, text):
        return self.raw(text.encode() + b"\0")


def label(value, *labels):
    return {"value": value, "labels": list(labels)}


def runnel(*words):
    command = [os.environ["RUNNEL"], *map(str, words)]
    return subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, timeout=60, check=False)


class TraceCase(unittest.TestCase):
    maxDiff = None

    def folder(self):
        return Path(self.enterContext(tempfile.TemporaryDirectory()))

    def trace(self, metadata, **files):
        folder = self.folder()
        for name, content in {"metadata": metadata, **files}.items():
            (folder / name).write_bytes(content.encode() if isinstance(content, str) else bytes(content))
        return folder

    def read(self, trace, *options, status=0):
        """The events, and what was said on stderr."""
        done = runnel("print", "--format", "jsonl", *options, trace)
        said = done.stderr.decode().replace(str(trace), "TRACE")
        self.assertEqual(done.returncode, status, said)
        return [json.loads(line) for line in done.stdout.splitlines()], said

    def events(self, trace, *keys):
        """Of a flawless trace: each event's value for one key, or its values for several."""
        events, said = self.read(trace)
        self.assertEqual(said, "")
        checked = runnel("check", trace)
        self.assertEqual(checked.returncode, 0, checked.stderr.decode())
        return [tuple(map(event.get, keys)) if len(keys) > 1 else event.get(keys[0]) for event in events]
