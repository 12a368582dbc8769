"""What a call shows of the agent: the tool calls that its rules object to, and the marks that reveal a loop."""

import json
from collections.abc import Sequence

from tenure.api.conduct import ToolAction, Tools
from tenure.dialects.call import ToolCall
from tenure.journal.calls import Objection
from tenure.rules.tools import judge

_MAX_NAME_LENGTH = 80
_MAX_NAMED = 16
_STRICTNESS = (ToolAction.ALLOW, ToolAction.DENY, ToolAction.ABORT)


def objections(rules: Sequence[tuple[str, Tools]], calls: Sequence[ToolCall]) -> dict[int, Objection]:
    """By the call's index. Of several sets of rules, the strictest verdict counts."""
    found = {}
    for index, call in enumerate(calls if rules else ()):
        verdicts = (judge(tools, call, source) for source, tools in rules)
        verdict = max(verdicts, key=lambda each: _STRICTNESS.index(each.action))
        if verdict.action is not ToolAction.ALLOW:
            found[index] = Objection(names([call]), verdict.why, aborts=verdict.action is ToolAction.ABORT)
    return found


def names(calls: Sequence[ToolCall]) -> str:
    """Bounded, since a model or an agent chose them."""
    return ", ".join(call.name[:_MAX_NAME_LENGTH] for call in calls[:_MAX_NAMED])


def substance(calls: Sequence[ToolCall]) -> str | None:
    """The same for the same calls, whatever their ids and the order of their keys."""
    return json.dumps([(call.name, call.arguments, call.text) for call in calls], sort_keys=True) if calls else None
