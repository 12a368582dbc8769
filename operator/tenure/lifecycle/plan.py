"""A decision, and the draft that the steps of `decide` build it in."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from tenure.api.reasons import Phase, Reason
from tenure.api.status import MAX_MESSAGE_LENGTH, RunStatus, Stop
from tenure.lifecycle.actions import Action
from tenure.lifecycle.phases import check_transition, conditions_for, phase_of
from tenure.lifecycle.snapshot import Snapshot

_TROUBLE_AT_START = (Reason.UNSCHEDULABLE, Reason.IMAGE_UNAVAILABLE, Reason.CONFIG_MISSING)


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
    cleanup: tuple[bool, str, str] | None = None

    def do(self, action: Action) -> None:
        self.actions.append(action)

    def record(self, **changes: Any) -> None:
        self.status = self.status.but(**changes)

    def enter(self, reason: Reason, message: str) -> None:
        self.record(phase=phase_of(reason), reason=reason, message=fit(message))

    def finish(self, reason: Reason, message: str) -> None:
        self.enter(reason, message)
        self.record(finished_at=self.seen.now, waiting_since=None)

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
        events = () if (status.phase, status.reason) == (before.phase, before.reason) else (_announce(status),)
        return Decision(status, tuple(self.actions), self.wake_at, events, tuple(self.teardowns))


def _announce(status: RunStatus) -> Event:
    asked_for = status.reason in (Reason.CANCELLED, Reason.DELETED)
    bad = status.phase in (Phase.ABORTED, Phase.FAILED) or status.reason in _TROUBLE_AT_START
    return Event(status.reason or "", status.message or "", warning=bad and not asked_for)
