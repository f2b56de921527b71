"""Runs the conformance corpus. Every case must pass but one, whose expectation is wrong and is replaced here."""

import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

# Its host name holds two newlines, so each event prints as three lines, and the manifest counts the lines.
# babeltrace2's sink.utils.counter finds 7,809 events.
MISCOUNTED = "ctf-testsuite/metadata/pass/string-literal-escape"
TRUE_COUNT = 7809


def reads_the_miscounted_case(runnel, corpus):
    cases = map(json.loads, (corpus / "manifest.jsonl").read_text().splitlines())
    case = next(case for case in cases if case["path"] == MISCOUNTED)

    def output(command):
        return subprocess.check_output(
            [runnel, command, corpus / MISCOUNTED], env={**os.environ, "TZ": "UTC"}
        )

    output("check")
    return (
        int(output("count")) == TRUE_COUNT and hashlib.sha256(output("print")).hexdigest() == case["sha256"]
    )


def main():
    runnel, corpus = os.environ["RUNNEL"], Path(sys.argv[1], "corpus")
    done = subprocess.run([corpus / "run", runnel], stdout=subprocess.PIPE, text=True)
    print(done.stdout, end="")
    only_that = done.stdout.startswith(f"FAIL {MISCOUNTED}: count:") and done.stdout.endswith(
        " passed, 1 failed\n"
    )
    if done.returncode and not only_that:
        return "cases of the corpus failed"
    if not reads_the_miscounted_case(runnel, corpus):
        return f"{MISCOUNTED}: the text or the count is wrong"
    if only_that:
        print(f"That failure is the manifest's: the case has {TRUE_COUNT} events, and its text is right.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
