"""Where runnel convert puts its result, and that a failure leaves none. Real traces go through babeltrace2."""

import json
import os
import resource
import signal
import subprocess
import tempfile
import time
from pathlib import Path

from handmade import TraceCase, runnel
from same_text import SameText
from workloads import record_firmware, record_service

RUNNEL = os.environ["RUNNEL"]
METADATA = """/* CTF 1.8 */ trace { major = 1; minor = 8; byte_order = le; }; env { ENV };
event { name = e; fields := struct { integer { size = 8; } n; }; };"""


def contents(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def traces_in(folder):
    return sorted(str(path.parent.relative_to(folder)) for path in folder.rglob("metadata"))


class Results(TraceCase):
    def tree(self, *names, env="", data=b"\1\2"):
        root = self.folder()
        for name in names:
            (root / name).mkdir(parents=True, exist_ok=True)
            (root / name / "metadata").write_text(METADATA.replace("ENV", env))
            (root / name / "data").write_bytes(data)
        return root

    def test_the_layout_of_several_traces(self):
        root = self.tree("a/kernel", "a/ust/uid/0", "b/kernel", "c")
        for paths, want in (
            (["a"], ["kernel", "ust/uid/0"]),
            (["a/ust"], ["uid/0"]),
            (["c"], ["."]),
            (["a/", "b/../c/metadata"], ["a/kernel", "a/ust/uid/0", "c"]),
            (["a/kernel", "b/kernel"], ["a/kernel", "b/kernel"]),
        ):
            with self.subTest(paths):
                result = self.folder()
                self.assertEqual(
                    runnel("convert", *(f"{root}/{path}" for path in paths), "-w", result).returncode, 0
                )
                self.assertEqual(traces_in(result), want)
                self.assertEqual(int(runnel("count", result).stdout), 2 * len(want))

    def test_under_the_name_babeltrace2(self):
        link = self.folder() / "babeltrace2"
        link.symlink_to(RUNNEL)
        for env, want in (
            ("", ["out/trace", "out/trace-0"]),
            ('hostname = "board";', ["out/board", "out/board-0"]),
            ('hostname = "/../.x/metadata";', ["out/__/_x/_metadata", "out/__/_x/_metadata-0"]),
        ):
            trace, around = self.tree(".", env=env), self.folder()
            for name in want:
                done = subprocess.run(
                    [link, trace, "-o", "ctf", "-w", "out"], cwd=around, capture_output=True, check=True
                )
                self.assertEqual(done.stdout.decode(), f"Created CTF trace `{name}`.\n")
            self.assertEqual(traces_in(around), want)

    def test_print_writes_a_trace_as_convert_does(self):
        trace, first, second = self.tree("."), self.folder(), self.folder()
        runnel("convert", trace, "-w", first)
        runnel(trace, "-o", "ctf", "-w", second)
        self.assertEqual((traces_in(first), contents(first)), (["."], contents(second)))

    def test_inputs_and_older_results_are_safe(self):
        root = self.tree("in", "old")
        (root / "link").symlink_to("in")
        before = contents(root)
        for result, options, message in (
            ("in", ["--force"], "overlap"),
            ("link", ["--force"], "overlap"),
            ("in/copy", [], "overlap"),
            (".", ["--force"], "overlap"),
            ("old", [], "--force"),
        ):
            done = runnel("convert", root / "in", *options, "-w", root / result)
            self.assertEqual((done.returncode, contents(root)), (2, before))
            self.assertIn(message, done.stderr.decode())
        self.assertEqual(
            runnel("convert", root / "in", "--limit=1", "--force", "-w", root / "old").returncode, 0
        )
        self.assertEqual(self.events(root / "old", "fields"), [{"n": 1}])

    def test_a_full_disk_leaves_what_was_there(self):
        root = self.tree("in", "old", data=bytes(300_000))
        before = contents(root)
        for options in (["-w", "new", "-j", "1"], ["-w", "old", "--force", "-j", "3"]):
            done = subprocess.run(
                [RUNNEL, "convert", "in", *options], cwd=root, capture_output=True, text=True, check=False,
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000)),
            )  # fmt: skip
            self.assertEqual((done.returncode, contents(root)), (2, before))
            self.assertIn(f"{options[1]}/data: error: cannot write", done.stderr)

    def test_a_signal_leaves_nothing(self):
        trace, line = self.tree("."), json.dumps({"name": "e"}).encode() + b"\n"
        for words in (["convert", "--metadata", trace / "metadata"], ["import"]):
            around = self.folder()
            with subprocess.Popen(
                [RUNNEL, *words, "-", "-w", around / "result"], stdin=subprocess.PIPE
            ) as process:
                process.stdin.write(line * 10_000)
                process.stdin.flush()
                while not any(around.iterdir()) and process.poll() is None:
                    time.sleep(0.01)
                process.terminate()
            self.assertEqual((process.returncode, list(around.iterdir())), (-signal.SIGTERM, []))

    def test_the_example(self):
        result = self.folder()
        subprocess.run([Path(os.environ["RUNNEL_BUILD"]) / "examples/write", result], check=True)
        want = [("net_send", {"len": 64 + n, "peer": "gateway"}) for n in range(1000)]
        self.assertEqual(self.events(result, "name", "fields"), want)


class RealTraces(SameText):
    def setUp(self):
        self.work = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def check(self, trace, pattern):
        """babeltrace2 reads each result, and shows the events that runnel selects from the original."""
        style = ["--clock-cycles", "--no-delta"]
        times = [
            json.loads(line)["time"] for line in self.runnel("--format", "jsonl", trace).stdout.splitlines()
        ]
        middle = ",".join(
            f"{at // 10**9}.{at % 10**9:09}" for at in (times[len(times) // 4], times[-len(times) // 4])
        )
        for number, options in enumerate(([], ["-t", middle], ["--event", pattern], ["--limit", "1234"])):
            with self.subTest(options):
                direct, packed, back = (
                    self.work / f"{name}{number}" for name in ("direct", "packed", "back")
                )
                self.runnel("convert", trace, *options, "-w", direct)
                self.runnel("convert", trace, *options, "--compress", "zstd", "-w", packed)
                self.runnel("convert", packed, "--to", "ctf1", "-w", back)
                want = self.runnel(*style, *options, trace).stdout
                self.assertGreater(want.count(b"\n"), 1000)
                for result in (direct, back):
                    self.runnel("check", result)
                    theirs = self.babeltrace2(*style, result)
                    self.assertEqual(theirs.stderr, b"")
                    self.assert_same_lines(theirs.stdout, want)

    def test_lttng(self):
        trace = record_service(self.work, 8000)
        self.check(trace, "svc:[ar]*")
        link = self.work / "babeltrace2"
        link.symlink_to(RUNNEL)
        subprocess.run([link, trace, "-o", "ctf", "-w", self.work / "ours"], check=True, capture_output=True)
        self.babeltrace2(trace, "-o", "ctf", "-w", self.work / "theirs")
        self.assertEqual(traces_in(self.work / "ours"), traces_in(self.work / "theirs"))

    def test_barectf(self):
        self.check(record_firmware(self.work, 8000, 1), "[ls]*")
