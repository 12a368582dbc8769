"""The LockLedger: who holds which lock or slot in a namespace. It lives in tenure's own, out of its users' reach."""

from typing import Annotated

from pydantic import Field

from tenure.api.model import Model, Word, keyed_by
from tenure.api.units import Instant

MAX_HOLDERS = 2048
Fence = Annotated[int, Field(json_schema_extra={"format": "int64"})]


class Occupant(Model):
    uid: Word
    """UID of the pod."""
    dead_by: Instant
    """The latest time at which it could be alive."""


class Holder(Model):
    uid: Word
    """UID of the run."""
    run: Word
    """Name of the run."""
    locks: Annotated[tuple[Word, ...], Field(max_length=32)]
    """The locks that it holds."""
    fence: Fence
    """Its fencing number."""
    pod: Occupant | None = None
    """Its pod that may be alive. Should the run vanish, this says how long to keep the locks."""
    as_of: Fence = 0
    """The resource version of the run that pod was copied from."""


class Seat(Model):
    uid: Word
    """UID of the run."""
    run: Word
    """Name of the run."""
    ticket: Fence
    """The ticket that it was given for. It is free once the run's status no longer has that."""
    as_of: Fence
    """The resource version of the run when it was given."""


class Ledger(Model):
    fence: Fence = 0
    """The latest fencing number given out."""
    holders: Annotated[tuple[Holder, ...], Field(max_length=MAX_HOLDERS), keyed_by("uid")] = ()
    """The runs that hold locks."""
    slots: Annotated[tuple[Seat, ...], Field(max_length=MAX_HOLDERS), keyed_by("uid")] = ()
    """The runs that hold one of the slots of a policy's limits.concurrentRuns."""

    def seat(self, uid: str) -> Seat | None:
        return next((seat for seat in self.slots if seat.uid == uid), None)

    def holder(self, uid: str) -> Holder | None:
        return next((holder for holder in self.holders if holder.uid == uid), None)


class LockLedger(Model):
    """The locks and slots held in the namespace that it is named after. Written by tenure alone."""

    spec: Ledger
    """The holders and the fencing counter."""
