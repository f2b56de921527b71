"""Traces from the tracers that barectf generates, read as babeltrace2 reads them."""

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

    def record(self, *arguments):
        trace = self.work / "trace"
        trace.mkdir()
        config = (PRODUCERS / "device.yaml").read_text()
        (self.work / "device.yaml").write_text(config.replace("little-endian", f"{sys.byteorder}-endian"))
        subprocess.run(["barectf", "generate", "-m", trace, "device.yaml"], cwd=self.work, check=True)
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

    def test_many_interleaved_streams(self):
        self.assert_same_events(50000, record_firmware(self.work, 50000, 32))
