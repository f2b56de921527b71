"""Ten times the streams, classes or bytes should cost about ten times the time."""

import random
import struct
from collections.abc import Callable
from pathlib import Path

from bench.harness import Bench, Command, line_count

MAGIC = 0xC1FC1FC1
EVENT = struct.Struct("<IQI")
HEADER = struct.Struct("<IQQQQ")
PACKET_EVENTS = 200

METADATA = """/* CTF 1.8 */
typealias integer { size = 32; align = 8; } := u32;
typealias integer { size = 64; align = 8; } := u64;
trace { major = 1; minor = 8; byte_order = le; packet.header := struct { u32 magic; }; };
clock { name = c; freq = 1000000000; };
typealias integer { size = 64; align = 8; map = clock.c.value; } := stamp;
stream {
    packet.context := struct { u64 packet_size; u64 content_size; stamp timestamp_begin; stamp timestamp_end; };
    event.header := struct { u32 id; stamp timestamp; };
};
"""

# Fills a folder with a trace of some size, and returns the number of its events.
Maker = Callable[[Path, int], int]


def write_metadata(trace: Path, classes: int = 1) -> None:
    events = (
        f"event {{ name = e{i}; id = {i}; fields := struct {{ u32 f{i}; }}; }};\n" for i in range(classes)
    )
    (trace / "metadata").write_text(METADATA + "".join(events))


def packet(times: range, classes: int = 1) -> bytes:
    bits = 8 * (HEADER.size + EVENT.size * len(times))
    events = (EVENT.pack(time % classes, time, time % 1000) for time in times)
    return HEADER.pack(MAGIC, bits, bits, times[0], times[-1]) + b"".join(events)


def packets(times: range, classes: int = 1) -> bytes:
    return b"".join(
        packet(times[i : i + PACKET_EVENTS], classes) for i in range(0, len(times), PACKET_EVENTS)
    )


def many_streams(trace: Path, streams: int) -> int:
    """Consecutive events are never in one stream."""
    write_metadata(trace)
    events = 3 * PACKET_EVENTS * streams
    for stream in range(streams):
        (trace / f"stream_{stream}").write_bytes(packets(range(stream, events, streams)))
    return events


def many_classes(trace: Path, classes: int) -> int:
    write_metadata(trace, classes)
    (trace / "stream").write_bytes(packets(range(3 * classes), classes))
    return 3 * classes


def many_bytes(trace: Path, size: int) -> int:
    write_metadata(trace)
    (trace / "stream").write_bytes(packets(range(size // EVENT.size)))
    return size // EVENT.size


def much_damage(trace: Path, size: int) -> int:
    """Between two packets lies noise, in which every 64th byte starts a false magic number."""
    write_metadata(trace)
    noise = random.Random(1)
    damage = b"".join(struct.pack("<I", MAGIC) + noise.randbytes(60) for _ in range(size // 64))
    (trace / "stream").write_bytes(packet(range(100)) + damage + packet(range(100, 200)))
    return 200


def compare_sizes(bench: Bench, what: str, make: Maker, size: int, status: int = 0) -> float:
    """Returns the peak memory of the larger job, in MiB."""
    commands, events = [], []
    for each in (size // 10, size):
        trace = bench.folder()
        events.append(str(make(trace, each)))
        words = ["prlimit", "--nofile=256", *bench.runnel("print", "-j", "1", trace)]
        commands.append(Command("print", words, line_count, status=status))
    small, large = bench.measure(*commands)
    row = f"{size:,} {what}, against a tenth"
    bench.agree(row, [small.answer, large.answer], events)
    bench.growth(row, small, large)
    return large.peak_mib


def run(bench: Bench) -> None:
    peak = compare_sizes(bench, "streams", many_streams, 5000)
    bench.figure("5,000 streams with 256 descriptors, peak memory", peak, "MiB", at_most=256)
    peak = compare_sizes(bench, "classes", many_classes, 100_000)
    bench.figure("100,000 classes, peak memory", peak, "MiB")
    compare_sizes(bench, "bytes", many_bytes, 80_000_000)
    compare_sizes(bench, "bytes of damage", much_damage, 80_000_000, status=1)
