"""--follow on folders and files that grow."""

import json
import mmap
import os
import random
import signal
import subprocess
import time
from unittest import mock

from lttng_daemon import wait_until
from recording import RUNNEL, TRACED, run
from sealed_case import catches_interrupts
from streaming import (
    BARE_METADATA,
    LATE_CLASS,
    METADATA,
    PACKET_BYTES,
    UNTIL_STOPPED,
    StreamingTest,
    append,
    event,
    packet,
)


class Folder(StreamingTest):
    def setUp(self):
        super().setUp()
        self.top = self.work / "top"
        self.trace = self.top / "t"
        self.a, self.b = self.trace / "a", self.trace / "b"
        append(self.trace / "metadata", METADATA)

    def follow(self, *options):
        return self.watch("--follow", *options, self.top)

    def test_new_packets_files_and_traces(self):
        append(self.a, packet(0, [1, 2]))
        reader = self.follow()
        reader.await_lines(2)
        append(self.a, packet(1, [3]))
        reader.await_lines(3)
        append(self.b, packet(0, [4], stream=1))
        reader.await_lines(4)
        append(self.top / "x/y/a", packet(0, [5]))
        append(self.top / "x/y/metadata", METADATA.replace(b"1111-", b"9999-"))
        append(self.top / ".hidden/metadata", METADATA)
        append(self.top / ".hidden/a", packet(0, [6]))
        reader.await_lines(5)
        self.stop(reader, [1, 2, 3, 4, 5])
        self.assertEqual([each["stream"] for each in reader.events], ["t/a"] * 3 + ["t/b", "x/y/a"])
        self.assertEqual(reader.messages, "stopped after 5 events of 3 streams\n")

    def test_an_analysis_that_is_stopped_claims_no_number_of_events(self):
        append(self.a, packet(0, [1, 2]))
        with subprocess.Popen(
            [RUNNEL, "spans", "--follow", self.top], stderr=subprocess.PIPE, stdout=subprocess.DEVNULL
        ) as reader:
            wait_until(lambda: catches_interrupts(reader.pid), "a handler of interrupts")
            reader.send_signal(signal.SIGINT)
            self.assertIn(b"stopped reading 1 stream\n", reader.communicate(timeout=60)[1])

    def test_bytes_that_come_in_random_pieces_read_as_the_finished_trace_does(self):
        generator = random.Random(1)
        (self.trace / "metadata").unlink()
        rest = {self.trace / "metadata": METADATA}
        for stream in range(3):
            times = sorted(generator.choices(range(300), k=100))
            packets = [packet(i, times[10 * i : 10 * i + 10], stream) for i in range(10)]
            rest[self.trace / f"s{2 - stream}"] = b"".join(packets)
        reader = self.follow(UNTIL_STOPPED)
        while rest:
            path, size = generator.choice(list(rest)), generator.randrange(1, 150)
            append(path, rest[path][:size])
            rest[path] = rest[path][size:]
            rest = {path: data for path, data in rest.items() if data}
            time.sleep(0.004)
        self.assertEqual(reader.interrupt(signal.SIGTERM), 0, reader.messages)
        self.assertEqual(len(reader.lines), 300)
        self.assertEqual(reader.lines, self.finished("--format=jsonl", self.top).lines)

    def test_an_event_waits_for_a_stream_that_has_yet_to_appear(self):
        reader = self.follow(UNTIL_STOPPED)
        append(self.a, packet(0, [10, 30]))
        time.sleep(0.2)
        append(self.b, packet(0, [20], stream=1))
        self.stop(reader, [10, 20, 30])
        self.assert_quiet(reader)

    def test_an_event_that_comes_too_late_is_given_with_a_warning(self):
        append(self.a, packet(0, [30]))
        append(self.b, packet(0, [10], stream=1))
        reader = self.follow()
        reader.await_lines(2)
        append(self.b, packet(1, [20], stream=1))
        self.stop(reader, [10, 30, 20])
        self.assertRegex(reader.messages, "t/b: byte 256: warning: .* out of order")

    def test_appended_metadata_even_just_after_its_packet(self):
        append(self.a, packet(0, [1]))
        reader = self.follow("--event=late", "--where=m > 2")
        reader.await_message('warning: so far, no event is named "late"')
        append(self.a, packet(1, [2, 3], kind=1))
        time.sleep(0.05)
        append(self.trace / "metadata", LATE_CLASS)
        reader.await_lines(1)
        self.stop(reader, [3])
        self.assertEqual(reader.events[0]["fields"], {"m": 3})

    def test_lttng_may_take_long_to_describe_an_event(self):
        append(self.trace / "metadata", b'env { tracer_name = "lttng-ust"; };')
        append(self.a, packet(0, [1], kind=1))
        reader = self.follow()
        reader.await_message("waiting for LTTng")
        append(self.trace / "metadata", LATE_CLASS)
        reader.await_lines(1)
        self.stop(reader, [1])

    def test_events_with_no_packets_and_a_class_that_comes_later(self):
        (self.trace / "metadata").write_bytes(BARE_METADATA)
        reader = self.follow()
        append(self.a, event(1) + event(2)[:5])
        reader.await_lines(1)
        append(self.trace / "metadata", LATE_CLASS)
        append(self.a, event(2)[5:] + event(3, kind=1) + event(4))
        reader.await_lines(4)
        self.stop(reader, [1, 2, 3, 4])
        self.assertEqual([each["name"] for each in reader.events], ["step", "step", "late", "step"])
        self.assert_quiet(reader)

    def test_damage_is_told_and_the_order_is_kept_across_it(self):
        append(self.a, packet(0, [1]) + b"noise" * 20 + packet(2, [3]))
        append(self.b, packet(0, [2, 4], stream=1))
        reader = self.follow()
        reader.await_lines(4)
        self.stop(reader, [1, 2, 3, 4], status=1)
        self.assertIn("skipped 100 damaged bytes", reader.messages)
        self.assertRegex(reader.messages, "What was lost:\n.*t/a: 100 bytes not read, 1 packet damaged")

    def test_a_packet_that_stays_unfinished_reads_as_in_a_finished_trace(self):
        append(self.a, packet(0, [1]) + packet(1, [2, 3])[:66])
        reader = self.follow()
        self.stop(reader, [1, 2], status=1)
        self.assertIn(self.finished(self.top, status=1).messages.splitlines()[0], reader.messages)

    def test_a_writer_that_is_always_inside_a_packet_causes_no_damage(self):
        data = b"".join(packet(i, [i + 1]) for i in range(20000))
        append(self.a, data[:300])
        reader = self.follow()
        reader.await_lines(1)
        reader.process.send_signal(signal.SIGINT)
        for start in range(300, len(data), PACKET_BYTES):
            if reader.process.poll() is None:
                append(self.a, data[start : start + PACKET_BYTES])
                time.sleep(0.005)
        self.assertEqual(reader.wait(), 0, reader.messages)
        self.assertEqual(reader.times, list(range(1, max(len(reader.lines), 2) + 1)))

    def behind(self, *words):
        """Starts a command whose output nobody reads yet, so that it cannot keep up."""
        process = subprocess.Popen(
            ["sh", "-c", 'ulimit -n 40 && exec "$@"', "sh", RUNNEL, "--follow", "--format=jsonl", *words],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
        )
        self.addCleanup(process.kill)
        process.stdout.readline()
        return process

    def test_events_that_are_left_behind_at_the_stop_are_damage(self):
        count, size = 100000, len(event(0))
        (self.trace / "metadata").write_bytes(BARE_METADATA)
        append(self.a, b"".join(event(i) for i in range(count)))
        process = self.behind(self.top)
        process.send_signal(signal.SIGINT)
        given = 1
        while given < 5000:
            given += process.stdout.read(4096).count(b"\n")
        time.sleep(2.1)
        output, messages = process.communicate()
        given += output.count(b"\n")
        self.assertEqual(process.returncode, 1)
        self.assertIn(f"{self.top}: {(count - given) * size} bytes not read", messages.decode())

    def test_files_that_were_not_held_open_may_be_renamed_but_their_removal_is_damage(self):
        for stream in range(60):
            times = range(1000 * stream + 1, 1000 * stream + 1001)
            append(
                self.trace / f"s{stream:02}", b"".join(packet(i, [t], stream) for i, t in enumerate(times))
            )
        process = self.behind(self.top)
        (self.trace / "s58").rename(self.trace / "moved")
        (self.trace / "s59").unlink()
        given = 1
        while given < 59000 and (output := process.stdout.read(65536)):
            given += output.count(b"\n")
        self.assertGreaterEqual(given, 59000)
        process.send_signal(signal.SIGINT)
        output, messages = process.communicate()
        left = 60000 - given - output.count(b"\n")
        self.assertEqual(process.returncode, 1)
        self.assertRegex(messages.decode(), f"lost:\n.*s59: {left * PACKET_BYTES} bytes not read\n$")

    def test_a_file_that_is_made_at_full_size_and_filled_in_later(self):
        with self.a.open("w+b") as file:
            file.truncate(8 << 20)
            reader = self.follow()
            with mmap.mmap(file.fileno(), 0) as memory:
                for i in range(3):
                    memory.write(packet(i, [i + 1]))
                    reader.await_lines(i + 1)
            file.truncate(3 * PACKET_BYTES)
        self.stop(reader, [1, 2, 3])
        self.assert_quiet(reader)

    def test_packets_after_filler(self):
        append(self.a, packet(0, [1]) + bytes(512) + packet(1, [2]))
        reader = self.follow()
        reader.await_lines(2)
        self.assertEqual(reader.interrupt(), self.start(self.top).wait())

    def test_a_file_that_is_written_anew_at_the_same_size(self):
        append(self.a, packet(0, [1]))
        os.utime(self.a, (0, 0))
        reader = self.follow()
        reader.await_lines(1)
        with self.a.open("r+b") as file:
            file.write(packet(1, [2]))
        reader.await_lines(2)
        self.stop(reader, [1, 2])

    def test_a_trace_below_a_trace(self):
        append(self.a, packet(0, [1]))
        append(self.trace / "below/metadata", METADATA)
        append(self.trace / "below/a", packet(0, [2], stream=1))
        self.stop(self.follow(), [1, 2])

    def test_metadata_that_never_becomes_valid(self):
        (self.trace / "metadata").write_bytes(METADATA[:-9])
        append(self.a, packet(0, [1]))
        reader = self.follow()
        reader.await_message("waiting for more metadata")
        self.stop(reader, [], status=1)
        self.assertIn("t/a: 256 bytes not read", reader.messages)

    def test_files_none_of_which_holds_a_packet_are_damage(self):
        append(self.a, b"not a packet\n" * 500_000)
        reader = self.follow()
        reader.await_message("no valid packet starts here")
        self.stop(reader, [], status=1)

    def test_without_data_only_metadata_that_is_empty_is_no_error(self):
        (self.trace / "metadata").write_bytes(b"")
        self.stop(self.follow(), [])
        append(self.trace / "metadata", METADATA[:-9])
        reader = self.follow()
        reader.await_message("waiting for more metadata")
        self.stop(reader, [], status=1)

    def test_an_event_that_stays_unfinished_is_damage(self):
        (self.trace / "metadata").write_bytes(BARE_METADATA)
        append(self.a, event(1) + event(2)[:5])
        reader = self.follow()
        self.stop(reader, [1], status=1)
        self.assertIn("t/a: 5 bytes not read", reader.messages)

    def test_a_folder_that_is_hidden_and_renamed_is_not_read_twice(self):
        append(self.a, packet(0, [1]))
        reader = self.follow()
        reader.await_lines(1)
        hidden = self.trace.rename(self.top / ".old")
        append(hidden / "a", packet(1, [2]))
        reader.await_lines(2)
        append(hidden.rename(self.top / "archive") / "a", packet(2, [3]))
        self.stop(reader, [1, 2, 3])
        self.assert_quiet(reader)

    def test_files_that_are_replaced_or_written_anew(self):
        append(self.a, packet(0, [1]) + packet(1, [2]))
        reader = self.follow()
        reader.await_lines(2)
        self.a.unlink()
        append(self.a, packet(2, [3]) + packet(3, [4]))
        reader.await_lines(4)
        self.assert_quiet(reader)
        self.a.write_bytes(packet(4, [5]))
        reader.await_lines(5)
        self.stop(reader, [1, 2, 3, 4, 5])
        self.assertIn("written anew", reader.messages)

    def test_losses_are_counted_once_across_chunks_and_snapshots(self):
        packets = [packet(i, [i + 1], discarded=5 * (i > 0) + 2 * (i > 3)) for i in range(6)]
        for name, numbers in {"t": (0, 1, 2), "a-later": (1, 2), "u": (4, 5)}.items():
            append(self.top / name / "a", b"".join(packets[i] for i in numbers))
            (self.top / name / "metadata").write_bytes(METADATA)
        reader = self.follow()
        self.stop(reader, [1, 2, 3, 5, 6])
        self.assertIn("t/a: 5 events discarded", reader.messages)
        self.assertIn("u/a: 1 packet missing, 2 events discarded", reader.messages)

    def test_packets_with_the_same_numbers_and_other_events_are_no_repeats(self):
        append(self.a, packet(0, [1, 9]) + packet(1, [11, 19]))
        append(self.top / "u/metadata", METADATA)
        append(self.top / "u/a", packet(0, [1, 5, 9]) + packet(1, [11, 15, 19]))
        reader = self.follow()
        self.stop(reader, [1, 1, 5, 9, 9, 11, 11, 15, 19, 19])
        self.assert_quiet(reader)

    def test_a_snapshot_that_holds_a_shorter_version_of_a_packet(self):
        append(self.a, packet(0, [1, 9]) + packet(1, [11]))
        append(self.top / "u/metadata", METADATA)
        append(self.top / "u/a", packet(1, [11, 15, 19]) + packet(2, [21]))
        reader = self.follow()
        self.stop(reader, [1, 9, 11, 15, 19, 21])
        self.assert_quiet(reader)

    def test_a_stream_that_goes_on_in_another_chunk_keeps_its_place_in_a_tie(self):
        append(self.a, packet(0, [1]))
        append(self.b, packet(0, [2, 5, 7], stream=1))
        for sequence, (chunk, stamp) in enumerate({"u": 5, "v": 7}.items(), 1):
            append(self.top / chunk / "metadata", METADATA)
            append(self.top / chunk / "a", packet(sequence, [stamp]))
        reader = self.follow()
        self.stop(reader, [1, 2, 5, 5, 7, 7])
        self.assertEqual([each["stream"] for each in reader.events[2:]], ["u/a", "t/b", "v/a", "t/b"])
        self.assertEqual(reader.lines, self.finished("--format=jsonl", self.top).lines)

    def test_more_files_than_descriptors(self):
        for stream in range(100):
            append(self.trace / f"s{stream}", packet(0, [stream + 1, stream + 101], stream))
        command = f"ulimit -n 40 && exec {RUNNEL} count --follow --limit=200 {self.top}"
        self.assertEqual(run("sh", "-c", command).stdout, "200\n")

    def test_hundreds_of_streams_whose_times_tie_are_merged_as_when_finished(self):
        generator = random.Random(3)
        for stream in range(300):
            times = sorted(generator.choices(range(1, 200), k=5 * generator.randrange(1, 6)))
            packets = [packet(i // 5, times[i : i + 5], stream) for i in range(0, len(times), 5)]
            append(self.trace / f"s{stream}", b"".join(packets))
        for selection in ([], ["--where=n < 20 || n > 150"], ["--begin=+90ns"]):
            with self.subTest(selection):
                wanted = self.finished("--format=jsonl", *selection, self.top).lines
                reader = self.follow(*selection)
                reader.await_lines(len(wanted))
                self.assertEqual((reader.interrupt(), reader.lines), (0, wanted))
                self.assert_quiet(reader)

    def test_a_selection_ends_the_reading(self):
        append(self.a, packet(0, range(10, 20)))
        rows = [(["--limit=2"], [10, 11]), (["--begin=+3ns", "--end=+5ns"], [13, 14, 15])]
        for options, times in rows:
            with self.subTest(options):
                self.assertEqual(self.finished("--format=jsonl", "--follow", *options, self.top).times, times)

    def test_a_bare_file_and_output_in_place(self):
        append(self.a, b"")
        out = self.work / "out.jsonl"
        reader = self.watch("--follow", "--metadata", self.trace / "metadata", self.a, "-w", out)
        append(self.a, packet(0, [1]))
        wait_until(lambda: out.exists() and out.read_text().endswith("\n"), "the event")
        self.assertEqual(reader.interrupt(), 0)
        self.assertEqual(json.loads(out.read_text())["stream"], "a")

    def test_csv_says_which_late_fields_have_no_column(self):
        append(self.a, packet(0, [1]))
        reader = self.start("--format=csv", "--follow", self.top)
        reader.await_lines(2)
        append(self.trace / "metadata", LATE_CLASS)
        append(self.a, packet(1, [2], kind=1))
        self.assertEqual(reader.interrupt(), 1)
        self.assertEqual(reader.lines, [b"time,name,stream,n\n", b"1,step,t/a,1\n", b"2,late,t/a,\n"])
        self.assertIn('no column for "m"', reader.messages)
        self.assertIn("1 value of 1 event left out", reader.messages)

    def test_csv_loses_nothing_by_a_late_class_that_has_no_events(self):
        append(self.a, packet(0, [1]))
        reader = self.start("--format=csv", "--follow", self.top)
        reader.await_lines(2)
        append(self.trace / "metadata", LATE_CLASS)
        append(self.a, packet(1, [2]))
        self.assertEqual((reader.interrupt(), len(reader.lines)), (0, 3))
        self.assert_quiet(reader)

    def test_other_commands_answer_as_for_the_finished_trace(self):
        append(self.a, packet(0, [1, 3]) + packet(1, [4], discarded=2))
        append(self.b, packet(0, [2], stream=1))
        query = [
            "sql",
            "-q",
            "select stream, sum(n) from step a where n < (select max(n) from step) group by 1",
        ]
        for command in (["count"], ["check", "--json"], ["info", "--json"], ["export", "-w", "-"], query):
            with self.subTest(command):
                reader = self.start(*command, "--follow", self.top)
                self.assertEqual(reader.interrupt(), 0, reader.messages)
                self.assertEqual(reader.lines, self.finished(*command, self.top).lines)

    def test_convert_keeps_what_has_been_removed_since(self):
        append(self.a, packet(0, [1, 2]))
        temporary = self.work / "tmp"
        temporary.mkdir()
        with mock.patch.dict(os.environ, TMPDIR=str(temporary)):
            converter = self.start(
                "convert", "--follow", self.top, "--event=step", "--event=no", "-w", self.work / "out"
            )
        wait_until(lambda: any(temporary.rglob("a")), "the copy")
        self.a.unlink()
        append(self.b, packet(0, [3], stream=1))
        self.assertEqual(converter.interrupt(), 0, converter.messages)
        self.assertEqual(self.finished("--format=jsonl", self.work / "out").times, [1, 2, 3])
        self.assertEqual(list(temporary.iterdir()), [])
        again = self.finished("convert", "--follow", self.top, "-w", self.work / "out", status=2)
        self.assertIn("--force", again.messages)

    def test_refusals(self):
        append(self.a, packet(0, [1]))
        rows = [
            ([self.work / "none"], "No such file"),
            ([self.a], "pass --metadata"),
            (["-"], "pass --metadata"),
            (["--stream-intersection", self.top], "still growing"),
            (["--baud=9600", self.top], "for a serial device"),
        ]
        for words, message in rows:
            with self.subTest(words):
                self.assertIn(message, self.finished("--follow", *words, status=2).messages)

    def test_a_recording_that_rotates(self):
        out = self.work / "out"
        out.mkdir()
        reader = self.watch("--follow", UNTIL_STOPPED, out)
        done = run(
            RUNNEL, "record", "--mode=block", "--rotate-size=128k", "-w", out, "--", TRACED, "burst", 3, 3000
        )
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertGreater(len(list(out.rglob("metadata"))), 1)
        self.assertEqual(reader.interrupt(), 0, reader.messages)
        self.assertEqual(len(reader.lines), 9000)
        self.assertEqual(reader.lines, self.finished("--format=jsonl", out).lines)
        self.assert_quiet(reader)
