"""The libraries keep the ABI in packaging/*.abi, which `./dev abi` records."""

import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["RUNNEL_PLAIN_BUILD"])
HEADERS = {"runnel": sorted((ROOT / "include").rglob("*.h")), "runnel-rt": sorted(ROOT.glob("runtime/*.h"))}


def output(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def defined_symbols(*arguments):
    lines = output("nm", "--defined-only", "--extern-only", *arguments).splitlines()
    return {words[2] for words in map(str.split, lines) if len(words) == 3 and words[1] != "A"}


def declared_symbols(library):
    headers = "".join(path.read_text() for path in HEADERS[library])
    return set(re.findall(r"^RUNNEL_API\s[^(;]*?(\w+)\s*\(", headers, re.MULTILINE))


class Symbols(unittest.TestCase):
    def test_a_shared_library_exports_what_its_headers_declare_with_versions(self):
        for library in HEADERS:
            exported = defined_symbols("--dynamic", BUILD / f"lib{library}.so")
            for symbol in exported:
                self.assertRegex(symbol, r"^runnel_\w+@@RUNNEL_\d+\.\d+$")
            self.assertEqual({symbol.partition("@")[0] for symbol in exported}, declared_symbols(library))

    def test_a_static_library_hides_everything_else(self):
        for library in HEADERS:
            self.assertEqual(defined_symbols(BUILD / f"lib{library}.a"), declared_symbols(library))

    def test_sonames(self):
        for library in HEADERS:
            self.assertIn(f"[lib{library}.so.1]", output("readelf", "--dynamic", BUILD / f"lib{library}.so"))


@unittest.skipUnless(shutil.which("abidiff"), "abigail-tools is not installed")
class Abi(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.current = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        output(ROOT / "scripts/describe-abi", cls.current)

    def changes(self, old, library):
        command = ["abidiff", "--no-added-syms"]
        done = subprocess.run(
            [*command, old, self.current / f"{library}.abi"], capture_output=True, text=True
        )
        return done.returncode, done.stdout + done.stderr

    def changes_if_once(self, pattern, replacement):
        """Compares with a past in which the description read otherwise."""
        past, count = re.subn(
            pattern, replacement, (self.current / "runnel.abi").read_text(), flags=re.DOTALL
        )
        self.assertGreater(count, 0)
        (self.current / "past").write_text(past)
        return self.changes(self.current / "past", "runnel")

    def test_the_recorded_abi_is_kept(self):
        for library in HEADERS:
            status, report = self.changes(ROOT / f"packaging/{library}.abi", library)
            self.assertEqual(status, 0, report)

    def test_a_moved_member_is_noticed(self):
        for structure in ("runnel_error", "runnel_reader_opts"):
            first_member = rf"(<class-decl name='{structure}' size.*?layout-offset-in-bits=')0"
            status, report = self.changes_if_once(first_member, r"\g<1>8")
            self.assertTrue(status & 4, report)
            self.assertIn(structure, report)

    def test_private_structures_are_not_described(self):
        described = re.findall(
            r"<class-decl name='(\w+)' size-in-bits", (self.current / "runnel.abi").read_text()
        )
        self.assertIn("runnel_error", described)
        self.assertNotIn("runnel_reader", described)
