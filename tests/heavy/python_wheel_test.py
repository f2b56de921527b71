"""Each way to install the Python package, outside the checkout and with no network, and then its main job.

Compiling takes most of the time, so it is done once: the sdist becomes a git repository, pip installs from that, and
the wheel that pip built on the way is installed as it is, and made self-contained.
"""

import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import unittest
import zipfile
from pathlib import Path

from python_package import ROOT, python
from viewer_client import Client
from workloads import record_firmware

EVENTS = 3000
# Optimising would take most of the time, and is not what is tested.
OFFLINE = ["--no-index", "--no-build-isolation", "--no-deps", "-Ccmake.build-type=None"]
BUNDLER = ROOT / "build/conda/wheel/bin/python"
# Every Linux has zlib, so a wheel leaves it out.
LIBRARIES = r"lib(yajl|bz2|lzma|zstd|crypto|yaml|sqlite3|dw|elf|archive|event|xml2|icu\w+|nettle|acl|lz4)[-.]"
# Covers each file that $HIDDEN names with an empty one, for this command alone.
HIDE = 'for file in $HIDDEN; do mount --bind /dev/null "$file"; done; exec "$@"'
# It fails if the way that it was started left it ignoring SIGPIPE.
TWICE = """#include <signal.h>
void step(void) {}
int main(void) { step(); step(); return signal(SIGPIPE, SIG_DFL) != SIG_DFL; }
"""
VARIABLES = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


def call(*command, cwd):
    return subprocess.check_output(command, cwd=cwd, env=VARIABLES, text=True)


def repository_of_sdist(work):
    script = "import sys, scikit_build_core.build as backend; backend.build_sdist(sys.argv[1])"
    call(python(), "-c", script, work, cwd=ROOT)
    (sdist,) = work.glob("runnel-*.tar.gz")
    shutil.unpack_archive(sdist, work / "source")
    (source,) = (work / "source").iterdir()
    for words in (["init"], ["add", "--all"], ["commit", "--no-gpg-sign", "--message=The sdist"]):
        call(
            "git",
            "-c",
            "user.name=test",
            "-c",
            "user.email=test",
            "-c",
            "init.defaultBranch=main",
            *words,
            cwd=source,
        )
    return f"git+file://{source}@{call('git', 'rev-parse', 'HEAD', cwd=source).strip()}"


def system_libraries():
    paths = re.findall(r" => (\S+)", call("/sbin/ldconfig", "-p", cwd="/"))
    return {os.path.realpath(path) for path in paths if re.match(LIBRARIES, Path(path).name)}


class Installing(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        top = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.trace = record_firmware(top, EVENTS, 2)
        call(python(), "-m", "venv", "--without-pip", "--system-site-packages", "env", cwd=top)
        cls.from_git = top / "env/bin"
        pip = [cls.from_git / "python", "-m", "pip", f"--cache-dir={top}/cache"]
        call(*pip, "install", *OFFLINE, repository_of_sdist(top), cwd=top)
        (cls.wheel,) = top.glob("cache/**/runnel-*-cp310-abi3-*.whl")

    def setUp(self):
        self.work = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.prefix = []

    def call(self, *command):
        return call(*self.prefix, *command, cwd=self.work)

    def install(self, wheel):
        """For the system's Python, which is not the version that built the wheel."""
        self.call(sys.executable, "-m", "venv", "--without-pip", "env")
        programs = self.work / "env/bin"
        self.call(python(), "-m", "pip", "--python", programs / "python", "install", "--no-index", wheel)
        return programs

    def check(self, programs):
        script = "import runnel, sys; trace = runnel.open(sys.argv[1]); print(runnel.__file__, sum(1 for _ in trace))"
        place, count = self.call(programs / "python", "-c", script, self.trace).split()
        self.assertEqual((Path(place).is_relative_to(programs.parent), int(count)), (True, EVENTS))
        query = ["sql", "--format=csv", "-q", "SELECT count(*) AS n FROM events", self.trace]
        self.assertEqual(self.call(programs / "runnel", *query).split(), ["n", str(EVENTS)])
        self.check_functions(programs / "runnel")

    def check_functions(self, runnel):
        (self.work / "twice.c").write_text(TWICE)
        call("cc", "-finstrument-functions", "-o", "twice", "twice.c", cwd=self.work)
        self.call(runnel, "record", "--functions", "-w", "calls", "--", "./twice")
        query = ["sql", "--format=csv", "-q", "SELECT name FROM spans ORDER BY name", "calls"]
        self.assertEqual(self.call(runnel, *query).split(), ["name", "main", "step", "step"])

    def check_each_library(self, programs):
        runnel, key = programs / "runnel", self.work / "key"
        key.write_text("5a" * 32)
        key.chmod(0o600)
        script = "import runnel, sys; print(sum(1 for _ in runnel.open(sys.argv[1], key_file=sys.argv[2] or None)))"
        for scheme in ("gzip", "bzip2", "xz", "zstd"):
            self.call(
                runnel,
                "convert",
                self.trace,
                "-w",
                scheme,
                "--compress",
                scheme,
                "--encrypt",
                "--key-file",
                key,
            )
            self.assertEqual(self.call(programs / "python", "-c", script, scheme, key), f"{EVENTS}\n")
        with tarfile.open(self.work / "trace.tar.xz", "w:xz") as archive:
            archive.add(self.trace, "trace")
        self.assertEqual(self.call(programs / "python", "-c", script, "trace.tar.xz", ""), f"{EVENTS}\n")
        self.assertEqual(len(self.call(runnel, "--debug-info", self.trace).splitlines()), EVENTS)
        self.call(runnel, "gen", ROOT / "bench/workloads/firmware.yaml")
        self.assertTrue((self.work / "metadata").is_file())

    def check_viewer(self, runnel):
        command = [*self.prefix, runnel, "view", "--no-browser", self.trace]
        variables = {**VARIABLES, "XDG_CACHE_HOME": str(self.work / "cache")}
        with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True) as viewer:
            try:
                client = Client(viewer.stdout.readline().strip())
                self.assertEqual(client.send("GET", "/")[:2], (200, (ROOT / "web/index.html").read_bytes()))
                self.assertEqual(client.await_status()["events"], EVENTS)
            finally:
                viewer.terminate()

    def test_from_git(self):
        self.check(self.from_git)
        done = self.call(self.from_git / "python", "-m", "runnel", "parquet", self.trace, "-w", "out")
        self.assertEqual(done, f"{EVENTS} events in 5 data sets\n")

    def test_a_wheel_works_in_another_version_of_python(self):
        names = zipfile.ZipFile(self.wheel).namelist()
        self.assertLessEqual({"runnel/py.typed", "runnel/_native.pyi"}, set(names))
        programs = self.install(self.wheel)
        self.check(programs)
        version = self.call(programs / "python", "-m", "runnel", "--version")
        self.assertEqual(version, f"runnel {self.wheel.name.split('-')[1]}\n")

    @unittest.skipUnless(BUNDLER.exists(), "`./dev install wheel` installs auditwheel")
    def test_a_bundled_wheel_works_without_the_systems_libraries(self):
        isolate = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
        if subprocess.run([*isolate, "true"], check=False).returncode:
            self.skipTest("hiding the system's libraries needs a mount namespace")
        wheel = Path(self.call(BUNDLER, ROOT / "packaging/bundle_wheel.py", self.wheel, self.work).strip())
        self.assertIn("-manylinux_", wheel.name)
        programs = self.install(wheel)
        self.prefix = ["env", f"HIDDEN={' '.join(system_libraries())}", *isolate, "sh", "-ec", HIDE, "sh"]
        unbundled = subprocess.run([*self.prefix, self.from_git / "runnel", "--version"], capture_output=True)
        self.assertIn(b"libyajl", unbundled.stderr)

        self.check(programs)
        self.check_each_library(programs)
        self.check_viewer(programs / "runnel")

        (site,) = programs.parent.glob("lib/python*/site-packages")
        (licences,) = site.glob("runnel-*.dist-info/licenses/bundled")
        cited = re.findall(r": see (\S+)\. ", (licences / "README.txt").read_text())
        self.assertEqual(
            len(cited), sum(not it.name.startswith("librunnel-") for it in site.glob("runnel.libs/*"))
        )
        for name in cited:
            self.assertIn("opyright", (licences / name).read_text(), name)
        self.assertTrue((licences / "LGPL-3").is_file())
