"""What people write today: one short python3-bt2 script for each question. Usage: questions.py QUESTION TRACE

Each prints lines of NAME,TOTAL.
"""

import importlib
import sys
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

bt2 = importlib.import_module("bt2")

Totals = defaultdict[object, int]

# As LTTng and perf spell it.
SWITCH_FIELDS = {"sched_switch": ("prev_tid", "next_tid"), "sched:sched_switch": ("prev_pid", "next_pid")}


def messages(trace: str) -> Iterator[Any]:
    return (
        each for each in bt2.TraceCollectionMessageIterator(trace) if type(each) is bt2._EventMessageConst
    )


def requests(trace: str, totals: Totals) -> None:
    began = {}
    for message in messages(trace):
        event = message.event
        name = event.name
        if name == "svc:request_begin":
            began[int(event["vtid"])] = message.default_clock_snapshot.ns_from_origin
        elif name == "svc:request_end":
            totals["svc:request"] += message.default_clock_snapshot.ns_from_origin - began.pop(
                int(event["vtid"])
            )


def system_calls(trace: str, totals: Totals) -> None:
    running: dict[int, int] = {}
    began: dict[int, tuple[str, object, int]] = {}
    for message in messages(trace):
        event = message.event
        name = event.name
        if name == "sched_switch":
            running[int(event["cpu_id"])] = int(event["next_tid"])
        elif name.startswith("syscall_") and (tid := running.get(int(event["cpu_id"]))) is not None:
            _, side, call = name.split("_", 2)
            time = message.default_clock_snapshot.ns_from_origin
            if side == "entry":
                began[tid] = call, int(event["id"]) if call == "unknown" else call, time
            elif tid in began and began[tid][0] == call:
                _, label, begin = began.pop(tid)
                totals[f"syscall:{label}"] += time - begin


def cpu_time(trace: str, totals: Totals) -> None:
    running: dict[int, tuple[int | None, int]] = {}
    for message in messages(trace):
        event = message.event
        try:
            cpu = int(event["cpu_id"])
        except KeyError:  # perf's own records are of no CPU.
            continue
        if cpu not in running:
            running[cpu] = None, message.default_clock_snapshot.ns_from_origin
        if fields := SWITCH_FIELDS.get(event.name):
            leaving, time = int(event[fields[0]]), message.default_clock_snapshot.ns_from_origin
            # Where a switch was lost, the time is nobody's.
            if leaving and running[cpu][0] in (None, leaving):
                totals[leaving] += time - running[cpu][1]
            running[cpu] = int(event[fields[1]]), time
    # The last thread on each CPU runs until the trace ends.
    for tid, since in running.values():
        if tid:
            totals[tid] += message.default_clock_snapshot.ns_from_origin - since


def bytes_by_status(trace: str, totals: Totals) -> None:
    for message in messages(trace):
        event = message.event
        if event.name == "svc:request_end":
            totals[int(event["status"])] += int(event["bytes"])


def main() -> None:
    questions = {each.__name__: each for each in (requests, system_calls, cpu_time, bytes_by_status)}
    totals: Totals = defaultdict(int)
    questions[sys.argv[1]](sys.argv[2], totals)
    for name, total in totals.items():
        print(f"{name},{total}")


if __name__ == "__main__":
    main()
