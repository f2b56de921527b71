"""Whether a trace's twin, with translated metadata, gives the same events."""

import json
import re
from decimal import Decimal

LANGUAGES = ("ctf2", "ctf2-prop", "ctf1")
ADDED_MEMBER = re.compile(r"(padding|.*_length)(_\d+)?")


def parse(line):
    return json.loads(line, parse_float=Decimal, parse_int=Decimal)


def is_refusal(done):
    """What `metadata --to` must do where the language cannot describe the bytes."""
    said = done.stderr.decode(errors="replace")
    return (
        done.returncode in (1, 2)
        and not done.stdout
        and "cannot describe" in said
        and "runnel convert" in said
    )


def is_labelled(value):
    return (
        isinstance(value, dict) and list(value) == ["value", "labels"] and isinstance(value["labels"], list)
    )


def is_respelled(name, written):
    word = re.sub(r"\W", "_", name, flags=re.ASCII) or "_"
    return re.fullmatch(rf"_?{word}(_\d+)?", written) is not None


def same_members(want, got):
    left = list(want.items())
    for name, value in got.items():
        if left and is_respelled(left[0][0], name) and same_in_tsdl(left[0][1], value):
            left.pop(0)
        elif not ADDED_MEMBER.fullmatch(name):
            return False
    return not left


def same_in_tsdl(want, got):
    """Equal, but for what docs/translating.md says that CTF 1.8 shows differently."""
    if want == got:
        return True
    if is_labelled(want):
        return want["value"] == got or (
            is_labelled(got) and want["value"] == got["value"] and set(want["labels"]) <= set(got["labels"])
        )
    got = got["value"] if is_labelled(got) else got
    if isinstance(want, dict) and isinstance(got, dict):
        return same_members(want, got)
    if isinstance(want, list) and isinstance(got, list):
        return len(want) == len(got) and all(map(same_in_tsdl, want, got))
    if isinstance(want, str) and isinstance(got, list):
        return want == bytes(map(int, got)).hex()
    if isinstance(want, bool):
        return want == bool(got)
    return got == {} if want is None else want == got


def leaves(value):
    if isinstance(value, dict) and not is_labelled(value):
        return [leaf for member in value.values() for leaf in leaves(member)]
    return [value]


def same_event_in_tsdl(want, got):
    shown = iter(leaves(got.get("packet", {})))  # It may be flattened, and show fields that lost their role.
    return (
        all(want[key] == got[key] for key in ("time", "id", "stream"))
        and got["name"] == ("<unknown>" if want["name"] is None else want["name"])
        and all(any(same_in_tsdl(leaf, other) for other in shown) for leaf in leaves(want.get("packet", {})))
        and all(
            same_in_tsdl(want.get(key, {}), got.get(key, {}))
            for key in ("context", "event_context", "fields")
        )
    )


def difference(want, got, language):
    """Compares two runs of `print --format jsonl`; None if they agree."""
    if want.returncode != got.returncode:
        return f"exit status {got.returncode}, not {want.returncode}: {got.stderr[:300]}"
    wanted, lines = want.stdout.splitlines(), got.stdout.splitlines()
    for one, other in zip(wanted, lines, strict=False):
        if one != other and not (language == "ctf1" and same_event_in_tsdl(parse(one), parse(other))):
            return f"got {other[:1000]}, not {one[:1000]}"
    return None if len(wanted) == len(lines) else f"{len(lines)} events, not {len(wanted)}"
