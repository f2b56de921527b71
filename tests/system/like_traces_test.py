"""Traces that share their classes give, together, what each gives alone."""

import struct
import subprocess

from handmade import TraceCase, runnel
from small_traces import framed, packet

# A host's name that is empty leaves nothing of it on a line.
# The last three share their event classes.
PROCESSES = [
    ("alpha", "cat", 11),
    ("", "", 222),
    ("beta", "dog", 3),
    ("alpha", "cat", 4444),
    ("alpha", "dog", 55),
    ("alpha", "eel", 6),
]
TOCK = "event { name = tock; id = 2; fields := struct { enum : u8 { off, on } state; string note; }; };"


class LikeTraces(TraceCase):
    def setUp(self):
        """Each trace's clock starts after the last one's events."""
        self.top = self.folder()
        self.parts = [self.top / f"p{index}" for index in range(len(PROCESSES))]
        for index, (host, name, pid) in enumerate(PROCESSES):
            env = f'env {{ hostname = "{host}"; domain = "ust"; procname = "{name}"; vpid = {pid}; }};'
            clock = f"absolute = true; freq = {1000 * 10**index}; offset_s = {1717165800 + 10 * index};"
            self.parts[index].mkdir()
            (self.parts[index] / "metadata").write_text(framed(clock=clock, more=TOCK + env))
            events = [(5, struct.pack("<I", pid)), (7, bytes([index % 2]) + b"hi\0", 2), (900, bytes(4))]
            (self.parts[index] / "stream").write_bytes(packet(events[:2]) + packet(events[2:]))

    def output(self, *words):
        done = runnel(*words)
        self.assertEqual((done.returncode, done.stderr), (0, b""))
        return done.stdout.decode()

    def assert_as_alone(self, *words):
        alone = "".join(self.output(*words, part) for part in self.parts)
        self.assertNotEqual(alone, "")
        self.assertEqual(self.output(*words, self.top), alone)

    def test_text_is_that_of_babeltrace2(self):
        fields = "--fields=trace:hostname,trace:domain,trace:procname,trace:vpid"
        for options in ([], [fields], [fields, "--names=all"], ["--fields=loglevel"], ["--clock-cycles"]):
            with self.subTest(options):
                theirs = subprocess.check_output(["babeltrace2", "--no-delta", *options, self.top], text=True)
                self.assertEqual(self.output("--no-delta", *options, self.top), theirs)

    def test_following(self):
        events = 3 * len(PROCESSES)
        self.assertEqual(self.output("--follow", f"--limit={events}", self.top), self.output(self.top))

    def test_a_process_is_known_by_its_own_environment(self):
        self.assert_as_alone("--no-delta", "--where", '$ctx.procname == "dog"')
        self.assert_as_alone("--no-delta", "--where", "$ctx.pid == 4444")
        self.assert_as_alone("--no-delta", "--where", '$ctx.pid < 100 && $ctx.procname != "e*"')
        self.assert_as_alone(
            "sql", "--format=jsonl", "-q", "SELECT time, name, pid, procname, fields FROM events"
        )

    def test_a_copy_keeps_each_clock_and_environment(self):
        for options in (["--to=ctf1"], ["--to=ctf2"], ["--compress=zstd", "--checksum=crc32", "-j2"]):
            copy = self.folder() / "copy"
            self.output("convert", self.top, *options, "-w", copy)
            self.assertEqual(self.output(copy), self.output(self.top))

    def test_a_copy_of_some_events(self):
        for selection in (["--event=tock"], ["--limit=7"]):
            copy = self.folder() / "copy"
            self.output("convert", self.top, *selection, "-w", copy)
            self.assertEqual(self.output(copy), self.output(self.top, *selection))

    def test_a_clock_offset_moves_one_host_alone(self):
        before, after = (self.read(self.top, *options)[0] for options in ([], ["--clock-offset=beta=1"]))
        moves = [moved["time"] - event["time"] for event, moved in zip(before, after, strict=True)]
        self.assertEqual(moves, [0] * 6 + [10**9] * 3 + [0] * 9)

    def test_rules_give_one_trace_alone_its_time(self):
        for part in self.parts:
            with self.subTest(part.name):
                rules = part / ".runnel.yaml"
                rules.write_text("time: {field: serial, frequency: 1}\n")
                alone = "".join(self.read_lines(each) for each in self.parts)
                self.assertCountEqual(self.read_lines(self.top).splitlines(), alone.splitlines())
                rules.unlink()

    def read_lines(self, trace):
        return runnel("--no-delta", "--clock-seconds", trace).stdout.decode()
