"""What LTTng and perf would record of a simulated host. Each function gives a trace's files by their names."""

from made_kernel import Layout
from made_linux import ROOT_NAMESPACE, SYSCALLS

PACKET_EVENTS = 60
PERF_GROUPS = {"sched": "sched:sched", "irq_handler": "irq:irq_handler", "irq_softirq": "irq:softirq"}
PERF_GROUPS["timer_hrtimer"] = "timer:hrtimer"
ONLY_OF_LTTNG = ("vtids", "child_pid", "child_ns_inum")


def is_of_program(fact):
    return fact.name.startswith("lttng_ust")


def no_harm(stream, sequence, events):
    return events


def context_of(fact):
    process = fact.thread.process
    ids = {"tid": fact.tid, "pid": process.pid, "vtid": fact.vtid, "vpid": process.vpid}
    return {**ids, "procname": fact.procname, "pid_ns": process.namespace}


def files_of(layout, streams, cpus, end, harm):
    """`harm` gives a packet's events, fewer, or None. With no `end`, a stream ends with its last event."""
    files = {}
    for stream, events in streams.items():
        data, discarded = b"", 0
        for sequence, first in enumerate(range(0, len(events), PACKET_EVENTS)):
            whole = events[first : first + PACKET_EVENTS]
            until = end if end and whole[-1] is events[-1] else whole[-1][0]
            if kept := harm(stream, sequence, whole):
                discarded += len(whole) - len(kept)
                data += layout.packet(kept, stream, stream % cpus, sequence, discarded, until)
        files[f"channel_{stream}"] = data
    return {"metadata": layout.metadata(), **files}


def lttng(host, domain, facts, contexts, channels, harm):
    example, cpus, streams = context_of(host.facts[0]), len(host.idle), {}
    env = {"kernel_release": "6.1.0"} if domain == "kernel" else {}
    layout = Layout(domain, host.name, context={name: example[name] for name in contexts}, env=env)
    for fact in facts:
        stream = fact.cpu + cpus * (channels > 1 and not fact.name.startswith("sched_"))
        event = layout.event_with(fact.time, fact.name, context_of(fact), fact.fields)
        streams.setdefault(stream, []).append(event)
    for call in SYSCALLS if domain == "kernel" else ():
        layout.event_with(0, f"syscall_exit_{call}", example, {"ret": 0})
    return files_of(layout, streams, cpus, host.now + 1, harm)


def lttng_kernel(host, contexts=(), channels=1, harm=no_harm):
    """With two channels the scheduler has its own."""
    return lttng(host, "kernel", [f for f in host.facts if not is_of_program(f)], contexts, channels, harm)


def lttng_programs(host, contexts=("vtid", "vpid", "procname"), harm=no_harm):
    return lttng(host, "ust", [f for f in host.facts if is_of_program(f)], contexts, 1, harm)


def perf_event(fact):
    """The name and the fields of perf's tracepoint for a fact; None if it has none."""
    if fact.name.startswith("syscall_"):
        _, side, call = fact.name.split("_")
        name = "raw_syscalls:sys_enter" if side == "entry" else "raw_syscalls:sys_exit"
        return name, {"id": SYSCALLS[call], **fact.fields}
    fields = {k.replace("tid", "pid"): v for k, v in fact.fields.items() if k not in ONLY_OF_LTTNG}
    for ours, theirs in PERF_GROUPS.items():
        if fact.name.startswith(ours):
            return theirs + fact.name.removeprefix(ours), fields
    return None


def perf(host, namespace=ROOT_NAMESPACE, harm=no_harm):
    """As `perf record -a` sees the host from inside a PID namespace, where those outside have the ids 0."""
    env = {"tracer_name": "perf", "machine": "x86_64", "release": "6.1.0"}
    layout, streams = Layout("kernel", host.name, env=env), {}
    for fact in host.facts:
        if not (event := perf_event(fact)):
            continue
        process = fact.thread.process
        tid, pid = (fact.vtid, process.vpid) if process.namespace == namespace else (0, 0)
        tid, pid = (fact.tid, process.pid) if namespace == ROOT_NAMESPACE else (tid, pid)
        fields = {"perf_tid": tid, "perf_pid": pid, "common_pid": fact.tid, **event[1]}
        streams.setdefault(fact.cpu, []).append(layout.event_with(fact.time, event[0], {}, fields))
    return files_of(layout, streams, len(host.idle), None, harm)


def write_traces(folder, **traces):
    """Puts each trace in a folder of its name."""
    for name, files in traces.items():
        (folder / name).mkdir(parents=True)
        for file, content in files.items():
            (folder / name / file).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder
