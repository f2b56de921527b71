"""trace.dat, on made-up files. heavy/trace_cmd compares real ones with trace-cmd."""

import json
import random
import re

import made_dat
from handmade import TraceCase, label, runnel
from made_dat import KERNEL, PAGE, Dat, of_every_kind, variants


def numbered(dat, cpus=2, pages=4):
    """Pages of ten marks, whose text is their time."""
    dat.buffers[""] = {
        cpu: [
            dat.page(start, *(dat.mark(1, str(start + i + 1)) for i in range(10)))
            for start in range(1000 + 100 * cpu, 1000 * (pages + 1), 1000)
        ]
        for cpu in range(cpus)
    }
    for cpu in range(cpus):
        dat.stats(cpu)
    return dat


class DatCase(TraceCase):
    def file(self, dat):
        path = self.folder() / "trace.dat"
        path.write_bytes(bytes(dat))
        return path

    def read(self, trace, *options, status=0):
        return super().read(self.file(trace), *options, status=status)

    def times(self, dat):
        events, messages = self.read(dat)
        self.assertEqual(messages, "")
        return [event["time"] for event in events]

    def losses(self, dat):
        messages = self.read(dat)[1]
        return [int(count) for count in re.findall(r"the tracer discarded (\d+)", messages)], messages


class Events(DatCase):
    def test_every_kind_on_every_machine(self):
        message = '-5 ab  |Z -2 0x10000000000 beta 0007 10.0.0.1 100% "%d\n'
        switch = {"prev_comm": "old", "prev_pid": 7, "prev_prio": 120, "prev_state": label(256, "R+")}
        mixed = {"name": "eth", "ports": [80, 443], "kind": label(5, "FIVE"), "address": [127, 0, 0, 1]}
        mixed |= {"small": -3, "small_dupl_1": 4, "_nr": 9, "why_text": "idle", "work_symbol": "alpha"}
        stack = {"caller": [KERNEL + 1, KERNEL + 0x101, 5], "caller_symbols": ["alpha", "beta", "0x5"]}
        wanted = [
            (1001, "sched:sched_switch", switch | {"next_comm": "new", "next_pid": 8, "next_prio": -1}),
            (1002, "ftrace_comm", {"tid": 8, "comm": "my name"}),
            (1002, "ftrace:print", {"buf": "x" * 130, "ip_symbol": "alpha", "common_pid": 8}),
            (1003, "ftrace:bprint", {"message": message}),
            (1004, "ftrace:bputs", {"message": "plain %d\n", "ip_symbol": "beta"}),
            (1005, "ftrace:kernel_stack", stack),
            (1006, "ftrace:funcgraph_entry", {"func": KERNEL, "depth": 0, "func_symbol": "alpha"}),
            (1007, "ftrace:funcgraph_exit", {"func": KERNEL}),
            (1008, "made:mixed", mixed),
        ]
        for dat in map(of_every_kind, variants()):
            with self.subTest(version=dat.version, order=dat.order, long_size=dat.long_size):
                events, messages = self.read(dat)
                got = [
                    (event["time"], event["name"], {name: event["fields"][name] for name in fields})
                    for event, (_, _, fields) in zip(events, wanted, strict=True)
                ]
                self.assertEqual((got, messages), (wanted, ""))

    def test_labels_are_evaluated(self):
        dat = Dat()
        values = (-1, 0, 5, 6, 7)
        records = [dat.record(1, made_dat.MIXED, 1, 0, 0, 0, 0, kind, b"", 0, 0, 0) for kind in values]
        records += [dat.record(1, made_dat.SWITCH, 1, b"", 1, 0, state, b"", 2, 0) for state in (0, 128)]
        dat.buffers[""] = {0: [dat.page(0, *records)]}
        payloads = [event["fields"] for event in self.read(dat)[0]]
        labels = [(payload.get("kind") or payload["prev_state"])["labels"] for payload in payloads]
        self.assertEqual(labels, [["BAD"], [], ["FIVE"], ["SIX"], ["SIX"], ["R"], ["I"]])

    def test_conversion_keeps_events_and_environment(self):
        for dat in map(of_every_kind, variants()):
            path, copy = self.file(dat), self.folder() / "copy"
            self.assertEqual(runnel("convert", path, "-w", copy).returncode, 0)
            self.assertEqual(runnel("print", copy).stdout, runnel("print", path).stdout)
            self.assertEqual(runnel("check", copy).returncode, 0)
            metadata = runnel("metadata", copy).stdout.decode()
            classes = metadata[metadata.index("event {") :]
            self.assertIn(classes, runnel("metadata", path).stdout.decode())
            for entry in (
                'hostname = "box"',
                'release = "6.1.0"',
                'machine = "s390x"',
                'tracer_name = "ftrace"',
            ):
                self.assertIn(entry, metadata)

    def test_instances_are_merged_and_choose_no_path(self):
        for dat in variants():
            dat.buffers = {
                "": {0: [dat.page(10, dat.mark(0, "a"), dat.mark(2, "c"))]},
                "../up": {2: [dat.page(11, dat.mark(0, "b"))]},
            }
            got = [(event["fields"]["buf"], event["stream"]) for event in self.read(dat)[0]]
            self.assertEqual(
                [(text, name.rpartition("/")[2]) for text, name in got],
                [("a", "cpu0"), ("b", "___up_cpu2"), ("c", "cpu0")],
            )

    def test_a_file_with_no_events(self):
        for dat in variants():
            self.assertEqual(self.read(dat), ([], ""))

    def test_a_latency_report_is_named(self):
        data = bytes(Dat()).replace(b"flyrecord", b"latency  ")
        self.assertIn("latency tracer", self.read(data, status=1)[1])


class Threads(DatCase):
    def test_a_function_graph_is_spans_of_named_threads(self):
        dat = Dat(tasks="8 worker\n")
        steps = [(made_dat.CALL, 0), (made_dat.CALL, 0x100), (made_dat.RETURN, 0x100), (made_dat.RETURN, 0)]
        records = [dat.record(10, kind, 8, KERNEL + offset, 0) for kind, offset in steps]
        dat.buffers[""] = {0: [dat.page(0, *records[:2])], 1: [dat.page(25, *records[2:])]}
        done = runnel(
            "sql",
            "--format",
            "csv",
            self.file(dat),
            "-q",
            "SELECT name, duration, procname FROM spans ORDER BY 1",
        )
        self.assertEqual(done.stdout.decode().split()[1:], ["alpha,35,worker", "beta,15,worker"], done.stderr)

    def switches(self, *pairs, after=lambda dat, tid: b""):
        """Each is 10 ns after the one before, and leaves its thread preempted."""
        dat = Dat()
        records = [
            dat.record(10, made_dat.SWITCH, old, b"t%d" % old, old, 120, 0, b"t%d" % new, new, 120)
            + after(dat, old)
            for old, new in pairs
        ]
        dat.buffers[""] = {
            0: [dat.page(40 * i, *records[4 * i : 4 * i + 4]) for i in range((len(pairs) + 3) // 4)]
        }
        return self.file(dat)

    def state_times(self, path):
        query = "SELECT tid, state, sum(duration) FROM thread_states GROUP BY 1, 2 ORDER BY 1, 2"
        return runnel("sql", "--format", "csv", path, "-q", query).stdout.decode().split()[1:]

    def test_tasks_that_are_not_followed_get_no_time(self):
        # Only 7 is followed. 8 may have left the CPU between the last two switches, as it did before.
        path = self.switches((7, 8), (9, 7), (7, 8), (8, 7))
        converted = self.folder() / "converted"
        runnel("convert", path, "-w", converted)
        for trace in path, converted:
            self.assertEqual(self.state_times(trace), ["7,preempted,20", "7,running,10"])
            usage = json.loads(runnel("cpu", "--json", trace).stdout)
            self.assertEqual([(each["tid"], each["time"]) for each in usage["threads"]], [(7, 10)])
            self.assertEqual(usage["unknown"], 20)

    def test_a_recording_of_all_tasks_may_lack_a_switch(self):
        path = self.switches((7, 8), (9, 7), (7, 8), (8, 9), (9, 7))
        self.assertIn("8,running,10", self.state_times(path))

    def test_a_followed_task_may_lack_a_switch_too(self):
        # Only 7 is followed, and one switch back to it is missing.
        path = self.switches(*[(7, 8), (9, 7)] * 10, (7, 8), (7, 9), (8, 7), (7, 8), (8, 7))
        self.assertEqual(self.state_times(path), ["7,preempted,120", "7,running,110", "7,unknown,10"])

    def test_no_state_lasts_across_damage(self):
        whole = self.switches(*[(7, 8), (8, 7)] * 6).read_bytes()
        data = bytearray(whole)
        data[-2 * PAGE + 8 : -2 * PAGE + 10] = b"\xff\xff"
        damaged, converted = self.file(data), self.folder() / "converted"
        runnel("convert", damaged, "-w", converted)
        for trace in damaged, converted:
            times = [row for row in self.state_times(trace) if row.startswith("7,")]
            self.assertEqual(times, ["7,preempted,40", "7,running,20", "7,unknown,50"])
            self.assertEqual(json.loads(runnel("cpu", "--json", trace).stdout)["unknown"], 50)

    def test_the_stack_after_a_switch_is_where_its_thread_waits(self):
        def stack(dat, tid):
            # The second is of some other event.
            callers = [(KERNEL + 0x101, KERNEL + 1), (KERNEL + 1, KERNEL + 1)] if tid == 7 else []
            return b"".join(dat.record(0, made_dat.STACK, tid, 2, *each) for each in callers)

        done = runnel("flame", "--off-cpu", self.switches((7, 8), (8, 7), (7, 8), after=stack))
        self.assertEqual(
            (done.stdout.decode().splitlines(), done.stderr), (["t7;alpha;beta 10", "t8 10"], b"")
        )

    def test_the_stack_after_a_last_switch_is_of_the_thread_that_died(self):
        dat = Dat()
        records = [
            dat.record(10, made_dat.SWITCH, 7, b"t7", 7, 120, 16, b"t8", 8, 120),
            dat.record(90000, made_dat.STACK, 7, 2, KERNEL + 1, KERNEL + 1),
            dat.record(10, made_dat.SWITCH, 8, b"t8", 8, 120, 0, b"t9", 9, 120),
        ]
        dat.buffers[""] = {0: [dat.page(0, *records)]}
        done = runnel("sql", "--format", "csv", self.file(dat), "-q", "SELECT tid FROM threads ORDER BY 1")
        self.assertEqual(done.stdout.decode().split()[1:], ["7", "8", "9"])


class Times(DatCase):
    def test_entries_that_are_no_records(self):
        for dat in variants():
            extend, stamp = dat.entry(30, 5, dat.pack("I", 3)), dat.entry(31, 9, dat.pack("I", 40))
            discarded = dat.entry(29, 1, dat.pack("I", 12) + b"\xff" * 8)
            mark, top = dat.mark(1, ""), 1 << 60
            page = dat.page(
                top, mark, extend, mark, stamp, mark, discarded, mark, dat.entry(29, 0, b"junkjunk")
            )
            dat.buffers[""] = {0: [page]}
            wanted = [1, (3 << 27) + 7, (40 << 27) + 10, (40 << 27) + 12]
            self.assertEqual(self.times(dat), [top + time for time in wanted])

    def corrected(self, *options, clock="local"):
        dat = Dat(7, options=list(options), clocks={"": clock})
        dat.buffers[""] = {0: [dat.page(1000, dat.mark(0, ""), dat.mark(500, ""), dat.mark(2000, ""))]}
        return dat

    def test_corrections(self):
        pack = Dat().pack
        samples = pack("II3Q3q3Q", 1, 3, 1000, 2000, 3000, 100, 200, -200, 1, 1, 1)
        rows = {
            "an offset": ([(made_dat.OFFSET, b"-2000\0")], [-1000, -500, 1500]),
            "a date": ([(made_dat.DATE, b"0x10\0"), (made_dat.OFFSET, b"1\0")], [17001, 17501, 19501]),
            "ticks": ([(made_dat.TSC_TO_NANOSECONDS, pack("IIQ", 3, 1, 0))], [1500, 2250, 5250]),
            "a guest": ([(made_dat.TIME_SHIFT, pack("QI", 1, 0) + samples)], [1100, 1600, 3700]),
            "interpolation": ([(made_dat.TIME_SHIFT, pack("QI", 1, 1) + samples)], [1100, 1650, 3101]),
        }
        for why, (options, wanted) in rows.items():
            with self.subTest(why):
                self.assertEqual(self.times(self.corrected(*options)), wanted)

    def test_clocks_that_count_no_nanoseconds(self):
        self.assertEqual(self.times(self.corrected(clock="uptime"))[0], 10**10)
        self.assertIn("how fast", self.read(self.corrected(clock="x86-tsc"))[1])


class Losses(DatCase):
    def lossy(self, dat, *lost):
        dat.buffers[""] = {
            0: [dat.page(100 * i, dat.mark(1, ""), lost=count) for i, count in enumerate(lost)]
        }
        return dat

    def test_counts_in_pages(self):
        for dat in variants():
            self.assertEqual(self.losses(self.lossy(dat, 7, None, 1000))[0], [7, 1000])

    def test_the_statistics_give_a_count_that_a_page_lacks(self):
        dat = self.lossy(Dat(), 7, True, None)
        dat.stats(0, overrun=50, dropped=3)
        counts, messages = self.losses(dat)
        self.assertEqual(counts, [7, 43, 3])
        self.assertNotIn("did not count", messages)

    def test_a_count_that_nothing_gives_is_told(self):
        self.assertIn(
            "did not count the events lost at 1 place", self.losses(self.lossy(Dat(), None, True))[1]
        )


class Damage(DatCase):
    def assert_true_marks(self, events):
        self.assertEqual(
            [int(event["fields"]["buf"]) for event in events], [event["time"] for event in events]
        )

    def test_a_cut_file_gives_every_whole_record(self):
        data = bytes(numbered(Dat()))
        events, messages = self.read(data[: -2 * PAGE + 16 + 28 * 3 + 5], status=1)
        self.assertEqual(len(events), 63)
        self.assert_true_marks(events)
        self.assertIn(f"cut short; {2 * PAGE - 16 - 28 * 3} bytes are lost", messages)

    def test_version_7_without_its_last_options(self):
        for compression, streams in (("zlib", {"cpu0", "cpu1"}), ("none", {"cpu_unknown"})):
            data = bytes(numbered(Dat(7, compression=compression)))
            for cut, count in ((5, 80), (110 if compression == "zlib" else 600, 70)):
                events, messages = self.read(data[:-cut], status=1)
                self.assertEqual(len(events), count)
                self.assertEqual({event["stream"].rpartition("/")[2] for event in events}, streams)
                self.assertIn("cut short", messages)

    def test_damage_costs_only_its_own_page_or_record(self):
        rows = {
            "more data than": (8, b"\xff\xff", 70),
            "does not fit its page": (16 + 28 * 4, bytes(4) + b"\xff" * 4, 74),
            "no format": (16 + 4, b"\x63", 79),
            "does not fit the format": (16 + 4, bytes([made_dat.SWITCH]), 79),
        }
        for cause, (offset, patch, count) in rows.items():
            data = bytearray(bytes(numbered(Dat())))
            start = len(data) - 3 * PAGE + offset
            data[start : start + len(patch)] = patch
            events, messages = self.read(data, status=1)
            self.assertEqual(len(events), count, cause)
            self.assert_true_marks(events)
            self.assertIn(cause, messages)

    def test_a_page_whose_time_steps_back_is_told(self):
        dat = numbered(Dat())
        dat.buffers[""][0].insert(1, dat.page(0))
        self.assertEqual(self.read(dat)[1], "")
        dat.buffers[""][1].reverse()
        self.assertEqual(self.read(dat)[1].count("cpu1: a page begins earlier"), 1)

    def test_a_corrupt_chunk_is_passed(self):
        dat = numbered(Dat(7, compression="zlib"))
        chunk = dat.chunk(dat.buffers[""][0][1])
        events, messages = self.read(bytes(dat).replace(chunk, chunk[:20] + bytes(len(chunk) - 20)), status=1)
        self.assertEqual(len(events), 70)
        self.assertIn(f"corrupt; {len(chunk)} bytes are lost", messages)

    def test_pages_that_inflate_past_the_limit(self):
        dat = Dat(7, compression="zstd")
        dat.buffers[""] = {0: [bytes(16 << 20)] * 3}
        self.assertIn("limit of 1000 times", self.read(dat, status=1)[1])

    def test_no_cut_is_silent(self):
        generator = random.Random(1)
        for dat in map(numbered, variants()):
            data = bytes(dat)
            for size in generator.sample(range(16, len(data)), 12):
                done = runnel("print", "--format", "jsonl", self.file(data[:size]))
                self.assertIn(done.returncode, (1, 2), size)
                self.assertIn(b"cut short", done.stderr)
                self.assert_true_marks([json.loads(line) for line in done.stdout.splitlines()])
