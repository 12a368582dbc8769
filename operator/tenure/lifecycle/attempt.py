"""The agent's attempt, and what each turn of it means for the run."""

from datetime import timedelta

from tenure.api.reasons import Reason
from tenure.api.settings import Settings
from tenure.api.status import MAX_ATTEMPTS_KEPT, LeaseStatus, Sandbox, Stop
from tenure.lifecycle.actions import MarkRun
from tenure.lifecycle.death import Death
from tenure.lifecycle.plan import Plan
from tenure.lifecycle.snapshot import Obstacle, Refusal
from tenure.lifecycle.start import launch, progress_of
from tenure.lifecycle.supervise import supervise
from tenure.sandbox.pod import build_pod
from tenure.sandbox.terms import Terms


def terms_for(settings: Settings, lease: timedelta) -> Terms:
    return Terms(lease, settings.lease.grace, settings.timeouts.start, settings.timeouts.heartbeat)


def begin(plan: Plan, settings: Settings) -> None:
    seen = plan.seen
    if seen.refusal and seen.refusal.obstacle is Obstacle.INVALID:
        plan.finish(Reason.REJECTED, f"The API server refused the pod: {seen.refusal.message}")
        return
    number = plan.status.attempts[-1].attempt + 1 if plan.status.attempts else 1
    terms = terms_for(settings, settings.lease.duration)
    plan.record(waiting_since=plan.status.waiting_since or seen.now)
    sandbox = launch(
        plan, number, terms, lambda: build_pod(seen.run.ref, settings, number, terms, seen.now, seen.architecture)
    )
    if sandbox:
        attempts = (*plan.status.attempts, sandbox)[-MAX_ATTEMPTS_KEPT:]
        plan.record(attempts=attempts, attempt=number, pod_name=sandbox.pod_name, lease=LeaseStatus())
        _report_progress(plan, sandbox)
    elif seen.refusal:
        _report_refusal(plan, seen.refusal)


def follow(plan: Plan, settings: Settings, sandbox: Sandbox, wanted: Stop | None) -> None:
    run = plan.seen.run
    sandbox, death = supervise(plan, sandbox, terms_for(settings, sandbox.lease), wanted)
    earlier = plan.status.attempts[:-1]
    if death and death.reason is Reason.UNSCHEDULABLE:
        # It never ran, so another pod takes its place as the same attempt.
        plan.record(attempts=earlier, pod_name=None)
        return
    plan.record(attempts=(*earlier, sandbox), stop=sandbox.stop, started_at=sandbox.started_at)
    if death:
        _conclude(plan, death)
    else:
        _report_progress(plan, sandbox)
    if not (run.guarded and run.first_uid) and not run.meta.deleting:
        # `kubectl replace` drops both.
        plan.do(MarkRun(run.meta, guarded=True, first_uid=run.meta.uid))


def _conclude(plan: Plan, death: Death) -> None:
    plan.record(lease=LeaseStatus(used=death.worked), exit_code=death.exit_code)
    plan.finish(death.reason, death.message)


def _report_progress(plan: Plan, sandbox: Sandbox) -> None:
    pod = plan.seen.pod(sandbox.pod_uid)
    if sandbox.started_at:
        plan.record(lease=LeaseStatus(expires_at=sandbox.started_at + sandbox.lease), waiting_since=None)
    if sandbox.stop:
        stopping = f"{sandbox.stop.message}; waiting until the sandbox is known to be dead."
        plan.enter(Reason.STOPPING if sandbox.started_at else plan.status.reason or Reason.STARTING, stopping)
    elif sandbox.started_at:
        plan.enter(Reason.WORKING, "The agent is at work.")
    elif pod:
        reason, message = progress_of(plan.seen, pod)
        # A replacement pod is as unschedulable as the last until the scheduler says otherwise.
        if not (plan.status.reason is Reason.UNSCHEDULABLE and reason is Reason.STARTING and not pod.node):
            plan.enter(reason, message)


def _report_refusal(plan: Plan, refusal: Refusal) -> None:
    reasons = {Obstacle.QUOTA: Reason.WAITING_FOR_QUOTA, Obstacle.MISSING: Reason.CONFIG_MISSING}
    plan.enter(reasons.get(refusal.obstacle, Reason.STARTING), f"The pod cannot be created yet: {refusal.message}")
