"""The investigation of docs/scheduling.md, recorded now with perf."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MANUAL = (ROOT / "docs/scheduling.md").read_text()


class Investigation(unittest.TestCase):
    @classmethod
    def shell(cls, command):
        path = f"{Path(os.environ['RUNNEL']).parent}:{os.environ['PATH']}"
        options = {"cwd": cls.top, "env": {**os.environ, "PATH": path}, "text": True, "timeout": 120}
        return subprocess.run(["sh", "-ec", command], capture_output=True, check=False, **options)

    @classmethod
    def setUpClass(cls):
        cls.top = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        if (
            not shutil.which("perf")
            or cls.shell("perf record -a -e sched:sched_switch -o probe true").returncode
        ):
            raise unittest.SkipTest("perf cannot record the scheduler")
        (cls.top / "examples").symlink_to(ROOT / "examples")
        # A larger buffer keeps a busy machine from losing events.
        commands = re.search(r"```sh\n(.*?)```", MANUAL, re.S)[1].replace("record -a", "record -m 16M -a")
        done = cls.shell(commands)
        if done.returncode:
            raise RuntimeError(done.stderr)

    def test_the_commands_print_what_the_manual_shows(self):
        examples = re.findall(r"```console\n\$ (.*?)\n(.*?)```", MANUAL, re.S)
        self.assertEqual(len(examples), 2)
        for command, shown in examples:
            done = self.shell(command)
            self.assertEqual(done.returncode, 0, done.stderr)
            for words in ("client (", "server (", "preempted"):
                self.assertIn(words, shown)
                self.assertIn(words, done.stdout)

    def test_the_path_goes_through_the_server_and_blames_the_backup(self):
        done = self.shell("""runnel why perf.data --where '$ctx.procname == "client"' --json""")
        shares = {(s["procname"], s["state"]): s for s in reversed(json.loads(done.stdout)["shares"])}
        self.assertAlmostEqual(shares["server", "running"]["time"] / (20 * 8e6), 1.1, delta=0.4)
        self.assertIn("backup", [holder["procname"] for holder in shares["server", "preempted"]["holders"]])
