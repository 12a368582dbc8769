"""`python -m benchmarks [NAME...]` prints a Markdown table of figures. It needs the cluster of `make up`, idle."""

import argparse
import asyncio
import os
import platform
import sys

from benchmarks import expiry, footprint, handover, journal, postgres, start
from benchmarks.bench import Bench, Row

BENCHMARKS = {
    "start": start.measure,
    "expiry": expiry.measure,
    "footprint": footprint.measure,
    "handover": handover.measure,
    "postgres": postgres.measure,
    "journal": journal.measure,
}


async def measure(names: list[str], rounds: int) -> list[Row]:
    rows = []
    async with Bench.open(rounds) as bench:
        for name in names:
            print(f"==> {name}", file=sys.stderr)
            rows += await BENCHMARKS[name](bench)
    return rows


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(BENCHMARKS)}; all by default")
    parser.add_argument("--rounds", type=int, default=20)
    options = parser.parse_args()
    if unknown := set(options.names) - set(BENCHMARKS):
        parser.error(f"no such benchmark: {', '.join(unknown)}")
    rows = asyncio.run(measure(options.names or list(BENCHMARKS), options.rounds))

    print(f"{options.rounds} rounds on {os.cpu_count()} {platform.machine()} cores\n")
    print("| Measure | tenure | Peer | Target | Met |\n|---|---|---|---|---|")
    for row in rows:
        print(f"| {row.measure} | {row.tenure} | {row.peer} | {row.target} | {'yes' if row.met else 'no'} |")


main()
