"""docs/tables.md lists the tables of answers as they are declared. A failure prints the text that it lacks."""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

from made_kernel import Layout

PAGE = Path(__file__).resolve().parents[2] / "docs/tables.md"


def declared():
    """A section for each table that `runnel sql` describes."""
    with tempfile.TemporaryDirectory() as folder:
        layout = Layout()
        Path(folder, "data").write_bytes(layout.packet([layout.event(1, "tick")]))
        Path(folder, "metadata").write_text(layout.metadata())
        listing = subprocess.check_output([os.environ["RUNNEL"], "sql", folder], text=True)
    sections = {}
    for name, about, columns in re.findall(r"^(\w+): (.*)\n((?:  .*\n)+)", listing, re.M):
        rows = ["| `{}` | {} | {} |\n".format(*line.split(None, 2)) for line in columns.splitlines()]
        head = f"### `{name}`\n\n{about[0].upper()}{about[1:]}.\n\n| column | type | holds |\n| --- | --- | --- |\n"
        sections[name] = head + "".join(rows)
    del sections["events"]
    return sections


class TablesManual(unittest.TestCase):
    def test_the_page_has_each_table_and_no_other(self):
        page, sections = PAGE.read_text(), declared()
        self.assertIn("threads", sections)
        for name, section in sections.items():
            self.assertTrue(f"{section}\n" in f"{page}\n", f"the section of {name} should be:\n\n{section}")
        self.assertEqual(re.findall(r"^### `(.*)`", page, re.M), list(sections))
