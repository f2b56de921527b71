"""The rules that pair events, each on a few events laid out by hand."""

import json
import random

from bt2_answers import Questions
from handmade import TraceCase, runnel
from made_kernel import Layout


class Rules(Questions, TraceCase):
    def make(self, *events, **shape):
        """Each event is a name, or a name and its fields. Their times are 10, 20 and so on."""
        made = Layout(**{"domain": "ust", "has_tids": True, **shape})
        pairs = [(event, {}) if isinstance(event, str) else event for event in events]
        data = made.packet([made.event(10 * i, name, **fields) for i, (name, fields) in enumerate(pairs, 1)])
        return self.trace(made.metadata(), stream=data)

    def check(self, trace, spans, unmatched=(0, 0), options=()):
        self.assertEqual(
            self.rows(trace, "SELECT name, time, time + duration, depth FROM spans", *options), spans
        )
        report = self.report("spans", trace, *options)
        self.assertEqual((report["unmatched_begins"], report["unmatched_ends"]), unmatched)

    def test_suffixes_nest_and_overlap(self):
        names = "a_entry b_enter b_exit c_begin a_exit c_end c_start c_end lone_start lone_exit c_end a_entry"
        wanted = [
            ("b", 20, 30, 1),
            ("a", 10, 50, 0),
            ("c_begin..c_end", 40, 60, 1),
            ("c_start..c_end", 70, 80, 0),
        ]
        self.check(self.make(*names.split()), wanted, (1, 1))

    def test_a_source_that_grows_has_the_same_rules(self):
        trace = self.make("a_begin", "lone_exit", "lone_start", "a_end", "last")
        report = self.report("spans", trace, "--follow", "--limit", "5")
        self.assertEqual(report, self.report("spans", trace))

    def test_each_thread_has_its_own(self):
        events = [
            ("a_begin", {"vtid": 1}),
            ("a_begin", {"vtid": 2}),
            ("a_end", {"vtid": 1}),
            ("a_end", {"vtid": 3}),
        ]
        self.check(self.make(*events), [("a", 10, 30, 0)], (1, 1))

    def test_a_long_jump_leaves_functions_unmatched(self):
        entry, leave = "lttng_ust_cyg_profile:func_entry", "lttng_ust_cyg_profile:func_exit"
        calls = [(entry, 1), (entry, 2), (entry, 2), (leave, 2), (leave, 1), (leave, 2)]
        trace = self.make(*((name, {"addr": address}) for name, address in calls))
        self.check(trace, [("0x2", 30, 40, 2), ("0x1", 10, 50, 0)], (1, 1))

    def test_system_calls_of_old_tracers_do_not_nest(self):
        trace = self.make("sys_open", "sys_read", "exit_syscall", "exit_syscall", domain="kernel")
        self.check(trace, [("syscall:read", 20, 30, 0)], (1, 1))

    def test_perfs_two_records_of_a_call_must_have_one_number(self):
        def raw(side, number):
            return f"raw_syscalls:sys_{side}", {"id": number, "perf_tid": 5}

        def named(side):
            return f"syscalls:sys_{side}_read", {"_syscall_nr": 0, "perf_tid": 5}

        # The first call never returns, so the read after it is another call.
        events = [raw("enter", 1), named("enter"), named("exit")]
        events += [raw("enter", 0), named("enter"), raw("exit", 0), named("exit")]
        trace = self.make(*events, domain="kernel", has_tids=False, env={"tracer_name": "perf"})
        self.check(trace, [("syscall:read", 20, 30, 0), ("syscall:read", 40, 60, 0)], (1, 0))

    def test_interrupts_belong_to_the_cpu(self):
        events = [("softirq_entry", {"vec": 3}), ("irq_handler_entry", {"irq": 9, "name": "eth0"})]
        events += [("irq_handler_exit", {"irq": 9}), ("softirq_exit", {"vec": 3})]
        events += ["syscall_entry_read", "syscall_exit_read"]
        trace = self.make(*events, domain="kernel", has_tids=False)
        self.check(trace, [("irq:eth0", 20, 30, 1), ("softirq:NET_RX", 10, 40, 0)], (1, 1))

    def test_zephyr(self):
        def run(kind, thread):
            return f"thread_switched_{kind}", {"thread_id": thread, "name": f"t{thread}"}

        events = [
            run("in", 1),
            "mutex_lock_enter",
            run("out", 1),
            run("in", 2),
            "mutex_lock_enter",
            "isr_enter",
        ]
        events += [
            "isr_exit",
            "isr_enter",
            "isr_exit_to_scheduler",
            run("out", 2),
            run("in", 1),
            "mutex_lock_exit",
        ]
        trace = self.make(*events, has_cpus=False, has_tids=False)
        self.check(trace, [("isr", 60, 70, 0), ("isr", 80, 90, 0), ("mutex_lock", 20, 120, 0)], (1, 0))
        shares = [(row["procname"], row["time"]) for row in self.report("cpu", trace)["threads"]]
        self.assertEqual(shares, [("t2", 60), ("t1", 30)])

    def test_callbacks_are_named_before_the_range(self):
        events = [("ros2:rclcpp_callback_register", {"callback": 8, "symbol": "tick()"})]
        events += [(f"ros2:callback_{side}", {"callback": n}) for n in (8, 9) for side in ("start", "end")]
        wanted = [("callback:tick()", 20, 30, 0), ("callback:0x9", 40, 50, 0)]
        self.check(self.make(*events), wanted, options=["-b", "0.000000015"])

    def test_own_rules(self):
        events = [
            ("job_begin", {"id": 1, "vtid": 1}),
            ("job_begin", {"id": 2, "vtid": 1}),
            ("sent", {"to": "x"}),
        ]
        events += [("job_end", {"id": 1, "vtid": 2}), ("sent", {"to": "y"}), ("got", {"to": "x"})]
        trace = self.make(*events)
        self.check(trace, [("job", 10, 40, 0)], (1, 0), ["--span", "job_begin,job_end,id"])
        self.check(trace, [("sent..got", 30, 60, 0)], (3, 1), ["--span", "sent,got,to"])
        self.check(trace, [("sent..sent", 30, 50, 0)], (3, 2), ["--span", "sent,sent"])
        for rule, said in (("sent", "expected BEGIN,END"), ("sent,gott", '"got"'), ("sent,got,too", '"to"')):
            self.assertIn(said, self.ask("spans", trace, "--span", rule, status=2))

    def test_many_keys_at_once(self):
        keys = random.Random(1).sample(range(500), 500)
        trace = self.make(*(("a", {"k": key}) for key in range(500)), *(("b", {"k": key}) for key in keys))
        wanted = [("a..b", 10 * key + 10, 5010 + 10 * i, 0) for i, key in enumerate(keys)]
        self.check(trace, wanted, options=["--span", "a,b,k"])

    def test_begins_that_never_end_are_given_up(self):
        self.check(self.make(*["a_begin"] * 20000, "a_end"), [("a", 200000, 200010, 11807)], (19999, 0))

    def test_pairing_by_cpu_is_a_guess(self):
        done = runnel("spans", "--json", self.make("a_begin", "a_end", has_tids=False))
        self.assertEqual(json.loads(done.stdout)["spans"][0]["total"], 10)
        self.assertIn(b"record the context vtid", done.stderr)

    def test_percentiles_on_either_side_of_the_exact_count(self):
        draw = random.Random(2)
        for count, scale in ((1, 9), (4096, 30), (4097, 30), (6000, 7), (6000, 45)):
            made, events, time = Layout("ust", has_tids=True), [], 1
            durations = [int(2 ** draw.uniform(0, scale)) - 1 for _ in range(count)]
            for duration in durations:
                events += [made.event(time, "a_begin"), made.event(time := time + duration, "a_end")]
            (row,) = self.report("spans", self.trace(made.metadata(), stream=made.packet(events)))["spans"]
            self.assert_row(row, durations)

    def test_names_cannot_steer_a_terminal(self):
        events = [
            ("irq_handler_entry", {"irq": 1, "name": "\x1b[2J\x9b\n"}),
            ("irq_handler_exit", {"irq": 1}),
        ]
        trace = self.make(*events, host="é\x9b2J")
        self.assertIn("  host    é?2J\n", self.ask("info", trace))
        self.assertIn(r"irq:\x1b[2J\u009b\x0a", self.ask("spans", trace))
        self.assertEqual(self.report("spans", trace)["spans"][0]["name"], "irq:\x1b[2J\x9b\n")
