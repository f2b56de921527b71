"""Traces from the tracers that barectf generates, read as babeltrace2 reads them."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import same_text
from workloads import record_firmware

PRODUCERS = Path(__file__).parent / "producers"
EVENTS_A_ROUND = 4


@unittest.skipUnless(shutil.which("barectf"), "barectf is not installed")
class Recorded(same_text.SameText):
    def setUp(self):
        self.work = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def record(self, *arguments, program=("barectf", "generate"), random_uuid=False):
        trace = self.work / "trace"
        trace.mkdir()
        config = (PRODUCERS / "device.yaml").read_text()
        if random_uuid:
            config = re.sub("uuid: .*", "uuid: auto", config, count=1)
        (self.work / "device.yaml").write_text(config.replace("little-endian", f"{sys.byteorder}-endian"))
        subprocess.run([*program, "-m", trace, "device.yaml"], cwd=self.work, check=True)
        subprocess.run(["cc", "-I.", PRODUCERS / "device.c", "barectf.c"], cwd=self.work, check=True)
        subprocess.run([self.work / "a.out", *arguments], cwd=trace, check=True)
        return trace

    def test_odd_fields_and_tied_times_in_every_style(self):
        trace = self.record("300")
        self.assert_same_events(300 * EVENTS_A_ROUND, trace)
        self.assert_same_in_every_style(trace)
        self.assert_same_in_time_ranges(trace)
        self.assert_same_as_ctf2(trace, self.work / "ctf2")

    def test_discarded_events(self):
        trace = self.record("1000", "lossy")
        kept = self.assert_same(trace)
        self.assertLessEqual(kept + self.assert_same_losses("event", trace), 1000 * EVENTS_A_ROUND)

    def link(self):
        (self.work / "bin").mkdir()
        (self.work / "bin/barectf").symlink_to(os.environ["RUNNEL"])
        return self.work / "bin/barectf"

    def test_under_the_name_barectf(self):
        link = self.link()
        self.assert_same_events(5 * EVENTS_A_ROUND, self.record("5", program=(link, "gen")))
        for number, words in enumerate(
            ([], ["gen"], ["generate", "--prefix=app_", "-c."], ["show-cfg-version"], ["--dump-config"])
        ):
            results = []
            for name, program in (("theirs", "barectf"), ("ours", link)):
                folder = self.work / f"{name}{number}"
                folder.mkdir()
                text = subprocess.check_output([program, *words, "../device.yaml"], cwd=folder, text=True)
                results.append((text.partition("\n")[0], sorted(os.listdir(folder))))
            self.assertEqual(*results)

    def test_a_configuration_as_metadata(self):
        trace = self.record("50", random_uuid=True)
        config, want = self.work / "device.yaml", self.babeltrace2(trace).stdout
        self.assertIn("uuid", (trace / "metadata").read_text())
        (trace / "metadata").unlink()
        done = self.runnel("--metadata", config, trace)
        self.assertEqual((done.stdout, done.stderr), (want, b""))
        count = str(50 * EVENTS_A_ROUND)
        self.assertEqual(self.runnel("--follow", "--limit", count, "--metadata", config, trace).stdout, want)
        lines, imported = self.work / "events.jsonl", self.work / "imported"
        self.runnel("--format=jsonl", "--metadata", config, trace, "-w", lines)
        self.runnel("import", "--metadata", config, lines, "-w", imported)
        self.assertEqual(self.runnel("count", imported).stdout.decode().strip(), count)
        (trace / "metadata").write_bytes(self.runnel("metadata", config).stdout)
        self.assertEqual(self.babeltrace2(trace).stdout, want)
        # A configuration can include files, so a trace may not bring one as its own metadata.
        shutil.copy(config, trace / "metadata")
        self.assertEqual(same_text.run(os.environ["RUNNEL"], trace).returncode, 1)

    def test_many_interleaved_streams(self):
        self.assert_same_events(50000, record_firmware(self.work, 50000, 32))
