"""Starting, which is most of what a command spends on a small trace."""

from bench.harness import Bench, Command, Peer, ignore, text

RUNS = 200
EVENTS = 10


def run(bench: Bench) -> None:
    trace = bench.trace("firmware", EVENTS)
    floor = Command("true", ["true"], ignore)
    ours = Command("runnel", bench.runnel("count", trace), text)
    peers = [Peer(command, target=1) for command in bench.further_peers("start", text, trace=trace)]
    least, cost, *others = bench.measure(floor, ours, *(peer.command for peer in peers), runs=RUNS)
    bench.agree("start-up", str(EVENTS), cost.answer, *(other.answer for other in others))
    unit = f"ms (a program that does nothing takes {1000 * least.wall:.2f})"
    bench.figure(f"start-up: counting {EVENTS} events", 1000 * cost.wall, unit)
    for peer, other in zip(peers, others, strict=True):
        bench.ratio(f"start-up, against {peer.command.name}", cost.wall, other.wall, peer.target)
