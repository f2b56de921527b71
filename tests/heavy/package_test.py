"""Each way to install runnel, outside the checkout, and then its main job."""

import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from workloads import record_firmware

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["RUNNEL_PLAIN_BUILD"])
EVENTS = 3000


def run(*command, cwd=None, **variables):
    done = subprocess.run(command, cwd=cwd, env={**os.environ, **variables}, capture_output=True, text=True)
    if done.returncode:
        raise AssertionError(f"{command} ended with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


class Packages(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.top = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.trace = record_firmware(cls.top, EVENTS, 2)
        cls.text = run("babeltrace2", cls.trace)
        cls.sum = f"{sum(map(int, re.findall(r' irq_exit: .* irq = (.*) }', cls.text)))}\n"

        # An installed tree must still work after a move.
        cls.prefix = cls.top / "moved"
        run("cmake", "--install", BUILD, "--prefix", cls.top / "installed")
        (cls.top / "installed").rename(cls.prefix)

    def setUp(self):
        self.work = Path(tempfile.mkdtemp(dir=self.top))

    def check_command(self, runnel):
        self.assertEqual(run(runnel, "count", self.trace), f"{EVENTS}\n")
        self.assertEqual(run(runnel, self.trace), run(os.environ["RUNNEL"], self.trace))

    def check_sum(self, program, trace, **variables):
        self.assertEqual(run(program, trace, "irq_exit", "irq", **variables), self.sum)

    def check_pkg_config(self, prefix):
        folder = next(prefix.rglob("runnel.pc")).parent
        shared = run("pkg-config", "--cflags", "--libs", "runnel", PKG_CONFIG_PATH=folder)
        static = run("pkg-config", "--cflags", "--libs", "--static", "runnel", PKG_CONFIG_PATH=folder)
        for flags, search in ((shared, folder.parent), (static.replace("-lrunnel", "-l:librunnel.a"), "")):
            run("cc", ROOT / "examples/sum.c", "-o", self.work / "sum", *flags.split())
            self.check_sum(self.work / "sum", self.trace, LD_LIBRARY_PATH=search)

    def check_cmake_project(self, option):
        source, build = self.work / "source", self.work / "build"
        shutil.copytree(ROOT / "tests/heavy/consumer", source)
        for name in ("examples/sum.c", "bench/workloads/firmware.c", "bench/workloads/firmware.yaml"):
            shutil.copy(ROOT / name, source)
        run("cmake", "-GNinja", "-S", source, "-B", build, option)
        run("cmake", "--build", build, "--parallel", str(os.cpu_count()))
        run(build / "firmware", str(EVENTS), "2", build / "trace")
        self.check_sum(build / "sum_shared", build / "trace")
        self.check_sum(build / "sum_static", build / "trace")

    def test_installed_command(self):
        self.check_command(self.prefix / "bin/runnel")

    def test_pkg_config(self):
        self.check_pkg_config(self.prefix)

    def test_each_header_stands_alone_in_c_and_cpp(self):
        headers = sorted((self.prefix / "include").rglob("*.h"))
        self.assertIn(self.prefix / "include/runnel.h", headers)
        flags = ["-fsyntax-only", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-I", self.prefix / "include"]
        run("cc", "-std=c11", *flags, "-xc", *headers)
        run("c++", "-std=c++11", *flags, "-xc++", *headers)

    def test_find_package(self):
        self.check_cmake_project(f"-DCMAKE_PREFIX_PATH={self.prefix}")

    def test_fetch_content(self):
        # A repository of the files as they are now, committed or not.
        repository = self.work / "runnel.git"
        run("git", "init", "--bare", "--initial-branch=main", repository)
        git = ["git", f"--git-dir={repository}", f"--work-tree={ROOT}"]
        git += ["-c", "user.name=test", "-c", "user.email=test"]
        run(*git, "add", "--all", cwd=ROOT)
        run(*git, "commit", "--no-gpg-sign", "--message=All files", cwd=ROOT)
        self.check_cmake_project(f"-DRUNNEL_URL=file://{repository}")

    @unittest.skipUnless(shutil.which("dpkg-shlibdeps"), "dpkg-dev is not installed")
    def test_deb(self):
        run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", self.work, cwd=self.work)
        (package,) = self.work.glob("runnel_*.deb")
        depends = run("dpkg-deb", "--field", package, "Depends").strip()
        for linked_or_loaded in ("libyajl2", "libsqlite3", "libssl3", "libarchive", "libevent"):
            self.assertIn(linked_or_loaded, depends)
        run("dpkg-checkbuilddeps", "-I", "-d", depends, "/dev/null")

        # dpkg and ldconfig work in an empty root, so the system stays as it is.
        root = self.work / "root"
        for folder in ("var/lib/dpkg/updates", "var/lib/dpkg/info", "etc"):
            (root / folder).mkdir(parents=True)
        (self.work / "ldconfig").write_text('#!/bin/sh\nexec /sbin/ldconfig -r "$DPKG_ROOT"\n')
        (self.work / "ldconfig").chmod(0o755)
        dpkg = [
            "env",
            f"PATH={self.work}:/usr/bin:/usr/sbin",
            "dpkg",
            f"--root={root}",
            f"--log={self.work}/log",
        ]
        dpkg += ["--force-not-root,depends,script-chrootless"]
        run(*dpkg, "--install", package)
        self.assertIn("librunnel.so.1", run("/sbin/ldconfig", "-p", "-C", root / "etc/ld.so.cache"))
        self.check_command(root / "usr/bin/runnel")
        self.check_pkg_config(root / "usr")
        for name in (
            "man/man1/runnel-print.1.gz",
            "zsh/vendor-completions/_runnel",
            "bash-completion/completions/runnel",
        ):
            self.assertTrue((root / "usr/share" / name).is_file(), name)
        run(*dpkg, "--purge", "runnel")
        self.assertFalse((root / "usr").exists())
