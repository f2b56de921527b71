"""The text of RUNNEL_LOG, which is made when it is read."""

from pathlib import Path

from kit import Case
from oracle import check_trace

import runnel

RECORDING = Path(__file__).parents[1] / "stored/1.1/macros/recording"


class Messages(Case):
    def test_a_message_is_a_field(self):
        logs = [event for event in runnel.open(RECORDING) if event.name == "log"]
        want = [f"{log['arg1']} found {log['count']} primes in block {log['block']}" for log in logs]
        self.assertEqual(([log["message"] for log in logs], len(want)), (want, 20))

    def test_events_and_tables_agree_with_the_command(self):
        check_trace(RECORDING)
