"""A simulated Linux host that knows the truth about all that happens on it. made_recordings.py records it.

Its threads fork, execute programs and exit, inside containers and outside, with so few ids that these are soon
used again. They make system calls, sleep and block in them, wake each other, are interrupted, and call
functions that call themselves. The last CPU is hogged: it has a single switch.
"""

import random
from dataclasses import dataclass, field

ROOT_NAMESPACE = 0xEFFFFFFC
PREV_STATES = {"preempted": (0, 256), "sleeping": (1, 1, 128), "blocked": (2,), "dead": (16, 32)}
SYSCALLS = {"read": 0, "write": 1, "poll": 7, "clone": 56, "execve": 59, "exit": 60, "futex": 202}
INTERRUPTS = {
    "irq:nvme0": ("irq_handler", {"irq": 24, "name": "nvme0"}, {"irq": 24, "ret": 1}),
    "softirq:NET_RX": ("irq_softirq", {"vec": 3}, {"vec": 3}),
    "timer": ("timer_hrtimer_expire", {"hrtimer": 4096, "now": 0}, {"hrtimer": 4096}),
}
FUNCTIONS = (0x401000, 0x402000, 0x403000)


@dataclass(eq=False)
class Process:
    pid: int
    vpid: int
    namespace: int
    begin: int | None  # Of its fork; None if it was there before the trace.
    threads: list = field(default_factory=list, repr=False)
    leader: "Thread" = field(default=None, repr=False)


@dataclass(eq=False)
class Thread:
    """Once the simulation is over, the ids and the name are its last ones."""

    tid: int
    vtid: int
    name: str
    process: Process
    begin: int | None = None
    exit: int | None = None  # When it began to exit.
    end: int | None = None  # When it left its CPU for good.
    is_killed: bool = False
    old_tid: int | None = None  # From taking its leader's tid until reporting that.
    state: "State" = field(default=None, repr=False)
    stack: list = field(default_factory=list, repr=False)

    def is_exiting_at(self, time):
        return self.exit is not None and self.exit <= time and (self.end is None or time < self.end)


@dataclass(eq=False, repr=False)
class Fact:
    """An event as LTTng names it, with the ids and the name that its thread had then."""

    time: int
    name: str
    cpu: int
    thread: Thread
    tid: int
    vtid: int
    procname: str
    fields: dict
    subject: Thread | None  # The thread that it switches in, wakes, forks or describes.
    old_tid: int | None  # If its thread has a new tid, which an event without ids may come too early to show.

    def __repr__(self):
        return f"{self.time} {self.name} {self.fields} by {self.tid} on {self.cpu}"


@dataclass(eq=False)
class State:
    """`begin` is None for the state that the trace finds a thread in, and `end` for the one it leaves it in."""

    thread: Thread
    state: str
    begin: int | None
    cpu: int | None = None  # Where it runs, or last ran.
    end: int | None = None
    waker: Thread | None = None  # With its tid at that time, if a thread ended this sleep.
    waker_tid: int | None = None
    cause: str | None = None  # If an interrupt did.


@dataclass(eq=False)
class Span:
    name: str
    begin: Fact
    parent: "Span | None" = field(default=None, repr=False)
    end: Fact | None = None

    def outermost(self):
        return self.parent.outermost() if self.parent else self


class Linux:
    """`facts` are in the order of their times, which differ even between hosts of different `number`s."""

    CPUS, MOST_THREADS, IDS = 3, 14, range(2, 24)

    def __init__(self, seed, steps, name="box", number=0, containers=2, interrupts=tuple(INTERRUPTS)):
        self.random, self.name, self.now = random.Random(seed), name, 1_000_000 + number
        self.facts, self.threads, self.processes, self.states, self.spans = [], [], [], [], []
        self.namespaces = [ROOT_NAMESPACE, *range(0xF0000100, 0xF0000100 + containers)]
        self.last_ids, self.programs = dict.fromkeys(self.namespaces, 1), 0
        idle = Process(0, 0, ROOT_NAMESPACE, None)
        self.idle = [Thread(0, 0, f"swapper/{cpu}", idle) for cpu in range(self.CPUS + 1)]
        self.interrupt_names, self.interrupts = interrupts, [None] * len(self.idle)
        self.boot()
        for step in range(steps):
            self.step(self.random.randrange(self.CPUS))
            if step == steps // 2:
                if self.interrupts[self.CPUS]:
                    self.interrupt(self.CPUS)
                self.switch(self.CPUS, "preempted", self.hogs[1])
            elif step % 97 == 0:
                self.interrupt(self.CPUS)

    def boot(self):
        for namespace in [*self.namespaces, ROOT_NAMESPACE]:
            leader = self.new_thread(self.new_name(), None, namespace)
            self.new_thread(self.new_name(), leader.process, namespace)
        self.hogs = self.threads[-2:]
        self.running = [self.threads[0], *self.idle[1 : self.CPUS], self.hogs[0]]
        for cpu, thread in enumerate(self.running):
            self.enter(thread, "running", None, cpu)
        for thread in self.threads:
            if not thread.state:
                self.enter(thread, "preempted" if thread in self.hogs else "sleeping", None)
            ids = {"tid": thread.tid, "pid": thread.process.pid, "name": thread.name}
            self.add(0, "lttng_statedump_process_state", thread, **ids)
            local = {"tid": thread.tid, "vtid": thread.vtid, "ns_inum": thread.process.namespace}
            self.add(0, "lttng_statedump_process_pid_ns", thread, **local)

    def living(self):
        return [thread for thread in self.threads if thread.end is None]

    def new_name(self):
        self.programs += 1
        return f"p{self.programs}"

    def new_id(self, namespace):
        """As in Linux, ids go round, and a process's id is not given out while one of its threads lives."""
        own = [t for t in self.living() if namespace in (ROOT_NAMESPACE, t.process.namespace)]
        is_root = namespace == ROOT_NAMESPACE
        used = {
            i
            for t in own
            for i in ((t.tid, t.process.pid, t.old_tid) if is_root else (t.vtid, t.process.vpid))
        }
        free = [i for i in self.IDS if i not in used]
        self.last_ids[namespace] = next((i for i in free if i > self.last_ids[namespace]), free[0])
        return self.last_ids[namespace]

    def new_thread(self, name, process, namespace):
        tid = self.new_id(ROOT_NAMESPACE)
        vtid = tid if namespace == ROOT_NAMESPACE else self.new_id(namespace)
        thread = Thread(tid, vtid, name, process or Process(tid, vtid, namespace, None))
        if not process:
            thread.process.leader = thread
            self.processes.append(thread.process)
        thread.process.threads.append(thread)
        self.threads.append(thread)
        return thread

    def add(self, cpu, name, subject=None, /, **fields):
        self.now += 4 * self.random.randint(1, 30_000)
        own = self.running[cpu]
        self.facts.append(
            Fact(self.now, name, cpu, own, own.tid, own.vtid, own.name, fields, subject, own.old_tid)
        )
        return self.facts[-1]

    def enter(self, thread, state, time, cpu=None):
        if thread.state:
            thread.state.end = time
            cpu = thread.state.cpu if cpu is None else cpu
        thread.state = State(thread, state, time, cpu)
        if state != "dead" and (thread.tid or state == "running"):
            self.states.append(thread.state)

    def in_states(self, *states):
        return [t for t in self.living() if t.state.state in states and t not in self.hogs]

    def switch(self, cpu, state, new=None):
        old, ready = self.running[cpu], self.in_states("runnable", "preempted")
        if not new and not ready and state == "preempted":
            return
        new = new or (self.random.choice(ready) if ready else self.idle[cpu])
        prev_state = self.random.choice(PREV_STATES[state]) if old.tid else 0
        prev_state = 1 if prev_state == 128 and old.exit else prev_state
        fields = {"prev_comm": old.name, "prev_tid": old.tid, "prev_state": prev_state}
        time = self.add(cpu, "sched_switch", new, **fields, next_comm=new.name, next_tid=new.tid).time
        self.enter(old, state, time)
        self.enter(new, "running", time, cpu)
        self.running[cpu] = new
        if state == "dead":
            old.end = time

    def wake(self, cpu, thread=None):
        sleepers = self.in_states("sleeping", "blocked")
        if not sleepers:
            return
        thread = thread or self.random.choice(sleepers)
        fields = {"comm": thread.name, "tid": thread.tid, "target_cpu": self.random.randrange(self.CPUS)}
        fact = self.add(cpu, "sched_waking", thread, **fields)
        if self.interrupts[cpu]:
            thread.state.cause = self.interrupts[cpu].name
        else:
            thread.state.waker, thread.state.waker_tid = fact.thread, fact.tid
        self.enter(thread, "runnable", fact.time)
        self.add(cpu, "sched_wakeup", thread, **fields)

    def interrupt(self, cpu):
        """Begins one, or ends the one that has begun."""
        if span := self.interrupts[cpu]:
            event, _, fields = INTERRUPTS[span.name]
            span.end, self.interrupts[cpu] = self.add(cpu, f"{event}_exit", **fields), None
            return
        name = self.random.choice(self.interrupt_names)
        event, fields, _ = INTERRUPTS[name]
        self.interrupts[cpu] = Span(name, self.add(cpu, f"{event}_entry", **fields))
        self.spans.append(self.interrupts[cpu])

    def begin_span(self, name, fact):
        stack = fact.thread.stack
        stack.append(Span(name, fact, stack[-1] if stack else None))
        self.spans.append(stack[-1])

    def enter_syscall(self, cpu, name):
        self.begin_span(
            f"syscall:{name}", self.add(cpu, f"syscall_entry_{name}", fd=self.random.randrange(4))
        )

    def leave_syscall(self, cpu):
        span = self.running[cpu].stack.pop()
        span.end = self.add(cpu, span.begin.name.replace("entry", "exit"), ret=self.random.randint(-2, 9))

    def call_or_return(self, cpu, thread):
        if thread.stack and (len(thread.stack) > 4 or self.random.random() < 0.5):
            span = thread.stack.pop()
            span.end = self.add(cpu, "lttng_ust_cyg_profile:func_exit", **span.begin.fields)
        else:
            address = self.random.choice(FUNCTIONS)
            self.begin_span(hex(address), self.add(cpu, "lttng_ust_cyg_profile:func_entry", addr=address))

    def fork(self, cpu, parent):
        namespace = parent.process.namespace
        is_thread = self.random.random() < 0.6
        if not is_thread and namespace == ROOT_NAMESPACE:
            namespace = self.random.choice(self.namespaces)
        child = self.new_thread(parent.name, parent.process if is_thread else None, namespace)
        fields = {"parent_tid": parent.tid, "child_comm": child.name, "child_tid": child.tid}
        vtids = [child.tid] if namespace == ROOT_NAMESPACE else [child.tid, child.vtid]
        local = {"vtids": vtids, "child_pid": child.process.pid, "child_ns_inum": namespace}
        child.begin = self.add(cpu, "sched_process_fork", child, **fields, **local).time
        if not is_thread:
            child.process.begin = child.begin
        woken = self.add(cpu, "sched_wakeup_new", child, comm=child.name, tid=child.tid, target_cpu=cpu)
        self.enter(child, "runnable", woken.time)

    def execute(self, cpu, thread):
        """One step of execve(), which kills the other threads, waits for them, and takes the leader's ids."""
        process = thread.process
        if others := [t for t in process.threads if t is not thread and t.end is None]:
            for other in others:
                other.is_killed = True
                if other.state.state in ("sleeping", "blocked"):
                    self.wake(cpu, other)
            self.switch(cpu, "blocked")
        elif thread.old_tid is None:
            thread.old_tid, thread.tid, thread.vtid = thread.tid, process.pid, process.vpid
            process.leader = thread
        else:
            thread.name = self.new_name()
            fields = {"filename": f"/bin/{thread.name}", "tid": thread.tid, "old_tid": thread.old_tid}
            thread.old_tid = None
            self.add(cpu, "sched_process_exec", thread, **fields)
            self.leave_syscall(cpu)

    def step_in_kernel(self, cpu, thread, call):
        chance = self.random.random()
        if call == "exit" and thread.exit:
            self.switch(cpu, "dead")
        elif call == "exit":
            thread.exit = self.add(cpu, "sched_process_exit", thread, comm=thread.name, tid=thread.tid).time
        elif call == "execve" and not thread.is_killed:
            self.execute(cpu, thread)
        elif call == "clone" and not thread.is_killed and len(self.living()) < self.MOST_THREADS:
            self.fork(cpu, thread)
            self.leave_syscall(cpu)
        elif chance < 0.3:
            self.switch(cpu, "sleeping" if chance < 0.2 else "blocked")
        elif chance < 0.55:
            self.wake(cpu)
        else:
            self.leave_syscall(cpu)

    def step_in_program(self, cpu, thread):
        chance = self.random.random()
        is_spare = sum(not t.is_killed for t in self.living()) > 8 and thread is not self.threads[0]
        if thread.is_killed or (chance < 0.06 and is_spare):
            thread.is_killed = True
            self.enter_syscall(cpu, "exit")
        elif chance < 0.16 and not thread.stack and self.threads[0] not in thread.process.threads:
            self.enter_syscall(cpu, "execve")
        elif chance < 0.5:
            self.enter_syscall(cpu, self.random.choice(["read", "write", "poll", "futex", "clone"]))
        else:
            self.call_or_return(cpu, thread)

    def step(self, cpu):
        thread, chance = self.running[cpu], self.random.random()
        if self.interrupts[cpu] and chance < 0.4:
            self.wake(cpu)
        elif self.interrupts[cpu] or chance < (0.06 if thread.tid else 0.4):
            self.interrupt(cpu)
        elif not thread.tid or chance < 0.14:
            self.switch(cpu, "preempted")
        elif thread.stack and thread.stack[-1].name.startswith("syscall:"):
            self.step_in_kernel(cpu, thread, thread.stack[-1].name.removeprefix("syscall:"))
        else:
            self.step_in_program(cpu, thread)
