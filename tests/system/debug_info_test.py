"""--debug-info on traces recorded now, against babeltrace2."""

import csv
import io
import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import same_text
from lttng_daemon import Lttng, build_traced

PRODUCERS = Path(__file__).parent / "producers"
PRELOAD = "LD_PRELOAD=liblttng-ust-cyg-profile.so.1:liblttng-ust-dl.so.1"


class DebugInfo(same_text.SameText):
    @classmethod
    def setUpClass(cls):
        cls.top = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.lttng = cls.enterClassContext(Lttng(cls.top))

    def setUp(self):
        self.folder = Path(tempfile.mkdtemp(dir=self.top))
        self.program = self.folder / "app"

    def record(self, *words, variables=()):
        trace = self.folder / "trace"
        self.lttng.session("debug", "--output", trace, events="*", contexts=["vpid", "ip"])
        self.lttng.trace(self.program, *words, variables=variables)
        self.lttng.control("destroy", "--all")
        return trace

    def record_tracepoints(self, *flags):
        build_traced([PRODUCERS / "fields.c"], self.program, "-D_GNU_SOURCE", *flags)
        return self.record("2", "1")

    def places(self, trace, *options):
        lines = self.runnel("--format=jsonl", "--debug-info", "--event=app:*", *options, trace).stdout
        return [json.loads(line)["context"]["debug_info"] for line in lines.splitlines()]

    def assert_resolved(self, trace, *options):
        ours, theirs = (
            tool("--debug-info", *options, trace).stdout for tool in (self.runnel, self.babeltrace2)
        )
        self.assertEqual(re.findall(b".* app:.*", ours), re.findall(b".* app:.*", theirs))
        places = self.places(trace, *options)
        self.assertEqual(len(places), 14)
        for place in places:
            self.assertRegex(place["bin"], r"app[+@]0x[0-9a-f]+$")
            self.assertRegex(place["func"], r"^\w+\+0x[0-9a-f]+$")
            self.assertRegex(place["src"], r"\.[ch]:\d+$")

    def split_debug_file(self, target):
        target.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run(["objcopy", "--only-keep-debug", self.program, target], check=True)
        subprocess.run(["strip", self.program], check=True)

    def test_each_way_of_compiling(self):
        for flags in (["-g"], ["-gdwarf-4", "-O2"], ["-g", "-no-pie"]):
            with self.subTest(flags):
                self.setUp()
                trace = self.record_tracepoints(*flags)
                self.assert_resolved(trace)
        self.assert_resolved(trace, "--debug-info-full-path")
        self.assert_same("--debug-info", "--names=none", trace)
        self.assert_same(trace, "-c", "filter.lttng-utils.debug-info", "-p", "full-path=yes")
        self.assert_same("--debug-info", "--color=always", trace)
        rows = list(
            csv.DictReader(io.StringIO(self.runnel("--format=csv", "--debug-info", trace).stdout.decode()))
        )
        self.assertEqual(rows[-1]["context.debug_info.src"], self.places(trace)[-1]["src"])

    def test_symbols_alone_give_functions(self):
        trace = self.record_tracepoints()
        self.assert_same("--debug-info", trace)
        self.assertEqual({(bool(place["func"]), place["src"]) for place in self.places(trace)}, {(True, "")})

    def test_separate_file_by_link(self):
        build_traced([PRODUCERS / "fields.c"], self.program, "-D_GNU_SOURCE", "-g")
        debug_file = self.folder / ".debug/app.debug"
        self.split_debug_file(debug_file)
        subprocess.run(["objcopy", f"--add-gnu-debuglink={debug_file}", self.program], check=True)
        self.assert_resolved(self.record("2", "1"))

    def test_separate_file_by_build_id(self):
        trace = self.record_tracepoints("-g", "-Wl,--build-id=0x" + "ab" * 20)
        self.split_debug_file(self.folder / "debug/.build-id/ab" / ("ab" * 19 + ".debug"))
        self.assert_resolved(trace, f"--debug-info-dir={self.folder}/debug")

    def test_another_machine_and_another_build(self):
        trace = self.record_tracepoints("-g")
        moved = self.folder / "root" / self.program.relative_to("/")
        moved.parent.mkdir(parents=True)
        shutil.move(self.program, moved)
        self.assert_resolved(trace, f"--debug-info-target-prefix={self.folder}/root")
        build_traced([PRODUCERS / "fields.c"], self.program, "-D_GNU_SOURCE", "-g", "-O1")
        self.assertEqual({place["func"] + place["src"] for place in self.places(trace)}, {""})
        self.program.unlink()
        os.mkfifo(self.program)
        self.assertEqual({place["func"] + place["src"] for place in self.places(trace)}, {""})

    def test_plugins_and_a_late_start(self):
        flags = ["cc", "-g", "-finstrument-functions", PRODUCERS / "calls.c"]
        subprocess.run([*flags, "-o", self.program, "-ldl"], check=True)
        subprocess.run(
            [*flags, "-DAS_PLUGIN", "-shared", "-fPIC", "-o", self.folder / "plugin.so"], check=True
        )
        trace = self.record(self.folder / "plugin.so", variables=[PRELOAD])
        self.assert_same("--debug-info", trace)
        whole = self.runnel("--debug-info", "--clock-seconds", "--no-delta", trace).stdout.splitlines()
        self.assertTrue(any(b'bin = "plugin.so+0x' in line for line in whole))
        begin = whole[-3][1 : whole[-3].index(b"]")].decode()
        late = self.runnel("--debug-info", "--clock-seconds", "--no-delta", "-b", begin, trace).stdout
        self.assertEqual(late.splitlines(), whole[-3:])
