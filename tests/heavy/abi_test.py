"""The shared library keeps the ABI in cmake/runnel.abi, which `./dev abi` records."""

import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["RUNNEL_PLAIN_BUILD"])


def output(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def defined_symbols(*arguments):
    lines = output("nm", "--defined-only", "--extern-only", *arguments).splitlines()
    return {words[2] for words in map(str.split, lines) if len(words) == 3 and words[1] != "A"}


class Symbols(unittest.TestCase):
    def setUp(self):
        headers = "".join(path.read_text() for path in (ROOT / "include").rglob("*.h"))
        self.declared = set(re.findall(r"^RUNNEL_API\s[^(;]*?(\w+)\s*\(", headers, re.MULTILINE))

    def test_the_shared_library_exports_what_the_headers_declare_with_versions(self):
        exported = defined_symbols("--dynamic", BUILD / "librunnel.so")
        for symbol in exported:
            self.assertRegex(symbol, r"^runnel_\w+@@RUNNEL_\d+\.\d+$")
        self.assertEqual({symbol.partition("@")[0] for symbol in exported}, self.declared)

    def test_the_static_library_hides_everything_else(self):
        self.assertEqual(defined_symbols(BUILD / "librunnel.a"), self.declared)

    def test_soname(self):
        self.assertIn("[librunnel.so.1]", output("readelf", "--dynamic", BUILD / "librunnel.so"))


@unittest.skipUnless(shutil.which("abidiff"), "abigail-tools is not installed")
class Abi(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.current = output(ROOT / "scripts/describe-abi")

    def changes_since(self, old):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "old").write_text(old)
            Path(folder, "new").write_text(self.current)
            command = ["abidiff", "--no-added-syms", "--suppressions", ROOT / "cmake/runnel.abignore"]
            done = subprocess.run([*command, "old", "new"], cwd=folder, capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    def test_the_recorded_abi_is_kept(self):
        status, report = self.changes_since((ROOT / "cmake/runnel.abi").read_text())
        self.assertEqual(status, 0, report)

    def test_a_changed_structure_is_noticed(self):
        size = r"(<class-decl name='runnel_error' size-in-bits=')\d+"
        status, report = self.changes_since(re.sub(size, r"\g<1>64", self.current))
        self.assertTrue(status & 4, report)
        self.assertIn("runnel_error", report)
