"""A generated tracer against barectf's: instructions for each event, code size, and the time to generate."""

import re
import subprocess
from pathlib import Path

from bench.harness import WORKLOADS, Bench, Command, Peer, ignore

CONFIGURATION = WORKLOADS / "firmware.yaml"
CORTEX_M3 = ["arm-none-eabi-gcc", "-mcpu=cortex-m3", "-mthumb", "-Os"]
EVENTS = 200_000


def output(folder: Path, *words: str | Path) -> str:
    return subprocess.run(words, cwd=folder, check=True, capture_output=True, text=True).stdout


def instructions_outside_main(folder: Path, events: int) -> int:
    """The tracer, with the callbacks and the parts of libc that it calls."""
    output(
        folder, "valgrind", "--tool=callgrind", "--callgrind-out-file=counts", "./firmware", str(events), "1"
    )
    table = output(folder, "callgrind_annotate", "--threshold=100", "counts").replace(",", "")
    [total], [main] = (re.findall(rf"^ *(\d+) .*{name}", table, re.M) for name in ("TOTALS", r"\?:main \["))
    return int(total) - int(main)


def instructions_per_event(folder: Path) -> float:
    output(folder, "cc", "-O2", "-I.", WORKLOADS / "firmware.c", "barectf.c", "-o", "firmware")
    return (instructions_outside_main(folder, EVENTS) - instructions_outside_main(folder, 0)) / EVENTS


def events_as_text(folder: Path) -> int:
    """A hash of them."""
    output(folder, "./firmware", str(EVENTS // 10), "1", "trace")
    return hash(output(folder, "babeltrace2", "trace"))


def code_bytes(folder: Path) -> int:
    output(folder, *CORTEX_M3, "-c", "barectf.c")
    sections = output(folder, "arm-none-eabi-size", "-A", "barectf.o")
    return sum(map(int, re.findall(r"^\.(?:text|rodata)\S* +(\d+)", sections, re.M)))


def generator(name: str, program: str | Path, folder: Path) -> Command:
    (folder / "trace").mkdir()
    return Command(
        name, [program, "gen", "-c", folder, "-H", folder, "-m", folder / "trace", CONFIGURATION], ignore
    )


def run(bench: Bench) -> None:
    folders = bench.folder(), bench.folder()
    peer = Peer(generator("barectf", "barectf", folders[1]))
    bench.compare("tracer: generating", generator("runnel", bench.build / "runnel", folders[0]), peer)

    ours, theirs = map(instructions_per_event, folders)
    bench.agree("tracer: events", *map(events_as_text, folders))
    unit = f"of barectf's ({ours:.1f} against {theirs:.1f})"
    bench.figure("tracer: instructions for an event", ours / theirs, unit, at_most=0.5)

    ours, theirs = map(code_bytes, folders)
    unit = f"of barectf's ({ours} bytes against {theirs})"
    bench.figure("tracer: code on a Cortex-M3", ours / theirs, unit, at_most=1)
