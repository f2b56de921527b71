"""lttng-live against a mock: the 2.15 revision, exact schedules, and relays that hang or lie."""

import itertools
import os
import socket
import struct
import time
from unittest import mock

import mock_relay as wire
from lttng_daemon import wait_until
from mock_relay import ATTACH, CONNECT, CREATE, HANG, INDEX, LIST, NEW_STREAMS, PACKET, index_reply
from streaming import LATE_CLASS, METADATA, StreamingTest, packet

QUICKLY = "--retry-duration=5000"


def drip():
    for _ in itertools.count():
        time.sleep(0.3)
        yield b"\0"


class Relayed(StreamingTest):
    def relay(self, metadata=METADATA, **options):
        relay = wire.MockRelay(metadata, **options)
        self.addCleanup(relay.close)
        return relay

    def await_polls(self, relay):
        wanted = relay.asked[NEW_STREAMS] + 3
        wait_until(lambda: relay.asked[NEW_STREAMS] >= wanted, "three polls")


class Honest(Relayed):
    def test_each_revision_with_replies_in_pieces(self):
        (self.work / "metadata").write_bytes(METADATA)
        ctf2 = b"".join(self.finished("metadata", "--to=ctf2", self.work).lines)
        for minor, metadata in ((4, METADATA), (14, METADATA), (15, METADATA), (15, ctf2), (16, ctf2)):
            with self.subTest(minor=minor, start=metadata[:1]):
                relay = self.relay(metadata, minor=minor)
                relay.most_bytes, relay.is_closed = 100, True
                relay.add(1, packet(0, [1, 4]), packet(1, [5]))
                relay.add(2, packet(0, [2, 3], stream=1))
                line = f"{relay.url} (timer = 100000000, 3 stream(s), 0 client(s) connected)\n"
                self.assertEqual(self.finished(relay.address).lines, [line.encode()])
                reader = self.finished("--format=jsonl", QUICKLY, relay.url)
                self.assertEqual((reader.times, reader.messages), ([1, 2, 3, 4, 5], ""))
                self.assertEqual(reader.events[0]["stream"], "ust/uid/0/channel_1")

    def test_events_wait_until_a_quiet_stream_has_promised_to_have_none_earlier(self):
        relay = self.relay()
        relay.add(1, packet(0, [10, 30]))
        relay.add(2)
        reader = self.watch(QUICKLY, relay.url)
        self.await_polls(relay)
        self.assertEqual(reader.lines, [])
        relay.add(2, 15)
        reader.await_lines(1)
        self.await_polls(relay)
        self.assertEqual(reader.times, [10])
        relay.add(2, packet(0, [20], stream=1), 40)
        reader.await_lines(3)
        self.stop(reader, [10, 20, 30])
        self.assert_quiet(reader)

    def test_a_promise_takes_the_clock_offset_of_its_trace(self):
        relay = self.relay(METADATA + b'env { hostname = "board"; };\n')
        relay.add(1, packet(0, [110, 130]))
        relay.add(2, 115)
        reader = self.watch(QUICKLY, "--clock-offset=board=-100ns", relay.url)
        reader.await_lines(1)
        self.await_polls(relay)
        relay.add(2, packet(0, [120], stream=1), 140)
        reader.await_lines(3)
        self.stop(reader, [10, 20, 30])

    def test_a_stream_that_says_nothing_holds_up_the_rest_only_for_a_while(self):
        relay = self.relay()
        relay.timer = 1000
        relay.add(1, packet(0, [10]))
        relay.add(2)
        self.assertEqual(self.finished("count", "--limit=1", relay.url).lines, [b"1\n"])

    def test_packets_that_the_relay_still_holds_at_the_stop_are_damage(self):
        data = packet(0, [1])
        endless = {
            INDEX: index_reply(1, 0, 8 * len(data)),
            PACKET: struct.pack(">III", 1, len(data), 0) + data,
        }
        relay = self.relay(lies=endless)
        relay.add(1)
        reader = self.start("count", relay.url)
        wait_until(lambda: relay.asked[PACKET] > 10, "packets")
        self.assertEqual(reader.interrupt(), 1)
        self.assertIn("behind the relay, which holds at least 256 more bytes", reader.messages)

    def test_streams_and_metadata_that_come_later(self):
        relay = self.relay(b"")
        reader = self.watch(QUICKLY, relay.url)
        relay.add(1, packet(0, [1]))
        self.await_polls(relay)
        relay.metadata = METADATA
        reader.await_lines(1)
        relay.metadata += LATE_CLASS
        relay.add(2, packet(0, [2], stream=1, kind=1))
        relay.is_closed = True
        self.assertEqual((reader.wait(), reader.messages), (0, ""))
        self.assertEqual([each["name"] for each in reader.events], ["step", "late"])

    def test_a_session_that_is_not_there(self):
        relay = self.relay()
        rows = [("box/z", 'no live session "z"'), ("other/s", 'is of the host "box", not "other"')]
        for name, message in rows:
            self.assertIn(message, self.finished(f"{relay.address}/host/{name}", status=2).messages)
        relay.is_listed = False
        ended = self.finished("-i", "lttng-live", relay.url, '--params=session-not-found-action="end"')
        self.assertEqual((ended.lines, ended.messages), ([], ""))
        params = f'inputs=["{relay.url}"],session-not-found-action=end'
        ended = self.finished("-c", "source.ctf.lttng-live", "-p", params)
        self.assertEqual((ended.lines, ended.messages), ([], ""))
        reader = self.watch(QUICKLY, relay.url, "--params=session-not-found-action=continue")
        relay.add(1, packet(0, [1]))
        relay.is_listed = True
        reader.await_lines(1)
        self.stop(reader, [1])

    def test_bad_addresses(self):
        with socket.socket() as unused:
            unused.bind(("127.0.0.1", 0))
            closed = f"net://127.0.0.1:{unused.getsockname()[1]}"
            self.assertIn("cannot connect", self.finished(closed, status=2).messages)
            self.assertIn("name a session", self.finished("count", closed, status=2).messages)
            for url in ("net://", "net://127.0.0.1:0", f"{closed}x", f"{closed}/s", f"{closed}/host/box"):
                self.assertIn("expected net://", self.finished(url, status=2).messages, url)


class Dishonest(Relayed):
    def check_lies(self, rows, seconds):
        readers = []
        for command, lie, _ in rows:
            relay = self.relay(minor=15, lies={command: lie})
            relay.add(1, packet(0, [1]))
            readers.append(self.start(f"--relay-timeout={seconds}", relay.url))
        for (command, _, message), reader in zip(rows, readers, strict=True):
            with self.subTest(command=command, message=message):
                self.assertIn(reader.wait(), (1, 2))
                self.assertIn(message, reader.messages)

    def test_a_relay_that_does_not_go_on_is_given_up(self):
        silent = "has not answered"
        rows = [
            *((command, HANG, silent) for command in range(1, 9)),
            (CONNECT, drip, silent),
            (ATTACH, struct.pack(">II", 1, 2) + wire.stream_record(1), silent),
            (PACKET, struct.pack(">III", 2, 0, 0), "does not send it"),
            (wire.METADATA, struct.pack(">QI", 0, 1), "not their metadata"),
        ]
        self.check_lies(rows, seconds=3)

    def test_each_lie_gets_a_message(self):
        huge = 0xFFFFFFFF
        rows = [
            *((command, None, "closed the connection") for command in range(1, 9)),
            (CONNECT, b"HTTP/1.1 400 Bad Request\r\n", "not a relay's live port"),
            (CREATE, struct.pack(">I", 2), "refused"),
            (LIST, struct.pack(">I", huge), "4294967295 sessions"),
            (LIST, struct.pack(">IQ6I", 1, 1, 1, 0, 0, huge, 1, 0), "4294967295 bytes of a name"),
            (ATTACH, struct.pack(">II", 2, 0), "another viewer is attached"),
            (ATTACH, struct.pack(">II", 1, huge), "4294967295 streams"),
            (NEW_STREAMS, struct.pack(">II", 0, 0), "unknown status 0"),
            (INDEX, index_reply(99), "unknown status 99"),
            (INDEX, index_reply(4), "refused"),
            (INDEX, index_reply(1), "impossible packet"),
            (INDEX, index_reply(1, bits=9), "impossible packet"),
            (INDEX, index_reply(1, bits=1 << 62), "bytes of a packet"),
            (PACKET, struct.pack(">III", 1, 257, 0) + bytes(257), "asked for 256 bytes"),
            (PACKET, struct.pack(">III", 1, 0, 0), "asked for 256 bytes"),
            (PACKET, struct.pack(">III", 4, 0, 0), "does not send it"),
            (wire.METADATA, struct.pack(">QI", 1 << 63, 1), "bytes of metadata"),
            (wire.METADATA, struct.pack(">QI", 1 << 20, 1) + bytes(1 << 20), "bytes of metadata"),
        ]
        self.check_lies(rows, seconds=600)

    def test_what_came_before_a_failure_is_given(self):
        relay = self.relay()
        relay.add(1, packet(0, [1]), b"\x55" * 64, packet(1, [2]))
        relay.add(2)
        reader = self.watch(QUICKLY, relay.url)
        wait_until(lambda: relay.asked[PACKET] == 3, "the packets")
        relay.lies[INDEX] = None
        self.assertEqual((reader.wait(), reader.times), (2, [1, 2]))
        self.assertIn("skipped 64 damaged bytes", reader.messages)

    def test_ctrl_c_ends_a_wait_for_an_answer(self):
        relay = self.relay(lies={INDEX: HANG})
        relay.add(1)
        reader = self.watch("--relay-timeout=600", relay.url)
        wait_until(lambda: relay.asked[INDEX], "the request")
        self.assertEqual(reader.interrupt(), 2)
        self.assertIn("has not answered", reader.messages)

    def test_its_names_choose_no_path_and_steer_no_terminal(self):
        relay = self.relay()
        relay.path, relay.is_closed = b"/../../\x1b[2J/metadata", True
        relay.add(1, packet(0, [1], discarded=1))
        temporary = self.work / "a/b/c"
        temporary.mkdir(parents=True)
        with mock.patch.dict(os.environ, TMPDIR=str(temporary)):
            converter = self.finished("convert", relay.url, "-w", self.work / "out")
        self.assertIn("?[2J", converter.messages)
        self.assertEqual(self.finished("count", self.work / "out").lines, [b"1\n"])
        self.assertEqual(set((self.work / "a").rglob("*")), {temporary, temporary.parent})
