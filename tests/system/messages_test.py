"""The library's messages suit every caller, and the command puts its own options into them."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LITERALS = re.compile(r"""/\*.*?\*/|'(?:\\.|[^'\\])'|((?:"(?:\\.|[^"\\])*"\s*)+)""", re.DOTALL)


def strings(path):
    """The string literals of a C file, with adjacent ones joined."""
    return [re.sub(r'"\s+"', "", found.strip()) for found in LITERALS.findall(path.read_text()) if found]


class Messages(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        # Only the command prints the reports.
        paths = [path for path in (ROOT / "src").rglob("*.[ch]") if path.parent.name != "reports"]
        cls.strings = [text for path in paths for text in strings(path)]
        cls.wordings = dict(re.findall(r'{ "(.*)", "(.*)" }', (ROOT / "cli/option_names.c").read_text()))

    def test_the_library_names_no_flag(self):
        named = [text for text in self.strings if re.search(r'[ ("]--[a-z]{2}', text)]
        self.assertEqual(
            [text for text in named if not re.search(r"\b(lttng|perf|trace-cmd) [a-z]", text)], []
        )

    def test_the_library_uses_each_wording_that_the_command_replaces(self):
        self.assertIn("the force option", self.wordings)
        self.assertEqual([words for words in self.wordings if words not in "\n".join(self.strings)], [])
