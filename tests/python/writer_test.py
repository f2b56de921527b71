"""Writing traces."""

import shutil
import subprocess
from unittest import mock

import numpy
from kit import START, Case, Method, write_requests
from oracle import check_parts, printed

import runnel


class Writing(Case):
    def test_each_type_reads_back(self):
        types = {"a": int, "b": "u64", "c": "i5", "d": "f32", "e": float, "f": str, "g": bytes, "h": bool}
        types |= {"i": Method, "j": [{"x": ["u8"]}], "k": "u100"}
        values = {"a": -1, "b": 2**64 - 1, "c": -16, "d": 0.5, "e": 0.1, "f": "é", "g": b"\0\1", "h": True}
        values |= {"i": Method.PUT, "j": [{"x": [1, 2]}, {"x": []}], "k": 2**99}
        with runnel.Writer(self.work, compression="zstd", clock_frequency=1000) as writer:
            writer.add_event_class("all", types)
            stream = writer.add_stream("s")
            stream.write("all", 2, values)
            scalars = {"a": numpy.int8(-1), "d": numpy.float32(0.5), "h": numpy.bool_(True)}
            stream.write("all", numpy.int64(3), {**values, **scalars, "i": "PUT"})
        for event, time in zip(runnel.open(self.work), (2_000_000, 3_000_000), strict=True):
            self.assertEqual((event.time, {name: event[name] for name in values}), (time, values))

    def test_a_writer_that_is_dropped_tells_if_its_events_are_lost(self):
        writer = runnel.Writer(self.work / "t")
        writer.add_event_class("e")
        writer.add_stream("s").write("e", 1)
        shutil.rmtree(self.work / "t")
        with mock.patch("sys.unraisablehook") as hook:
            del writer
        self.assertIn("cannot write", str(hook.call_args.args[0].exc_value))

    def test_private_metadata_makes_a_private_trace(self):
        metadata = write_requests(self.work / "t", 2) / "metadata"
        metadata.chmod(0o600)
        runnel.Writer(self.work / "copy", metadata=metadata).close()
        self.assertEqual((self.work / "copy").stat().st_mode & 0o777, 0o700)

    def test_a_sealed_trace_reads_whole_and_in_parts_and_a_clear_one_needs_leave(self):
        key, folder = self.work / "key", self.work / "sealed"
        key.write_text("5a" * 32)
        with runnel.Writer(folder, key_file=key, packet_bytes=1000) as writer:
            writer.add_event_class("e", {"n": int})
            stream = writer.add_stream("s")
            for n in range(10000):
                stream.write("e", n, {"n": n})
        self.assertEqual(
            [event["n"] for event in runnel.open(folder, key_file=key, strict=True)], [*range(10000)]
        )
        self.assertGreater(check_parts(folder, 1, key_file=key, strict=True), 2)
        with self.assertRaisesRegex(runnel.TraceError, "not encrypted"):
            runnel.open(self.requests, key_file=key)
        allowed = runnel.open(self.requests, key_file=key, allow_clear=True)
        self.assertEqual(allowed.count(), runnel.open(self.requests).count())

    def test_babeltrace2_reads_version_1(self):
        folder = write_requests(self.work / "t", 2, version=1)
        text = subprocess.check_output(["babeltrace2", folder], text=True)
        self.assertIn('{ cpu_id = 1 }, { vtid = 101 }, { id = 1, method = ( "PUT" : container = 1 )', text)

    def test_a_copy_through_the_metadata(self):
        with runnel.Writer(self.work, metadata=self.requests / "metadata") as writer:
            stream = writer.add_stream("cpu0")
            stream.set_packet({"cpu_id": 0})
            for event in runnel.open(self.requests).events(where="$ctx.vtid == 100", end=START + 9000):
                stream.write(event.name, event.cycles, event.fields, context=event.context)
        self.assertEqual(printed(self.work), printed(self.requests, "--tid=100", "--limit=10"))

    def test_a_mistake_leaves_no_mark(self):
        loop = []
        loop.append(loop)
        with runnel.Writer(self.work) as writer:
            writer.add_event_class("e", {"n": "u8"})
            stream = writer.add_stream("s")
            stream.write("e", 5, {"n": 1})
            rows = [
                (runnel.TraceError, "256", lambda: stream.write("e", 6, {"n": 256})),
                (runnel.Error, '"m"', lambda: stream.write("e", 6, {"n": 1, "m": 1})),
                (runnel.Error, "back|before", lambda: stream.write("e", 4, {"n": 1})),
                (runnel.NotFoundError, "'f'", lambda: stream.write("f", 6)),
                (OverflowError, "negative", lambda: stream.write("e", -1, {"n": 1})),
                (TypeError, "object", lambda: stream.write("e", 6, {"n": object()})),
                (RecursionError, "writing", lambda: stream.write("e", 6, {"n": loop})),
                (runnel.UsageError, "not a field's type", lambda: writer.add_event_class("g", {"n": "byte"})),
                (runnel.UsageError, "already", lambda: writer.add_event_class("e")),
                (runnel.Error, "empty", lambda: runnel.Writer(self.requests)),
            ]
            for kind, message, call in rows:
                with self.subTest(message), self.assertRaisesRegex(kind, message):
                    call()
            stream.write("e", 6, {"n": 2})
        self.assertRaisesRegex(ValueError, "closed", stream.write, "e", 7, {"n": 3})
        self.assertEqual([event["n"] for event in runnel.open(self.work)], [1, 2])
