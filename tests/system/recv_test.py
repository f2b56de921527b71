"""`runnel recv`, with the runtime and with plain packets, on loopback."""

import json
import os
import random
import re
import signal
import socket
import struct
from contextlib import suppress
from itertools import zip_longest
from unittest import mock

from lttng_daemon import wait_until
from recording import RUNNEL, SECONDS, TRACED, RecordingTest, Trace, run
from streaming import paused, send_at_once

PACKET, LAST_TALLIES, HEAD_BYTES = 1, 4, 24
SENT = {"mode": "block", "packet_size": 512}


def loopback_socket():
    result = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    result.bind(("127.0.0.1", 0))
    return result


def packet_facts(packet):
    """The pid, the stream, the sequence number and the number of events of one of the runtime's packets."""
    return tuple(
        struct.unpack_from(form, packet, at)[0]
        for form, at in [("<I", 72), ("<I", 4), ("<Q", 64), ("<I", 24)]
    )


def stored_packets(folder):
    """Those that have events, without their numbers."""
    for path in folder.glob("*/stream-*"):
        data = path.read_bytes()
        while data:
            pid, stream, _, events = packet_facts(data)
            if events:
                yield pid, stream, events
            data = data[struct.unpack_from("<I", data, 32)[0] // 8 :]


class BadNetwork:
    """Drops, repeats and shuffles datagrams, and notes every packet that it saw and that it passed on."""

    def __init__(self, drops):
        self.drops, self.chance = drops, random.Random(7)
        self.seen, self.passed, self.repeats = set(), set(), 0

    def batches(self, datagrams):
        for start in range(0, len(datagrams), 16):
            batch = [copy for each in datagrams[start : start + 16] for copy in self.copies(each)]
            self.chance.shuffle(batch)
            yield batch

    def copies(self, datagram):
        count = 0 if self.drops(datagram, self.chance) else self.chance.choice([1, 1, 1, 2])
        if datagram[5] == PACKET:
            facts = packet_facts(datagram[HEAD_BYTES:])
            self.seen.add(facts)
            self.passed.update([facts] * count)
            self.repeats += count == 2
        return [datagram] * count


class Receiving(RecordingTest):
    def listen(self, *options):
        self.receiver = self.start(RUNNEL, "recv", "udp://127.0.0.1:0", "-w", self.out, *options)
        self.url = self.receiver.stderr.readline().split()[-1]
        self.socket = self.enterContext(loopback_socket())

    def send(self, datagrams):
        send_at_once(self.receiver, self.url, self.socket, datagrams)

    def interrupt(self, status=0, number=signal.SIGINT):
        self.receiver.send_signal(number)
        messages = self.receiver.communicate(timeout=SECONDS)[1]
        self.assertEqual(self.receiver.returncode, status, messages)
        return messages


class Stopping(Receiving):
    def test_each_signal_ends_it_with_its_totals(self):
        self.addCleanup(signal.signal, signal.SIGHUP, signal.signal(signal.SIGHUP, signal.SIG_DFL))
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            self.listen("--force")
            self.assertIn("received 0 packets", self.interrupt(number=number))


class FromTheRuntime(Receiving):
    def datagrams_of_a_program(self):
        """They are few enough to wait in the socket until it has ended."""
        datagrams = []
        with loopback_socket() as trap, suppress(BlockingIOError):
            trap.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 20)
            self.succeed(TRACED, "burst", 2, 200, output=f"udp://127.0.0.1:{trap.getsockname()[1]}", **SENT)
            while True:
                datagrams.append(trap.recv(65536, socket.MSG_DONTWAIT))
        return datagrams

    def send_badly(self, drops, senders):
        turns = zip_longest(*(self.datagrams_of_a_program() for _ in range(senders)))
        network = BadNetwork(drops)
        self.listen()
        for batch in network.batches([datagram for turn in turns for datagram in turn if datagram]):
            self.send(batch)
        return network

    def check_accounts(self, network, senders):
        summary = self.interrupt().splitlines()[-1]
        lost = network.seen - network.passed
        lost_events = sum(facts[3] for facts in lost)
        self.assertTrue(lost)
        passed = [(pid, stream, events) for pid, stream, _, events in network.passed]
        self.assertEqual(sorted(stored_packets(self.out)), sorted(passed))
        losses = json.loads(self.succeed(RUNNEL, "info", "--json", self.out).stdout)["losses"]
        self.assertEqual(sum(loss["lost_packets"] for loss in losses), len(lost))
        self.succeed(RUNNEL, "check", self.out)
        self.assertEqual(
            list(map(int, re.findall(r"\d+", summary))),
            [len(network.passed), senders, len(lost), lost_events, network.repeats],
        )
        self.assertEqual(len(Trace(self.out).events) + lost_events, senders * 400)
        peer = self.succeed("babeltrace2", self.out)
        self.assertEqual(peer.stdout.count("\n") + lost_events, senders * 400)
        self.assertEqual(sum(map(int, re.findall(r"discarded (\d+) packet", peer.stderr))), len(lost))

    def test_every_packet_is_accounted_for_through_a_bad_network(self):
        network = self.send_badly(
            lambda datagram, chance: chance.random() < (0.2 if datagram[5] == PACKET else 0.1), 3
        )
        self.check_accounts(network, 3)

    def test_a_late_start(self):
        dropped = []
        network = self.send_badly(lambda datagram, _: len(dropped) < 15 and not dropped.append(datagram), 1)
        self.check_accounts(network, 1)

    def test_the_loss_of_the_last_packets_shows(self):
        network = self.send_badly(
            lambda datagram, _: datagram[5] == PACKET and packet_facts(datagram[HEAD_BYTES:])[2] > 9, 1
        )
        self.check_accounts(network, 1)

    def test_the_loss_of_only_the_first_packet_and_of_a_whole_stream(self):
        def drops(datagram, _):
            return datagram[5] == PACKET and packet_facts(datagram[HEAD_BYTES:])[1:3] < (1, 1)

        self.check_accounts(self.send_badly(drops, 1), 1)

    def test_the_rings_of_a_sender_that_crashed_are_named(self):
        self.listen("--idle=1.5")
        with mock.patch.dict(os.environ, TMPDIR=str(self.work)):
            sender = self.start(TRACED, "prompted", 1, 5, output=self.url)
            self.await_ready(sender)
            self.await_ready(sender, "\n")
            wait_until(lambda: any(self.out.glob("*/stream-0")), "the sender")
            sender.kill()
            self.assertIn("$TMPDIR/runnel-rings-*", self.receiver.communicate(timeout=SECONDS)[1])
            (rings,) = self.work.glob("runnel-rings-*")
            with loopback_socket() as trap:
                url = f"udp://127.0.0.1:{trap.getsockname()[1]}"
                self.assertIn(f"{rings}: an earlier", self.succeed(TRACED, "burst", output=url).stderr)
                self.assertEqual(self.succeed(TRACED, "burst", output=url).stderr, "")
        self.succeed(RUNNEL, "recover", rings, "-w", self.work / "recovered")
        self.assertEqual(Trace(self.work / "recovered").steps(), {0: list(range(5))})

    def test_packets_with_no_metadata_are_an_error(self):
        self.send_badly(lambda datagram, _: datagram[5] not in (PACKET, LAST_TALLIES), 1)
        self.assertIn("metadata never arrived", self.interrupt(1))

    def test_record_sends_and_recv_ends_when_idle(self):
        self.listen("--idle=300ms")
        with paused(self.receiver):
            self.succeed(RUNNEL, "record", "-w", self.url, "--", TRACED, "burst", 2, 100)
        self.assertEqual(self.receiver.wait(SECONDS), 0)
        self.assertEqual(self.peer_counts(self.out), (200, 0))
        self.assertEqual([path.name for path in self.out.iterdir()], ["sender-1"])

    def test_noise_and_too_many_senders_are_refused(self):
        self.listen("--max-senders=1")
        first = self.start(TRACED, "prompted", 1, 5, output=self.url)
        self.await_ready(first)
        self.await_ready(first, "\n")
        wait_until(lambda: any(self.out.glob("*/stream-0")), "the first sender")
        self.send([b"noise"] * 30)
        self.succeed(TRACED, "burst", output=self.url)
        self.send([b"rnlU\x09" + bytes(40)])
        first.communicate(timeout=SECONDS)
        messages = self.interrupt(1)
        for reason in ("not from librunnel-rt", "limit of 1 senders", "format version 9"):
            self.assertEqual(messages.count(reason), 1, messages)
        self.assertEqual([path.name for path in self.out.iterdir()], ["sender-1"])

    def test_refusals(self):
        for url in (
            "udp://:5400",
            "udp://127.0.0.1",
            "udp://127.0.0.1:65536",
            "udp://[::1",
            "127.0.0.1:5400",
        ):
            self.refuse(2, "expected an address and a port", "recv", url, "-w", self.out)
        with loopback_socket() as taken:
            self.refuse(2, "in use", "recv", f"udp://127.0.0.1:{taken.getsockname()[1]}", "-w", self.out)
        self.assertFalse(self.out.exists())


METADATA = """/* CTF 1.8 */
typealias integer { size = 8; } := u8; typealias integer { size = 32; } := u32;
trace { major = 1; minor = 8; byte_order = be; packet.header := struct { u32 magic; }; };
stream { packet.context := struct { u32 packet_size; u32 content_size; u8 packet_seq_num; }; };
event { name = tick; fields := struct { u32 n; }; };
"""


def packet(number):
    return struct.pack(">IIIBI", 0xC1FC1FC1, 32 * 8, 17 * 8, number % 256, number)


class FromFirmware(Receiving):
    def setUp(self):
        super().setUp()
        (self.work / "metadata").write_text(METADATA)
        self.listen("--metadata", self.work / "metadata")

    def test_many_gaps_do_not_hide_a_refusal(self):
        self.send(map(packet, range(0, 60, 2)))
        wait_until(lambda: run(RUNNEL, "count", self.out).stdout == "30\n", "the gaps to be given up")
        self.send([packet(60)[:-1]])
        self.assertRegex(self.interrupt(1), "only counted in the totals\n.*it ends inside a packet")

    def test_datagrams_that_the_socket_had_no_room_for_are_counted(self):
        count, large = 400, bytearray(packet(0).ljust(60000))
        struct.pack_into(">I", large, 4, 8 * len(large))
        self.send(large[:12] + packet(number)[12:] + large[17:] for number in range(count))
        (lost,) = re.findall(r"error: lost (\d+) datagrams", self.interrupt(1))
        self.assertEqual(int(run(RUNNEL, "count", self.out).stdout) + int(lost), count)

    def test_the_loss_of_the_first_packets_is_stored(self):
        self.send([packet(1), packet(2), packet(5)])
        self.assertIn("lost 3 packets", self.interrupt())
        for reader, lost in ((RUNNEL, r"(\d+) packets? (?:was|were) lost"), ("babeltrace2", r"(\d+) packet")):
            done = self.succeed(reader, self.out)
            self.assertEqual(re.findall(r"n = (\d+)", done.stdout), ["1", "2", "5"])
            self.assertEqual(re.findall(lost, done.stderr), ["1", "2"])

    def test_plain_packets(self):
        two = packet(255).ljust(32) + packet(256)
        self.send([packet(254), packet(257), two, packet(257), packet(260), packet(261)[:-1]])
        messages = self.interrupt(1)
        self.assertIn("2 packets did not arrive", messages)
        self.assertIn("it ends inside a packet", messages)
        for reader in (RUNNEL, "babeltrace2"):
            self.assertEqual(
                re.findall(r"n = (\d+)", run(reader, self.out).stdout), ["254", "255", "256", "257", "260"]
            )
