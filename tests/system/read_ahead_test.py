"""Analyses answer alike, and give the same notices, whether or not a second thread reads ahead."""

import functools
import random

from bt2_answers import seconds
from handmade import TraceCase, runnel
from made_kernel import Layout, Machine
from made_recordings import write_traces

QUESTIONS = (
    ("spans", "--json"),
    ("sched", "--json"),
    ("sql", "-q", "SELECT * FROM spans"),
    ("sql", "-q", "SELECT * FROM thread_states"),
)


@functools.cache
def machine():
    """It has enough events for several jobs."""
    return Machine(1, 70_000, has_wake_ups=True)


def lose_some(stream, sequence, events):
    roll = random.Random(f"{stream} {sequence}").random()
    return None if roll < 0.03 else events[:-5] if roll < 0.06 and len(events) > 5 else events


class ReadAhead(TraceCase):
    def assert_alike(self, files, *options, status=0, questions=QUESTIONS):
        """Returns the last question's result."""
        trace = write_traces(self.folder(), t=files)
        for question in questions:
            alone, helped = (runnel(*question, trace, *options, "-j", jobs) for jobs in ("1", "2"))
            self.assertEqual((alone.returncode, helped.returncode), (status, status), helped.stderr[-500:])
            self.assertTrue(alone.stdout == helped.stdout, question)
            self.assertTrue(alone.stderr == helped.stderr, question)
        return helped

    def test_a_whole_trace_gives_the_true_spans(self):
        query = "SELECT count(*), sum(duration) FROM spans WHERE name GLOB 'syscall:*'"
        done = self.assert_alike(machine().files(), questions=(*QUESTIONS[:2], ("sql", "-q", query)))
        spans = machine().spans
        self.assertEqual(done.stdout.split()[-2:], [b"%d" % len(spans), b"%d" % sum(s[1] for s in spans)])

    def test_losses(self):
        done = self.assert_alike(machine().files(channels=2, harm=lose_some))
        self.assertIn(b"discarded", done.stderr)

    def test_a_range_and_a_limit(self):
        files, facts = machine().files(), machine().facts
        self.assert_alike(files, "-b", seconds(facts[20_000].time), "-e", seconds(facts[50_000].time))
        self.assert_alike(files, "--limit", "45001", questions=QUESTIONS[:2])

    def test_damage_and_a_cut_file(self):
        files = machine().files()
        data = bytearray(files["channel_1"])
        data[len(data) // 2 : len(data) // 2 + 300] = b"\xff" * 300
        files |= {"channel_1": bytes(data), "channel_2": files["channel_2"][:-100_001]}
        self.assert_alike(files, status=1, questions=QUESTIONS[:2])

    def test_classes_that_come_late_and_many_notices_in_a_row(self):
        layout = Layout(has_tids=True)
        calls = [
            [
                layout.event(10 * n + 1, f"syscall_entry_c{n // 100}", vtid=5),
                layout.event(10 * n + 4, f"syscall_exit_c{n // 100}", vtid=5),
                layout.event(10 * n + 5, f"syscall_exit_c{n // 100}", vtid=6),
            ]
            for n in range(1000)
        ]
        # Packets 500 to 799 hold one event of no class, so each gives a notice and no event.
        packets = [[(10 * n + 1, b"\xff" + bytes(16))] if 500 <= n < 800 else calls[n] for n in range(1000)]
        data = b"".join(layout.packet(events, sequence=n) for n, events in enumerate(packets))
        question = ("sql", "-q", "SELECT count(*), sum(duration) FROM spans")
        done = self.assert_alike({"metadata": layout.metadata(), "s": data}, status=1, questions=[question])
        self.assertEqual(done.stdout.split()[-2:], [b"700", b"2100"])
