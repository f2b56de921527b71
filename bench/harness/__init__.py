"""What a topic uses to run programs side by side and report on them."""

from bench.harness.measure import Command, Cost, digest, ignore, line_count, text
from bench.harness.session import ROOT, WORKLOADS, Bench, Peer
from bench.harness.traces import TRACES, link_data

__all__ = [
    "ROOT",
    "TRACES",
    "WORKLOADS",
    "Bench",
    "Command",
    "Cost",
    "Peer",
    "digest",
    "ignore",
    "line_count",
    "link_data",
    "text",
]
