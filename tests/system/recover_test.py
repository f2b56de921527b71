"""`runnel recover`, on the ring files of programs that are killed, running, or damaged."""

import random
import struct
import time
from collections import defaultdict

from lttng_daemon import wait_until
from recording import RUNNEL, SECONDS, TRACED, TRACED_MACROS, RecordingTest, Trace, run, stored_count

WORKERS = 2
LANES_AT, LANE_BYTES, SEGMENTS_AT = 65536, 65536, 768


class KillingTest(RecordingTest):
    def kill_at_random(self, chance, command, **variables):
        """Returns the pid, and how many calls of each worker had returned."""
        progress = self.work / "progress"
        progress.unlink(missing_ok=True)
        process = self.start(*command, "forever", WORKERS, 0, progress, **variables)
        self.await_ready(process)
        time.sleep(chance.choice([0.0002, 0.002, 0.01]) * chance.random())
        process.kill()
        process.communicate(timeout=SECONDS)
        return process.pid, struct.unpack(f"={WORKERS}Q", progress.read_bytes())

    def steps_by_pid(self):
        steps = defaultdict(lambda: defaultdict(list))
        for event in Trace(self.out).events:
            steps[event["packet"]["vpid"]][event["fields"]["worker"]].append(event["fields"]["number"])
        return steps

    def check_end(self, numbers, returned):
        """Only the call that was under way may be there besides. Returns how many steps were taken."""
        taken = numbers[-1] + 1 if numbers else 0
        self.assertIn(taken - returned, (0, 1))
        self.assertEqual(numbers, list(range(taken - len(numbers), taken)))
        return taken


class RandomKills(KillingTest):
    program = TRACED

    def test_200_kills_of_a_flight_recorder(self):
        chance = random.Random(1)
        rings = self.work / "rings"
        kills = [self.kill_at_random(chance, [self.program], rings=rings, ring_size="4k") for _ in range(200)]
        done = self.succeed(RUNNEL, "recover", rings, "-w", self.out)
        steps = self.steps_by_pid()
        taken = 0
        for pid, returned in kills:
            for worker in range(WORKERS):
                numbers = steps[pid][worker]
                taken += self.check_end(numbers, returned[worker])
                self.assertGreaterEqual(len(numbers), min(returned[worker], 35), "half of the ring")
        events, overwritten = self.peer_counts(self.out)
        self.assertEqual(events + overwritten, taken)
        self.assertGreater(overwritten, events)
        self.assertIn(f"{events} events from 200 ring files; {overwritten} were", done.stderr)

    def test_a_recording_that_was_killed_is_completed(self):
        chance = random.Random(2)
        recording = self.work / "recording"
        variables = {"output": recording, "mode": "block", "ring_size": "4k"}
        kills = [
            self.kill_at_random(chance, [self.program], **variables, rotate_size=chance.choice(["", "8k"]))
            for _ in range(30)
        ]
        self.succeed(RUNNEL, "recover", recording, "-w", self.out)
        steps = self.steps_by_pid()
        for pid, returned in kills:
            for worker in range(WORKERS):
                numbers = steps[pid][worker]
                self.assertEqual(self.check_end(numbers, returned[worker]), len(numbers))
        self.assertEqual(self.peer_counts(self.out)[1], 0)


class RandomKillsWithMacros(RandomKills):
    program = TRACED_MACROS


class Kills(KillingTest):
    def test_a_packet_that_was_half_written_is_taken_from_the_ring(self):
        recording = self.work / "recording"
        process = self.start(TRACED, "prompted", 1, 5, output=recording)
        self.await_ready(process)
        for count in (5, 10, 15):
            self.await_ready(process, "\n")
            wait_until(lambda n=count: stored_count(recording) == n, "a flush")
        process.kill()
        process.wait()
        (stream,) = recording.glob("*/stream-0")
        stream.write_bytes(stream.read_bytes()[:-9])
        self.succeed(RUNNEL, "recover", *recording.glob(".rings-*/*.ring"), "-w", self.out)
        self.assertEqual(Trace(self.out).steps(), {0: list(range(15))})

    def test_the_traces_that_had_ended_well_come_along(self):
        recording = self.work / "recording"
        self.succeed(TRACED, "burst", 1, 3, output=recording)
        self.succeed(TRACED, "burst", 1, 4, output=recording, rotate_size="1M")
        run(TRACED, "crash", 1, 5, output=recording)
        self.succeed(RUNNEL, "recover", recording, "-w", self.out)
        self.assertEqual(Trace(self.out).steps(), {0: [*range(3), *range(4), *range(5)]})

    def test_a_fork_may_interrupt_an_event(self):
        """It is here, and not among the threaded tests, since ThreadSanitizer cannot fork in a handler."""
        parent = self.start(TRACED, "handler-forks", 8, 200, rings=self.work / "rings", ring_size="4M")
        self.assertEqual(parent.wait(SECONDS), 0)
        self.succeed(RUNNEL, "recover", self.work / "rings", "-w", self.out)
        trace = Trace(self.out)
        steps, numbers = trace.steps(), trace.steps(f"traced-{parent.pid}-")[0]
        self.assertEqual(numbers, list(range(numbers[0], numbers[-1] + 1)))
        self.assertEqual([steps[child] for child in range(1, 9)], [list(range(200))] * 8)

    def test_snapshots_of_a_program_that_is_overwriting(self):
        rings, progress = self.work / "rings", self.work / "progress"
        self.await_ready(self.start(TRACED, "forever", 1, 0, progress, rings=rings, ring_size="16k"))
        returned = []
        for number in range(20):
            returned += struct.unpack("=Q", progress.read_bytes())
            self.succeed(RUNNEL, "recover", rings, "-w", self.out / str(number))
        trace = Trace(self.out)
        for number, before in enumerate(returned):
            numbers = trace.steps(f"{number}/").get(0, [])
            self.assertGreaterEqual(self.check_end(numbers, numbers[-1] if numbers else 0), before)


class Damage(RecordingTest):
    def setUp(self):
        super().setUp()
        self.succeed(TRACED, "burst", 2, 40, rings=self.work, ring_size="4k", packet_size=512)
        (self.ring,) = self.work.glob("*.ring")
        self.good = self.ring.read_bytes()

    def patch(self, offset, data):
        self.ring.write_bytes(self.good[:offset] + data + self.good[offset + len(data) :])

    def test_a_header_that_cannot_be_used(self):
        for offset, data, message in [
            (0, b"ELF", "not a ring file"),
            (8, b"\3", "format version 3"),
            (12, b"\0", "impossible mode"),
            (16, b"\1", "impossible ring size"),
            (22, b"\1", "impossible packet size"),
            (26, b"\xff", "ends inside its metadata"),
            (160, b"}}}", "metadata is damaged"),
        ]:
            with self.subTest(message):
                self.patch(offset, data)
                self.refuse(1, message, "recover", self.ring, "-w", self.out)
                self.assertFalse(self.out.exists())

    def test_a_damaged_ring_costs_only_its_own_later_events(self):
        (first_size,) = struct.unpack_from("<I", self.good, LANES_AT + SEGMENTS_AT + 44)
        second = LANES_AT + SEGMENTS_AT + first_size
        (second_size,) = struct.unpack_from("<I", self.good, second + 44)
        self.patch(second + second_size + 44, b"\xff\xff\xff\x7f")
        self.refuse(1, str(second + second_size), "recover", self.ring, "-w", self.out)
        short, full = sorted(Trace(self.out).steps().values(), key=len)
        self.assertEqual((short, full), (list(range(len(short))), list(range(40))))
        self.assertTrue(short)

    def test_a_file_that_is_cut_short(self):
        self.ring.write_bytes(self.good[: LANES_AT + LANE_BYTES + 100])
        self.refuse(1, "holds 1 of its 2 rings", "recover", self.ring, "-w", self.out)
        self.assertEqual(list(Trace(self.out).steps().values()), [list(range(40))])

    def test_the_file_cannot_choose_a_path(self):
        self.patch(76, b"../../escaped\0")
        self.succeed(RUNNEL, "recover", self.ring, "-w", self.out)
        self.assertEqual([path.parent.parent for path in self.work.rglob("metadata")], [self.out])

    def test_the_input_is_left_alone_and_the_result_is_not_replaced_unasked(self):
        self.succeed(RUNNEL, "recover", self.ring, "-w", self.out)
        self.refuse(2, "--force", "recover", self.ring, "-w", self.out)
        self.succeed(RUNNEL, "recover", self.ring, "-w", self.out, "--force")
        self.assertEqual((self.ring.read_bytes(), self.peer_counts(self.out)), (self.good, (80, 0)))
        self.refuse(2, "no ring file here", "recover", self.out, "-w", self.work / "other")
        self.refuse(2, "No such file", "recover", self.work / "absent", "-w", self.work / "other")
