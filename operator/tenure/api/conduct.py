"""What the gateway lets an agent do with tools, and when it takes the agent for stuck."""

from enum import StrEnum
from typing import Annotated

from pydantic import Field

from tenure.api.model import Model, ShortName

Pattern = Annotated[str, Field(min_length=1, max_length=256)]


class ToolAction(StrEnum):
    ALLOW = "Allow"
    DENY = "Deny"
    ABORT = "Abort"


class ToolRule(Model):
    name: Pattern
    """The tool's name, in which * stands for anything."""
    server: ShortName | None = None
    """Only calls to this MCP upstream. Unset means all calls, those in a model's answer too."""
    arguments: Annotated[dict[str, Pattern], Field(max_length=16)] | None = None
    """Patterns for arguments, all of which must match. One that starts with / is a path, which is normalised."""
    action: ToolAction
    """Deny tells the agent why. Abort ends the run."""


class Tools(Model):
    default: ToolAction = ToolAction.ALLOW
    """For a call that no rule matches."""
    rules: Annotated[tuple[ToolRule, ...], Field(max_length=128)] = ()
    """The first that matches decides."""


class Stuck(Model):
    repeated_calls: Annotated[int, Field(ge=2, le=1000)] | None = None
    """End the run at this many identical model or tool calls in a row. Unset means never."""
    repeated_errors: Annotated[int, Field(ge=2, le=1000)] | None = None
    """End the run at this many identical errors in a row. Unset means never."""
