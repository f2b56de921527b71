"""The macros of runnel_trace.h: their types and names in both languages, and what runnel shows of them."""

import csv
import json
import os
import re
from pathlib import Path

from recording import BUILD, RUNNEL, RecordingTest, run

ROOT = Path(__file__).resolve().parents[2]
TYPES = ROOT / "tests/runtime/macros/types.c"
HOSTING = BUILD / "tests/hosting"
PLUGINS = [BUILD / f"tests/libplugin_{name}.so" for name in ("first", "second")]
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Wcast-qual", "-Werror"]
HEADERS = [f"-I{ROOT}/include", f"-I{ROOT}/runtime"]
PLAIN_BUILD = os.environ["RUNNEL_PLAIN_BUILD"]
LIBRARY = [f"-L{PLAIN_BUILD}", "-lrunnel-rt", f"-Wl,-rpath,{PLAIN_BUILD}"]
C = [["gcc", "-std=c11", "-O2"], ["clang", "-std=c11"]]
CPLUSPLUS = [
    ["g++", "-xc++", "-std=c++11", "-Wold-style-cast"],
    ["clang++", "-xc++", "-std=c++20", "-O2", "-Wold-style-cast"],
]

INTEGERS = {"yes": 1, "s8": -128, "u8": 255, "s16": -(2**15), "u16": 2**16 - 1, "s32": -(2**31)}
INTEGERS |= {"u32": 2**32 - 1, "s64": -(2**63), "u64": 2**64 - 1, "letter": 65, "color": 1, "arg12": 1}
EVENTS = [
    ("integers", INTEGERS),
    ("reals", {"f32": 0.1, "f64": -2.5e300, "wide": 0.25}),
    ("bare", {}),
    ("members", {"request_flag": 1, "request_delta": -16, "request_path": "/", "arg4": 4, "arg5": 44}),
    ("awkward", {"event": 1, "Bool": 2, "_x": 3, "arg4": 1, "arg6": 4, "arg6_": 2, "arg7": 4}),
    ("pointers", {"nothing": "(null)", "nowhere": 0, "array": "array", "literal": "café"}),
    ("passed on", {"sum": 3}),
    ('a "name"\\\té\ufffd', {}),
    *[
        event
        for depth in (1, 0)
        for event in (
            ("level_begin", {"depth": depth}),
            ("recurse_begin", {}),
            ("depth", {"counter_value": depth}),
        )
    ],
    *[("recurse_end", {}), ("level_end", {})] * 2,
    ("job_begin", {"correlation_id": 7, "request_path": "/"}),
    ("job_end", {"correlation_id": 7}),
]
CPLUSPLUS_EVENTS = [
    *[("template", {"value": value}) for value in (200, "held", 0)],
    ("thrown_begin", {"number": 5}),
    ("thrown_end", {}),
    ("lambda", {"number": 5, "arg2": "5 as a temporary of some length"}),
]


class MacrosTest(RecordingTest):
    def events(self, path, *options):
        done = self.succeed(RUNNEL, "print", "--format=jsonl", *options, path)
        self.assertEqual(done.stderr, "")
        return [
            (event["name"], event.get("fields", {})) for event in map(json.loads, done.stdout.splitlines())
        ]

    def messages(self, path):
        return [fields["message"] for _, fields in self.events(path, "--event=log")]

    def record(self, *words):
        return self.succeed(RUNNEL, "record", "--force", "-w", self.out, *words)

    def build(self, compiler, source, *flags):
        self.succeed(*compiler, *STRICT, *HEADERS, "-o", self.work / "program", source, *flags)
        return self.work / "program"


class Languages(MacrosTest):
    def test_each_type_under_each_compiler(self):
        for compiler in C + CPLUSPLUS:
            with self.subTest(compiler):
                printed = self.record("--", self.build(compiler, TYPES, *LIBRARY)).stdout.split("\0")[:-1]
                want = EVENTS + (CPLUSPLUS_EVENTS if compiler in CPLUSPLUS else [])
                self.assertEqual([event for event in self.events(self.out) if event[0] != "log"], want)
                self.assertEqual(self.messages(self.out), printed)
                self.assertEqual(self.succeed(RUNNEL, "check", self.out).stderr, "")
                self.assertEqual(self.peer_counts(self.out), (len(want) + len(printed), 0))

    def test_compiled_out_they_need_no_library(self):
        for compiler in (C[1], CPLUSPLUS[0]):
            program = self.build(compiler, TYPES, "-DRUNNEL_TRACE_DISABLE")
            self.assertNotIn(b"runnel_rt_trace", program.read_bytes())
            self.assertIn("nothing was recorded", self.record("--", program).stderr)

    def test_mistakes_do_not_compile(self):
        mistakes = {
            'RUNNEL_LOG("%s", number)': "format",
            "RUNNEL_EVENT(name)": "constant",
            f'RUNNEL_EVENT("many"{", number" * 13})': "TOO_MANY_FIELDS",
        }
        source = self.work / "mistake.c"
        for compiler in (C[0], CPLUSPLUS[1]):
            for statement, complaint in mistakes.items():
                source.write_text(
                    f"#include <runnel_trace.h>\nvoid f(int number, char *name) {{ {statement}; }}"
                )
                done = run(*compiler, "-Werror=format", *HEADERS, "-fsyntax-only", source)
                self.assertNotEqual(done.returncode, 0, statement)
                self.assertIn(complaint, done.stderr)


class Messages(MacrosTest):
    def test_a_message_is_a_field_everywhere(self):
        self.record("--", BUILD / "examples/primes")
        logs = [fields for _, fields in self.events(self.out, "--event=log")]
        want = [f"{log['arg1']} found {log['count']} primes in block {log['block']}" for log in logs]
        self.assertEqual((self.messages(self.out), len(want)), (want, 20))
        text = self.succeed(RUNNEL, "print", self.out).stdout
        self.assertEqual(re.findall(r'message = "(.*?)"', text), want)
        table = self.succeed(RUNNEL, "print", "--format=csv", "--event=log", self.out).stdout
        self.assertEqual([row["message"] for row in csv.DictReader(table.splitlines())], want)
        (found,) = self.events(self.out, "--where", 'message == "* 5133 primes*"')
        self.assertEqual(found[1]["block"], 0)
        rows = self.succeed(RUNNEL, "sql", "--format=csv", self.out, "-q", "select message from log").stdout
        self.assertEqual(rows.splitlines()[1:], want)
        for language in ("ctf1", "ctf2"):
            self.succeed(
                RUNNEL, "convert", "--to", language, "--event=log", self.out, "-w", self.work / language
            )
            self.assertEqual(self.messages(self.work / language), want)

    def test_strings_are_read_no_further_than_printf_would(self):
        self.record("--", HOSTING, "strings")
        bounded, addresses, (_, long) = self.events(self.out)
        self.assertEqual(bounded[1]["message"], "eeee ee (null)")
        self.assertEqual(addresses[1]["message"], f"{addresses[1]['arg1']:#x} (nil)")
        self.assertEqual(long["last"], 7)
        for text in (long["huge"], long["again"]):
            self.assertRegex(text, r"^é{16000,}\.\.\.$")

    def test_a_message_through_the_c_library(self):
        self.record("--", HOSTING, "strings")
        source = ROOT / "tests/runtime/macros/messages.c"
        program = self.build(C[0], source, f"-L{PLAIN_BUILD}", "-lrunnel", f"-Wl,-rpath,{PLAIN_BUILD}")
        self.assertEqual(self.succeed(program, self.out).stdout.splitlines(), self.messages(self.out))

    def test_events_of_a_class_that_cannot_be_stored_are_counted(self):
        program = self.work / "many.c"
        formats = [f'RUNNEL_LOG("{number}{"x" * 60000}");' for number in range(80)]
        program.write_text(f"#include <runnel_trace.h>\nint main(void) {{ {''.join(formats)} }}\n")
        self.record("--", self.build(C[0], program, "-Wno-overlength-strings", *LIBRARY))
        self.assertEqual(self.peer_counts(self.out), (69, 11))

    def test_a_hostile_format_is_only_text(self):
        self.record("--", HOSTING, "strings")
        (metadata,) = self.out.glob("*/metadata")
        sound = metadata.read_text()
        for why, form, want in [
            ("nothing is written", "%n%n%n%n", "%n%n%n%n"),
            ("a wrong type, and too few arguments", "%d %s %f %s %s", "%d %s %f (null) %s"),
            ("it ends early", "a %-0", "a %-0"),
            ("positions", "%4$s %1$s %2$d %9$d %0$d", "(null) eeee 2 %9$d %0$d"),
            ("a width that is no number", "%*d", "%*d"),
            ("a huge width", "%2$99999999999d", " " * 1023 + "2"),
            ("a huge text", "%2$1024d" * 2000, (" " * 1023 + "2") * 1024 + "..."),
        ]:
            with self.subTest(why):
                metadata.write_text(sound.replace("%.4s %.*s %s", form))
                self.assertEqual(self.messages(self.out)[0], want)


class Analyses(MacrosTest):
    def test_scopes_are_spans_and_counters_are_counters(self):
        self.record("--", HOSTING, "jobs")
        query = "select name, count(*) from spans group by 1 order by 1"
        rows = self.succeed(RUNNEL, "sql", "--format=csv", self.out, "-q", query).stdout
        self.assertEqual(rows.splitlines()[1:], ["all,1", "job,2"])
        self.succeed(RUNNEL, "export", self.out, "-w", self.work / "timeline.json")
        records = json.loads((self.work / "timeline.json").read_text())["traceEvents"]
        counters = [(each["ph"], each["args"]) for each in records if each["name"] == "open"]
        self.assertEqual(counters, [("C", {"value": 2}), ("C", {"value": 1})])


class Libraries(MacrosTest):
    def test_libraries_come_and_go(self):
        self.record("--", HOSTING, "plugins", *PLUGINS)
        turns = [(("first", "second")[turn % 2], {"turn": turn}) for turn in range(21)]
        self.assertEqual(
            self.events(self.out), [event for turn in turns for event in (turn, ("unloading", {}))]
        )
        for metadata in self.out.glob("*/metadata"):
            self.assertEqual(metadata.read_text().count("event {"), 3, "a class is declared once")

    def test_functions_are_named_by_the_library_that_was_loaded_at_the_time(self):
        # A sanitizer's library must be loaded before any other, so the plain build records.
        runnel, hosting, *plugins = (
            PLAIN_BUILD / Path(p).relative_to(BUILD) for p in (RUNNEL, HOSTING, *PLUGINS)
        )
        options = ("--functions", "--event=func_*", "-w", self.out)
        self.succeed(runnel, "record", *options, "--", hosting, "plugins", *plugins)
        query = "select name, count(*) from spans where depth = 1 group by 1 order by 1"
        rows = self.succeed(RUNNEL, "sql", "--format=csv", self.out, "-q", query).stdout
        self.assertEqual(rows.splitlines()[1:], ["first,11", "second,10"])
        self.assertRegex(self.succeed(RUNNEL, "spans", self.out).stdout, r"(?m)^ +11 .* first$")
        self.succeed(RUNNEL, "export", self.out, "-w", self.work / "calls.json")
        self.assertIn('"second"', (self.work / "calls.json").read_text())

    def test_a_child_does_not_end_the_spans_of_its_parent(self):
        runnel, program = Path(PLAIN_BUILD, "runnel"), Path(PLAIN_BUILD, "tests/macro_forking")
        self.succeed(runnel, "record", "--functions", "-w", self.out, "--", program)
        report = json.loads(self.succeed(RUNNEL, "spans", "--json", self.out).stdout)
        counts = {row["name"]: row["count"] for row in report["spans"]}
        self.assertEqual(counts, {"main": 1, "outer": 1, "work": 2, "inner": 2})
        self.assertEqual((report["unmatched_begins"], report["unmatched_ends"]), (0, 0))

    def test_a_new_program_is_not_inside_the_spans_of_the_old(self):
        runnel, program = Path(PLAIN_BUILD, "runnel"), Path(PLAIN_BUILD, "tests/macro_forking")
        self.succeed(runnel, "record", "--functions", "-w", self.out, "--", program, "again")
        for table in "spans", "open_spans":
            query = f"select name, depth from {table} where name in ('main', 'outer') order by time"
            rows = self.succeed(RUNNEL, "sql", "--format=csv", self.out, "-q", query).stdout
            self.assertEqual(rows.splitlines()[1:], ["main,0", "outer,1"])

    def test_each_recording_chooses_anew(self):
        first, second = self.work / "first", self.work / "second"
        self.succeed(HOSTING, "choices", PLUGINS[0], first, second)
        self.assertEqual(self.events(first), [("worry", {"arg1": 1})])
        self.assertEqual(
            self.events(second), [("other", {"arg1": 2}), ("first", {"turn": 1}), ("unloading", {})]
        )
