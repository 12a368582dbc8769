"""`python -m benchmarks [NAME...]` prints a Markdown table of figures. The machine should be idle.

All but `gateway`, `journal`, `replay` and `wake` need the cluster of `make up`.
"""

import argparse
import asyncio
import os
import platform
import sys

from benchmarks import expiry, footprint, gateway, handover, journal, postgres, replay, start, wake
from benchmarks.bench import Bench, Row

ON_CLUSTER = {
    "start": start.measure,
    "expiry": expiry.measure,
    "footprint": footprint.measure,
    "handover": handover.measure,
    "postgres": postgres.measure,
}
WITHOUT_CLUSTER = {
    "gateway": gateway.measure,
    "journal": journal.measure,
    "replay": replay.measure,
    "wake": wake.measure,
}
BENCHMARKS = [*ON_CLUSTER, *WITHOUT_CLUSTER]


async def measure(names: list[str], rounds: int) -> list[Row]:
    rows = []
    if on_cluster := [name for name in names if name in ON_CLUSTER]:
        async with Bench.open(rounds) as bench:
            for name in on_cluster:
                print(f"==> {name}", file=sys.stderr)
                rows += await ON_CLUSTER[name](bench)
    for name in names:
        if name in WITHOUT_CLUSTER:
            print(f"==> {name}", file=sys.stderr)
            rows += await WITHOUT_CLUSTER[name]()
    return rows


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(BENCHMARKS)}; all by default")
    parser.add_argument("--rounds", type=int, default=20, help="of each benchmark on the cluster")
    options = parser.parse_args()
    if unknown := set(options.names) - set(BENCHMARKS):
        parser.error(f"no such benchmark: {', '.join(unknown)}")
    names = options.names or BENCHMARKS
    rows = asyncio.run(measure(names, options.rounds))

    rounds = f", {options.rounds} rounds on the cluster" if ON_CLUSTER.keys() & names else ""
    print(f"{os.cpu_count()} {platform.machine()} cores{rounds}\n")
    print("| Measure | tenure | Peer | Target | Met |\n|---|---|---|---|---|")
    for row in rows:
        print(f"| {row.measure} | {row.tenure} | {row.peer} | {row.target} | {'yes' if row.met else 'no'} |")


main()
