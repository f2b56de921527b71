"""A file of rules, and a clock offset for each trace."""

import tempfile
import unittest
from pathlib import Path

import pyarrow as pa

import runnel


class Rules(unittest.TestCase):
    def setUp(self):
        self.top = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.rules = self.top / "rules.yaml"
        for name in ("first", "second"):
            with runnel.Writer(self.top / name) as writer:
                writer.add_event_class("rate", {"pad": str, "fps": float})
                writer.add_stream("s").write("rate", 10, {"pad": name, "fps": 29.97})

    def test_counters_by_a_rule(self):
        self.rules.write_text("counters: {event: rate, value: fps, by: pad}")
        table = runnel.open(self.top / "first", rules=self.rules).table("counters")
        self.assertEqual(
            pa.table(table).select(["name", "key", "value"]).to_pylist(),
            [{"name": "rate fps", "key": "first", "value": 29.97}],
        )

    def test_a_mistake_has_its_place(self):
        self.rules.write_text("counters:\n  - {event: rate, value: fsp}")
        with self.assertRaisesRegex(runnel.Error, r'rules.yaml:2:26.*did you mean "fps"'):
            runnel.open(self.top, rules=self.rules)

    def test_an_offset_for_one_trace(self):
        trace = runnel.open(self.top, clock_offset_ns={self.top / "second": -3})
        self.assertEqual([(event["pad"], event.time) for event in trace], [("second", 7), ("first", 10)])
