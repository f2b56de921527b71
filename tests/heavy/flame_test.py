"""Flame graphs of what perf records now, the manual's investigation, and the picture in a browser."""

import doctest
import os
import re
import shutil
import subprocess
from pathlib import Path

from handmade import TraceCase, runnel
from made_programs import Samples, folded

ROOT = Path(__file__).resolve().parents[2]
MOUNT = "test -d /sys/kernel/tracing/events || mount -t tracefs none /sys/kernel/tracing || exit 77\n"
SHARES = {"half;leaf": 0.5, "outer;inner;leaf": 0.3, "recurse;recurse;recurse;leaf": 0.2}


class Recorded(TraceCase):
    def setUp(self):
        if not shutil.which("perf") or subprocess.run(["unshare", "--mount", "true"], check=False).returncode:
            self.skipTest("this needs perf, and the right to make a mount namespace")
        self.top = self.folder()

    def shell(self, code):
        path = f"{Path(os.environ['RUNNEL']).parent}:{os.environ['PATH']}"
        environment = os.environ | {"PATH": path, "HOME": str(self.top), "LC_ALL": "C", "DEBUGINFOD_URLS": ""}
        words = ["unshare", "--mount", "bash", "-ec", MOUNT + code]
        done = subprocess.run(
            words, cwd=self.top, env=environment, capture_output=True, text=True, check=False
        )
        if done.returncode == 77:
            self.skipTest("this kernel has no tracefs")
        self.assertEqual(done.returncode, 0, code + done.stderr)
        return done.stdout

    def record(self, options, work, flags=""):
        self.shell(
            f"cc -O0 -g -fno-omit-frame-pointer -pthread {flags} {ROOT}/tests/system/producers/workload.c -o workload"
        )
        self.shell(f"perf record -q --no-bpf-event {options} ./workload {work} >truth.json")

    def test_the_shares_of_the_workload(self):
        for options, flags in (("-e cpu-clock", ""), ("-e cpu-clock:u --buildid-mmap -z", "-no-pie")):
            with self.subTest(options):
                self.record(f"{options} -c 250000 -g", "stacks 30", flags)
                stacks = folded(self.shell("runnel flame perf.data --kallsyms /proc/kallsyms"))
                theirs = self.shell("perf script -F ip,sym").split("\n\n")
                chains = [
                    ";".join(line.split()[1] for line in reversed(chain.strip().splitlines()))
                    for chain in theirs
                ]
                self.assertEqual(sum(stacks.values()), sum(map(bool, chains)))
                for end, share in SHARES.items():
                    found = sum(
                        weight for stack, weight in stacks.items() if stack.endswith(f";stacks;{end}")
                    )
                    self.assertEqual(found, sum(chain.endswith(f";stacks;{end}") for chain in chains))
                    self.assertAlmostEqual(found / sum(stacks.values()), share, delta=0.08)
                self.shell("perf data convert --all --force --to-ctf ctf")
                converted = folded(self.shell("runnel flame ctf --kallsyms /proc/kallsyms"))
                own = [{s: w for s, w in each.items() if "leaf" in s} for each in (stacks, converted)]
                self.assertEqual(*own)

    def test_time_off_the_cpu(self):
        """Each round, w-first sleeps for 2 ms, and then waits for threads that run for 7 ms or more."""
        for options in ("-a", "--switch-events"):
            with self.subTest(options):
                self.record(f"{options} -e sched:sched_switch -g -m 2048", "chain 10")
                stacks = folded(
                    self.shell("runnel flame perf.data --off-cpu --threads --kallsyms /proc/kallsyms")
                )
                own = {
                    stack: weight for stack, weight in stacks.items() if stack.startswith("workload;w-first;")
                }
                slept = sum(weight for stack, weight in own.items() if "nanosleep" in stack)
                steps = re.findall(r'"name":"sleep".*"dur":([\d.]+)', (self.top / "truth.json").read_text())
                self.assertTrue(19_000_000 < slept <= 1000 * sum(map(float, steps)), slept)
                self.assertGreater(
                    sum(weight for stack, weight in own.items() if "pipe_read" in stack), 35_000_000
                )

    def test_the_readme(self):
        lines = re.findall(r"^(?:perf record|runnel flame) .*", (ROOT / "README.md").read_text(), re.M)
        source = "int main(void) { for (volatile long i = 0; i < 100000000; i++) continue; }"
        self.shell("\n".join([f"echo '{source}' | cc -x c - -o program", *lines]))
        self.assertIn("<title>main (", (self.top / "flame.svg").read_text())

    def test_the_manual(self):
        page = (ROOT / "docs/flame.md").read_text()
        (self.top / "report.c").write_text(re.findall(r"```c\n(.*?)```", page, re.S)[0])
        steps = re.findall(r"^\$ (.*)\n((?:[^$`].*\n)*)", page, re.M)
        self.assertEqual(len(steps), 8)
        for command, want in steps:
            got = self.shell(command)
            self.assertTrue(
                doctest.OutputChecker().check_output(want, got, doctest.ELLIPSIS), f"{command}\n{got}"
            )


class Browser(TraceCase):
    def test_zooming_and_searching(self):
        if not shutil.which("chromium"):
            self.skipTest("chromium is not installed")
        made = Samples()
        made.name(1, "<script>document.documentElement.remove()</script>")
        for chain in ([2, 1], [3, 1], [3, 1], [3, 3, 1]):
            made.chain(1, *chain)
        path = self.folder() / "a.svg"
        acts = b"<script>frames[4].group.onclick(); search('0x3')</script></svg>"
        path.write_bytes(runnel("flame", "--svg", made.write(self)).stdout.replace(b"</svg>", acts))
        words = ["chromium", "--headless", "--no-sandbox", "--disable-background-networking", "--dump-dom"]
        words += ["--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={self.folder()}", path.as_uri()]
        page = subprocess.run(words, capture_output=True, text=True, timeout=120, check=True).stdout
        self.assertIn(">0x3: 75.0%<", page)
        self.assertIn('<title>0x3 (3 samples, 75.00%)</title><rect x="12" width="1176"', page)
        self.assertIn('<g style="display: none;"><title>0x2 ', page)
