"""Files with so many packets that opening looks at only some of them."""

import json

from handmade import TraceCase, runnel
from laid_packets import Format
from small_traces import serials

COUNT, SIZE = 9000, 512


def moved(packets, source, target):
    packets = list(packets)
    packets.insert(target, packets.pop(source))
    return packets


class LargeFiles(TraceCase):
    def assert_same(self, got, wanted):
        """assertEqual() takes minutes to show how such long lists differ."""
        for one, other in zip(got, wanted, strict=True):
            self.assertEqual(one, other)

    def losses(self, trace, *options):
        report = json.loads(runnel("info", "--json", *options, trace).stdout)["losses"]
        return [sum(loss[key] for loss in report) for key in ("lost_packets", "discarded_events")]

    def test_a_misplaced_packet_is_no_loss_and_hides_none(self):
        form = Format()
        packets = [
            form.packet(k, [(1000 * k, k)], SIZE, discarded=5 * (k > 1040))
            for k in range(COUNT)
            if k not in (1020, 1021, 7000)
        ]
        for source, target in ((1000, 1001), (1000, 1100), (1100, 1000), (1019, 1050)):
            trace = self.trace(form.metadata(), s=b"".join(moved(packets, source, target)))
            for jobs in ("-j1", "-j3"):
                with self.subTest(source=source, target=target, jobs=jobs):
                    self.assertEqual(self.losses(trace, jobs), [3, 5])
                    self.assertEqual(len(self.read(trace, jobs)[0]), COUNT - 3)

    def test_a_misplaced_packet_does_not_move_narrow_times(self):
        form = Format(32, 16)
        trace = self.trace(form.metadata(), s=b"".join(moved(form.run(COUNT, size=SIZE), 1000, 1001)))
        events, said = self.read(trace)
        self.assert_same([event["time"] for event in events], range(0, 2000 * COUNT, 1000))
        self.assertNotIn("lost", said)

    def test_a_cpu_that_sends_one_packet(self):
        form = Format(has_stream_id=False)
        packets = form.run(COUNT, size=SIZE)
        packets.insert(1000, form.packet(0, [(1500, 10**6)], SIZE, cpu=1))
        events, said = self.read(self.trace(form.metadata(), link=b"".join(packets)))
        self.assert_same(serials(events), [0, 1, 10**6, *range(2, 2 * COUNT)])
        self.assertEqual(said, "")

    def test_counting_finds_what_printing_does(self):
        """`count` and `check` start from a sample of the headers, and must notice where that misleads."""
        form = Format(has_stream_id=False)
        plain = form.run(COUNT, size=SIZE)
        other_cpu = form.packet(0, [(1500, 10**6)], SIZE, cpu=1)
        files = {
            "plain": plain,
            "another CPU": [*plain[:1000], other_cpu, *plain[1000:]],
            "a misplaced packet": moved(plain, 1000, 1001),
            "a lost packet": plain[:8000] + plain[8001:],
        }
        for name, packets in files.items():
            trace = self.trace(form.metadata(), link=b"".join(packets))
            printed = runnel("print", trace)
            want = (printed.stdout.count(b"\n"), printed.stderr)
            for jobs in ("-j1", "-j3"):
                with self.subTest(name, jobs=jobs):
                    counted = runnel("count", jobs, trace)
                    self.assertEqual((int(counted.stdout), counted.stderr), want)
            self.assertEqual(json.loads(runnel("check", "--json", trace).stdout)["events"], want[0])
            self.assertEqual(runnel("count", "--limit", 5, trace).stdout, b"5\n")
