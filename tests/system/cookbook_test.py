"""Questions to traces that LTTng-UST records now: the cookbook's, and those that python3-bt2 can answer too."""

import doctest
import os
import re
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import bt2_answers
from lttng_daemon import Lttng, build_traced
from made_kernel import Machine
from workloads import WORKLOADS

ROOT = Path(__file__).resolve().parents[2]
PRELOAD = "LD_PRELOAD=liblttng-ust-cyg-profile.so.1:liblttng-ust-dl.so.1"
MACHINE = Machine(seed=5, steps=2000, has_wake_ups=True)
AROUND_THE_EXAMPLE = """
#include <inttypes.h>
#include <runnel.h>
int main(void)
{
    runnel_error err = { 0 };
    runnel_reader *reader = runnel_reader_open("kernel", NULL, &err);
    EXAMPLE
    runnel_reader_close(reader);
    return err.code != RUNNEL_OK;
}
"""


class Recorded(bt2_answers.Questions):
    @classmethod
    def setUpClass(cls):
        cls.top = top = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.app, cls.calls = top / "app", top / "calls"
        service = build_traced([WORKLOADS / "service.c"], top / "service")
        flags = ["cc", "-g", "-finstrument-functions", ROOT / "tests/system/producers/calls.c"]
        subprocess.run([*flags, "-o", top / "caller", "-ldl"], check=True)
        subprocess.run([*flags, "-DAS_PLUGIN", "-shared", "-fPIC", "-o", top / "plugin.so"], check=True)
        with Lttng(top) as lttng:
            lttng.session("a", "--output", cls.app, events="svc:*", contexts=["vpid", "vtid", "procname"])
            lttng.trace(service, "3000")
            lttng.trace(service, "1000")
            lttng.control("destroy", "a")
            lttng.session("c", "--output", cls.calls, events="*", contexts=["vpid", "vtid", "ip"])
            lttng.trace(top / "caller", top / "plugin.so", variables=[PRELOAD])
            lttng.control("destroy", "c")
        (top / "kernel").mkdir()
        for name, content in MACHINE.files().items():
            (top / "kernel" / name).write_bytes(content.encode() if isinstance(content, str) else content)

    def run_section(self, page, first, last):
        text = (ROOT / "docs" / page).read_text()
        section = text[text.index(first) : text.index(last)]
        steps = re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:[^$`\n].*\n|\n)*)", section, re.M)
        self.assertTrue(steps)
        environment = {**os.environ, "PATH": f"{Path(os.environ['RUNNEL']).parent}:{os.environ['PATH']}"}
        for command, wanted in steps:
            with self.subTest(command):
                done = subprocess.run(
                    ["sh", "-c", command],
                    cwd=self.top,
                    env=environment,
                    capture_output=True,
                    text=True,
                    check=False,
                )
                self.assertEqual((done.returncode, done.stderr), (0, ""))
                self.assertTrue(
                    doctest.OutputChecker().check_output(wanted, done.stdout, doctest.ELLIPSIS), done.stdout
                )

    def test_the_cookbook(self):
        self.run_section("queries.md", "## Cookbook", "## Perfetto")

    def test_the_page_on_symbols(self):
        self.run_section("symbols.md", "# Names", "## LTTng")

    def test_the_example_in_c(self):
        block = re.search(r"```c\n(.*?)```", (ROOT / "docs/queries.md").read_text(), re.S)[1]
        (self.top / "main.c").write_text(AROUND_THE_EXAMPLE.replace("EXAMPLE", block))
        build, sanitizers = os.environ["RUNNEL_BUILD"], os.environ.get("RUNNEL_SANITIZE")
        words = [os.environ["RUNNEL_CC"], "main.c", "-Wall", "-Werror", f"-I{ROOT}/include"]
        words += [f"-L{build}", f"-Wl,-rpath,{build}", "-lrunnel"]
        words += [f"-fsanitize={sanitizers}"] if sanitizers else []
        subprocess.run(words, cwd=self.top, check=True)
        failures = {fact.time for fact in MACHINE.facts if fact.fields.get("ret", 0) < 0}
        wanted = [
            f"{name} took {ns} ns in {tid}" for time, ns, name, tid in MACHINE.spans if time + ns in failures
        ]
        self.assertTrue(wanted)
        self.assertEqual(subprocess.check_output(["./a.out"], cwd=self.top, text=True).splitlines(), wanted)

    def test_a_service(self):
        events = bt2_answers.read(self.app)
        self.assert_threads(self.app, events)
        self.assert_spans(self.app, events)
        wanted = sum(e.fields.get("size", 0) > 1024 or e.fields.get("method") == 2 for e in events)
        self.assertEqual(self.count(self.app, "--where", 'size > 1024 || method == "POST"'), wanted)
        paths = Counter(e.fields["path"] for e in events if e.name == "svc:request_begin")
        self.assertEqual(
            dict(self.rows(self.app, "SELECT path, count(*) FROM svc_request_begin GROUP BY 1")), paths
        )

    def test_functions_with_and_without_their_names(self):
        found, _, _ = bt2_answers.spans(bt2_answers.read(self.calls))
        self.assert_same_list(
            self.rows(self.calls, "SELECT time, duration, name, tid FROM spans WHERE name GLOB '0x*'"), found
        )
        query = "SELECT name, depth FROM spans WHERE name NOT GLOB 'lttng*' ORDER BY time"
        wanted = [("main", 0), ("plugin_entry", 1), ("branch", 2), ("leaf", 3), ("leaf", 3)]
        # The program has functions of the same names as its plugin's.
        wanted += [("branch (caller)", 1), ("leaf (caller)", 2), ("leaf (caller)", 2)]
        rows = self.rows(self.calls, query, "--debug-info")
        self.assertEqual([(re.sub(r"\+0x\w+", "", name), depth) for name, depth in rows], wanted)
