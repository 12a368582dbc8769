"""Joins the cache, the queue and the passes."""

import asyncio
import logging
from datetime import datetime

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, wait_exponential

from tenure.api.run import DesiredState
from tenure.controller.apply import Applier
from tenure.controller.cache import Cache, Chore, Key, NamespaceKey
from tenure.controller.clock import Clock
from tenure.controller.events import Announcer
from tenure.controller.gather import Gatherer
from tenure.controller.locks import Locks
from tenure.controller.metrics import Metrics
from tenure.controller.namespaces import Namespaces
from tenure.controller.queue import Lane, Queue
from tenure.controller.refusals import Refusals
from tenure.controller.runs import Runs
from tenure.controller.sweeper import Sweeper
from tenure.kube.client import ApiError, Client, NotFoundError
from tenure.kube.resources import RUNS
from tenure.sandbox.watchdog import Programs

log = logging.getLogger(__name__)

_RELIST_SECONDS = 300
_LANE_WIDTH = 8


class Controller:
    def __init__(self, client: Client, home: str, programs: Programs, architecture: str, clock: Clock) -> None:
        self._client = client
        self._clock = clock
        self.queue = Queue[Key](self._make_pass, self._lane_of, clock)
        self.cache = Cache(programs, home, self.queue.add)
        self.metrics = Metrics(self.cache, self.queue.__len__, clock)
        self.announcer = Announcer(client, clock)
        self._namespaces = Namespaces(client, self.cache, programs)
        self._locks = Locks(client, self.cache, self.metrics, clock)
        self._refusals = Refusals()
        gatherer = Gatherer(client, self.cache, clock, architecture)
        applier = Applier(client, self.cache, self._namespaces)
        self._runs = Runs(gatherer, applier, self._refusals, self.announcer, self.metrics)
        self._sweeper = Sweeper(applier, self.metrics, clock)
        self.ready = False

    async def start(self) -> None:
        await self._list_everything()
        self.queue.start()
        self.ready = True
        log.info("Ready")

    async def relist_forever(self) -> None:
        while True:
            await asyncio.sleep(_RELIST_SECONDS)
            await self._list_everything()

    async def _list_everything(self) -> None:
        retrying = AsyncRetrying(
            retry=retry_if_exception_type(ApiError), wait=wait_exponential(0.1, max=10), before_sleep=_log_retry
        )
        async for attempt in retrying:
            with attempt:
                # kopf looks for each resource only once, at its start.
                for resource in (RUNS, self.cache.ledger_resource):
                    if not await self._client.serves(resource):
                        raise NotFoundError(404, f"the CRD {resource.plural}.{resource.group} is not installed")
                await self.cache.refresh(self._client)

    async def _make_pass(self, key: Key) -> datetime | None:
        with self.metrics.pass_time.time():
            if isinstance(key, NamespaceKey):
                return await self._do_chore(key.namespace, key.chore)
            if (run := self.cache.runs.get(key.uid)) and run.ref == key:
                return await self._runs.reconcile(run)
            self._refusals.forget(key)
            return await self._sweeper.sweep(key)

    async def _do_chore(self, namespace: str, chore: Chore) -> datetime | None:
        match chore:
            case Chore.LOCKS:
                return await self._locks.reconcile(namespace)
            case Chore.WATCHDOG:
                await self._namespaces.reconcile(namespace)
            case Chore.QUOTA:
                for ref in self._refusals.end_quota_backoff(namespace, self._clock()):
                    self.queue.add(ref)
        return None

    def _lane_of(self, key: Key) -> Lane:
        """Stops never queue behind starts or cleanup, and no namespace queues behind another."""
        if isinstance(key, NamespaceKey):
            return Lane(f"{key.namespace}/chores", _LANE_WIDTH)
        run = self.cache.runs.get(key.uid)
        if run is None or run.status.finished:
            return Lane(f"{key.namespace}/cleanup", _LANE_WIDTH)
        stopping = run.meta.deleting or run.controls.desired_state is not DesiredState.RUNNING
        return Lane(f"{key.namespace}/{'live' if stopping or run.status.live else 'starts'}", _LANE_WIDTH)


def _log_retry(state: RetryCallState) -> None:
    log.warning("Cannot list the cluster yet", extra={"error": str(state.outcome and state.outcome.exception())})
