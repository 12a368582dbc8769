"""The drain, on the gateway's own server, with a handler that ends when the test says so."""

import asyncio
from types import SimpleNamespace

import aiohttp
import pytest
from aiohttp import web

from tenure.gateway.drain import Drain
from tenure.gateway.server import serving


@pytest.fixture
async def site():
    go = asyncio.Event()

    async def slow(request):
        response = web.StreamResponse()
        await response.prepare(request)
        await go.wait()
        await response.write_eof(b"all of it")
        return response

    async def quick(_):
        return web.Response()

    app = web.Application()
    app.add_routes([web.get("/slow", slow), web.get("/quick", quick)])
    drain = Drain(app)
    async with serving(app, "127.0.0.1", 0) as port, aiohttp.ClientSession(f"http://127.0.0.1:{port}") as http:
        yield SimpleNamespace(drain=drain, http=http, go=go)
        go.set()


async def test_it_waits_for_a_stream_and_serves_latecomers_on_connections_that_it_closes(site):
    assert "Connection" not in (await site.http.get("/quick")).headers
    stream = await site.http.get("/slow")
    finishing = asyncio.create_task(site.drain.finish(0, 60))
    for _ in range(3):
        late = await site.http.get("/quick")
        assert (late.status, late.headers["Connection"], finishing.done()) == (200, "close", False)
    site.go.set()
    assert await stream.read() == b"all of it"
    await asyncio.wait_for(finishing, 30)


async def test_it_pauses_even_when_idle(site):
    finishing = asyncio.create_task(site.drain.finish(60, 0))
    assert ((await site.http.get("/quick")).status, finishing.done()) == (200, False)
    finishing.cancel()


async def test_it_does_not_wait_for_an_agent_that_has_hung_up(site, caplog):
    (await site.http.get("/slow")).close()
    await site.drain.finish(0, 30)
    assert "ran out of time" not in caplog.text


async def test_it_gives_up_at_its_limit(site, caplog):
    async with site.http.get("/slow"):
        await site.drain.finish(0, 0.01)
    assert "ran out of time" in caplog.text
