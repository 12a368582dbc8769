"""Keeping a store current, for a program that does not run kopf."""

import asyncio
import logging
from typing import Any

from tenure.kube.client import ApiError, Client
from tenure.kube.resources import Resource
from tenure.kube.store import Store

log = logging.getLogger(__name__)

# Each round starts with a listing, so this also bounds how long a watch that fell silent goes unnoticed.
_ROUND_SECONDS = 120
_RETRY_SECONDS = 1


async def follow_forever(client: Client, resource: Resource, store: Store[Any]) -> None:
    while True:
        try:
            version = await store.reconcile_with(client.pages(resource))
            async for event in client.events(resource, str(version), _ROUND_SECONDS):
                metadata = event["object"]["metadata"]
                if event["type"] == "DELETED":
                    store.drop(metadata["uid"], int(metadata["resourceVersion"]))
                else:
                    store.put(event["object"])
        except ApiError as error:
            log.warning("A watch failed", extra={"resource": resource.plural, "error": str(error)})
            await asyncio.sleep(_RETRY_SECONDS)
