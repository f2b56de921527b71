"""Thread states and the critical path, against `spans` on the same trace. It needs root, to record the kernel."""

import json
import shutil
import struct
import subprocess
from pathlib import Path
from typing import IO

from bench.formats import can_record_with_perf, perf_recording
from bench.harness import Bench, Command, Peer, ignore
from bench.scaling import HEADER, MAGIC, METADATA

CLASSES = """
env { domain = "kernel"; };
event { name = sched_waking; id = 0; fields := struct { u32 tid; }; };
event { name = sched_switch; id = 1; fields := struct { u32 prev_tid; u32 prev_state; u32 next_tid; }; };
"""
TURN = struct.Struct("<IQI IQIII")
PACKET_TURNS = 2000


def busiest_tid(output: IO[bytes]) -> object:
    return max(json.load(output)["threads"], key=lambda row: row["latency"]["count"])["tid"]


def relay(bench: Bench, events: int, threads: int) -> Path:
    """Each thread wakes the next and sleeps, so the critical path goes through all of them."""
    trace = bench.folder()
    (trace / "metadata").write_text(METADATA + CLASSES)
    with (trace / "stream").open("wb") as stream:
        for first in range(0, events // 2, PACKET_TURNS):
            turns = range(first, first + PACKET_TURNS)
            ids = ((10 * turn + 1, 1 + turn % threads, 1 + (turn + 1) % threads) for turn in turns)
            body = b"".join(TURN.pack(0, time, new, 1, time + 3, old, 1, new) for time, old, new in ids)
            bits = 8 * (HEADER.size + len(body))
            stream.write(HEADER.pack(MAGIC, bits, bits, 10 * first + 1, 10 * turns[-1] + 4) + body)
    return trace


def commands(bench: Bench, trace: Path, tid: object) -> list[Command]:
    return [
        Command("sched", bench.runnel("sched", trace), ignore),
        Command("why", bench.runnel("why", "--tid", str(tid), trace), ignore),
    ]


def recorded_rows(bench: Bench) -> None:
    path, trace = perf_recording(bench, 1_500_000), bench.folder() / "trace"
    subprocess.run(list(map(str, bench.runnel("convert", path, "-w", trace))), check=True)
    tid = bench.answer(Command("sched", bench.runnel("sched", "--json", trace), busiest_tid))
    spans = Command("spans", bench.runnel("spans", trace), ignore)
    plain, sched, why = bench.measure(spans, *commands(bench, trace, tid))
    bench.figure("sched", sched.cpu / plain.cpu, "times the cost of spans", at_most=2)
    bench.figure("why, over the whole trace", why.cpu / plain.cpu, "times the cost of spans", at_most=3)
    timehist = Command("perf sched timehist", ["perf", "sched", "-i", path, "timehist", "--summary"], ignore)
    bench.compare("perf.data: sched", commands(bench, path, tid)[0], Peer(timehist, target=1.5))


def scaling_rows(bench: Bench) -> None:
    sizes = {"events": (20_000_000, 1000), "threads": (2_000_000, 10_000)}
    bases = bench.measure(*commands(bench, relay(bench, 2_000_000, 1000), 1))
    for what, size in sizes.items():
        trace = relay(bench, *size)
        larger = commands(bench, trace, 1)
        for command, base, cost in zip(larger, bases, bench.measure(*larger), strict=True):
            row = f"{command.name}, ten times the {what}"
            bench.growth(row, base, cost)
            bench.figure(f"{row}, peak memory", cost.peak_mib, "MiB", at_most=128)
        shutil.rmtree(trace)


def run(bench: Bench) -> None:
    if can_record_with_perf():
        recorded_rows(bench)
    else:
        print("no recording is measured: that needs perf, and the right to make a mount namespace")
    scaling_rows(bench)
