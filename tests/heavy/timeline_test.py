"""A kernel trace that perf records now, against python3-bt2; and exports, in Chromium's trace engine."""

import json
import os
import shutil
import subprocess
from collections import Counter

import bt2_answers
from handmade import TraceCase
from made_kernel import Machine
from trace_engine import Chromium

# Only the command is traced. Its two programs take turns on one CPU.
RECORD = """
test -d /sys/kernel/tracing/events || mount -t tracefs none /sys/kernel/tracing || exit 77
perf record -q -N -m 1024 -e raw_syscalls:sys_enter,raw_syscalls:sys_exit,sched:sched_switch -o perf.data -- \
    taskset -c "$1" sh -c 'dd if=/dev/zero bs=64k count=300 | cat >/dev/null' &&
perf data convert -i perf.data --to-ctf trace
"""


class Timeline(bt2_answers.Questions, TraceCase):
    def record_with_perf(self):
        if not shutil.which("perf") or subprocess.run(["unshare", "--mount", "true"], check=False).returncode:
            self.skipTest("this needs perf, and the right to make a mount namespace")
        folder, cpu = self.folder(), str(min(os.sched_getaffinity(0)))
        words = ["unshare", "--mount", "sh", "-c", RECORD, "sh", cpu]
        done = subprocess.run(words, cwd=folder, capture_output=True, check=False)
        if done.returncode == 77:
            self.skipTest("this kernel has no tracefs")
        self.assertEqual(done.returncode, 0, done.stderr)
        return folder / "trace"

    def assert_loads(self, trace):
        text = self.ask("export", trace, "-w", "-")
        written = Counter((r["pid"], r["tid"]) for r in json.loads(text)["traceEvents"] if r["ph"] == "X")
        self.assertGreater(written.total(), 500)
        with Chromium(self.folder()) as chromium:
            threads = chromium.threads(text)
        for key in ("slices", "placed"):
            self.assertEqual({(t["pid"], t["tid"]): t[key] for t in threads if t[key]}, dict(written))
        return {thread["name"] for thread in threads}

    def test_perf(self):
        trace = self.record_with_perf()
        events = bt2_answers.read(trace)
        self.assert_threads(trace, events)
        self.assert_cpu(trace, events)
        self.assert_spans(trace, events)
        self.assertLessEqual({"dd", "cat"}, self.assert_loads(trace))

    def test_three_cpus(self):
        names = self.assert_loads(self.trace(**Machine(seed=6, steps=5000).files(2)))
        self.assertLessEqual({"CPU 0", "CPU 2", "t101", "t106"}, names)
