"""What tenure reports about a run. It is also the controller's whole memory of it."""

from typing import Annotated, Literal

from pydantic import Field, WithJsonSchema

from tenure.api.model import Model, Word, keyed_by
from tenure.api.reasons import FINAL_PHASES, ConditionType, Phase, Reason
from tenure.api.settings import Settings
from tenure.api.units import ZERO, Elapsed, Instant

MAX_MESSAGE_LENGTH = 1024
MAX_ATTEMPTS_KEPT = 5

Message = Annotated[str, Field(max_length=MAX_MESSAGE_LENGTH)]


class Stop(Model):
    reason: Reason
    """Why."""
    message: Message
    """The same in words."""
    at: Instant
    """When."""


class Sandbox(Model):
    """One pod, from its creation to the proof of its death."""

    attempt: int
    """The attempt that it belongs to, from 1."""
    pod_name: Word
    """Name of the pod."""
    pod_uid: Annotated[Word, Field(alias="podUID")]
    """The one pod that is allowed to start."""
    node_name: Word | None = None
    """The node that it was placed on."""
    lease: Elapsed
    """The working time that it was given."""
    start_by: Instant
    """The watchdog refuses to start after this."""
    started_at: Instant | None = None
    """When the command started."""
    stop: Stop | None = None
    """Why it was told to stop, if it was."""
    ended_at: Instant | None = None
    """When it was known to be dead."""
    reason: Reason | None = None
    """How it ended."""
    exit_code: int | None = None
    """Exit code of the container."""


class LeaseStatus(Model):
    used: Elapsed = ZERO
    """Working time used by attempts that have ended."""
    expires_at: Instant | None = None
    """When the lease runs out, while the agent is at work."""


class Condition(Model):
    type: ConditionType
    """What the condition is about."""
    status: Literal["True", "False"]
    """Whether it holds."""
    reason: Word
    """Why, in one word."""
    message: Message = ""
    """Why, in a sentence."""
    last_transition_time: Instant
    """When the status last changed."""
    observed_generation: int
    """The generation of the spec that it describes."""


class RunStatus(Model):
    observed_generation: int = -1
    """The generation of the spec that this status describes; -1 until tenure has seen the run."""
    phase: Phase | None = None
    """Where the run stands. Succeeded, Aborted and Failed are final."""
    reason: Reason | None = None
    """Why it is in that phase, in one word."""
    message: Message | None = None
    """Why it is in that phase, in a sentence."""
    attempt: int | None = None
    """Number of the latest attempt."""
    pod_name: Word | None = None
    """The latest attempt's pod, for kubectl logs."""
    exit_code: int | None = None
    """Exit code of the latest attempt. It is 0 only if the agent exited 0 before any stop."""
    lease: LeaseStatus | None = None
    """How much of the lease is gone."""
    stop: Stop | None = None
    """Why the run was told to stop, from that moment on."""
    waiting_since: Instant | None = None
    """Start of the stretch that timeouts.wait limits."""
    started_at: Instant | None = None
    """When the agent first started."""
    finished_at: Instant | None = None
    """When the run reached its final phase."""
    attempts: Annotated[tuple[Sandbox, ...], Field(max_length=MAX_ATTEMPTS_KEPT)] = ()
    """The last few attempts, oldest first."""
    conditions: Annotated[tuple[Condition, ...], Field(max_length=16), keyed_by("type")] = ()
    """Admitted, Finished, CleanedUp, and Ready, Reconciling and Stalled as kstatus reads them."""
    # The spec's schema has checked all of it, so the API server need not check it again at every status write.
    resolved: (
        Annotated[Settings, WithJsonSchema({"type": "object", "x-kubernetes-preserve-unknown-fields": True})] | None
    ) = None
    """The settings that the run was admitted with, defaults included."""

    @property
    def finished(self) -> bool:
        return self.phase in FINAL_PHASES

    @property
    def live_attempt(self) -> Sandbox | None:
        """The attempt whose pod is not yet known to be dead."""
        return self.attempts[-1] if self.attempts and not self.attempts[-1].ended_at else None

    def condition(self, kind: ConditionType) -> Condition | None:
        return next((condition for condition in self.conditions if condition.type is kind), None)

    def holds(self, kind: ConditionType) -> bool:
        condition = self.condition(kind)
        return condition is not None and condition.status == "True"
