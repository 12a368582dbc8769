"""What a call shows of the agent: the tool calls that its rules object to, and the marks that reveal a loop."""

import json
from collections.abc import Sequence

from tenure.api.conduct import ToolAction, Tools
from tenure.dialects.call import ToolCall
from tenure.journal.calls import Objection
from tenure.rules.tools import judge

_MAX_NAME_LENGTH = 80
_MAX_NAMED = 16


def objections(tools: Tools | None, calls: Sequence[ToolCall]) -> dict[int, Objection]:
    """By the call's index."""
    verdicts = enumerate(judge(tools, call) for call in calls) if tools else ()
    return {
        index: Objection(names([calls[index]]), verdict.why, aborts=verdict.action is ToolAction.ABORT)
        for index, verdict in verdicts
        if verdict.action is not ToolAction.ALLOW
    }


def names(calls: Sequence[ToolCall]) -> str:
    """Bounded, since a model or an agent chose them."""
    return ", ".join(call.name[:_MAX_NAME_LENGTH] for call in calls[:_MAX_NAMED])


def substance(calls: Sequence[ToolCall]) -> str | None:
    """The same for the same calls, whatever their ids and the order of their keys."""
    return json.dumps([(call.name, call.arguments, call.text) for call in calls], sort_keys=True) if calls else None
