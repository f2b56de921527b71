"""Asks the real kernel, perf and ROS 2 traces of the corpus what python3-bt2 scripts ask, and compares.

Usage: queries.py SUITES_FOLDER
"""

import sys
import unittest
from collections import Counter
from pathlib import Path

import bt2_answers

TRACES = Path(sys.argv.pop(1)) / "corpus/tracecompass"


class Corpus(bt2_answers.Questions):
    def open(self, name):
        trace = TRACES / name
        events = bt2_answers.read(trace)
        self.assert_threads(trace, events)
        return trace, events

    def test_lttng_kernel(self):
        trace, events = self.open("many-threads")
        self.assert_cpu(trace, events)
        self.assert_spans(trace, events)
        failures = Counter(e.name for e in events if e.fields.get("ret", 0) < 0)
        self.assertEqual(self.count(trace, "--where", "ret < 0"), failures.total())
        query = "SELECT name, count(*) FROM events WHERE fields->>'ret' < 0 GROUP BY name"
        self.assertEqual(dict(self.rows(trace, query)), failures)

    def test_perf(self):
        trace, events = self.open("perf-taskset2")
        self.assert_cpu(trace, events)
        runtimes = Counter()
        for event in events:
            if event.name == "sched:sched_stat_runtime":
                runtimes[event.fields["comm"]] += event.fields["runtime"]
        query = "SELECT comm, sum(runtime) FROM sched_sched_stat_runtime GROUP BY comm"
        self.assertEqual(dict(self.rows(trace, query)), runtimes)

    def test_ros2(self):
        trace, events = self.open("ros2")
        self.assert_spans(trace, events)
        names = {row["name"] for row in self.report("spans", trace, "--begin", "+2s")["spans"]}
        self.assertTrue(names)
        self.assertLessEqual(names, {span[2] for span in bt2_answers.spans(events)[0]})

    def test_instrumented_functions(self):
        self.assert_spans(*self.open("cyg-profile"))


unittest.main()
