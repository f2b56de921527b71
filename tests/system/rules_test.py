"""A file of rules tells what an unknown tracer calls things."""

import json
import struct
from pathlib import Path

from handmade import TraceCase, runnel
from made_kernel import Layout
from small_traces import TYPES

ROOT = Path(__file__).resolve().parents[2]

TASKS = """threads:
  switch-in: {event: task_in, tid: task}
  name: {event: task_new, tid: task, name: label}
  idle: [rest]
"""


def task_events():
    return [
        (0, "task_new", {"task": 1, "label": "logger"}),
        (0, "task_new", {"task": 2, "label": "net"}),
        (0, "task_new", {"task": 3, "label": "rest"}),
        (100, "task_in", {"task": 1}),
        (110, "lock", {"mutex": 7, "ret": 0}),
        (120, "task_in", {"task": 2}),
        (130, "lock", {"mutex": 7, "ret": -16}),
        (150, "task_in", {"task": 1}),
        (210, "unlock", {"mutex": 7}),
        (220, "task_in", {"task": 3}),
        (300, "task_in", {"task": 1}),
    ]


class RulesCase(TraceCase):
    def made(self, events, host="box", **files):
        layout = Layout(domain="bare", host=host)
        data = layout.packet([layout.event(time, name, **fields) for time, name, fields in events])
        return self.trace(layout.metadata(), stream=data, **files)

    def rules(self, text):
        path = self.folder() / "rules.yaml"
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    def output(self, *words):
        done = runnel(*words)
        self.assertEqual((done.returncode, done.stderr.decode()), (0, ""))
        return done.stdout.decode()

    def rows(self, trace, query, *options):
        lines = self.output("sql", "--format", "jsonl", "-q", query, *options, trace).splitlines()
        return [tuple(json.loads(line).values()) for line in lines]

    def cpu(self, trace, *options):
        report = json.loads(self.output("cpu", "--json", *options, trace))
        return [(row["procname"], row["time"]) for row in report["threads"]], report["idle"]


class Threads(RulesCase):
    def test_a_switch_in_alone_gives_cpu_time_and_selects(self):
        trace, rules = self.made(task_events()), self.rules(TASKS)
        self.assertEqual(self.cpu(trace, "--rules", rules), ([("logger", 90), ("net", 30)], 80))
        events, _ = self.read(trace, "--rules", rules, "--tid", 2, "--event", "lock")
        self.assertEqual([event["time"] for event in events], [130])

    def test_the_states_of_a_switch(self):
        def switch(time, old, new, why):
            return time, "swap", {"old": old, "new": new, "why": why}

        events = [switch(0, 9, 1, 1), switch(10, 1, 2, 1), switch(20, 2, 1, 2), (25, "wake", {"who": 2})]
        trace = self.made([*events, switch(30, 1, 2, 3), switch(40, 2, 9, 0), (50, "tick", {})])
        query = (
            "SELECT tid, time, state FROM thread_states WHERE tid < 9 AND state != 'running' ORDER BY time"
        )
        start = "threads:\n  ready: {event: wake, tid: who}\n  switch: {event: swap, tid: new, prev-tid: old"
        for more, states in (
            (", state: why", ["sleeping", "blocked", "runnable", "blocked", "preempted"]),
            (
                ", state: why, preempted: [0, 1], blocked: 2",
                ["preempted", "blocked", "runnable", "sleeping", "preempted"],
            ),
        ):
            self.assertEqual(
                self.rows(trace, query, "--rules", self.rules(start + more + "}")),
                list(zip([1, 2, 2, 1, 2], [10, 20, 25, 30, 40], states, strict=True)),
            )

    def test_the_example_for_freertos(self):
        def switch(time, old, new):
            return [
                (time, "task_switched_out", {"identifier": old}),
                (time, "task_switched_in", {"identifier": new}),
            ]

        def create(time, address, name):
            return time, "task_create", {"name": name, "identifier": address}

        trace = self.made(
            [
                create(1, 0x2000, "IDLE0"),
                create(2, 0x3000, "first"),
                (10, "task_switched_in", {"identifier": 0x3000}),
                *switch(30, 0x3000, 0x2000),
                create(40, 0x3000, "second"),
                (41, "moved_task_to_ready_state", {"identifier": 0x3000}),
                *switch(45, 0x2000, 0x3000),
                *switch(50, 0x3000, 0x2000),
            ]
        )
        rules = ("--rules", ROOT / "examples/freertos/rules.yaml")
        self.assertEqual(self.cpu(trace, *rules), ([("first", 20), ("second", 5)], 15))
        query = "SELECT procname, duration FROM thread_states WHERE state = 'runnable'"
        self.assertEqual(self.rows(trace, query, *rules), [("second", 4)])


class Spans(RulesCase):
    def spans(self, events, rules):
        query = "SELECT name, time, duration FROM spans ORDER BY time"
        return self.rows(self.made(events), query, "--rules", self.rules(rules))

    def test_a_begin_that_fails_the_condition_is_none(self):
        rule = "spans: {name: hold, begin: lock, end: unlock, key: mutex, where: ret == 0}"
        self.assertEqual(self.spans(task_events(), TASKS + rule), [("hold", 110, 100)])

    def test_several_keys_with_other_names_in_the_end(self):
        events = [
            (time, "send", {"peer": peer, "n": n})
            for time, peer, n in ((1, "a", 1), (2, "b", 1), (3, "a", 2))
        ]
        events += [
            (time, "ack", {"of": n, "by": peer})
            for time, peer, n in ((10, "a", 1), (20, "a", 2), (40, "b", 1))
        ]
        rule = "spans: [{name: trip, begin: send, end: ack, key: [peer, n], end-key: [by, of]}]"
        self.assertEqual(self.spans(events, rule), [("trip", 1, 9), ("trip", 2, 38), ("trip", 3, 17)])

    def test_names_by_text_and_by_number(self):
        events = [
            (1, "on", {"text": "a", "n": -4}),
            (2, "on", {"text": "b", "n": 5}),
            (4, "off", {}),
            (8, "off", {}),
        ]
        for more, names in (("name-by: text", ["a", "b"]), ("name: job, name-by: n", ["job:-4", "job:5"])):
            self.assertEqual(
                self.spans(events, f"spans: [{{begin: on, end: off, per: cpu, {more}}}]"),
                [(names[0], 1, 7), (names[1], 2, 2)],
            )

    def test_names_by_label(self):
        trace = self.trace(
            TYPES
            + """trace { major = 1; minor = 8; byte_order = le; };
            stream { event.header := struct { u64 timestamp; u8 id; }; };
            event { name = up; id = 0; fields := struct { enum : u8 { UART = 3 } line; }; };
            event { name = down; id = 1; fields := struct { u8 line; }; };""",
            stream=b"".join(
                struct.pack("<QBB", *event) for event in ((1, 0, 3), (2, 0, 4), (3, 1, 4), (5, 1, 3))
            ),
        )
        rules = self.rules("spans: {begin: up, end: down, per: cpu, key: line, name: isr, name-by: line}")
        self.assertEqual(
            self.rows(trace, "SELECT name, duration FROM spans", "--rules", rules),
            [("isr:4", 1), ("isr:UART", 4)],
        )


class Counters(RulesCase):
    def setUp(self):
        samples = ((1, "left", 30), (2, "right", -25), (3, "left", 29))
        events = [(time, "rate", {"pad": pad, "fps": fps, "drops": time}) for time, pad, fps in samples]
        rules = "counters: [{event: rate, value: fps, by: pad}, {event: r*, value: drops, name: lost}]"
        self.counted = self.made([*events, (4, "depth", {"counter_value": 8})], **{".runnel.yaml": rules})

    def test_the_table_has_those_of_rules_and_of_macros(self):
        self.assertEqual(
            self.rows(self.counted, "SELECT time, name, key, value FROM counters", "-b", "0.000000002"),
            [
                (2, "rate fps", "right", -25),
                (2, "lost", None, 2),
                (3, "rate fps", "left", 29),
                (3, "lost", None, 3),
                (4, "depth", None, 8),
            ],
        )

    def test_a_timeline_has_a_track_for_each_key(self):
        tracks = {}
        for record in json.loads(self.output("export", "--format", "perfetto", "-w", "-", self.counted))[
            "traceEvents"
        ]:
            if record["ph"] == "C":
                tracks.setdefault(record["name"], []).append(record["args"]["value"])
        self.assertEqual(
            tracks, {"rate fps:left": [30, 29], "rate fps:right": [-25], "lost": [1, 2, 3], "depth": [8]}
        )

    def test_the_tasks_of_an_rtos_share_a_track(self):
        rules = self.rules(TASKS + "counters: {event: lock, value: ret}")
        timeline = json.loads(runnel("export", "-w", "-", "--rules", rules, self.made(task_events())).stdout)
        first, second = (record["pid"] for record in timeline["traceEvents"] if record["ph"] == "C")
        self.assertEqual(first, second)


class PayloadTime(RulesCase):
    RULE = "time: {field: when, frequency: 1000000}"

    def bare(self, stamps, bits=32):
        metadata = f"""trace {{ major = 1; minor = 8; byte_order = le; }};
            stream {{ event.header := struct {{ u8 id; }}; }};
            event {{ name = tick; id = 0; fields := struct {{ string note; u{bits} when; }}; }};
            event {{ name = tock; id = 1; fields := struct {{ u8 n; }}; }};"""
        data = b"".join(
            b"\1\7" if at is None else b"\0hi\0" + at.to_bytes(bits // 8, "little") for at in stamps
        )
        return self.trace(TYPES + metadata, stream=data)

    def times(self, trace, *options):
        events, said = self.read(trace, *options)
        self.assertEqual(said, "")
        return [event["time"] for event in events]

    def test_a_narrow_field_wraps_and_an_event_without_it_has_the_last_time(self):
        trace, rules = self.bare([5, None, 65000, 10], bits=16), self.rules(self.RULE)
        self.assertEqual(self.times(trace, "--rules", rules), [5000, 5000, 65_000_000, 65_546_000])
        self.assertEqual(self.times(trace, "--rules", rules, "-b", "0.065", "-e", "0.0655"), [65_000_000])
        self.output("check", "--rules", rules, trace)

    def test_it_replaces_the_time_of_the_header(self):
        trace = self.made([(10**9, "flushed", {"when": 7}), (10**9 + 1, "flushed", {"when": 9})])
        self.assertEqual(self.times(trace, "--rules", self.rules(self.RULE), "-e", "0.5"), [7000, 9000])

    def test_a_pipe_and_a_followed_source_have_it_too(self):
        trace = self.bare([5, 6])
        (trace / ".runnel.yaml").write_text(self.RULE)
        self.assertEqual(self.times(trace / "stream", "--metadata", trace / "metadata"), [5000, 6000])
        self.assertEqual(self.times(trace, "--follow", "--limit", 2), [5000, 6000])

    def test_a_conversion_has_the_times_in_its_headers(self):
        stamped = self.made([(10**9, "tick", {"when": 65000}), (10**9, "tick", {"when": 65546})])
        for trace in (self.bare([5, 65000, 10], bits=16), stamped):
            for language in ("ctf1", "ctf2"):
                result = self.folder() / "result"
                options = (
                    "--rules",
                    self.rules(self.RULE),
                    "-b",
                    "1.01",
                    "--clock-offset=1",
                    "--to",
                    language,
                )
                self.assertEqual(runnel("convert", *options, trace, "-w", result).returncode, 0)
                self.assertEqual(self.times(result), [1_065_000_000, 1_065_546_000])
                (result / ".runnel.yaml").unlink(missing_ok=True)
                self.assertEqual(self.times(result), [1_065_000_000, 1_065_546_000])


class Files(RulesCase):
    USAGE = [("logger", 90), ("net", 30)], 80

    def test_a_trace_carries_its_rules(self):
        self.assertEqual(self.cpu(self.made(task_events(), **{".runnel.yaml": TASKS})), self.USAGE)

    def test_named_rules_replace_those_of_the_trace(self):
        trace = self.made(task_events(), **{".runnel.yaml": "nonsense: 1"})
        self.assertEqual(self.cpu(trace, "--rules", self.rules(TASKS)), self.USAGE)

    def test_traces_with_the_same_rules_have_each_span_once(self):
        rule = "spans: {begin: a, end: b, key: n}"
        first = self.made([(1, "a", {"n": 1})], **{".runnel.yaml": rule})
        second = self.made([(5, "b", {"n": 1})], **{".runnel.yaml": rule + " # The same, in other bytes."})
        self.assertEqual(self.rows(second, "SELECT duration FROM spans", first), [(4,)])

    def test_a_conversion_keeps_the_rules_and_may_be_replaced(self):
        plain, result = self.made(task_events()), self.folder() / "result"
        carrier = self.made(task_events(), **{".runnel.yaml": TASKS})
        for source in ([carrier], [plain, "--rules", self.rules(TASKS)], [carrier, "--event", "task_*"]):
            self.output("convert", *source, "-w", result, "--force")
            self.assertEqual((result / ".runnel.yaml").read_text(), TASKS)
            self.assertEqual(self.cpu(result), self.USAGE)
        self.output("convert", plain, "-w", result, "--force")
        self.assertFalse((result / ".runnel.yaml").exists())

    def test_a_cut_knows_the_threads_and_spans_of_its_rules(self):
        rule = "spans: {name: hold, begin: lock, end: unlock, key: mutex, where: ret == %d}"
        trace, cut = self.made(task_events(), **{".runnel.yaml": TASKS + rule % 0}), self.folder() / "cut"
        begin = ("-b", "0.000000140")
        self.output("convert", trace, *begin, "-w", cut)
        self.assertEqual(self.cpu(cut), self.cpu(trace, *begin))
        self.assertEqual(
            self.rows(cut, "SELECT name, time, procname FROM open_spans"), [("hold", 110, "logger")]
        )
        other = runnel("spans", cut, "--rules", self.rules(TASKS + rule % 1))
        self.assertIn(b"before this trace was cut are not known", other.stderr)
        self.assertNotIn(b"hold", other.stdout)

    def test_a_key_does_not_cover_the_rules(self):
        key, result = self.rules("ab" * 32), self.folder() / "result"
        key.chmod(0o600)
        trace = self.made(task_events(), **{".runnel.yaml": TASKS})
        done = runnel("convert", trace, "--encrypt", "--key-file", key, "--allow-clear", "-w", result)
        self.assertIn(b"an encrypted trace carries no rules", done.stderr)
        self.assertEqual(self.cpu(result, "--key-file", key, "--rules", trace / ".runnel.yaml"), self.USAGE)
        (result / ".runnel.yaml").write_text("time: {field: task, frequency: 1}")
        events, said = self.read(result, "--key-file", key)
        self.assertEqual(events[-1]["time"], 300)
        self.assertIn("anyone could have written it", said)

    def test_no_result_replaces_the_rules(self):
        trace, rules = self.made(task_events(), **{".runnel.yaml": TASKS}), self.rules(TASKS)
        for path, options in ((rules, ["--rules", rules]), (trace / ".runnel.yaml", [])):
            self.assertEqual(runnel("print", trace, *options, "-w", path, "--force").returncode, 2)
            self.assertEqual(path.read_text(), TASKS)

    def test_as_editors_save_it(self):
        trace = self.made(task_events())
        for saved in (
            TASKS.replace("\n", "\r\n").encode("utf-8-sig"),
            TASKS.encode("utf-16"),
            "---\n" + TASKS,
        ):
            self.assertEqual(self.cpu(trace, "--rules", self.rules(saved)), self.USAGE)

    def test_a_mistake_has_its_place_and_a_suggestion(self):
        trace = self.made(task_events())
        span = "spans:\n  - {begin: lock, end: unlock, %s}"
        for text, place, words in (
            ("thread: {}", "1:1", 'did you mean "threads"'),
            (TASKS.replace("switch-in", "switch_in"), "2:3", 'did you mean "switch-in"'),
            (TASKS.replace("task_in", "tsak_in"), "2:22", 'did you mean "task_in"'),
            (TASKS.replace("task_in", '"task_*"'), "2:22", "no pattern"),
            (TASKS.replace("name: label", "name: lable"), "3:44", 'did you mean "label"'),
            (TASKS.replace("name: label", "name: task"), "3:44", "cannot be read as a string"),
            (TASKS.replace("tid: task}", "tid: cpu_id}"), "2:36", "its payload"),
            (TASKS.replace(", tid: task}", "}"), "2:14", 'missing "tid"'),
            (TASKS + "  ready: {event: task_in, tid: task}", "5:18", "has a rule"),
            (span % "key: ret", "2:37", '"unlock" has no field "ret"'),
            (span % "key: mutex, end-key: [mutex, mutex]", "2:53", "as many"),
            (span % "where: ret == 0 && mutx == 1", "2:51", 'did you mean "mutex"'),
            (span % "where: 'task == 1'", "2:40", 'has a field "task"'),
            (span % "where: ret = 0", "2:43", "=="),
            (span % "where: ! (ret == 0)", "2:39", "in quotes"),
            (span % "where: ", "2:", "empty"),
            ("counters: {event: task_new, value: label}", "1:36", "cannot be read as a number"),
            ("time: {field: tsk, frequency: 10}", "1:15", 'did you mean "task"'),
            ("time: {field: task, frequency: 0}", "1:32", "1"),
            ("spans: [", "", "not YAML"),
        ):
            with self.subTest(text):
                rules = self.rules(text)
                done = runnel("spans", "--rules", rules, trace)
                self.assertEqual((done.returncode, done.stdout), (2, b""))
                self.assertIn(f"{rules}:{place}", done.stderr.decode())
                self.assertIn(words, done.stderr.decode())

    def test_a_mistake_in_what_a_trace_carries_leaves_its_events_readable(self):
        for text, status, words in (
            ("threads: [", 1, "the rules are not used"),
            (TASKS.replace("label", "lable"), 1, ".runnel.yaml:3:44"),
            (TASKS + "spans: {begin: lock, end: gone}", 0, ".runnel.yaml:5:27"),
        ):
            events, said = self.read(self.made(task_events(), **{".runnel.yaml": text}), status=status)
            self.assertEqual(len(events), len(task_events()))
            self.assertIn(words, said)


class Hosts(RulesCase):
    def setUp(self):
        rules = {".runnel.yaml": TASKS + "spans: {begin: lock, end: unlock, where: ret == 0}"}
        self.web, self.db = (self.made(task_events(), host, **rules) for host in ("web", "db"))

    def test_reports_name_the_host_only_where_there_are_several(self):
        for command in ("cpu", "spans"):
            self.assertNotIn("host", self.output(command, self.web))
            both = self.output(command, self.web, self.db)
            for word in ("host", "web", "db"):
                self.assertRegex(both, rf" {word} .* (logger|tid)")

    def locks(self, *words):
        return self.rows(words[0], "SELECT host, time FROM lock WHERE ret = 0 ORDER BY host", *words[1:])

    def test_an_offset_is_for_a_host_or_a_path(self):
        for trace in ("db", self.db, f"{self.db}/../{self.db.name}/"):
            options = ("--clock-offset-ns=1", f"--clock-offset={trace}=2", f"--clock-offset-ns={trace}=-10")
            self.assertEqual(self.locks(self.web, self.db, *options), [("db", 2 * 10**9 + 101), ("web", 111)])
        events, _ = self.read(self.web, self.db, "--follow", "--limit=6", "--clock-offset-ns=db=5")
        self.assertEqual([event["time"] for event in events], [0, 0, 0, 5, 5, 5])

    def test_an_offset_for_no_trace_is_a_mistake(self):
        _, said = self.read(self.web, "--clock-offset=wbe=1", status=2)
        self.assertIn('did you mean "web"', said)

    def test_a_conversion_stores_each_offset_even_where_the_metadata_is_the_same(self):
        first, second, result = self.made(task_events()), self.made(task_events()), self.folder() / "result"
        self.output("convert", first, second, f"--clock-offset-ns={second}=1000", "-w", result)
        self.assertEqual(sorted(self.locks(result)), [("box", 110), ("box", 1110)])

    def test_an_offset_moves_the_range_of_a_cut(self):
        cut = self.folder() / "cut"
        self.output("convert", self.web, self.db, "-b", "0.000000140", "-w", cut)
        done = runnel("cpu", "--json", cut, "--clock-offset-ns=db=1000")
        rows = [(row["host"], row["tid"], row["time"]) for row in json.loads(done.stdout)["threads"]]
        self.assertEqual(sorted(row for row in rows if row[1] == 1), [("db", 1, 70), ("web", 1, 70)])
