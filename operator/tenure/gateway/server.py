"""Puts the gateway together: each group of routes with the check that guards it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web

from tenure.gateway.artifacts import ArtifactKeeper
from tenure.gateway.clock import Clock
from tenure.gateway.couriers import Couriers
from tenure.gateway.errors import in_words
from tenure.gateway.history import History
from tenure.gateway.readers import Readers
from tenure.gateway.uploads import Uploads
from tenure.journal.interface import Journal
from tenure.kube.client import Client

# aiohttp waits this long twice, and the pod has 10s.
_SHUTDOWN_SECONDS = 3


def application(
    client: Client, journal: Journal, clock: Clock, *, home: str, artifacts_max_bytes: int
) -> web.Application:
    app = web.Application(middlewares=[in_words])
    app.add_routes([web.get("/healthz", _alive)])
    app.add_routes(History(journal, Readers(client, home, clock)).routes())
    app.add_routes(Uploads(ArtifactKeeper(journal, clock), Couriers(client, artifacts_max_bytes, clock)).routes())
    return app


@asynccontextmanager
async def serving(app: web.Application, host: str | None, port: int) -> AsyncIterator[web.AppRunner]:
    # Limits are checked against Content-Length, which a compressed body would make a lie.
    runner = web.AppRunner(app, access_log=None, auto_decompress=False, shutdown_timeout=_SHUTDOWN_SECONDS)
    await runner.setup()
    try:
        await web.TCPSite(runner, host, port).start()
        yield runner
    finally:
        await runner.cleanup()


async def _alive(_: web.Request) -> web.Response:
    """Asks nothing of the journal: a restart would not mend it, and an unready pod could not say what is wrong."""
    return web.Response(text="ok\n")
