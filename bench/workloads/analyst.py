"""analyst.py JOB TRACE EVENT FIELD: prints the job's CPU seconds, without imports, and its answer."""

import json
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

# A job imports, and returns the work to be timed. The work returns how to get its answer.
Work = Callable[[], Callable[[], object]]
JOB, TRACE, EVENT, FIELD = sys.argv[1:]


def runnel_frame() -> Work:
    import pandas
    import pyarrow

    import runnel

    pyarrow.table(pandas.DataFrame({"a": ["b"]})).to_pandas()  # These import more at their first use.

    def work() -> Callable[[], object]:
        frame = runnel.open(TRACE, threads=1).table(EVENT).to_pandas()
        shape = len(frame), len(frame.columns) - len(runnel.Thread._fields)  # bt2 has no thread's columns.
        return lambda: [*shape, int(frame[FIELD].sum()), frame["time"].iloc[-1].value]

    return work


def runnel_loop() -> Work:
    import runnel

    def work() -> Callable[[], object]:
        total = 0
        for event in runnel.open(TRACE, threads=1):
            if event.name == EVENT:
                total += event[FIELD]
        return lambda: total

    return work


def bt2_messages() -> Callable[[], Iterator[Any]]:
    import bt2

    return lambda: (
        message
        for message in bt2.TraceCollectionMessageIterator(TRACE)
        if type(message) is bt2._EventMessageConst
    )


def bt2_frame() -> Work:
    """It only gathers the same columns as lists: making a frame of them is not held against it."""
    messages = bt2_messages()

    def work() -> Callable[[], object]:
        columns = defaultdict(list)
        for message in messages():
            event = message.event
            if event.name != EVENT:
                continue
            columns["time"].append(message.default_clock_snapshot.ns_from_origin)
            columns["stream"].append(event.stream.name)
            for scope in (event.packet.context_field, event.common_context_field, event.payload_field):
                for name, field in scope.items():
                    columns[name].append(field._value)
        return lambda: [len(columns["time"]), len(columns), sum(columns[FIELD]), columns["time"][-1]]

    return work


def bt2_loop() -> Work:
    messages = bt2_messages()

    def work() -> Callable[[], object]:
        total = 0
        for message in messages():
            event = message.event
            if event.name == EVENT:
                total += int(event.payload_field[FIELD])
        return lambda: total

    return work


def main() -> None:
    work = {job.__name__: job for job in (runnel_frame, runnel_loop, bt2_frame, bt2_loop)}[JOB]()
    start = time.process_time()
    answer = work()
    seconds = time.process_time() - start
    print(json.dumps([seconds, answer()]))


main()
