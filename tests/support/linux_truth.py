"""The rows that runnel's tables must have for recordings of simulated hosts."""

import functools
import json
from collections import Counter, defaultdict

from bt2_answers import Questions, seconds
from handmade import TraceCase
from made_linux import Linux
from made_recordings import (
    PACKET_EVENTS,
    is_of_program,
    lttng_kernel,
    lttng_programs,
    no_harm,
    perf,
    perf_event,
    write_traces,
)

ALWAYS = (0, 2**62)
EVERY_CONTEXT = ("tid", "pid", "vtid", "vpid", "procname", "pid_ns")


@functools.cache
def simulate(seed, number=0):
    return Linux(seed, 2500, f"host{number}", number, interrupts=("irq:nvme0", "softirq:NET_RX"))


def harms(seed):
    """Two ways for a recording to lose events."""

    def lose_packets(stream, sequence, events):
        return None if (sequence + stream + seed) % 5 == 2 and len(events) == PACKET_EVENTS else events

    def discard_events(stream, sequence, events):
        return events[:-5] + events[-2:] if (sequence + seed) % 4 == 2 and len(events) > 20 else events

    return lose_packets, discard_events


def range_options(times):
    return [] if times == ALWAYS else ["-b", seconds(times[0]), "-e", seconds(times[1])]


class Recording:
    """LTTng's kernel trace of a host, with a trace of its programs if `programs` names their contexts."""

    def __init__(self, host, contexts=(), programs=None, channels=1, harm=no_harm):
        self.host, self.names_threads = host, "tid" in contexts
        self.traces = {f"{host.name}/kernel": lttng_kernel(host, contexts, channels, harm)}
        if programs is not None:
            self.traces[f"{host.name}/ust"] = lttng_programs(host, programs, harm)
        self.keep([fact for fact in host.facts if programs is not None or not is_of_program(fact)])

    def keep(self, facts):
        self.facts, self.kept = facts, set(facts)
        self.first_switch = {f.cpu: f.time for f in reversed(facts) if f.name == "sched_switch"}
        self.end = facts[-1].time

    def must_know(self, fact):
        """Whether the trace tells the thread of an event by the time that it comes."""
        return (self.names_threads and not is_of_program(fact)) or fact.time >= self.first_switch[fact.cpu]

    def has_span(self, span):
        return span.begin in self.kept

    def spans(self, times):
        """Each span in the times with its duration, depth and self time, and whether it is whole."""
        recorded, children = [s for s in self.host.spans if self.has_span(s)], defaultdict(list)
        last = min(times[1], self.end)

        def until(span):
            thread = span.begin.thread
            gone = thread.end if not span.name.startswith(("irq", "softirq")) else None
            return min(span.end.time if span.end else gone or last, last)

        def depth(span):
            return 1 + depth(span.parent) if span.parent and self.has_span(span.parent) else 0

        for span in recorded:
            if span.begin.time <= last:
                children[span.parent].append(span)
        for span in recorded:
            begin = span.begin.time
            if begin <= last and until(span) >= times[0]:
                duration = until(span) - begin
                own = duration - sum(until(child) - child.begin.time for child in children[span])
                is_whole = begin >= times[0] and bool(span.end) and span.end.time <= last
                yield span, duration, depth(span), own, is_whole

    def cpu_times(self, times):
        """By thread. A CPU's first thread has run since its stream began, and its last runs to the end."""
        scheduled = [fact for fact in self.facts if not is_of_program(fact)]
        begins = {fact.cpu: fact.time for fact in reversed(scheduled) if self.shares_switches_stream(fact)}
        totals = Counter()
        for run in self.host.states:
            if run.state == "running":
                begin, end = run.begin or begins[run.cpu], run.end or scheduled[-1].time
                totals[run.thread] += max(min(end, times[1]) - max(begin, times[0]), 0)
        return +totals, min(scheduled[-1].time, times[1]) - max(scheduled[0].time, times[0])

    def shares_switches_stream(self, fact):
        return fact.name.startswith("sched_") or "channel_4" not in self.traces[f"{self.host.name}/kernel"]


class PerfRecording(Recording):
    def __init__(self, host, namespace=0, harm=no_harm):
        self.host, self.names_threads = host, True
        self.traces = {f"{host.name}/kernel": perf(host, host.namespaces[namespace], harm)}
        self.keep([fact for fact in host.facts if perf_event(fact)])


class TruthCase(Questions, TraceCase):
    def write(self, *recordings):
        traces = {name: files for recording in recordings for name, files in recording.traces.items()}
        return write_traces(self.folder(), **traces)

    def table(self, trace, name, *options, where="1"):
        text = self.ask(
            "sql", trace, "--format", "jsonl", "-q", f"SELECT * FROM {name} WHERE {where}", *options
        )
        return [json.loads(line) for line in text.splitlines()]
