"""Observe: reads everything that a decision about one run depends on into a snapshot."""

from dataclasses import dataclass

from tenure.api.reasons import ConditionType
from tenure.api.status import Sandbox
from tenure.controller.cache import Cache
from tenure.controller.clock import Clock
from tenure.kube.client import Client
from tenure.kube.resources import PODS
from tenure.lifecycle.snapshot import Refusal, Run, Snapshot
from tenure.sandbox.observed import Pod


@dataclass(frozen=True)
class Gatherer:
    client: Client
    cache: Cache
    clock: Clock
    architecture: str

    async def gather(self, run: Run, refusal: Refusal | None) -> Snapshot:
        pods = {
            pod.meta.uid: pod for pod in self.cache.pods.group(run.meta.uid) if pod.run.namespace == run.ref.namespace
        }
        for sandbox in _expected(run):
            if sandbox.pod_uid not in pods and (pod := await self._look_up(run, sandbox)):
                pods[pod.meta.uid] = pod
        return Snapshot(
            now=self.clock(),
            run=run,
            pods=tuple(sorted(pods.values(), key=lambda pod: pod.start_by)),
            warnings={uid: warning.note for uid in pods for warning in self.cache.warnings.group(uid)},
            nodes_out_of_service=frozenset(self.cache.nodes_out_of_service),
            refusal=refusal,
            architecture=self.architecture,
        )

    async def _look_up(self, run: Run, sandbox: Sandbox) -> Pod | None:
        # The cache can lag, and the watch loses a pod whose label is removed, so ask before calling one missing.
        raw = await self.client.get(PODS, run.meta.namespace, sandbox.pod_name)
        return Pod.of(raw) if raw and raw["metadata"]["uid"] == sandbox.pod_uid else None


def _expected(run: Run) -> tuple[Sandbox, ...]:
    """The recorded pods that may still need something of us."""
    status = run.status
    cleaning = status.finished and not status.holds(ConditionType.CLEANED_UP)
    return status.attempts[-1:] if status.live_attempt or cleaning else ()
