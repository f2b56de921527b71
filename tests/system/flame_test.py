"""Flame graphs of made-up traces whose stacks are known at every nanosecond."""

import random
from collections import Counter
from xml.etree import ElementTree

from bt2_answers import Questions
from handmade import TraceCase, runnel
from made_kernel import Layout
from made_programs import Samples, folded

SVG = "{http://www.w3.org/2000/svg}"


def between(begin, end):
    return "--begin", f"0.{begin:09}", "--end", f"0.{end:09}"


class Flame(Questions, TraceCase):
    def flame(self, trace, *options):
        return folded(self.ask("flame", trace, *options))

    def table(self, trace, name, *options):
        return dict(self.rows(trace, f"SELECT stack, sum(weight) FROM {name} GROUP BY stack", *options))


class Calls:
    """Two threads enter and leave functions at random. `truth` has (time, stack) for each nanosecond in one."""

    def __init__(self, seed):
        chance, stacks = random.Random(seed), {1: [], 2: []}
        self.layout, self.events, self.truth = Layout("ust", has_tids=True), [], []
        for name in "abc":
            self.layout.event(0, f"{name}_entry"), self.layout.event(0, f"{name}_exit")
        for time in range(1, 400):
            tid = chance.choice([1, 2, None] if time < 399 else [1])
            if tid and stacks[tid] and chance.random() < 0.45:
                self.events.append(self.layout.event(time, stacks[tid].pop() + "_exit", tid))
            elif tid:
                stacks[tid].append(chance.choice("abc"))
                self.events.append(self.layout.event(time, stacks[tid][-1] + "_entry", tid))
            self.truth += [(time, ";".join([f"tid {tid}", *stack])) for tid, stack in stacks.items() if stack]

    def weights(self, begin=0, end=399):
        return Counter(stack for time, stack in self.truth if begin <= time < end)


class Spans(Flame):
    def make(self, *packets):
        """Each packet is a list of (time, name), and has lost events before it."""
        layout = Layout("ust", has_tids=True)
        data = b"".join(
            layout.packet([layout.event(time, name, 1) for time, name in events], sequence=2 * i)
            for i, events in enumerate(packets)
        )
        return self.trace(layout.metadata(), stream=data)

    def test_random_calls_in_any_range(self):
        for seed in range(6):
            with self.subTest(seed):
                calls = Calls(seed)
                trace = self.trace(calls.layout.metadata(), stream=calls.layout.packet(calls.events))
                self.assertEqual(self.flame(trace), calls.weights())
                begin, end = sorted(random.Random(seed).sample(range(1, 399), 2))
                wanted, cut = calls.weights(begin, end), self.folder() / "cut"
                self.assertEqual(self.flame(trace, *between(begin, end)), wanted)
                self.assertEqual(self.table(trace, "stacks", *between(begin, end)), wanted)
                self.ask("convert", trace, "-w", cut, *between(begin, end))
                self.assertEqual(self.flame(cut), wanted)
                of_one = {stack: weight for stack, weight in calls.weights().items() if "tid 2" in stack}
                self.assertEqual(self.flame(trace, "--tid", "2"), of_one)

    def test_overlapping_spans_share_no_time(self):
        trace = self.make([(0, "a_begin"), (10, "b_begin"), (30, "a_end"), (70, "b_end")])
        self.assertEqual(self.flame(trace), {"tid 1;a": 10, "tid 1;a;b": 20, "tid 1;b": 40})

    def test_a_loss_invents_no_stack(self):
        before = [(0, "main_entry"), (10, "a_entry"), (20, "a_exit"), (30, "a_entry"), (35, "tick")]
        trace = self.make(before, [(100, "b_entry"), (110, "b_exit"), (120, "main_exit")])
        self.assertEqual(self.flame(trace), {"tid 1;main": 10, "tid 1;main;a": 10, "tid 1;[unknown];b": 10})
        self.assertIn(b"shown as [unknown]", runnel("flame", trace).stderr)

    def test_a_stack_is_cut_at_its_limit(self):
        names = ["a_entry"] * 1100 + ["a_exit"] * 1100
        trace = self.make(list(enumerate(names)))
        stacks = self.flame(trace)
        self.assertEqual((max(stack.count(";") for stack in stacks), sum(stacks.values())), (1023, 2199))
        self.assertIn(b"past a depth of 1024", runnel("flame", trace).stderr)

    def test_a_trace_with_no_stacks_says_what_to_record(self):
        trace = self.make([(1, "tick")])
        for options in ((), ("--off-cpu",)):
            self.assertRegex(
                self.ask("flame", trace, *options, status=2), "`perf record .*`lttng enable-event"
            )


class Chains(Flame):
    def test_kinds_of_sample_are_not_added_up(self):
        made = Samples("cpu-clock", "page-faults")
        for of in (0, 0, 1):
            made.chain(1, 0x20 + of, 0x10, of=of)
        trace = made.write(self)
        self.assertEqual(self.flame(trace), {"pid 1;0x10;0x20": 2})
        self.assertIn(b'only the samples of "cpu-clock"', runnel("flame", trace).stderr)
        self.assertEqual(self.flame(trace, "--event", "page-faults"), {"pid 1;0x10;0x21": 1})
        rows = self.rows(trace, "SELECT source, name, depth, weight, tid FROM stacks")
        self.assertEqual(rows, [("cpu-clock", "0x20", 2, 2, 1), ("page-faults", "0x21", 2, 1, 1)])

    def test_names_stay_text(self):
        made = Samples()
        made.name(1, "</g>;&\n\uffff<script>")
        made.chain(1, 0x10)
        trace, path = made.write(self), self.folder() / "a.svg"
        self.assertEqual(self.flame(trace), {"</g>:&\\n\uffff<script>;0x10": 1})
        self.ask("flame", trace, "-w", path)
        picture = ElementTree.parse(path)
        names = ("all", "</g>:&\\n\ufffd<script>", "0x10")
        titles = [title.text for title in picture.iter(SVG + "title")]
        self.assertEqual(titles, [f"{name} (1 sample, 100.00%)" for name in names])
        self.assertEqual(len(list(picture.iter(SVG + "script"))), 1)

    def test_frames_lie_side_by_side_on_their_callers(self):
        made = Samples()
        for chain in ([1], [2, 1], [3, 1], [3, 1]):
            made.chain(1, *chain)
        picture = ElementTree.fromstring(self.ask("flame", made.write(self), "--svg"))
        boxes = [
            [float(box.get(key)) for key in ("x", "width", "y")] for box in picture.iterfind(f"*/*/{SVG}rect")
        ]
        self.assertEqual(boxes[2:], [[12, 1176, 82], [12, 294, 64], [306, 588, 64]])


class OffCpu(Flame):
    def make(self, has_chains, lost_after=None):
        """Thread 1 reads from 10 to 70 and is away from 20 to 50. Thread 2 is away from 50 on."""
        layout = Layout(context={"callstack_user": []} if has_chains else None)

        def switch(time, leaving, entering):
            fields = {"prev_comm": f"t{leaving}", "prev_tid": leaving, "prev_state": 1}
            fields |= {"next_comm": f"t{entering}", "next_tid": entering}
            return layout.event_with(time, "sched_switch", {"callstack_user": [0x20 + leaving, 0x10]}, fields)

        def other(time, name):
            return layout.event_with(time, name, {"callstack_user": [0x10]}, {})

        events = [switch(5, 0, 1), other(10, "syscall_entry_read"), switch(20, 1, 2), other(30, "tick")]
        events += [switch(50, 2, 1), other(70, "syscall_exit_read"), other(90, "tick")]
        packets = [events[:lost_after], events[lost_after:]] if lost_after else [events]
        data = b"".join(layout.packet(part, sequence=2 * i) for i, part in enumerate(packets))
        return self.trace(layout.metadata(), stream=data)

    def test_a_sample_of_a_switch_gives_its_chain_to_the_record_that_follows(self):
        """The thread is away for 10 ns each time. Its second switch has no sample."""
        for name in ("sched:sched_switch", "context-switches", "cs:k"):
            made = Samples(name)
            made.attributes[0].has_switches = True
            for chain in ([2, 1], None, [3, 1]):
                if chain:
                    made.chain(4, *chain)
                made.sideband(14, b"", made.now(), tid=4, misc=1 << 13).sideband(14, b"", made.now(), tid=4)
            stacks = folded(runnel("flame", "--off-cpu", made.write(self)).stdout.decode())
            self.assertEqual(stacks, {"pid 4;0x1;0x2": 10, "pid 4": 10, "pid 4;0x1;0x3": 10}, name)

    def test_spans_and_chains(self):
        for has_chains, first, second in (
            (False, "t1;syscall:read", "t2"),
            (True, "t1;0x10;0x21", "t2;0x10;0x22"),
        ):
            trace = self.make(has_chains)
            self.assertEqual(self.flame(trace, "--off-cpu"), {first: 30, second: 40})
            self.assertEqual(self.table(trace, "off_cpu_stacks"), {first: 30, second: 40})
            self.assertEqual(self.flame(trace, "--off-cpu", *between(40, 60)), {first: 10, second: 10})
            self.assertEqual(self.flame(trace, "--off-cpu", "--tid", "1"), {first: 30})
            self.assertEqual(self.flame(trace, "--off-cpu", "--spans"), {"t1;syscall:read": 30, "t2": 40})

    def test_a_cut_has_the_waits_that_began_before_it(self):
        for has_chains, first, second in (
            (False, "t1;syscall:read", "t2"),
            (True, "t1;[unknown]", "t2;0x10;0x22"),
        ):
            self.ask("convert", self.make(has_chains), "-w", cut := self.folder() / "cut", *between(40, 60))
            self.assertEqual(self.flame(cut, "--off-cpu"), {first: 10, second: 10})

    def test_a_wait_across_a_loss_is_left_out(self):
        trace = self.make(False, lost_after=4)
        self.assertEqual(self.flame(trace, "--off-cpu"), {"t2": 40})
        self.assertIn(b"1 wait is left out", runnel("flame", trace, "--off-cpu").stderr)
