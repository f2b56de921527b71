"""Compares the package's events, tables and parts with the JSON Lines of the runnel command."""

import json
import math
import os
import struct
import subprocess
import sys
from collections import Counter

import pyarrow as pa

import runnel

SCOPES = {"packet": "packet.", "context": "context.", "event_context": "event_context.", "fields": ""}
RESERVED = {"", "time", "name", "stream", *SCOPES}

sys.set_int_max_str_digits(0)


def printed(*words):
    command = [os.environ["RUNNEL"], "print", "--format", "jsonl", *map(str, words)]
    return [json.loads(line) for line in subprocess.run(command, capture_output=True).stdout.splitlines()]


def is_labelled(want):
    return isinstance(want, dict) and list(want) == ["value", "labels"] and isinstance(want["labels"], list)


def same_scalar(want, got):
    if isinstance(got, bytes):
        return want == got.hex()
    if not isinstance(got, float) or not isinstance(want, int | float | str):
        return want == got and isinstance(want, bool) >= isinstance(got, bool)
    want = float(want)
    if math.isnan(want) or want == got:
        return math.isnan(want) == math.isnan(got)
    # JSON has the shortest digits at the field's own width.
    narrow = [
        struct.unpack(form, struct.pack(form, want))[0]
        for form, most in (("f", 3.5e38), ("e", 65520))
        if abs(want) < most
    ]
    return got in narrow


def same_value(want, got):
    if isinstance(got, runnel.Labelled):
        return want == {"value": got, "labels": list(got.labels)}
    if isinstance(got, dict):
        return list(want) == list(got) and all(same_value(want[name], got[name]) for name in want)
    if isinstance(got, list):
        return len(want) == len(got) and all(map(same_value, want, got))
    return same_scalar(want, got)


def time_of(line):
    return line["time"] if line["time"] is not None and -(2**63) <= line["time"] < 2**63 else None


def check_events(lines, events):
    for count, (line, event) in enumerate(zip(lines, events, strict=True), 1):
        assert (time_of(line), line["name"], line["stream"]) == (event.time, event.name, event.stream), line
        seen = {}
        for scope in SCOPES:
            want, got = line.get(scope, {}), getattr(event, scope)
            assert same_value(want, got), (count, want, got)
            seen |= want
        assert all(same_value(want, event[name]) for name, want in seen.items()), (line, event)


def labels_in(want):
    if isinstance(want, list):
        return [labels_in(element) for element in want]
    return "|".join(want["labels"]) if is_labelled(want) and want["labels"] else None


def same_members(want, got, kind):
    """Each enumeration has a second member, for its labels; a member that `want` lacks is null."""
    for name, cell in got.items():
        if name in want:
            is_same = same_cell(want[name], cell, kind.field(name).type)
        else:
            is_same = cell is None or labels_in(want.get(name.removesuffix(".labels"))) == cell
        if not is_same:
            return False
    labelled = [name for name in want if is_labelled(want[name]) and f"{name}.labels" in got]
    return set(want) <= set(got) and all(labels_in(want[name]) == got[f"{name}.labels"] for name in labelled)


def same_cell(want, got, kind):
    if got is None:
        return want in (None, {})
    if pa.types.is_struct(kind):
        is_structure = isinstance(want, dict) and same_members(want, got, kind)
        return is_structure or any(same_members({option: want}, got, kind) for option in got)
    if pa.types.is_list(kind):
        return len(want) == len(got) and all(
            same_cell(*pair, kind.value_type) for pair in zip(want, got, strict=True)
        )
    if pa.types.is_string(kind):
        return want == got or json.dumps(want) == json.dumps(json.loads(got))
    return same_scalar(want["value"] if is_labelled(want) else want, got)


def rows_of(table):
    table.validate(full=True)
    return table.set_column(0, "time", table["time"].cast(pa.int64())).to_pylist()


def check_table(lines, table, may_misfit=False):
    table = table.select(range(table.num_columns - len(runnel.Thread._fields)))  # See answers_test.py.
    for line, row in zip(lines, rows_of(table), strict=True):
        want = {"time": time_of(line), "stream": line["stream"]}
        assert row.pop("name", line["name"]) == line["name"]
        assert row.pop("stream") == want.pop("stream"), (line, row)
        for scope, prefix in SCOPES.items():
            for name, value in line.get(scope, {}).items():
                want[(prefix or "fields." * (name.split(".")[0] in RESERVED)) + name] = value
        if may_misfit:
            want = {name: value for name, value in want.items() if row[name] is not None}
        assert same_members(want, row, table.schema), (want, row)


def contents(events):
    return Counter(repr((event, event.stream)) for event in events)


def check_parts(path, size, **options):
    """Parts hold each event once, and tell of the same losses. Returns how many there are."""
    whole, pieces = [], []
    trace = runnel.open(path, on_notice=whole.append, **options)
    parts = trace.parts(size=size)
    options.pop("metadata", None)
    got = sum((contents(runnel.open(part, on_notice=pieces.append, **options)) for part in parts), Counter())
    assert got == contents(trace)
    assert sum(notice.events for notice in whole) >= sum(notice.events for notice in pieces)
    return len(parts)


def check_trace(path, *words, **options):
    """`words` say to the command what `options` say to runnel.open()."""
    lines, notices = printed(path, *words), []
    trace = runnel.open(path, on_notice=notices.append, threads=1, **options)
    check_events(lines, trace)
    check_events(lines, list(trace))
    table = trace.table().to_arrow()
    may_misfit = any("too large for its type" in notice.message for notice in notices)
    check_table(lines, table, may_misfit)
    threaded = runnel.open(path, on_notice=notices.append, threads=3, **options)
    for name, table in threaded.tables().items():
        check_table([line for line in lines if (line["name"] or "") == name], table, may_misfit)
    return lines
