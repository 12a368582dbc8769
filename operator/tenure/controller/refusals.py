"""Remembers which of a run's actions the API server refused, so that the next decision can take it into account."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import datetime
from http import HTTPStatus
from itertools import islice

from tenure.api.meta import RunRef
from tenure.controller.queue import backoff
from tenure.kube.client import ApiError
from tenure.lifecycle.actions import Action, CreateClaim, CreatePod
from tenure.lifecycle.snapshot import Obstacle, Refusal

_OBSTACLES = (
    (re.compile("exceeded quota|status unknown for quota"), Obstacle.QUOTA),
    (re.compile("is being terminated"), Obstacle.TERMINATING),
    (re.compile("not found|no PriorityClass with name"), Obstacle.MISSING),
    (re.compile("cannot (create|patch) resource|not yet ready"), Obstacle.OTHER),
)
_REFUSED = (HTTPStatus.BAD_REQUEST, HTTPStatus.FORBIDDEN, HTTPStatus.UNPROCESSABLE_ENTITY)
# Names a pod that was never made, and differs with every try.
_GENERATED_NAME = re.compile(r'^(pods|Pod) "[^"]*" is (forbidden|invalid): ')
_CREATIONS = (CreatePod, CreateClaim)
# Each run that gets through changes the quota again, and so wakes the next few.
_WOKEN_BY_QUOTA = 4


class WatchdogRefusedError(ApiError):
    """The pod was never tried, because the watchdog's ConfigMap could not be written."""


def obstacle_of(action: Action, error: ApiError) -> Obstacle:
    if error.status not in _REFUSED or not isinstance(action, _CREATIONS):
        return Obstacle.OTHER
    otherwise = Obstacle.MISSING if isinstance(error, WatchdogRefusedError) else Obstacle.INVALID
    return next((obstacle for words, obstacle in _OBSTACLES if words.search(str(error))), otherwise)


class Refusals:
    def __init__(self) -> None:
        self._by_run: dict[RunRef, dict[type[Action], Refusal]] = {}

    def of(self, run: RunRef) -> Mapping[type[Action], Refusal]:
        return dict(self._by_run.get(run, {}))

    def update(self, run: RunRef, results: Iterable[tuple[Action, ApiError | None]], now: datetime) -> datetime | None:
        """Takes in one pass's results, and returns when they call for another pass."""
        before, results = self.of(run), list(results)
        # A creation that was not tried is waiting out its backoff. Any other action is simply no longer needed.
        untried = set(_CREATIONS) - {type(action) for action, _ in results}
        after = {kind: refusal for kind, refusal in before.items() if kind in untried}
        wake_at = []
        for action, error in results:
            if error:
                earlier, obstacle = before.get(type(action)), obstacle_of(action, error)
                failures = earlier.failures + 1 if earlier else 1
                refusal = Refusal(
                    action, obstacle, _GENERATED_NAME.sub("", str(error)), now + backoff(failures), failures
                )
                after[type(action)] = refusal
                # A new obstacle is news for the decision, which may put it in the status or try another way.
                news = earlier is None or earlier.obstacle is not obstacle or isinstance(action, _CREATIONS)
                wake_at.append(now if news else refusal.retry_at)
        if after:
            self._by_run[run] = after
        else:
            self.forget(run)
        return min(wake_at, default=None)

    def forget(self, run: RunRef) -> None:
        self._by_run.pop(run, None)

    def end_quota_backoff(self, namespace: str, now: datetime) -> list[RunRef]:
        """Lets the runs that have waited longest for the namespace's quota try again, and returns them."""
        waiting = (
            (run, kind)
            for run, refusals in self._by_run.items()
            for kind, refusal in refusals.items()
            if run.namespace == namespace and refusal.obstacle is Obstacle.QUOTA and refusal.retry_at > now
        )
        woken = list(islice(waiting, _WOKEN_BY_QUOTA))
        for run, kind in woken:
            self._by_run[run][kind] = replace(self._by_run[run][kind], retry_at=now)
        return [run for run, _ in woken]
