"""Leader election on a Lease.

It saves work and makes nothing safe: a leader that was frozen goes on for a moment when it thaws.

No clock is compared with another. A candidate counts, by its own, for how long it has seen the Lease unchanged. The
leader counts from before it sent its last renewal, and for a shorter time, so it gives up first.
"""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from tenure.api.model import Json
from tenure.kube.client import ApiError, Client, ConflictError
from tenure.kube.resources import Resource

log = logging.getLogger(__name__)

LEASES = Resource("coordination.k8s.io", "v1", "leases")


class LeadershipLostError(Exception):
    pass


@dataclass(frozen=True)
class Timing:
    """In seconds. A dead leader is replaced within `duration` and two looks."""

    duration: int = 10
    give_up_after: float = 8
    look_every: float = 1
    request: float = 3


class Election:
    def __init__(self, client: Client, namespace: str, name: str, identity: str, timing: Timing | None = None) -> None:
        """No two live processes may have one identity. One that restarts takes its own Lease back at once."""
        self._client = client
        self._namespace = namespace
        self._name = name
        self._identity = identity
        self._timing = timing or Timing()
        self._now = asyncio.get_running_loop().time
        self._seen = ("", 0.0)  # the Lease's version, and since when
        self._complaint = ""

    async def lead(self, work: Callable[[], Coroutine[None, None, None]]) -> None:
        """Waits for the Lease, then does the work until cancelled. The Lease is released after the work has ended.

        Raises LeadershipLostError when the Lease is taken or cannot be renewed in time.
        """
        try:
            while (claimed_at := await self._try(leading=False)) is None:  # noqa: ASYNC110
                await asyncio.sleep(self._timing.look_every)
            log.info("Leading", extra={"identity": self._identity})
            async with asyncio.TaskGroup() as group:
                group.create_task(work())
                await self._renew_forever(claimed_at)
        except ExceptionGroup as errors:
            if len(errors.exceptions) == 1:
                raise errors.exceptions[0] from None
            raise
        except asyncio.CancelledError:
            await self._release()  # A candidate too, whose claim may have been stored without an answer.
            raise

    async def _renew_forever(self, claimed_at: float) -> None:
        patience = self._timing.give_up_after
        with suppress(TimeoutError):
            async with asyncio.timeout_at(claimed_at + patience) as limit:
                while True:
                    await asyncio.sleep(self._timing.look_every)
                    if (renewed_at := await self._try(leading=True)) is not None:
                        limit.reschedule(renewed_at + patience)
        raise LeadershipLostError(f"the Lease {self._name} was not renewed for {patience:g}s")

    async def _try(self, *, leading: bool) -> float | None:
        """Takes or renews the Lease, and returns a time from before that write."""
        began_at = self._now()
        try:
            async with asyncio.timeout(self._timing.request):
                lease = await self._read()
                holder = _holder(lease)
                if holder not in ("", self._identity):
                    if leading:
                        raise LeadershipLostError(f"the Lease {self._name} is now held by {holder}")
                    if not self._has_lapsed(lease):
                        return None
                await self._client.replace(LEASES, self._claimed(lease))
        except ConflictError:
            return None
        except (ApiError, TimeoutError) as error:
            if (complaint := str(error) or "the API server did not answer in time") != self._complaint:
                self._complaint = complaint
                log.warning("The Lease is out of reach", extra={"lease": self._name, "error": complaint})
            return None
        self._complaint = ""
        return began_at

    async def _read(self) -> Json:
        # Applied, because RBAC cannot hold a plain create to one name. Without a spec, that changes no holder.
        metadata = {"namespace": self._namespace, "name": self._name}
        blank = {"apiVersion": f"{LEASES.group}/{LEASES.version}", "kind": "Lease", "metadata": metadata}
        return await self._client.get(LEASES, self._namespace, self._name) or await self._client.apply(LEASES, blank)

    def _has_lapsed(self, lease: Json) -> bool:
        if (version := lease["metadata"]["resourceVersion"]) != self._seen[0]:
            self._seen = version, self._now()
        duration: int = lease["spec"].get("leaseDurationSeconds", self._timing.duration)
        return self._now() - self._seen[1] >= duration

    def _claimed(self, lease: Json) -> Json:
        """The times are for people, and make each renewal a new version."""
        spec, now = lease.get("spec", {}), datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        claim = {"holderIdentity": self._identity, "leaseDurationSeconds": self._timing.duration, "renewTime": now}
        if _holder(lease) != self._identity:
            claim |= {"acquireTime": now, "leaseTransitions": spec.get("leaseTransitions", -1) + 1}
        return lease | {"spec": spec | claim}

    async def _release(self) -> None:
        try:
            async with asyncio.timeout(self._timing.request):
                while True:
                    lease = await self._client.get(LEASES, self._namespace, self._name)
                    if lease is None or _holder(lease) != self._identity:
                        return
                    with suppress(ConflictError):  # a renewal that was cut off may still have been stored
                        await self._client.replace(LEASES, lease | {"spec": lease["spec"] | {"holderIdentity": ""}})
                        return
        except (ApiError, TimeoutError) as error:
            log.warning("The Lease is left to lapse", extra={"lease": self._name, "error": str(error)})


def _holder(lease: Json) -> str:
    return str(lease.get("spec", {}).get("holderIdentity", ""))
