"""Each way to install the Python package, outside the checkout and with no network, and then its main job."""

import os
import subprocess
import sys
import tempfile
import unittest
import zipfile
from pathlib import Path

from python_package import ROOT, python
from workloads import record_firmware

EVENTS = 3000
# Optimising would take most of the time, and is not what is tested.
OFFLINE = ["--no-index", "--no-build-isolation", "--no-deps", "--no-cache-dir", "-Ccmake.build-type=None"]


class Installing(unittest.TestCase):
    def setUp(self):
        self.work = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.trace = record_firmware(self.work, EVENTS, 2)

    def call(self, *command, cwd=None):
        variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        return subprocess.check_output(command, cwd=cwd or self.work, env=variables, text=True)

    def check(self, programs):
        script = "import runnel, sys; print(runnel.__file__, sum(1 for _ in runnel.open(sys.argv[1])))"
        place, count = self.call(programs / "python", "-c", script, self.trace).split()
        self.assertEqual((Path(place).is_relative_to(programs.parent), int(count)), (True, EVENTS))
        self.assertEqual(self.call(programs / "runnel", "count", self.trace), f"{EVENTS}\n")

    def test_a_wheel_from_the_sdist_works_in_another_version_of_python(self):
        script = "import sys, scikit_build_core.build as backend; backend.build_sdist(sys.argv[1])"
        self.call(python(), "-c", script, self.work, cwd=ROOT)
        (sdist,) = self.work.glob("runnel-*.tar.gz")
        self.call(python(), "-m", "pip", "wheel", *OFFLINE, sdist)
        (wheel,) = self.work.glob("runnel-*-cp310-abi3-*.whl")
        self.assertLessEqual(
            {"runnel/py.typed", "runnel/_native.pyi"}, set(zipfile.ZipFile(wheel).namelist())
        )

        self.call(sys.executable, "-m", "venv", "--without-pip", "env")
        programs = self.work / "env/bin"
        self.call(python(), "-m", "pip", "--python", programs / "python", "install", "--no-index", wheel)
        self.check(programs)
        version = self.call(programs / "python", "-m", "runnel", "--version")
        self.assertEqual(version, f"runnel {wheel.name.split('-')[1]}\n")

    def test_from_git(self):
        repository = self.work / "runnel.git"
        self.call("git", "init", "--quiet", "--bare", repository)
        for words in (["add", "--all"], ["commit", "--no-gpg-sign", "--message=The files as they are now"]):
            places = [f"--git-dir={repository}", f"--work-tree={ROOT}"]
            self.call("git", *places, "-c", "user.name=test", "-c", "user.email=test", *words, cwd=ROOT)

        self.call(python(), "-m", "venv", "--without-pip", "--system-site-packages", "env")
        programs = self.work / "env/bin"
        self.call(programs / "python", "-m", "pip", "install", *OFFLINE, f"git+file://{repository}")
        self.check(programs)
        done = self.call(programs / "python", "-m", "runnel", "parquet", self.trace, "-w", "out")
        self.assertEqual(done, f"{EVENTS} events in 5 data sets\n")
