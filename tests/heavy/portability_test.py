"""The reader on a big-endian host and on a 32-bit one, under qemu-user, with no optional library."""

import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from workloads import record_firmware, record_service

ROOT = Path(__file__).resolve().parents[2]
FOLDERS = [
    name
    for name in ("base", "model", "metadata", "decode", "source", "reader")
    if (ROOT / "tests" / name).exists()
]
TOO_SLOW = "^metadata/limits$"
JOBS = str(os.cpu_count())


class Emulated:
    architecture = triplet = emulator = None

    @classmethod
    def setUpClass(cls):
        libraries = ROOT / "build/foreign" / cls.architecture
        if not (libraries.exists() and shutil.which(cls.emulator) and shutil.which(f"{cls.triplet}-gcc")):
            raise unittest.SkipTest("`./dev test --all` installs the cross compiler and its libraries")
        cls.build = libraries / "build"
        cls.emulate = [cls.emulator, "-L", f"/usr/{cls.triplet}"]
        optional = re.findall(
            r"^runnel_optional\((\w+)", (ROOT / "cmake/Dependencies.cmake").read_text(), re.M
        )
        options = {
            "CMAKE_SYSTEM_NAME": "Linux",
            "CMAKE_C_COMPILER": f"{cls.triplet}-gcc",
            "CMAKE_CROSSCOMPILING_EMULATOR": ";".join(cls.emulate),
            "CMAKE_FIND_ROOT_PATH": libraries,
            "CMAKE_FIND_ROOT_PATH_MODE_INCLUDE": "ONLY",
            "CMAKE_FIND_ROOT_PATH_MODE_LIBRARY": "ONLY",
            "CMAKE_BUILD_TYPE": "None",
            "CMAKE_C_FLAGS": "-Og",
            "RUNNEL_TESTS": "ON",
            "RUNNEL_WERROR": "ON",
            **{f"RUNNEL_WITH_{name}": "OFF" for name in optional},
        }
        definitions = [f"-D{name}={value}" for name, value in options.items()]
        targets = ["runnel_command", *(f"{folder}_tests" for folder in FOLDERS)]
        subprocess.run(["cmake", "-GNinja", "-S", ROOT, "-B", cls.build, *definitions], check=True)
        subprocess.run(["ninja", "--quiet", "-k0", "-C", cls.build, f"-j{JOBS}", *targets], check=True)

    def test_the_readers_unit_tests(self):
        ctest = ["ctest", "--test-dir", self.build, "-j", JOBS, "--output-on-failure", "--no-tests=error"]
        ctest += ["--exclude-regex", TOO_SLOW]
        self.assertEqual(subprocess.run([*ctest, "-R", f"^({'|'.join(FOLDERS)})/"]).returncode, 0)

    def test_real_traces_print_as_on_the_host(self):
        with tempfile.TemporaryDirectory() as work:
            for trace in (record_service(Path(work), 20000), record_firmware(Path(work), 20000, 3)):
                for words in (
                    ["count"],
                    ["check"],
                    ["print"],
                    ["print", "--format=jsonl"],
                    ["metadata", "--to=ctf2"],
                ):
                    with self.subTest(trace=trace.name, words=words):
                        want = subprocess.check_output([os.environ["RUNNEL"], *words, trace])
                        got = subprocess.check_output([*self.emulate, self.build / "runnel", *words, trace])
                        for got_line, want_line in zip(got.splitlines(), want.splitlines(), strict=True):
                            self.assertEqual(got_line, want_line)


class BigEndian(Emulated, unittest.TestCase):
    architecture, triplet, emulator = "s390x", "s390x-linux-gnu", "qemu-s390x"


class ThirtyTwoBits(Emulated, unittest.TestCase):
    architecture, triplet, emulator = "armhf", "arm-linux-gnueabihf", "qemu-arm"
