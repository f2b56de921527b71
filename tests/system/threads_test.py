"""Threads, CPU time and spans on a made-up machine whose truth is known, with and without losses."""

import itertools
import os
import subprocess
from collections import Counter

from bt2_answers import Questions, seconds
from handmade import TraceCase, runnel
from made_kernel import Layout, Machine

MACHINE = Machine(seed=1, steps=4000)
TRUTH = {fact.time: fact for fact in MACHINE.facts}
SPANS = "SELECT time, duration, name, tid FROM spans"


def switch(layout, time, old, new):
    return layout.event(
        time, "sched_switch", prev_comm=f"t{old}", prev_tid=old, next_comm=f"t{new}", next_tid=new
    )


class Whole(Questions, TraceCase):
    def test_every_event_has_its_thread_in_one_channel_or_two(self):
        wanted = [(f.time, f.cpu, f.tid, Machine.pid_of(f.tid), f"t{f.tid}") for f in MACHINE.facts[6:]]
        for channels in (1, 2):
            trace = self.trace(**MACHINE.files(channels))
            got = self.rows(trace, "SELECT time, cpu, tid, pid, procname FROM events")
            self.assertEqual({row[2:] for row in got[:6]}, {(None, None, None)})
            self.assert_same_list(got[6:], wanted)
            self.assert_same_list(self.rows(trace, SPANS), MACHINE.spans)

    def test_streams_that_share_a_file_keep_their_own_range_and_losses(self):
        def harm(stream, sequence, events):
            return None if sequence == 2 + stream else events

        files = MACHINE.files(2, harm)
        apart = self.trace(**files)
        together = self.trace(files.pop("metadata"), all=b"".join(files.values()))
        query = "SELECT time, tid FROM events"
        for options in ([], ["-b", seconds(MACHINE.facts[3000].time)]):
            self.assert_same_list(self.rows(together, query, *options), self.rows(apart, query, *options))

    def test_selecting_threads_with_every_other_selection(self):
        trace, facts = self.trace(**MACHINE.files(2)), MACHINE.facts[6:]
        late = facts[3000].time
        rows = [
            (["--tid", "102"], lambda f: f.tid == 102),
            (["--tid", "102,105", "--tid", "0"], lambda f: f.tid in (0, 102, 105)),
            (["--tid", "102".zfill(32)], lambda f: f.tid == 102),
            (["--pid", "104", "-b", seconds(late)], lambda f: f.tid >= 104 and f.time >= late),
            (["--pid", "101", "--tid", "103,104"], lambda f: f.tid == 103),
            (["--tid", "101", "--event", "*entry_read"], lambda f: f.tid == 101 and "entry_read" in f.name),
            (
                ["--where", '$ctx.procname == "t*6" && fd == 3'],
                lambda f: f.tid == 106 and f.fields.get("fd") == 3,
            ),
        ]
        for options, wants in rows:
            with self.subTest(options):
                wanted = [fact.time for fact in facts if wants(fact)]
                for jobs in ("1", "2"):
                    self.assertEqual([e["time"] for e in self.read(trace, *options, "-j", jobs)[0]], wanted)
                self.assertEqual(self.count(trace, *options), len(wanted))
                self.assertEqual(self.count(trace, *options, "--limit", 7), 7)
        self.ask("convert", trace, "--tid", "102", "-w", copy := self.folder() / "copy")
        naming = [f for f in MACHINE.facts if 102 in (f.tid, f.fields.get("next_tid"), f.fields.get("tid"))]
        # The state dump of its process's first thread stays too, for the name of the process.
        self.assertEqual(self.count(copy), len(naming) + 1)

    def test_cpu_time_is_cut_to_the_range(self):
        trace = self.trace(**MACHINE.files())
        for begin, end in ((0, 10**9), (2_000_001, 3_000_001), (2_000_001, 2_000_011)):
            wanted = Counter()
            for since, until, tid in MACHINE.runs:
                wanted[tid] += max(min(until, end) - max(since, begin), 0)
            bounds = ["-b", seconds(begin), "-e", seconds(end)]
            report = self.report("cpu", trace, *bounds)
            self.assertEqual(
                +Counter({0: report["idle"], **{r["tid"]: r["time"] for r in report["threads"]}}), +wanted
            )
            self.assertEqual(report["unknown"], 3 * (report["end"] - report["begin"]) - sum(wanted.values()))
        processes = self.report("cpu", trace, "--by", "process", "--pid", "104")["processes"]
        time = sum(until - since for since, until, tid in MACHINE.runs if tid >= 104)
        self.assertEqual(
            [(row["pid"], row["procname"], row["time"]) for row in processes], [(104, "t104", time)]
        )

    def test_a_span_is_selected_by_either_event(self):
        trace = self.trace(**MACHINE.files())
        wanted = [
            s for s in MACHINE.spans if TRUTH[s[0]].fields["fd"] == 1 or TRUTH[s[0] + s[1]].fields["ret"] < 0
        ]
        self.assert_same_list(self.rows(trace, SPANS, "--where", "fd == 1 || ret < 0"), wanted)
        wanted = [s for s in MACHINE.spans if s[0] >= 10**6 and s[0] + s[1] <= 2 * 10**6 and s[3] == 105]
        self.assert_same_list(self.rows(trace, SPANS, "-t", "0.001,0.002", "--tid", "105"), wanted)

    def test_reports_for_people(self):
        trace = self.trace(**MACHINE.files())
        polls = [span for span in MACHINE.spans if span[2] == "syscall:poll"]
        text = self.ask("spans", trace, "--name", "*:poll", "--slowest", "1")
        _, histogram, slowest, *_ = (part.splitlines()[1:] for part in text.split("\n\n"))
        self.assertEqual(sum(int(line.split()[2]) for line in histogram), len(polls))
        self.assertEqual([line.split()[2] for line in slowest], [seconds(max(polls, key=lambda s: s[1])[0])])
        self.assertIn('did you mean "syscall:poll"', self.ask("spans", trace, "--name", "poll", status=2))
        lines = self.ask("cpu", trace, "--top", "2").splitlines()
        self.assertEqual(lines[3], "and 4 more; --top 0 shows all")
        self.assertLessEqual(max(map(len, lines + text.splitlines())), 80)


class Losses(Questions, TraceCase):
    def check(self, trace, status=0):
        """Nothing is wrong, and little is unknown."""

        def rows(query):
            done = runnel("sql", trace, "--format", "csv", "-q", query)
            self.assertEqual(done.returncode, status, done.stderr)
            self.assertTrue(done.stderr)
            return [line.split(",") for line in done.stdout.decode().splitlines()[1:]]

        tids = rows("SELECT time, tid FROM events")
        self.assertEqual([row for row in tids if row[1] and int(row[1]) != TRUTH[int(row[0])].tid], [])
        self.assertGreater(sum(bool(tid) for _, tid in tids), 0.75 * len(tids))
        spans = {(int(time), int(duration), name, int(tid)) for time, duration, name, tid in rows(SPANS)}
        self.assertLessEqual(spans, set(MACHINE.spans))
        self.assertGreater(len(spans), 0.5 * len(MACHINE.spans))
        if not status:
            report = self.report("cpu", trace)
            whole = report["idle"] + report["unknown"] + sum(row["time"] for row in report["threads"])
            self.assertEqual(whole, 3 * (MACHINE.facts[-1].time - MACHINE.facts[0].time))
            for row in report["threads"]:
                self.assertLessEqual(
                    row["time"], sum(b - a for a, b, tid in MACHINE.runs if tid == row["tid"])
                )

    def test_lost_packets(self):
        def harm(stream, sequence, events):
            return None if sequence in (2 + stream % 3, 12 + stream) else events

        for channels in (1, 2):
            self.check(self.trace(**MACHINE.files(channels, harm)))

    def test_events_discarded_as_a_packet_fills(self):
        def harm(stream, sequence, events):
            return events[:-8] + events[-2:] if sequence % 4 == 2 and len(events) > 20 else events

        for channels in (1, 2):
            self.check(self.trace(**MACHINE.files(channels, harm)))

    def test_damage(self):
        def harm(stream, sequence, events):
            return [*events[:20], (events[20][0], b"\xff" * 9), *events[21:]] if sequence == 3 else events

        self.check(self.trace(**MACHINE.files(2, harm)), status=1)


class Identity(Questions, TraceCase):
    def test_fork_exec_and_a_reused_tid(self):
        made = Layout()
        events = [
            made.event(10, "sched_process_fork", child_comm="sh", child_tid=7, child_pid=7),
            switch(made, 20, 1, 7),
            made.event(30, "sched_process_exec", filename="/bin/a-long-name-of-a-program", tid=7),
            made.event(40, "mark"),
            switch(made, 50, 7, 1),
            made.event(60, "sched_process_fork", child_comm="t1", child_tid=7, child_pid=1),
            switch(made, 70, 1, 7),
            made.event(80, "mark"),
            switch(made, 170, 7, 1),
        ]
        trace = self.trace(made.metadata(), stream=made.packet(events))
        wanted = [(7, 7, "a-long-name-of-"), (7, 1, "t7")]
        self.assertEqual(self.rows(trace, "SELECT tid, pid, procname FROM mark"), wanted)
        shares = [(row["tid"], row["pid"], row["time"]) for row in self.report("cpu", trace)["threads"]]
        self.assertEqual(shares, [(7, 1, 100), (7, 7, 30), (1, None, 30)])

    def test_cpu_lists_the_largest_first_and_of_equals_the_oldest(self):
        names = [
            "a1z",
            "a2z",
            "sixteen-letters!",
            "sixteen-letters?",
            "seventeen-letters",
            "seventeen-letterz",
        ]
        times = [1, 255, 256, 257, 2**16, 2**24 + 1, 2**40]
        runs = [(tid, names[tid % len(names)], times[tid % len(times)]) for tid in range(300, 0, -1)]
        made, events, now = Layout(), [], 1
        for (old, old_name, _), (new, name, time) in itertools.pairwise([(0, "", 0), *runs, (0, "", 0)]):
            fields = {"prev_comm": old_name, "prev_tid": old, "next_comm": name, "next_tid": new}
            events.append(made.event(now, "sched_switch", **fields))
            now += time
        rows = self.report("cpu", self.trace(made.metadata(), stream=made.packet(events)))["threads"]
        self.assertEqual(
            [(row["tid"], row["procname"], row["time"]) for row in rows],
            sorted(runs, key=lambda run: -run[2]),
        )

    def test_a_program_gets_its_threads_from_the_kernel_of_its_own_host(self):
        folder = self.folder()
        for name, domain, host in (("kernel", "kernel", "a"), ("near", "ust", "a"), ("far", "ust", "b")):
            made = Layout(domain, host)
            events = (
                [switch(made, 10, 0, 5)] if name == "kernel" else [made.event(t, name) for t in (20, 200)]
            )
            self.trace(
                made.metadata(), stream=made.packet(events, end=200 - 100 * (name == "kernel"))
            ).rename(folder / name)
        got = self.rows(folder, "SELECT time, name, tid FROM events WHERE time > 10 ORDER BY 1, 2")
        self.assertEqual(got, [(20, "far", None), (20, "near", 5), (200, "far", None), (200, "near", None)])

    def test_a_pipe(self):
        made = Layout()
        data = made.packet([switch(made, 10, 0, 5), made.event(20, "mark"), made.event(30, "mark")])
        metadata = self.trace(made.metadata()) / "metadata"
        words = [os.environ["RUNNEL"], "count", "--metadata", metadata, "-", "--tid", "5", "-b", "+15ns"]
        self.assertEqual(subprocess.run(words, input=data, capture_output=True, check=True).stdout, b"1\n")

    def test_a_trace_that_cannot_tell(self):
        made = Layout("ust")
        data = made.packet([made.event(1, "mark")])
        trace = self.trace(made.metadata(), stream=data)
        self.assertIn("record the context vtid", self.ask("count", trace, "--tid", "1", status=2))
        self.assertIn("no scheduler's events", self.ask("cpu", trace, status=2))
        self.assertIn("--tid", self.ask("count", trace, "--tid", "1,x", status=2))
