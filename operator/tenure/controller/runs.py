"""One pass over one run: observe, decide, apply."""

import logging
from dataclasses import dataclass, field
from datetime import datetime

from tenure.api.meta import RunRef
from tenure.controller.apply import Applier, CreationRefusedError
from tenure.controller.events import Announcer
from tenure.controller.gather import Gatherer
from tenure.controller.metrics import Metrics
from tenure.controller.queue import backoff
from tenure.kube.client import ApiError, ConflictError, NotFoundError
from tenure.kube.resources import RUNS
from tenure.lifecycle.actions import Action
from tenure.lifecycle.decide import decide
from tenure.lifecycle.plan import Decision
from tenure.lifecycle.snapshot import Obstacle, Refusal, Run

log = logging.getLogger(__name__)


@dataclass
class Runs:
    gatherer: Gatherer
    applier: Applier
    announcer: Announcer
    metrics: Metrics
    _refusals: dict[RunRef, Refusal] = field(default_factory=dict)

    async def reconcile(self, run: Run) -> datetime | None:
        seen = await self.gatherer.gather(run, self._refusals.get(run.ref))
        decision = decide(seen)
        errors = [error for action in decision.actions if (error := await self._try(run, action))]
        if decision.status != run.status:
            await self._record(run, decision)
        if not errors:
            if decision.actions:
                self.forget(run.ref)
            return decision.wake_at

        refusal = self._refusals[run.ref] = self._refusal(errors[0], seen.refusal)
        # The first refusal is news for the decision, which may put it in the status or try another way.
        news = seen.refusal is None or seen.refusal.obstacle is not refusal.obstacle
        return seen.now if news else min(refusal.retry_at, decision.wake_at or refusal.retry_at)

    def forget(self, ref: RunRef) -> None:
        self._refusals.pop(ref, None)

    async def _try(self, run: Run, action: Action) -> ApiError | None:
        """One action's failure holds up neither the others nor the status."""
        try:
            await self.applier.perform(action)
        except (ConflictError, NotFoundError):
            pass  # The object has changed, and that change will queue the next pass.
        except ApiError as error:
            self.metrics.refusals.labels(type(action).__name__).inc()
            where = {"namespace": run.meta.namespace, "run": run.meta.name}
            log.warning("An action failed", extra=where | {"action": type(action).__name__, "error": str(error)})
            return error
        return None

    async def _record(self, run: Run, decision: Decision) -> None:
        try:
            await self.applier.write_status(run, decision.status)
        except (ConflictError, NotFoundError):
            # Catch up now, in case the watch is what has fallen behind.
            raw = await self.applier.client.get(RUNS, run.meta.namespace, run.meta.name)
            if raw and raw["metadata"]["uid"] == run.meta.uid:
                self.applier.cache.runs.put(raw)
            else:
                self.applier.cache.runs.drop(run.meta.uid)
            return
        self.metrics.count(run.status, decision)
        for event in decision.events:
            self.announcer.announce(run.ref, event)

    def _refusal(self, error: ApiError, earlier: Refusal | None) -> Refusal:
        obstacle = error.obstacle if isinstance(error, CreationRefusedError) else Obstacle.OTHER
        failures = earlier.failures + 1 if earlier else 1
        return Refusal(obstacle, str(error), self.gatherer.clock() + backoff(failures), failures)
