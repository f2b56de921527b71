"""The folder of a recording that crashed, with events that are only in its ring file."""

import os
import shutil
import struct
import subprocess
from pathlib import Path

from kit import Case
from oracle import check_parts, check_trace

import runnel

(RING,) = (Path(__file__).parents[1] / "stored/1.0/rings").iterdir()


def command(*words):
    return subprocess.run([os.environ["RUNNEL"], *words], capture_output=True, check=True).stdout


class Crashed(Case):
    def test_it_reads_whole_and_in_parts(self):
        recording, recovered = self.work / "recording", self.work / "recovered"
        (recording / ".rings-XXXXXX").mkdir(parents=True)
        shutil.copy(RING, recording / ".rings-XXXXXX")
        command("recover", RING, "-w", recovered)
        wanted = [event.time for event in runnel.open(recovered, on_notice=[].append)]
        self.check(recording, wanted)

        # As if the collector had stored the first packet of a stream.
        trace = recording / RING.stem
        trace.mkdir()
        (trace / "metadata").write_bytes(command("metadata", RING))
        packets = next(recovered.glob("*/stream-0")).read_bytes()
        (trace / "stream-0").write_bytes(packets[: struct.unpack_from("<I", packets, 32)[0] // 8])
        self.check(recording, wanted)

    def check(self, recording, wanted):
        self.assertEqual([event.time for event in runnel.open(recording, on_notice=[].append)], wanted)
        check_trace(recording)
        self.assertGreater(check_parts(recording, 1), 0)
