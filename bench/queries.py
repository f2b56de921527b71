"""Filters, spans, CPU time and SQL on one core, against scripts over python3-bt2."""

import json
import sys
from collections import Counter
from pathlib import Path
from typing import IO

from bench.harness import Bench, Command, Peer, ignore, text
from bench.harness.measure import Answer, Word
from bench.harness.session import WORKLOADS

# The scripts read some 100,000 events a second.
SCRIPT_EVENTS = 1_000_000

FILTERS = [
    "size > 1024",
    'method == "GET"',
    'path == "/api/*"',
    'path == "*cart*"',
    'size > 1024 && $ctx.procname == "serv*"',
]


def lines_of_totals(output: IO[bytes]) -> object:
    pairs = (line.decode().split(",") for line in output)
    return {name: int(total) for name, total in pairs if total.strip().isdigit()}


def report_of_totals(rows: str, name: str, total: str) -> Answer:
    def answer(output: IO[bytes]) -> object:
        totals: Counter[str] = Counter()
        for row in json.load(output)[rows]:
            totals[str(row[name])] += row[total]
        return dict(totals)

    return answer


def script(question: str, trace: Path, target: float) -> Peer:
    words: list[Word] = [Path(sys.executable), WORKLOADS / "questions.py", question, trace]
    return Peer(Command("a bt2 script", words, lines_of_totals), target)


def spans(bench: Bench, trace: Path, names: str) -> Command:
    words = bench.runnel("spans", "-j", "1", "--json", "--name", names, trace)
    return Command("spans", words, report_of_totals("spans", "name", "total"))


def filters(bench: Bench, trace: Path) -> None:
    count = bench.runnel("count", "-j", "1", trace)
    commands = [Command(where, [*count, "--where", where], text) for where in FILTERS]
    # Both sides are so short that a slow spell of the machine can cover all of a few runs.
    plain, *costs = bench.measure(Command("count", count, text), *commands, runs=10 * bench.runs)
    for where, cost in zip(FILTERS, costs, strict=True):
        bench.figure(f"count --where '{where}'", cost.cpu / plain.cpu, "times the cost of count", at_most=2)


def cpu(bench: Bench, name: str, trace: Path) -> None:
    words = bench.runnel("cpu", "-j", "1", "--json", trace)
    ours = Command("cpu", words, report_of_totals("threads", "tid", "time"))
    bench.compare(f"{name}: cpu", ours, script("cpu_time", trace, 100))


def run(bench: Bench) -> None:
    whole = bench.trace("service")
    filters(bench, whole)
    trace = bench.trace("service", min(bench.events, SCRIPT_EVENTS))
    bench.compare("service: spans", spans(bench, trace, "svc:*"), script("requests", trace, 100))
    query = "SELECT status, sum(bytes) FROM svc_request_end GROUP BY status"
    sql = bench.runnel("sql", "-j", "1", "--format", "csv", "-q", query)
    bench.compare(
        "service: GROUP BY",
        Command("sql", [*sql, trace], lines_of_totals),
        script("bytes_by_status", trace, 20),
    )

    bench.memory("service, whole: spans", spans(bench, whole, "svc:*"), 64)
    bench.memory("service, whole: GROUP BY", Command("sql", [*sql, whole], ignore), 64)
    bench.memory(
        "service, whole: export for Perfetto",
        Command("export", bench.runnel("export", "-w", "-", whole), ignore),
        64,
    )

    kernel = bench.given_inputs.get("kernel")
    if not kernel:
        print("cpu is not measured: give an LTTng kernel trace with --input kernel TRACE")
        return
    bench.compare("kernel: spans", spans(bench, kernel, "syscall:*"), script("system_calls", kernel, 100))
    cpu(bench, "kernel", kernel)
    if perf := bench.given_inputs.get("perf"):
        cpu(bench, "perf", perf)
