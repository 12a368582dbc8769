"""The AgentRun: settings that are fixed at creation, and the few controls that may change afterwards."""

from datetime import timedelta
from enum import StrEnum
from typing import Annotated

from pydantic.alias_generators import to_camel

from tenure.api.budget import Budget
from tenure.api.model import Model, Rule
from tenure.api.settings import Settings
from tenure.api.status import RunStatus
from tenure.api.units import YEAR, ZERO, Between


class DesiredState(StrEnum):
    RUNNING = "Running"
    PAUSED = "Paused"
    CANCELLED = "Cancelled"


class Controls(Model):
    desired_state: DesiredState = DesiredState.RUNNING
    """Paused removes the pod and stops the lease. Cancelled is final. Leave it out of manifests kept in Git."""
    ttl_after_finished: Annotated[timedelta, Between(ZERO, YEAR)] | None = None
    """Delete the run this long after it finishes, unless Flux or Argo CD manages it. Unset means never."""
    budget: Budget | None = None
    """Hard caps on model calls, over all attempts. It may change at any time."""


def _unchanging(field: str) -> Rule:
    # On the spec and not on the field, because a field's own rules do not run when it is set or unset.
    new, old = f"self.{field}", f"oldSelf.{field}"
    return Rule(
        f"has({new}) ? has({old}) && {new} == {old} : !has({old})",
        "cannot change after creation; make a new run",
        field=field,
    )


class RunSpec(Settings, Controls):
    checks = (
        *Settings.checks,
        *(_unchanging(to_camel(name)) for name in Settings.model_fields),
        Rule(
            "!has(oldSelf.desiredState) || oldSelf.desiredState != 'Cancelled'"
            " || has(self.desiredState) && self.desiredState == 'Cancelled'",
            "Cancelled is final; make a new run",
            field="desiredState",
        ),
    )


class AgentRun(Model):
    """One run of an agent, in a sandbox, under a lease that it cannot outlive."""

    spec: RunSpec
    """What to run. Only desiredState, budget and ttlAfterFinished may change after creation."""
    status: RunStatus | None = None
    """Where the run stands. Written by tenure alone."""
