"""Hostile traces end quickly, with a message, in 1 GiB of address space and 256 descriptors."""

import os
import resource
import struct
import subprocess

from handmade import TraceCase
from small_traces import BARE, framed, packet, ticks

MAGIC = struct.pack("<I", 0xC1FC1FC1)


def confine():
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))


class Limits(TraceCase):
    def confined(self, *words):
        # A sanitizer reserves more address space than the limit.
        program = os.path.join(os.environ["RUNNEL_PLAIN_BUILD"], "runnel")
        return subprocess.run(
            [program, *words], capture_output=True, preexec_fn=confine, timeout=120, check=False
        )

    def assert_refused(self, trace, message, commands=("print", "count", "check", "inspect")):
        for command in commands:
            done = self.confined(command, trace)
            self.assertEqual(done.returncode, 1, f"{command}: {done.stderr}")
            self.assertIn(message, done.stderr.decode())

    def test_empty_elements(self):
        self.assert_refused(self.trace(framed(f"struct {{ }} none[{2**60}];"), s=packet([(1, b"")])), "limit")
        data = packet([(1, struct.pack("<Q", 2**60))])
        self.assert_refused(self.trace(framed("u64 n; struct { } none[n];"), s=data), "limit")

    def test_huge_lengths(self):
        for element in ("u8", "u64", "string"):
            data = packet([(1, struct.pack("<Q", 2**63))])
            self.assert_refused(self.trace(framed(f"u64 n; {element} items[n];"), s=data), '"items"')

    def test_sizes_of_zero(self):
        self.assert_refused(self.trace(framed(), s=(MAGIC + bytes(28)) * 1000), "size")

    def test_an_event_past_the_limit(self):
        trace = self.trace(
            BARE.replace("u8 priority;", "u8 bytes[serial];"), s=struct.pack("<IBI", 0, 0x10, 2**31)
        )
        os.truncate(trace / "s", 2**32)
        with open(trace / "s", "r+b") as file:
            file.seek(100)
            file.write(b"\1")
        self.assert_refused(trace, "limit", ["print", "count"])

    def test_a_file_of_nothing_but_false_starts(self):
        head = ticks(0, 1)[:12]
        claims = [head[:4] + struct.pack("<II", 8 * size, 8 * size) + bytes(20) for size in (4 << 20, 33)]
        for data in (MAGIC * (1 << 20), (claims[0] + b"\1" + bytes(12)) * 100_000, claims[1] * 100_000):
            self.assert_refused(self.trace(framed(), s=b"x" + data), "error", ["count"])

    def test_links_that_loop_and_a_fifo_among_the_streams(self):
        top = self.folder()
        (top / "trace").mkdir()
        (top / "trace/metadata").write_text(framed())
        (top / "trace/s").write_bytes(ticks(0, 3))
        os.mkfifo(top / "trace/fifo")
        (top / "again").symlink_to(top)
        (top / "self").symlink_to("self")
        (top / "trace/self").symlink_to("self")
        done = self.confined("count", top)
        self.assertEqual((done.returncode, done.stdout), (0, b"3\n"), done.stderr)
        self.assertIn(b"not a regular file", done.stderr)

    def test_many_streams(self):
        streams = {f"s{number}": ticks(number, 1) + ticks(5000 + number, 1) for number in range(5000)}
        trace = self.trace(framed(), **streams)
        for jobs in ("1", "64"):
            lines = self.confined("-j", jobs, trace).stdout.splitlines()
            self.assertEqual([int(line.split()[-2]) for line in lines], list(range(10000)))
            self.assertEqual(self.confined("count", "-j", jobs, trace).stdout, b"10000\n")

    def test_many_classes(self):
        more = "".join(
            f"event {{ name = e{n}; id = {n}; fields := struct {{ u8 f{n}; }}; }};\n"
            for n in range(2, 100_001)
        )
        metadata = framed(more=more).replace("u8 id", "u32 id")
        body = b"".join(struct.pack("<IQB", n, n, 7) for n in range(2, 100_001))
        head = MAGIC + struct.pack("<IIQQI", 8 * (32 + len(body)), 8 * (32 + len(body)), 0, 100_000, 0)
        lines = self.confined(self.trace(metadata, s=head + body)).stdout.splitlines()
        self.assertEqual(len(lines), 99_999)
        self.assertTrue(lines[-1].endswith(b"e100000: { f100000 = 7 }"))
