"""A private LTTng session daemon, and a relay daemon on loopback.

with Lttng(folder) as lttng:
    lttng.session("s", "--output", trace, events="app:*")
    lttng.trace(program, "1000")
    lttng.control("destroy", "s")
"""

import os
import shutil
import socket
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from unittest import SkipTest

Word = str | Path

LOSSLESS = ("--subbuf-size=1M", "--num-subbuf=8", "--blocking-timeout=inf")

# Root's daemon ignores LTTNG_HOME, so it gets run and shared-memory folders of its own.
_HIDE_SYSTEM_DAEMON = 'mount -t tmpfs none /run && mount -t tmpfs none /dev/shm && echo && exec "$@" >&2'


def wait_until(is_ready: Callable[[], bool], what: str, seconds: float = 60) -> None:
    deadline = time.monotonic() + seconds
    while not is_ready():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.02)


def build_traced(sources: Sequence[Path], program: Path, *flags: str) -> Path:
    """Compiles a program that has LTTng-UST tracepoints. Its provider's header lies beside the first source."""
    libraries = ["-llttng-ust", "-ldl", "-lpthread"]
    subprocess.run(["cc", *flags, "-I", sources[0].parent, "-o", program, *sources, *libraries], check=True)
    return program


def _free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@dataclass(frozen=True)
class Relay:
    process: subprocess.Popen[bytes]
    control_port: int
    data_port: int
    live_port: int
    output: Path

    @property
    def create_options(self) -> list[str]:
        """What `lttng create` needs to send a session here."""
        return [
            f"--ctrl-url=tcp://127.0.0.1:{self.control_port}",
            f"--data-url=tcp://127.0.0.1:{self.data_port}",
        ]

    def live_url(self, session: str) -> str:
        return f"net://127.0.0.1:{self.live_port}/host/{socket.gethostname()}/{session}"


class Lttng:
    """Several may run at once. Leaving the `with` block ends every process that this object started."""

    def __init__(self, home: Path) -> None:
        self.home = Path(home)
        self.environment = {
            **os.environ,
            "LTTNG_HOME": str(home),
            "LTTNG_UST_ALLOW_BLOCKING": "1",
            "LTTNG_UST_REGISTER_TIMEOUT": "60000",
        }
        self.prefix: list[Word] = []  # Before a command, it runs that where this daemon is seen.
        self._processes: list[subprocess.Popen[bytes]] = []

    def __enter__(self) -> "Lttng":
        if not shutil.which("lttng-sessiond"):
            raise SkipTest("lttng-tools is not installed")
        self.home.mkdir(parents=True, exist_ok=True)
        try:
            self._start_daemon()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        while self._processes:
            process = self._processes.pop()
            process.terminate()
            try:
                process.communicate(timeout=20)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()

    def _start_daemon(self) -> None:
        command = ["lttng-sessiond", "--no-kernel", "--quiet"]
        if os.geteuid() == 0:
            command = ["unshare", "--mount", "sh", "-c", _HIDE_SYSTEM_DAEMON, "sh", *command]
        daemon = subprocess.Popen(command, env=self.environment, stdout=subprocess.PIPE)
        self._processes.append(daemon)
        if os.geteuid() == 0:
            if not (daemon.stdout and daemon.stdout.readline()):
                raise SkipTest("root needs a mount namespace to run a private LTTng daemon")
            self.prefix = ["nsenter", f"--target={daemon.pid}", "--mount", "--root", f"--wd={self.home}"]
        wait_until(lambda: self._call("list").returncode == 0, "lttng-sessiond")

    def _call(self, *words: Word) -> subprocess.CompletedProcess[str]:
        command = [*self.prefix, "lttng", "--no-sessiond", *words]
        return subprocess.run(command, env=self.environment, capture_output=True, text=True, check=False)

    def control(self, *words: Word) -> str:
        """Runs `lttng WORDS`, and returns what it printed."""
        done = self._call(*words)
        if done.returncode:
            raise RuntimeError(f"lttng {' '.join(map(str, words))}: {done.stderr}")
        return done.stdout

    def session(
        self,
        name: str,
        *create: Word,
        events: str,
        channel: Sequence[str] = LOSSLESS,
        contexts: Sequence[str] = (),
    ) -> None:
        """Creates and starts a session of one channel. `create` and `channel` are the options of each."""
        where = ["--userspace", f"--session={name}"]
        self.control("create", name, *create)
        self.control("enable-channel", *where, *channel, "channel")
        self.control("enable-event", *where, "--channel=channel", events)
        if contexts:
            self.control("add-context", *where, "--channel=channel", *(f"--type={each}" for each in contexts))
        self.control("start", name)

    def start(
        self, *command: Word, variables: Sequence[str] = (), stdin: int | None = None
    ) -> subprocess.Popen[bytes]:
        """Starts a program where this daemon can trace it, with further NAME=VALUE variables."""
        process = subprocess.Popen(
            [*self.prefix, "env", *variables, *command], env=self.environment, cwd=self.home, stdin=stdin
        )
        self._processes.append(process)
        return process

    def trace(self, *command: Word, variables: Sequence[str] = ()) -> None:
        """As start(), and waits for the program to succeed."""
        process = self.start(*command, variables=variables)
        if process.wait():
            raise subprocess.CalledProcessError(process.returncode, command)

    def relay(self) -> Relay:
        """Starts a relay daemon on three free ports of loopback. Another program may take one of them first."""
        for _ in range(5):
            relay = self._try_relay(_free_ports(3))
            if relay.process.poll() is None:
                return relay
        raise RuntimeError("lttng-relayd does not start")

    def _try_relay(self, ports: Sequence[int]) -> Relay:
        output = self.home / f"relay-{ports[0]}"
        urls = [f"-{letter}tcp://127.0.0.1:{port}" for letter, port in zip("CDL", ports, strict=True)]
        process = self.start("lttng-relayd", *urls, "-o", output)
        wait_until(lambda: process.poll() is not None or all(map(_listens, ports)), "lttng-relayd")
        return Relay(process, ports[0], ports[1], ports[2], output)
