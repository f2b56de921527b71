"""Pipes that are followed, and a pseudo-terminal in place of a serial port."""

import os
import re
import signal
import subprocess
import termios
import time

from streaming import (
    BARE_METADATA,
    METADATA,
    PACKET_BYTES,
    RUNNEL,
    UNTIL_STOPPED,
    StreamingTest,
    event,
    packet,
)

# As times, these put in the data each byte that a terminal would act on: ^C, ^D, LF, CR, ^Q, ^S, DEL and 0xFF.
CONTROLS = [3, 4, 10, 13, 17, 19, 127, 255]


class Device(StreamingTest):
    def metadata(self, text=METADATA):
        (self.work / "metadata").write_bytes(text)
        return f"--metadata={self.work}/metadata"

    def opened(self, descriptor):
        return self.enterContext(open(descriptor, "wb", buffering=0))


class Pipe(Device):
    def test_one_pipe_waits_for_nothing_and_ends_with_its_writer(self):
        ours, theirs = reversed(os.pipe())
        reader = self.watch("--follow", UNTIL_STOPPED, self.metadata(), "-", stdin=theirs)
        os.close(theirs)
        with self.opened(ours) as pipe:
            pipe.write(packet(0, [1]))
            reader.await_lines(1)
            pipe.write(packet(1, [2, 3, 4])[:80])
        self.assertEqual((reader.wait(), reader.times), (1, [1, 2, 3]))
        self.assertIn("cut short", reader.messages)

    def fifos(self, *options):
        paths = [self.work / name for name in "ab"]
        for path in paths:
            os.mkfifo(path)
        reader = self.watch("--follow", *options, self.metadata(), *paths)
        return reader, *map(self.opened, paths)

    def test_pipes_are_merged_as_far_as_all_have_come(self):
        reader, a, b = self.fifos(UNTIL_STOPPED)
        a.write(packet(0, [1, 4]))
        time.sleep(0.1)
        b.write(packet(0, [2, 3], stream=1))
        reader.await_lines(3)
        self.assertEqual(reader.times, [1, 2, 3])
        b.close()
        reader.await_lines(4)
        self.stop(reader, [1, 2, 3, 4])

    def test_an_idle_pipe_does_not_hold_up_another(self):
        reader, _, b = self.fifos()
        b.write(packet(0, [1]))
        reader.await_lines(1)
        self.stop(reader, [1])

    def test_what_standard_input_still_holds_at_the_stop_is_damage(self):
        count, path = 60000, self.work / "stream"
        path.write_bytes(b"".join(packet(i, [i]) for i in range(count)))
        with path.open("rb") as stream:
            command = [RUNNEL, "--follow", self.metadata(), "-"]
            reader = subprocess.Popen(
                command, stdin=stream, stdout=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0
            )
        reader.stdout.readline()  # It now waits for room to write, with most of its input unread.
        reader.send_signal(signal.SIGINT)
        output, messages = reader.communicate()
        (unread,) = re.findall(rb"-: (\d+) bytes not read", messages)
        self.assertEqual(reader.returncode, 1)
        self.assertAlmostEqual(1 + output.count(b"\n") + int(unread) / PACKET_BYTES, count, delta=1)

    def test_more_than_is_read_ahead(self):
        data = b"".join(packet(i, range(10 * i, 10 * i + 10)) for i in range(40000))
        command = [RUNNEL, "count", "--follow", self.metadata(), "-"]
        self.assertEqual(
            subprocess.run(command, input=data, capture_output=True, check=True).stdout, b"400000\n"
        )


class Serial(Device):
    def setUp(self):
        super().setUp()
        board, port = os.openpty()
        self.board, self.port = self.opened(board), self.opened(port)
        self.path = os.ttyname(port)

    def test_raw_mode_is_set_and_undone_even_without_follow(self):
        before = termios.tcgetattr(self.port)
        reader = self.watch(self.metadata(), "--baud=115200", self.path)
        self.assertEqual(termios.tcgetattr(self.port)[4], termios.B115200)
        for byte in packet(0, CONTROLS):
            self.board.write(bytes([byte]))
        reader.await_lines(len(CONTROLS))
        self.stop(reader, CONTROLS)
        self.assert_quiet(reader)
        self.assertEqual(termios.tcgetattr(self.port), before)
        os.set_blocking(self.board.fileno(), False)
        with self.assertRaises(BlockingIOError, msg="nothing is echoed to the board"):
            os.read(self.board.fileno(), 1)

    def test_a_late_start_and_lost_bytes_and_unplugging(self):
        reader = self.watch(self.metadata(), self.path)
        self.board.write(packet(0, range(1, 15))[100:])
        reader.await_message("no packet starts in them so far")
        self.board.write(packet(1, [20]) + packet(2, [21])[:-30] + packet(3, [22]) + packet(4, [23]))
        reader.await_lines(4)
        self.board.close()
        self.assertEqual((reader.wait(), reader.times), (1, [20, 21, 22, 23]))
        self.assertIn("skipped 156 damaged bytes", reader.messages)
        self.assertIn("the next starts after 226", reader.messages)

    def test_a_size_that_is_far_too_large_does_not_hold_up_what_follows(self):
        reader = self.watch(self.metadata(), self.path)
        bad = bytearray(packet(1, [2]))
        bad[31] = 0x08
        self.board.write(packet(0, [1]) + bad + packet(2, [3]))
        reader.await_lines(3)
        self.stop(reader, [1, 2, 3], status=1)

    def test_each_bare_event_shows_when_its_last_byte_comes(self):
        reader = self.watch(self.metadata(BARE_METADATA), self.path)
        for count, stamp in enumerate(CONTROLS, 1):
            self.board.write(event(stamp)[:-1])
            time.sleep(0.01)
            self.board.write(event(stamp)[-1:])
            reader.await_lines(count)
        self.stop(reader, CONTROLS)

    def test_bare_events_after_noise_with_resync(self):
        reader = self.watch("--resync", self.metadata(BARE_METADATA), self.path)
        self.board.write(b"\xeebooting, please wait\r\n")
        reader.await_message("error")
        self.board.write(b"".join(map(event, range(1000, 1020))))
        reader.await_lines(20)
        self.stop(reader, range(1000, 1020), status=1)

    def test_refusals(self):
        odd = self.finished(self.metadata(), "--baud=100000", self.path, status=2)
        self.assertIn("the nearest are 57600 and 115200", odd.messages)
        command = ["setsid", "--ctty", "--wait", RUNNEL, self.metadata(), "-"]
        own = subprocess.run(
            command, stdin=self.port, capture_output=True, text=True, timeout=60, check=False
        )
        self.assertIn("the terminal that you type on", own.stderr)
