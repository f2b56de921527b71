"""Counting, iterating and printing the three recorded traces and their CTF 2 twins."""

from pathlib import Path
from typing import IO

from bench.harness import TRACES, Bench, Command, Cost, ignore, line_count, text

MEMORY_MIB = 64

# The event and the unsigned field that the iteration adds up.
SUMMED = {"service": ("svc:alloc", "size"), "firmware": ("irq_exit", "irq"), "cores": ("irq_exit", "irq")}

# Targets against further peers, by their name: for counting, and for iterating.
FURTHER_TARGETS = {"actf": (10, 10)}


def count_and_sum(event: str, field: str, output: IO[bytes]) -> tuple[str, str]:
    """The two answers, as babeltrace2's text gives them."""
    event_mark, field_mark = f" {event}: ".encode(), f" {field} = ".encode()
    count = total = 0
    for line in output:
        count += 1
        if event_mark in line:
            total += int(line.rpartition(field_mark)[2].split()[0].rstrip(b","))
    return str(count), str(total)


def report_memory(bench: Bench, row: str, costs: list[Cost]) -> None:
    bench.figure(f"{row}, peak memory", max(cost.peak_mib for cost in costs), "MiB", at_most=MEMORY_MIB)


def decode(bench: Bench, name: str, forms: dict[str, Path]) -> None:
    trace, twin = forms.values()
    event, field = SUMMED[name]
    peers = [Command("babeltrace2", ["babeltrace2", "-o", "dummy", trace], ignore)]
    peers += bench.further_peers("decode", trace=trace, ctf2=twin)
    ours = {}
    for form, path in forms.items():
        ours[form, 0] = Command("count -j 1", bench.runnel("count", "-j", "1", path), text)
        ours[form, 1] = Command("sum", [bench.build / "examples/sum", path, event, field], text)
    costs = bench.measure(*ours.values(), *peers)

    expected = bench.answer(Command("", ["babeltrace2", trace], lambda out: count_and_sum(event, field, out)))
    assert isinstance(expected, tuple)
    targets = {"babeltrace2": (20, 12), **FURTHER_TARGETS}
    for ((form, job), command), cost in zip(ours.items(), costs, strict=False):
        row = f"{form}: {command.name}"
        bench.agree(row, cost.answer, expected[job])
        for peer, theirs in zip(peers, costs[len(ours) :], strict=True):
            target = targets[peer.name][job] if peer.name in targets else None
            bench.ratio(f"{row}, against {peer.name}", cost.cpu, theirs.cpu, target)
    report_memory(bench, f"{name}: count and sum", costs[: len(ours)])


def print_events(bench: Bench, name: str, forms: dict[str, Path]) -> None:
    trace, twin = forms.values()
    peers = [Command("babeltrace2", ["babeltrace2", trace])]
    peers += bench.further_peers("print", trace=trace, ctf2=twin)
    ours = [
        command
        for path in forms.values()
        for command in (
            Command("text", bench.runnel("print", "-j", "1", path)),
            Command("two cores", bench.runnel("print", "-j", "2", path)),
            Command("jsonl", bench.runnel("print", "-j", "1", "--format", "jsonl", path), line_count),
        )
    ]
    costs = bench.measure(*ours, *peers)
    peer_costs = costs[len(ours) :]
    count = bench.answer(Command("count", bench.runnel("count", trace), text))
    for i, form in enumerate(forms):
        one, two, jsonl = costs[3 * i : 3 * i + 3]
        bench.agree(f"{form}: print", one.answer, two.answer, peer_costs[0].answer)
        bench.agree(f"{form}: jsonl", jsonl.answer, count)
        for peer, theirs in zip(peers, peer_costs, strict=True):
            targets = (15, 25) if peer is peers[0] else (None, None)
            bench.ratio(f"{form}: print -j 1, against {peer.name}", one.cpu, theirs.cpu, targets[0])
            bench.ratio(f"{form}: print -j 2, against {peer.name}", two.wall, theirs.wall, targets[1])
        bench.figure(f"{form}: jsonl", jsonl.cpu / one.cpu, "times the cost of text", at_most=1.3)
    report_memory(bench, f"{name}: print", costs[: len(ours)])


def run(bench: Bench) -> None:
    for name in TRACES:
        trace = bench.trace(name)
        forms = {name: trace, f"{name} in CTF 2": bench.twin(trace)}
        decode(bench, name, forms)
        print_events(bench, name, forms)
