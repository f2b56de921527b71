"""A small trace of two streams and many packets, to seal and to read in every way."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

from handmade import TraceCase, runnel
from sealed import KEY


def line(time, name, stream, packet=None, **fields):
    event = {"time": time, "name": name, "stream": stream, "fields": fields}
    return json.dumps(event | ({"packet": packet} if packet else {})) + "\n"


def catches_interrupts(pid):
    status = dict(row.split(":", 1) for row in Path(f"/proc/{pid}/status").read_text().splitlines())
    return int(status["SigCgt"], 16) >> (signal.SIGINT - 1) & 1


class SealedCase(TraceCase):
    PER_PACKET = 5
    # A seek passes 16 KiB or more at a time, so a test of seeking needs larger events.
    PADDING = 0

    def setUp(self):
        folder = self.folder()
        (folder / "key").write_text(KEY.hex())
        self.key, self.clear = ("--key-file", folder / "key"), folder / "clear"
        # A new packet context starts a new packet.
        (folder / "lines").write_text(
            "".join(
                line(
                    n,
                    ("send", "sync")[n % 3 == 0],
                    "ab"[n % 2],
                    {"part": n // 10},
                    text=f"secret {n:03}" + "." * self.PADDING,
                )
                for n in range(200)
            )
        )
        self.assertEqual(runnel("import", folder / "lines", "-w", self.clear).returncode, 0)
        self.truth = self.read(self.clear)[0]

    def seal(self, *options):
        result = self.folder() / "sealed"
        done = runnel("convert", self.clear, "--encrypt", *self.key, *options, "-w", result)
        self.assertEqual(done.returncode, 0, done.stderr)
        return result

    def piped(self, trace, data):
        """The status and the number of events."""
        words = [os.environ["RUNNEL"], *self.key, "--metadata", trace / "metadata", "-"]
        done = subprocess.run(words, input=data, capture_output=True, check=False)
        return done.returncode, len(done.stdout.splitlines())

    def following(self, trace, *options):
        words = [os.environ["RUNNEL"], "--follow", "--format", "jsonl", *self.key, *options, trace]
        return subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE)

    def followed(self, trace, *options):
        """The status, the events and any complaint. A follower that is stopped still reads what is there."""
        with self.following(trace, *options) as reader:
            while reader.poll() is None and not catches_interrupts(reader.pid):
                time.sleep(0.002)
            reader.send_signal(signal.SIGINT)
            out, said = reader.communicate(timeout=60)
        said = "".join(row for row in said.decode().splitlines() if not row.startswith("stopped after"))
        return reader.returncode, [json.loads(row) for row in out.splitlines()], said
