"""What `runnel export` writes for Perfetto. tests/heavy/timeline_test.py gives it to Chromium."""

import json
import os
import resource
import subprocess
from decimal import Decimal

from bt2_answers import Questions
from handmade import TraceCase
from made_kernel import Layout, Machine

EPOCH = 1_700_000_000_123_456_789


class Perfetto(Questions, TraceCase):
    def export(self, trace, *options):
        """The records by their kind, with times as nanoseconds of the trace's clock, and the tracks' names."""
        whole = json.loads(self.ask("export", trace, "-w", "-", *options), parse_float=Decimal)
        kinds, origin = {}, int(whole["otherData"]["origin_ns"])
        for record in whole["traceEvents"]:
            if "ts" in record:
                record["ts"], record["dur"] = origin + record["ts"] * 1000, round(record.get("dur", 0) * 1000)
            kinds.setdefault((record["ph"], record.get("cat", record["name"])), []).append(record)
        return kinds, {
            record["tid"]: record["args"]["name"] for record in kinds.get(("M", "thread_name"), [])
        }

    def test_a_kernel(self):
        machine = Machine(seed=4, steps=1000)
        kinds, names = self.export(self.trace(**machine.files()))
        spans = [r for r in kinds["X", "span"] if "open" not in r["args"]]
        drawn = {r["tid"]: (r["ts"], r["ts"] + r["dur"]) for r in kinds["X", "span"] if "open" in r["args"]}
        self.assertEqual(
            drawn, {tid: (begin, machine.facts[-1].time) for tid, (_, begin) in machine.calls.items()}
        )
        self.assert_same_list([(r["ts"], r["dur"], r["name"], r["tid"]) for r in spans], machine.spans)
        self.assertEqual(
            {(r["pid"], names[r["tid"]]) for r in spans},
            {(Machine.pid_of(t), f"t{t}") for t in range(101, 107)},
        )
        self.assertEqual([r["args"]["name"] for r in kinds["M", "process_name"] if r["pid"] == 104], ["t104"])
        runs = kinds["X", "sched"]
        self.assert_same_list(
            sorted((r["ts"], r["ts"] + r["dur"], r["args"]["tid"]) for r in runs),
            sorted(r for r in machine.runs if r[2]),
        )
        self.assertEqual({names[r["tid"]] for r in runs}, {"CPU 0", "CPU 1", "CPU 2"})
        self.assertEqual(len(kinds["i", "event"]) + 2 * len(spans) + len(drawn), len(machine.facts))

    def test_the_payloads_of_many_open_spans_do_not_fill_memory(self):
        made, count, limit = Layout("ust", has_tids=True), 3000, 48 << 20
        texts = [f"{i:020000}" for i in range(count)]
        events = [made.event(1 + i, "ask", id=i, text=text) for i, text in enumerate(texts)]
        events.append(made.event(count + 1, "answer", id=count - 1))
        packets = [made.packet(events[i : i + 10], sequence=i // 10) for i in range(0, len(events), 10)]
        trace = self.trace(made.metadata(), stream=b"".join(packets))
        # A sanitizer takes more memory than the limit.
        program = os.path.join(os.environ["RUNNEL_PLAIN_BUILD"], "runnel")
        done = subprocess.run(
            [program, "export", "-j1", trace, "--span", "ask,answer,id", "-w", "-"],
            capture_output=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (limit, limit)),
            check=False,
        )
        self.assertEqual(done.returncode, 0, done.stderr)
        begins = [r["args"]["begin"] for r in json.loads(done.stdout)["traceEvents"] if r["ph"] == "b"]
        self.assertTrue(sorted(begin["text"] for begin in begins) == texts)

    def test_nanoseconds_arguments_overlaps_and_counters(self):
        made, text = Layout("ust", has_tids=True), '"}]\\\x1b\u2028'
        events = [("a_begin", {"text": text}), ("b_begin", {}), ("a_end", {"n": -5}), ("b_end", {})]
        events += [("level", {"n": 7}), ("b_begin", {})]
        data = made.packet(
            [made.event(EPOCH + i, name, vtid=9, **fields) for i, (name, fields) in enumerate(events)]
        )
        trace = self.trace(made.metadata(), stream=data)
        kinds, _ = self.export(trace, "--counter", "level,n", "--counter", "n")
        (begin,), (end,) = kinds["b", "span"], kinds["e", "span"]
        self.assertEqual((begin["ts"], end["ts"], begin["id2"]), (EPOCH, EPOCH + 2, end["id2"]))
        self.assertEqual(begin["args"], {"begin": {"text": text}, "end": {"n": -5}})
        self.assertEqual(
            [(r["name"], r["ts"], r["dur"]) for r in kinds["X", "span"]],
            [("b", EPOCH + 1, 2), ("b", EPOCH + 5, 0)],
        )
        self.assertEqual([(r["name"], r["args"]) for r in kinds["i", "event"]], [("level", {"n": 7})])
        counters = [(r["name"], r["ts"] - EPOCH, r["args"]["value"]) for r in kinds["C", "counter"]]
        self.assertEqual(counters, [("n", 2, -5), ("level n", 4, 7), ("n", 4, 7)])

        kinds, _ = self.export(trace, "--where", "n == 7")
        self.assertEqual([kind for kind in kinds if kind[0] != "M"], [("i", "event")])
        self.assertEqual(self.export(trace, "--where", "n == 8")[1], {})
        result = self.folder() / "out.json"
        self.assertIn(
            "cannot be read as a number",
            self.ask("export", trace, "-w", result, "--counter", "text", status=2),
        )
        self.assertEqual(list(result.parent.iterdir()), [])
