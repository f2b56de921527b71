"""`spans --by` and `spans --against`."""

import doctest
import json
import os
import random
import re
import subprocess
from collections import defaultdict
from pathlib import Path

from handmade import TraceCase, runnel
from made_kernel import Layout

PAGE = Path(__file__).resolve().parents[2] / "docs/spans.md"


def calls(seed, count=400, slowed=1, names=("read", "write", "fsync")):
    """Each is a name, a descriptor, a result and a duration. Reading descriptor 5 takes `slowed` times as long."""
    chance = random.Random(seed)
    for _ in range(count):
        name, fd = chance.choice(names), chance.choice([3, 5])
        result = chance.choice([-11, 512, 4096]) if name != "fsync" else 0
        yield name, fd, result, chance.randrange(2000, 9000) * (slowed if (name, fd) == ("read", 5) else 1)


class SpanCase(TraceCase):
    def kernel(self, made):
        layout, events, time = Layout(context={"tid": 0}), [], 0
        for name, fd, result, duration in made:
            time += duration + 10
            events.append(layout.event_with(time - duration, f"syscall_entry_{name}", {"tid": 7}, {"fd": fd}))
            events.append(layout.event_with(time, f"syscall_exit_{name}", {"tid": 7}, {"ret": result}))
        return self.trace(layout.metadata(), data=layout.packet(events))

    def text(self, *words):
        done = runnel("spans", *words)
        self.assertEqual((done.returncode, done.stderr), (0, b""))
        return done.stdout.decode()

    def report(self, *words):
        return json.loads(self.text("--json", *words))

    def assert_refused(self, says, *words):
        done = runnel("spans", *words)
        self.assertEqual((done.returncode, done.stdout), (2, b""))
        self.assertIn(says, done.stderr.decode())


class ByField(SpanCase):
    def test_time_and_bytes_by_a_field_of_either_event(self):
        made = list(calls(1))
        trace = self.kernel(made)
        for field, place in (("fd", 1), ("ret", 2)):
            want = defaultdict(list)
            for call in made:
                want[f"syscall:{call[0]}", call[place]].append(call)
            rows = self.report(trace, "--by", field)["spans"]
            self.assertEqual(
                {(row["name"], row["value"]): (row["count"], row["total"], row["bytes"]) for row in rows},
                {
                    key: (
                        len(group),
                        sum(call[3] for call in group),
                        None if "fsync" in key[0] else sum(max(call[2], 0) for call in group),
                    )
                    for key, group in want.items()
                },
            )
            self.assertEqual(rows, sorted(rows, key=lambda row: -row["total"]))

    def requests(self):
        layout, events = Layout("ust", has_tids=True), []
        for i, (path, status) in enumerate([("/a", 200), ('/"b\x1b', 404), ("/a", 200), ("200", 200)]):
            events.append(layout.event(10 * i, "get_begin", path=path, size=100 + i, tags=[i % 2], id=i % 2))
            events.append(layout.event(10 * i + 4 - i, "get_end", status=status, id=9))
        events += [layout.event(50, "idle_begin"), layout.event(51, "idle_end")]
        return self.trace(layout.metadata(), data=layout.packet(events))

    def test_kinds_of_values(self):
        trace = self.requests()
        for field, want in (
            ("path", [("/a", 202), ('/"b\x1b', 101), ("200", 103)]),
            ("status", [(200, 305), (404, 101)]),
            ("tags", [([0], 202), ([1], 204)]),
            ("id", [(0, 202), (1, 204)]),
        ):
            report = self.report(trace, "--by", field, "--bytes", "size")
            self.assertEqual([(row["value"], row["bytes"]) for row in report["spans"]], want)
            self.assertEqual(report["ungrouped"], 1)
        text = self.text(trace, "--by=path")
        self.assertIn('1 span has no field "path"', text)
        self.assertNotIn("\x1b", text)
        self.assertNotIn("bytes", text)

    def test_an_enumeration_goes_by_its_label(self):
        metadata = """/* CTF 1.8 */ typealias integer { size = 8; } := u8;
            trace { major = 1; minor = 8; byte_order = le; }; clock { name = c; };
            stream { event.header := struct { u8 id; u8 timestamp; }; };
            event { id = 0; name = job_begin; };
            event { id = 1; name = job_end; fields := struct { enum : u8 { OK } status; }; };"""
        trace = self.trace(metadata, data=[0, 1, 1, 5, 0, 0, 6, 1, 7, 3])
        self.assertEqual([row["value"] for row in self.report(trace, "--by=status")["spans"]], ["OK", 3])

    def test_mistakes(self):
        trace = self.requests()
        self.assert_refused('did you mean "status"', trace, "--by=statsu")
        self.assert_refused("cannot be read as an integer", trace, "--by=status", "--bytes=path")
        self.assert_refused("--by", trace, "--bytes=size")


class AgainstAnotherRun(SpanCase):
    def test_each_side_is_that_run_and_the_largest_change_is_first(self):
        old, new = self.kernel(calls(1)), self.kernel(calls(2, slowed=9, names=("read", "write", "close")))
        for words in ([], ["--by=fd"]):
            rows = self.report(new, "--against", old, *words)["spans"]
            for side, trace in (("before", old), ("after", new)):
                alone = {(row["name"], row.get("value")): row for row in self.report(trace, *words)["spans"]}
                found = {(row["name"], row.get("value")): row[side] for row in rows if row[side]}
                self.assertEqual(found.keys(), alone.keys())
                for key, figures in found.items():
                    self.assertLessEqual(figures.items(), alone[key].items())
            changes = [
                (row["after"] or {}).get("total", 0) - (row["before"] or {}).get("total", 0) for row in rows
            ]
            self.assertEqual([row["change"] for row in rows], sorted(changes, key=abs, reverse=True))
            self.assertEqual((rows[0]["name"], rows[0].get("value", 5)), ("syscall:read", 5))

    def test_a_name_need_be_in_only_one_run(self):
        old, new = self.kernel(calls(1)), self.kernel(calls(1, names=["close"]))
        for name, side in (("syscall:fsync", "after"), ("syscall:close", "before")):
            rows = self.report(new, "--against", old, "--name", name)["spans"]
            self.assertEqual([(row["name"], row[side]) for row in rows], [(name, None)])
        self.assert_refused("no span is named", new, "--against", old, "--name=nothing")
        self.assert_refused("missing", new, "--against", old / "missing")

    def test_the_other_run_is_an_input(self):
        old, new, result = self.kernel(calls(1)), self.kernel(calls(2)), self.folder() / "report"
        self.assert_refused("overlap an input", new, "--against", old, "--force", "-w", old / "metadata")
        (old / "metadata").chmod(0o600)
        runnel("spans", new, "--against", old, "-w", result)
        self.assertEqual(result.stat().st_mode & 0o077, 0)

    def test_the_manual(self):
        top = self.folder()
        (top / "monday").symlink_to(self.kernel(calls(1)))
        (top / "tuesday").symlink_to(self.kernel(calls(2, slowed=9)))
        environment = {**os.environ, "PATH": f"{Path(os.environ['RUNNEL']).parent}:{os.environ['PATH']}"}
        examples = re.findall(r"^\$ (.*)\n((?:(?![$`]).*\n)*)", PAGE.read_text(), re.M)
        self.assertTrue(examples)
        for command, want in examples:
            got = subprocess.check_output(command, shell=True, cwd=top, env=environment, text=True)
            self.assertTrue(doctest.OutputChecker().check_output(want, got, 0), f"{command}\n{got}")
