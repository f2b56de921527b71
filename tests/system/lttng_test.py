"""Traces that LTTng-UST records now, in each shape that it leaves them, read as babeltrace2 reads them."""

import shutil
import tempfile
from pathlib import Path

import same_text
from lttng_daemon import Lttng, build_traced

EVENTS_A_ROUND = 7
SMALL = ["--subbuf-size=4k", "--num-subbuf=4", "--blocking-timeout=inf"]
CONTEXTS = ["vpid", "vtid", "procname", "ip", "pthread_id", "vuid", "mnt_ns", "$app.none:absent"]


class Recorded(same_text.SameText):
    @classmethod
    def setUpClass(cls):
        cls.top = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.lttng = cls.enterClassContext(Lttng(cls.top))
        source = Path(__file__).parent / "producers/fields.c"
        cls.program = build_traced([source], cls.top / "fields", "-D_GNU_SOURCE")

    def setUp(self):
        self.folder = Path(tempfile.mkdtemp(dir=self.top))
        self.seed = 0

    def start(self, name, *create, events="app:*", channel=SMALL, **options):
        self.lttng.session(
            name, "--output", self.folder / name, *create, events=events, channel=channel, **options
        )
        return self.folder / name

    def emit(self, rounds):
        self.seed += 1
        self.lttng.trace(self.program, str(rounds), str(self.seed))
        return rounds * EVENTS_A_ROUND

    def finish(self):
        self.lttng.control("destroy", "--all")

    def record(self, rounds, **options):
        trace = self.start("session", **options)
        events = self.emit(rounds)
        self.finish()
        return trace, events

    def test_every_kind_of_field_and_context_in_every_style(self):
        trace, events = self.record(100, contexts=CONTEXTS)
        self.assert_same_events(events, trace)
        self.assert_same_in_every_style(trace)
        self.assert_same_as_ctf2(trace, self.folder / "ctf2")

    def test_metadata_text(self):
        trace, _ = self.record(1)
        self.assertGreater(self.assert_same("-o", "ctf-metadata", next(trace.rglob("metadata")).parent), 100)

    def test_time_ranges_with_and_without_index_files(self):
        trace, _ = self.record(400)
        self.assert_same_in_time_ranges(trace)
        shutil.rmtree(next(trace.rglob("index")))
        self.assert_same_in_time_ranges(trace)

    def test_the_tracers_own_events(self):
        trace, events = self.record(10, events="*")
        self.assertGreater(self.assert_same("--fields=all", trace), events)

    def test_a_trace_for_each_process(self):
        trace = self.start("session", channel=[*SMALL, "--buffers-pid"])
        events = sum(self.emit(rounds) for rounds in (30, 1, 70))
        self.finish()
        self.assertEqual(len(list(trace.rglob("metadata"))), 3)
        self.assert_same_events(events, trace)
        self.assert_same("--fields=all", trace)

    def test_several_sessions_and_channels_merge(self):
        first = self.start("first", contexts=["vtid"])
        second = self.folder / "nested/second"
        self.lttng.control("create", "second", "--output", second)
        for channel, events in (("a", "app:*s"), ("b", "app:empty")):
            self.lttng.control("enable-channel", "--userspace", *SMALL, channel)
            self.lttng.control("enable-event", "--userspace", "--channel", channel, events)
        self.lttng.control("start")
        events = self.emit(100)
        self.finish()
        self.assert_same_events(2 * events, self.folder)
        self.assert_same_events(2 * events, second, first)
        self.assert_same("--stream-intersection", first, second)

    def test_rotated_chunks(self):
        trace = self.start("session")
        events = 0
        for rounds in (50, 0, 80):
            events += self.emit(rounds)
            self.lttng.control("rotate", "session")
        events += self.emit(20)
        self.finish()
        chunks = sorted((trace / "archives").iterdir())
        self.assertEqual(len(chunks), 4)
        self.assert_same_events(events, trace)
        self.assert_same_events(events, *reversed(chunks))
        self.assert_same_in_time_ranges(trace)

    def test_rotated_files(self):
        trace, events = self.record(400, channel=[*SMALL, "--tracefile-size=8k"])
        self.assertGreater(len(list(trace.rglob("channel_*_*[0-9]"))), 6)
        self.assert_same_events(events, trace)

    def test_rotated_files_that_replace_the_oldest(self):
        trace, events = self.record(1000, channel=[*SMALL, "--tracefile-size=8k", "--tracefile-count=3"])
        self.assertIn(self.assert_same(trace), range(1, events))

    def test_overlapping_snapshots_give_each_event_once(self):
        trace = self.start("session", "--snapshot", channel=["--subbuf-size=4k", "--num-subbuf=64"])
        events = 0
        for rounds in (60, 40, 0, 30):
            events += self.emit(rounds)
            self.lttng.control("snapshot", "record")
        self.finish()
        self.assertEqual(len(list(trace.iterdir())), 4)
        self.assert_same_events(events, trace)

    def test_snapshots_with_packets_overwritten_between_them(self):
        trace = self.start("session", "--snapshot", channel=["--subbuf-size=4k", "--num-subbuf=2"])
        for _ in range(2):
            events = self.emit(2000)
            self.lttng.control("snapshot", "record")
        self.finish()
        self.assertIn(self.assert_same(trace), range(1, events))
        self.assert_same_losses("packet", trace)

    def test_discarded_events(self):
        # The consumer looks at the buffers only five times a second, so they overflow.
        trace = self.start("session", channel=["--subbuf-size=4k", "--num-subbuf=2", "--read-timer=200000"])
        events = self.emit(5000) + self.emit(5000)
        self.finish()
        kept = self.assert_same(trace)
        self.assertLessEqual(kept + self.assert_same_losses("event", trace), events)

    def test_a_trace_that_the_relay_wrote(self):
        relay = self.lttng.relay()
        self.lttng.session("session", *relay.create_options, events="app:*", channel=SMALL)
        events = self.emit(100)
        self.finish()
        self.assert_same_events(events, relay.output)
