"""Writes the kernel trace of a simulated web shop into a folder, for the viewer's screenshot."""

import heapq
import itertools
import random
import sys
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from made_kernel import Layout

EPOCH = 1_750_000_000_000_000_000
CPUS = 2
LENGTH = 400_000_000
TIME_SLICE = 1_500_000

# A program yields how many nanoseconds it computes, or None to sleep until it is woken.
Program = Iterator[int | None]


@dataclass(eq=False)
class Thread:
    name: str
    tid: int
    pid: int
    program: Program = field(init=False)
    cpu: int = 0
    since: int = 0
    is_asleep: bool = False


IDLE = Thread("swapper", 0, 0)


class Machine:
    def __init__(self) -> None:
        self.layout, self.random, self.now = Layout(host="shop"), random.Random(4), 0
        self.events: list[list[tuple[int, bytes]]] = [[] for _ in range(CPUS)]
        self.running = [IDLE] * CPUS
        self.ready: deque[Thread] = deque()
        self.agenda: list[tuple[int, int, Thread]] = []
        self.order = itertools.count()

    def emit(self, cpu: int, name: str, /, **fields: int | str) -> None:
        self.now += 200
        self.events[cpu].append(self.layout.event(EPOCH + self.now, name, **fields))

    def switch(self, cpu: int, state: int) -> None:
        old, new = self.running[cpu], self.ready.popleft() if self.ready else IDLE
        names = {"prev_comm": old.name, "next_comm": new.name}
        self.emit(cpu, "sched_switch", prev_tid=old.tid, prev_state=state, next_tid=new.tid, **names)
        self.running[cpu], new.cpu, new.since = new, cpu, self.now
        if new is not IDLE:
            heapq.heappush(self.agenda, (self.now + 5000, next(self.order), new))

    def wake(self, waker: Thread, thread: Thread) -> None:
        if thread.is_asleep:
            thread.is_asleep = False
            self.emit(waker.cpu, "sched_waking", comm=thread.name, tid=thread.tid, target_cpu=thread.cpu)
            self.ready.append(thread)

    def tick(self, cpu: int) -> None:
        self.emit(cpu, "timer_hrtimer_expire_entry", hrtimer=4096, now=self.now)
        self.now += 9000
        self.emit(cpu, "timer_hrtimer_expire_exit", hrtimer=4096)
        self.emit(cpu, "irq_softirq_entry", vec=7)
        self.now += 40_000
        self.emit(cpu, "irq_softirq_exit", vec=7)

    def step(self, thread: Thread) -> None:
        if self.ready and self.now - thread.since > TIME_SLICE:
            self.tick(thread.cpu)
            self.ready.append(thread)
            self.switch(thread.cpu, 0)
        elif (work := next(thread.program)) is None:
            thread.is_asleep = True
            self.switch(thread.cpu, 1)
        else:
            heapq.heappush(self.agenda, (self.now + work, next(self.order), thread))

    def run(self, threads: list[Thread]) -> None:
        for thread in threads:
            self.emit(0, "lttng_statedump_process_state", tid=thread.tid, pid=thread.pid, name=thread.name)
        self.ready.extend(threads)
        while self.now < LENGTH:
            while self.ready and IDLE in self.running:
                self.switch(self.running.index(IDLE), 0)
            time, _, thread = heapq.heappop(self.agenda)
            self.now = max(self.now, time)
            self.step(thread)

    def compute(self, microseconds: int) -> Program:
        yield int(1000 * microseconds * self.random.lognormvariate(0, 0.5))

    def span(self, thread: Thread, name: str, *parts: Program, **fields: int | str) -> Program:
        self.emit(thread.cpu, f"{name}_begin", **fields)
        for part in parts:
            yield from part
        self.emit(thread.cpu, f"{name}_end")
        yield from self.compute(30)


machine = Machine()
workers = [Thread("shop", 810, 810), Thread("worker", 811, 810)]
database, backup = Thread("database", 920, 920), Thread("backup", 1500, 1500)
queries: deque[Thread] = deque()


def ask(worker: Thread) -> Program:
    machine.emit(worker.cpu, "syscall_entry_recvmsg", fd=7)
    queries.append(worker)
    machine.emit(worker.cpu, "queue", length=len(queries))
    machine.wake(worker, database)
    yield None
    machine.emit(worker.cpu, "syscall_exit_recvmsg", ret=machine.random.randrange(200, 9000))


def serve(worker: Thread) -> Program:
    span, compute = machine.span, machine.compute
    while True:
        parts = [span(worker, "parse", compute(600))]
        for _ in range(machine.random.randint(1, 2)):
            parts.append(span(worker, "load_cart", compute(200), ask(worker), compute(200)))
        parts.append(span(worker, "render", *(span(worker, "template", compute(500)) for _ in range(3))))
        yield from span(
            worker, "request", *parts, method="GET", path=f"/cart/{machine.random.randrange(9999)}"
        )
        yield from compute(300)


def answer() -> Program:
    span, compute = machine.span, machine.compute
    while True:
        while queries:
            parts = span(database, "plan", compute(300)), span(database, "scan", compute(1300))
            yield from span(database, "query", *parts, table="carts")
            machine.wake(database, queries.popleft())
            machine.emit(database.cpu, "queue", length=len(queries))
        yield None


def compress() -> Program:
    while True:
        yield from machine.span(backup, "compress", *(machine.compute(700) for _ in range(6)))


def main(folder: Path) -> None:
    for worker in workers:
        worker.program = serve(worker)
    database.program, backup.program = answer(), compress()
    machine.run([*workers, database, backup])
    folder.mkdir(parents=True, exist_ok=True)
    for cpu, events in enumerate(machine.events):
        (folder / f"channel_{cpu}").write_bytes(
            machine.layout.packet(events, cpu, cpu, end=EPOCH + machine.now)
        )
    (folder / "metadata").write_text(machine.layout.metadata())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
