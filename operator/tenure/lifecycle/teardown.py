"""Letting go of what a run made, and of the run itself."""

from collections.abc import Iterable

from tenure.api.reasons import ConditionType
from tenure.lifecycle.actions import Action, DeletePod, DeleteRun, InterruptPod, MarkRun, ReleasePod
from tenure.lifecycle.plan import Plan
from tenure.sandbox.observed import Pod


def let_go_of_spare_pods(plan: Plan) -> None:
    """Removes pods that never ran and never will: duplicates that lost the race, and replaced ones."""
    live = plan.status.live_attempt
    for pod in plan.seen.pods:
        if live and pod.meta.uid == live.pod_uid:
            continue
        if pod.deleted_unbound and pod.held:
            plan.do(ReleasePod(pod))
        elif live and pod.gated and not pod.meta.deleting:
            plan.do(DeletePod(pod, if_unchanged=True))


def clean_up(plan: Plan) -> None:
    """Runs on a finished run only, whose status therefore already holds every pod's outcome."""
    run = plan.seen.run
    for pod in plan.seen.pods:
        _let_go(plan, pod)
    if plan.actions:
        return
    if not run.status.holds(ConditionType.CLEANED_UP):
        kept = any(not pod.meta.deleting for pod in plan.seen.pods)
        plan.cleanup = (True, "Done", "Only the finished pod is left, for its logs." if kept else "Nothing is left.")
    elif run.guarded or (run.first_uid is None and not run.meta.deleting):
        # From here on the garbage collector is enough, so a finished run can be deleted without the operator.
        plan.do(MarkRun(run.meta, guarded=False, first_uid=run.first_uid or run.meta.uid))
    elif _time_to_live_is_over(plan):
        plan.do(DeleteRun(run.meta))


def _let_go(plan: Plan, pod: Pod) -> None:
    keep_for_logs = pod.exit is not None and not plan.seen.run.meta.deleting
    if keep_for_logs and pod.has_sidecars and not pod.interrupted_at and not pod.meta.deleting:
        plan.do(InterruptPod(pod, plan.seen.now))
    elif not keep_for_logs and (pod.held or not pod.meta.deleting):
        plan.do(DeletePod(pod, force=True))
    if pod.held:
        plan.do(ReleasePod(pod))


def _time_to_live_is_over(plan: Plan) -> bool:
    run = plan.seen.run
    ttl = run.controls.ttl_after_finished
    # Flux or Argo CD would create the run again, and the agent would run twice.
    if ttl is None or run.from_git or run.meta.deleting or run.status.finished_at is None:
        return False
    return plan.has_come(run.status.finished_at + ttl)


def reap_orphans(pods: Iterable[Pod]) -> list[Action]:
    """For the pods of a run that is gone. There is no status left to hold their outcome."""
    actions: list[Action] = []
    for pod in pods:
        if not pod.meta.deleting:
            actions.append(DeletePod(pod))
        if pod.held:
            actions.append(ReleasePod(pod))
    return actions
