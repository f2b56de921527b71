"""`runnel record` and librunnel-rt, with real processes whose threads come from pthread_create."""

import os
import pty
import re
import signal
import stat
import subprocess
from pathlib import Path

from lttng_daemon import wait_until
from recording import BUILD, HANDLER, RUNNEL, SECONDS, TRACED, RecordingTest, Trace, run, stored_count

SMALL = ("--ring-size=4k", "--packet-size=512")


def whole(workers, steps):
    return {worker: list(range(steps)) for worker in range(workers)}


class Recording(RecordingTest):
    def record(self, *words):
        return self.succeed(RUNNEL, "record", "-w", self.out, *words)


class Modes(Recording):
    def test_blocking_loses_nothing(self):
        done = self.record("--mode=block", *SMALL, "--", TRACED, "burst", 4, 3000)
        self.assertEqual(done.stderr, "")
        trace = Trace(self.out)
        self.assertEqual(trace.steps(), whole(4, 3000))
        threads = {
            (event["fields"]["worker"], event["packet"]["vtid"], event["stream"]) for event in trace.events
        }
        self.assertEqual([len(set(column)) for column in zip(*threads, strict=True)], [4, 4, 4])
        self.assertEqual([path.name[:7] for path in self.out.iterdir()], ["traced-"])

    def test_babeltrace2_prints_the_same(self):
        self.record("--mode=block", *SMALL, "--", TRACED, "burst", 3, 36)  # No text is empty.
        self.assertEqual(self.peer_counts(self.out), (108, 0))
        self.assertEqual(run("babeltrace2", self.out).stderr, "")
        self.succeed(RUNNEL, "check", self.out)
        self.assertEqual(run(RUNNEL, self.out).stdout, run("babeltrace2", self.out).stdout)

    def test_discarded_events_are_counted(self):
        done = self.record(*SMALL, "--", TRACED, "burst", 3, 10000)
        events, discarded = self.peer_counts(self.out)
        self.assertEqual(events + discarded, 30000)
        self.assertIn(f"{discarded} of 30000 events were lost", done.stderr)
        for numbers in Trace(self.out).steps().values():
            self.assertEqual(numbers[:20], list(range(20)))
            self.assertEqual(numbers, sorted(set(numbers)))

    def test_overwriting_keeps_the_newest_and_counts_the_rest(self):
        self.record("--mode=overwrite", *SMALL, "--", TRACED, "burst", 3, 10000)
        self.assertEqual(sum(self.peer_counts(self.out)), 30000)
        for numbers in Trace(self.out).steps().values():
            self.assertEqual(numbers, list(range(10000))[-len(numbers) :])
            self.assertGreater(len(numbers), 40)

    def test_an_event_larger_than_a_packet_is_counted_and_never_blocks(self):
        self.record("--mode=block", "--", TRACED, "huge")
        self.assertEqual(self.peer_counts(self.out), (2, 2))

    def test_blocking_ends_when_the_collector_dies(self):
        recorder = self.start(
            RUNNEL, "record", "-w", self.out, "--mode=block", *SMALL, "--", TRACED, "prompted", 1, 5000
        )
        self.await_ready(recorder)
        recorder.kill()
        self.await_ready(recorder, "\n")

    def test_rotation(self):
        self.record("--mode=block", "--rotate-size=20k", *SMALL, "--", TRACED, "burst", 2, 1500)
        chunks = sorted(self.out.glob("*/chunk-*"))
        self.assertGreater(len(chunks), 5)
        for chunk in chunks:
            self.assertLessEqual(sum(path.stat().st_size for path in chunk.glob("stream-*")), 20 * 1024)
        self.assertEqual(Trace(self.out).steps(), whole(2, 1500))
        self.assertEqual(self.peer_counts(self.out), (3000, 0))
        self.assertTrue(Trace(chunks[2]).events)

    def test_a_quiet_program_s_events_appear_while_it_runs(self):
        recorder = self.start(RUNNEL, "record", "-w", self.out, "--", TRACED, "prompted", 1, 3)
        self.await_ready(recorder)
        for count in (3, 6, 9):
            self.await_ready(recorder, "\n")
            wait_until(lambda n=count: stored_count(self.out) == n, "a flush")
        (ring,) = self.out.glob(".rings-*/*.ring")
        self.assertEqual([stat.S_IMODE(path.stat().st_mode) for path in (ring, ring.parent)], [0o600, 0o700])
        recorder.communicate(timeout=SECONDS)
        self.assertEqual(Trace(self.out).steps(), whole(1, 9))
        self.assertEqual(self.peer_counts(self.out), (9, 0))


class Programs(Recording):
    def test_thousands_of_threads_share_a_few_streams(self):
        self.record("--mode=block", "--", TRACED, "churn", 3000, 3)
        trace = Trace(self.out)
        self.assertEqual(trace.steps(), whole(3000, 3))
        self.assertLessEqual(len({event["stream"] for event in trace.events}), 4)
        self.assertGreater(len({event["packet"]["vtid"] for event in trace.events}), 1000)

    def test_hundreds_of_threads_at_once(self):
        self.record("--mode=block", *SMALL, "--", TRACED, "burst", 200, 10)
        self.assertEqual(Trace(self.out).steps(), whole(200, 10))

    def test_threads_that_find_no_space_for_a_ring_are_counted(self):
        self.record(*SMALL, "--", "prlimit", "--fsize=150000", TRACED, "burst", 5, 10)
        self.assertEqual(self.peer_counts(self.out), (20, 30))

    def test_a_thread_may_trace_from_its_last_destructor(self):
        self.record("--", TRACED, "late", 20, 2)
        self.assertEqual(Trace(self.out).steps(), whole(20, 3))
        self.assertEqual(len(list(self.out.glob("*/stream-*"))), 1)

    def test_a_signal_handler_may_interrupt_an_event(self):
        done = self.record("--mode=block", *SMALL, "--", TRACED, "interrupted", 1, 300)
        steps, handled = map(int, done.stdout.split())
        self.assertEqual(Trace(self.out).steps(), {0: list(range(steps)), HANDLER: list(range(handled))})
        self.assertEqual(len(list(self.out.glob("*/stream-*"))), 2)

    def test_each_forked_child_has_its_own_trace(self):
        self.record("--mode=block", *SMALL, "--", TRACED, "forks", 9, 200)
        trace = Trace(self.out)
        self.assertEqual(trace.steps(), {**whole(10, 200), 0: list(range(1800))})
        self.assertEqual(len({event["packet"]["vpid"] for event in trace.events}), 10)
        self.assertEqual(self.peer_counts(self.out), (3600, 0))

    def test_programs_that_a_script_runs(self):
        self.record("--", "sh", "-c", '"$0" burst 1 5 && "$0" burst 1 7', TRACED)
        self.assertEqual(Trace(self.out).steps(), {0: [*range(5), *range(7)]})

    def test_an_event_makes_no_system_call(self):
        """A sanitizer maps memory of its own as events touch new addresses, so the program has none."""
        program = Path(os.environ["RUNNEL_PLAIN_BUILD"], "tests/traced")
        for mode, sizes in (("discard", SMALL), ("overwrite", SMALL), ("block", ["--packet-size=512"])):
            self.record("--force", f"--mode={mode}", *sizes, "--", program, "sealed", 1, 5000)
            self.assertEqual(sum(self.peer_counts(self.out)), 10000)

    def test_the_example(self):
        jobs = BUILD / "examples/recording/jobs"
        self.record("--", jobs, 50)
        self.succeed(jobs, 25, self.work / "own")
        self.assertEqual(
            [self.peer_counts(path) for path in (self.out, self.work / "own")], [(100, 0), (50, 0)]
        )


class Status(Recording):
    def test_the_exit_status_is_the_program_s(self):
        done = run(RUNNEL, "record", "-w", self.out, "--", "sh", "-c", "echo said; exit 7")
        self.assertEqual((done.returncode, done.stdout), (7, "said\n"))
        self.assertIn("no program used librunnel-rt", done.stderr)

    def test_a_crash_is_passed_on_and_loses_nothing(self):
        done = run(RUNNEL, "record", "-w", self.out, "--", TRACED, "crash", 2, 100)
        self.assertEqual(done.returncode, -signal.SIGSEGV)
        self.assertEqual(Trace(self.out).steps(), whole(2, 100))

    def test_signals_reach_the_program(self):
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1):
            recorder = self.start(RUNNEL, "record", "--force", "-w", self.out, "--", TRACED, "prompted", 1, 4)
            self.await_ready(recorder)
            self.await_ready(recorder, "\n")
            recorder.send_signal(number)
            self.assertEqual(recorder.wait(SECONDS), -number)
            self.assertEqual(Trace(self.out).steps(), whole(1, 4))

    def test_ctrl_c_reaches_the_program_once(self):
        counter = (
            "import signal; signal.pthread_sigmask(signal.SIG_BLOCK, [2]); print('ready', flush=True);"
            "signal.sigwait([2]); exit(5 if signal.sigtimedwait([2], 0.2) is None else 6)"
        )
        master, slave = pty.openpty()
        command = [
            "setsid",
            "--ctty",
            RUNNEL,
            "record",
            "-w",
            self.out,
            "--",
            "/usr/bin/python3",
            "-c",
            counter,
        ]
        with subprocess.Popen(command, stdin=slave, stdout=subprocess.PIPE, stderr=slave) as recorder:
            recorder.stdout.readline()
            os.write(master, b"\x03")
            self.assertEqual(recorder.wait(SECONDS), 5)
        os.close(master)
        os.close(slave)

    def test_a_failed_write_is_an_error_and_keeps_the_ring(self):
        """The collector is paused meanwhile, or a flush might leave no space for the count of what is lost."""
        script = 'kill -STOP $PPID; prlimit --fsize=unlimited "$0" burst 1 2000; kill -CONT $PPID'
        program = ("sh", "-c", script, TRACED)
        done = run("prlimit", "--fsize=20000:", RUNNEL, "record", "-w", self.out, "--", *program)
        self.assertEqual(done.returncode, 2)
        self.assertIn("cannot write: File too large", done.stderr)
        self.assertEqual(sum(self.peer_counts(self.out)), 2000)
        (ring,) = self.out.glob(".rings-*/*.ring")
        self.succeed(RUNNEL, "recover", ring.rename(self.work / "kept.ring"), "-w", self.work / "all")
        self.assertEqual(Trace(self.work / "all").steps(), whole(1, 2000))

    def test_refusals(self):
        self.out.mkdir()
        (self.out / "notes").write_text("mine")
        new = ("record", "-w", self.work / "new")
        self.refuse(2, "not empty", "record", "-w", self.out, "--", "true")
        self.refuse(2, "no part of a trace", "record", "--force", "-w", self.out, "--", "true")
        self.refuse(2, "-w", "record", "--", "true")
        self.refuse(2, "PROGRAM", *new)
        self.refuse(2, "-- PROGRAM", *new, "true")
        self.refuse(2, "expected discard, block or overwrite", *new, "--mode=fast", "--", "true")
        self.refuse(2, "power of two", *new, "--ring-size=5000", "--", "true")
        self.refuse(2, "expected a size", *new, "--ring-size=-4k", "--", "true")
        self.refuse(2, "too large", *new, "--ring-size=4G", "--", "true")
        self.refuse(2, "a quarter of the ring", *new, "--ring-size=4k", "--packet-size=2k", "--", "true")
        self.refuse(127, "cannot run", *new, "--", self.work / "absent")
        self.refuse(126, "cannot run", *new, "--", self.out / "notes")


class ByItself(Recording):
    def test_with_nothing_set_nothing_is_written(self):
        done = subprocess.run([TRACED, "burst"], cwd=self.work, capture_output=True, check=True)
        self.assertEqual((done.stderr, list(self.work.iterdir())), (b"", []))

    def test_by_the_environment(self):
        for _ in range(2):
            self.succeed(TRACED, "burst", 3, 1000, output=self.out, mode="block", ring_size="8KiB")
        self.assertEqual(self.peer_counts(self.out), (6000, 0))
        self.assertEqual(len(list(self.out.iterdir())), 2)

    def test_the_parent_collects_for_its_children(self):
        self.succeed(TRACED, "forks", 3, 200, output=self.out, mode="block", ring_size="4k")
        self.assertEqual(Trace(self.out).steps(), {**whole(4, 200), 0: list(range(600))})

    def test_a_bad_variable_is_told_and_the_program_runs(self):
        done = self.succeed(TRACED, "burst", output=self.out, mode="lossless")
        self.assertIn('RUNNEL_RT_MODE is "lossless"', done.stderr)
        self.assertFalse(self.out.exists())

    def test_starting_and_stopping_while_threads_trace(self):
        self.succeed(TRACED, "rounds", 3, 20, self.out)
        trace = Trace(self.out)
        for kind in ("round", "snapshot"):
            for number in range(12):
                steps = trace.steps(f"{kind}-{number}/")
                self.assertEqual(steps.pop(HANDLER), list(range(10)))
                for numbers in steps.values():
                    self.assertEqual(numbers, sorted(set(numbers)))
        self.assertEqual(list(self.out.glob("*/.rings-*")), [])

    def test_misuse(self):
        lines = self.succeed(TRACED, "misuse", 1, 1, self.out).stdout
        wanted = ["being recorded", "`size`", "needs an output", "no mode 4", "Not a directory", "already"]
        self.assertRegex(lines, ".*\n.*".join(map(re.escape, [*wanted, "/dev/null/snapshot"])))
        self.assertEqual(Trace(self.out).steps(), whole(1, 1))
