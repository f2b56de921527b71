"""Traces in the shape of LTTng's kernel traces, and a made-up machine that knows the truth about its own."""

import json
import random
import struct
from dataclasses import dataclass

PREAMBLE = """/* CTF 1.8 */
typealias integer { size = 8; align = 8; } := u8;
typealias integer { size = 64; align = 8; } := u64;
typealias integer { size = 64; align = 8; signed = true; } := i64;
trace { major = 1; minor = 8; byte_order = le; packet.header := struct { u64 stream_instance_id; }; };
env { domain = "%s"; hostname = "%s"; %s};
clock { name = c; freq = 1000000000; };
typealias integer { size = 64; align = 8; map = clock.c.value; } := stamp;
stream {
    packet.context := struct { stamp timestamp_begin; stamp timestamp_end; u64 content_size; u64 packet_size;
                               u64 packet_seq_num; u64 events_discarded; %s };
    event.header := struct { u8 id; stamp timestamp; };
    %s
};
"""


def declare(fields):
    def member(name, value):
        if isinstance(value, list):
            return f"u8 _{name}_length; i64 _{name}[_{name}_length];"
        return f"{'string' if isinstance(value, str) else 'i64'} _{name};"

    return " ".join(member(name, value) for name, value in fields.items())


def encode(value):
    if isinstance(value, list):
        return struct.pack(f"<B{len(value)}q", len(value), *value)
    return value.encode() + b"\0" if isinstance(value, str) else struct.pack("<q", value)


class Layout:
    """Classes are named by their first events, whose fields are integers, strings or lists of integers.

    `context` has an example of each field of the events' context, and `env` adds to the environment.
    """

    def __init__(self, domain="kernel", host="box", has_cpus=True, has_tids=False, context=None, env=None):
        self.has_cpus, self.context, self.classes = has_cpus, context or ({"vtid": 0} if has_tids else {}), {}
        entries = "".join(f"{name} = {json.dumps(value)}; " for name, value in (env or {}).items())
        of_events = f"event.context := struct {{ {declare(self.context)} }};" if self.context else ""
        self.preamble = PREAMBLE % (domain, host, entries, "u64 cpu_id;" * has_cpus, of_events)

    def metadata(self):
        lines = [
            f'event {{ id = {number}; name = "{name}"; fields := struct {{ {members} }}; }};\n'
            for name, (number, members) in self.classes.items()
        ]
        return self.preamble + "".join(lines)

    def event(self, time, name, /, vtid=0, **fields):
        return self.event_with(time, name, {"vtid": vtid}, fields)

    def event_with(self, time, name, context, fields):
        if name not in self.classes:
            self.classes[name] = len(self.classes), declare(fields)
        values = [*(context[key] for key in self.context), *fields.values()]
        return time, struct.pack("<BQ", self.classes[name][0], time) + b"".join(map(encode, values))

    def packet(self, events, stream=0, cpu=0, sequence=0, discarded=0, end=None):
        body = b"".join(data for _, data in events)
        bits = 8 * (56 + 8 * self.has_cpus + len(body))
        head = struct.pack("<7Q", stream, events[0][0], end or events[-1][0], bits, bits, sequence, discarded)
        return head + struct.pack("<Q", cpu) * self.has_cpus + body


@dataclass
class Fact:
    time: int
    name: str
    cpu: int
    tid: int
    fields: dict


class Machine:
    """Threads 101 to 106 of processes 101 and 104 make system calls, block in them, and move between CPUs."""

    CPUS, PACKET_EVENTS = 3, 60

    def __init__(self, seed, steps, has_wake_ups=False):
        self.random, self.facts, self.has_wake_ups = random.Random(seed), [], has_wake_ups
        self.running, self.calls = [0] * self.CPUS, {}
        self.spans, self.runs, self.since = [], [], {}
        for tid in range(101, 107):
            self.add(0, "lttng_statedump_process_state", tid=tid, pid=self.pid_of(tid), name=f"t{tid}")
        for cpu in range(self.CPUS):
            self.switch(cpu)
        if has_wake_ups:
            self.interrupt(0)
        for _ in range(steps):
            cpu = self.random.randrange(self.CPUS)
            (self.call if self.running[cpu] and self.random.random() < 0.8 else self.switch)(cpu)
        end = self.facts[-1].time
        self.runs += [(since, end, self.running[cpu]) for cpu, since in self.since.items() if since < end]

    @staticmethod
    def pid_of(tid):
        return tid and (101 if tid < 104 else 104)

    def add(self, cpu, name, /, **fields):
        time = (self.facts[-1].time if self.facts else 1000) + self.random.randint(1, 3000)
        self.facts.append(Fact(time, name, cpu, self.running[cpu], fields))
        return time

    def switch(self, cpu):
        old, new = (
            self.running[cpu],
            self.random.choice([0, *sorted(set(range(101, 107)) - set(self.running))]),
        )
        if new and self.has_wake_ups:
            self.add(cpu, "sched_wakeup", comm=f"t{new}", tid=new, target_cpu=cpu)
        time = self.add(
            cpu, "sched_switch", prev_comm=f"t{old}", prev_tid=old, next_comm=f"t{new}", next_tid=new
        )
        since = self.since.get(cpu, next(fact.time for fact in self.facts if fact.cpu == cpu))
        if since < time:
            self.runs.append((since, time, old))
        self.running[cpu], self.since[cpu] = new, time

    def interrupt(self, cpu):
        self.add(cpu, "irq_handler_entry", irq=0, name="timer")
        self.add(cpu, "timer_hrtimer_expire_entry", hrtimer=1)
        self.add(cpu, "timer_hrtimer_expire_exit", hrtimer=1)
        self.add(cpu, "irq_handler_exit", irq=0, ret=1)

    def call(self, cpu):
        tid = self.running[cpu]
        if tid in self.calls:
            name, begin = self.calls.pop(tid)
            end = self.add(cpu, f"syscall_exit_{name}", ret=self.random.randint(-2, 9))
            self.spans.append((begin, end - begin, f"syscall:{name}", tid))
        else:
            name = self.random.choice(["read", "write", "poll"])
            self.calls[tid] = name, self.add(cpu, f"syscall_entry_{name}", fd=self.random.randrange(4))

    def files(self, channels=1, harm=lambda stream, sequence, events: events):
        """With two channels the scheduler has its own. `harm` gives a packet's events, fewer, or None."""
        layout, streams, files = Layout(), {}, {}
        for fact in self.facts:
            stream = fact.cpu + self.CPUS * (channels > 1 and fact.name != "sched_switch")
            streams.setdefault(stream, []).append(layout.event(fact.time, fact.name, **fact.fields))
        for stream, events in streams.items():
            data, discarded = b"", 0
            for sequence, first in enumerate(range(0, len(events), self.PACKET_EVENTS)):
                whole = events[first : first + self.PACKET_EVENTS]
                end = self.facts[-1].time if whole[-1] is events[-1] else whole[-1][0]
                if kept := harm(stream, sequence, whole):
                    discarded += len(whole) - len(kept)
                    data += layout.packet(kept, stream, stream % self.CPUS, sequence, discarded, end)
            files[f"channel_{stream}"] = data
        return {"metadata": layout.metadata(), **files}
