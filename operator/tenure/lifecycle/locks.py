"""A run's side of locking: standing in line, noticing the grant, and saying when it is done."""

from tenure.admission.decide import Applicant
from tenure.api.ledger import Occupant
from tenure.api.reasons import Reason
from tenure.api.run import DesiredState
from tenure.api.settings import Settings
from tenure.api.status import Wait
from tenure.lifecycle import hooks
from tenure.lifecycle.plan import Plan
from tenure.lifecycle.snapshot import Run
from tenure.lifecycle.terms import live_terms


def note_grant(plan: Plan) -> None:
    holder = plan.seen.ledger.holder(plan.seen.run.meta.uid)
    if holder and plan.status.fence is None:
        plan.record(fence=holder.fence, ticket=None, waiting_for=None)


def held(plan: Plan, settings: Settings) -> bool:
    """Whether the run may go on. If not, it is put in line."""
    run = plan.seen.run
    if not settings.locks or run.status.fence is not None:
        return True
    if plan.status.fence is None:
        holders = {lock: holder.run for holder in plan.seen.ledger.holders for lock in holder.locks}
        waits = tuple(
            Wait(kind="Lock", key=lock.name, summary=f"Lock {lock.name} is held by run {holders[lock.name]}.")
            for lock in settings.locks
            if lock.name in holders
        )
        in_line = f"In line for {', '.join(lock.name for lock in settings.locks)}; earlier runs go first."
        plan.wait(Reason.WAITING_FOR_LOCK, " ".join(wait.summary for wait in waits) or in_line)
        plan.record(ticket=_ticket(run), waiting_for=waits or None)
    return False


def _ticket(run: Run) -> int:
    # Resource versions put changes in the API server's own order, which timestamps in whole seconds cannot.
    return run.status.ticket or int(run.meta.version)


def is_done(run: Run) -> bool:
    """Once true, always true."""
    return run.is_copy or (run.status.finished and not any(hooks.is_due(run.status, name) for name in hooks.END_HOOKS))


def applicant(run: Run) -> Applicant | None:
    if not run.locks:
        return None
    status, done = run.status, is_done(run)
    in_line = not status.finished and not done and run.controls.desired_state is DesiredState.RUNNING
    pod = None
    if status.live and status.resolved:
        dead_by = live_terms(status, status.resolved).surely_dead_at(status.live.started_at or status.live.start_by)
        pod = Occupant(uid=status.live.pod_uid, dead_by=dead_by)
    return Applicant(
        uid=run.meta.uid,
        name=run.meta.name,
        version=int(run.meta.version),
        locks=run.locks,
        ticket=_ticket(run) if in_line else None,
        ready=status.ticket is not None,
        fence=status.fence,
        pod=pod,
        done=done,
    )
