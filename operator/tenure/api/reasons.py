"""Phases, reasons and condition types. Each reason belongs to the phases that list it."""

from enum import StrEnum


class Phase(StrEnum):
    CREATED = "Created"
    INITIALIZED = "Initialized"
    RUNNING = "Running"
    SUCCEEDED = "Succeeded"
    ABORTED = "Aborted"
    FAILED = "Failed"


class Reason(StrEnum):
    WAITING_FOR_QUOTA = "WaitingForQuota"

    STARTING = "Starting"
    UNSCHEDULABLE = "Unschedulable"
    IMAGE_UNAVAILABLE = "ImageUnavailable"
    CONFIG_MISSING = "ConfigMissing"

    WORKING = "Working"
    STOPPING = "Stopping"

    COMPLETED = "Completed"

    LEASE_EXPIRED = "LeaseExpired"
    HEARTBEAT_LOST = "HeartbeatLost"
    WAIT_TIMEOUT = "WaitTimeout"
    TOTAL_TIMEOUT = "TotalTimeout"
    CANCELLED = "Cancelled"
    DELETED = "Deleted"

    ERROR = "Error"
    OOM_KILLED = "OOMKilled"
    START_ERROR = "StartError"
    START_TIMEOUT = "StartTimeout"
    EVICTED = "Evicted"
    NODE_LOST = "NodeLost"
    REJECTED = "Rejected"
    RESTORED = "Restored"


REASONS: dict[Phase, tuple[Reason, ...]] = {
    Phase.CREATED: (Reason.WAITING_FOR_QUOTA,),
    Phase.INITIALIZED: (Reason.STARTING, Reason.UNSCHEDULABLE, Reason.IMAGE_UNAVAILABLE, Reason.CONFIG_MISSING),
    Phase.RUNNING: (Reason.WORKING, Reason.STOPPING),
    Phase.SUCCEEDED: (Reason.COMPLETED,),
    Phase.ABORTED: (
        Reason.LEASE_EXPIRED,
        Reason.HEARTBEAT_LOST,
        Reason.WAIT_TIMEOUT,
        Reason.TOTAL_TIMEOUT,
        Reason.CANCELLED,
        Reason.DELETED,
    ),
    Phase.FAILED: (
        Reason.ERROR,
        Reason.OOM_KILLED,
        Reason.START_ERROR,
        Reason.START_TIMEOUT,
        Reason.EVICTED,
        Reason.NODE_LOST,
        Reason.REJECTED,
        Reason.RESTORED,
    ),
}
FINAL_PHASES = frozenset({Phase.SUCCEEDED, Phase.ABORTED, Phase.FAILED})


class ConditionType(StrEnum):
    ADMITTED = "Admitted"
    FINISHED = "Finished"
    CLEANED_UP = "CleanedUp"
    READY = "Ready"
    RECONCILING = "Reconciling"
    STALLED = "Stalled"
