"""The manual's examples run, its links lead somewhere, and its limits are the code's."""

import doctest
import os
import re
import shutil
import subprocess
from pathlib import Path

from handmade import TraceCase
from made_dat import CALL, KERNEL, RETURN, Dat
from made_kernel import Machine
from made_perf import Attribute, Recording

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["RUNNEL_BUILD"])
LINK = f"-I{ROOT}/include -I{ROOT}/runtime -L{BUILD} -Wl,-rpath,{BUILD}"
RUNTIME_FLAGS = "$(pkg-config --cflags --libs runnel-rt)"


def blocks(page, *languages, before=None):
    text = (ROOT / "docs" / page).read_text()
    found = re.findall(r"^```(\w+)\n(.*?)^```", text[: text.index(before)] if before else text, re.M | re.S)
    return [(language, code) for language, code in found if language in languages]


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def small_perf_data():
    """A program runs for 3 ms, sleeps for 5 ms, and runs for 2 ms."""
    made, ms, out = Recording(Attribute(has_switches=True)), 1_000_000, 1 << 13
    made.sideband(3, made.pack("II", 4, 4) + b"program\0", ms, tid=4).sideband(14, b"", ms, tid=4)
    made.sample(2 * ms, tid=4).sideband(14, b"", 4 * ms, tid=4, misc=out)
    return made.sideband(14, b"", 9 * ms, tid=4).sideband(14, b"", 11 * ms, tid=4, misc=out).file()


def small_function_graph():
    dat = Dat(tasks="8 cat\n", symbols=f"{KERNEL:x} T vfs_read\n{KERNEL + 0x100:x} T ext4_file_read_iter\n")
    steps = [(0, CALL, 0), (1000, CALL, 0x100), (7000, RETURN, 0x100), (500, RETURN, 0)]
    dat.buffers[""] = {
        0: [dat.page(1000, *(dat.record(ns, kind, 8, KERNEL + at, 0) for ns, kind, at in steps))]
    }
    return bytes(dat)


class Manual(TraceCase):
    def setUp(self):
        self.top = self.folder()
        self.shell(blocks("reading.md", "sh")[0][1])

    def environment(self):
        path = f"{Path(os.environ['RUNNEL']).parent}:{os.environ['PATH']}"
        return {**os.environ, "PATH": path, "XDG_CACHE_HOME": str(self.top / ".cache")}

    def shell(self, code):
        done = subprocess.run(
            ["bash", "-ec", code],
            cwd=self.top,
            env=self.environment(),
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
            for command, want in re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", code, re.M):
                got = self.shell(command)
                self.assertTrue(
                    doctest.OutputChecker().check_output(want, got, doctest.ELLIPSIS), f"{command}\n{got}"
                )

    def test_reading(self):
        self.run_blocks(blocks("reading.md", "console"))
        for page in (
            "output.md",
            "damage.md",
            "migrating.md",
            "translating.md",
            "results.md",
            "threads.md",
        ):
            with self.subTest(page):
                self.run_blocks(blocks(page, "sh", "console"))

    def test_questions(self):
        """cookbook_test.py runs the cookbook, on traces that it records."""
        cookbook = set(blocks("queries.md", "console", before="## Perfetto"))
        cookbook -= set(blocks("queries.md", "console", before="## Cookbook"))
        pages = ("queries.md", "sql.md", "tables.md")
        self.run_blocks(
            [block for page in pages for block in blocks(page, "sh", "console") if block not in cookbook]
        )

    def test_other_formats(self):
        (self.top / "perf.data").write_bytes(small_perf_data())
        (self.top / "trace.dat").write_bytes(small_function_graph())
        self.run_blocks(blocks("other-formats.md", "console"))

    def test_the_symbols_of_firmware(self):
        """cookbook_test.py runs the first example."""
        self.run_blocks(blocks("symbols.md", "sh", "console")[1:])

    def test_the_viewer(self):
        [(_, code)] = blocks("viewer.md", "console")
        index, view, address = re.fullmatch(r"(.*)\$ (runnel view .*?)\n(.*)", code, re.S).groups()
        self.run_blocks([("console", index)])
        words = [os.environ["RUNNEL"], *view.split()[1:]]
        with subprocess.Popen(
            words, cwd=self.top, env=self.environment(), stdout=subprocess.PIPE, text=True
        ) as viewer:
            got = viewer.stdout.readline()
            viewer.terminate()
        self.assertTrue(doctest.OutputChecker().check_output(address, got, doctest.ELLIPSIS), got)

    def test_rules(self):
        shutil.copytree(ROOT / "examples/freertos", self.top / "examples/freertos")
        self.run_blocks(blocks("rules.md", "sh", "console"))

    def test_protection(self):
        self.run_blocks(blocks("formats.md", "console"))

    def test_writing(self):
        self.run_blocks(blocks("writing.md", "console"))

    def test_the_readme(self):
        # The viewer runs until it is stopped, and has its own tests.
        commands = re.findall(r"^runnel (?!view).*", (ROOT / "README.md").read_text(), re.M)
        kernel = self.trace(**Machine(seed=1, steps=200, has_wake_ups=True).files())
        code = "\n".join(command for command in commands if re.search("TRACE|KERNEL", command))
        self.run_blocks([("sh", code.replace("TRACE", "trace").replace("KERNEL", str(kernel)))])

    def test_the_readmes_own_program(self):
        [(_, source), (_, session)] = blocks("../README.md", "c", "console")
        (self.top / "program.c").write_text(source)
        session = session.replace("$ cc ", f"$ {self.compiler()} ")
        self.run_blocks([("console", session.replace(RUNTIME_FLAGS, f"{LINK} -lrunnel-rt -pthread"))])

    def compiler(self):
        sanitize = [f"-fsanitize={kinds}" for kinds in [os.environ.get("RUNNEL_SANITIZE")] if kinds]
        return " ".join([os.environ.get("RUNNEL_CC", "cc"), *sanitize, "-Wall", "-Werror"])

    def run_program(self, code, *words):
        (self.top / "main.c").write_text(code)
        return self.shell(f"{self.compiler()} main.c {LINK} -lrunnel && ./a.out {' '.join(words)}")

    def test_the_library(self):
        outputs = [("text", self.run_program(code, "trace")) for _, code in blocks("library.md", "c")]
        self.assertTrue(outputs)
        self.assertEqual(outputs, blocks("library.md", "text"))

    def test_the_writer(self):
        [(_, code)] = blocks("writing.md", "c")
        start = """runnel_error err = { 0 };
            runnel_writer *writer = runnel_writer_open("written", NULL, &err);
            runnel_stream *stream = runnel_writer_add_stream(writer, "main", 0, &err);
            uint64_t nanoseconds = 5;"""
        self.run_program(
            f"#include <runnel.h>\nint main(void) {{ {start} {code} return !runnel_writer_close(writer, &err); }}"
        )
        self.assertEqual(self.events(self.top / "written", "fields")[0]["loads"], [0.5, 0.25])

    def test_recording(self):
        for name in ("tracing", "recording"):
            shutil.copytree(ROOT / "examples" / name, self.top / "examples" / name)
        # live_manual_test.py runs the later sections.
        examples = blocks("recording.md", "console", before="## Threads, signals and processes")
        self.assertEqual(len(examples), 4)
        is_plain_gcc = not os.environ["RUNNEL_SANITIZE"] and os.environ["RUNNEL_CC"].endswith(("cc", "gcc"))
        for language, code in examples:
            if is_plain_gcc or "--functions" not in code:
                code = code.replace("cc -O2", self.compiler() + " -O2")
                flags = f"{LINK} -lrunnel-rt -pthread"
                self.run_blocks([(language, code.replace(RUNTIME_FLAGS, flags))])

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
