"""The attempts that may use the gateway right now, and cutting off the calls of one that no longer may.

It goes by the run and by the pod, so an attempt is seen to be over even while the controller is down.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from http import HTTPStatus

from tenure.api.config import GatewayConfig
from tenure.api.meta import RunRef
from tenure.api.model import Json
from tenure.api.reasons import Reason
from tenure.api.run import DesiredState
from tenure.api.settings import Settings
from tenure.api.status import Sandbox
from tenure.gateway.allowance import Allowance
from tenure.gateway.clock import Clock
from tenure.gateway.conversations import Conversations
from tenure.gateway.errors import RefusedError, over_budget
from tenure.journal.interface import Head
from tenure.kube.client import Client
from tenure.kube.resources import PODS, RUNS, RUNS_WITH_PODS
from tenure.kube.reviews import PodIdentity
from tenure.kube.store import Store
from tenure.kube.watch import follow_forever
from tenure.lifecycle.snapshot import Run
from tenure.sandbox.observed import Pod
from tenure.sandbox.terms import KUBELET_ROUNDING

# A refusal that ends an attempt is held this long for the stop, so that the agent does not fail of it first.
_STOP_PATIENCE_SECONDS = 5


@dataclass(frozen=True, slots=True)
class _AtWork:
    run: Run
    settings: Settings
    sandbox: Sandbox


class Attempt:
    def __init__(self, seen: _AtWork, config: GatewayConfig, clock: Clock) -> None:
        self.run, self.settings, self.number = seen.run.ref, seen.settings, seen.sandbox.attempt
        self.budget = seen.run.controls.budget
        self.head: Head | None = None
        self.allowance = Allowance(config)
        self.conversations = Conversations()
        self.line = asyncio.Lock()  # of the calls that wait for budget
        self.changed = asyncio.Event()  # set when one of those may now go
        self._clock = clock
        self._ended: RefusedError | None = None
        # It is calling, so it has started by now at the latest.
        self._lease_ends_at = clock() + seen.sandbox.lease
        self._calls: set[asyncio.Timeout] = set()

    def refusal(self) -> RefusedError | None:
        if self._ended:
            return self._ended.again()
        return _over("its lease has run out") if self._clock() >= self._lease_ends_at else None

    @asynccontextmanager
    async def call(self) -> AsyncIterator[None]:
        """Cuts what is inside off at timeouts.call, with a TimeoutError, or when the attempt ends."""
        if refusal := self.refusal():
            raise refusal
        try:
            async with asyncio.timeout(self.settings.timeouts.call.total_seconds()) as timeout:
                self._calls.add(timeout)
                self._shorten(timeout)
                try:
                    yield
                finally:
                    self._calls.remove(timeout)
        except TimeoutError as error:
            raise self.refusal() or error from None

    async def await_stop(self) -> None:
        """Inside `call`, which the stop cuts off. Returns if none comes, or the budget changes first."""
        budget = self.budget
        with suppress(TimeoutError):
            async with asyncio.timeout(_STOP_PATIENCE_SECONDS):
                while self.budget == budget:
                    self.changed.clear()
                    await self.changed.wait()

    def update(self, seen: _AtWork | None, pod: Pod | None) -> None:
        self._ended = _why_over(seen, pod)
        if seen:
            journal = seen.run.journal
            self.budget = seen.run.controls.budget
            self.head = Head(journal.head.seq, journal.head.hash) if journal and journal.head else None
            if started_at := seen.sandbox.started_at or (pod.started_at if pod else None):
                self._lease_ends_at = min(self._lease_ends_at, started_at + KUBELET_ROUNDING + seen.sandbox.lease)
        self.changed.set()
        for timeout in self._calls:
            self._shorten(timeout)

    def _shorten(self, timeout: asyncio.Timeout) -> None:
        # A little over, so that the clock agrees when the timer fires.
        left = 0.0 if self._ended else (self._lease_ends_at - self._clock()).total_seconds() + 0.005
        when = asyncio.get_running_loop().time() + left
        if not timeout.expired() and when < (timeout.when() or when):
            timeout.reschedule(when)


class Attempts:
    def __init__(self, client: Client, config: GatewayConfig, clock: Clock) -> None:
        self._client = client
        self._config = config
        self._clock = clock
        self._by_pod: dict[str, Attempt] = {}
        self.runs = Store[_AtWork](_read_run, _pod_uid, lambda seen: self._refresh(_pod_uid(seen)))
        self.pods = Store[Pod](Pod.of, lambda pod: pod.meta.uid, lambda pod: self._refresh(pod.meta.uid))

    async def follow_forever(self) -> None:
        await asyncio.gather(
            follow_forever(self._client, RUNS_WITH_PODS, self.runs), follow_forever(self._client, PODS, self.pods)
        )

    def get(self, pod_uid: str) -> Attempt | None:
        return self._by_pod.get(pod_uid)

    async def of(self, caller: PodIdentity) -> Attempt:
        """A pod's labels merely lead to a run. Its status, which tenure alone writes, has the last word."""
        if not (self.runs.group(caller.uid) and self.pods.get(caller.uid)):
            await self._catch_up(caller)
        seen = next(iter(self.runs.group(caller.uid)), None)
        if seen is None or seen.run.meta.namespace != caller.namespace or not self.pods.get(caller.uid):
            raise _over(f'pod "{caller.name}" is not the live attempt of a run')
        if caller.uid not in self._by_pod:
            self._by_pod[caller.uid] = Attempt(seen, self._config, self._clock)
            self._refresh(caller.uid)
        return self._by_pod[caller.uid]

    async def _catch_up(self, caller: PodIdentity) -> None:
        pod = await self._client.get(PODS, caller.namespace, caller.name)
        owner = RunRef.of_owner(pod) if pod and pod["metadata"]["uid"] == caller.uid else None
        if pod and owner and owner.name and (run := await self._client.get(RUNS, owner.namespace, owner.name)):
            self.pods.put(pod)
            self.runs.put(run)

    def _refresh(self, pod_uid: str) -> None:
        if attempt := self._by_pod.get(pod_uid):
            seen = next(iter(self.runs.group(pod_uid)), None)
            attempt.update(seen, self.pods.get(pod_uid))
            if seen is None:
                del self._by_pod[pod_uid]


def _read_run(raw: Json) -> _AtWork | None:
    run = Run.of(raw)
    status = run.status
    if status.live and status.resolved and not status.live_hook and not run.is_copy:
        return _AtWork(run, status.resolved, status.live)
    return None


def _pod_uid(seen: _AtWork) -> str:
    return seen.sandbox.pod_uid


def _why_over(seen: _AtWork | None, pod: Pod | None) -> RefusedError | None:
    if seen is None:
        return _over("its attempt has ended")
    if stop := seen.sandbox.stop:
        if stop.reason in (Reason.BUDGET_EXCEEDED, Reason.WAITING_FOR_BUDGET):
            return over_budget(stop.message)
        if stop.reason in (Reason.POLICY_VIOLATION, Reason.STUCK_LOOP):
            return RefusedError(HTTPStatus.FORBIDDEN, stop.message, stop.reason)
        return _over(f"its attempt was told to stop ({stop.message})")
    if seen.run.meta.deleting:
        return _over("its run was deleted")
    if seen.run.controls.desired_state is not DesiredState.RUNNING:
        return _over(f"its run was {seen.run.controls.desired_state.lower()}")
    if pod is None or pod.exit or pod.meta.deleting:
        return _over("its pod has ended")
    return None


def _over(why: str) -> RefusedError:
    return RefusedError(HTTPStatus.UNAUTHORIZED, f"this credential is no longer good: {why}", "AttemptEnded")
