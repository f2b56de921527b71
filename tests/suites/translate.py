"""Translates the metadata of every readable trace of the suites to each language, and reads the same data again.

babeltrace2 must read each valid result in CTF 1.8 too, within the limits listed here.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from translation import LANGUAGES, difference, is_refusal

# What babeltrace2 2.0.4 cannot read, by a part of its message.
BABELTRACE_LIMITS = {
    "integers over 64 bits": "integer fields over 64 bits",
    "floats other than 32 and 64 bits": "expecting 24 or 53",
    "a tag that is more than one name": "unexpected CTF_(EVENT|STREAM|TRACE), expecting IDENTIFIER",
    "some lengths: it aborts": "Assertion `tgt_fc` failed",
    "two stream classes in one file": "two different stream classes|Invalid packet size reported",
    "times past 64 bits": "Cannot convert clock cycles",
    "time that steps back": "timestamp is less than muxer",
}
PROTECTED = re.compile(rb"(compression|encryption)_scheme")


def run(*command):
    return subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, timeout=300)


def runnel(*words):
    return run(os.environ["RUNNEL"], *words)


def find_traces(shared):
    """Each folder with metadata, and the options that open it."""
    manifest = map(json.loads, (shared / "corpus/manifest.jsonl").read_text().splitlines())
    invalid = {shared / "corpus" / case["path"] for case in manifest if case["expect"] == "invalid"}
    for metadata in sorted(shared.rglob("metadata")):
        key = metadata.parent.parent / "secret.hex"
        if metadata.is_file() and metadata.parent not in invalid:
            yield metadata.parent, ("--key-file", key, "--allow-clear") if key.exists() else ()


def make_twin(trace, metadata, twin):
    twin.mkdir()
    (twin / "metadata").write_bytes(metadata)
    for entry in trace.iterdir():
        if entry.name != "metadata":
            (twin / entry.name).symlink_to(entry)


def try_babeltrace(trace, twin, want):
    """Where it reads the original, it must print the same; otherwise as many events as runnel."""
    got, original = run("babeltrace2", twin), run("babeltrace2", trace)
    said = got.stderr.decode(errors="replace")
    if got.returncode == 0 and original.returncode == 0:
        return (
            "babeltrace2 prints the same"
            if got.stdout == original.stdout
            else "FAIL: babeltrace2 prints another text"
        )
    if got.returncode == 0:
        is_whole = got.stdout.count(b"\n") == want.stdout.count(b"\n")
        return "babeltrace2 reads only the twin" if is_whole else "FAIL: babeltrace2 counts other events"
    for limit, pattern in BABELTRACE_LIMITS.items():
        if original.returncode and re.search(pattern, said):
            return f"babeltrace2 cannot read {limit}"
    return f"FAIL: babeltrace2 refuses it ({got.returncode}, {original.returncode}): {said[:400]}"


def try_language(trace, options, want, is_valid, language, twin):
    written = runnel("metadata", "--to", language, *options, trace)
    if written.returncode:
        yield "refused, naming the field" if is_refusal(written) else f"FAIL: {written.stderr[:300]}"
        return
    make_twin(trace, written.stdout, twin)
    got = runnel("print", "--format", "jsonl", *options, twin)
    if why := difference(want, got, language):
        yield f"FAIL: {why}"
        return
    yield "the same bytes" if got.stdout == want.stdout else "the same values, shown differently"
    if not is_valid:
        return
    if runnel("check", *options, twin).returncode:
        yield "FAIL: check refuses the twin"
    elif language == "ctf1":
        got = try_babeltrace(trace, twin, want)
        yield (
            "babeltrace2 cannot read protected packets"
            if "FAIL" in got and PROTECTED.search(written.stdout)
            else got
        )


def try_trace(job):
    trace, options = job
    want = runnel("print", "--format", "jsonl", *options, trace)
    if want.returncode and not want.stdout:
        return []
    is_valid = runnel("check", *options, trace).returncode == 0
    with tempfile.TemporaryDirectory() as scratch:
        return [
            (language, outcome)
            for language in LANGUAGES
            for outcome in try_language(trace, options, want, is_valid, language, Path(scratch, language))
        ]


def main(shared, only=""):
    jobs = [job for job in find_traces(Path(shared).resolve()) if only in str(job[0])]
    tally = Counter()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for (trace, _), outcomes in zip(jobs, pool.map(try_trace, jobs), strict=True):
            for language, outcome in outcomes:
                if outcome.startswith("FAIL"):
                    print(f"{trace} --to {language}: {outcome}", flush=True)
                tally[language, outcome.partition(":")[0]] += 1
    for (language, outcome), count in sorted(tally.items()):
        print(f"{language:10}{count:5}  {outcome}")
    return not tally or any(outcome == "FAIL" for _, outcome in tally)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
