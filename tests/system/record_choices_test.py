"""Choosing events, bounding a recording, and the runtime's promises while event classes keep appearing."""

import json
import os
import signal
from collections import Counter

from lttng_daemon import wait_until
from recording import (
    BUILD,
    HANDLER,
    RUNNEL,
    SECONDS,
    TRACED,
    TRACED_MACROS,
    RecordingTest,
    Trace,
    discarded_in,
    run,
)

PRIMES, JOBS = BUILD / "examples/primes", BUILD / "examples/recording/jobs"
COUNT = {"count_begin": 20, "count_end": 20}
WORK = {"work_begin": 2, "work_end": 2}


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


class Choices(RecordingTest):
    def names(self):
        lines = self.succeed(RUNNEL, "print", "--format=jsonl", self.out).stdout.splitlines()
        return Counter(json.loads(line)["name"] for line in lines)

    def test_options(self):
        for program, options, want in [
            (PRIMES, ["--event=count"], COUNT),
            (PRIMES, ["--event=work_end", "--event=d?n[a-f]"], {**WORK, "done": 1}),
            (PRIMES, ["--exclude=*o*"], {"primes": 20}),
            (PRIMES, ["--event=[!c]*", "--exclude=log,primes", "--log-level=info"], {**WORK, "done": 1}),
            (JOBS, ["--event=*_end"], {"job_end": 10}),
            (JOBS, ["--exclude=job_end", "--log-level=error"], {"job_begin": 10}),
        ]:
            with self.subTest(options):
                done = self.succeed(RUNNEL, "record", "--force", "-w", self.out, *options, "--", program)
                self.assertEqual((self.names(), done.stderr), (want, ""))

    def test_variables(self):
        self.succeed(PRIMES, output=self.out, events="count,work,log", exclude="log", log_level=6)
        self.assertEqual(self.names(), COUNT | WORK)

    def test_a_choice_of_nothing_says_so(self):
        done = self.succeed(RUNNEL, "record", "-w", self.out, "--log-level=notice", "--", PRIMES)
        self.assertIn("none of the events that were chosen", done.stderr)

    def test_refusals(self):
        for option, message in [
            ("--log-level=loud", "expected emergency"),
            ("--event=" + "x" * 5000, "limit of 4095 bytes"),
            ("--max-size=1k", "expected at least 64k"),
        ]:
            self.refuse(2, message, "record", "-w", self.out, option, "--", PRIMES)

    def test_processes_say_their_namespace(self):
        self.succeed(RUNNEL, "record", "-w", self.out, "--", "sh", "-c", f"{PRIMES}; {JOBS}")
        want = f"pid_ns = {os.stat('/proc/self/ns/pid').st_ino};"
        self.assertEqual([want in path.read_text() for path in self.out.glob("*/metadata")], [True, True])


class Bounds(RecordingTest):
    def kept_and_discarded(self, path):
        done = self.succeed(RUNNEL, "count", path)
        return int(done.stdout), discarded_in(done.stderr)

    def test_the_oldest_chunks_are_dropped_and_counted(self):
        for program in (TRACED, TRACED_MACROS):
            options = ["--force", "--mode=block", "--max-size=256k"]
            done = self.succeed(RUNNEL, "record", "-w", self.out, *options, "--", program, "burst", 1, 50000)
            (numbers,) = Trace(self.out).steps().values()
            self.assertEqual(numbers, list(range(numbers[0], 50000)))
            self.assertLess(abs(size_of(self.out) - 232 * 1024), 27 * 1024)
            self.assertEqual(self.kept_and_discarded(self.out), (len(numbers), numbers[0]))
            self.assertEqual(self.peer_counts(self.out), (len(numbers), numbers[0]))
            self.assertIn(f"the oldest {numbers[0]} of 50000 events were dropped", done.stderr)

    def test_events_that_a_full_ring_discarded_stay_counted(self):
        options = ["--ring-size=16k", "--max-size=64k"]
        self.succeed(RUNNEL, "record", "-w", self.out, *options, "--", TRACED_MACROS, "burst", 2, 500000)
        self.assertEqual(sum(self.kept_and_discarded(self.out)), 1000000)

    def test_the_traces_of_processes_that_have_ended_are_dropped_too(self):
        options = ["--ring-size=16k", "--max-size=64k"]
        script = f"for i in $(seq 12); do {TRACED_MACROS} burst 1 500; sleep 0.06; done"
        self.succeed(RUNNEL, "record", "-w", self.out, *options, "--", "sh", "-c", script)
        self.assertLess(len(list(self.out.iterdir())), 10)
        self.assertEqual(sum(self.kept_and_discarded(self.out)), 6000)

    def await_stored(self, number):
        def is_stored():
            last = max(self.out.glob("[!.]*/chunk-*"), default=self.out)
            done = run(RUNNEL, "print", "--metadata", last / "metadata", *last.glob("stream-*"))
            return f"number = {number}" in done.stdout

        wait_until(is_stored, "the last packet")

    def test_a_crash_does_not_count_or_give_again_what_a_quiet_thread_had_dropped(self):
        options = ["--force", "--mode=block", "--ring-size=16k", "--max-size=64k"]
        for program in (TRACED, TRACED_MACROS):
            recorder = self.start(
                RUNNEL, "record", "-w", self.out, *options, "--", program, "falls-quiet", 1, 5000
            )
            for prompt in ("", "\n"):
                self.await_ready(recorder, prompt)
                self.await_stored(4999)
            recorder.kill()
            recorder.communicate(timeout=SECONDS)
            steps = Trace(self.out).steps()
            self.assertEqual(list(steps), [1])
            kept, recovered = len(steps[1]), self.work / f"recovered-{program.name}"
            self.assertEqual(self.kept_and_discarded(self.out), (kept, 10000 - kept))
            done = self.succeed(RUNNEL, "recover", self.out, "-w", recovered)
            self.assertIn(f"recovered {kept} events", done.stderr)
            self.assertEqual(self.kept_and_discarded(recovered), (kept, 10000 - kept))

    def test_a_folder_of_rings(self):
        rings = self.work / "rings"
        variables = {"rings": rings, "ring_size": "64k", "max_size": "256k"}
        running = self.start(TRACED_MACROS, "prompted", 1, 10, **variables)
        self.await_ready(running)
        self.await_ready(running, "\n")
        for program in [TRACED, TRACED_MACROS] * 4:
            self.succeed(program, "burst", 1, 5000, **variables)
        self.assertLessEqual(sum(path.stat().st_blocks for path in rings.iterdir()) * 512, 256 * 1024)
        self.assertEqual(len(list(rings.glob(f"*-{running.pid}-*"))), 1)
        self.assertEqual(sum(self.kept_and_discarded(rings)), 40010)


class Detaching(RecordingTest):
    def test_a_program_that_detaches(self):
        gate = self.work / "gate"
        os.mkfifo(gate)
        done = self.succeed(
            RUNNEL, "record", "-w", self.out, "--", "sh", "-c", f"cat {gate} >/dev/null 2>&1 &"
        )
        gate.write_text("")
        self.assertIn("the program detached", done.stderr)
        self.assertNotIn("no program used", done.stderr)

    def test_an_orphan_that_has_ended_is_not_the_program(self):
        done = run(RUNNEL, "record", "-w", self.out, "--", "sh", "-c", f"(exit 3 &) | cat; {JOBS}; exit 4")
        self.assertEqual((done.returncode, done.stderr), (4, ""))


class GrowingMetadata(RecordingTest):
    def record(self, *words):
        return self.succeed(RUNNEL, "record", "-w", self.out, "--mode=block", "--", TRACED_MACROS, *words)

    def test_threads(self):
        self.record("burst", 8, 3000)
        self.assertEqual(Trace(self.out).steps(), {worker: list(range(3000)) for worker in range(8)})

    def test_signal_handlers(self):
        steps, handled = map(int, self.record("interrupted", 1, 300).stdout.split())
        self.assertEqual(Trace(self.out).steps(), {0: list(range(steps)), HANDLER: list(range(handled))})

    def test_forks(self):
        self.record("forks", 6, 100)
        want = {0: list(range(600))} | {child: list(range(100)) for child in range(1, 7)}
        self.assertEqual(Trace(self.out).steps(), want)

    def test_recordings_begin_and_end_while_threads_trace(self):
        self.succeed(TRACED_MACROS, "rounds", 2, 50, self.out)
        trace = Trace(self.out)
        for number in range(12):
            self.assertEqual(trace.steps(f"round-{number}/")[HANDLER], list(range(10)))

    def test_classes_that_only_the_ring_has_after_a_crash(self):
        recorder = self.start(RUNNEL, "record", "-w", self.out, "--", TRACED_MACROS, "prompted", 1, 4)
        self.await_ready(recorder)
        self.await_ready(recorder, "\n")
        wait_until(lambda: list(self.out.glob("*/stream-0")), "a flush")
        recorder.kill()
        recorder.wait()
        for _ in range(4):
            self.await_ready(recorder, "\n")
        self.assertNotIn("step4", next(self.out.glob("*/metadata")).read_text())
        self.assertEqual(Trace(self.out).steps(), {0: list(range(20))})
        follower = self.start(RUNNEL, "print", "--follow", self.out)
        recorder.communicate(timeout=SECONDS)
        self.assertIn("number = 19", [follower.stdout.readline() for _ in range(20)][-1])

    def check_followed(self, follower, program):
        self.await_ready(program)
        for number in range(0, 12, 2):
            self.await_ready(program, "\n")
            self.assertIn(f"number = {number + 1}", [follower.stdout.readline() for _ in range(2)][-1])
        program.communicate(timeout=SECONDS)
        follower.send_signal(signal.SIGINT)
        self.assertEqual(follower.communicate(timeout=SECONDS)[0], "")

    def test_following_a_folder(self):
        program = self.start(TRACED_MACROS, "prompted", 1, 2, output=self.out)
        wait_until(self.out.exists, "the folder")
        self.check_followed(self.start(RUNNEL, "print", "--follow", self.out), program)

    def listen(self, *words):
        listener = self.start(RUNNEL, *words, "udp://127.0.0.1:0")
        return listener, "udp://" + listener.stderr.readline().split("udp://")[1].split()[0].rstrip(";,")

    def test_printing_datagrams(self):
        listener, url = self.listen("print")
        self.check_followed(
            listener, self.start(TRACED_MACROS, "prompted", 1, 2, output=url, rings=self.work)
        )

    def test_receiving_datagrams(self):
        listener, url = self.listen("recv", "-w", self.out)
        program = self.start(TRACED_MACROS, "prompted", 1, 4, output=url, rings=self.work)
        self.await_ready(program)
        for count in (4, 8, 12):
            self.await_ready(program, "\n")
            wait_until(lambda n=count: run(RUNNEL, "count", self.out).stdout == f"{n}\n", "the packet")
        program.communicate(timeout=SECONDS)
        listener.send_signal(signal.SIGINT)
        self.assertEqual(listener.wait(SECONDS), 0)
        self.assertEqual(Trace(self.out).steps("sender-1/"), {0: list(range(12))})
