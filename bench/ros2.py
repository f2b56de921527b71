"""The report of a ROS 2 system, against `spans` on the same trace."""

import json
from typing import IO

from bench.harness import Bench, Command, ignore
from bench.workloads.robot import write_robot

LEAST_EVENTS = 1_000_000


def message_count(output: IO[bytes]) -> object:
    return sum(row["count"] for row in json.load(output)["topics"])


def run(bench: Bench) -> None:
    trace = bench.folder()
    messages = write_robot(trace, max(bench.events, LEAST_EVENTS))
    ours = Command("ros2", bench.runnel("ros2", "-j", "1", "--json", trace), message_count)
    spans = Command("spans", bench.runnel("spans", "-j", "1", "--json", trace), ignore)
    bench.agree("robot: ros2", bench.memory("robot: ros2", ours, 128), messages)
    cost, spans_cost = bench.measure(ours, spans)
    bench.figure("robot: ros2", cost.cpu / spans_cost.cpu, "times the cost of spans", at_most=2)
