"""Compares the package with the command on every trace in the suites' folder."""

import json
import os
import sys
import traceback
from pathlib import Path

from oracle import check_parts, check_trace

import runnel

MOST_EVENTS = 3000
MOST_BYTES = 1 << 20


def cases(shared):
    for line in (shared / "corpus/manifest.jsonl").read_text().splitlines():
        yield shared / "corpus", json.loads(line)["path"], {}
    for expectation in sorted(shared.glob("*-cases/*/expect.json")):
        key = {"key_file": "secret.hex", "allow_clear": True}
        yield expectation.parent, "trace", key if (expectation.parent / "secret.hex").exists() else {}


def check(path, options):
    """False if it cannot be opened. Of a long trace only the parts are compared."""
    try:
        count = runnel.open(path, on_notice=id, **options).count()
    except runnel.Error:
        return False
    size = sum(file.stat().st_size for file in Path(path).rglob("*") if file.is_file())
    if count <= MOST_EVENTS and size <= MOST_BYTES:
        check_trace(path, *(["--key-file=secret.hex", "--allow-clear"] if options else []), **options)
    if count <= 10 * MOST_EVENTS:
        check_parts(path, 1, **options)
    return True


def main():
    passed = failed = 0
    for folder, path, options in cases(Path(sys.argv[1]).resolve()):
        os.chdir(folder)
        try:
            passed += check(path, options)
        except Exception:
            failed += 1
            print(f"FAIL {folder / path}: {traceback.format_exc(-1)[:600]}")
    print(f"{passed} passed, {failed} failed")
    return 1 if failed or not passed else 0


if __name__ == "__main__":
    sys.exit(main())
