"""What has been requested, and can be waited for."""

from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from tenure.sdk.errors import ChildFailedError, DeniedError, TaskFailedError, TimedOutError, UnknownTaskError
from tenure.sdk.transport import Json


@dataclass(frozen=True, slots=True)
class Effect:
    key: str


@dataclass(frozen=True, slots=True)
class Event(Effect):
    callback_url: str
    """A POST here resolves the event with the JSON in its body. It opens nothing else."""


@dataclass(frozen=True, slots=True)
class Approval(Effect):
    pass


@dataclass(frozen=True, slots=True)
class Child(Effect):
    name: str
    """Of its AgentRun."""


def value_of(view: Json) -> Any:
    """Raises what stands for any other end."""
    key = view["key"]
    value: Any = deepcopy(view.get("value"))
    match view["kind"], view.get("ending"):
        case "Task", None:
            raise UnknownTaskError(key)
        case "Task", "Failed":
            raise TaskFailedError(key, value)
        case "Event", "TimedOut":
            raise TimedOutError(key)
        case "Approval", "Denied" | "TimedOut":
            raise DeniedError(key, value, view.get("by"))
        case "Child", "Failed":
            raise ChildFailedError(key, value)
        case "Child", _:
            return value["result"]
    return value
