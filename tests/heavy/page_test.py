"""The viewer's page in Chromium. This makes the traces, and tests/page/page_test.js drives the browser."""

import os
import shutil
import subprocess
import unittest
from pathlib import Path

from handmade import TraceCase
from made_kernel import Layout

ROOT = Path(__file__).resolve().parents[2]
# A double cannot hold such times to the nanosecond.
EPOCH = 1_700_000_000_123_456_789
MARKUP = "<img src=x onerror=alert(1)>"


def at(microseconds):
    return EPOCH + 1000 * microseconds


def switch(old, new, state=1):
    fields = {"prev_comm": old[0], "prev_tid": old[1], "prev_state": state}
    return "sched_switch", {**fields, "next_comm": new[0], "next_tid": new[1]}


def wake(thread, cpu):
    return "sched_waking", {"comm": thread[0], "tid": thread[1], "target_cpu": cpu}


def exists(thread):
    return "lttng_statedump_process_state", {"tid": thread[1], "pid": thread[1], "name": thread[0]}


def exchange(client_name="client", span="parse", text="hello"):
    """In ten milliseconds, a client sends a request and sleeps until a server has answered it."""
    client, server, idle = (client_name, 101), ("server", 201), ("swapper", 0)
    cpus = [
        [
            (0, *exists(client)),
            (0, *exists(server)),
            (100, *switch(idle, client, 0)),
            (1000, "request_begin", {"id": 2**63 - 1}),
            (1500, f"{span}_begin", {"text": text}),
            (2000, "alloc", {"size": 2000}),
            (2500, f"{span}_end", {}),
            (2800, "syscall_entry_read", {"fd": 3}),
            (2900, *wake(server, 1)),
            (3000, *switch(client, idle)),
            (8000, *switch(idle, client, 0)),
            (8500, "syscall_exit_read", {"ret": 42}),
            (9000, "request_end", {}),
            (9200, "flush_begin", {}),
            (10000, "alloc", {"size": 100}),
        ],
        [
            (50, *switch(server, idle)),
            (3500, *switch(idle, server, 0)),
            (4000, "query_begin", {}),
            (5000, "alloc", {"size": 3000}),
            (7000, "query_end", {}),
            (7500, *wake(client, 0)),
            (7600, *switch(server, idle)),
            (8200, "irq_handler_entry", {"irq": 9, "name": "disk"}),
            (8400, "irq_handler_exit", {"irq": 9, "ret": 1}),
            (9900, "flush_end", {}),
        ],
    ]
    layout, files = Layout(), {}
    for cpu, events in enumerate(cpus):
        laid = [layout.event(at(time), name, **fields) for time, name, fields in events]
        files[f"channel_{cpu}"] = layout.packet(laid, cpu, cpu, end=at(10000))
    return {"metadata": layout.metadata(), **files}


def program(packets):
    """Each packet is its count of discarded events, and the time and the thread of each of its ticks."""
    layout = Layout("ust", has_cpus=False, has_tids=True)
    laid = [
        layout.packet(
            [layout.event(at(time), "tick", tid, n=time) for time, tid in ticks], 0, 0, i, discarded
        )
        for i, (discarded, ticks) in enumerate(packets)
    ]
    return layout.metadata(), laid


def firmware():
    """Two cores, whose events name neither a thread nor a CPU."""
    layout, files = Layout("bare", has_cpus=False), {}
    for core in range(2):
        names = ("tick", "work_begin", "sample", "work_end")
        laid = [layout.event(at(1000 * i + 500 * core), name, core=core) for i, name in enumerate(names)]
        files[f"core_{core}"] = layout.packet(laid, 0, core)
    return {"metadata": layout.metadata(), **files}


def samples(host):
    layout = Layout("ust", host, has_cpus=False, has_tids=True)
    laid = [layout.event(at(time), "cycles", 7, perf_callchain=[4096, 8192]) for time in range(3)]
    return {"metadata": layout.metadata(), "stream": layout.packet(laid)}


@unittest.skipUnless(
    shutil.which("chromium") and shutil.which("node") and (ROOT / "node_modules/playwright-core").is_dir(),
    "this needs Chromium, Node.js and playwright-core",
)
class Page(TraceCase):
    def whole_program(self, packets):
        metadata, laid = program(packets)
        return self.trace(metadata, stream=b"".join(laid))

    def test_in_chromium(self):
        # The tests of a live source append these packets themselves: one for each second, then two with new threads.
        ticks = [[(1_000_000 * i, 7), (1_000_000 * i + 500, 7)] for i in range(40)]
        ticks += [
            [(40_000_000, tid) for tid in range(1000, 1100)],
            [(41_000_000, tid) for tid in range(100, 110)],
        ]
        metadata, packets = program([(0, packet) for packet in ticks])
        rules = self.folder() / "rules.yaml"
        rules.write_text("counters: {event: alloc, value: size}")
        primes, hosts = self.folder() / "primes", self.folder()
        example = Path(os.environ["RUNNEL_BUILD"]) / "examples/primes"
        subprocess.run([os.environ["RUNNEL"], "record", "-w", primes, "--", example], check=True)
        for host in ("left", "right"):
            shutil.copytree(self.trace(**samples(host)), hosts / host)
        inputs = {
            "PRIMES": primes,
            "HOSTS": hosts,
            "SAMPLES": hosts / "left",
            "FIRMWARE": self.trace(**firmware()),
            "RULES": rules,
            "EXCHANGE": self.trace(**exchange()),
            "HOSTILE": self.trace(**exchange(MARKUP, MARKUP, MARKUP)),
            "CROWD": self.whole_program([(0, [(i, 10_000 + i) for i in range(8000)])]),
            "LOSSY": self.whole_program(
                [(0, [(0, 7), (4000, 7)]), (9, [(5900, 7), (6000, 7)]), (9, [(10000, 7)])]
            ),
            "PACKETS": self.trace(metadata, **{f"packet_{i}": packet for i, packet in enumerate(packets)}),
        }
        environment = {**os.environ, **{name: str(path) for name, path in inputs.items()}}
        environment["XDG_CACHE_HOME"] = str(self.folder())
        command = ["node", "--test-reporter=spec", ROOT / "tests/page/page_test.js"]
        self.assertEqual(subprocess.run(command, env=environment, check=False).returncode, 0)
