"""Every table against the truth of simulated hosts with containers, forks, exits, execs and reused ids."""

import json
import os
from collections import Counter

from linux_truth import (
    ALWAYS,
    EVERY_CONTEXT,
    PerfRecording,
    Recording,
    TruthCase,
    harms,
    no_harm,
    range_options,
    simulate,
)
from made_kernel import Layout
from made_linux import SYSCALLS
from made_programs import Samples
from made_recordings import is_of_program, lttng_programs

SEEDS = range(int(os.environ.get("RUNNEL_SEEDS", "1")))


class Identities:
    """Checks that runnel's numbers and the simulation's objects map one to one."""

    def __init__(self, case):
        self.case, self.objects, self.numbers = case, {}, {}

    def meet(self, number, item, row):
        self.case.assertIs(self.objects.setdefault(number, item), item, row)
        self.case.assertEqual(self.numbers.setdefault(item, number), number, row)


class Tables(TruthCase):
    def check(self, *recordings, knows_pids=True):
        self.knows_pids, self.recordings = knows_pids, recordings
        self.facts = {fact.time: (fact, r) for r in recordings for fact in r.facts}
        self.utids, self.upids = Identities(self), Identities(self)
        trace, times = self.write(*recordings), sorted(self.facts)
        third = len(times) // 3
        for selected in (ALWAYS, (times[third] + 2, times[2 * third] + 2), (times[third], times[third + 40])):
            options = range_options(selected)
            self.check_events(self.table(trace, "events", *options), selected)
            self.check_threads(self.table(trace, "threads", *options), selected)
            self.check_processes(self.table(trace, "processes", *options), selected)
            for name in ("spans", "open_spans"):
                self.check_spans(self.table(trace, name, *options), selected, name == "spans")
            self.check_cpu(trace, options, selected)
        self.check_conditions(trace, times[third], times[third + 200])

    def check_who(self, row, fact, recording):
        self.assertEqual((row["host"], row["cpu"]), (recording.host.name, fact.cpu), row)
        if row["utid"] is None and not recording.must_know(fact):
            return
        if recording.names_threads or fact.name == "sched_switch" or fact.old_tid != row["tid"]:
            self.assertEqual(row["tid"], fact.tid, (row, fact))
        self.utids.meet(row["utid"], fact.thread, row)
        if row["pid"] is not None or (self.knows_pids and fact.time > recording.facts[20].time):
            self.assertEqual(row["pid"], fact.thread.process.pid, (row, fact))
            self.upids.meet(row["upid"], fact.thread.process, row)
        if row["procname"] is not None or fact.time > recording.first_switch[fact.cpu]:
            self.assertEqual(row["procname"], fact.procname, (row, fact))

    def check_events(self, rows, times):
        wanted = [time for time in sorted(self.facts) if times[0] <= time <= times[1]]
        self.assert_same_list([row["time"] for row in rows], wanted)
        for row in rows:
            self.check_who(row, *self.facts[row["time"]])

    def alive(self, times):
        threads = [thread for recording in self.recordings for thread in recording.host.threads]
        return {t for t in threads if (t.begin or 0) <= times[1] and (t.end or times[0]) >= times[0]}

    def check_threads(self, rows, times):
        self.assertEqual(len({row["utid"] for row in rows}), len(rows))
        listed = {
            self.utids.objects[r["utid"]]: r for r in rows if r["tid"] and r["utid"] in self.utids.objects
        }
        unseen = [row for row in rows if row["tid"] and row["utid"] not in self.utids.objects]
        self.assertLessEqual(set(listed), self.alive(times))
        self.assertLessEqual(len(listed) + len(unseen), len(self.alive(times)), unseen)
        shown = {fact.thread for fact, _ in self.facts.values() if fact.time <= times[1]}
        self.assertLessEqual(self.alive(times) & shown & set(self.utids.numbers), set(listed))
        for thread, row in listed.items():
            ends = [time for time in (thread.exit, thread.end) if time and time <= times[1]]
            self.assertEqual((row["begin"], row["end"]), (thread.begin, ends[-1] if ends else None), row)
            if row["upid"] is not None:
                self.upids.meet(row["upid"], thread.process, row)
            if times == ALWAYS and thread.old_tid is None:
                self.assertEqual((row["tid"], row["procname"]), (thread.tid, thread.name))

    def check_processes(self, rows, times):
        self.assertEqual(len({row["upid"] for row in rows}), len(rows))
        alive = Counter(thread.process for thread in self.alive(times))
        if self.knows_pids:
            self.assertEqual(len([row for row in rows if row["pid"]]), len(alive))
        for row in rows:
            if row["pid"] and (process := self.upids.objects.get(row["upid"])):
                self.assertEqual((row["pid"], row["begin"]), (process.pid, process.begin), row)
                ends = [t.end or t.exit or ALWAYS[1] + 1 for t in process.threads]
                if times == ALWAYS and self.knows_pids:
                    self.assertEqual(row["end"], max(ends) if max(ends) <= times[1] else None, row)
                if self.knows_pids:
                    self.assertEqual(row["threads"], alive[process], row)

    def check_spans(self, rows, times, are_whole):
        got = {row["time"]: row for row in rows}
        self.assertEqual(len(got), len(rows))
        for recording in self.recordings:
            for span, duration, depth, own, is_whole in recording.spans(times):
                if is_whole != are_whole:
                    continue
                row, is_told = got.pop(span.begin.time, None), recording.must_know(span.begin)
                self.assertTrue(row or not is_told, span)
                if not row:
                    continue
                self.check_who(row, span.begin, recording)
                self.assertEqual(row["name"], span.name)
                if span.begin.thread.is_exiting_at(times[1]):
                    continue
                self.assertEqual(row["duration"], duration, span)
                if recording.must_know(span.outermost().begin):
                    self.assertEqual((row["depth"], row["self"]), (depth, own), (row, span))
                self.assertLessEqual(span.begin.fields.items(), json.loads(row["begin_fields"]).items())
        self.assertEqual(got, {})

    def check_cpu(self, trace, options, times):
        totals, whole = Counter(), 0
        for recording in self.recordings:
            own, elapsed = recording.cpu_times(times)
            totals += own
            whole += len(recording.host.idle) * max(elapsed, 0)
        idle = sum(time for thread, time in totals.items() if not thread.tid)
        rows = self.table(trace, "cpu_time", *options)
        got = {
            self.utids.objects.get(r["utid"], r["tid"]): r["duration"]
            for r in rows
            if r["kind"] == "thread" and r["duration"]
        }
        known = {t if t in self.utids.numbers else t.tid: time for t, time in totals.items() if t.tid}
        self.assertEqual(got, known)
        self.assertEqual(sum(row["duration"] for row in rows if row["kind"] == "idle"), idle)
        if len(self.recordings) == 1:
            self.assertEqual(sum(row["duration"] for row in rows), whole)
        by_process = Counter()
        for thread, time in totals.items():
            by_process[self.upids.numbers.get(thread.process)] += time if thread.tid else 0
        rows = self.table(trace, "process_cpu_time", *options)
        if self.knows_pids:
            got = Counter()
            for row in rows:
                got[row["upid"] if row["upid"] in self.upids.objects else None] += row["duration"] * (
                    row["kind"] == "process"
                )
            self.assertEqual(+got, +by_process)

    def check_conditions(self, trace, begin, end):
        """A condition on time seeks, and must give the rows that a scan does."""
        for name in ("events", "spans", "open_spans"):
            wanted = [row for row in self.table(trace, name) if begin <= row["time"] <= end]
            self.assert_same_list(self.table(trace, name, where=f"time BETWEEN {begin} AND {end}"), wanted)
        query = "SELECT time, duration, name, self, utid, tid, pid, procname FROM spans"
        wanted = [row for row in self.rows(trace, query) if begin <= row[0] <= end]
        self.assert_same_list(self.rows(trace, f"{query} WHERE time BETWEEN {begin} AND {end}"), wanted)

    def each_host(self, check):
        for seed in SEEDS:
            with self.subTest(seed=seed):
                check(simulate(seed))

    def test_a_kernel_with_no_contexts(self):
        self.each_host(lambda host: self.check(Recording(host)))

    def test_a_kernel_in_two_channels_with_local_ids(self):
        self.each_host(lambda host: self.check(Recording(host, ("vtid", "vpid"), channels=2)))

    def test_a_kernel_with_every_context(self):
        self.each_host(lambda host: self.check(Recording(host, EVERY_CONTEXT)))

    def test_programs_beside_their_kernel(self):
        self.each_host(lambda host: self.check(Recording(host, programs=("vtid", "vpid", "procname"))))

    def test_programs_that_name_their_namespace(self):
        self.each_host(lambda host: self.check(Recording(host, programs=("vtid", "pid_ns"))))

    def test_programs_with_only_a_vtid(self):
        self.each_host(lambda host: self.check(Recording(host, programs=("vtid",))))

    def test_programs_with_no_context(self):
        self.each_host(lambda host: self.check(Recording(host, ("tid",), programs=())))

    def test_interrupts_do_not_nest_in_spans_of_no_known_thread(self):
        self.check(Recording(simulate(1), ("tid",), programs=()))

    def test_perf_in_a_container_with_a_tid_that_is_the_same_outside(self):
        self.check(PerfRecording(simulate(2), namespace=1), knows_pids=False)

    def test_perf_in_a_container_whose_first_thread_exits_early(self):
        self.check(PerfRecording(simulate(9), namespace=1), knows_pids=False)

    def test_perf(self):
        self.each_host(lambda host: self.check(PerfRecording(host), knows_pids=False))

    def test_perf_in_a_container(self):
        self.each_host(lambda host: self.check(PerfRecording(host, namespace=1), knows_pids=False))

    def test_programs_in_containers_beside_perf_on_the_host(self):
        def check(host, contexts):
            recording = PerfRecording(host)
            recording.traces[f"{host.name}/ust"] = lttng_programs(host, contexts, no_harm)
            rows = {row["time"]: row for row in self.table(self.write(recording), "events")}
            facts = [f for f in host.facts if is_of_program(f) and f.time > recording.first_switch[f.cpu]]
            untranslated = [fact for fact in facts if rows[fact.time]["tid"] != fact.tid]
            self.assertLess(len(untranslated), len(facts) / 50)
            for fact in untranslated:
                self.assertIn(rows[fact.time]["tid"], (None, fact.thread.vtid), fact)

        self.each_host(lambda host: check(host, ("vtid", "pid_ns")))
        self.each_host(lambda host: check(host, ("vtid", "vpid", "procname")))

    def test_an_exec_by_a_second_thread_that_only_perfs_own_records_tell(self):
        made = Samples()
        made.name(7, "old")
        made.chain(7, 0x10)
        made.sideband(7, made.pack("IIIIQ", 7, 7, 8, 7, made.now()), made.now())
        made.sideband(4, made.pack("IIIIQ", 7, 1, 7, 1, made.now()), made.now())
        made.name(7, "new", is_exec=True)
        made.chain(7, 0x10)
        trace = made.write(self)
        self.assertEqual(self.rows(trace, "SELECT pid, procname, threads FROM processes"), [(7, "new", 2)])
        query = "SELECT tid, procname, begin, end FROM threads ORDER BY begin"
        self.assertEqual(self.rows(trace, query), [(7, "old", None, 40), (7, "new", 30, None)])

    def test_a_thread_that_only_an_ordinary_event_shows_before_a_range_or_a_cut(self):
        layout, cut = Layout("ust", has_tids=True), self.folder() / "cut"
        events = [layout.event(time, "note", tid) for time, tid in enumerate((1, 2, 1, 1, 1), 1)]
        trace = self.trace(layout.metadata(), stream=layout.packet(events))
        late, query = ("--begin", "0.000000004"), "SELECT tid FROM threads ORDER BY tid"
        self.ask("convert", trace, "-w", cut, *late)
        self.assertEqual(self.rows(trace, query, *late), [(1,), (2,)])
        self.assertEqual(self.rows(cut, query), [(1,), (2,)])

    def test_a_range_within_the_exit_of_a_thread(self):
        other = Recording(simulate(100, number=1), programs=("vtid", "vpid"))
        self.check(Recording(simulate(28), programs=("vtid", "pid_ns")), other)

    def test_several_hosts(self):
        def check(host):
            other = Recording(simulate(100, number=1), programs=("vtid", "vpid"))
            self.check(Recording(host, programs=("vtid", "pid_ns")), other)

        self.each_host(check)


class Losses(TruthCase):
    """What is lost makes answers unknown, and never wrong."""

    def check(self, recording):
        trace, facts = self.write(recording), {fact.time: fact for fact in recording.facts}
        events, threads = self.table(trace, "events"), {}
        kept, confused = {row["time"] for row in events}, set()
        lost = [fact for fact in recording.facts if fact.time not in kept]
        unannounced = {f.subject for f in lost if f.name in ("sched_process_fork", "sched_process_exec")}
        # An execve() gives a thread its leader's tid, which shows only if the leader is known to have gone.
        gone = {
            f.thread for f in lost if f.name == "sched_process_exit" or f.fields.get("prev_state") in (16, 32)
        }
        unannounced |= {
            f.thread for f in recording.facts if f.old_tid and gone & set(f.thread.process.threads)
        }
        untied = {f.subject.process for f in lost if f.name == "lttng_statedump_process_pid_ns"}
        known = [row for row in events if row["tid"] is not None]
        self.assertGreater(len(known), 0.5 * len(events))
        for row in known:
            fact = facts[row["time"]]
            if fact.thread in unannounced:
                # Nothing tells it from the thread that had its ids before.
                self.assertTrue(row["tid"] in (fact.tid, fact.old_tid) or is_of_program(fact), (row, fact))
                confused.add(row["utid"])
                continue
            if fact.thread.process in untied and is_of_program(fact) and row["utid"] >= 2**52:
                # Nothing ties its ids to the host's, so it keeps those of its container.
                self.assertEqual(row["tid"], fact.vtid, (row, fact))
                continue
            self.assertIn(row["tid"], (fact.tid, fact.old_tid), (row, fact))
            self.assertIn(row["pid"], (None, fact.thread.process.pid), (row, fact))
            self.assertIn(row["procname"], (None, fact.procname), (row, fact))
            self.assertIs(threads.setdefault(row["utid"], fact.thread), fact.thread, (row, fact))
        truth = {span.begin.time: (span, duration) for span, duration, *_ in recording.spans(ALWAYS)}
        spans = self.table(trace, "spans")
        self.assertGreater(len(spans), 0.2 * len(truth))
        for row in spans:
            span, duration = truth[row["time"]]
            self.assertEqual((row["name"], row["duration"]), (span.name, duration), row)
        for row in self.table(trace, "open_spans"):
            self.assertLessEqual(row["duration"] or 0, truth[row["time"]][1], row)
        totals, rows = recording.cpu_times(ALWAYS)[0], self.table(trace, "cpu_time")
        for row in rows:
            if row["utid"] in threads and row["utid"] not in confused:
                self.assertLessEqual(row["duration"], totals[threads[row["utid"]]], row)
        times = [row["time"] for row in events if not is_of_program(facts[row["time"]])]
        self.assertEqual(sum(row["duration"] for row in rows), 4 * (times[-1] - times[0]))

    def each_loss(self, record):
        for seed in SEEDS:
            for harm in harms(seed):
                with self.subTest(seed=seed, harm=harm.__name__):
                    self.check(record(simulate(seed), harm))

    def test_a_kernel_with_no_contexts(self):
        self.each_loss(lambda host, harm: Recording(host, harm=harm))

    def test_a_kernel_in_two_channels_with_every_context(self):
        self.each_loss(lambda host, harm: Recording(host, EVERY_CONTEXT, channels=2, harm=harm))

    def test_programs_that_name_their_namespace(self):
        self.each_loss(lambda host, harm: Recording(host, programs=("vtid", "pid_ns"), harm=harm))

    def test_a_program_that_lacks_the_first_packet_of_a_cpu(self):
        self.check(Recording(simulate(5), programs=("vtid", "pid_ns"), harm=harms(5)[0]))

    def test_a_container_is_not_given_the_events_of_the_thread_that_holds_the_cpu(self):
        self.check(Recording(simulate(6), programs=("vtid",), harm=harms(6)[0]))

    def test_a_thread_that_no_switch_shows_changes_no_utid(self):
        self.check(Recording(simulate(15), EVERY_CONTEXT, channels=2, harm=harms(15)[0]))

    def test_a_process_outlasts_an_exec_that_shows_late(self):
        self.check(Recording(simulate(17), programs=("vtid", "pid_ns"), harm=harms(17)[1]))

    def test_a_vtid_may_be_of_a_thread_whose_fork_was_lost(self):
        for seed in (16, 17, 19, 28):
            self.check(Recording(simulate(seed), programs=("vtid",), harm=harms(seed)[0]))

    def test_programs_with_only_a_vtid(self):
        self.each_loss(lambda host, harm: Recording(host, programs=("vtid",), harm=harm))


class SystemCalls(TruthCase):
    def test_an_exit_and_a_childs_return_lack_nothing(self):
        calls = [(5, "entry", "clone", 0), (6, "exit", "clone", 0), (5, "exit", "clone", 6)]
        calls += [
            (6, "entry", "exit", 0),
            (7, "exit", "clone", 8),
            (5, "entry", "read", 0),
            (8, "exit", "exit", 0),
        ]
        for is_numbered in (False, True):
            made, events = Layout(env={"machine": "x86_64"}), []
            for time, (tid, side, call, ret) in enumerate(calls):
                name = (
                    f"raw_syscalls:sys_{side.replace('entry', 'enter')}"
                    if is_numbered
                    else f"syscall_{side}_{call}"
                )
                events.append(made.event(10 * time, name, common_pid=tid, id=SYSCALLS[call], ret=ret))
            made.event(0, "syscall_exit_read", common_pid=0)
            trace = self.trace(made.metadata(), stream=made.packet(events))
            report = json.loads(self.ask("spans", trace, "--json"))
            self.assertEqual((report["unmatched_begins"], report["unmatched_ends"]), (1, 2))
            rows = self.rows(trace, "SELECT name, duration FROM open_spans ORDER BY time")
            self.assertEqual(rows, [("syscall:exit", 0), ("syscall:read", 10)])

    def test_a_return_from_a_signal_ends_without_its_number(self):
        made = Layout(env={"machine": "x86_64"})
        events = [
            made.event(10, "raw_syscalls:sys_enter", common_pid=5, id=15),
            made.event(30, "raw_syscalls:sys_exit", common_pid=5, id=-1),
        ]
        trace = self.trace(made.metadata(), stream=made.packet(events))
        self.assertEqual(self.rows(trace, "SELECT name, duration FROM spans"), [("syscall:rt_sigreturn", 20)])
