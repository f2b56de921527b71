"""The viewer takes every source and every selection that `print` does, and shows the same events."""

import os
import shutil
import subprocess
from pathlib import Path

from bt2_answers import seconds
from lttng_daemon import wait_until
from made_dat import Dat, of_every_kind
from made_linux import Linux
from made_perf import Recording
from made_programs import Program, UserTrace
from made_recordings import lttng_kernel, lttng_programs, write_traces
from mock_relay import MockRelay
from sealed import KEY
from streaming import BARE_METADATA, METADATA, SECONDS, append, event, packet
from viewer_client import ViewerTest

FREERTOS = Path(__file__).resolve().parents[2] / "examples/freertos"


class Sources(ViewerTest):
    def assert_shows(self, client, wanted):
        """The index, the table of events and a job must each have the events of these times."""
        self.assertTrue(wanted)
        client.await_status(lambda status: status["events"] == len(wanted) or status["state"] != "indexing")
        self.assertEqual(sum(client.get("overview")["counts"]), len(wanted))
        self.assertEqual([int(row["time"]) for row in client.get("events", limit=1000)["events"]], wanted)
        self.assertEqual(
            client.rows(kind="sql", query="SELECT count(*) AS n FROM events"), [{"n": str(len(wanted))}]
        )

    def assert_as_print(self, *words, status=0):
        client = self.view(*words)
        self.assertEqual(client.await_status()["state"], "complete")
        self.assert_shows(client, self.finished("print", "--format=jsonl", *words, status=status).times)
        return client


class Finished(Sources):
    def setUp(self):
        super().setUp()
        self.host = Linux(3, 150)
        write_traces(self.work / "both", kernel=lttng_kernel(self.host), ust=lttng_programs(self.host))
        self.kernel, self.programs = self.work / "both/kernel", self.work / "both/ust"

    def test_selections(self):
        begin, end = (seconds(self.host.facts[len(self.host.facts) * i // 3].time) for i in (1, 2))
        [busiest] = self.finished(
            "sql", self.kernel, "--format=jsonl", "-q", "SELECT tid, pid FROM cpu_time WHERE pid LIMIT 1"
        ).events
        for words in (
            ["--begin", begin, "--end", end],
            ["--begin", begin, "--limit", 20],
            ["--event", "sched_*", "--exclude", "sched_switch"],
            ["--where", "prev_state != 0"],
            ["--tid", busiest["tid"]],
            ["--pid", busiest["pid"]],
            ["--clock-offset-ns", f"{self.programs}=-50", "--clock-offset", 2],
            ["--stream-intersection"],
        ):
            with self.subTest(words):
                self.assert_as_print(self.kernel, self.programs, *words)

    def test_an_archive(self):
        for kind in "zip", "gztar":
            with self.subTest(kind):
                self.assert_as_print(shutil.make_archive(self.work / "packed", kind, self.work / "both"))

    def test_an_encrypted_trace_leaves_nothing_on_disk(self):
        key, sealed = self.work / "key", self.work / "sealed"
        key.write_text(KEY.hex())
        key.chmod(0o600)
        self.finished("convert", self.kernel, "-w", sealed, "--encrypt", "--key-file", key)
        self.assert_as_print(sealed, "--key-file", key)
        self.assertEqual((os.listdir(self.temporary), (self.work / "cache").exists()), ([], False))

    def test_a_damaged_trace(self):
        stream = next(path for path in sorted(self.kernel.iterdir()) if path.name != "metadata")
        stream.write_bytes(stream.read_bytes()[:-100])
        client = self.assert_as_print(self.kernel, status=1)
        self.assertIn("damage", [notice["kind"] for notice in client.get("notices")["notices"]])
        self.assertEqual(self.view(self.kernel, "--strict").await_status()["state"], "failed")

    def test_a_recording_of_perf_in_a_file_or_a_pipe(self):
        recording = Recording().sample(1).sample(3, cpu=1).sample(4)
        append(self.work / "perf.data", recording.file())
        self.assert_as_print(self.work / "perf.data")
        self.command = self.start("view", "--no-browser", "-", stdin=subprocess.PIPE)
        with self.command.process.stdin as pipe:
            pipe.write(recording.pipe())
        self.assert_shows(self.connect(), [1, 3, 4])

    def test_a_recording_of_ftrace(self):
        append(self.work / "trace.dat", bytes(of_every_kind(Dat())))
        self.assert_as_print(self.work / "trace.dat")

    def test_rules_give_threads_and_spans(self):
        board = self.work / "board"
        self.finished("import", FREERTOS / "inversion.jsonl", "-w", board)
        client = self.view(board, "--rules", FREERTOS / "rules.yaml", "--span=lock_take,lock_give")
        client.await_status()
        threads = {track["name"]: track for track in client.tracks() if track["kind"] == "thread"}
        self.assertLessEqual({"states", "spans"}, {lane["kind"] for lane in threads["logger"]["lanes"]})


class Large(Sources):
    """Packets with a CPU and no stream id, of which `view` at first looks only at a sample."""

    COUNT, PACKET_BYTES = 4200, 16 << 10

    def write(self, stray):
        """The packet numbered `stray` is of a second CPU, and belongs at the start."""
        layout = METADATA.replace(b"stream_instance_id", b"spare").replace(b"packet_seq_num", b"cpu_id")
        append(self.work / "t/metadata", layout)
        with (self.work / "t/stream").open("wb") as sparse:
            for i in range(self.COUNT):
                data = packet(1, [5]) if i == stray else packet(0, [10 * i + 1])
                sparse.seek(i * self.PACKET_BYTES)
                sparse.write(data[:28] + (8 * self.PACKET_BYTES).to_bytes(4, "little") + data[32:])
            sparse.truncate(self.COUNT * self.PACKET_BYTES)
        return self.work / "t"

    def await_complete(self, client):
        """A request that is waiting when the trace is opened again fails."""
        wait_until(lambda: b'"complete"' in client.send("GET", "/api/status")[1], "the index", SECONDS)
        first = [int(row["time"]) for row in client.get("events", limit=3)["events"]]
        return client.get("status")["is_reopened"], first

    def test_a_sample_that_holds(self):
        self.assertEqual(self.await_complete(self.view(self.write(None))), (False, [1, 11, 21]))
        self.assertEqual((self.command.interrupt(), self.command.messages), (0, ""))

    def test_a_page_of_the_cache_that_proves_damaged_rebuilds_it(self):
        trace = self.write(None)
        path = Path(self.finished("index", trace).lines[0].decode().strip())
        client, tiles = self.view(trace), "/api/tiles?lanes=0&zoom=0&first=0"
        sound = client.send("GET", tiles)[:2]
        with path.open("r+b") as cached:
            cached.write(bytes(8))
        self.assertEqual(client.send("GET", tiles)[0], 500)
        wait_until(
            lambda: b'"is_reopened":true' in client.send("GET", "/api/status")[1].replace(b" ", b""),
            "a new index",
            SECONDS,
        )
        self.await_complete(client)
        self.assertEqual(client.send("GET", tiles)[:2], sound)

    def test_a_sample_that_misleads_even_with_a_cached_index(self):
        trace = self.write(1001)
        for _ in range(2):
            self.assertEqual(self.await_complete(self.view(trace)), (True, [1, 5, 11]))
            self.assertEqual(self.command.interrupt(), 0)
            self.assertIn("read again", self.command.messages)
            self.finished("index", trace)


class Growing(Sources):
    def test_a_relay(self):
        relay = MockRelay(METADATA)
        self.addCleanup(relay.close)
        relay.add(1, packet(0, [1, 4]))
        relay.add(2, packet(0, [2, 3], stream=1), 4)
        client = self.view(relay.url, "--retry-duration=5000", "--where", "n != 2")
        client.await_status(lambda status: status["events"])
        relay.add(1, packet(1, [5]), 9)
        relay.add(2, 9)
        self.assert_shows(client, [1, 3, 4, 5])
        self.assertTrue(client.get("status")["is_live"])

    def test_a_serial_device_with_no_packets(self):
        ours, theirs = os.openpty()
        self.addCleanup(os.close, theirs)
        append(self.work / "metadata", BARE_METADATA)
        with open(ours, "wb", buffering=0) as device:
            client = self.view(os.ttyname(theirs), "--metadata", self.work / "metadata")
            device.write(event(3) + event(10))
            self.assert_shows(client, [3, 10])
            device.write(event(13))
            self.assert_shows(client, [3, 10, 13])

    def test_functions_have_their_names(self):
        program, made, base = Program.of_functions(self.work / "app.so", "outer"), UserTrace(), 1 << 40
        made.load(program, base)
        made.call(base + program.at["outer"])
        append(self.work / "t/metadata", made.layout.metadata().encode())
        append(self.work / "t/stream", made.layout.packet(made.events))
        client = self.view("--follow", "--debug-info", self.work / "t")
        self.assert_shows(client, [10, 20, 30])
        self.assertIn("outer", client.get("names")["names"])
        self.assertEqual([row["name"] for row in client.rows(kind="spans")], ["outer"])

    def test_a_limit_ends_the_reading(self):
        append(self.work / "t/metadata", METADATA)
        append(self.work / "t/stream", packet(0, [1, 2, 3]))
        client = self.view("--follow", self.work / "t", "--limit=2", "--clock-offset-ns=100")
        self.assertEqual(client.await_status()["state"], "complete")
        self.assert_shows(client, [101, 102])
