"""librunnel-rt on a 32-bit big-endian host with no 64-bit atomic operations, under qemu-user."""

import json
import shutil
import signal
from pathlib import Path

from recording import BUILD, RUNNEL, RecordingTest, Trace, run

ROOT = Path(__file__).resolve().parents[2]
COMPILER, EMULATOR = "powerpc-linux-gnu-gcc", "qemu-ppc"


class PowerPc(RecordingTest):
    def build(self, folder, *own_sources):
        """Returns the command that runs the program. `folder` has more headers."""
        if not (shutil.which(COMPILER) and shutil.which(EMULATOR)):
            self.skipTest(f"{COMPILER} or {EMULATOR} is not installed")
        program = self.work / "program"
        flags = [
            "-O1",
            "-Wall",
            "-Wconversion",
            "-Werror",
            "-D_GNU_SOURCE",
            "-D_FILE_OFFSET_BITS=64",
            "-pthread",
        ]
        includes = [f"-I{folder}" for folder in (ROOT / "include", ROOT / "runtime", folder)]
        sources = [*ROOT.glob("runtime/rt/*.c"), *own_sources]
        self.succeed(
            COMPILER, *flags, *includes, "-o", program, *sources, "-latomic"
        )  # For the program alone.
        return [EMULATOR, "-L", "/usr/powerpc-linux-gnu", program]

    def test_macros_give_the_same_events_as_on_the_host(self):
        folder = ROOT / "tests/runtime/macros"
        printed = self.succeed(*self.build(folder, folder / "types.c"), output=self.out).stdout
        self.succeed(BUILD / "tests/macro_types", output=self.work / "host")
        own, host = (
            [
                json.loads(line)
                for line in self.succeed(RUNNEL, "print", "--format=jsonl", path).stdout.splitlines()
            ]
            for path in (self.out, self.work / "host")
        )
        messages = [event["fields"]["message"] for event in own if event["name"] == "log"]
        self.assertEqual(messages, printed.split("\0")[:-1])
        self.assertEqual(
            *([event.get("fields") for event in events if event["name"] != "log"] for events in (own, host))
        )

    def test_the_host_collects_and_recovers_its_rings(self):
        tracer = BUILD / "traced_tracer_generated"
        emulated = self.build(tracer, ROOT / "tests/runtime/traced/traced.c", tracer / "app.c")
        whole = {worker: list(range(2000)) for worker in range(3)}

        options = ["--mode=block", "--ring-size=4k"]
        self.succeed(
            RUNNEL, "record", "-w", self.work / "collected", *options, "--", *emulated, "burst", 3, 2000
        )
        self.succeed(*emulated, "burst", 3, 2000, output=self.work / "own", mode="block", ring_size="4k")
        crashed = run("prlimit", "--core=0", *emulated, "crash", 3, 2000, rings=self.work / "rings")
        self.assertEqual(crashed.returncode, -signal.SIGSEGV)
        self.succeed(RUNNEL, "recover", self.work / "rings", "-w", self.work / "recovered")
        for name in ("collected", "own", "recovered"):
            self.assertEqual(Trace(self.work / name).steps(), whole, name)
