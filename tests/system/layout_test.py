"""Which packets make a stream, and in what order: copies, rings, CPUs that share a link, and time ranges."""

import json
import os
import subprocess
from itertools import pairwise

from handmade import TraceCase, runnel
from laid_packets import Format, index_of
from small_traces import serials

PLAIN = Format()


def join(packets):
    return b"".join(packets)


class Repeats(TraceCase):
    def read_together(self, *files, status=0):
        traces = [self.trace(PLAIN.metadata(), s=data) for data in files]
        events, said = self.read(traces[-1], *traces[:-1], status=status)
        return serials(events), said

    def test_two_conversions_give_both_in_order_and_in_silence(self):
        trace = self.trace(PLAIN.metadata(), s=join(PLAIN.run(50)))
        for one, other in (
            (["--event", "a"], ["--event", "b"]),
            (["--end", "0.000041"], ["--begin", "0.000042"]),
            (["--where", "serial < 20 || serial >= 70"], ["--where", "serial >= 20 && serial < 70"]),
        ):
            with self.subTest(one):
                out = self.folder()
                runnel("convert", trace, *one, "-w", out / "one")
                runnel("convert", trace, *other, "-w", out / "other")
                events, said = self.read(out)
                self.assertEqual((serials(events), said), (list(range(100)), ""))

    def test_snapshots_give_each_event_once(self):
        packets = PLAIN.run(12, size=128)
        shorter = PLAIN.packet(6, [(12000, 12)], 64)
        placeholder = PLAIN.packet(7, [], times=(13500, 13500))
        for why, files in {
            "the same packets": (packets[:8], packets[3:]),
            "one inside another": (packets, packets[3:5], packets[4:]),
            "a shorter version": ([*packets[:6], shorter], packets[3:]),
            "the shorter version last": (packets, [*packets[2:6], shorter]),
            "an empty last packet": ([*packets[:7], placeholder], packets[3:]),
            "filler": ([*packets[:6], shorter, bytes(500)], packets[3:]),
        }.items():
            with self.subTest(why):
                self.assertEqual(self.read_together(*map(join, files)), (list(range(24)), ""))

    def test_copies_are_read_once_beside_a_file_that_differs(self):
        other = [PLAIN.packet(k, [(2000 * k, 100 + k), (2000 * k + 1000, 200 + k)]) for k in range(4)]
        got, said = self.read_together(join(PLAIN.run(4)), join(other), join(PLAIN.run(4)))
        self.assertEqual((sorted(got), said), ([*range(8), *range(100, 104), *range(200, 204)], ""))

    def test_damage_is_not_dropped_with_a_repeat(self):
        packets = PLAIN.run(6)
        got, _ = self.read_together(join(packets), join(packets) + b"the rest of a lost packet", status=1)
        self.assertEqual(got, list(range(12)))


class Rings(TraceCase):
    def check_ring(self, form, packets, seam, step=1000):
        events, said = self.read(self.trace(form.metadata(), ring=join(packets[seam:] + packets[:seam])))
        self.assertEqual(serials(events), list(range(2 * len(packets))))
        self.assertEqual({b["time"] - a["time"] for a, b in pairwise(events)}, {step})
        self.assertNotIn("lost", said)

    def test_any_width_of_times_and_numbers(self):
        for time in (16, 32, 64):
            for bits in (8, 16, 64):
                for count, seam in ((2, 1), (9, 4), (300, 299), (300, 130)):
                    with self.subTest(time=time, bits=bits, count=count, seam=seam):
                        form = Format(time, bits, has_stream_id=False)
                        first = (1 << bits) - 3 if bits < 64 else 7
                        self.check_ring(form, form.run(count, first, (1 << 32) - 5000), seam)

    def test_packets_with_no_times_of_their_own(self):
        form = Format(32, 16, has_packet_times=False)
        self.check_ring(form, form.run(40, 65520), 25)

    def test_as_many_packets_as_numbers(self):
        form = Format(32, 8)
        self.check_ring(form, form.run(256, 77), 100)

    def test_a_large_ring(self):
        for time in (32, 64):
            form = Format(time, 16)
            even = form.run(9000, 60000)
            uneven = [
                form.packet(k, [(1000 * n, n) for n in (2 * k, 2 * k + 1)], 70 + k * k % 23)
                for k in range(9000)
            ]
            for packets in (even, uneven):
                with self.subTest(time=time, is_even=packets is even):
                    self.check_ring(form, packets, 4000)

    def test_a_restart_and_a_loss_are_no_ring(self):
        form = Format(32, 8)
        run = form.run(400)
        for why, packets in {
            "a restart": run[:6] + run[:9],
            "a restart, joined late": run[90:100] + run[:5],
            "a long loss": run[:150] + run[330:],
        }.items():
            with self.subTest(why):
                events, _ = self.read(self.trace(form.metadata(), s=join(packets)))
                self.assertEqual(serials(events)[::2], [2 * run.index(packet) for packet in packets])


class Cpus(TraceCase):
    def results(self, form, *words, **files):
        """The times and serials as they are given, and the tracer's losses: in a file, and in a pipe."""
        trace = self.trace(form.metadata(), **files)
        given = join(files.values()) if words else b""
        source = ["--metadata", trace / "metadata", *words] if words else [trace]

        def run(*command):
            return subprocess.run(
                [os.environ["RUNNEL"], *command, *source],
                input=given,
                capture_output=True,
                timeout=60,
                check=True,
            ).stdout

        events = [json.loads(line) for line in run("--format=jsonl").splitlines()]
        losses = json.loads(run("info", "--json"))["losses"]
        totals = [sum(loss[key] for loss in losses) for key in ("lost_packets", "discarded_events")]
        return [(event["time"], event["fields"]["serial"]) for event in events], totals

    def check_link(self, form, packets, events, losses):
        self.assertEqual(self.results(form, link=join(packets)), (sorted(events), losses))
        self.assertEqual(self.results(form, "-", link=join(packets)), (events, losses))
        self.assertEqual(self.results(form, "--follow", "-", link=join(packets)), (events, losses))
        trace, out = self.trace(form.metadata(), link=join(packets)), self.folder()
        for name, source in (("file", [trace]), ("pipe", ["--metadata", trace / "metadata", "-"])):
            command = [os.environ["RUNNEL"], "convert", *source, "-w", out / name]
            subprocess.run(command, input=join(packets), capture_output=True, timeout=60, check=True)
            report = json.loads(runnel("info", "--json", out / name).stdout)["losses"]
            totals = [sum(loss[key] for loss in report) for key in ("lost_packets", "discarded_events")]
            self.assertEqual(totals, losses if form.sequence else [0, losses[1]], name)

    def test_each_cpu_has_its_own_counters_and_clock(self):
        for form in (Format(), Format(32, 8, False), Format(32, 0, False), Format(64, 16, False, False)):
            packets, events = [], []
            for turn in range(40):
                for cpu in range(3):
                    if form.sequence and (turn, cpu) == (20, 1):
                        continue
                    start = (1 << 32) - 20_000 + 1000 * turn + cpu
                    pair = [(start, len(events)), (start + 900, len(events) + 1)]
                    discarded = (3, 0, 5)[cpu] * (turn > 4)
                    packets.append(form.packet(turn, pair, cpu=cpu, discarded=discarded))
                    events += pair
            with self.subTest(form):
                self.check_link(form, packets, events, [bool(form.sequence), 8])

    def test_cpus_whose_counters_are_the_links(self):
        packets, events = [], []
        for number in range(60):
            pair = [
                (1000 * (number // 2) + number % 2 + offset, 2 * number + offset % 7) for offset in (0, 897)
            ]
            if number != 31:
                packets.append(PLAIN.packet(number, pair, cpu=number % 2, discarded=4 * (number > 10)))
                events += pair
        self.check_link(PLAIN, packets, events, [1, 4])

    def test_a_thread_that_migrates_is_one_stream(self):
        for form in (Format(), Format(32, 8), Format(32, 0, False)):
            step = 300_000_000
            events = [(step * n, n) for n in range(120)]
            packets = [
                form.packet(k, events[2 * k : 2 * k + 2], cpu=k * k // 50 % 4, discarded=7 * (k > 5))
                for k in range(60)
            ]
            with self.subTest(form):
                self.check_link(form, packets, events, [0, 7])

    def test_a_cpu_that_starts_late(self):
        form = Format(has_stream_id=False)
        packets = form.run(6000)
        packets.insert(3001, form.packet(0, [(5_000_500, 20_000)], cpu=1))
        events, losses = self.results(form, link=join(packets))
        self.assertEqual((events, len(events), losses), (sorted(events), 12_001, [0, 0]))


class Ranges(TraceCase):
    def check_found(self, trace, time, serial):
        stamp = f"0.{time:09}"
        self.assertEqual(serials(self.read(trace, "--begin", stamp, "--end", stamp)[0]), [serial])

    def test_a_packet_out_of_place_in_a_large_file_with_a_stale_index(self):
        packets = PLAIN.run(9000, size=4096)
        index = index_of(packets)
        packets[1001], packets[2001] = packets[2001], packets[1001]
        trace = self.trace(PLAIN.metadata(), s=join(packets))
        (trace / "index").mkdir()
        (trace / "index/s.idx").write_bytes(index)
        self.check_found(trace, 2_002_000, 2002)

    def test_events_outside_their_packets_times(self):
        for time in (5500, 1_900_500):
            packets = PLAIN.run(1000, size=1024)
            packets[500] = PLAIN.packet(500, [(time, 7777)], 1024, times=(1_000_000, 1_001_000))
            self.check_found(self.trace(PLAIN.metadata(), s=join(packets)), time, 7777)

    def test_an_event_outside_its_packets_times_between_two_that_are_inside(self):
        for time in (5500, 1_900_500):
            packets = PLAIN.run(1000, size=1024)
            events = [(1_000_000, 1000), (time, 7777), (1_001_000, 1001)]
            packets[500] = PLAIN.packet(500, events, 1024, times=(1_000_000, 1_001_000))
            self.check_found(self.trace(PLAIN.metadata(), s=join(packets)), time, 7777)

    def test_a_large_stream_whose_packets_are_all_stamped_late(self):
        packets = [PLAIN.packet(k, [(1000 * k, k)], 8192, times=(1000 * k + 10**6,) * 2) for k in range(9000)]
        self.check_found(self.trace(PLAIN.metadata(), s=join(packets)), 4_000_000, 4000)

    def test_a_packet_that_outlasts_later_ones(self):
        packets = PLAIN.run(1000, size=1024)
        packets[3] = PLAIN.packet(3, [(6000, 6), (1_500_500, 7777)], 1024)
        self.check_found(self.trace(PLAIN.metadata(), s=join(packets)), 1_500_500, 7777)

    def test_rotated_files(self):
        packets = PLAIN.run(900, size=1024)
        trace = self.trace(
            PLAIN.metadata(), s_1=join(packets[:300]), s_2=join(packets[300:600]), s_0=join(packets[600:])
        )
        for serial in (0, 599, 600, 1500, 1799):
            self.check_found(trace, 1000 * serial, serial)
