"""A trace for each of thousands of processes, as LTTng's per-process buffers and MPI jobs leave them."""

import struct
import uuid
from dataclasses import dataclass
from pathlib import Path

from bench.harness import Bench, Command, ignore, line_count, text

PROCESSES = 2360
CPUS = 4
BUSY_CPUS = 2  # The streams of the others have one empty packet.
STREAM_EVENTS = 500
PACKET_BYTES = 4096
PACKET_EVENTS = 125
ABOUT_TEN = 15
MOST_MIB = 100

HEAD = struct.Struct("<I16sIQQQQQQQI")
EVENT = struct.Struct("<HIiQIB8s")

METADATA = """/* CTF 1.8 */
typealias integer { size = 8; } := u8;
typealias integer { size = 16; } := u16;
typealias integer { size = 32; } := u32;
typealias integer { size = 64; } := u64;
trace {
    major = 1; minor = 8; uuid = "%s"; byte_order = le;
    packet.header := struct { u32 magic; u8 uuid[16]; u32 stream_id; u64 stream_instance_id; };
};
env {
    hostname = "node%d"; domain = "ust"; tracer_name = "lttng-ust"; tracer_major = 2; tracer_minor = 13;
    vpid = %d; procname = "solver";
};
clock { name = monotonic; freq = 1000000000; offset = %d; };
typealias integer { size = 32; map = clock.monotonic.value; } := time32;
typealias integer { size = 64; map = clock.monotonic.value; } := time64;
stream {
    id = 0;
    packet.context := struct {
        time64 timestamp_begin; time64 timestamp_end; u64 content_size; u64 packet_size; u64 packet_seq_num;
        u64 events_discarded; u32 cpu_id;
    };
    event.header := struct {
        enum : u16 { compact = 0 ... 65534, extended = 65535 } id;
        variant <id> { struct { time32 timestamp; } compact; struct { u32 id; time64 timestamp; } extended; } v;
    };
    event.context := struct { integer { size = 32; signed = 1; } _vtid; };
};
"""

EVENT_CLASS = """event {
    name = "mpi:call%d_%s"; id = %d; stream_id = 0; loglevel = 13;
    fields := struct {
        integer { size = 64; align = 8; signed = 0; encoding = none; base = 16; } _buffer;
        integer { size = 32; align = 8; signed = 0; encoding = none; base = 10; } _count;
        enum : u8 { world, self } _communicator;
        string _type;
    };
};
"""


@dataclass(frozen=True)
class Shape:
    name: str = "processes"
    classes: int = 40
    in_turn: bool = False  # One after another. Otherwise consecutive events are never in one trace.

    def time(self, pid: int, step: int) -> int:
        return STREAM_EVENTS * pid + step if self.in_turn else 10_000 * step + pid


AT_ONCE = Shape()
IN_TURN = Shape("processes in turn, of 200 classes", classes=200, in_turn=True)


def packet(shape: Shape, trace_id: uuid.UUID, pid: int, cpu: int, number: int, steps: range) -> bytes:
    times = [shape.time(pid, step) for step in steps]
    events = b"".join(
        EVENT.pack(step % shape.classes, time, pid + 100_000 * cpu, 4096 * step, step, step % 2, b"complex")
        for step, time in zip(steps, times, strict=True)
    )
    sizes = 8 * (HEAD.size + len(events)), 8 * PACKET_BYTES
    first, last = (times[0], times[-1]) if times else (shape.time(pid, 0), shape.time(pid, STREAM_EVENTS))
    head = HEAD.pack(0xC1FC1FC1, trace_id.bytes, 0, cpu, first, last, *sizes, number, 0, cpu)
    return (head + events).ljust(PACKET_BYTES, b"\0")


def write_traces(folder: Path, processes: int, shape: Shape = AT_ONCE) -> int:
    """Returns the number of events."""
    classes = "".join(EVENT_CLASS % (i // 2, ("entry", "exit")[i % 2], i) for i in range(shape.classes))
    steps = range(STREAM_EVENTS)
    for pid in range(1000, 1000 + processes):
        trace, trace_id = folder / f"solver-{pid}", uuid.uuid5(uuid.NAMESPACE_OID, str(pid))
        trace.mkdir()
        (trace / "metadata").write_text(
            METADATA % (trace_id, pid % 16, pid, 1_700_000_000 * 10**9 + pid) + classes
        )
        for cpu in range(CPUS):
            parts = (
                [steps[i : i + PACKET_EVENTS] for i in steps[::PACKET_EVENTS]]
                if cpu < BUSY_CPUS
                else [range(0)]
            )
            packets = (packet(shape, trace_id, pid, cpu, number, part) for number, part in enumerate(parts))
            (trace / f"channel0_{cpu}").write_bytes(b"".join(packets))
    return processes * BUSY_CPUS * STREAM_EVENTS


def measure(bench: Bench, shape: Shape) -> None:
    few, many = bench.folder(), bench.folder()
    events = [str(write_traces(few, PROCESSES // 10, shape)), str(write_traces(many, PROCESSES, shape))]
    for name, answer in (("count", text), ("print", line_count)):
        small, large = bench.measure(
            *(Command(name, bench.runnel(name, each), answer) for each in (few, many))
        )
        row = f"{name} of {PROCESSES:,} {shape.name}"
        bench.agree(row, [small.answer, large.answer], events)
        unit = f"times the time ({large.cpu:.3g} s against {small.cpu:.3g} s)"
        bench.figure(f"{row}, against a tenth", large.cpu / small.cpu, unit, at_most=ABOUT_TEN)
        bench.figure(f"{row}, peak memory", large.peak_mib, "MiB", at_most=MOST_MIB)
    jobs: dict[str, list[str | Path]] = {
        "check": ["check"],
        "spans": ["spans"],
        "sql": ["sql", "-q", "SELECT name, count(*) FROM events GROUP BY name"],
        "export": ["export", "-w", bench.folder() / "timeline.pftrace"],
        "export to SQLite": ["export", "-w", bench.folder() / "trace.db"],
        "index": ["index"],
        "convert": ["convert", "-w", bench.folder() / "copy"],
        "print --follow": ["print", "--follow", "--limit", events[1]],
    }
    for name, words in jobs.items():
        command = Command(name, bench.runnel(*words, many), ignore, {"XDG_CACHE_HOME": str(bench.folder())})
        bench.memory(f"{name} of {PROCESSES:,} {shape.name}", command, at_most=MOST_MIB)


def run(bench: Bench) -> None:
    for shape in (AT_ONCE, IN_TURN):
        measure(bench, shape)
