"""Reaps what a run left when it went without its finalizer having a say."""

from contextlib import suppress
from dataclasses import dataclass

from tenure.api.meta import RunRef
from tenure.controller.apply import Applier
from tenure.kube.client import ConflictError
from tenure.kube.resources import RUNS
from tenure.lifecycle.teardown import reap_orphans


@dataclass(frozen=True)
class Sweeper:
    applier: Applier

    async def sweep(self, ref: RunRef) -> None:
        """For a run that the cache does not have."""
        pods = [pod for pod in self.applier.cache.pods.group(ref.uid) if pod.run.namespace == ref.namespace]
        actions = reap_orphans(pods)
        if not actions:
            return
        # The cache may simply not have seen the run yet.
        raw = await self.applier.client.get(RUNS, ref.namespace, ref.name) if ref.name else None
        if raw and raw["metadata"]["uid"] == ref.uid:
            return
        for action in actions:
            with suppress(ConflictError):
                await self.applier.perform(action)
