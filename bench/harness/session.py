"""One run of the benchmark: its settings, its traces, and the rows that it prints."""

import shlex
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bench.harness import traces
from bench.harness.measure import Answer, Command, Cost, Word, ignore, measure, observe

ROOT = Path(__file__).resolve().parents[2]
WORKLOADS = ROOT / "bench/workloads"


@dataclass(frozen=True)
class Peer:
    """A command to compare with, and how many times faster than it runnel should be."""

    command: Command
    target: float | None = None


@dataclass
class Bench:
    build: Path  # The optimised build: runnel, the libraries and examples/NAME.
    cache: Path  # Holds the recorded traces, from run to run.
    scratch: Path  # Empty at the start of a run, and removed at its end.
    events: int
    runs: int
    given_peers: Sequence[tuple[str, str, str]] = ()
    given_inputs: dict[str, Path] = field(default_factory=dict)
    missed: list[str] = field(default_factory=list)
    wrong: list[str] = field(default_factory=list)

    def runnel(self, *words: Word) -> list[Word]:
        return [self.build / "runnel", *words]

    def folder(self) -> Path:
        """A new, empty folder."""
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def trace(self, name: str, events: int | None = None) -> Path:
        """One of TRACES, recorded on first use."""
        events = events or self.events
        trace = self.cache / f"{name}-{events}"
        if not trace.exists():
            traces.record(name, events, trace)
        return trace

    def twin(self, trace: Path) -> Path:
        """The data of a trace from trace(), under CTF 2 metadata."""
        twin = self.scratch / f"{trace.name}-ctf2"
        if not twin.exists():
            traces.link_data(trace, twin)
            with (twin / "metadata").open("wb") as metadata:
                subprocess.run(self.runnel("metadata", "--to", "ctf2", trace), stdout=metadata, check=True)
        return twin

    def further_peers(self, job: str, answer: Answer = ignore, **places: Path) -> list[Command]:
        """The commands given as `--peer JOB NAME COMMAND`, with each {place} filled in."""
        return [
            Command(name, [word.format(**places) for word in shlex.split(command)], answer)
            for peer_job, name, command in self.given_peers
            if peer_job == job
        ]

    def answer(self, command: Command) -> object:
        return observe(command)[0]

    def memory(self, row: str, command: Command, at_most: float) -> object:
        """Runs the command once, prints its peak memory, and returns its answer."""
        answer, peak = observe(command)
        self.figure(f"{row}, peak memory", peak, "MiB", at_most=at_most)
        return answer

    def measure(self, *commands: Command, runs: int | None = None) -> list[Cost]:
        """Runs the commands in turns and prints nothing."""
        return measure(commands, runs or self.runs)

    def agree(self, row: str, *answers: object) -> None:
        """Fails the benchmark unless the answers are equal."""
        if any(answer != answers[0] for answer in answers):
            self.wrong.append(row)
            print(f"{row}: THE ANSWERS DIFFER: {answers}", flush=True)

    def figure(
        self, row: str, value: float, unit: str, at_least: float | None = None, at_most: float | None = None
    ) -> None:
        """Prints one measured figure beside its target."""
        verdict = ""
        if at_least is not None or at_most is not None:
            met = (at_least is None or value >= at_least) and (at_most is None or value <= at_most)
            bounds = {"at least": at_least, "at most": at_most}
            target = ", ".join(f"{word} {bound:g}" for word, bound in bounds.items() if bound is not None)
            verdict = f"  [{target}: {'met' if met else 'MISSED'}]"
            if not met:
                self.missed.append(row)
        print(f"{row:<64} {value:>10.{2 if value < 1000 else 0}f} {unit}{verdict}", flush=True)

    def growth(self, row: str, small: Cost, large: Cost) -> None:
        """Prints how much longer a job took at ten times the size, which should be about ten times."""
        unit = f"times the time ({large.cpu:.3g} s against {small.cpu:.3g} s)"
        self.figure(row, large.cpu / small.cpu, unit, at_most=15)

    def ratio(self, row: str, ours: float, theirs: float, target: float | None = None) -> None:
        """Prints how many times faster runnel was, from two times in seconds."""
        unit = f"times ({ours:.3g} s against {theirs:.3g} s)"
        self.figure(row, theirs / max(ours, 1e-6), unit, at_least=target)

    def compare(self, row: str, ours: Command, *peers: Peer, wall: bool = False) -> list[Cost]:
        """Runs all side by side, checks their answers, and prints a ratio of CPU time for each peer.

        `wall` compares elapsed time, for jobs on several threads. Returns the costs, runnel's first.
        """
        costs = self.measure(ours, *(peer.command for peer in peers))
        self.agree(row, *(cost.answer for cost in costs if cost.answer is not None))
        seconds = [cost.wall if wall else cost.cpu for cost in costs]
        for peer, theirs in zip(peers, seconds[1:], strict=True):
            self.ratio(f"{row}, against {peer.command.name}", seconds[0], theirs, peer.target)
        self.figure(f"{row}, peak memory", costs[0].peak_mib, "MiB")
        return costs
