"""Joins the cache, the queue and the passes."""

import asyncio
import logging
from datetime import datetime

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, wait_exponential

from tenure.api.run import DesiredState
from tenure.controller.apply import Applier
from tenure.controller.cache import Cache, Key, Namespace
from tenure.controller.clock import Clock
from tenure.controller.events import Announcer
from tenure.controller.gather import Gatherer
from tenure.controller.metrics import Metrics
from tenure.controller.namespaces import Namespaces
from tenure.controller.queue import Lane, Queue
from tenure.controller.runs import Runs
from tenure.controller.sweeper import Sweeper
from tenure.kube.client import ApiError, Client, NotFoundError
from tenure.kube.resources import RUNS
from tenure.sandbox.watchdog import Programs

log = logging.getLogger(__name__)

_RELIST_SECONDS = 300
_LANE_WIDTH = 8


class Controller:
    def __init__(self, client: Client, programs: Programs, architecture: str, clock: Clock) -> None:
        self._client = client
        self.queue = Queue[Key](self._make_pass, self._lane_of, clock)
        self.cache = Cache(programs, self.queue.add)
        self.metrics = Metrics(self.cache, self.queue.__len__, clock)
        self.announcer = Announcer(client, clock)
        self._namespaces = Namespaces(client, self.cache, programs)
        applier = Applier(client, self.cache, self._namespaces)
        self._runs = Runs(Gatherer(client, self.cache, clock, architecture), applier, self.announcer, self.metrics)
        self._sweeper = Sweeper(applier)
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
                if not await self._client.serves(RUNS):
                    raise NotFoundError(404, "the AgentRun CRD is not installed")
                await self.cache.refresh(self._client)

    async def _make_pass(self, key: Key) -> datetime | None:
        with self.metrics.pass_time.time():
            if isinstance(key, Namespace):
                await self._namespaces.reconcile(key.name)
            elif (run := self.cache.runs.get(key.uid)) and run.ref == key:
                return await self._runs.reconcile(run)
            else:
                self._runs.forget(key)
                await self._sweeper.sweep(key)
        return None

    def _lane_of(self, key: Key) -> Lane:
        """Stops never queue behind starts, and no namespace queues behind another."""
        if isinstance(key, Namespace):
            return Lane(f"{key.name}/rest", _LANE_WIDTH)
        run = self.cache.runs.get(key.uid)
        if run is None or run.status.finished:
            return Lane(f"{key.namespace}/rest", _LANE_WIDTH)
        stopping = run.meta.deleting or run.controls.desired_state is not DesiredState.RUNNING
        return Lane(f"{key.namespace}/{'live' if stopping or run.status.live_attempt else 'starts'}", _LANE_WIDTH)


def _log_retry(state: RetryCallState) -> None:
    log.warning("Cannot list the cluster yet", extra={"error": str(state.outcome and state.outcome.exception())})
