"""Reading a recording whose ring files still hold events, because of a crash or because it is running."""

import json
import os
import random
import shutil
import signal
import struct
import time
from pathlib import Path

from lttng_daemon import wait_until
from recording import RUNNEL, SECONDS, TRACED, RecordingTest, Trace, run, stored_count
from streaming import Watched, paused


def steps(count, workers=1):
    return {worker: list(range(count)) for worker in range(workers)}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


class Rings(RecordingTest):
    def record_half(self, *options, step_count=5):
        """Leaves two lots of steps stored, and a third only in the ring. The program goes on."""
        recorder = self.start(
            RUNNEL, "record", "-w", self.out, *options, "--", TRACED, "prompted", 1, step_count
        )
        self.await_ready(recorder)
        for lot in (1, 2):
            self.await_ready(recorder, "\n")
            wait_until(lambda n=lot * step_count: stored_count(self.out) == n, "a flush")
        with paused(recorder):
            self.await_ready(recorder, "\n")
            recorder.kill()
        recorder.wait()
        return recorder

    def crash_half(self, *options, **keywords):
        self.record_half(*options, **keywords).communicate(timeout=SECONDS)

    def follow(self, *words):
        watched = Watched("--follow", "--format=jsonl", *words)
        self.addCleanup(watched.kill)
        watched.await_open()
        return watched

    def numbers(self, watched):
        self.assertEqual(watched.interrupt(), 0, watched.messages)
        self.assertNotRegex(watched.messages, "error|discarded")
        return [event["fields"]["number"] for event in watched.events]

    def test_every_command_reads_the_whole_and_changes_nothing(self):
        self.crash_half()
        before = contents(self.out)
        (trace,) = self.out.glob("traced-*")
        for paths in ([self.out], [trace], [trace / "metadata"], [trace, self.out], [self.out, trace]):
            done = self.succeed(RUNNEL, "count", *paths)
            self.assertEqual((done.stdout, done.stderr), ("15\n", ""), paths)
        self.assertEqual(Trace(self.out).steps(trace.name + "/stream-0"), steps(15))
        self.assertEqual(self.succeed(RUNNEL, "check", self.out).stderr, "")
        self.assertIn("15", self.succeed(RUNNEL, "sql", "-q", "select count(*) from step", self.out).stdout)
        self.assertEqual(json.loads(self.succeed(RUNNEL, "info", "--json", self.out).stdout)["losses"], [])
        self.succeed(RUNNEL, "inspect", self.out)
        last = Trace(self.out).events[-1]["time"]
        self.assertEqual(
            self.succeed(RUNNEL, "count", f"--begin={last // 10**9}.{last % 10**9:09}", self.out).stdout,
            "1\n",
        )
        self.succeed(RUNNEL, "convert", self.out, "-w", self.work / "copy")
        self.assertEqual(Trace(self.work / "copy").steps(), steps(15))
        self.assertEqual(self.peer_counts(self.work / "copy"), (15, 0))
        self.assertEqual(self.numbers(self.follow(self.out)), list(range(15)))
        self.assertEqual(contents(self.out), before)

    def packed(self):
        return Path(shutil.make_archive(self.work / "bug", "gztar", self.out))

    def test_an_archive_has_the_events_of_its_ring_files_too(self):
        for options in ([], ["--rotate-size=1k", "--packet-size=512"]):
            shutil.rmtree(self.out, ignore_errors=True)
            self.crash_half(*options, step_count=30)
            (trace,) = self.out.glob("traced-*")
            archive = self.packed()
            for path in (archive, archive / trace.name):
                self.assertEqual(Trace(path).steps(), steps(90), (options, path))
                self.assertEqual(self.succeed(RUNNEL, "check", path).stderr, "")

    def test_an_archive_of_ring_files_alone(self):
        run(TRACED, "crash", 3, 7, output=self.out, mode="overwrite")
        self.assertEqual(Trace(self.packed()).steps("traced-"), steps(7, 3))

    def test_ring_files_that_an_archive_only_links_to_are_a_loss(self):
        self.crash_half()
        (rings,) = self.out.glob(".rings*")
        rings.rename(self.work / "elsewhere")
        rings.symlink_to(self.work / "elsewhere")
        done = run(RUNNEL, "count", self.packed())
        self.assertEqual((done.returncode, done.stdout), (1, "10\n"))
        self.assertIn("the last events of the recording are in ring files here", done.stderr)

    def test_a_crash_before_anything_was_stored(self):
        self.assertEqual(
            run(TRACED, "crash", 3, 7, output=self.out, mode="overwrite").returncode, -signal.SIGSEGV
        )
        self.assertEqual(list(self.out.rglob("metadata")), [])
        self.assertEqual(Trace(self.out).steps("traced-"), steps(7, 3))
        self.assertIn("step", self.succeed(RUNNEL, "metadata", self.out).stdout)
        self.succeed(RUNNEL, "convert", self.out, "-w", self.work / "copy")
        self.assertEqual(self.peer_counts(self.work / "copy"), (21, 0))
        self.assertEqual(len(self.numbers(self.follow(self.out))), 21)

    def test_a_flight_recorder_s_own_folder_counts_what_was_overwritten(self):
        self.succeed(TRACED, "burst", 1, 1000, rings=self.out, ring_size="4k")
        (numbers,) = Trace(self.out).steps().values()
        self.assertEqual(numbers, list(range(numbers[0], 1000)))
        self.assertIn(f"{numbers[0]} events discarded", self.succeed(RUNNEL, "count", self.out).stderr)

    def test_kills_at_random(self):
        chance, progress = random.Random(3), self.work / "progress"
        for _ in range(25):
            shutil.rmtree(self.out, ignore_errors=True)
            progress.unlink(missing_ok=True)
            variables = {"mode": "block", "ring_size": "4k", "rotate_size": chance.choice(["", "8k"])}
            process = self.start(TRACED, "forever", 2, 0, progress, output=self.out, **variables)
            self.await_ready(process)
            time.sleep(0.01 * chance.random())
            process.kill()
            process.wait()
            found = Trace(self.out).steps()
            for worker, returned in enumerate(struct.unpack("=2Q", progress.read_bytes())):
                self.assertIn(found.get(worker, []), [list(range(returned + extra)) for extra in (0, 1)])
            self.assertEqual(self.succeed(RUNNEL, "count", self.out).stderr, "")

    def test_a_program_that_is_running_gives_a_beginning_with_no_gap(self):
        variables = {"mode": "block", "ring_size": "4k", "rotate_size": "256k"}
        process = self.start(TRACED, "forever", 1, 5, self.work / "progress", output=self.out, **variables)
        self.await_ready(process)
        for _ in range(15):
            done = self.succeed(
                RUNNEL,
                "sql",
                "--format=csv",
                "-q",
                "select count(*) - ifnull(max(number), -1) from step",
                self.out,
            )
            self.assertEqual((done.stdout.split()[-1], done.stderr), ("1", ""))

    def test_a_program_that_outlives_its_collector(self):
        recorder = self.record_half()
        self.await_ready(recorder, "\n")
        self.assertEqual(Trace(self.out).steps(), steps(20))

    def test_forked_children(self):
        script = 'kill -KILL $PPID; exec "$0" forks 3 20'
        run(RUNNEL, "record", "-w", self.out, "--", "sh", "-c", script, TRACED)
        self.assertEqual(Trace(self.out).steps(), {**steps(20, 4), 0: list(range(60))})

    def test_a_child_is_recorded_though_the_folder_of_rings_has_just_been_removed(self):
        parent = self.start(TRACED, "prompted-forks", 1, 20, rings=self.out)
        self.await_ready(parent)
        shutil.rmtree(self.out)
        parent.communicate("\n", timeout=SECONDS)
        self.assertEqual(Trace(self.out).steps(), {1: list(range(20))})

    def test_a_packet_that_was_half_written(self):
        self.crash_half()
        (stream,) = self.out.glob("*/stream-0")
        whole = stream.read_bytes()
        for size in (len(whole) - 9, 100, 50):
            stream.write_bytes(whole[:size])
            self.assertEqual(Trace(self.out).steps(), steps(15))
            self.assertEqual(self.numbers(self.follow(self.out)), list(range(15)))

    def test_damage_to_what_was_stored_repeats_nothing(self):
        self.crash_half()
        (stream,) = self.out.glob("*/stream-0")
        stream.write_bytes(b"junk" + stream.read_bytes()[4:])
        done = run(RUNNEL, "--format=jsonl", self.out)
        numbers = [json.loads(line)["fields"]["number"] for line in done.stdout.splitlines()]
        self.assertEqual((done.returncode, numbers), (1, list(range(numbers[0], 15))))

    def test_chunks_that_are_read_one_by_one(self):
        self.crash_half("--rotate-size=1k", "--packet-size=512", step_count=30)
        chunks = sorted(self.out.glob("*/chunk-*"))
        self.assertGreater(len(chunks), 2)
        self.assertEqual([number for chunk in chunks for number in Trace(chunk).steps()[0]], list(range(90)))
        self.assertEqual(Trace(chunks[0].parent).steps(), steps(90))

    def test_rings_that_are_kept_elsewhere(self):
        elsewhere = self.work / "shm"
        self.crash_half("--rings", elsewhere)
        self.assertEqual(self.succeed(RUNNEL, "count", self.out).stdout, "15\n")
        self.assertEqual(self.succeed(RUNNEL, "count", elsewhere, self.out).stdout, "15\n")
        self.succeed(RUNNEL, "recover", self.out, "-w", self.work / "recovered")
        self.assertEqual(Trace(self.work / "recovered").steps(), steps(15))
        shutil.rmtree(elsewhere)
        self.refuse(1, "are not read", "count", self.out)
        self.succeed(RUNNEL, "record", "--force", "--rings", elsewhere, "-w", self.out, "--", TRACED, "burst")
        self.assertEqual(list(self.out.glob(".*")), [])

    def test_rings_that_cannot_be_read_are_damage(self):
        self.crash_half()
        (ring,) = self.out.glob(".rings-*/*.ring")
        # Root reads any file unless it gives up that right.
        rights = "-dac_override,-dac_read_search"
        as_user = ["setpriv", f"--bounding-set={rights}", f"--inh-caps={rights}"] if os.geteuid() == 0 else []
        for path in (ring, ring.parent):
            path.chmod(0)
            done = run(*as_user, RUNNEL, "count", self.out)
            path.chmod(0o700)
            self.assertEqual((done.returncode, done.stdout), (1, "10\n"), done.stderr)
            self.assertIn("Permission denied", done.stderr)
        for data in (ring.read_bytes()[:70000], b"not a ring" * 50):
            ring.write_bytes(data)
            self.refuse(1, ring.name, "count", self.out)

    def test_following_through_a_crash_while_chunks_are_removed(self):
        self.out.mkdir()
        reader = self.follow(self.out)
        recorder = self.record_half("--rotate-size=1k", "--packet-size=512", step_count=30)
        reader.await_lines(60)
        for stream in self.out.glob("*/chunk-*/stream-0"):
            stream.unlink()
        recorder.communicate(timeout=SECONDS)
        reader.await_lines(90)
        self.assertEqual(self.numbers(reader), list(range(90)))
