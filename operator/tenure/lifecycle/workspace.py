"""The claim's life: made before the first pod, and deleted or retained after the last."""

from tenure.api.attempts import HookName, Retention, Workspace
from tenure.api.reasons import Phase, Reason
from tenure.api.settings import Settings
from tenure.api.status import HookOutcome, RunStatus, WorkspaceStatus
from tenure.lifecycle import progress
from tenure.lifecycle.actions import CreateClaim, DeleteClaim, MarkRun, RetainClaim
from tenure.lifecycle.plan import Plan
from tenure.lifecycle.start import keep_marked
from tenure.sandbox.claim import build_claim


def provided(plan: Plan, settings: Settings) -> bool:
    """Whether the run has the claim that it needs. If not, takes the next step towards one."""
    seen, recorded = plan.seen, plan.status.workspace
    if settings.workspace is None:
        return True
    if seen.workspace:
        plan.record(workspace=WorkspaceStatus(claim_name=seen.workspace.meta.name, claim_uid=seen.workspace.meta.uid))
        return True
    if recorded:
        # An empty one in its place would silently lose the agent's work, and the setup hook's.
        plan.finish(Reason.START_ERROR, f"The workspace, claim {recorded.claim_name}, was deleted from outside tenure.")
        return False

    plan.keep_waiting()
    refusal = seen.refusals.get(CreateClaim)
    if keep_marked(plan) and (refusal is None or plan.has_come(refusal.retry_at)):
        plan.do(CreateClaim(build_claim(seen.run.ref, settings.workspace)))
    if refusal := refusal or seen.refusals.get(MarkRun):
        progress.report_refusal(plan, "workspace's claim", refusal)
    return False


def dispose(plan: Plan) -> str | None:
    """Deletes or retains the claim of a run whose hooks are over. Returns what is still to be done, if anything."""
    status, pending = plan.status, None
    settings = status.resolved.workspace if status.resolved else None
    recorded = status.workspace
    if recorded and not (plan.seen.claims or recorded.deleted_at or recorded.retained_until):
        plan.record(workspace=recorded.but(deleted_at=plan.seen.now))
    for claim in plan.seen.claims:
        if claim.meta.deleting:
            pending = f"Claim {claim.meta.name} is still being deleted."
        elif claim.expires_at and not plan.has_come(claim.expires_at):
            if recorded:
                plan.record(workspace=recorded.but(retained_until=claim.expires_at))
        elif settings and status.finished_at and not claim.expires_at and _retains(settings, status):
            plan.do(RetainClaim(claim, until=status.finished_at + settings.retain_for))
            pending = f"Claim {claim.meta.name} has no expiry yet."
        else:
            plan.do(DeleteClaim(claim))
            pending = f"Claim {claim.meta.name} is still being deleted."
    return pending


def _retains(workspace: Workspace, status: RunStatus) -> bool:
    unless_succeeded = workspace.retain is Retention.UNLESS_SUCCEEDED and status.phase is not Phase.SUCCEEDED
    # Artifacts that did not reach the journal exist nowhere else.
    courier = status.hook(HookName.ARTIFACTS)
    unsaved = courier is not None and courier.outcome is not HookOutcome.SUCCEEDED
    return status.anything_started and (workspace.retain is Retention.ALWAYS or unless_succeeded or unsaved)
