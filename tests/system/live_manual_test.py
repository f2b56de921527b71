"""The examples of docs/recording.md and docs/streaming.md, typed into a shell. Each section has a test."""

import doctest
import os
import re
import signal
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

from lttng_daemon import Lttng, build_traced, wait_until
from recording import BUILD, RUNNEL, SECONDS, run
from streaming import METADATA, StreamingTest, append, packet

ROOT = Path(__file__).resolve().parents[2]
PRODUCERS = Path(__file__).parent / "producers"
COMPILE = (
    f"$RUNNEL_CC ${{RUNNEL_SANITIZE:+-fsanitize=$RUNNEL_SANITIZE}} -Wall -Werror"
    f" -I{ROOT}/include -I{ROOT}/runtime -L{BUILD} -Wl,-rpath,{BUILD}"
)
# The sections that manual_test.py runs, with the number of blocks in each.
TESTED_ELSEWHERE = {
    "test_recording_a_linux_program": 2,
    "test_every_function": 1,
    "test_choosing_events": 1,
    "test_a_generated_tracer": 1,
}


def examples():
    """The blocks of code, by the name of the test that the title of their section gives."""
    found = {}
    for page in ("recording.md", "streaming.md"):
        text = (ROOT / "docs" / page).read_text()
        for title, code in re.findall(r"^#+ ([^\n]*)|^```\w*\n(.*?)^```", text, re.M | re.S):
            if title:
                name = "test_" + re.sub(r"\W+", "_", title.lower())
            else:
                found.setdefault(name, []).append(code)
    return found


def steps(code):
    """Each command of a block, and the output that follows it."""
    return re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", code, re.M)


class Shell:
    """One bash, which ends at the first command that fails."""

    DONE = "(the command has ended)\n"

    def __init__(self, folder, lttng=None):
        self.log, self.typed, self.start = folder / ".log", 0, 0
        environment = dict(lttng.environment if lttng else os.environ)
        environment["PATH"] = f"{RUNNEL.parent}:{environment['PATH']}"
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [*(lttng.prefix if lttng else []), "bash", "-e"],
                env=environment,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                text=True,
                start_new_session=True,
            )
        self.type(f"cd {folder}")

    def close(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.communicate()

    @property
    def output(self):
        """What has been printed since the last line was typed."""
        return self.log.read_text()[self.start :].replace(self.DONE, "")

    def begin(self, line):
        self.typed += 1
        self.start = len(self.log.read_text())
        self.process.stdin.write(f"{line}\nstatus=$?; printf '{self.DONE}'; [ $status = 0 ]\n")
        self.process.stdin.flush()

    def await_fact(self, is_true, what):
        wait_until(lambda: self.process.poll() is not None or is_true(), what, SECONDS)
        assert self.process.poll() is None, self.log.read_text()

    def finish(self):
        self.await_fact(lambda: self.log.read_text().count(self.DONE) == self.typed, "the command to end")
        return self.output

    def type(self, line):
        self.begin(line)
        return self.finish()


class Manual(StreamingTest):
    def example(self):
        (code,) = examples()[self.id().rpartition(".")[2]]
        return code

    def shell(self, lttng=None):
        shell = Shell(self.work, lttng)
        self.addCleanup(shell.close)
        return shell

    def shell_beside_jobs(self):
        (self.work / "jobs").symlink_to(BUILD / "examples/recording/jobs")
        return self.shell()

    def shell_with_lttng(self):
        """Its `lttng` talks to a private daemon, and never starts another."""
        self.lttng = self.enterContext(Lttng(self.work / "lttng"))
        self.program = build_traced([PRODUCERS / "fields.c"], self.work / "fields", "-D_GNU_SOURCE")
        shell = self.shell(self.lttng)
        shell.type('lttng() { command lttng --no-sessiond "$@"; }')
        return shell

    def assert_shows(self, got, wanted):
        self.assertTrue(doctest.OutputChecker().check_output(wanted, got, doctest.ELLIPSIS), got)

    def count(self, name):
        return int(run(RUNNEL, "count", self.work / name).stdout)

    def test_every_example_is_run(self):
        found = examples()
        self.assertEqual({name: len(found.pop(name)) for name in TESTED_ELSEWHERE}, TESTED_ELSEWHERE)
        self.assertEqual([name for name in found if not hasattr(self, name)], [])

    def test_starting_a_recording(self):
        (self.work / "main.c").write_text(self.example())
        shell = self.shell()
        shell.type(f"runnel gen --runtime --prefix=jobs_ {ROOT}/examples/recording/tracer.yaml")
        shell.type(f"{COMPILE} main.c jobs.c -lrunnel-rt")
        self.assertEqual(shell.type("./a.out"), "")
        self.assertRegex(shell.type("runnel trace"), r'job_begin: .* id = 1, kind = "odd" }\n$')

    def test_snapshots_and_recovery(self):
        (start, _), snapshot, (kill, _), recover = steps(self.example())
        shell = self.shell_beside_jobs()
        shell.type(start)
        probe = (RUNNEL, "recover", "--force", self.work / "rings", "-w", self.work / "probe")
        shell.await_fact(lambda: re.match("recovered [1-9]", run(*probe).stderr), "the first events")
        self.assert_shows(shell.type(snapshot[0]), snapshot[1])
        shell.type(f"{kill}; wait $! || true")
        self.assert_shows(shell.type(recover[0]), recover[1])
        self.assertGreater(min(self.count("now"), self.count("last")), 0)

    def test_over_udp(self):
        (receive, greeting), *others = steps(self.example())
        shell, shown = self.shell_beside_jobs(), "udp://127.0.0.1:5400"
        self.assertIn(shown, receive)
        shell.type(receive.replace(":5400", ":0"))
        shell.await_fact(lambda: re.search("listening on .*\n", shell.output), "the address")
        address = shell.output.split()[-1]
        self.assertEqual(shell.output, greeting.replace(shown, address))
        for command, wanted in others:
            self.assert_shows(shell.type(command.replace(shown, address)), wanted)

    def test_stopping(self):
        command, wanted = self.example().removeprefix("$ ").replace("^C", "").split("\n", 1)
        append(self.work / "out/metadata", METADATA)
        for stream in range(4):
            packets = [
                packet(i, range(10 * i, 10 * i + 10), stream, discarded=31 * (stream == 2 and i > 9))
                for i in range(128)
            ]
            append(self.work / f"out/stream-{stream}", b"".join(packets))
        shell = self.shell()
        shell.type(f"{command} &")
        shell.await_fact(lambda: shell.output.count(" step: ") == 5120, "the events")
        got = shell.type("kill -INT $!; wait $!")
        self.assert_shows("...\n" + got, wanted)

    def test_folders(self):
        shell = self.shell_with_lttng()
        shell.type(f"lttng create s --output={self.work}/out; mkdir -p out")
        channel, rotation = examples()["test_folders"]
        shell.type(channel.strip())
        shell.type("lttng enable-event --userspace --channel=channel0 app:empty && lttng start")
        self.lttng.trace(self.program, "3", "3")
        shell.type(rotation.strip())
        self.assertEqual(shell.type("runnel --follow --limit=3 out").count("app:empty"), 3)

    def test_lttng_live(self):
        shell = self.shell_with_lttng()
        relay = self.lttng.relay()
        set_up, session = examples()["test_lttng_live"]
        for line in set_up.splitlines():
            shell.type(line.replace("localhost", f"127.0.0.1:{relay.control_port}:{relay.data_port}"))
        session = session.replace("localhost", f"127.0.0.1:{relay.live_port}")
        (listing, sessions), (viewing, events) = steps(session)
        self.assert_shows(shell.type(listing), sessions)
        self.assertIn(f"/host/{socket.gethostname()}/s (timer", shell.output)
        shell.begin(viewing)
        probe = (RUNNEL, f"net://127.0.0.1:{relay.live_port}")
        shell.await_fact(lambda: "1 client(s)" in run(*probe).stdout, "the viewer")
        self.lttng.trace(self.program, "3", "3")
        shell.await_fact(lambda: shell.output.count("app:empty") == 3, "the events")
        self.lttng.control("destroy", "s")
        self.assert_shows(shell.finish(), events)

    def test_from_c(self):
        (self.work / "main.c").write_text(self.example())
        append(self.work / "out/metadata", METADATA)
        shell = self.shell()
        shell.type(f"{COMPILE} main.c -lrunnel")
        shell.type("./a.out out &")
        append(self.work / "out/a", packet(0, [1, 2]))
        shell.await_fact(lambda: shell.output == "step\nstep\n", "the events")
        self.assertEqual(shell.type("kill -INT $!; wait $!"), "")
