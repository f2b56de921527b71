"""A library that one feature needs is loaded only when that feature is used."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from handmade import TraceCase
from small_traces import framed, ticks

CONFIG = Path(__file__).resolve().parents[2] / "bench/workloads/firmware.yaml"
OPTIONAL = {"z", "bz2", "lzma", "zstd", "crypto", "yaml", "sqlite3", "dw", "archive", "event"}


class Libraries(TraceCase):
    def setUp(self):
        self.work = self.folder()
        self.input = self.trace(framed(), stream=ticks(0, 3))

    def call(self, *words, **variables):
        command = [os.environ["RUNNEL"], *words]
        return subprocess.run(
            command, cwd=self.work, env=variables, capture_output=True, text=True, timeout=60
        )

    def loaded_by(self, *words):
        done = self.call(*words, LD_DEBUG="files")
        self.assertEqual(done.returncode, 0, words)
        return OPTIONAL & set(re.findall(r"calling init: .*/lib(\w+)", done.stderr))

    def test_reading_loads_none(self):
        for command in ("print", "count", "check", "info"):
            self.assertEqual(self.loaded_by(command, self.input), set(), command)

    def test_a_feature_loads_its_own(self):
        rows = {
            "z": ["convert", "--compress=gzip", "-w", "gzip", self.input],
            "bz2": ["convert", "--compress=bzip2", "-w", "bzip2", self.input],
            "lzma": ["convert", "--compress=xz", "-w", "xz", self.input],
            "zstd": ["convert", "--compress=zstd", "-w", "zstd", self.input],
            "crypto": ["convert", "--checksum=sha1", "-w", "sha1", self.input],
            "sqlite3": ["sql", "-q", "SELECT 1", self.input],
            "yaml": ["gen", CONFIG],
        }
        for library, words in rows.items():
            self.assertEqual(self.loaded_by(*words), {library}, words)

    def test_one_that_cannot_be_loaded_fails_only_its_feature(self):
        """The first is no library, and the second has none of the functions."""
        (self.work / "liblzma.so.5").write_bytes(b"")
        shutil.copy(Path(os.environ["RUNNEL_BUILD"], "librunnel-rt.so"), self.work / "libsqlite3.so.0")
        rows = {
            "xz compression needs liblzma.so.5": ["convert", "--compress=xz", "-w", "xz"],
            "SQL needs libsqlite3.so.0": ["sql", "-q", "SELECT 1"],
        }
        for message, words in rows.items():
            done = self.call(*words, self.input, LD_LIBRARY_PATH=self.work)
            self.assertEqual(done.returncode, 2, done.stderr)
            self.assertIn(f"{message}, which cannot be loaded ({self.work}/lib", done.stderr)
        self.assertEqual(self.call("count", self.input, LD_LIBRARY_PATH=self.work).stdout, "3\n")
