"""The `tenure-controller` program."""

import argparse
import asyncio
import platform
from pathlib import Path

from tenure.controller.clock import wall_clock
from tenure.controller.controller import Controller
from tenure.controller.endpoints import serving
from tenure.controller.handlers import watch
from tenure.logs import log_as_json
from tenure.kube.client import Client
from tenure.sandbox.watchdog import PROGRAMS, Programs

_KUBERNETES_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


def main() -> None:
    parser = argparse.ArgumentParser("tenure-controller", formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--namespace", default="tenure-system", help="tenure's own namespace, for the lock ledgers")
    parser.add_argument("--host", help="address for metrics and probes; unset means all")
    parser.add_argument("--port", type=int, default=8080, help="port for metrics and probes")
    parser.add_argument(
        "--log-level", choices=["debug", "info", "warning", "error"], default="info", help="what to log"
    )
    parser.add_argument(
        "--programs", type=Path, default="/usr/local/lib/tenure", help="folder of tini and the watchdog"
    )
    options = parser.parse_args()
    try:
        programs = Programs.of({name: (options.programs / name).read_bytes() for name in PROGRAMS})
    except OSError as error:
        parser.error(f"cannot read {error.filename}: {error.strerror}; set --programs")
    log_as_json(options.log_level)
    asyncio.run(_run(programs, options.namespace, options.host, options.port))


async def _run(programs: Programs, home: str, host: str | None, port: int) -> None:
    architecture = _KUBERNETES_ARCHITECTURES.get(platform.machine(), platform.machine())
    async with Client.connect() as client:
        controller = Controller(client, home, programs, architecture, wall_clock)
        async with serving(controller, host, port), asyncio.TaskGroup() as tasks:
            await controller.start()
            chores = [
                tasks.create_task(controller.relist_forever()),
                tasks.create_task(controller.announcer.post_forever()),
            ]
            await watch(controller.cache, on_exit=controller.queue.stop)
            for chore in chores:
                chore.cancel()
