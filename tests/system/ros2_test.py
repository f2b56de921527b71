"""`runnel ros2` and its tables, against a made-up robot that knows the truth."""

import doctest
import itertools
import json
import math
import os
import re
import subprocess
from pathlib import Path

from handmade import TraceCase, runnel
from made_kernel import Layout
from made_ros2 import MS, PERIOD, START, Call, Message, Robot

PAGE = Path(__file__).resolve().parents[2] / "docs/ros2.md"
PATH = "/scan,/points,/cmd"


def spread(values):
    ranked = sorted(values)
    p50, p99 = (ranked[math.ceil(len(ranked) * percent / 100) - 1] for percent in (50, 99))
    return len(ranked), p50, p99, ranked[-1]


def spread_of(row):
    return row["count"], row["p50"], row["p99"], row["max"]


def seconds(time):
    return f"{time // 10**9}.{time % 10**9:09}"


class Ros2Case(TraceCase):
    def answer(self, *words, says=""):
        done = runnel(*words)
        self.assertEqual(done.returncode, 0, done.stderr.decode())
        self.assertRegex(done.stderr.decode(), says or r"\A\Z")
        return done.stdout.decode()

    def report(self, trace, *words, says=""):
        return json.loads(self.answer("ros2", "--json", trace, *words, says=says))

    def rows(self, kind, trace, *words, says=""):
        query = f"select {', '.join(kind._fields)} from ros2_{'callbacks' if kind is Call else 'messages'}"
        lines = self.answer("sql", trace, "--format=jsonl", "-q", query, *words, says=says).splitlines()
        return sorted((kind(**json.loads(line)) for line in lines), key=str)

    def assert_rows(self, kind, trace, want, *words, says=""):
        self.assertEqual(self.rows(kind, trace, *words, says=says), sorted(want, key=str))


class WholeSystem(Ros2Case):
    def test_the_tables_and_the_report_are_the_truth(self):
        for seed, distribution in itertools.product(range(3), ("jazzy", "caret")):
            with self.subTest(seed=seed, distribution=distribution):
                robot = Robot(seed, 60, distribution)
                trace = robot.store(self.folder())
                self.assert_rows(Call, trace, robot.calls)
                self.assert_rows(Message, trace, robot.messages)
                self.check_report(robot, self.report(trace, "--path", PATH))

    def check_report(self, robot, report):
        self.assertEqual(
            {(row["node"], row["owner"]): spread_of(row) for row in report["callbacks"]},
            {
                call[2:4]: spread(c.duration for c in robot.calls if c[2:4] == call[2:4])
                for call in robot.calls
            },
        )
        self.assertEqual(
            {(row["topic"], row["publisher"], row["subscriber"]): spread_of(row) for row in report["topics"]},
            {
                one[2:]: spread(m.latency for m in robot.messages if m[2:] == one[2:])
                for one in robot.messages
            },
        )
        starts = [call.time for call in robot.calls if call.node == "/lidar"]
        jitter = [abs(later - earlier - PERIOD) for earlier, later in itertools.pairwise(starts)]
        timers = [(row["period"], spread_of(row["jitter"])) for row in report["callbacks"] if row["jitter"]]
        self.assertEqual(timers, [(PERIOD, spread(jitter))])
        self.assertEqual([spread_of(row) for row in report["path"]], [spread(robot.paths)])
        counts = report["path_published"], report["unmatched_messages"], report["unmatched_callback_events"]
        self.assertEqual(counts, (60, 0, 0))

    def test_losses_invent_nothing(self):
        for seed, distribution in itertools.product(range(4), ("jazzy", "caret")):
            with self.subTest(seed=seed, distribution=distribution):
                robot = Robot(seed, 200, distribution)
                trace = robot.store(self.folder(), lose=0.08)
                for kind, truth in ((Call, robot.calls), (Message, robot.messages)):
                    found = self.rows(kind, trace, says="lost|missing")
                    self.assertEqual(set(found) - set(truth), set())
                    self.assertTrue(len(truth) / 2 < len(found) < len(truth))
                report = self.report(trace, "--path", PATH, says="lost|missing")
                self.assertLessEqual(
                    {report["path"][0][key] for key in ("min", "p50", "max")}, {*robot.paths}
                )
                self.assertLess(report["callbacks"][0]["jitter"]["max"], MS)

    def test_a_selection_still_knows_the_nodes(self):
        robot = Robot(1, 60)
        trace, begin, end = robot.store(self.folder()), START + 2003 * MS, START + 4003 * MS
        for kind, truth in ((Call, robot.calls), (Message, robot.messages)):
            want = [row for row in truth if begin <= row.time and row.time + row[1] <= end]
            self.assert_rows(kind, trace, want, "--begin", seconds(begin), "--end", seconds(end))
        self.assert_rows(Call, trace, [call for call in robot.calls if call.tid == 22], "--tid=22")
        want = [message for message in robot.messages if "/nav/planner" in message]
        self.assert_rows(Message, trace, want, "--tid=22")

    def cut(self, trace, *selection):
        cut = Path(self.folder()) / "cut"
        self.answer("convert", trace, "-w", cut, *selection)
        return cut

    def test_a_cut_by_time_answers_as_the_original(self):
        trace = Robot(1, 40).store(self.folder())
        selection = ["--begin", seconds(START + 15 * PERIOD), "--end", seconds(START + 30 * PERIOD)]
        want = self.report(trace, "--path", PATH, *selection)
        self.assertTrue(want["topics"] and all(row["node"] for row in want["callbacks"]))
        earlier = self.cut(trace, "--begin", seconds(START + 5 * PERIOD))
        for original in (trace, earlier):
            self.assertEqual(self.report(self.cut(original, *selection), "--path", PATH), want)

    def test_a_cut_by_thread_or_process_has_its_callbacks_and_no_other_names(self):
        trace = Robot(2, 40).store(self.folder())
        query = ["--format=jsonl", "-q", "select * from ros2_callbacks"]
        calls = [json.loads(line) for line in self.answer("sql", trace, *query).splitlines()]
        for key, times in itertools.product(("tid", "pid"), ([], ["--begin", seconds(START + 15 * PERIOD)])):
            for number in {call[key] for call in calls}:
                with self.subTest(key=key, number=number, times=times):
                    selection = [f"--{key}={number}", *times]
                    cut = self.cut(trace, *selection)
                    self.assertEqual(
                        self.answer("sql", cut, *query), self.answer("sql", trace, *query, *selection)
                    )
                    self.report(cut, says="lacks the messages to and from")
                    pids = {call["pid"] for call in calls if call[key] == number}
                    state = b"".join(file.read_bytes() for file in cut.rglob(".runnel-cut"))
                    for node in {call["node"] for call in calls if call["pid"] not in pids}:
                        self.assertNotIn(node.encode(), state)

    def test_foxy_has_callbacks_and_says_what_latency_takes(self):
        robot = Robot(1, 30, "foxy")
        trace = robot.store(self.folder())
        want = [call._replace(node=None) if call.node == "/lidar" else call for call in robot.calls]
        self.assert_rows(Call, trace, want)
        self.assertEqual(self.report(trace, says="ros2 trace -s SESSION -u")["topics"], [])

    def test_a_recording_that_began_late_has_times_and_no_names(self):
        robot = Robot(1, 30)
        trace, says = robot.store(self.folder(), since=START + PERIOD), "before the nodes start"
        self.assert_rows(
            Call, trace, [Call(*c[:2], None, None, None, *c[5:]) for c in robot.calls], says=says
        )
        self.assert_rows(
            Message, trace, [Message(*m[:2], None, None, None) for m in robot.messages], says=says
        )

    def test_a_clock_that_is_behind_is_reported(self):
        robot = Robot(1, 30)
        want = [message for message in robot.messages if message.subscriber.startswith("/nav")]
        self.assert_rows(Message, robot.store(self.folder(), skew=-MS), want, says="60 messages .* clocks")

    def test_missing_contexts_are_reported(self):
        robot = Robot(1, 5)
        self.assertEqual(self.report(robot.store(self.folder(), context=()), says="vtid")["callbacks"], [])
        self.report(robot.store(self.folder(), context=["vtid"]), says="record the context vpid")

    def test_mistakes_in_a_path(self):
        trace = Robot(1, 5).store(self.folder())
        for path, says in (
            ("/scan,/cmds", 'did you mean "/cmd"'),
            ("/scan,", "commas"),
            ("/cmd,/cmd", "twice"),
        ):
            done = runnel("ros2", trace, "--path", path)
            self.assertEqual((done.returncode, done.stdout), (2, b""))
            self.assertIn(says, done.stderr.decode())
        self.assertIn("none led to the last", self.answer("ros2", trace, "--path", "/scan,/cmd"))

    def test_the_manual(self):
        top = Robot(1, 100).store(self.folder() / "robot").parent
        environment = {
            **os.environ,
            "TZ": "UTC",
            "PATH": f"{Path(os.environ['RUNNEL']).parent}:{os.environ['PATH']}",
        }
        examples = re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?![$`]).*\n)*)", PAGE.read_text(), re.M)
        self.assertTrue(examples)
        for command, want in examples:
            got = subprocess.check_output(command, shell=True, cwd=top, env=environment, text=True)
            flags = doctest.ELLIPSIS | doctest.DONT_ACCEPT_BLANKLINE
            self.assertTrue(doctest.OutputChecker().check_output(want, got, flags), f"{command}\n{got}")


class Corners(Ros2Case):
    """Thread 1 publishes, and thread 2 takes. Events are a nanosecond apart, the first of a test at 100."""

    SETUP = (
        ("rcl_node_init", {"node_handle": 1, "node_name": "n", "namespace": "/"}),
        (
            "rcl_publisher_init",
            {"publisher_handle": 2, "rmw_publisher_handle": 3, "node_handle": 1, "topic_name": "/a"},
        ),
        (
            "rcl_publisher_init",
            {"publisher_handle": 8, "rmw_publisher_handle": 9, "node_handle": 1, "topic_name": "/b"},
        ),
        (
            "rcl_subscription_init",
            {"subscription_handle": 4, "rmw_subscription_handle": 5, "topic_name": "/a"},
        ),
        ("rclcpp_subscription_init", {"subscription_handle": 4, "subscription": 6}),
        ("rclcpp_subscription_callback_added", {"subscription": 6, "callback": 7}),
        ("rcl_timer_init", {"timer_handle": 10, "period": 2_500_000}),
        ("rclcpp_timer_link_node", {"timer_handle": 10, "node_handle": 1}),
        ("rclcpp_timer_callback_added", {"timer_handle": 10, "callback": 11}),
    )
    PUBLISH = 1, "rcl_publish", {"publisher_handle": 2}
    STAMP = 1, "rmw_publish", {"timestamp": 55, "rmw_publisher_handle": 3}
    TAKE = 2, "rmw_take", {"rmw_subscription_handle": 5, "source_timestamp": 55, "taken": 1}
    START = 2, "callback_start", {"callback": 7}

    def made(self, *events):
        layout = Layout("ust", context={"vpid": 0, "vtid": 0})
        timed = [*enumerate((1, *event) for event in self.SETUP), *enumerate(events, 100)]
        made = [
            layout.event_with(time, f"ros2:{name}", {"vpid": 1, "vtid": tid}, fields)
            for time, (tid, name, fields) in timed
        ]
        return self.trace(layout.metadata(), data=layout.packet(made))

    def test_matching(self):
        publish, stamp, take, start = self.PUBLISH, self.STAMP, self.TAKE, self.START
        other, copied = ((1, "rcl_publish", {"publisher_handle": handle}) for handle in (8, 99))
        for why, events, want in (
            ("the timestamp comes late", [publish, take, start, stamp], [(100, 2)]),
            ("another topic has the same timestamp", [publish, stamp, other, stamp, take, start], [(100, 5)]),
            ("the same topic has it twice", [publish, stamp, publish, stamp, take, start], []),
            ("only the middleware's handle is known", [copied, stamp, take, start], [(100, 3)]),
            (
                "a timer follows a take",
                [publish, stamp, take, (2, "callback_start", {"callback": 11}), start],
                [],
            ),
            ("a take serves one callback", [publish, stamp, take, start, start], [(100, 3)]),
        ):
            with self.subTest(why):
                self.assert_rows(
                    Message, self.made(*events), [Message(*row, "/a", "/n", None) for row in want]
                )

    def test_an_address_that_is_used_again(self):
        run = [(1, name, {"callback": 11}) for name in ("callback_start", "callback_end")]
        again = (1, "rcl_timer_init", {"timer_handle": 10, "period": 7}), (1, *self.SETUP[-1])
        rows = self.report(self.made(*run, *again, *run))["callbacks"]
        self.assertEqual(
            [(row["node"], row["owner"], row["count"], row["jitter"]) for row in rows],
            [("/n", "timer 2.5 ms", 1, None), (None, "timer 0.000007 ms", 1, None)],
        )

    def test_another_kind_of_trace_gets_the_command_that_records(self):
        for words in (["ros2"], ["sql", "-q", "select * from ros2_messages"]):
            done = runnel(*words, self.made())
            self.assertEqual(done.returncode, 2)
            self.assertIn("ros2 trace -s", done.stderr.decode())
        self.answer("export", self.made(), "-w", self.folder() / "all.db")
