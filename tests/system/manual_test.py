"""The manual's examples run, its links lead somewhere, and its limits are the code's."""

import doctest
import os
import re
import subprocess
from pathlib import Path

from handmade import TraceCase

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["RUNNEL_BUILD"])


def blocks(page, *languages):
    found = re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.M | re.S)
    return [(language, code) for language, code in found if language in languages]


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


class Manual(TraceCase):
    def setUp(self):
        self.top = self.folder()
        self.shell(blocks("reading.md", "sh")[0][1])

    def shell(self, code):
        environment = {**os.environ, "PATH": f"{Path(os.environ['RUNNEL']).parent}:{os.environ['PATH']}"}
        done = subprocess.run(
            ["bash", "-ec", code],
            cwd=self.top,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        self.assertEqual(done.returncode, 0, code + done.stdout)
        return done.stdout

    def run_blocks(self, found):
        self.assertTrue(found)
        for language, code in found:
            if language == "sh":
                self.shell(code)
            for command, want in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", code, re.M):
                got = self.shell(command)
                self.assertTrue(
                    doctest.OutputChecker().check_output(want, got, doctest.ELLIPSIS), f"{command}\n{got}"
                )

    def test_reading(self):
        self.run_blocks(blocks("reading.md", "console"))
        for page in ("output.md", "damage.md", "migrating.md", "translating.md"):
            with self.subTest(page):
                self.run_blocks(blocks(page, "sh", "console"))

    def test_protection(self):
        self.run_blocks(blocks("formats.md", "sh"))

    def test_writing(self):
        converting, importing = blocks("writing.md", "sh")
        self.shell(
            """rm -r trace; echo '{"time":1,"name":"sched_switch"}' | runnel import - -w trace; cp -r trace damaged"""
        )
        self.run_blocks([converting, ("sh", "rm -r trace"), importing])

    def test_the_readme(self):
        commands = re.findall(r"^runnel .*", (ROOT / "README.md").read_text(), re.M)
        self.run_blocks(
            [("sh", command.replace("TRACE", "trace")) for command in commands if "TRACE" in command]
        )

    def test_the_library(self):
        sanitize = [f"-fsanitize={kinds}" for kinds in [os.environ.get("RUNNEL_SANITIZE")] if kinds]
        outputs = []
        for _, code in blocks("library.md", "c"):
            (self.top / "main.c").write_text(code)
            flags = ["-Wall", "-Werror", f"-I{ROOT}/include", f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-lrunnel"]
            subprocess.run(
                [os.environ.get("RUNNEL_CC", "cc"), *sanitize, "main.c", *flags], cwd=self.top, check=True
            )
            outputs.append(self.shell("./a.out trace"))
        self.assertEqual(outputs, ["2560\n", " size=2048 peer=web\n ok=1\n"])

    def test_links(self):
        for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
            prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
            for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
                target = page.parent / path if path else page
                with self.subTest(page=page.name, link=f"{path}#{anchor}"):
                    self.assertTrue(target.exists())
                    self.assertTrue(not anchor or anchor in anchors(target))

    def test_limits(self):
        page = (ROOT / "docs/limits.md").read_text()
        limits = re.findall(r"LIMIT_(\w+) = (\d+)(?: << (\d+))?", (ROOT / "src/base/limits.h").read_text())
        self.assertGreater(len(limits), 8)
        for name, number, shift in limits:
            is_size = name.endswith(("BYTES", "MEMORY"))
            self.assertIn(
                f"| {number} MiB" if is_size else f"| {int(number) << int(shift or 0):,}", page, name
            )
