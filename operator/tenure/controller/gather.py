"""Observe: reads everything that a decision about one run depends on into a snapshot."""

from collections.abc import Mapping
from dataclasses import dataclass

from tenure.api.model import Json
from tenure.controller.bookkeeper import Bookkeeper
from tenure.controller.cache import Cache
from tenure.controller.clock import Clock
from tenure.controller.log_keeper import LogKeeper
from tenure.controller.scribe import Scribe
from tenure.kube.client import Client
from tenure.kube.resources import CLAIMS, PODS, Resource
from tenure.lifecycle.actions import Action
from tenure.lifecycle.pods import logs_to_save
from tenure.lifecycle.snapshot import Refusal, Run, Site, Snapshot
from tenure.sandbox.claim import Claim
from tenure.sandbox.observed import Pod


@dataclass(frozen=True)
class Gatherer:
    client: Client
    cache: Cache
    clock: Clock
    scribe: Scribe
    log_keeper: LogKeeper
    bookkeeper: Bookkeeper
    site: Site

    async def gather(self, run: Run, refusals: Mapping[type[Action], Refusal]) -> Snapshot:
        pods, claims = await self._pods(run), await self._claims(run)
        return Snapshot(
            now=self.clock(),
            run=run,
            pods=tuple(sorted(pods, key=lambda pod: pod.start_by)),
            warnings={each.pod_uid: each.note for pod in pods for each in self.cache.warnings.group(pod.meta.uid)},
            nodes_out_of_service=frozenset(self.cache.nodes_out_of_service),
            claims=tuple(claims),
            network_policies=tuple(self.cache.network_policies_of(run.ref)),
            ledger=self.cache.ledger_of(run.meta.namespace),
            logs=self.log_keeper.ask(run.ref, logs_to_save(run, pods)),
            receipt=self.scribe.receipts.get(run.meta.uid),
            standing=self.bookkeeper.standing(run.ref),
            last_reading_due=self.bookkeeper.owes_last_reading(run),
            refusals=refusals,
            site=self.site,
        )

    async def _pods(self, run: Run) -> list[Pod]:
        pods = self.cache.pods_of(run.ref)
        cached = {pod.meta.uid for pod in pods}
        for sandbox in run.status.sandboxes:
            if not sandbox.removed_at and sandbox.pod_uid not in cached:
                raw = await self._look_up(PODS, run, sandbox.pod_name, sandbox.pod_uid)
                pods += [Pod.of(raw)] if raw else []
        return pods

    async def _claims(self, run: Run) -> list[Claim]:
        claims, recorded = self.cache.claims_of(run.ref), run.status.workspace
        if recorded and not claims and not recorded.deleted_at and not run.status.settled:
            raw = await self._look_up(CLAIMS, run, recorded.claim_name, recorded.claim_uid)
            return [Claim.of(raw)] if raw else []
        return claims

    async def _look_up(self, resource: Resource, run: Run, name: str, uid: str) -> Json | None:
        # The cache can lag, and the watch loses an object whose label is removed, so ask before calling one missing.
        raw = None if run.is_copy else await self.client.get(resource, run.meta.namespace, name)
        return raw if raw and raw["metadata"]["uid"] == uid else None
