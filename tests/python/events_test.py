"""Iterating, selecting, and what damage and mistakes turn into."""

import gc
import os
import pickle
import queue
import signal
import subprocess
import threading
import warnings
import weakref
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

from kit import START, Case, write_requests
from oracle import check_events, check_parts, contents, printed

import runnel


class Events(Case):
    def test_fields(self):
        event = next(runnel.open(self.requests).events(begin=START + 1000))
        self.assertEqual((event.name, event.time, event.stream), ("app:request_begin", START + 1000, "cpu1"))
        self.assertEqual(event.fields, {"id": 1, "method": 1, "path": "/page/1"})
        self.assertEqual((event.packet, "packet_size" in event), ({"cpu_id": 1}, False))
        self.assertEqual((event["vtid"], event["cpu_id"], event["method"].labels), (101, 1, ("PUT",)))
        self.assertEqual(
            (event.get("load"), event.get("load", 5), "load" in event, "id" in event), (None, 5, False, True)
        )
        self.assertEqual(pickle.loads(pickle.dumps(event["method"])).labels, ("PUT",))
        self.assertRaises(KeyError, lambda: event["load"])
        self.assertRaises(TypeError, lambda: event[0])

    def test_exclude(self):
        trace = runnel.open(self.requests)
        self.assertEqual({event.name for event in trace.events(exclude="*_begin")}, {"app:request_end"})
        self.assertEqual(list(trace.tables("app:*", exclude=["*_end"])), ["app:request_begin"])
        self.assertEqual((trace.count(exclude=[]), trace.count(exclude="*")), (2 * self.REQUESTS, 0))
        self.assertRaises(runnel.Error, trace.count, exclude="nothing")

    def test_times_as_the_command_takes_them(self):
        trace = runnel.open(self.requests)
        first = next(trace.events()).time
        rows = [
            ("+1.5ms", first + 1_500_000),
            ("1717165805.25", 1717165805_250_000_000),
            ("2024-05-31T16:30:05.25+02:00", 1717165805_250_000_000),
            ("00:00:01Z", first - first % (86400 * 10**9) + 10**9),
            ("-1.5", -1_500_000_000),
            ("9999-01-01", 2**63 - 1),
        ]
        self.assertEqual([(text, trace.parse_time(text)) for text, _ in rows], rows)
        times = [event.time for event in trace.events(begin="+1us", end="+5us")]
        self.assertEqual(times, [event.time for event in trace if 1000 <= event.time - first <= 5000])
        self.assertEqual(times[0], first + 1000)
        after = trace.events(begin=timedelta(microseconds=1), end=timedelta(microseconds=5))
        self.assertEqual([event.time for event in after], times)
        self.assertRaisesRegex(runnel.UsageError, "negative", trace.count, begin=timedelta(seconds=-1))
        self.assertRaisesRegex(TypeError, "int of nanoseconds", trace.count, begin=1.5)
        self.assertRaisesRegex(runnel.UsageError, "is not a time", trace.count, begin="soon")

    def test_a_limit(self):
        trace = runnel.open(self.requests)
        self.assertEqual([event["id"] for event in trace.events("*_end", where="id > 4", limit=2)], [5, 6])
        self.assertEqual([trace.count(limit=n) for n in (0, 3, 2**70)], [0, 3, 2 * self.REQUESTS])
        self.assertEqual(trace.table("*_end", limit=3).to_arrow()["id"].to_pylist(), [0, 1, 2])
        self.assertEqual([len(table) for table in trace.tables(limit=3).values()], [2, 1])
        self.assertEqual(trace.sql("select count(*) from events", limit=7).to_arrow()[0].to_pylist(), [7])
        self.assertEqual(len(trace.spans(limit=5).to_arrow()), 2)
        self.assertRaises(runnel.UsageError, trace.count, limit=-1)

    def test_an_event_as_a_dict(self):
        want = {"cpu_id": 1, "vtid": 101, "id": 1, "load": 0.25, "keys": [0]}
        events = runnel.open(self.requests).events("*_end", where="id == 1")
        event = next(events)
        self.assertEqual((dict(event), list(event)), (want, list(want)))
        self.assertEqual((list(events), dict(event)), ([], want))

    def test_the_head_of_a_table(self):
        trace = runnel.open(self.requests)
        table = trace.table("*_end", batch_rows=2)
        self.assertEqual([table.head(n)["id"].to_pylist() for n in (0, 2, 3)], [[], [0, 1], [0, 1, 2]])
        self.assertEqual((len(table.head()), len(table.head(10**9))), (5, self.REQUESTS))
        self.assertEqual(trace.table("*_end", where="id < 0").head().schema, table.schema)

    def test_what_a_notebook_shows(self):
        trace = runnel.open(self.requests)
        self.assertEqual(
            repr(trace),
            f"<runnel.Trace of ['{self.requests}'] with the events ['app:request_begin', 'app:request_end']>",
        )
        self.assertIn("\n  'load': double\n", repr(trace.table("*_end")))
        with runnel.Writer(self.work / "new") as writer:
            for number in range(12):
                writer.add_event_class(f"e{number}")
            self.assertRegex(repr(writer), r"new' with the events \['e0', .*'e7', and 4 more]>")
            self.assertEqual(repr(writer.add_stream("main")), "<runnel.Stream 'main'>")

    def test_events_outlast_the_loop_the_trace_and_its_files(self):
        folder = write_requests(self.work / "t", 2000)
        lines, trace = printed(folder), runnel.open(folder)
        kept = [event for i, event in enumerate(trace) if i % 7 == 0]
        first = next(iter(trace))
        del trace
        gc.collect()
        for file in folder.glob("cpu*"):
            file.write_bytes(b"")
        check_events([lines[0], *lines[::7]], [first, *kept])

    def test_a_kept_event_holds_no_file_open(self):
        gc.collect()
        before = len(os.listdir("/proc/self/fd"))
        kept = [next(iter(runnel.open(self.requests))) for _ in range(20)]
        self.assertEqual((len(os.listdir("/proc/self/fd")), kept[0]["id"]), (before, 0))

    def test_a_handler_that_holds_its_pass_is_collected(self):
        class Analysis:
            def __init__(self, path, handler, start):
                self.held = start(runnel.open(path, **{handler: self.take}))

            def take(self, *facts):
                pass

        for handler in ("on_notice", "on_progress"):
            for start in (lambda trace: trace, runnel.Trace.table, runnel.Trace.spans):
                analysis = weakref.ref(Analysis(self.requests, handler, start))
                gc.collect()
                self.assertIsNone(analysis())
        analysis = Analysis(self.requests, "on_notice", iter)
        first = next(analysis.held)
        del analysis
        gc.collect()
        self.assertEqual(first["path"], "/page/0")

    def test_other_threads_read_events_while_the_loop_goes_on(self):
        events = queue.Queue(8)
        with ThreadPoolExecutor(3) as pool:
            sums = [
                pool.submit(lambda: sum(sum(e["keys"]) for e in iter(events.get, None))) for _ in range(3)
            ]
            for event in runnel.open(self.requests).events("*_end"):
                events.put(event)
            for _ in sums:
                events.put(None)
        self.assertEqual(sum(done.result() for done in sums), self.REQUESTS)

    def test_selection(self):
        trace = runnel.open(self.requests)
        words = [
            "--event=*_begin",
            '--where=method == "PUT" && id > 9',
            "-b1700000000.000020000",
            "-e1700000000.0001",
        ]
        end = datetime(2023, 11, 14, 22, 13, 20, 100, UTC)
        for last in (end, end.replace(tzinfo=None), START + 100_000):
            chosen = {"where": 'method == "PUT" && id > 9', "begin": START + 20_000, "end": last}
            check_events(printed(self.requests, *words), trace.events("*_begin", **chosen))
            self.assertEqual(trace.count(["*_begin"], **chosen), 27)
        self.assertEqual(trace.count(where=["id == 1 || id > 5", "id < 8"]), 6)

    def test_following_a_trace_that_grows(self):
        with runnel.Writer(self.work) as writer:
            stream = writer.add_stream("s")
            events = None
            for time, name in enumerate(["first", "later"]):
                writer.add_event_class(name, {"n": int})
                stream.write(name, time, {"n": time})
                stream.flush()
                events = events or iter(runnel.open(self.work, follow=True))
                event = next(events)
                self.assertEqual((event.name, event["n"]), (name, time))
        self.assertRaisesRegex(runnel.TraceError, "still grows", runnel.open(self.work, follow=True).table)

    def test_description(self):
        folder = write_requests(self.work / "t", 1, environment={"hostname": "a", "cores": 4})
        trace = runnel.open([folder, self.requests])
        self.assertEqual(trace.event_names, ["app:request_begin", "app:request_end"])
        self.assertCountEqual(trace.environments, [{"hostname": "a", "cores": 4}, {}])

    def test_mistakes(self):
        trace = runnel.open(self.requests)
        (self.work / "metadata").write_text("/* CTF 1.8 */\ntrace { major = ; };\n")
        rows = [
            (runnel.NotFoundError, "nowhere", lambda: runnel.open(self.work / "nowhere")),
            (runnel.TraceError, r"metadata:2:17: .*\n.*major = ;.*\n +\^", lambda: runnel.open(self.work)),
            (runnel.NotFoundError, 'mean "app:request_end"', lambda: trace.events("request_end")),
            (runnel.NotFoundError, 'mean "path"', lambda: trace.count(where="pth == 1")),
            (runnel.UsageError, "begins after", lambda: trace.events(begin=2, end=1)),
            (runnel.UsageError, "empty", lambda: trace.events([])),
            (runnel.UsageError, "threads", lambda: runnel.open(self.requests, threads=-1)),
            (ValueError, "null byte", lambda: runnel.open(f"{self.requests}\0")),
            (TypeError, "an int of nanoseconds", lambda: trace.events(begin=1.5)),
        ]
        for kind, message, call in rows:
            with self.subTest(message), self.assertRaisesRegex(kind, message) as caught:
                call()
            self.assertEqual(vars(pickle.loads(pickle.dumps(caught.exception))), vars(caught.exception))


class Damage(Case):
    def test_it_is_a_warning_at_the_callers_line(self):
        folder, offset = self.damaged()
        with self.assertWarnsRegex(runnel.DamageWarning, f"cpu0: byte {offset}") as caught:
            check_events(printed(folder), list(runnel.open(folder)))
        self.assertEqual((caught.filename, caught.warning.notice.kind), (__file__, "damage"))

    def test_it_is_an_exception_on_request(self):
        folder, offset = self.damaged()
        for read in (list, runnel.Trace.count, runnel.Trace.tables):
            with self.assertRaises(runnel.TraceError) as caught:
                read(runnel.open(folder, strict=True))
            self.assertEqual((caught.exception.file, caught.exception.offset), (str(folder / "cpu0"), offset))
            with warnings.catch_warnings(action="error"), self.assertRaises(runnel.DamageWarning):
                read(runnel.open(folder))

    def test_losses_are_told_in_full_to_a_handler_and_in_part_as_warnings(self):
        with runnel.Writer(self.work) as writer:
            writer.add_event_class("tick", {"filler": bytes})
            stream = writer.add_stream("s")
            for i in range(30):
                stream.discard(i)
                stream.write("tick", i, {"filler": bytes(20_000)})
                stream.flush()
        notices = []
        trace = runnel.open(self.work, on_notice=notices.append)
        self.assertEqual((trace.count(), [notice.events for notice in notices]), (30, list(range(1, 30))))
        self.assertEqual(notices[0].kind, "discarded-events")
        del notices[:]
        counts = [runnel.open(part, on_notice=notices.append).count() for part in trace.parts(size=50_000)]
        self.assertEqual((counts, [notice.events for notice in notices]), ([3] * 10, list(range(1, 30))))
        with warnings.catch_warnings(record=True, action="always") as caught:
            runnel.open(self.work).count()
        self.assertEqual([warning.category for warning in caught], [runnel.LossWarning] * 10)
        self.assertIn("on_notice", str(caught[-1].message))


class Parts(Case):
    def test_they_hold_each_event_once(self):
        self.assertGreater(check_parts(self.requests, 1), 8)
        self.assertEqual(check_parts(self.requests, 1 << 30), 2)
        check_parts(self.damaged()[0], 1)

    def test_time_leaves_parts_out(self):
        trace, times = runnel.open(self.requests), {"begin": START + 10**6, "end": START + 10**6 + 5000}
        parts = pickle.loads(pickle.dumps(trace.parts(size=1, **times)))
        self.assertLess(len(parts), len(trace.parts(size=1)))
        events = [event for part in parts for event in runnel.open(part).events(**times)]
        self.assertEqual((len(events), contents(events)), (11, contents(trace.events(**times))))

    def test_a_file_that_shrank_is_an_error(self):
        folder = write_requests(self.work / "t", 10)
        part = runnel.open(folder).parts()[0]
        os.truncate(part.path, part.end - 1)
        self.assertRaisesRegex(runnel.FileError, "shrunk", runnel.open, part)


class Waiting(Case):
    """A pipe that a Python thread fills can be read only if the GIL is released, and never ends."""

    def endless(self, then):
        packet, pipe = (write_requests(self.work / "t", 200) / "cpu0").read_bytes(), self.work / "pipe"
        os.mkfifo(pipe)

        def fill():
            try:
                with pipe.open("wb", buffering=0) as file:
                    for count in range(10**6):
                        file.write(packet)
                        if count == 100:
                            then()
            except BrokenPipeError:
                pass

        thread = threading.Thread(target=fill, daemon=True)
        thread.start()
        self.addCleanup(
            signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler)
        )
        return runnel.open(pipe, metadata=self.work / "t/metadata", on_notice=id)

    def interrupt(self, read):
        with self.assertRaises(KeyboardInterrupt):
            read(self.endless(lambda: os.kill(os.getpid(), signal.SIGINT)))

    def test_a_second_pass_over_a_pipe_is_refused(self):
        folder = write_requests(self.work / "t", 5)
        with subprocess.Popen(["cat", folder / "cpu0"], stdout=subprocess.PIPE) as cat:
            trace = runnel.open(f"/dev/fd/{cat.stdout.fileno()}", metadata=folder / "metadata")
            self.assertEqual(
                trace.count(), runnel.open(folder / "cpu0", metadata=folder / "metadata").count()
            )
            self.assertRaisesRegex(runnel.UsageError, "only once", trace.count)

    def test_ctrl_c_ends_a_search_that_finds_nothing(self):
        self.interrupt(lambda trace: next(trace.events(where="id > 1000")))

    def test_ctrl_c_ends_a_count(self):
        self.interrupt(runnel.Trace.count)

    def test_ctrl_c_ends_a_table(self):
        self.interrupt(lambda trace: trace.table(where="id > 1000").to_arrow())

    def test_ctrl_c_gets_through_another_library(self):
        import pyarrow

        def read(trace):
            try:
                pyarrow.table(trace.table(where="id > 1000"))
            except OSError:
                signal.getsignal(signal.SIGINT)

        self.interrupt(read)
