"""How soon `runnel --follow` shows an event, and how soon it catches up with a long recording."""

import random
import statistics
import struct
import subprocess
import time
from pathlib import Path

from bench.harness import Bench, Command, Peer, text

PACKETS = 100
IDLE_STREAMS = 7
ROTATIONS = 4000

METADATA = """/* CTF 1.8 */
trace { major = 1; minor = 8; byte_order = le; };
clock { name = c; };
typealias integer { size = 32; } := u32;
stream {
    packet.context := struct { u32 packet_size; };
    event.header := struct { integer { size = 32; map = clock.c.value; } timestamp; };
};
event { name = tick; fields := struct { u32 n; }; };
"""

# Its packets say which stream they continue.
ROTATED_METADATA = """/* CTF 1.8 */
typealias integer { size = 64; } := u64;
trace {
    major = 1; minor = 8; byte_order = le; uuid = "00000000-0000-0000-0000-000000000001";
    packet.header := struct { u64 stream_instance_id; };
};
clock { name = c; };
typealias integer { size = 64; map = clock.c.value; } := stamp;
stream {
    packet.context := struct { u64 packet_size; u64 packet_seq_num; stamp timestamp_begin; stamp timestamp_end; };
    event.header := struct { stamp timestamp; };
};
event { name = tick; };
"""


def write_packet(path: Path, number: int) -> None:
    with path.open("ab") as file:
        file.write(struct.pack("<III", 96, number, number))


def measure_delays(bench: Bench) -> list[float]:
    """In milliseconds. Every tenth packet starts a new file, and the other streams stay idle."""
    trace = bench.folder()
    (trace / "metadata").write_text(METADATA)
    for stream in range(IDLE_STREAMS):
        write_packet(trace / f"idle{stream}", 0)
    pauses = random.Random(1)
    delays = []
    command = bench.runnel("--follow", f"--limit={IDLE_STREAMS + PACKETS}", trace)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as reader:
        assert reader.stdout
        for _ in range(IDLE_STREAMS):
            reader.stdout.readline()
        for number in range(1, PACKETS + 1):
            time.sleep(pauses.uniform(0, 0.02))
            start = time.monotonic()
            write_packet(trace / f"busy{number // 10}", number)
            line = reader.stdout.readline()
            delays.append(1000 * (time.monotonic() - start))
            bench.agree(
                "following: the event that was written", line.split("tick: ")[-1], f"{{ n = {number} }}\n"
            )
    return delays


def follow_rotated(bench: Bench, count: int, place: str) -> Command:
    """`place` is the path of each packet's file, with {} for its number."""
    top = bench.folder()
    for number in range(count):
        file = top / place.format(number)
        file.parent.mkdir(exist_ok=True)
        file.with_name("metadata").write_text(ROTATED_METADATA)
        file.write_bytes(struct.pack("<6Q", 0, 6 * 64, number, number, number, number))
    return Command("runnel", bench.runnel("count", "--follow", f"--limit={count}", top), text)


def compare_rotations(bench: Bench, what: str, place: str) -> None:
    counts = ROTATIONS // 10, ROTATIONS
    small, large = bench.measure(*(follow_rotated(bench, count, place) for count in counts))
    row = f"following: {ROTATIONS:,} {what}, against a tenth"
    bench.agree(row, [small.answer, large.answer], [str(count) for count in counts])
    bench.growth(row, small, large)


def run(bench: Bench) -> None:
    delays = measure_delays(bench)
    bench.figure("following: from a packet to its event, median", statistics.median(delays), "ms")
    bench.figure(f"following: from a packet to its event, worst of {PACKETS}", max(delays), "ms", at_most=100)
    trace = bench.trace("service")
    finished = Command("the finished trace", bench.runnel("count", "-j1", trace), text)
    events = bench.answer(finished)
    followed = Command("runnel", bench.runnel("count", "--follow", f"--limit={events}", trace), text)
    bench.compare("following: catching up", followed, Peer(finished))
    compare_rotations(bench, "rotated files", "stream_{}")
    compare_rotations(bench, "chunks", "chunk_{}/stream")
