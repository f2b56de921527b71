"""Threads, CPU time and spans worked out from python3-bt2's events, to compare runnel's answers with."""

import functools
import importlib
import json
import math
import re
import subprocess
from collections import Counter, defaultdict
from dataclasses import dataclass
from unittest import SkipTest, TestCase

from handmade import runnel

SOFTIRQS = ["HI", "TIMER", "NET_TX", "NET_RX", "BLOCK", "IRQ_POLL", "TASKLET", "SCHED", "HRTIMER", "RCU"]


EXITS = ("syscall:exit", "syscall:exit_group")
FORKS = ("syscall:clone", "syscall:clone3", "syscall:fork", "syscall:vfork")


@dataclass
class Event:
    time: int
    name: str
    fields: dict
    context: dict
    cpu: int | None
    tid: int | None = None
    pid: int | None = None


def read(trace):
    try:
        bt2 = importlib.import_module("bt2")
    except ImportError:
        raise SkipTest("python3-bt2 is not installed") from None

    def plain(scope):
        kinds = [(bt2._IntegerFieldConst, int), (bt2._RealFieldConst, float), (bt2._StringFieldConst, str)]
        members = scope.items() if scope is not None else []
        return {
            name: make(field) for name, field in members for kind, make in kinds if isinstance(field, kind)
        }

    events = []
    for message in bt2.TraceCollectionMessageIterator(str(trace)):
        if isinstance(message, bt2._EventMessageConst):
            event = message.event
            fields, context = plain(event.payload_field), plain(event.common_context_field)
            packet = event.packet.context_field
            cpu = int(packet["cpu_id"]) if packet and "cpu_id" in packet else fields.get("perf_cpu")
            events.append(
                Event(message.default_clock_snapshot.ns_from_origin, event.name, fields, context, cpu)
            )
    add_threads(events)
    return events


def switch_of(event):
    """The threads that leave and take the CPU."""
    suffix = {"sched_switch": "tid", "sched:sched_switch": "pid"}.get(event.name)
    return suffix and (event.fields[f"prev_{suffix}"], event.fields[f"next_{suffix}"])


def add_threads(events):
    running, pids = {}, {0: 0}
    for event in events:
        fields = event.fields
        event.tid = running.get(event.cpu)
        if switch := switch_of(event):
            event.tid, running[event.cpu] = switch
        elif event.name == "sched_process_fork":
            pids[fields["child_tid"]] = fields["child_pid"]
        elif event.name == "lttng_statedump_process_state":
            pids[fields["tid"]] = fields["pid"]
        own = event.context.get("vtid", fields.get("perf_tid", -1))
        if own >= 0:
            event.tid = own
            pids[own] = event.context.get("vpid", fields.get("perf_pid"))
        event.pid = pids.get(event.tid)


def cpu_time(events, begin=-math.inf, end=math.inf, has_all_switches=True):
    """Nanoseconds by tid. If no switch is missing, a CPU's first thread has run since the CPU's first event, and
    its last runs on."""
    last, times = {}, Counter()
    for event in events:
        tid, since = last.setdefault(event.cpu, (None, event.time))
        if switch := switch_of(event):
            if tid == switch[0] or (tid is None and has_all_switches):
                times[switch[0]] += max(min(event.time, end) - max(since, begin), 0)
            last[event.cpu] = switch[1], event.time
    for tid, since in last.values():
        if tid is not None and has_all_switches:
            times[tid] += max(min(events[-1].time, end) - max(since, begin), 0)
    return +times


@functools.cache
def syscall_names():
    """Those of this machine, by number, from the kernel's headers."""
    macros = subprocess.check_output(["cc", "-E", "-dM", "-"], input=b"#include <asm/unistd.h>").decode()
    return {int(number): name for name, number in re.findall(r"#define __NR_(\w+) (\d+)$", macros, re.M)}


def role_of(event, callbacks):
    """Whether it begins a span, whose stack that is on, what the end must share with it, and its name."""
    name, fields = event.name, event.fields
    calls = event.tid is not None and ("calls", event.tid)
    if found := re.fullmatch(r"syscall_(entry|exit)_(.*)", name):
        call = fields["id"] if found[2] == "unknown" else found[2]
        return found[1] == "entry", calls, found[2], f"syscall:{call}"
    if found := re.fullmatch(r"raw_syscalls:sys_(enter|exit)", name):
        return (
            found[1] == "enter",
            calls,
            fields["id"],
            f"syscall:{syscall_names().get(fields['id'], fields['id'])}",
        )
    if found := re.fullmatch(r"irq_handler_(entry|exit)", name):
        return found[1] == "entry", ("irq", event.cpu), fields["irq"], f"irq:{fields.get('name')}"
    if found := re.fullmatch(r"(?:irq_)?softirq_(entry|exit)", name):
        return found[1] == "entry", ("soft", event.cpu), fields["vec"], f"softirq:{SOFTIRQS[fields['vec']]}"
    if found := re.fullmatch(r"lttng_ust_cyg_profile:func_(entry|exit)", name):
        return found[1] == "entry", ("code", event.tid), fields["addr"], hex(fields["addr"])
    if found := re.fullmatch(r"ros2:callback_(start|end)", name):
        symbol = callbacks[event.pid, fields["callback"]]
        # Of the callbacks that share a symbol, the first to run has it as it is.
        if callbacks.setdefault(symbol, (event.pid, fields["callback"])) != (event.pid, fields["callback"]):
            symbol += f" (pid {event.pid}, {hex(fields['callback'])})"
        return found[1] == "start", ("ros", event.tid), fields["callback"], f"callback:{symbol}"
    if found := re.fullmatch(r"(svc:request|lttng_statedump)_(begin|start|end)", name):
        return found[2] != "end", ("suffix", event.tid), None, found[1]
    return None


def spans(events):
    """Each span as (time, duration, name, tid), and how many begins and ends are in none."""
    stacks, callbacks, found, seen = defaultdict(list), {}, [], Counter()
    for event in events:
        if event.name == "ros2:rclcpp_callback_register":
            callbacks[event.pid, event.fields["callback"]] = event.fields["symbol"]
        if not (role := role_of(event, callbacks)):
            continue
        begins, owner, key, name = role
        seen[begins] += name not in EXITS
        stack = stacks[owner] if owner else []
        if begins:
            if owner and owner[0] == "calls":
                stack.clear()
            stack.append((key, name, event))
        # rt_sigreturn() restores the registers, so it returns with the number -1.
        elif stack and key in (stack[-1][0], -1):
            _, name, begin = stack.pop()
            found.append((begin.time, event.time - begin.time, name, begin.tid))
        # A new thread returns from a call that it did not make.
        elif name in FORKS and event.fields.get("ret") == 0:
            seen[False] -= 1
    return found, seen[True] - len(found), seen[False] - len(found)


def percentile(values, percent):
    return sorted(values)[max(-(-len(values) * percent // 100), 1) - 1]


class Questions(TestCase):
    maxDiff = 2000

    def ask(self, *words, status=0):
        done = runnel(*words)
        self.assertEqual(done.returncode, status, done.stderr.decode())
        return (done.stderr if status == 2 else done.stdout).decode()

    def rows(self, trace, query, *options):
        lines = self.ask("sql", trace, "--format", "jsonl", "-q", query, *options).split("\n")[:-1]
        return [tuple(json.loads(line).values()) for line in lines]

    def report(self, *words):
        return json.loads(self.ask(*words, "--json"))

    def count(self, trace, *options):
        return int(self.ask("count", trace, *options))

    def assert_same_list(self, got, wanted):
        """Without the time that a diff of long lists takes."""
        self.assertEqual(next(((a, b) for a, b in zip(got, wanted, strict=False) if a != b), None), None)
        self.assertEqual(len(got), len(wanted))

    def assert_threads(self, trace, events):
        got = self.rows(trace, "SELECT time, name, cpu, tid, pid FROM events")
        self.assert_same_list(got, [(e.time, e.name, e.cpu, e.tid, e.pid) for e in events])
        middle = events[len(events) // 2].time
        for option, key in (("--tid", lambda e: e.tid), ("--pid", lambda e: e.pid)):
            late = Counter(key(e) for e in events if e.time >= middle and key(e) is not None)
            for number, count in late.most_common(3):
                self.assertEqual(self.count(trace, option, number), sum(key(e) == number for e in events))
                self.assertEqual(self.count(trace, option, number, "-b", seconds(middle)), count)

    def assert_cpu(self, trace, events):
        """Packets may tell more than events of when streams began and ended, so those edges are left out."""
        lasts = {event.cpu: event.time for event in events}
        first = max({event.cpu: event.time for event in reversed(events)}.values())
        last = min(time for time in lasts.values() if time > first)
        whole = self.report("cpu", trace)
        self.assertEqual(
            whole["idle"] + whole["unknown"] + sum(row["time"] for row in whole["threads"]),
            len({event.cpu for event in events}) * (events[-1].time - events[0].time),
        )
        for bounds in ((first, last), ((2 * first + last) // 3, last - 1)):
            options = ("-b", seconds(bounds[0]), "-e", seconds(bounds[1]))
            report = self.report("cpu", trace, *options)
            got = Counter({0: report["idle"]})
            for row in report["threads"]:
                got[row["tid"]] += row["time"]
            # A recording of one command shows that it lacks switches only if other threads got in between.
            has_all_switches = b"switches are missing" not in runnel("cpu", trace, *options).stderr
            self.assertEqual(+got, cpu_time(events, *bounds, has_all_switches))
            self.assertTrue(report["threads"])
            by_pid = Counter()
            for row in report["threads"]:
                by_pid[row["pid"], None if row["pid"] else row["tid"]] += row["time"]
            processes = self.report("cpu", trace, "--by", "process", *options)["processes"]
            self.assertEqual({(row["pid"], row["tid"]): row["time"] for row in processes}, dict(by_pid))

    def assert_spans(self, trace, events):
        wanted, begins, ends = spans(events)
        self.assertTrue(wanted)
        self.assert_same_list(self.rows(trace, "SELECT time, duration, name, tid FROM spans"), wanted)
        report = self.report("spans", trace)
        self.assertEqual((report["unmatched_begins"], report["unmatched_ends"]), (begins, ends))
        slowest = [(row["time"], row["duration"], row["name"], row["tid"]) for row in report["slowest"]]
        self.assertEqual(slowest, sorted(wanted, key=lambda span: -span[1])[:5])
        by_name = defaultdict(list)
        for _, duration, name, _ in wanted:
            by_name[name].append(duration)
        self.assertEqual({row["name"] for row in report["spans"]}, set(by_name))
        for row in report["spans"]:
            self.assert_row(row, by_name[row["name"]])

    def assert_row(self, row, durations):
        got = [row[key] for key in ("count", "total", "min", "max")]
        self.assertEqual(got, [len(durations), sum(durations), min(durations), max(durations)])
        self.assertEqual(row["exact"], len(durations) <= 4096)
        for percent in (50, 99):
            exact = percentile(durations, percent)
            self.assertLessEqual(abs(row[f"p{percent}"] - exact), 0 if row["exact"] else exact / 256)
        octaves = Counter(1 << duration.bit_length() >> 1 for duration in durations)
        self.assertEqual({bar["from"]: bar["count"] for bar in row["histogram"]}, dict(octaves))


def seconds(time):
    return f"{time // 10**9}.{time % 10**9:09}"
