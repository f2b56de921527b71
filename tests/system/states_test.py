"""Thread states, `runnel sched` and `runnel why`, against a simulated host and made-up schedules."""

import itertools
import json
import os
import random
from collections import Counter

from bt2_answers import Questions, seconds
from handmade import TraceCase, runnel
from made_kernel import Layout
from made_linux import Linux
from made_recordings import is_of_program, lttng_kernel, perf, perf_event, write_traces
from state_truth import States

SEEDS = range(int(os.environ.get("RUNNEL_SEEDS", "2")))
ALWAYS = (0, 2**62)
ROWS = "SELECT time, duration, state, coalesce(waker_tid, -1) AS waker, coalesce(cause, '') AS cause"
MS = 1_000_000


def range_options(times):
    return [] if times == ALWAYS else ["-b", seconds(times[0]), "-e", seconds(times[1])]


class StateCase(Questions, TraceCase):
    def select(self, trace, query, *options):
        text = self.ask("sql", trace, "--format", "jsonl", "-q", query, *options)
        return [tuple(json.loads(line).values()) for line in text.splitlines()]

    def states(self, trace, *options):
        return sorted(self.select(trace, f"{ROWS} FROM thread_states", *options))

    def assert_same(self, found, wanted, about=None):
        """unittest takes minutes to show how two long lists differ."""
        for pair in itertools.zip_longest(found, wanted):
            self.assertEqual(*pair, about)

    def report(self, *words):
        return json.loads(self.ask(*words, "--json"))


class Simulated(StateCase):
    def recordings(self):
        for seed in SEEDS:
            host = Linux(seed, 2500)
            kernel = States(host, [f for f in host.facts if not is_of_program(f)])
            yield host, kernel, write_traces(self.folder(), t=lttng_kernel(host, ("tid", "pid")))
            yield (
                host,
                States(host, list(filter(perf_event, host.facts))),
                write_traces(self.folder(), t=perf(host)),
            )

    def ranges(self, host):
        times = [fact.time for fact in host.facts]
        return ALWAYS, (times[len(times) // 3] + 1, times[len(times) // 2] + 1)

    def test_the_table_has_the_true_states(self):
        for host, truth, trace in self.recordings():
            for times in self.ranges(host):
                self.assert_same(self.states(trace, *range_options(times)), truth.table(*times))

    def test_sched_sums_the_table(self):
        for _, truth, trace in self.recordings():
            report, wanted = self.report("sched", trace), Counter()
            for _, duration, state, *_ in truth.table(*ALWAYS):
                wanted[state] += duration
            self.assertEqual({name: sum(row[name] for row in report["threads"]) for name in wanted}, wanted)
            waits = sorted((row[1] for row in truth.table(*ALWAYS) if row[2] == "runnable"), reverse=True)
            self.assertEqual([wait["duration"] for wait in report["worst"]], waits[:5])
            self.assertEqual((report["latency"]["count"], report["latency"]["max"]), (len(waits), waits[0]))

    def test_cpu_gives_the_time_in_interrupts(self):
        for host, _, trace in self.recordings():
            ended = [s for s in host.spans if s.end and s.name.startswith(("irq", "softirq", "timer"))]
            wanted = sum(span.end.time - span.begin.time for span in ended)
            self.assertEqual(self.report("cpu", trace)["interrupts"], wanted)

    def test_why_gives_the_true_path(self):
        for host, truth, trace in self.recordings():
            # Each thread had a tid of its own when it began, and some have taken their leader's since.
            tids = Counter(tid for tid, _ in {(fact.tid, fact.thread) for fact in host.facts})
            moved = {fact.thread for fact in host.facts if fact.tid != fact.thread.tid}
            for times in self.ranges(host):
                named = [t for t in host.threads if truth.clipped(t, *times)]
                busiest = sorted(named, key=lambda t: -len(truth.clipped(t, *times)))
                for thread in [t for t in busiest if tids[t.tid] == 1 and t not in moved][:3]:
                    rows = truth.clipped(thread, *times)
                    path = self.report("why", trace, "--tid", thread.tid, *range_options(times))["path"]
                    steps = [(s["time"], s["duration"], s["state"], s["cause"]) for s in path]
                    self.assert_same(steps, truth.path(thread, rows[0][0], rows[-1][1]))

    def test_losses_never_give_a_wrong_state(self):
        for seed, channels in itertools.product(SEEDS, (1, 2)):
            host, chance = Linux(seed, 2500), random.Random(seed)

            def harm(stream, sequence, events, chance=chance):
                return (
                    None
                    if sequence and len(events) == 60 and (chance.random() < 0.06 or sequence == 5)
                    else events
                )

            trace = write_traces(self.folder(), t=lttng_kernel(host, ("tid",), channels, harm))
            true_states = [s for s in host.states if s.thread.tid]
            found = runnel("sql", trace, "--format", "jsonl", "-q", f"{ROWS}, tid FROM thread_states").stdout
            rows = [json.loads(line) for line in found.splitlines()]
            known = [row for row in rows if row["state"] != "unknown"]
            self.assertLess(len(known), len(rows))
            self.assertGreater(len(known), len(rows) // 4)
            for row in known:
                self.assertTrue(any(self.covers(state, row) for state in true_states), row)

    @staticmethod
    def covers(state, row):
        return (
            state.state == row["state"]
            and (state.begin or 0) <= row["time"] <= (state.end or 2**62) - row["duration"]
            and row["waker"] in (-1, state.waker_tid)
            and row["cause"] in ("", state.cause)
        )

    def test_a_cut_has_the_states_of_its_original(self):
        for host, truth, trace in self.recordings():
            times = range_options(self.ranges(host)[1])
            thread = ["--tid", max(truth.rows, key=lambda t: len(truth.rows[t])).tid]
            for options in (times, times[:2], times[2:], thread, thread + times):
                self.ask("convert", trace, "-w", cut := self.folder() / "cut", *options)
                self.assert_same(self.states(cut), self.states(trace, *options), options)


class Schedule:
    """One stream of a kernel, or of an RTOS, with times in milliseconds."""

    def __init__(self, domain="kernel", **env):
        self.layout, self.events = Layout(domain, env=env), []

    def add(self, time, name, /, **fields):
        self.events.append(self.layout.event(int(time * MS), name, **fields))
        return self

    def switch(self, time, old, new, state=1):
        names = {"prev_comm": f"t{old}", "next_comm": f"t{new}"}
        return self.add(time, "sched_switch", prev_tid=old, prev_state=state, next_tid=new, **names)

    def wake(self, time, tid, name="sched_waking", target_cpu=0, flags=0):
        return self.add(time, name, tid=tid, comm=f"t{tid}", target_cpu=target_cpu, common_flags=flags)

    def write(self, folder):
        data = self.layout.packet(self.events)
        return write_traces(folder, t={"metadata": self.layout.metadata(), "channel_0": data})


class MadeUp(StateCase):
    def of(self, schedule, tid, columns="state"):
        query = f"SELECT {columns} FROM thread_states WHERE tid = {tid} ORDER BY time"
        return self.select(schedule.write(self.folder()), query)

    def test_prev_state_in_each_version(self):
        cases = {
            "3.4.0": {0: "preempted", 512: "preempted", 130: "blocked", 4: "sleeping"},
            "4.4.0": {2048: "preempted", 512: "sleeping", 1026: "sleeping", 2: "blocked"},
            "6.1.0": {256: "preempted", 4096: "preempted", 128: "sleeping", 64: "sleeping", 258: "blocked"},
        }
        for release, states in cases.items():
            for number, state in states.items():
                schedule = Schedule(kernel_release=release).switch(1, 5, 0, number).switch(2, 0, 5, 0)
                self.assertEqual(self.of(schedule, 5), [(state,)], (release, number))

    def test_flags_tell_of_an_interrupt(self):
        schedule = Schedule().switch(1, 5, 6).wake(2, 5, flags=8).switch(3, 6, 5, 0)
        schedule.add(4, "syscall_entry_nanosleep").switch(5, 5, 6).wake(6, 5, flags=8).switch(7, 6, 5, 0)
        rows = self.of(schedule.add(8, "syscall_exit_nanosleep"), 5, "state, waker_tid, cause, syscall")
        sleeps = [row[1:] for row in rows if row[0] == "sleeping"]
        self.assertEqual(sleeps, [(None, "irq", None), (None, "timer", "syscall:nanosleep")])

    def test_the_waker_of_a_thread_that_had_not_left_yet(self):
        schedule = Schedule().switch(1, 6, 5).add(2, "irq_handler_entry", irq=1, name="eth0").wake(3, 5)
        schedule.add(4, "irq_handler_exit", irq=1).switch(5, 5, 7).wake(6, 5, "sched_wakeup").switch(7, 7, 5)
        self.assertIn(("sleeping", None, "irq:eth0"), self.of(schedule, 5, "state, waker_tid, cause"))

    def test_a_thread_on_a_cpu_that_was_not_recorded(self):
        schedule = Schedule().switch(1, 5, 6).wake(2, 5).wake(3, 5, "sched_wakeup", 1).switch(90, 6, 5)
        self.assertEqual({row[0] for row in self.of(schedule, 5)}, {"sleeping", "unknown"})

    def test_a_thread_that_moves_to_or_from_such_a_cpu(self):
        for cpus, wanted in (((1, 0), [("unknown", 9)]), ((0, 1), [("preempted", 2), ("unknown", 7)])):
            schedule = Schedule().switch(1, 5, 6, 0)
            schedule.add(3, "sched:sched_migrate_task", pid=5, orig_cpu=cpus[0], dest_cpu=cpus[1])
            self.assertEqual(self.of(schedule.switch(10, 6, 5, 0), 5, f"state, duration / {MS}"), wanted)

    def test_no_wait_lasts_to_the_end_beside_such_a_cpu(self):
        schedule = Schedule().switch(1, 5, 6, 0).wake(2, 7, target_cpu=1).add(90, "tick")
        self.assertEqual(self.of(schedule, 5), [("unknown",)])

    def test_a_missing_switch_to_an_exiting_thread_is_no_exec(self):
        schedule = Schedule().switch(1, 6, 5).add(2, "sched_process_fork", child_tid=9, child_comm="t9")
        schedule.add(3, "sched_process_exit", tid=5, comm="t5").switch(4, 5, 6, 0)
        for time in range(5, 15, 2):
            schedule.switch(time, 6, 7).switch(time + 1, 7, 6)
        schedule.switch(20, 7, 8).switch(30, 5, 6, 32)
        query = "SELECT tid, count(*) FROM threads WHERE tid IN (5, 8) GROUP BY 1"
        self.assertEqual(self.select(schedule.write(self.folder()), query), [(5, 1), (8, 1)])

    def test_a_wait_behind_unknown_threads_is_not_blamed_on_the_known(self):
        schedule = Schedule().switch(1, 5, 6).wake(2, 5).switch(3, 6, 7, 0).switch(12, 8, 5, 0)
        trace = schedule.switch(13, 5, 6).write(self.folder())
        for words in (["sched"], ["why", "--tid", 5]):
            self.assertIn("t6 (6) 1.00 ms, unknown 9.00 ms", self.ask(*words, trace))

    def test_the_idle_time_of_all_cpus_is_one_holder(self):
        layout, streams = Layout(), {}
        for cpu in (0, 1):
            start, waking = (1 + 10 * cpu) * MS, {"tid": 5, "target_cpu": cpu}
            events = [layout.event(0, "sched_switch", prev_tid=7 + cpu, prev_state=1, next_tid=0)]
            events += [layout.event(start, "sched_wakeup", **waking)]
            events += [layout.event(start + 2 * MS, "sched_switch", prev_tid=0, prev_state=0, next_tid=5)]
            events += [layout.event(start + 3 * MS, "sched_switch", prev_tid=5, prev_state=1, next_tid=0)]
            streams[f"cpu{cpu}"] = layout.packet(events, cpu=cpu)
        done = runnel("why", "--tid=5", self.trace(layout.metadata(), **streams))
        self.assertIn("behind idle 4.00 ms\n", done.stdout.decode())

    def with_a_late_cpu(self, sequence):
        """Thread 5 is woken at 2 ms and next seen at 60 ms. The stream of CPU 1 begins at 50 ms."""
        schedule = Schedule().switch(1, 5, 6).wake(2, 5).switch(60, 6, 5, 0).switch(61, 5, 6).wake(62, 5)
        files = {"channel_0": schedule.layout.packet(schedule.switch(63, 6, 5, 0).events)}
        schedule.events = []
        files["channel_1"] = schedule.layout.packet(schedule.switch(50, 7, 8).events, 1, 1, sequence)
        return write_traces(self.folder(), t={"metadata": schedule.layout.metadata(), **files})

    def test_no_wait_lasts_through_the_time_that_a_snapshot_lacks_of_a_cpu(self):
        for sequence, longest in ((0, 58 * MS), (9, MS)):
            self.assertEqual(self.report("sched", self.with_a_late_cpu(sequence))["latency"]["max"], longest)

    def test_a_cut_has_the_states_before_a_run_on_a_late_cpu(self):
        schedule = Schedule().switch(1, 6, 7).switch(2, 7, 6)
        files = {"channel_0": schedule.layout.packet(schedule.add(70, "tick").events)}
        schedule.events = []
        files["channel_1"] = schedule.layout.packet(schedule.switch(50, 7, 8).events, 1, 1)
        trace = write_traces(self.folder(), t={"metadata": schedule.layout.metadata(), **files})
        self.ask("convert", trace, "-w", cut := self.folder() / "cut", "--tid", 7)
        self.assertEqual(self.states(cut, "--tid", 7)[0][:3], (MS, MS, "running"))
        self.assertEqual(self.states(cut, "--tid", 7), self.states(trace, "--tid", 7))

    def test_nothing_lasts_from_one_recording_to_the_next(self):
        folder = self.folder()
        Schedule().switch(1, 6, 5).switch(2, 5, 6).add(3, "tick").write(folder / "a")
        Schedule().add(100, "tock").switch(101, 7, 5).switch(102, 5, 7).write(folder / "b")
        usage = self.report("cpu", folder)
        self.assertEqual({row["tid"]: row["time"] for row in usage["threads"]}, {5: 2 * MS, 6: MS})
        rows = self.select(
            folder, f"SELECT state, duration / {MS} FROM thread_states WHERE tid = 5 ORDER BY time"
        )
        self.assertEqual(rows, [("running", 1), ("sleeping", 1), ("unknown", 98), ("running", 1)])
        self.ask("convert", folder, "-w", cut := self.folder() / "cut", "--tid", 5)
        self.assertIn((99 * MS, "unknown"), [row[1:3] for row in self.states(cut)])

    def test_a_block_request_of_a_followed_task_is_no_hang(self):
        for env, wanted in (({}, 8 * MS), ({"followed_tids": "5"}, None)):
            schedule = Schedule(**env).switch(1, 6, 5).add(2, "block_rq_issue", dev=1, sector=8, nr_sector=1)
            schedule.add(3, "block_rq_complete", dev=1, sector=99, nr_sector=1)
            trace = schedule.switch(10, 5, 6).write(self.folder())
            self.assertEqual(self.select(trace, "SELECT duration FROM open_spans"), [(wanted,)])

    def test_a_cut_knows_the_cpus_that_were_not_recorded(self):
        schedule = Schedule().switch(1, 5, 6).switch(2, 6, 7).wake(4, 5, target_cpu=1).switch(5, 7, 6)
        trace, times = schedule.switch(90, 6, 5).write(self.folder()), range_options((3 * MS, 80 * MS))
        self.ask("convert", trace, "-w", cut := self.folder() / "cut", *times)
        self.assertEqual(self.states(cut), self.states(trace, *times))

    def test_the_path_in_a_cut_goes_through_the_wakers_that_it_has(self):
        schedule = Schedule().switch(1, 7, 5).switch(2, 5, 6).wake(4, 5).switch(5, 6, 5, 0).switch(6, 5, 6)
        trace = schedule.wake(9, 5).switch(10, 6, 5, 0).switch(11, 5, 7).write(self.folder())
        for options, selection in ((range_options((MS, 8 * MS)),) * 2, (["--tid", "5,6"], [])):
            self.ask("convert", trace, "-w", cut := self.folder() / "cut", *options)
            path = self.report("why", trace, "--tid", 5, *selection)["path"]
            self.assertEqual([step["tid"] for step in path].count(6), 2)
            self.assertEqual(self.report("why", cut, "--tid", 5, *selection)["path"], path)
        self.ask("convert", trace, "-w", cut := self.folder() / "cut", "--tid", 5)
        self.assertIn(b"the path stops at those", runnel("why", cut, "--tid", "5").stderr)

    def test_threads_that_a_recording_does_not_follow(self):
        schedule = Schedule()
        for turn in range(100):
            schedule.switch(3 * turn + 1, 5, 6, 0).switch(3 * turn + 2, 6, 5 if turn % 20 else 100 + turn, 0)
        trace = schedule.switch(400, 5, 9).add(900, "tick").write(self.folder())
        self.assertEqual(self.of(schedule, 9), [("unknown",)])
        self.assertEqual({row["tid"] for row in self.report("cpu", trace)["threads"]}, {5, 6})

    def test_a_selection_by_process_tells_of_threads_whose_process_is_unknown(self):
        for child, is_told in (({}, True), ({"child_pid": 5}, False)):
            schedule = Schedule().switch(1, 7, 5).add(2, "sched_process_exec", tid=5, old_tid=5, filename="a")
            schedule.add(3, "sched_process_fork", child_tid=6, child_comm="t6", **child)
            done = runnel("cpu", schedule.switch(4, 5, 6).switch(5, 6, 5).write(self.folder()), "--pid", "5")
            self.assertEqual(
                (done.returncode, b"the process of 1 thread" in done.stderr), (0, is_told), done.stderr
            )

    def test_perf_tells_the_process_of_a_thread_before_its_first_event(self):
        schedule, own = Schedule(tracer_name="perf"), {"perf_tid": 6, "perf_pid": 6, "common_pid": 6}
        schedule.add(1, "perf_comm", pid=4, tid=5, comm="t5").add(2, "sched:sched_waking", **own, pid=5)
        schedule.add(3, "sched:sched_switch", **own, prev_pid=6, prev_state=1, next_pid=5)
        self.assertEqual(self.of(schedule, 5, "state, pid"), [("runnable", 4)])

    def test_an_rtos_tells_by_its_wake_ups(self):
        schedule = Schedule("ust")
        for time, name, tid in ((1, "in", 1), (2, "out", 1), (2, "in", 2), (3, "out", 2), (3, "in", 1)):
            schedule.add(time, f"thread_switched_{name}", thread_id=tid, name=f"t{tid}")
        schedule.add(4, "thread_ready", thread_id=2, name="t2").add(
            5, "thread_switched_out", thread_id=1, name="t1"
        )
        schedule.add(5, "thread_switched_in", thread_id=2, name="t2").add(6, "tick")
        self.assertEqual(self.of(schedule, 1), [("running",), ("preempted",), ("running",), ("unknown",)])
        wanted = [("running", None), ("sleeping", 1), ("runnable", None), ("running", None)]
        self.assertEqual(self.of(schedule, 2, "state, waker_tid"), wanted)

    def test_why_explains_the_slowest_span(self):
        schedule = Schedule().switch(1, 6, 5).add(2, "syscall_entry_read").wake(3, 6).switch(4, 5, 6)
        schedule.switch(5, 6, 7, 0).switch(15, 7, 6).wake(16, 5).switch(17, 6, 5).add(18, "syscall_exit_read")
        trace = schedule.add(19, "syscall_entry_read").add(20, "syscall_exit_read").write(self.folder())
        lines = self.ask("why", trace, "--name", "syscall:read").splitlines()
        self.assertTrue(lines[0].startswith("syscall:read in t5 (5): 16.0 ms from "), lines)
        self.assertEqual(" ".join(lines[3].split()), "62.5% 10.0 ms 1 t6 (6) preempted by t7 (7) 10.0 ms")

    def test_the_timeline_has_states_and_arrows(self):
        schedule = Schedule().switch(1, 5, 6).wake(3, 5).switch(4, 6, 5, 0).switch(6, 5, 6)
        records = json.loads(self.ask("export", schedule.write(self.folder()), "-w", "-"))["traceEvents"]
        names = {r["tid"]: r["args"]["name"] for r in records if r["name"] == "thread_name"}
        drawn = [(r["ph"], names[r["tid"]], r["ts"], r["name"]) for r in records if r.get("cat") == "wake-up"]
        self.assertEqual(
            drawn, [("s", "t6 6: state", 2000, "wake-up"), ("f", "t5 5: state", 2000, "wake-up")]
        )
        own = [(r["name"], r["dur"]) for r in records if r["ph"] == "X" and names[r["tid"]] == "t5 5: state"]
        self.assertEqual(own, [("sleeping", 2000), ("runnable", 1000), ("running", 2000)])

    def test_a_long_sleep_goes_through_a_file(self):
        schedule, rounds = Schedule().switch(1, 5, 6), 30_000
        for turn in range(rounds):
            old, new = (6, 7) if turn % 2 == 0 else (7, 6)
            schedule.wake(2 + 2 * turn, new).switch(3 + 2 * turn, old, new)
        trace = schedule.wake(2 + 2 * rounds, 5).switch(3 + 2 * rounds, 6, 5).write(self.folder())
        path = self.report("why", trace, "--tid", 5)["path"]
        self.assert_same(
            [step["time"] for step in path],
            [*(t * MS for t in range(1, 2 + 2 * rounds) if t % 4 != 2), (2 + 2 * rounds) * MS],
        )
        self.assertEqual({step["state"] for step in path}, {"running", "runnable"})

    def test_a_trace_without_a_scheduler_gets_the_commands_that_record_one(self):
        trace = Schedule().add(1, "tick").write(self.folder())
        for words in (["sched"], ["why", "--name", "*"], ["sql", "-q", "SELECT * FROM thread_states"]):
            result = runnel(*words, trace)
            self.assertEqual(result.returncode, 2)
            if "--name" not in words:
                self.assertRegex(result.stderr, b"lttng enable-event .* perf record")
