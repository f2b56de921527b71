"""Runs runnel and its peers side by side, checks that they agree, and prints ratios beside their targets."""

import argparse
import importlib
import sys
import tempfile
from pathlib import Path

from bench.harness import ROOT, Bench
from bench.harness.measure import CommandError

TOPICS = sorted(path.stem for path in Path(__file__).parent.glob("[a-z]*.py"))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    add = parser.add_argument
    add("topics", nargs="*", metavar="TOPIC", help=f"of {', '.join(TOPICS)}; by default all")
    add("--build", type=Path, default=ROOT / "build", metavar="DIR", help="an optimised build, with tests")
    add("--cache", type=Path, metavar="DIR", help="where recorded traces are kept; by default in the build")
    add("--events", type=int, default=5_000_000, metavar="N", help="in each trace; by default %(default)s")
    add("--runs", type=int, default=3, metavar="N", help="timed runs of each command; the best one counts")
    add(
        "--peer",
        nargs=3,
        action="append",
        default=[],
        metavar=("JOB", "NAME", "COMMAND"),
        help="a further peer, such as: --peer decode actf 'actf -q {ctf2}'",
    )
    add(
        "--input",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "PATH"),
        help="something that the benchmark cannot record, such as: --input kernel TRACE",
    )
    arguments = parser.parse_args()
    for topic in set(arguments.topics) - set(TOPICS):
        parser.error(f"no topic {topic!r}; there are {', '.join(TOPICS)}")
    if arguments.events < 1 or arguments.runs < 1:
        parser.error("--events and --runs must be positive")
    return arguments


def run_topic(name: str, bench: Bench) -> None:
    topic = importlib.import_module(f"bench.{name}")
    print(f"\n{name}: {(topic.__doc__ or '').partition(chr(10))[0]}", flush=True)
    try:
        topic.run(bench)
    except CommandError as error:
        bench.wrong.append(name)
        print(error, flush=True)


def main() -> int:
    arguments = parse_arguments()
    cache = (arguments.cache or arguments.build / "traces").resolve()
    cache.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache) as scratch:
        bench = Bench(arguments.build.resolve(), cache, Path(scratch), arguments.events, arguments.runs)
        bench.given_peers = arguments.peer
        bench.given_inputs = {name: Path(path).resolve() for name, path in arguments.input}
        for name in arguments.topics or TOPICS:
            run_topic(name, bench)
    for title, rows in (("Targets missed", bench.missed), ("Failed or disagreed", bench.wrong)):
        if rows:
            print(f"\n{title}:", *rows, sep="\n  ")
    return 1 if bench.wrong else 0


if __name__ == "__main__":
    sys.exit(main())
