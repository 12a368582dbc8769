"""The AgentTemplate: an agent as one file in a repository, with a schedule if it runs by itself."""

from enum import StrEnum
from typing import Annotated

from pydantic import Field

from tenure.api.conditions import Condition
from tenure.api.model import Model, Rule, Word, keyed_by
from tenure.api.run import Inheritable
from tenure.api.settings import PartialSettings
from tenure.api.shared import TimeZone
from tenure.api.units import Instant


class Concurrency(StrEnum):
    ALLOW = "Allow"
    FORBID = "Forbid"
    REPLACE = "Replace"


class Schedule(Model):
    cron: Annotated[str, Field(min_length=1, max_length=128)]
    """Minute, hour, day of the month, month and day of the week, as in a crontab."""
    time_zone: TimeZone = "UTC"
    """The time zone that cron is read in."""
    concurrency: Concurrency = Concurrency.FORBID
    """If the last scheduled run has not finished: start beside it, skip this time, or cancel it first."""
    suspend: bool = False
    """Start nothing. Times that pass meanwhile are not made up for."""
    history_limit: Annotated[int, Field(ge=0, le=1000)] = 10
    """How many finished scheduled runs to keep. Their journals stay regardless."""


class TemplateRun(PartialSettings, Inheritable):
    pass


class TemplateSpec(Model):
    checks = (
        Rule(
            "!has(self.schedule) || has(self.run.image) && has(self.run.command)",
            "needs image and command, since the template has a schedule",
            field="run",
        ),
    )

    run: TemplateRun
    """What a run that names this template starts from."""
    schedule: Schedule | None = None
    """When to start runs by itself."""


class TemplateStatus(Model):
    observed_generation: int = -1
    """The generation of the spec that this status describes; -1 until tenure has seen the template."""
    last_schedule_time: Instant | None = None
    """The latest scheduled time that has been dealt with."""
    next_schedule_time: Instant | None = None
    """When the next run is due."""
    last_run: Word | None = None
    """Name of the latest scheduled run."""
    conditions: Annotated[tuple[Condition, ...], Field(max_length=16), keyed_by("type")] = ()
    """Ready and Stalled, as kstatus reads them."""


class AgentTemplate(Model):
    """An agent that runs can start from. A later edit never changes a run that is under way."""

    spec: TemplateSpec
    """The agent, and its schedule."""
    status: TemplateStatus | None = None
    """Where the schedule stands. Written by tenure alone."""
