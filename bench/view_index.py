"""The viewer's index: what it costs to build, and how soon the server answers from it.

`--input base BUILD` also compares the indexing with another build's `spans`.
"""

import json
import shutil
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

from bench.harness import Bench, Command, ignore, text

LANES, TILES, TILE_SHIFT, PLACES = 50, 8, 8, 10


class Server:
    def __init__(self, address: str) -> None:
        parts = urlsplit(address)
        self.connection = HTTPConnection(parts.netloc)
        self.headers = {"Authorization": "Bearer " + parts.fragment.removeprefix("token=")}

    def fetch(self, path: str, **parameters: object) -> bytes:
        self.connection.request("GET", f"/api/{path}?{urlencode(parameters)}", headers=self.headers)
        response = self.connection.getresponse()
        body = response.read()
        if response.status != 200:
            raise RuntimeError(body.decode())
        return body

    def get(self, path: str, **parameters: object) -> Any:
        return json.loads(self.fetch(path, **parameters))

    def run_job(self, **parameters: object) -> None:
        self.connection.request("POST", "/api/jobs", urlencode(parameters), self.headers)
        path = f"jobs/{json.load(self.connection.getresponse())['id']}"
        while (job := self.get(path))["state"] == "running":
            continue
        if job["error"]:
            raise RuntimeError(job["error"])

    def milliseconds(self, path: str, **parameters: object) -> float:
        start = time.perf_counter()
        self.fetch(path, **parameters)
        return (time.perf_counter() - start) * 1000

    def lanes(self, **parameters: object) -> Iterator[dict[str, int]]:
        for track in self.get("tracks", limit=10_000, **parameters)["tracks"]:
            yield from track["lanes"]
            if track["children"]:
                yield from self.lanes(parent=track["id"])


@contextmanager
def serve(bench: Bench, cache: Path, *words: str | Path) -> Iterator[Server]:
    command = ["env", f"XDG_CACHE_HOME={cache}", *map(str, bench.runnel("view", "--no-browser", *words))]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        assert process.stdout
        try:
            yield Server(process.stdout.readline().strip())
        finally:
            process.terminate()


def building_rows(bench: Bench, name: str, trace: Path, cache: Path) -> None:
    index = Command(
        "index",
        bench.runnel("index", "-j", "1", trace),
        text,
        {"XDG_CACHE_HOME": str(cache)},
        before=lambda: shutil.rmtree(cache / "runnel", ignore_errors=True),
    )
    builds = {"spans": bench.build, "the base's spans": bench.given_inputs.get("base")}
    spans = [
        Command(label, [build / "runnel", "spans", "-j", "1", trace], ignore)
        for label, build in builds.items()
        if build
    ]
    ours, *others = bench.measure(index, *spans)
    size = Path(str(ours.answer).strip()).stat().st_size
    for command, theirs in zip(spans, others, strict=True):
        bench.figure(
            f"{name}: index, against {command.name}", ours.cpu / theirs.cpu, "times the cost", at_most=2.5
        )
    bench.figure(
        f"{name}: index, size", size / bench.events, "bytes an event", at_most=None if name == "cores" else 6
    )
    bench.figure(f"{name}: index, peak memory", ours.peak_mib, "MiB", at_most=512)


def first_tile_row(bench: Bench, row: str, cache: Path, *words: str | Path) -> None:
    start = time.perf_counter()
    with serve(bench, cache, *words) as server:
        status = server.get("status")
        while status["begin"] is None:
            status = server.get("status", after=status["version"])
        zoom = (int(status["end"]) - int(status["begin"])).bit_length()
        server.fetch("tiles", lanes=0, zoom=zoom, first=int(status["begin"]) >> zoom >> TILE_SHIFT, count=1)
        bench.figure(row, time.perf_counter() - start, "s", at_most=1)


def query_rows(bench: Bench, name: str, server: Server) -> None:
    status = server.get("status")
    begin, length = int(status["begin"]), int(status["end"]) - int(status["begin"])
    lanes = sorted(server.lanes(), key=lambda lane: -lane["items"])[:LANES]
    ids = ",".join(str(lane["id"]) for lane in lanes)
    viewports = []
    for zoom in range((length // TILES >> TILE_SHIFT).bit_length() + 1):
        first = ((begin + length // 2) >> zoom >> TILE_SHIFT) - TILES // 2
        viewports.append(server.milliseconds("tiles", lanes=ids, zoom=zoom, first=first, count=TILES))
    row = f"{name}: a viewport of {len(lanes)} lanes"
    bench.figure(f"{row}, median", statistics.median(viewports), "ms", at_most=10)
    bench.figure(f"{row}, worst", max(viewports), "ms", at_most=150)
    numbers = [lanes[0]["items"] * place // PLACES for place in range(PLACES)]
    items = [server.milliseconds("item", lane=lanes[0]["id"], number=number) for number in numbers]
    bench.figure(f"{name}: an item's fields, median", statistics.median(items), "ms", at_most=50)
    start = time.perf_counter()
    server.run_job(kind="spans", begin=begin + length - length // 1000)
    bench.figure(
        f"{name}: span statistics of the last thousandth", (time.perf_counter() - start) * 1000, "ms"
    )


def run(bench: Bench) -> None:
    for name in ("service", "firmware", "cores"):
        trace, cache = bench.trace(name), bench.folder()
        building_rows(bench, name, trace, cache)
        first_tile_row(bench, f"{name}: first tile, with no index yet", cache, "--no-cache", trace)
        first_tile_row(bench, f"{name}: first tile, from the cache", cache, trace)
        with serve(bench, cache, trace) as server:
            query_rows(bench, name, server)
    larger = bench.trace("firmware", 10 * bench.events)
    first_tile_row(bench, "firmware, ten times as long: first tile", bench.folder(), larger)
