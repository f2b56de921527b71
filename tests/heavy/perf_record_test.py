"""What perf records now, against its own readings and the workload's own account."""

import json
import os
import re
import shutil
import subprocess
import sys

from handmade import TraceCase, runnel

# Three children run and sleep in turn. Each ends by telling its CPU time, with no sleep after its last run.
WORKLOAD = """
import os, time
for child in range(1, 4):
    if not os.fork():
        for _ in range(3):
            time.sleep(0.002)
            end = time.thread_time() + child * 0.01
            while time.thread_time() < end:
                sum(range(3000))
        with open("truth", "a") as truth:
            print(os.getpid(), time.thread_time_ns(), file=truth)
        os._exit(0)
for _ in range(3):
    os.wait()
"""
MOUNT = (
    'test -d /sys/kernel/tracing/events || mount -t tracefs none /sys/kernel/tracing || exit 77; exec "$@"'
)
TRACEPOINTS = [
    "-e",
    "sched:sched_switch,sched:sched_process_exec,raw_syscalls:sys_enter,syscalls:sys_exit_read",
]
CPU = str(min(os.sched_getaffinity(0)))


class Recordings(TraceCase):
    def record(self, *options, namespaces=(), output="perf.data"):
        if not shutil.which("perf") or subprocess.run(["unshare", "--mount", "true"], check=False).returncode:
            self.skipTest("this needs perf, and the right to make a mount namespace")
        folder = self.folder()
        record = ["perf", "record", "-q", "-N", "--no-bpf-event", *options, "-o", output, "--"]
        words = ["unshare", "--mount", *namespaces, "sh", "-c", MOUNT, "sh", *record]
        work = ["taskset", "-c", CPU, sys.executable, "-S", "-c", WORKLOAD]
        done = subprocess.run([*words, *work], cwd=folder, capture_output=True, check=False)
        if done.returncode == 77:
            self.skipTest("this kernel has no tracefs")
        self.assertEqual(done.returncode, 0, done.stderr)
        if output == "-":
            (folder / "perf.data").write_bytes(done.stdout)
        return folder / "perf.data"

    def perf(self, *words):
        return subprocess.run(["perf", *words], capture_output=True, check=True, text=True).stdout

    def samples(self, trace):
        events = self.read(trace)[0]
        self.assertEqual([event["time"] for event in events], sorted(event["time"] for event in events))
        return [event for event in events if not event["name"].startswith("perf_")]

    def test_fields_equal_those_of_perfs_conversion(self):
        variants = (
            [*TRACEPOINTS, "-g"],
            [*TRACEPOINTS, "-z"],
            [*TRACEPOINTS, "--threads"],
            [*TRACEPOINTS, "--overwrite", "-m", "8"],
            ["-e", "cpu-clock", "-g", "-d", "-W"],
            ["-e", "cpu-clock", "--call-graph", "dwarf,512", "-d", "-W"],
        )
        for options in variants:
            with self.subTest(options):
                path, theirs, ours = self.record(*options), self.folder() / "ctf", self.folder() / "ctf"
                self.perf("data", "convert", "-i", path, "--to-ctf", theirs)
                self.assertEqual(runnel("convert", path, "-w", ours).returncode, 0)
                wanted, *found = (
                    sorted(
                        json.dumps([e["time"], e["name"], e["fields"]], sort_keys=True)
                        for e in self.samples(trace)
                    )
                    for trace in (theirs, path, ours)
                )
                self.assertGreater(len(wanted), 20)
                self.assertEqual(found, [wanted, wanted])

    def test_a_pipe_and_a_group_equal_perf_script(self):
        group = ["-e", "{cpu-clock,page-faults}:S", "-c", "1000000", "-C", CPU]
        for path in (self.record(*TRACEPOINTS, output="-"), self.record(*group)):
            lines = self.perf("script", "-i", path, "--ns", "-F", "time,period,event").splitlines()
            wanted = [
                (int(re.sub(r"\D", "", t)), int(period), name[:-1])
                for t, period, name in map(str.split, lines)
            ]
            found = [(e["time"], e["fields"]["perf_period"], e["name"]) for e in self.samples(path)]
            self.assertGreater(len(wanted), 20)
            self.assertEqual(sorted(found), sorted(wanted))

    def test_losses_equal_perfs(self):
        path = self.record(*TRACEPOINTS, "-g", "-m", "1", "-C", CPU)
        script = self.perf("script", "-i", path, "--show-lost-events", "-F", "time")
        placed = sum(map(int, re.findall(r"PERF_RECORD_LOST lost (\d+)", script)))
        by_event = re.split(r"\S+ stats:", self.perf("report", "-i", path, "--stats"), maxsplit=2)[2]
        total = sum(map(int, re.findall(r"LOST_SAMPLES events: +(\d+)", by_event)))
        said = self.read(path, "--verbose")[1]
        self.assertGreater(placed, 0)
        self.assertEqual(sum(map(int, re.findall(r"the tracer discarded (\d+)", said))), max(placed, total))

    def test_cpu_time_comes_from_switch_records(self):
        container = ("--pid", "--fork", "--mount-proc")
        variants = (
            (["-e", "cpu-clock", "--sample-cpu"], ()),
            (["-e", "cpu-clock"], ()),
            (["-e", "sched:sched_switch"], ()),
            (["-e", "sched:sched_process_exec"], ()),
            (["-e", "cpu-clock", "-C", CPU], ()),
            (["-e", "sched:sched_switch", "-C", CPU], ()),
            (["-e", "sched:sched_switch"], container),
            (["-e", "cpu-clock", "--sample-cpu"], container),
        )
        for options, namespaces in variants:
            with self.subTest(options=options, namespaces=namespaces):
                path = self.record(*options, "--switch-events", namespaces=namespaces)
                truth = dict(
                    map(int, line.split()) for line in (path.parent / "truth").read_text().splitlines()
                )
                done = runnel(
                    "sql", path, "--format", "jsonl", "-q", "SELECT tid, duration FROM cpu_time WHERE tid > 0"
                )
                self.assertEqual((done.returncode, done.stderr), (0, b""))
                found = {row["tid"]: row["duration"] for row in map(json.loads, done.stdout.splitlines())}
                if namespaces:
                    found = dict(zip(sorted(truth), [found[tid] for tid in sorted(found)[-3:]], strict=True))
                # The kernel's account leaves out what interrupts and a hypervisor took. A missed run is a third.
                # Some kernels record no tracepoint for the switches of certain tasks, which leaves runs unknown.
                is_traced_cpu = "-C" in options and "sched:sched_switch" in options
                unknown = json.loads(runnel("cpu", "--json", path).stdout)["unknown"] if is_traced_cpu else 0
                for tid, time in truth.items():
                    self.assertTrue(0.9 * time - unknown < found[tid] < 1.5 * time, (found, truth))
