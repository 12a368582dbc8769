"""A decision, and the draft that the steps of `decide` build it in."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from tenure.api.reasons import Cleanup, ConditionType, Phase, Reason
from tenure.api.status import MAX_MESSAGE_LENGTH, HookOutcome, HookStatus, RunStatus, Stop
from tenure.lifecycle.actions import Action
from tenure.lifecycle.phases import check_transition, conditions_for, phase_of
from tenure.lifecycle.snapshot import Snapshot

_TROUBLE = (Reason.UNSCHEDULABLE, Reason.IMAGE_UNAVAILABLE, Reason.CONFIG_MISSING, Reason.BACKOFF)


@dataclass(frozen=True)
class Event:
    reason: str
    message: str
    warning: bool = False


@dataclass(frozen=True)
class Teardown:
    """What was seen of one sandbox's end, for the metrics."""

    latency: timedelta | None = None
    reaped: int = 0
    left: int = 0


@dataclass(frozen=True)
class Decision:
    status: RunStatus
    actions: tuple[Action, ...] = ()
    wake_at: datetime | None = None
    # These two become true only when the status is written.
    events: tuple[Event, ...] = ()
    teardowns: tuple[Teardown, ...] = ()


def fit(message: str) -> str:
    """One bounded line that cannot act on a terminal, whoever wrote the words in it."""
    line = " ".join("".join(each if each.isprintable() else " " for each in message).split())
    return line if len(line) <= MAX_MESSAGE_LENGTH else line[: MAX_MESSAGE_LENGTH - 3] + "..."


@dataclass
class Plan:
    seen: Snapshot
    status: RunStatus
    actions: list[Action] = field(default_factory=list)
    wake_at: datetime | None = None
    teardowns: list[Teardown] = field(default_factory=list)
    cleanup: tuple[Cleanup, str] | None = None

    def do(self, action: Action) -> None:
        self.actions.append(action)

    def record(self, **changes: Any) -> None:
        self.status = self.status.but(**changes)

    def enter(self, reason: Reason, message: str) -> None:
        self.record(phase=phase_of(reason), reason=reason, message=fit(message))

    def keep_waiting(self) -> None:
        self.record(waiting_since=self.status.waiting_since or self.seen.now)

    def wait(self, reason: Reason, message: str) -> None:
        """Enters a phase without a pod: Created before the first attempt or pause, and Paused ever after."""
        fresh = phase_of(reason) is Phase.CREATED and self.status.phase is not Phase.PAUSED and not self.status.attempts
        phase = Phase.CREATED if fresh else Phase.PAUSED
        self.record(phase=phase, reason=reason, message=fit(message), stop=None, pod_name=None)
        self.keep_waiting()

    def pause(self) -> None:
        self.wait(Reason.REQUESTED, "The run is paused. Set spec.desiredState to Running to resume it.")
        self.record(ticket=None, waiting_for=None)

    def finish(self, reason: Reason, message: str) -> None:
        self.enter(reason, message)
        self.record(finished_at=self.seen.now, waiting_since=None, waiting_for=None, ticket=None, retry_at=None)
        for hook in self.status.hooks:
            if hook.outcome is None:
                self.end_hook(hook, HookOutcome.SKIPPED, "The run ended first.")

    def cleaning(self, message: str, verdict: Cleanup = Cleanup.PENDING) -> None:
        self.cleanup = verdict, fit(message)

    def record_hook(self, hook: HookStatus) -> None:
        by_name = {each.name: each for each in self.status.hooks} | {hook.name: hook}
        self.record(hooks=tuple(by_name.values()))

    def end_hook(self, hook: HookStatus, outcome: HookOutcome, message: str) -> None:
        self.record_hook(hook.but(outcome=outcome, message=fit(message), finished_at=self.seen.now))

    def stop(self, reason: Reason, message: str) -> Stop:
        return Stop(reason=reason, message=fit(message), at=self.seen.now)

    def has_come(self, moment: datetime) -> bool:
        """Whether the moment has come. If not, the run is looked at again when it does, so no deadline is missed."""
        if self.seen.now >= moment:
            return True
        self.wake_at = min(moment, self.wake_at or moment)
        return False

    def decision(self) -> Decision:
        before, status = self.seen.run.status, self.status
        if status.phase is None:
            # A new run's first actions need no record, and waiting for a write would only delay its start.
            return Decision(before, tuple(self.actions), self.wake_at)
        check_transition(before.phase, status.phase)
        status = status.but(observed_generation=self.seen.run.generation)
        status = status.but(conditions=conditions_for(status, self.cleanup, self.seen.now))
        return Decision(status, tuple(self.actions), self.wake_at, tuple(_news(before, status)), tuple(self.teardowns))


def _news(before: RunStatus, status: RunStatus) -> Iterator[Event]:
    if (status.phase, status.reason) != (before.phase, before.reason):
        asked_for = status.reason in (Reason.CANCELLED, Reason.DELETED)
        bad = status.phase in (Phase.ABORTED, Phase.FAILED) or status.reason in _TROUBLE
        yield Event(status.reason or "", status.message or "", warning=bad and not asked_for)
    cleanup = status.condition(ConditionType.CLEANED_UP)
    if cleanup and status.settled and not before.settled and cleanup.reason != Cleanup.DONE:
        yield Event(cleanup.reason, cleanup.message, warning=True)
