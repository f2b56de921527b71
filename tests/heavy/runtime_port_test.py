"""librunnel-rt on a 32-bit big-endian host with no 64-bit atomic operations, under qemu-user."""

import shutil
import signal
from pathlib import Path

from recording import BUILD, RUNNEL, RecordingTest, Trace, run

ROOT = Path(__file__).resolve().parents[2]
COMPILER, EMULATOR = "powerpc-linux-gnu-gcc", "qemu-ppc"


class PowerPc(RecordingTest):
    def test_the_host_collects_and_recovers_its_rings(self):
        if not (shutil.which(COMPILER) and shutil.which(EMULATOR)):
            self.skipTest(f"{COMPILER} or {EMULATOR} is not installed")
        tracer, program = BUILD / "traced_tracer_generated", self.work / "traced"
        flags = [
            "-O1",
            "-Wall",
            "-Wconversion",
            "-Werror",
            "-D_GNU_SOURCE",
            "-D_FILE_OFFSET_BITS=64",
            "-pthread",
        ]
        includes = [f"-I{folder}" for folder in (ROOT / "include", ROOT / "runtime", tracer)]
        sources = [*ROOT.glob("runtime/rt/*.c"), ROOT / "tests/runtime/traced/traced.c", tracer / "app.c"]
        self.succeed(
            COMPILER, *flags, *includes, "-o", program, *sources, "-latomic"
        )  # For the program alone.
        emulated = [EMULATOR, "-L", "/usr/powerpc-linux-gnu", program]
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
