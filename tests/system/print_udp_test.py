"""Reading udp:// directly. The receiver's own tests cover what the network does to datagrams."""

import socket
from concurrent.futures import ThreadPoolExecutor

from laid_packets import Format
from recording import TRACED, run
from streaming import METADATA, UNTIL_STOPPED, StreamingTest, packet, send_at_once


class Udp(StreamingTest):
    def listen(self, *words):
        reader = self.start(*words, "udp://127.0.0.1:0")
        reader.await_message("listening on")
        return reader, reader.messages.split()[2]

    def test_two_programs_are_merged_in_time(self):
        reader, url = self.listen("--format=jsonl", UNTIL_STOPPED)
        with ThreadPoolExecutor() as pool:
            for done in pool.map(lambda _: run(TRACED, "burst", 2, 100, output=url), range(2)):
                self.assertEqual(done.returncode, 0, done.stderr)
        self.assertEqual(reader.interrupt(), 0, reader.messages)
        self.assertEqual(len(reader.lines), 400)
        self.assertEqual(reader.times, sorted(reader.times))
        self.assertEqual({each["stream"].split("/")[0] for each in reader.events}, {"sender-1", "sender-2"})
        self.assert_quiet(reader)

    def test_plain_packets_lost_repeated_and_out_of_order(self):
        (self.work / "metadata").write_bytes(METADATA)
        reader, url = self.listen("--format=jsonl", "--metadata", self.work / "metadata")
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as board:
            send_at_once(
                reader.process, url, board, [packet(number, [number + 1]) for number in (0, 2, 1, 1, 5)]
            )
        reader.await_lines(4)
        self.stop(reader, [1, 2, 3, 6])
        self.assertEqual(reader.messages.count("warning"), 1, reader.messages)
        self.assertIn("2 packets did not arrive", reader.messages)

    def send_plain(self, packets):
        (self.work / "metadata").write_text(Format().metadata())
        reader, url = self.listen("--format=jsonl", "--metadata", self.work / "metadata")
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as board:
            send_at_once(reader.process, url, board, packets)
        reader.await_lines(len(packets))
        self.assertEqual(reader.interrupt(), 0, reader.messages)
        self.assertEqual(sorted(reader.times), list(range(1, len(packets) + 1)))
        return reader

    def test_cpus_that_share_the_link_and_a_thread_that_migrates(self):
        for cpus_per_number in (3, 1):
            packets = [Format().packet(k // cpus_per_number, [(k + 1, k)], cpu=k % 3) for k in range(12)]
            self.assert_quiet(self.send_plain(packets))

    def test_another_packet_with_a_number_that_is_waiting_is_no_repeat(self):
        self.send_plain([Format().packet(number, [(k + 1, k)]) for k, number in enumerate((0, 2, 2))])

    def test_a_flood_of_one_fault_hides_no_other(self):
        reader, url = self.listen("count")
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as stranger:
            send_at_once(reader.process, url, stranger, [b"noise"] * 60 + [b"rnlU\x09" + bytes(40)])
        self.assertEqual(reader.interrupt(), 0)
        self.assertRegex(reader.messages, "not from librunnel-rt.*\n.*format version 9.*\n.*ignored 59 more")

    def test_convert(self):
        converter, url = self.listen("convert", "-w", self.work / "out", "--limit=50")
        run(TRACED, "burst", 1, 100, output=url)
        self.assertEqual(converter.wait(), 0, converter.messages)
        self.assertEqual(self.finished("count", self.work / "out").lines, [b"50\n"])
