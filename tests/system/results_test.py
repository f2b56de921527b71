"""What every command that writes must keep to: the old result survives a kill, and a private input stays so."""

import itertools
import os
import shutil
import signal
import stat
import struct
import subprocess
import time
import unittest
from pathlib import Path

from recording import RUNNEL, TRACED, RecordingTest, environment, run
from small_traces import BARE, bare_events, framed, ticks

OTHER_GROUP = 12345
RENAMES = "rename,renameat,renameat2"


def listing(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))


def modes(path):
    """Of a file, or of a folder and all below it."""
    return {stat.S_IMODE(each.stat().st_mode) for each in (path, *path.rglob("*"))}


class ResultTest(RecordingTest):
    def setUp(self):
        super().setUp()
        self.addCleanup(os.umask, os.umask(0o022))
        self.addCleanup(os.chdir, Path.cwd())
        os.chdir(self.work)

    def trace(self, name, count, streams=1):
        Path(name).mkdir(parents=True, exist_ok=True)
        Path(name, "metadata").write_text(framed())
        for stream in range(streams):
            Path(name, f"s{stream}").write_bytes(ticks(100 * stream, count))
        return Path(name)

    def count(self, path):
        done = run(RUNNEL, "count", path)
        return int(done.stdout) if done.returncode == 0 else None

    def strace(self, *words, **options):
        if not shutil.which("strace"):
            self.skipTest("needs strace")
        command = ["strace", "-o", self.work / "log", *words]
        variables = {**environment(), "ASAN_OPTIONS": "detect_leaks=0"}
        return subprocess.run(command, env=variables, capture_output=True, check=False, **options).returncode


class Replacing(ResultTest):
    def kill_at_each_step(self, is_inside):
        """Yields after each kill. In its working folder, a command moves the entries one by one."""
        source = self.trace("in", 3, streams=2).resolve()
        for call in ("mkdir", "rename", "renameat", "renameat2", "unlink", "rmdir"):
            for step in itertools.count(1):
                shutil.rmtree("around", ignore_errors=True)
                out = self.trace("around/out", 5, streams=2).resolve()
                names = f"?{call}" if "rename" in call else f"?{call},?{call}at"
                fault = f"--inject={names}:signal=KILL:when={step}"
                words = (RUNNEL, "convert", "-j1", source, "--force", "-w", out)
                if self.strace(fault, *words, cwd=out if is_inside else None) == 0:
                    break
                yield out

    def test_a_kill_at_any_step_leaves_the_old_or_the_new(self):
        for is_inside in (False, True):
            seen = set()
            for out in self.kill_at_each_step(is_inside):
                self.assertIn(self.count(out), (10, 6, None) if is_inside else (10, 6))
                self.refuse(2, "not empty", "convert", "in", "-w", out)
                seen.add(self.count(out))
                self.assertEqual(list(out.parent.rglob(".*")), [])
            self.assertEqual(seen, {10, 6})

    def test_a_rename_that_fails_changes_nothing(self):
        source, out = self.trace("in", 3).resolve(), self.trace("out", 5, streams=2).resolve()
        before = listing(out)
        for step in itertools.count(1):
            fault = f"--inject=?{RENAMES.replace(',', ',?')}:error=ENOSPC:when={step}"
            if self.strace(fault, RUNNEL, "convert", "-j1", source, "--force", "-w", ".", cwd=out) == 0:
                break
            self.assertEqual((listing(out), self.count(out)), (before, 10))
        self.assertEqual((step > 5, self.count(out)), (True, 3))

    def synced_before_any_rename(self, *words):
        self.assertEqual(self.strace("-y", "-e", "trace=/^(fsync|rename.*)$", RUNNEL, *words), 0)
        lines = [line for line in Path("log").read_text().splitlines() if ".metadata.part" not in line]
        first = itertools.takewhile(lambda line: line.startswith("fsync"), lines)
        return {line.split(">")[0].split(".part/")[1] for line in first}, lines[-2].startswith("fsync")

    def test_the_new_result_is_on_disk_before_the_old_one_goes(self):
        words = ("convert", self.trace("in", 3), "--force", "-w", "out")
        self.assertEqual(self.synced_before_any_rename(*words), (set(), False))
        everything = {"new", *(f"new/{name}" for name in listing(Path("out")))}
        self.assertEqual(self.synced_before_any_rename(*words), (everything, True))
        Path("text").write_text("old")
        self.assertEqual(self.synced_before_any_rename("in", "-w", "text"), ({"new"}, True))

    def test_a_recording_that_cannot_start_gives_the_old_one_back(self):
        before = listing(self.trace("out", 5))
        self.refuse(127, "cannot run", "record", "--force", "-w", "out", "--", "./absent")
        self.assertEqual((listing(Path("out")), self.count("out")), (before, 5))
        self.refuse(127, "cannot run", "record", "-w", "new", "--", "./absent")
        self.assertEqual(os.listdir(), ["out"])

    def test_an_interrupted_recovery_leaves_nothing(self):
        self.succeed(TRACED, "burst", 1, 4, rings="rings")
        status = self.strace("--inject=writev:signal=TERM:when=1", RUNNEL, "recover", "rings", "-w", "out")
        self.assertEqual((status, sorted(os.listdir())), (-signal.SIGTERM, ["log", "rings"]))

    def test_a_recording_is_safe_while_it_runs_and_can_be_replaced_once_killed(self):
        words = (RUNNEL, "record", "--force", "-w", "out", "--")
        with subprocess.Popen(
            [*words, "sh", "-c", "echo; read line"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        ) as recorder:
            recorder.stdout.readline()
            self.refuse(2, "another run", *words[1:], "true")
            recorder.kill()
        self.succeed(*words, TRACED, "burst", 1, 4)
        self.assertEqual(list(Path("out").glob(".*")), [])

    def test_a_signal_removes_an_unfinished_file(self):
        Path("metadata").write_text(BARE)
        Path("around").mkdir()
        words = [RUNNEL, "--metadata", "metadata", "-", "-w", "around/text"]
        with subprocess.Popen(words, stdin=subprocess.PIPE) as process:
            process.stdin.write(bare_events(0, 100_000))
            process.stdin.flush()
            while not any(path.stat().st_size for path in Path("around").glob("*/new")):
                self.assertIsNone(process.poll())
                time.sleep(0.01)
            process.terminate()
            process.wait()
        self.assertEqual((process.returncode, listing(Path("around"))), (-signal.SIGTERM, []))

    def test_print_overwrites_anything_but_the_files_of_a_trace(self):
        source = self.trace("in", 3)
        self.succeed(RUNNEL, "convert", source, "-w", "other")
        Path("bare").mkdir()
        Path("bare/metadata").write_text(BARE)
        Path("bare/uart.bin").write_bytes(bare_events(0, 10)[:-1])
        Path("link").symlink_to("other/s0")
        for path in map(Path, ("other/metadata", "link", "other/index/s0.idx", "bare/uart.bin", "other/s0")):
            before = path.read_bytes()
            self.refuse(2, "part of a trace", source, "-w", path)
            self.assertEqual(path.read_bytes(), before)
        for words in (["text"], ["other/text"], ["bare/text"], ["other/s0", "--force"]):
            for limit in (2, 1):
                self.succeed(RUNNEL, source, "--limit", limit, "-w", *words)
            self.assertEqual(Path(words[0]).read_text().count("\n"), 1)

    def test_running_out_of_memory_leaves_nothing(self):
        for number in range(40):
            (self.trace(f"in/{number}", 2) / "metadata").write_text(framed(more=f"/* {number} */"))
        plain, failures = Path(os.environ["RUNNEL_PLAIN_BUILD"], "runnel"), 0
        for kibibytes in range(3 << 10, 200 << 10, 128):
            done = run("sh", "-c", f'ulimit -v {kibibytes}; exec "$0" convert -j1 in -w deep/out', plain)
            if done.returncode == 0:
                break
            failures += "out of memory" in done.stderr
            self.assertEqual(os.listdir(), ["in"])
        self.assertEqual((failures > 0, self.count("deep/out")), (True, 80))

    def test_gen_replaces_its_own_metadata_but_not_that_of_another_trace(self):
        config = Path(__file__).parents[2] / "examples/firmware/tracer.yaml"
        other = self.trace("other", 3)
        self.refuse(2, "part of a trace", "gen", "-m", other, config)
        self.assertEqual((os.listdir(), self.count(other)), (["other"], 3))
        self.succeed(RUNNEL, "gen", "-m", other, "--force", config)
        self.succeed(RUNNEL, "gen", "-m", other, "--to", "ctf2", config)
        self.assertEqual((other / "metadata").read_text()[0], "\x1e")


class Permissions(ResultTest):
    WRITERS = (
        ("convert", "dir/in"),
        ("print", "dir/in"),
        ("export", "dir/in"),
        ("export", "--format=sqlite", "dir/in"),
        ("info", "dir/in"),
        ("convert", "public", "dir/in"),
    )

    def setUp(self):
        super().setUp()
        self.trace("public", 2)
        self.trace("dir/in", 3)

    def result_modes(self, *words, **options):
        shutil.rmtree("results", ignore_errors=True)
        subprocess.run([RUNNEL, *words, "-w", "results/new"], capture_output=True, check=True, **options)
        return {mode & 0o666 for mode in modes(Path("results/new"))}

    def test_a_result_is_as_open_as_the_least_open_way_to_its_inputs(self):
        for path, mode, want in (
            ("dir", 0o755, 0o644),
            ("dir", 0o711, 0o644),
            ("dir", 0o700, 0o600),
            ("dir/in", 0o750, 0o640),
            ("dir/in/s0", 0o600, 0o600),
            ("dir/in/metadata", 0o604, 0o600),
        ):
            before = Path(path).stat().st_mode
            Path(path).chmod(mode)
            for words in self.WRITERS:
                with self.subTest(path=path, mode=oct(mode), words=words):
                    self.assertEqual(self.result_modes(*words), {want})
            Path(path).chmod(before)

    def test_inputs_that_are_no_traces(self):
        Path("dir/in/metadata").chmod(0o600)
        self.assertEqual(self.result_modes("metadata", "dir/in"), {0o600})
        self.assertEqual(self.result_modes("print", "--metadata", "dir/in/metadata", "public/s0"), {0o600})
        lines = Path("lines")
        lines.write_text('{"name":"e"}\n')
        lines.chmod(0o640)
        self.assertEqual(self.result_modes("import", lines), {0o640})
        with lines.open() as file:
            self.assertEqual(self.result_modes("import", "-", stdin=file), {0o640})
        self.succeed(TRACED, "burst", 1, 4, rings="rings")
        self.assertEqual(self.result_modes("recover", "rings"), {0o600})

    def test_snapshots_and_what_is_followed_are_private(self):
        self.succeed(TRACED, "rounds", 1, 1, "out")
        (snapshot,) = Path("out/snapshot-0").iterdir()
        self.assertEqual(modes(snapshot), {0o600, 0o700})
        for command, awaited in (("print", "print"), ("convert", ".runnel-*/copy/*/s0")):
            words = [RUNNEL, command, "--follow", "public", "-w", command]
            with subprocess.Popen(words, env={**environment(), "TMPDIR": "."}) as process:
                while not any(Path().glob(awaited)):
                    self.assertIsNone(process.poll())
                    time.sleep(0.01)
                process.terminate()
            self.assertEqual({mode & 0o666 for mode in modes(Path(command))}, {0o600})

    def test_others_may_not_write_what_they_could_not(self):
        os.umask(0)
        self.assertEqual(self.result_modes("convert", "public"), {0o644})

    @unittest.skipUnless(os.geteuid() == 0, "only root may give a file to any group")
    def test_groups(self):
        os.chown("dir/in/s0", -1, OTHER_GROUP)
        Path("dir/in/s0").chmod(0o640)
        self.assertEqual(self.result_modes("convert", "dir/in"), {0o640})
        self.assertEqual({path.stat().st_gid for path in Path("results").rglob("*")}, {OTHER_GROUP})
        Path("dir").chmod(0o750)
        self.assertEqual(self.result_modes("convert", "dir/in"), {0o600})

    def test_the_mask_of_an_access_control_list_is_not_the_groups_right(self):
        owner, named_user, group, mask, others = 0x01, 0x02, 0x04, 0x10, 0x20
        entries = ((owner, 6, -1), (named_user, 4, 777), (group, 0, -1), (mask, 4, -1), (others, 0, -1))
        acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
        os.setxattr("dir/in/s0", "system.posix_acl_access", acl)
        self.assertEqual((modes(Path("dir/in/s0")), self.result_modes("print", "dir/in")), ({0o640}, {0o600}))

    def test_a_result_is_no_more_open_than_what_it_replaces(self):
        Path("text").touch(0o600)
        self.succeed(RUNNEL, "public", "-w", "text")
        self.assertEqual(modes(Path("text")), {0o600})
        for words in (("convert", "public"), ("record", "--", TRACED, "burst", 1, 4)):
            shutil.rmtree("out", ignore_errors=True)
            (self.trace("out", 5) / "s0").chmod(0o600)
            self.succeed(RUNNEL, words[0], "--force", "-w", "out", *words[1:])
            self.assertEqual(modes(Path("out")), {0o600, 0o700})

    def test_work_in_progress_is_private_and_a_later_run_removes_it(self):
        for name in ("around", "temporary"):
            Path(name).mkdir()
        variables = {**environment(), "TMPDIR": "temporary"}
        for words, folder in ((["import", "-"], "around"), (["convert", "--follow", "public"], "temporary")):
            command, left = [RUNNEL, *words, "-w", "around/out"], set()
            for _ in range(2):
                with subprocess.Popen(command, stdin=subprocess.PIPE, env=variables) as process:
                    while not (now := {lock.parent for lock in Path(folder).glob("*/lock")}) - left:
                        self.assertIsNone(process.poll())
                        time.sleep(0.01)
                    process.kill()
                self.assertEqual([stat.S_IMODE(path.stat().st_mode) for path in now], [0o700])
                left = now
