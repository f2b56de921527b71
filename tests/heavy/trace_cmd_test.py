"""trace.dat files that trace-cmd makes now, against its own reading of them."""

import os
import re
import shutil
import subprocess

from handmade import TraceCase, runnel

# An instance of its own follows only the command, whose two programs take turns on one CPU.
RECORD = """
tracefs=/sys/kernel/tracing name=runnel$$ cpu=$1
shift
test -d $tracefs/events || mount -t tracefs none $tracefs || exit 77
instance=$tracefs/instances/$name was_on=$(cat $tracefs/tracing_on)
mkdir $instance
trap 'echo $was_on >$tracefs/tracing_on; test ! -d $instance || rmdir $instance' EXIT
for setting in tracing_on=0 options/event-fork=1 buffer_size_kb=8192 "$@"; do
    echo "${setting#*=}" >"$instance/${setting%%=*}"
done
echo 'sched:sched_switch sched:sched_waking sched:sched_process_exec raw_syscalls:*' >$instance/set_event
taskset -c $cpu sh -c 'echo $$ >$0/set_event_pid; echo 1 >$0/tracing_on
    dd if=/dev/zero bs=64k count=200 | cat >/dev/null; echo the end >$0/trace_marker' $instance
echo 0 >$instance/tracing_on
trace-cmd extract -B $name
"""
LINE = re.compile(r"-(\d+) +\[(\d+)\] *([\d.]+): (\w+): *(.*)")


def plain(value):
    return value["value"] if isinstance(value, dict) else value


class TraceCmd(TraceCase):
    def record(self, *settings):
        if (
            not shutil.which("trace-cmd")
            or subprocess.run(["unshare", "--mount", "true"], check=False).returncode
        ):
            self.skipTest("this needs trace-cmd, and the right to make a mount namespace")
        folder, cpu = self.folder(), str(max(os.sched_getaffinity(0)))
        words = ["unshare", "--mount", "sh", "-ec", RECORD, "sh", cpu, *settings]
        done = subprocess.run(words, cwd=folder, capture_output=True, check=False)
        if done.returncode == 77:
            self.skipTest("this kernel has no tracefs")
        self.assertEqual(done.returncode, 0, done.stderr)
        return folder / "trace.dat"

    def trace_cmd(self, *words):
        return subprocess.run(["trace-cmd", *words], capture_output=True, check=True, text=True).stdout

    def compare(self, path):
        """Returns our events and messages, and trace-cmd's report."""
        report = self.trace_cmd("report", "-t", "-R", path)
        events, said = self.read(path)
        events = [event for event in events if event["name"] != "ftrace_comm"]
        lines = LINE.findall(report)
        self.assertGreater(len(lines), 50)
        ours = [
            (
                event["fields"]["common_pid"],
                event["packet"]["cpu_id"],
                event["time"],
                event["name"].partition(":")[2],
            )
            for event in events
        ]
        self.assertEqual(
            ours,
            [(int(tid), int(cpu), int(time.replace(".", "")), name) for tid, cpu, time, name, _ in lines],
        )
        for event, (*_, text) in zip(events, lines, strict=True):
            if event["name"].startswith("sched:") or event["name"] == "raw_syscalls:sys_exit":
                fields = {
                    name: plain(value) for name, value in event["fields"].items() if "common_" not in name
                }
                text = re.sub(r"=0+(?=\d)", "=", text)
                self.assertEqual(" ".join(f"{name}={value}" for name, value in fields.items()), text)
        return events, said, report

    def test_each_version_and_compression(self):
        path = self.record("trace_clock=mono")
        events, said, _ = self.compare(path)
        self.assertEqual(said, "")
        self.assertIn("the end\n", [event["fields"].get("buf") for event in events])
        labels = {
            tuple(event["fields"]["prev_state"]["labels"])
            for event in events
            if "prev_state" in event["fields"]
        }
        self.assertIn(("S",), labels)
        for options in (["--file-version", "6"], ["--file-version", "7", "--compression", "none"]):
            copy = self.folder() / "trace.dat"
            self.trace_cmd("convert", "-i", path, *options, "-o", copy)
            self.assertEqual(len(self.compare(copy)[0]), len(events))
        self.assertRegex(runnel("spans", path).stdout.decode(), r"syscall:write")

    def test_losses(self):
        _, said, report = self.compare(self.record("buffer_size_kb=16"))
        [dropped] = re.findall(r"\[(\d+ )?EVENTS DROPPED\]", report)
        self.assertIn(f"the tracer discarded {dropped}", said)

    def test_stacks(self):
        events, _, report = self.compare(path := self.record("options/stacktrace=1"))
        stacks = [event["fields"] for event in events if event["name"] == "ftrace:kernel_stack"]
        self.assertEqual(len(stacks), report.count(": kernel_stack:"))
        frames = re.findall(r"^=> (?:(\S+) \()?([0-9a-f]+)", self.trace_cmd("report", path), re.MULTILINE)
        self.assertGreater(len(frames), 1000)
        self.assertEqual(
            [address for stack in stacks for address in stack["caller"]], [int(at, 16) for _, at in frames]
        )
        names = [name for stack in stacks for name in stack.get("caller_symbols", [])]
        self.assertEqual(
            {name for name in names if "sched" in name}, {name for name, _ in frames if "sched" in name}
        )
