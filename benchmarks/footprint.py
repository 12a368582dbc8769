"""What the watchdog costs while it waits, beside tini."""

import asyncio
import re

from benchmarks import processes
from benchmarks.bench import Bench, Row

_WAIT_SECONDS = 10


def _cpu_ticks_and_wakeups(process: processes.Process) -> tuple[int, int]:
    user, system = process.read("stat").rpartition(")")[2].split()[11:13]
    return int(user) + int(system), sum(map(int, re.findall(r"ctxt_switches:\s*(\d+)", process.read("status"))))


def _peak_resident_kib(process: processes.Process) -> int:
    return int(re.findall(r"VmHWM:\s*(\d+)", process.read("status"))[0])


async def measure(bench: Bench) -> list[Row]:
    name = await bench.run(f"exec sleep {_WAIT_SECONDS + 5}")
    by_name = {process.name: process for process in await processes.find(bench.mark(name), "sleep", count=1)}
    pair = by_name["watchdog"], by_name["tini"]
    before = [_cpu_ticks_and_wakeups(process) for process in pair]
    await asyncio.sleep(_WAIT_SECONDS)
    after = [_cpu_ticks_and_wakeups(process) for process in pair]
    watchdog_kib, tini_kib = map(_peak_resident_kib, pair)
    watchdog, tini = (f"{a[0] - b[0]} ticks, {a[1] - b[1]} wake-ups" for b, a in zip(before, after, strict=True))
    await bench.when(f"agentrun/{name}", "condition=Finished")
    return [
        Row("Watchdog's peak memory", f"{watchdog_kib} KiB", f"tini: {tini_kib} KiB", "1,024 KiB", watchdog_kib < 1024),
        Row(
            f"Watchdog's CPU in {_WAIT_SECONDS} s of waiting", watchdog, f"tini: {tini}", "none", before[0] == after[0]
        ),
    ]
