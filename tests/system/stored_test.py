"""What each release wrote still opens. tests/stored/RELEASE/ is never changed; a new release adds a folder."""

import gzip
import json
import os
import shutil
import socket
from pathlib import Path

from handmade import TraceCase, runnel
from recording import RUNNEL, RecordingTest

STORED = Path(__file__).resolve().parents[1] / "stored/1.0"
JOBS = [("job_begin", {"id": number, "kind": "odd" if number % 2 else "even"}) for number in (1, 2, 3, 4)]
JOBS += [("job_end", {"id": number, "steps": steps}) for number, steps in enumerate((0, 1, 7, 2), 1)]


class Release1(TraceCase):
    def valid_events(self, trace, *options):
        self.assertEqual(runnel("check", *options, trace).returncode, 0)
        return self.read(trace, *options)[0]

    def assert_jobs(self, trace):
        self.assertCountEqual([(event["name"], event["fields"]) for event in self.valid_events(trace)], JOBS)

    def test_each_language_and_protection(self):
        want = [json.loads(line) for line in (STORED / "events.jsonl").read_bytes().splitlines()]
        for name in ("ctf1", "ctf2", "ctf2-prop", "zstd-crc32", "gzip-md5", "xz-sha1", "bzip2-aes"):
            with self.subTest(name):
                key = ("--key-file", STORED / "key") if name.endswith("aes") else ()
                events = self.valid_events(STORED / name, *key)
                for event in events:
                    # CTF 1.8 shows the length of a sequence as a field.
                    event["fields"].pop("ports_length", None)
                self.assertEqual([{key: event[key] for key in want[0]} for event in events], want)

    def test_version_1_is_sealed_by_converting_it(self):
        key, sealed = ("--key-file", STORED / "key"), self.folder() / "sealed"
        self.assertEqual(runnel("convert", *key, STORED / "bzip2-aes", "-w", sealed).returncode, 0)
        self.assertIn(b"runnel-seal", (sealed / "metadata").read_bytes())
        self.assertEqual(self.valid_events(sealed, *key), self.valid_events(STORED / "bzip2-aes", *key))

    def test_a_recording(self):
        self.assert_jobs(STORED / "recording")

    def test_a_ring_file(self):
        recovered = self.folder() / "recovered"
        self.assertEqual(runnel("recover", STORED / "rings", "-w", recovered).returncode, 0)
        self.assert_jobs(recovered)

    def test_a_configuration_still_describes_its_tracers_data(self):
        again = self.folder()
        code = self.folder()
        self.assertEqual(
            runnel("gen", "-c", code, "-H", code, "-m", again, STORED / "tracer.yaml").returncode, 0
        )
        shutil.copy(STORED / "generated/stream", again)
        for trace in (STORED / "generated", again):
            self.assertEqual(self.events(trace, "time", "fields"), [(1000, {"count": 1, "who": "world"})])


class Release1_1(TraceCase):
    def test_a_sealed_trace(self):
        folder = STORED.with_name("1.1")
        want = [json.loads(line) for line in (STORED / "events.jsonl").read_bytes().splitlines()]
        for name in ("sealed", "sealed-zstd-crc32"):
            options = ("--key-file", folder / "key")
            self.assertEqual(runnel("check", *options, folder / name).returncode, 0)
            events, said = self.read(folder / name, *options)
            self.assertEqual(([{key: event[key] for key in want[0]} for event in events], said), (want, ""))

    def test_a_cut(self):
        folder = STORED.with_name("1.1")
        options = [
            "--key-file",
            folder / "key",
            "--allow-clear",
            "-b",
            "0.029",
            "--pid",
            "2",
            "--format",
            "csv",
        ]
        for table in ("spans", "open_spans", "cpu_time"):
            query = ["-q", f"SELECT duration, tid, pid, procname FROM {table} WHERE tid ORDER BY 1, 2"]
            wanted = runnel("sql", folder / "uncut", *options, *query).stdout
            self.assertGreater(len(wanted.splitlines()), 1)
            for name in ("cut", "sealed-cut"):
                done = runnel("sql", folder / name, *options, *query)
                self.assertEqual((done.returncode, done.stdout), (0, wanted), name)

    def test_rules(self):
        for query, rows in {
            "SELECT name, time, duration, procname FROM spans": ["hold,20000,30000,motor"],
            "SELECT time, state FROM thread_states WHERE tid = 7 LIMIT 2": [
                "10000,runnable",
                "15000,running",
            ],
            "SELECT time, key, value FROM counters": ["25000,3,4.0", "100000,3,0.0"],
        }.items():
            done = runnel("sql", STORED.with_name("1.1") / "rules", "--format", "csv", "-q", query)
            self.assertEqual((done.returncode, done.stdout.decode().splitlines()[1:]), (0, rows))


class Macros1_1(RecordingTest):
    """examples/tracing/primes.c, stored in each way that a recording can be."""

    folder = STORED.with_name("1.1") / "macros"

    def assert_primes(self, trace):
        self.succeed(RUNNEL, "check", trace)
        lines = self.succeed(RUNNEL, "print", "--format=jsonl", trace).stdout.splitlines()
        fields = [json.loads(line).get("fields", {}) for line in lines]
        self.assertEqual((len(fields), fields[-1]), (85, {"total": 78498}))
        self.assertEqual(
            sum(each.get("message", "").endswith(" found 5133 primes in block 0") for each in fields), 1
        )

    def test_a_recording(self):
        self.assert_primes(self.folder / "recording")

    def test_a_ring_file(self):
        """It is compressed, since most of it is a hole."""
        (self.work / "primes.ring").write_bytes(
            gzip.decompress((self.folder / "primes.ring.gz").read_bytes())
        )
        self.succeed(RUNNEL, "recover", self.work / "primes.ring", "-w", self.out)
        self.assert_primes(self.out)

    def test_datagrams(self):
        receiver = self.start(RUNNEL, "recv", "udp://127.0.0.1:0", "--idle=0.5", "-w", self.out)
        port = int(receiver.stderr.readline().rpartition(":")[2])
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender:
            for line in (self.folder / "datagrams.hex").read_text().splitlines():
                sender.sendto(bytes.fromhex(line), ("127.0.0.1", port))
        self.assertEqual(receiver.wait(60), 0)
        self.assert_primes(self.out)


class ProgramOf1_0(RecordingTest):
    """examples/recording, with the tracer that 1.0 generated and with 1.0's header."""

    def test_it_still_records(self):
        for source in (STORED / "runtime-tracer").iterdir():
            shutil.copy(source, self.work / source.stem)
        root, jobs, plain = STORED.parents[2], self.work / "jobs", os.environ["RUNNEL_PLAIN_BUILD"]
        sources = [root / "examples/recording/main.c", self.work / "jobs.c"]
        library = [f"-L{plain}", "-lrunnel-rt", f"-Wl,-rpath,{plain}", "-pthread"]
        self.succeed("cc", f"-I{self.work}", f"-I{root}/include", "-o", jobs, *sources, *library)
        self.succeed(jobs, 4, self.work / "by-itself")
        self.succeed(RUNNEL, "record", "-w", self.out, "--", jobs, 4)
        chosen = self.succeed(RUNNEL, "record", "--event=job_end", "-w", self.work / "chosen", "--", jobs, 4)
        self.assertIn("a tracer from runnel 1.0 records all its events", chosen.stderr)
        for name in ("by-itself", "out", "chosen"):
            lines = self.succeed(RUNNEL, "print", "--format=jsonl", self.work / name).stdout.splitlines()
            self.assertCountEqual(
                [(event["name"], event["fields"]) for event in map(json.loads, lines)], JOBS
            )
