"""The route for what a namespace's runs have spent. It asks the journal alone, so it counts deleted runs too."""

from http import HTTPStatus

from aiohttp import web

from tenure.api.model import Json
from tenure.gateway.errors import RefusedError
from tenure.gateway.history import name_asked_for, summary
from tenure.gateway.readers import Readers
from tenure.journal.accounts import Accounts, Statement

MAX_RUNS = 10_000


class Usage:
    def __init__(self, accounts: Accounts, readers: Readers) -> None:
        self._accounts = accounts
        self._readers = readers

    def routes(self) -> list[web.RouteDef]:
        return [web.get("/v1/namespaces/{namespace}/usage", self._list, allow_head=False)]

    async def _list(self, request: web.Request) -> web.Response:
        namespace = request.match_info["namespace"]
        await self._readers.authorize(request, namespace)
        since = request.query.get("since", "0")
        if not (since.isascii() and since.isdecimal() and len(since) <= 15):
            raise RefusedError(HTTPStatus.BAD_REQUEST, "since must be a time in Unix milliseconds")
        found = await self._accounts.newest(namespace, name_asked_for(request), int(since), MAX_RUNS + 1)
        return web.json_response({"items": [_item(each) for each in found[:MAX_RUNS]], "cut": len(found) > MAX_RUNS})


def _item(statement: Statement) -> Json:
    spent, tally = statement.account.spent, statement.account.tally
    return summary(statement.chain) | {
        "turns": spent.turns,
        "toolCalls": tally.tool_calls,
        "tokens": spent.tokens,
        "inputTokens": tally.input_tokens,
        "cachedTokens": tally.cached_tokens,
        "outputTokens": tally.output_tokens,
        "reasoningTokens": tally.reasoning_tokens,
        "estimatedTokens": tally.estimated_tokens,
        "nanoUSD": spent.cost,
    }
