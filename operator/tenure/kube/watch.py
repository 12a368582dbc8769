"""Keeping a store current without kopf."""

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
    """In every namespace of the client's scope. One that cannot be read holds up no other."""
    await asyncio.gather(*(_follow(client, resource, store, each) for each in client.scope.places_of(resource)))


async def _follow(client: Client, resource: Resource, store: Store[Any], namespace: str) -> None:
    complaint = None
    while True:
        try:
            version = await store.reconcile_with(client.pages(resource, namespace), namespace)
            complaint = None
            async for event in client.events(resource, str(version), _ROUND_SECONDS, namespace):
                metadata = event["object"]["metadata"]
                if event["type"] == "DELETED":
                    store.drop(metadata["uid"], int(metadata["resourceVersion"]))
                else:
                    store.put(event["object"])
        except ApiError as error:
            if str(error) != complaint:
                complaint = str(error)
                log.warning("A watch failed", extra={"resource": resource.plural, "error": complaint})
            await asyncio.sleep(_RETRY_SECONDS)
