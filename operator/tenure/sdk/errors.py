"""What the SDK raises. The two that end an attempt are exits, which `except Exception` lets through."""

from typing import Any


class Dormant(SystemExit):
    """The attempt is over, and another starts once the wait is. Its code keeps `agent && next` from going on."""

    def __init__(self) -> None:
        super().__init__(75)


class Cancelled(SystemExit):
    """The attempt is being stopped. For the rest of lease.grace, it can save checkpoints and resolve tasks."""

    def __init__(self) -> None:
        super().__init__(143)


class TenureError(Exception):
    pass


class RefusedError(TenureError):
    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.code = code


class UnavailableError(TenureError):
    """The gateway has been out of reach for minutes."""


class UnknownTaskError(TenureError):
    def __init__(self, key: str) -> None:
        super().__init__(
            f"task {key} was begun and never resolved, so it may or may not have been done; "
            f"check, and then call run.resolve({key!r}, value)"
        )
        self.key = key


class TaskFailedError(TenureError):
    def __init__(self, key: str, reason: Any) -> None:
        super().__init__(f"task {key} failed: {reason}")
        self.key = key
        self.reason = reason


class TimedOutError(TenureError):
    def __init__(self, key: str) -> None:
        super().__init__(f"event {key} did not come in time")
        self.key = key


class DeniedError(TenureError):
    """Also when nobody decided within approval.timeout."""

    def __init__(self, key: str, reason: Any, by: str | None = None) -> None:
        super().__init__(f"{key} was denied{f' by {by}' if by else ''}{'' if reason is None else f': {reason}'}")
        self.key = key
        self.reason = reason
        self.by = by


class ChildFailedError(TenureError):
    def __init__(self, key: str, end: dict[str, Any]) -> None:
        super().__init__(f"child {end['name']} ended as {end['phase']}/{end['reason']}: {end['message']}")
        self.key = key
        self.phase: str = end["phase"]
        self.reason: str | None = end["reason"]
        self.result: Any = end["result"]
