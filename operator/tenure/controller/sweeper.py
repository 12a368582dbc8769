"""Reaps the pods and claims of runs that are gone. Their locks are the business of `locks`.

The queue starts only after a full listing, the cache holds only what tenure made, and every deletion is by UID.
"""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from tenure.api import names
from tenure.api.meta import RunRef
from tenure.controller.apply import Applier
from tenure.controller.clock import Clock
from tenure.controller.metrics import Metrics
from tenure.kube.client import ConflictError
from tenure.kube.resources import RUNS
from tenure.lifecycle.actions import DeleteClaim, ReleasePod
from tenure.lifecycle.orphans import sweep


@dataclass(frozen=True)
class Sweeper:
    applier: Applier
    metrics: Metrics
    clock: Clock

    async def sweep(self, ref: RunRef) -> datetime | None:
        """For a run that the cache does not have."""
        cache = self.applier.cache
        pods, claims = cache.pods_of(ref), cache.claims_of(ref)
        if not pods and not claims:
            return None
        # The cache may simply not have seen the run yet.
        raw = await self.applier.client.get(RUNS, ref.namespace, ref.name) if ref.name else None
        metadata = raw["metadata"] if raw else {}
        if metadata.get("uid") == ref.uid:
            return None
        if metadata.get("annotations", {}).get(names.FIRST_UID_ANNOTATION) == ref.uid:
            claims = []  # The run was restored, and its work is kept for as long as the copy exists.

        decision = sweep(self.clock(), pods, claims, cache.ledger_of(ref.namespace).holder(ref.uid) is not None)
        for action in decision.actions:
            with suppress(ConflictError):
                await self.applier.perform(action)
            # A pod kept for its logs and a claim that has expired were both left on purpose.
            if isinstance(action, ReleasePod):
                self.metrics.orphans.labels("Pod").inc()
            elif isinstance(action, DeleteClaim) and not action.claim.expires_at:
                self.metrics.orphans.labels("Claim").inc()
        return decision.wake_at
