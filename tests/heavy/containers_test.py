"""Real recordings of programs in PID namespaces of their own, against what the programs say of themselves."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from unittest import SkipTest

from bt2_answers import Questions
from handmade import TraceCase, runnel
from lttng_daemon import Lttng

CONTAINED = ["unshare", "--pid", "--fork", "--mount-proc"]
CALLS = 40


def run(*words, **options):
    return subprocess.run(list(map(str, words)), capture_output=True, text=True, check=False, **options)


class ContainerCase(Questions, TraceCase):
    @classmethod
    def setUpClass(cls):
        if run(*CONTAINED, "true").returncode:
            raise SkipTest("PID namespaces cannot be made")
        cls.top = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.program, source = (
            cls.top / "contained",
            Path(__file__).parents[1] / "system/producers/contained.c",
        )
        cls.proc = os.open("/proc", os.O_RDONLY)
        cls.addClassCleanup(os.close, cls.proc)
        flags = ["-D_GNU_SOURCE", "-finstrument-functions", "-pthread"]
        subprocess.run(["cc", *flags, "-o", cls.program, source], check=True)


class Perf(ContainerCase):
    def check(self, *options):
        """Returns the recording, as perf wrote it and as it converts it, and the host's tids of the program."""
        data, converted = self.folder() / "perf.data", self.folder() / "ctf"
        if (
            not shutil.which("perf")
            or run("perf", "record", "-e", "sched:sched_switch", "-o", data, "true").returncode
        ):
            raise SkipTest("perf cannot record tracepoints")
        data.unlink()
        done = run(
            *CONTAINED,
            "perf",
            "record",
            "-m",
            "2048",
            "-o",
            data,
            *options,
            "--",
            self.program,
            CALLS,
            stdin=self.proc,
        )
        self.assertEqual(done.returncode, 0, done.stderr)
        ids = [tuple(map(int, line.split())) for line in done.stdout.splitlines()]
        self.assertTrue(all(local != tid for local, _, tid in ids))
        self.assertEqual(
            run("perf", "data", "convert", "--all", "-i", data, "--to-ctf", converted).returncode, 0
        )
        tids = sorted(tid for _, _, tid in ids)
        query = f"""SELECT t.tid, t.pid, t.procname, count(*) FROM spans s JOIN threads t USING (utid)
                    WHERE name = 'syscall:getppid' AND s.tid IN {tuple(tids)} GROUP BY utid ORDER BY 1"""
        for trace in (data, converted):
            self.assertEqual(self.rows(trace, query), [(tid, ids[0][1], "contained", CALLS) for tid in tids])
        return (data, converted), tids

    def test_whole_cpus(self):
        traces, tids = self.check("-a", "-e", "sched:sched_switch,syscalls:sys_*_getppid")
        for trace in traces:
            runs = dict(self.rows(trace, "SELECT tid, runs FROM cpu_time WHERE kind = 'thread'"))
            self.assertLessEqual(set(tids), set(runs))
            self.assertEqual(self.count(trace, "--tid", tids[1], "--event", "*enter_getppid"), CALLS)

    def test_a_recording_that_follows_tasks(self):
        traces, _ = self.check("-e", "sched:sched_switch,raw_syscalls:*")
        for trace in traces:
            self.assertIn(b"perf record -a", runnel("cpu", trace).stderr)
            self.assertEqual(self.rows(trace, "SELECT duration FROM cpu_time WHERE kind = 'idle'"), [])

    def test_calls_that_are_recorded_twice_count_once(self):
        self.check("-e", "raw_syscalls:*,syscalls:sys_*_getppid")


class Programs(ContainerCase):
    def test_two_programs_with_the_same_ids(self):
        preload = "LD_PRELOAD=liblttng-ust-cyg-profile.so"
        for contexts, channel in ((["vtid", "vpid", "pid_ns"], "--buffers-uid"), (["vtid"], "--buffers-pid")):
            with self.subTest(channel), Lttng(self.folder()) as lttng:
                trace = self.folder() / "trace"
                options = {"channel": [channel, "--blocking-timeout=inf"], "contexts": contexts}
                lttng.session("s", "--output", trace, events="lttng_ust_cyg_profile:*", **options)
                both = [
                    lttng.start(*CONTAINED, "env", preload, self.program, str(n), stdin=self.proc)
                    for n in (CALLS, 2 * CALLS)
                ]
                self.assertEqual([program.wait() for program in both], [0, 0])
                lttng.control("destroy", "s")
                # The first thread of each also has the spans of main() and work(), and the second that of work().
                rows = self.rows(
                    trace, "SELECT tid, count(*), max(depth) FROM spans GROUP BY utid ORDER BY 2"
                )
                wanted = [row for n in (CALLS, 2 * CALLS) for row in ((n + 1, 1), (n + 2, 2))]
                self.assertEqual([row[1:] for row in rows], wanted)
                self.assertEqual([row[0] for row in rows[1::2]], [1, 1])
                self.assertEqual(self.rows(trace, "SELECT threads FROM processes"), [(2,), (2,)])
                self.assertEqual(self.rows(trace, "SELECT * FROM open_spans"), [])
