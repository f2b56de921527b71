"""perf.data files whose every byte is known: what real perf cannot be made to write here, and damage."""

import json
import os
import random
import signal
import subprocess

from handmade import TraceCase, runnel
from made_perf import (
    ADDR,
    BRANCHES,
    CALLCHAIN,
    CPU,
    DATA_SOURCE,
    DEFERRED,
    ID,
    IDENTIFIER,
    KERNEL,
    RAW,
    READ,
    REGISTERS,
    STACK,
    STREAM_ID,
    USER,
    USUAL,
    WEIGHT,
    Attribute,
    Recording,
)

SECOND = 10**9
HEAD = {"perf_ip": 0x1000, "perf_tid": 5, "perf_pid": 4, "perf_id": 11, "perf_period": 250}
WAKING = Attribute("sched:sched_waking", (12,), USUAL | RAW, type=2, config=7)


def ticks(count, **options):
    made = Recording(**options)
    for time in range(1, count + 1):
        made.sample(time, cpu=time % 2)
    return made


def compressed(made, piece_bytes, kind):
    packed = subprocess.run(["zstd"], input=b"".join(made.records), capture_output=True, check=True).stdout
    made.records = []
    for start in range(0, len(packed), piece_bytes):
        piece = packed[start : start + piece_bytes]
        made.add(kind, piece if kind == 81 else made.words(len(piece)) + piece + bytes(-len(piece) % 8))
    return made


class PerfCase(TraceCase):
    def stored(self, data):
        path = self.folder() / "perf.data"
        path.write_bytes(data)
        return path

    def times(self, path, *options, status=0):
        events, said = self.read(path, *options, status=status)
        return [event["time"] for event in events], said


class Events(PerfCase):
    def test_every_byte_order_and_layout_gives_the_same_events(self):
        common = {"common_type": 7, "common_flags": 1, "common_preempt_count": 0, "common_pid": 5}
        mapping = {
            "pid": 4,
            "tid": 5,
            "start": 0x400000,
            "filename": "/bin/x",
            "length": 0x2000,
            "offset": 0x1000,
        }
        wanted = [
            (10, "perf_comm", {"pid": 4, "tid": 5, "comm": "first", "exec": 0}),
            (10, "cpu-clock", HEAD | {"perf_callchain_size": 2, "perf_callchain": [USER, 0x1234]}),
            (20, "sched:sched_waking", HEAD | {"perf_id": 12} | common | {"comm": "other", "pid": -2}),
            (30, "perf_mmap2", mapping | {"build_id": "0102ff"}),
            (31, "perf_mmap", mapping | {"build_id": "ab" * 20}),
            (
                40,
                "perf_switch_out",
                {"perf_tid": 5, "perf_pid": 4, "next_tid": 9, "next_pid": 8, "preempted": 1},
            ),
            (41, "perf_switch_in", {"perf_tid": 9, "perf_pid": 4}),
            (50, "perf_fork", {"pid": 1, "ppid": 2, "tid": 3, "ptid": 4, "time": 50}),
        ]
        for order, long_size, size in (("<", 8, 128), (">", 8, 256), (">", 4, 64), ("<", 4, 80)):
            attributes = (
                Attribute(sampled=USUAL | CALLCHAIN, size=size),
                Attribute(**vars(WAKING) | {"size": size}),
            )
            made = Recording(*attributes, order=order, long_size=long_size)
            place = made.pack("IIQQQ", 4, 5, 0x400000, 0x2000, 0x1000)
            made.features[2] = made.framed(0, bytes(4) + b"\xab" * 20 + bytes(4) + b"/bin/x\0\0")
            made.sideband(3, made.pack("II", 4, 5) + b"first\0", 0)
            made.sample(20, cpu=3, of=1, rest=made.waking("other", -2))
            made.sample(10, rest=made.words(2, USER, 0x1234))
            made.sideband(10, place + b"\3\0\0\0\1\2\xff".ljust(32, b"\7") + b"/bin/x\0", 30, misc=1 << 14)
            made.sideband(1, place + b"/bin/x\0", 31)
            made.sideband(15, made.pack("II", 8, 9), 40, misc=3 << 13).sideband(14, b"", 41, tid=9)
            made.sideband(7, made.pack("IIIIQ", 1, 2, 3, 4, 50), 50)
            for data in (made.file(), made.pipe()):
                with self.subTest(order=order, long_size=long_size, size=len(data)):
                    self.assertEqual(self.events(self.stored(data), "time", "name", "fields"), wanted)

    def test_fields_after_those_of_varying_size(self):
        sampled = (
            USUAL & ~IDENTIFIER | ID | ADDR | STREAM_ID | BRANCHES | REGISTERS | STACK | WEIGHT | DATA_SOURCE
        )
        made = Recording(Attribute(sampled=sampled))
        made.sample(1, rest=made.words(1, 7, 7, 7, 2, 7, 7, 16, 7, 7, 16, 123, 456))
        events, said = self.read(self.stored(made.file()))
        more = {"perf_stream_id": 99, "perf_weight": 123, "perf_data_src": 456}
        self.assertEqual([event["fields"] for event in events], [HEAD | more])
        self.assertIn("frame pointers", said)

    def test_flame_says_what_to_record_in_place_of_copied_stacks(self):
        made = Recording(Attribute(sampled=USUAL | CALLCHAIN | STACK))
        made.sample(1, rest=made.words(2, KERNEL, 2**63 + 16, 16, 7, 7, 16))
        done = runnel("flame", self.stored(made.file()))
        self.assertEqual((done.returncode, done.stdout.split()[-1]), (0, b"1"))
        self.assertRegex(done.stderr.decode(), "lack user space.*frame pointers.*--call-graph fp")

    def test_each_counter_of_a_group_that_changed_is_an_event(self):
        group = {"sampled": USUAL | READ, "read_format": 0b1101}
        made = Recording(Attribute(**group), Attribute("faults", (12,), config=2, **group))
        for time, clock, faults in ((1, 100, 3), (2, 250, 3), (3, 300, 8)):
            made.sample(time, rest=made.words(2, 777, clock, 11, faults, 12))
        events = self.events(self.stored(made.file()), "name", "fields")
        self.assertEqual(
            [(name, fields["perf_period"]) for name, fields in events],
            [("cpu-clock", 100), ("faults", 3), ("cpu-clock", 150), ("cpu-clock", 50), ("faults", 5)],
        )

    def test_a_deferred_call_chain_joins_its_samples(self):
        made = Recording(Attribute(sampled=USUAL | CALLCHAIN))
        for time, cookie in ((1, 70), (2, 70), (3, 71)):
            made.sample(time, rest=made.words(4, KERNEL, time, DEFERRED, cookie))
        made.sideband(22, made.words(70, 2, 0xA, 0xB), 4)
        self.assertEqual(
            [fields["perf_callchain"] for fields in self.events(self.stored(made.file()), "fields")],
            [[KERNEL, 1, USER, 0xA, 0xB], [KERNEL, 2, USER, 0xA, 0xB], [KERNEL, 3]],
        )

    def test_a_cpu_that_was_not_recorded_is_not_made_up(self):
        path = self.stored(Recording(Attribute(sampled=USUAL & ~CPU)).sample(1).file())
        self.assertNotIn(b"cpu_id", runnel(path).stdout)
        self.assertIn(b"cpu_id = 3", runnel(self.stored(Recording().sample(1, cpu=3).file())).stdout)

    def test_hardware_trace_is_skipped(self):
        made = Recording().sample(1)
        made.add(71, made.words(300_000, 0, 0, 0, 0)).records.append(bytes(300_000))
        times, said = self.times(self.stored(made.sample(2).file()))
        self.assertEqual(times, [1, 2])
        self.assertIn("skipped 300000 bytes of hardware trace", said)

    def test_records_straddle_compressed_pieces(self):
        for kind in (81, 83):
            path = self.stored(compressed(ticks(9000), 333, kind).file())
            self.assertEqual(self.events(path, "time"), list(range(1, 9001)))


class Order(PerfCase):
    def test_any_order_is_sorted_and_can_be_sought(self):
        count, chance = 30_000, random.Random(1)
        orders = {
            "backwards": range(count, 0, -1),
            "shuffled": chance.sample(range(1, count + 1), count),
            "nearly": sorted(range(1, count + 1), key=lambda time: time + chance.randrange(9)),
        }
        for why, times in orders.items():
            made = Recording()
            for time in times:
                made.sample(time)
            path = self.stored(made.file())
            with self.subTest(why):
                self.assertEqual(self.times(path), (list(range(1, count + 1)), ""))
                part = self.times(path, "--begin", "0.000020000", "--end", "0.000020002")
                self.assertEqual(part, ([20000, 20001, 20002], ""))

    def test_events_of_one_time_keep_their_order(self):
        made = Recording()
        for tid in range(20_000):
            made.sample(7 if tid % 3 else 5, tid=tid)
        tids = [event["fields"]["perf_tid"] for event in self.read(self.stored(made.file()))[0]]
        self.assertEqual(tids, sorted(range(20_000), key=lambda tid: tid % 3 != 0))

    def test_it_takes_the_epoch_from_a_trace_of_the_same_boot(self):
        made = Recording(Attribute(clock=1)).sample(5 * SECOND)
        made.features[29] = made.pack("IIQQ", 1, 1, 1003 * SECOND + 400, 3 * SECOND)
        path = self.stored(made.file())
        self.assertEqual(self.times(path)[0], [5 * SECOND])
        for why, seconds, wanted in (
            ("same boot", 1000, 1005 * SECOND + 7),
            ("another", 9, 1005 * SECOND + 400),
        ):
            trace = self.trace(
                f"""/* CTF 1.8 */ trace {{ major = 1; minor = 8; byte_order = le; }};
                clock {{ name = monotonic; offset_s = {seconds}; offset = 7; absolute = true; }};
                stream {{ event.header := struct {{ integer {{ size = 64; map = clock.monotonic.value; }} timestamp; }}; }};
                event {{ name = other; }};""",
                stream=bytes(8),
            )
            self.assertEqual(self.times(path, trace)[0], [seconds * SECOND + 7, wanted], why)


class Losses(PerfCase):
    def test_a_loss_is_counted_once_and_kept_by_convert(self):
        made = Recording(Attribute(ids=(11, 12)))
        made.add(69, made.words(2, 11, 0, 0, 0, 12, 1, 1, 0))
        made.sample(SECOND, cpu=1).sideband(2, made.words(12, 40), 2 * SECOND + 300, cpu=1).sample(
            2 * SECOND, cpu=1
        )
        made.sample(3 * SECOND).sideband(13, made.words(42), 0, counter=12)
        made.sideband(13, made.words(1000), 0, misc=1 << 15)
        path, copy = self.stored(made.file()), self.folder() / "copy"
        self.assertEqual(runnel("convert", path, "-w", copy).returncode, 0)
        for trace in (path, copy):
            times, said = self.times(trace, "--verbose")
            self.assertEqual(times, [SECOND, 2 * SECOND, 3 * SECOND])
            self.assertRegex(said, r"perf_stream_1.*discarded 40 events.* 1\.0+ and 2\.0+")
            self.assertRegex(said, r"perf_stream_1.*discarded 2 events.* 2\.0+ and 3\.0+")
            self.assertEqual(said.count("the tracer discarded"), 2, said)


class CpuTime(PerfCase):
    def rows(self, made):
        query = "SELECT tid, pid, duration, runs FROM cpu_time WHERE tid > 0 ORDER BY tid"
        done = runnel("sql", self.stored(made.file()), "--format", "jsonl", "-q", query)
        self.assertEqual((done.returncode, done.stderr), (0, b""))
        return [tuple(json.loads(line).values()) for line in done.stdout.splitlines()]

    def test_followed_threads_run_from_their_switch_in_to_their_switch_out_or_exit(self):
        made, out = Recording(Attribute(has_switches=True)).sample(100), 1 << 13
        made.sideband(14, b"", 110, misc=out).sideband(14, b"", 200, tid=6).sideband(
            14, b"", 230, tid=6, misc=out
        )
        made.sideband(14, b"", 300).sideband(4, made.pack("IIIIQ", 4, 1, 5, 1, 307), 307)
        made.sideband(14, b"", 400, tid=6).sideband(14, b"", 450, tid=6, misc=out)
        self.assertEqual(self.rows(made), [(5, 4, 17, 2), (6, 4, 80, 2)])

    def test_the_two_records_of_a_whole_cpu_are_one_switch(self):
        made = Recording(Attribute(has_switches=True)).sample(100)
        for time, leaving, entering in ((110, 5, 6), (150, 6, 5), (157, 5, 6)):
            made.sideband(15, made.pack("II", 4, entering), time, tid=leaving, misc=1 << 13)
            made.sideband(15, made.pack("II", 4, leaving), time + 1, tid=entering)
        self.assertEqual(self.rows(made), [(5, 4, 17, 2), (6, 4, 41, 2)])

    def test_the_second_record_of_a_switch_stands_in_for_a_missing_first(self):
        made = self.whole_cpu((110, 5, 6))
        made.sideband(15, made.pack("II", 4, 6), 150, tid=5)
        made.sideband(15, made.pack("II", 4, 6), 190, tid=5, misc=1 << 13)
        self.assertEqual(self.rows(made), [(5, 4, 50, 2)])

    def whole_cpu(self, *switches):
        made = Recording(Attribute(has_switches=True)).sample(100)
        for time, leaving, entering in switches:
            made.sideband(15, made.pack("II", 4, entering), time, tid=leaving, misc=1 << 13)
        return made

    def test_no_run_lasts_across_damage(self):
        made = self.whole_cpu(*((110 + 10 * i, 5 + i % 2, 6 - i % 2) for i in range(8)))
        made.records[3:5] = [bytes(len(record)) for record in made.records[3:5]]
        usage = json.loads(runnel("cpu", "--json", self.stored(made.file())).stdout)
        self.assertEqual({each["tid"]: each["time"] for each in usage["threads"]}, {5: 20, 6: 30})
        self.assertEqual(usage["unknown"], 30)

    def test_a_recording_of_all_tasks_may_lack_the_switches_of_some(self):
        turns = [(110 + 10 * i, 5 + i % 2, 100 + i if i % 8 == 3 else 6 - i % 2) for i in range(40)]
        made = self.whole_cpu(*turns).sample(1500)
        made.add(73, made.words(1, 2**64 - 1) + bytes(16))
        self.assertEqual([row[:3] for row in self.rows(made)], [(5, 4, 1150), (6, 4, 200)])


class Names(PerfCase):
    def test_a_forked_process_has_the_name_of_its_parent(self):
        made = Recording()
        made.sideband(3, made.pack("II", 4, 5) + b"server\0", 1)
        made.sample(2).sideband(7, made.pack("IIIIQ", 9, 4, 9, 5, 3), 3)
        done = runnel(
            "sql", self.stored(made.file()), "--format", "csv", "-q", "SELECT tid, procname FROM threads"
        )
        self.assertEqual(sorted(done.stdout.decode().split()[1:]), ["5,server", "9,server"])


class Sources(PerfCase):
    def piped(self, data, *words):
        done = subprocess.run(
            [os.environ["RUNNEL"], *words], input=data, capture_output=True, timeout=60, check=False
        )
        self.assertEqual((done.returncode, done.stderr), (0, b""))
        return done.stdout.decode()

    def test_a_pipe_serves_commands_that_read_twice(self):
        for data in (ticks(50).pipe(), ticks(50).file()):
            self.assertEqual(self.piped(data, "count", "-"), "50\n")
            self.assertEqual(self.piped(data, "count", "/dev/stdin", "--begin", "+10ns"), "40\n")
            query = "SELECT count(*) AS n FROM events a, events b"
            self.assertEqual(
                json.loads(self.piped(data, "sql", "--format", "jsonl", "-", "-q", query)), {"n": 2500}
            )

    def test_an_interrupt_is_left_to_the_recorder(self):
        data = ticks(9000).pipe()
        with subprocess.Popen(
            ["env", "--default-signal=INT", os.environ["RUNNEL"], "count", "-"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        ) as child:
            child.stdin.write(data[:-100])  # More than the pipe holds, so the command is reading by now.
            child.send_signal(signal.SIGINT)
            self.assertEqual(
                (child.communicate(data[-100:], timeout=60)[0], child.returncode), (b"9000\n", 0)
            )

    def test_a_folder_of_threads(self):
        made, folder = Recording().sample(2), self.folder()
        made.features[24] = made.words(1)
        (folder / "data").write_bytes(made.file())
        for number in range(3):
            (folder / f"data.{number}").write_bytes(Recording().sample(7 - 2 * number).records[0])
        self.assertEqual(self.events(folder, "time"), [2, 3, 5, 7])
        (folder / "data.1").unlink()
        times, said = self.times(folder, status=1)
        self.assertEqual(times, [2, 3, 7])
        self.assertIn("at least 1 of those is missing", said)

    def test_a_search_leaves_out_the_backup(self):
        path = self.stored(ticks(2).file())
        path.with_suffix(".data.old").write_bytes(ticks(9).file())
        self.assertEqual(self.events(path.parent, "time"), [1, 2])

    def test_metadata_describes_it(self):
        text = runnel("metadata", self.stored(ticks(1, order=">").file())).stdout.decode()
        for entry in ('host = "here"', 'machine = "s390x"', 'tracer_name = "perf"', 'name = "cpu-clock"'):
            self.assertIn(entry, text)

    def test_a_large_one_leaves_no_temporary_file(self):
        made, temporary = Recording(Attribute(sampled=USUAL | CALLCHAIN)), self.folder()
        for time in range(1, 201):
            made.sample(time, rest=made.words(5000, *[time] * 5000))
        words = [
            os.environ["RUNNEL"],
            "count",
            self.stored(made.file()),
            "--where",
            "perf_callchain[4999] > 50",
        ]
        done = subprocess.run(
            words, env=os.environ | {"TMPDIR": str(temporary)}, capture_output=True, check=True
        )
        self.assertEqual((done.stdout, list(temporary.iterdir())), (b"150\n", []))


class Damage(PerfCase):
    def test_a_cut_keeps_every_whole_record(self):
        made = ticks(6)
        for data in (made.file(), made.pipe()):
            first, size = data.index(made.records[0]), len(made.records[0])
            for end in range(first + 3, len(data), 19):
                is_seamless = data[8] == 16 and (end - first) % size == 0
                times, said = self.times(self.stored(data[:end]), status=0 if is_seamless else 1)
                self.assertEqual(times, list(range(1, min((end - first) // size, 6) + 1)), said)
                self.assertRegex(said, "" if is_seamless else r"\d+ .*bytes?")

    def test_a_damaged_record_costs_only_itself(self):
        for why, at, value in (
            ("type", 1, 0x55),
            ("no size", 6, 0),
            ("double size", 6, 112),
            ("cpu", 43, 0x7F),
        ):
            made = ticks(9000)
            made.records[100] = made.records[100][:at] + bytes([value]) + made.records[100][at + 1 :]
            times, said = self.times(self.stored(made.file()), status=1)
            self.assertEqual(times, [time for time in range(1, 9001) if time != 101], why)
            self.assertIn("skipped 56 bytes", said, why)

    def test_a_recording_that_perf_did_not_finish(self):
        made = Recording(WAKING)
        made.sample(1, rest=made.waking("x", 2)).features = {}
        data = made.file()
        events, said = self.read(self.stored(data[:48] + bytes(8) + data[56:]), status=1)
        self.assertEqual([(e["name"], e["fields"]["raw_len"]) for e in events], [("tracepoint_7", 20)])
        self.assertIn("did not finish", said)

    def test_limits(self):
        bomb = Recording()
        bomb.records = [bomb.framed(72, bytes(65000))] * 3000
        many = Recording(Attribute(ids=range(1, 2**20 + 2)))
        for made, message in (
            (compressed(bomb, 60000, 81), "inflate past the limit"),
            (many, "limit of 1048576"),
        ):
            self.assertIn(message, self.read(self.stored(made.file()), status=1)[1])
