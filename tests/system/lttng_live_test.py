"""A real lttng-relayd on loopback, and a folder that LTTng is writing, beside babeltrace2."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from lttng_daemon import Lttng, build_traced
from streaming import SECONDS, UNTIL_STOPPED, StreamingTest

EVENTS_A_ROUND = 7
CHANNEL = ["--subbuf-size=16k", "--num-subbuf=4", "--blocking-timeout=inf"]
PRODUCERS = Path(__file__).parent / "producers"


def peer(*words):
    return subprocess.run(["babeltrace2", *words], capture_output=True, check=True, timeout=SECONDS).stdout


class Real(StreamingTest):
    @classmethod
    def setUpClass(cls):
        top = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.lttng = cls.enterClassContext(Lttng(top))
        sources = [PRODUCERS / "fields.c", PRODUCERS / "linger.c"]
        cls.program = build_traced(sources, top / "fields", "-D_GNU_SOURCE")

    def setUp(self):
        super().setUp()
        if not shutil.which("babeltrace2"):
            self.skipTest("babeltrace2 is not installed")
        self.addCleanup(self.lttng.control, "destroy", "--all")
        self.events = 0

    def emit(self, rounds, events_a_round=EVENTS_A_ROUND):
        """Starts a program, which stays until it is given to end()."""
        self.events += rounds * events_a_round
        return self.lttng.start(self.program, str(rounds), str(self.events), stdin=subprocess.PIPE)

    def end(self, program):
        program.stdin.close()
        program.stdin = None
        self.assertEqual(program.wait(SECONDS), 0)


class Relayed(Real):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.relay = cls.lttng.relay()
        cls.address = f"net://127.0.0.1:{cls.relay.live_port}"

    def go_live(self, name, *channel, events="app:*"):
        create = ["--live=50000", *self.relay.create_options]
        self.lttng.session(name, *create, events=events, channel=[*CHANNEL, *channel])
        return self.relay.live_url(name)

    def view(self, name, url, *steps):
        """Takes each step once the events so far have shown, and compares with babeltrace2's text of what the
        relay stored. Its own live viewer loses a race with late metadata too often for a test.
        """
        reader = self.start("--retry-duration=10000", url)
        reader.await_open()
        for step in steps:
            program = step()
            reader.await_lines(self.events)
            self.end(program)
        self.lttng.control("destroy", name)
        self.assertEqual((reader.wait(), reader.messages, len(reader.lines)), (0, "", self.events))
        self.assertEqual(b"".join(reader.lines), peer(*self.relay.output.glob(f"*/{name}-*")))
        return reader

    def test_programs_that_share_buffers_and_a_second_viewer(self):
        url = self.go_live("shared")

        def intrude():
            self.assertIn("another viewer is attached", self.finished(url, status=2).messages)
            return self.emit(50)

        self.view("shared", url, lambda: self.emit(1000), intrude)

    def test_a_trace_for_each_process_that_comes(self):
        url = self.go_live("pids", "--buffers-pid")
        reader = self.view("pids", url, *(lambda rounds=rounds: self.emit(rounds) for rounds in (200, 1, 30)))
        self.assertEqual(len({line.split()[2] for line in reader.lines}), 3)

    def test_event_classes_that_are_enabled_later(self):
        def emit_more():
            self.lttng.control("enable-event", "--userspace", "--channel=channel", "app:texts")
            return self.emit(20, 2)

        self.view("later", self.go_live("later", events="app:empty"), lambda: self.emit(20, 1), emit_more)

    def test_listing_and_an_unknown_name(self):
        self.go_live("listed")
        lines = self.finished(self.address).lines
        self.assertEqual(len(lines), 1)
        self.assertEqual(lines[0], peer("-i", "lttng-live", self.address))
        self.assertIn(
            'did you mean "listed"', self.finished(self.relay.live_url("listde"), status=2).messages
        )


class Followed(Real):
    def test_following_a_session_that_rotates(self):
        self.lttng.session(
            "disk", "--output", self.work, events="app:*", channel=[*CHANNEL, "--tracefile-size=32k"]
        )
        reader = self.start("--follow", UNTIL_STOPPED, self.work)
        reader.await_open()
        self.end(self.emit(300))
        self.lttng.control("rotate", "disk")
        self.end(self.emit(300))
        self.lttng.control("destroy", "disk")
        self.assertEqual(reader.interrupt(), 0, reader.messages)
        self.assertEqual(len(reader.lines), self.events)
        self.assertEqual(b"".join(reader.lines), peer(self.work))

    def test_following_a_running_session_whose_channels_have_timers(self):
        self.lttng.control("create", "timed", "--output", self.work)
        for channel in ("metadata", "channel"):
            self.lttng.control("enable-channel", "--userspace", "--switch-timer=50000", channel)
        self.lttng.control("start")
        reader = self.start("--follow", self.work)
        for count, name in enumerate(("app:empty", "app:texts"), 1):
            self.lttng.control("enable-event", "--userspace", "--channel=channel", name)
            program = self.emit(10, count)
            reader.await_lines(self.events)
            self.end(program)
        self.assertEqual((reader.interrupt(), len(reader.lines)), (0, self.events))
