"""A running `runnel view`, and the requests that its page makes."""

import http.client
import json
import os
import re
import struct
from typing import NamedTuple
from unittest import mock
from urllib.parse import urlencode

from streaming import SECONDS, StreamingTest


class Tile(NamedTuple):
    lane: int
    flags: int
    number: int
    columns: list  # Of (place, busy, count, name), or for a counter (place, count, least, most, last).
    slices: list  # Of (begin, end, name, flags).


def parse_tiles(data):
    tiles, at = [], 0

    def take(layout, count):
        nonlocal at
        size = struct.calcsize(layout) * count
        at += size
        return list(struct.iter_unpack(layout, data[at - size : at]))

    while at < len(data):
        [(lane, flags, number, column_count, slice_count, _)] = take("<IIqIId", 1)
        columns = take("<B3xIddd" if flags & 2 else "<BB2xII", column_count)
        tiles.append(Tile(lane, flags, number, columns, take("<qqII", slice_count)))
    return tiles


class Client:
    def __init__(self, address):
        port, self.token = re.fullmatch(r"http://127\.0\.0\.1:(\d+)/#token=([0-9a-f]{32})", address).groups()
        self.port = int(port)

    def send(self, method, path, body=None, **headers):
        """Returns the status, the body and the headers. A header that is None is left out."""
        headers = {"Host": f"127.0.0.1:{self.port}", "Authorization": f"Bearer {self.token}", **headers}
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=SECONDS)
        try:
            connection.request(method, path, body, {name: text for name, text in headers.items() if text})
            response = connection.getresponse()
            return response.status, response.read(), response.headers
        finally:
            connection.close()

    def get(self, path, **parameters):
        status, body, _ = self.send("GET", f"/api/{path}?{urlencode(parameters)}")
        assert status == 200, body
        return parse_tiles(body) if path == "tiles" else json.loads(body)

    def await_status(self, holds=lambda status: status["state"] != "indexing"):
        status = self.get("status")
        while not holds(status):
            later = self.get("status", after=status["version"])
            assert later["version"] != status["version"], status
            status = later
        return status

    def start_job(self, **parameters):
        status, body, _ = self.send("POST", "/api/jobs", urlencode(parameters))
        assert status == 200, body
        return json.loads(body)["id"]

    def job(self, **parameters):
        number = self.start_job(**parameters)
        while (job := self.get(f"jobs/{number}"))["state"] == "running":
            continue
        return job

    def rows(self, **parameters):
        job = self.job(**parameters)
        assert job["state"] == "done", job
        return [
            dict(zip([column["name"] for column in job["columns"]], row, strict=True)) for row in job["rows"]
        ]

    def tracks(self, **parameters):
        """The whole tree, with parents first."""
        for track in self.get("tracks", limit=10000, **parameters)["tracks"]:
            yield track
            if track["children"]:
                yield from self.tracks(parent=track["id"])


class ViewerTest(StreamingTest):
    def setUp(self):
        super().setUp()
        self.temporary = self.work / "tmp"
        self.temporary.mkdir()
        variables = {"XDG_CACHE_HOME": str(self.work / "cache"), "TMPDIR": str(self.temporary)}
        self.enterContext(mock.patch.dict(os.environ, variables))

    def view(self, *words, browses=False, **options):
        """Sets `self.command` too."""
        self.command = self.start("view", *words, *([] if browses else ["--no-browser"]), **options)
        return self.connect()

    def connect(self):
        self.command.await_lines(1)
        return Client(self.command.lines[0].decode().removesuffix("\n"))
