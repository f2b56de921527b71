"""A trace that `convert` has cut answers as the original does under the same selection."""

import json
import os
from collections import Counter
from itertools import product

from bt2_answers import seconds
from handmade import runnel
from linux_truth import EVERY_CONTEXT, PerfRecording, Recording, TruthCase, harms, simulate
from made_kernel import Layout
from sealed import KEY

SEEDS = range(int(os.environ.get("RUNNEL_SEEDS", "1")))
LOST_PACKETS, DISCARDED_EVENTS = range(2)
WITH_PROGRAMS = {"programs": ("vtid", "pid_ns")}
WITH_CONTEXTS = {"contexts": EVERY_CONTEXT, "channels": 2}
TABLES = (
    "events",
    "threads",
    "processes",
    "spans",
    "open_spans",
    "cpu_time",
    "process_cpu_time",
    "thread_states",
)


def selections(recording):
    facts = recording.facts
    begin, end = (
        ["-b", seconds(facts[len(facts) // 3].time + 2)],
        ["-e", seconds(facts[len(facts) // 2].time)],
    )
    late = [fact for fact in facts[len(facts) // 3 : len(facts) // 2] if fact.tid]
    (tid, _), (other, _) = Counter(fact.tid for fact in late).most_common(2)
    pid = Counter(fact.thread.process.pid for fact in late).most_common(1)[0][0]
    executed = next(f for f in facts if f.name == "sched_process_exec" and f.fields["old_tid"] != f.tid)
    return {
        "from": begin,
        "until": end,
        "time": begin + end,
        "thread": ["--tid", tid],
        "threads and time": ["--tid", f"{tid},{other}", *begin, *end],
        "process": ["--pid", pid],
        "process and time": ["--pid", pid, *begin],
        "tid before exec": ["--tid", executed.fields["old_tid"]],
        "tid after exec": ["--tid", executed.tid],
        "hog": ["--tid", recording.host.hogs[0].tid, *begin],
        "limit": ["--limit", 500, *begin],
    }


class CutCase(TruthCase):
    def cut(self, trace, *options):
        self.ask("convert", trace, "-w", result := self.folder() / "cut", *options)
        return result

    def answers(self, trace, *options):
        tables = {name: self.table(trace, name, *options) for name in TABLES}
        for name in set(TABLES) - {"events", "spans"}:
            tables[name].sort(key=str)
        for row in tables["events"]:
            del row["stream"]
        tables["flame"] = sorted(self.ask("flame", trace, *options).splitlines())
        return tables

    def assert_same_answers(self, got, wanted):
        for name in wanted:
            extra, missing = (
                [r for r in a[name] if r not in b[name]][:2] if a[name] != b[name] else []
                for a, b in ((got, wanted), (wanted, got))
            )
            self.assertTrue(got[name] == wanted[name], f"{name} has {extra}, and lacks {missing}")


class Cuts(CutCase):
    def assert_blames_no_other(self, cut, recording):
        facts = {fact.time: fact for fact in recording.facts}
        for row in self.table(cut, "events"):
            fact = facts[row["time"]]
            self.assertIn(row["tid"], (None, fact.tid, fact.old_tid), (row, fact))
            self.assertIn(row["pid"], (None, fact.thread.process.pid), (row, fact))
        truth = {span.begin.time: (span, duration) for span, duration, *_ in recording.spans((0, 2**62))}
        for row in self.table(cut, "spans"):
            self.assertEqual(row["duration"], truth[row["time"]][1], row)
        totals = Counter()
        for thread, time in recording.cpu_times((0, 2**62))[0].items():
            for tid in {fact.tid for fact in recording.facts if fact.thread is thread} | {thread.tid}:
                totals[tid] += time
        for row in self.table(cut, "cpu_time"):
            if row["kind"] == "thread":
                self.assertLessEqual(row["duration"], totals[row["tid"]], row)

    def check(self, record, seeds=SEEDS, names=None):
        for seed in seeds:
            recording = record(simulate(seed))
            trace = self.write(recording)
            chosen = selections(recording)
            for name in names or chosen:
                options = chosen[name]
                with self.subTest(name, seed=seed, options=options):
                    cut = self.cut(trace, *options)
                    self.assert_same_answers(self.answers(cut, *options), self.answers(trace, *options))
                    self.assert_blames_no_other(cut, recording)

    def test_a_kernel_with_no_contexts(self):
        self.check(Recording)

    def test_a_kernel_in_two_channels_with_every_context(self):
        self.check(lambda host: Recording(host, EVERY_CONTEXT, channels=2))

    def test_programs_beside_their_kernel(self):
        self.check(lambda host: Recording(host, programs=("vtid", "vpid")))

    def test_perf(self):
        self.check(PerfRecording)

    def test_a_thread_that_is_older_than_the_cut_takes_a_selected_tid(self):
        self.check(Recording, [2], ["threads and time"])

    def test_a_selected_thread_is_forked_into_an_older_process(self):
        self.check(Recording, [5], ["threads and time"])

    def test_a_process_is_named_after_a_thread_that_the_cut_lacks(self):
        self.check(PerfRecording, [3], ["thread"])

    def test_a_cut_ends_while_a_process_exits(self):
        self.check(Recording, [10], ["threads and time"])

    def test_a_thread_leaves_its_functions_before_it_takes_a_selected_tid(self):
        self.check(lambda host: Recording(host, programs=("vtid", "vpid")), [17], ["threads and time"])

    def test_another_process_had_the_tid_before(self):
        self.check(Recording, [4], ["process", "process and time"])

    def test_only_the_switch_after_the_cut_tells_a_process(self):
        self.check(PerfRecording, [6], ["until"])

    def test_a_long_cut_by_thread_knows_nearly_all_of_its_idle_time(self):
        made, turns = Layout(), 20_000
        events = [
            made.event(10_000 * turn + at, "sched_switch", prev_tid=old, next_tid=new)
            for turn in range(turns)
            for at, old, new in ((0, 0, 6 if turn % 100 else 5), (3000, 6 if turn % 100 else 5, 0))
        ]
        trace = self.trace(made.metadata(), stream=made.packet(events))
        cut, part = self.cut(trace, "--tid", 5), ["-b", "0.0500015", "-e", "0.1500065"]
        self.assertLess((cut / ".runnel-cut").stat().st_size, 300_000)
        for options, most_unknown in (([], 0), (part, 100_000)):
            got, wanted = (
                json.loads(self.ask("cpu", t, "--json", "--tid", 5, *options)) for t in (cut, trace)
            )
            lacking = [wanted[kind] - got[kind] for kind in ("idle", "unselected")]
            self.assertGreaterEqual(min(lacking), 0)
            self.assertEqual((got["threads"], got["unknown"]), (wanted["threads"], sum(lacking)))
            self.assertLessEqual(got["unknown"], most_unknown)

    def test_cuts_of_cuts_and_copies(self):
        recording = Recording(simulate(0), programs=("vtid", "pid_ns"))
        trace, chosen = self.write(recording), selections(recording)
        rows = [
            ("from", "until"),
            ("from", "thread"),
            ("thread", "time"),
            ("process", "from"),
            ("time", None),
        ]
        for first, second in [*rows, ("thread", None), ("process and time", None)]:
            with self.subTest(first=first, second=second):
                options = chosen[first] + chosen.get(second, [])
                cut = self.cut(self.cut(trace, *chosen[first]), *chosen.get(second, []))
                got, wanted = self.answers(cut, *options), self.answers(trace, *options)
                self.assert_same_answers(got, wanted)
                self.assert_blames_no_other(cut, recording)

    def test_the_fields_of_events_that_a_filter_left_out_stay_out(self):
        recording = Recording(simulate(0))
        trace, begin = self.write(recording), selections(recording)["from"]
        for options, has_fields in (([], True), (["--event", "sched_*"], False)):
            state = next(self.cut(trace, *begin, *options).rglob(".runnel-cut")).read_bytes()
            self.assertEqual(b'"fd"' in state, has_fields)


class LossyCuts(CutCase):
    def check(self, layout, seeds=SEEDS, names=None, kinds=(LOST_PACKETS, DISCARDED_EVENTS)):
        for seed, kind in product(seeds, kinds):
            recording = Recording(simulate(seed), harm=harms(seed)[kind], **layout)
            trace, chosen = self.write(recording), selections(recording)
            for name in names or chosen:
                options = chosen[name]
                with self.subTest(name, seed=seed, kind=kind, options=options):
                    cut = self.cut(trace, *options)
                    self.assert_same_answers(self.answers(cut, *options), self.answers(trace, *options))

    def test_programs_beside_their_kernel(self):
        self.check(WITH_PROGRAMS)

    def test_a_thread_has_a_state_before_its_cpus_first_switch(self):
        self.check(WITH_PROGRAMS, [1], ["until"], [LOST_PACKETS])

    def test_a_function_begins_before_its_thread_of_the_host_is_known(self):
        self.check(WITH_PROGRAMS, [1], ["tid before exec"], [LOST_PACKETS])
        self.check(WITH_PROGRAMS, [3], ["hog"], [LOST_PACKETS])

    def test_a_local_id_is_of_a_leader_that_was_replaced_before_the_cut(self):
        self.check(WITH_PROGRAMS, [2], ["time"], [LOST_PACKETS])

    def test_a_state_is_unknown_from_before_the_cut_to_its_end(self):
        self.check({}, [3], ["limit"], [LOST_PACKETS])

    def test_a_thread_is_renamed_soon_after_its_first_wake_ups(self):
        self.check(WITH_CONTEXTS, [3], ["tid before exec"], [LOST_PACKETS])

    def test_a_last_switch_and_the_fork_of_a_process_are_lost(self):
        self.check(WITH_CONTEXTS, [4], ["until", "thread"], [LOST_PACKETS])

    def test_a_thread_seems_to_change_its_process_after_the_cut(self):
        self.check(WITH_CONTEXTS, [7], ["until"], [LOST_PACKETS])

    def test_a_thread_seems_to_change_its_process_after_its_exec(self):
        self.check(WITH_CONTEXTS, [9], ["tid before exec", "tid after exec"], [LOST_PACKETS])

    def test_the_exit_of_a_leader_that_exec_replaces_is_lost(self):
        self.check(WITH_CONTEXTS, [10], ["tid after exec"], [LOST_PACKETS])

    def test_a_thread_seems_to_be_in_three_processes(self):
        self.check(WITH_CONTEXTS, [15], ["process"], [LOST_PACKETS])


class Sealed(CutCase):
    def setUp(self):
        recording = Recording(simulate(0), programs=("vtid", "vpid"))
        self.original, self.options = self.write(recording), selections(recording)["process and time"]
        (key := self.folder() / "key").write_text(KEY.hex())
        self.key = ["--key-file", key]
        self.sealed = self.cut(self.original, "--encrypt", *self.key, *self.options)
        self.state = next(self.sealed.rglob("kernel/.runnel-cut"))

    def complaint(self, trace):
        done = runnel("cpu", trace, *self.key)
        self.assertEqual(done.returncode, 1, done.stderr)
        return done.stderr.decode()

    def test_it_answers_as_the_original_does_and_so_do_its_copies(self):
        wanted = self.answers(self.original, *self.options)
        for trace in (self.sealed, self.cut(self.sealed, *self.key)):
            self.assert_same_answers(self.answers(trace, *self.key, *self.options), wanted)
        self.assert_same_answers(
            self.answers(self.cut(self.sealed, *self.key, "--decrypt"), *self.options), wanted
        )

    def test_its_state_is_secret(self):
        clear = next(self.cut(self.original, *self.options).rglob(".runnel-cut")).read_bytes()
        for text in (b"runnel cut", b"host0", b"syscall"):
            self.assertIn(text, clear)
            self.assertNotIn(text, self.state.read_bytes())

    def test_its_state_cannot_be_changed_replaced_or_removed(self):
        own = self.state.read_bytes()
        clear = next(self.cut(self.original, *self.options).rglob(".runnel-cut")).read_bytes()
        other = next(self.sealed.rglob("ust/.runnel-cut")).read_bytes()
        for content in (own[:40] + bytes([own[40] ^ 1]) + own[41:], own[:-1], b"", clear, other):
            self.state.write_bytes(content)
            self.assertIn("when this trace was cut cannot be used", self.complaint(self.sealed))
        self.state.unlink()
        self.assertIn("when this trace was cut cannot be used", self.complaint(self.sealed))

    def test_a_state_cannot_be_added(self):
        whole = self.cut(self.original, "--encrypt", *self.key)
        (whole / self.state.relative_to(self.sealed)).write_bytes(self.state.read_bytes())
        self.assertIn("not part of the sealed trace", self.complaint(whole))
