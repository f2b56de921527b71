"""`runnel index`, its cache, and the commands that use its checkpoints."""

import os
import resource
import signal
import subprocess
from pathlib import Path
from unittest import mock

from bt2_answers import seconds
from handmade import TraceCase
from made_kernel import Machine
from made_programs import Program, UserTrace
from sealed import KEY

RUNNEL = os.environ["RUNNEL"]


def run(*words, **options):
    return subprocess.run([RUNNEL, *map(str, words)], capture_output=True, text=True, check=False, **options)


def answer(*words):
    done = run(*words)
    return done.returncode, done.stdout, done.stderr


def lose_some(_stream, sequence, events):
    return events[:-5] if sequence % 50 == 7 else events


class Index(TraceCase):
    def setUp(self):
        self.cache = self.folder() / "cache/runnel"
        self.enterContext(mock.patch.dict(os.environ, XDG_CACHE_HOME=str(self.cache.parent)))
        self.small = self.trace(**Machine(1, 2000, has_wake_ups=True).files())

    def index(self, *words):
        done = run("index", *words)
        self.assertEqual(done.returncode, 0, done.stderr)
        return Path(done.stdout.removesuffix("\n"))

    def test_an_index_is_private_and_is_used_again(self):
        path = self.index(self.small)
        self.assertEqual(list(self.cache.iterdir()), [path])
        self.assertEqual((path.stat().st_mode & 0o777, self.cache.stat().st_mode & 0o777), (0o600, 0o700))
        held = self.enterContext(path.open("rb"))
        self.assertEqual(self.index(self.small).stat().st_ino, os.fstat(held.fileno()).st_ino)

    def test_whatever_changes_the_lanes_gives_another_index(self):
        rules = self.folder() / "rules.yaml"
        rules.write_text("counters: [{event: syscall_exit_read, value: ret}]")
        choices = [[], ["--tid", 101], ["--pid", 101], ["--limit", 9], ["-b", "0.001"], ["-e", "0.001"]]
        choices += [["--event", "sched_*"], ["--clock-offset", 1], ["--rules", rules]]
        choices += [["--span", "sched_wakeup,sched_switch"]]
        paths = {self.index(self.small, *words) for words in choices}
        stream = self.small / "channel_0"
        before = stream.stat()
        data = bytearray(stream.read_bytes())
        data[data.index(b"t101", len(data) // 2)] = ord("u")
        stream.write_bytes(data)
        os.utime(stream, ns=(before.st_atime_ns, before.st_mtime_ns))
        self.assertEqual(len(paths | {self.index(self.small)}), len(choices) + 1)

    def test_names_of_functions_are_kept_only_while_they_cannot_change(self):
        program, made, base = Program.of_functions(self.folder() / "app.so", "outer"), UserTrace(), 1 << 40
        made.load(program, base)
        made.call(base + program.at["outer"])
        words = made.write(self), "--debug-info"
        first = self.index(*words)
        self.assertEqual(self.index(*words), first)
        Program.of_functions(program.path, "other")
        second = self.index(*words)
        self.assertEqual([b"outer" in path.read_bytes() for path in (first, second)], [True, False])
        program.path.unlink()
        self.assertIn("some functions have no names", run("index", *words).stderr)
        self.assertCountEqual(self.cache.iterdir(), [first, second])

    def test_a_cached_index_reports_the_same_losses(self):
        files = Machine(2, 3000).files(harm=lose_some)
        trace = self.trace(**{**files, "channel_1": files["channel_1"][:-9]})
        built, cached = run("index", trace), run("index", trace)
        self.assertIn("discarded", built.stderr)
        self.assertEqual(built.returncode, run("count", trace).returncode)
        self.assertEqual((cached.returncode, cached.stderr), (built.returncode, built.stderr))

    def test_the_least_recently_used_make_room(self):
        self.cache.mkdir(parents=True)
        for age, name in enumerate(("new.index", "middle.index", "old.index", "other")):
            with (self.cache / name).open("wb") as sparse:
                sparse.truncate(4 << 30)
            os.utime(self.cache / name, (1e9 - age, 1e9 - age))
        own = self.index(self.small).name
        self.assertEqual(
            {path.name for path in self.cache.iterdir()}, {own, "new.index", "middle.index", "other"}
        )

    def test_a_failed_write_is_an_error_and_leaves_nothing(self):
        def limit_files():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

        done = run("index", self.small, preexec_fn=limit_files, restore_signals=False)
        self.assertIn("cannot write the index: File too large", done.stderr)
        self.assertEqual((done.returncode, done.stdout, list(self.cache.iterdir())), (2, "", []))

    def test_an_encrypted_trace_is_not_cached(self):
        key, sealed = self.folder() / "key", self.folder() / "sealed"
        key.write_text(KEY.hex())
        key.chmod(0o600)
        done = run("convert", self.small, "-w", sealed, "--encrypt", "--key-file", key)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertIn("not encrypted", run("index", "--key-file", key, sealed).stderr)
        self.assertFalse(self.cache.exists())

    def test_a_late_begin_reads_from_a_checkpoint(self):
        machine = Machine(3, 70_000)
        trace = self.trace(**machine.files(channels=2, harm=lose_some))
        begin = ["-b", seconds(machine.facts[-2000].time)]
        questions = [["print", "--tid", 102], ["count", "--pid", 104], ["cpu", "--json"], ["spans", "--json"]]
        questions = [[*words, *begin, trace] for words in questions]
        plain = [answer(*words) for words in questions]
        self.assertFalse(self.cache.exists())
        path = self.index(trace)
        for words, expected in zip(questions, plain, strict=True):
            with self.subTest(words[0]):
                os.utime(path, (0, 0))
                self.assertEqual(answer(*words), expected)
                self.assertEqual(path.stat().st_mtime > 0, words[0] != "spans", "whether the index was used")
