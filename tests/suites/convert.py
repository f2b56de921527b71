"""Converts every readable trace of the suites to both versions of CTF, and compares the events.

Usage: convert.py SUITES_FOLDER [SUBSTRING]
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from itertools import zip_longest
from pathlib import Path

RUNNEL = os.environ["RUNNEL"]
SCOPES = ("packet", "context", "event_context", "fields")

# What babeltrace2 2.0 cannot read, though it is valid CTF 1.8: a pattern for its message, and the limit.
BABELTRACE_LIMITS = [
    (r"integer fields over 64 bits", "integers of over 64 bits"),
    (r"expecting (24 or 53|8 or 11)", "floats of other than 32 or 64 bits"),
    (r"Cannot convert clock cycles|Failed to index", "times past 2^63 nanoseconds"),
    (r"unexpected CTF_(EVENT|STREAM|TRACE), expecting IDENTIFIER", "a variant whose tag needs a path"),
    (r"Assertion `tgt_fc` failed", "a sequence in a packet context"),
]

# Where it prints something else, and is wrong or unsafe.
BABELTRACE_FAULTS = {
    "odd-strings": "shows older text for an empty text array",
    "tracecompass/many-threads": "shows older text for an empty text array",
    "tracecompass/double_counters": "orders events by times that are 1 ns early",
}


class Mismatch(Exception):
    pass


def run(*words, folder=None):
    return subprocess.run(
        words, cwd=folder, env={**os.environ, "TZ": "UTC"}, capture_output=True, timeout=120
    )


def expect(done, statuses, what):
    if done.returncode not in statuses:
        raise Mismatch(f"{what} ended with {done.returncode}: {done.stderr.decode(errors='replace')[:400]}")
    return done


def find_cases(suites):
    """Each case's name, its working folder, and the arguments that read it."""
    for line in (suites / "corpus/manifest.jsonl").read_text().splitlines():
        path = json.loads(line)["path"]
        yield path, suites / "corpus", [path]
    for expectation in sorted(suites.glob("*-cases/*/expect.json")):
        arguments = json.loads(expectation.read_text())["args"]
        has_path = any((expectation.parent / word).is_dir() or word.endswith(".bin") for word in arguments)
        yield expectation.parent.name, expectation.parent, arguments if has_path else [*arguments, "trace"]


def parse(output):
    return [json.loads(line, parse_float=Decimal) for line in output.split(b"\n") if line]


def is_widened(old, new):
    """A float of an odd width has more digits once it is wider; the old ones are those, rounded."""
    return isinstance(new, Decimal) and abs(new - old) <= Decimal(1).scaleb(
        old.normalize().as_tuple().exponent
    )


def same_members(old, new, version):
    if version == "ctf1":
        added = re.compile(r"(.*_(length|tag|present)|key|padding)(_\d+)*")
        new = {name: value for name, value in new.items() if name in old or not added.fullmatch(name)}
    return len(old) == len(new) and all(
        (name == new_name or (version == "ctf1" and new_name.startswith(re.sub(r"(?a)\W", "_", name))))
        and same(value, new_value, version)
        for (name, value), (new_name, new_value) in zip(old.items(), new.items(), strict=True)
    )


def same_in_ctf1(old, new):
    """Booleans, flags, BLOBs and absent fields become what 1.8 has."""
    if isinstance(old, bool):
        return isinstance(new, int) and old == (new != 0)
    if isinstance(old, str) and isinstance(new, list):
        return old == bytes(new).hex()
    if isinstance(old, dict) and set(old) == {"value", "labels"}:
        return old["value"] == new
    return old is None and new == {}


def same(old, new, version):
    if isinstance(old, dict) and isinstance(new, dict) and same_members(old, new, version):
        return True
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(same(a, b, version) for a, b in zip(old, new, strict=True))
    if type(old) is type(new) and (old == new or (isinstance(old, Decimal) and is_widened(old, new))):
        return True
    is_wrapped = isinstance(new, dict) and same_members({"value": old}, new, version)
    return is_wrapped or (version == "ctf1" and same_in_ctf1(old, new))


def same_event(old, new, version, warnings):
    if "sets a clock" in warnings:
        # A second clock's fields were hidden, and are now plain integers.
        new["context"] = dict(list(new.get("context", {}).items())[: len(old.get("context", {}))])
        new["packet"] = {
            name: value for name, value in new.get("packet", {}).items() if name in old.get("packet", {})
        }
    name = "<unknown>" if version == "ctf1" and old["name"] is None else old["name"]
    return (old["time"], name, old["id"]) == (new["time"], new["name"], new["id"]) and all(
        same(old.get(scope, {}), new.get(scope, {}), version) for scope in SCOPES
    )


def rank(event):
    return event["time"] or 0, event["id"], str(event["fields"])


def compare_events(old_text, new_text, version, warnings):
    if old_text == new_text:
        return
    old, new = parse(old_text), parse(new_text)
    if len(old) != len(new):
        raise Mismatch(f"{len(old)} events became {len(new)}")
    if len({event["stream"] for event in new}) > len({event["stream"] for event in old}):
        # A file held several streams, or its clock stepped back. Its parts are now merged by time.
        old, new = (sorted(events, key=rank) for events in (old, new))
    for number, (a, b) in enumerate(zip(old, new, strict=True), 1):
        if not same_event(a, b, version, warnings):
            raise Mismatch(f"event {number} differs\n  from {str(a)[:600]}\n    to {str(b)[:600]}")


def compare_with_babeltrace(name, trace):
    """Returns the outcome, which may be one of babeltrace2's limits."""
    theirs = run("babeltrace2", "--clock-force-correlate", "--clock-cycles", "--no-delta", trace)
    if theirs.returncode:
        message = re.sub(r"\s+", " ", theirs.stderr.decode(errors="replace"))
        for pattern, limit in BABELTRACE_LIMITS:
            if re.search(pattern, message):
                return f"past babeltrace2's limits: {limit}"
        raise Mismatch(f"babeltrace2 ended with {theirs.returncode}: {message[:330]}")
    ours = run(RUNNEL, "print", "--clock-cycles", "--no-delta", trace)
    if ours.stdout == theirs.stdout:
        return "babeltrace2 prints the same"
    if name in BABELTRACE_FAULTS:
        return f"babeltrace2 differs: it {BABELTRACE_FAULTS[name]}"
    lines = zip_longest(ours.stdout.split(b"\n"), theirs.stdout.split(b"\n"), fillvalue=b"")
    our_line, their_line = next(pair for pair in lines if pair[0] != pair[1])
    raise Mismatch(f"babeltrace2 prints\n  {their_line[:400]!r}, not\n  {our_line[:400]!r}")


def check_version(case, original, version, scratch):
    name, folder, arguments = case
    result = scratch / version
    clear = ["--decrypt"] if "--key-file" in arguments else []
    done = run(RUNNEL, "convert", *arguments, *clear, "--to", version, "-w", result, folder=folder)
    if version == "ctf1" and done.returncode == 2 and b"cannot hold" in done.stderr:
        return ["ctf1: cannot express a value"]
    expect(done, [original.returncode], "convert")
    expect(run(RUNNEL, "check", result), [0], "check")
    printed = expect(run(RUNNEL, "print", "--format", "jsonl", result), [0], "print")
    compare_events(original.stdout, printed.stdout, version, done.stderr.decode(errors="replace"))
    return [
        f"{version}: same events",
        *([compare_with_babeltrace(name, result)] if version == "ctf1" else []),
    ]


def check_case(case):
    name, folder, arguments = case
    original = run(RUNNEL, "print", "--format", "jsonl", *arguments, folder=folder)
    if original.returncode and not original.stdout:
        return ["not readable"]
    outcomes = []
    with tempfile.TemporaryDirectory() as scratch:
        for version in ("ctf2", "ctf1"):
            try:
                outcomes += check_version(case, original, version, Path(scratch))
            except Mismatch as mismatch:
                print(f"FAILED {name}, {version}: {mismatch}", flush=True)
                outcomes.append("failed")
    return outcomes


def main():
    sys.set_int_max_str_digits(0)
    cases = [case for case in find_cases(Path(sys.argv[1])) if all(part in case[0] for part in sys.argv[2:])]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        tally = Counter(outcome for outcomes in pool.map(check_case, cases) for outcome in outcomes)
    for outcome, count in sorted(tally.items()):
        print(f"{count:5} {outcome}")
    return 1 if tally["failed"] or not cases else 0


if __name__ == "__main__":
    sys.exit(main())
