"""Letting go of pods that are dead or will never run, in whatever phase the run is."""

from collections.abc import Iterable

from tenure.api.status import MAX_LOG_LENGTH, Sandbox
from tenure.lifecycle.actions import DeletePod, InterruptPod, ReleasePod
from tenure.lifecycle.plan import Plan
from tenure.lifecycle.snapshot import Run
from tenure.sandbox.observed import Pod


def kept_for_logs(run: Run, pod: Pod) -> bool:
    """The agent's last pod stays until the run is deleted, unless it would block the deletion of a claim."""
    status = run.status
    is_last = bool(status.attempts) and status.attempts[-1].pod_uid == pod.meta.uid
    wanted = status.finished and not status.workspace and not run.meta.deleting
    return wanted and is_last and pod.exit is not None and not pod.meta.deleting


def logs_to_save(run: Run, pods: Iterable[Pod]) -> list[Pod]:
    """The pods that can go as soon as the end of their output is in the status."""
    unsaved = {each.pod_uid for each in run.status.sandboxes if each.ended_at and each.log is None}
    doomed = (pod for pod in pods if pod.meta.uid in unsaved and not kept_for_logs(run, pod))
    return [] if run.meta.deleting else [pod for pod in doomed if pod.exit and pod.started_at and pod.held]


def let_go(plan: Plan) -> None:
    """Goes by the status as it was read, so a pod is only given up once its outcome has been written."""
    run = plan.seen.run
    unsaved = logs_to_save(run, plan.seen.pods)
    live = {sandbox.pod_uid for sandbox in (run.status.live, plan.status.live) if sandbox}
    for pod in plan.seen.pods:
        if pod.meta.uid in live:
            continue
        if pod in unsaved:
            _save_log(plan, pod)
        elif pod.gated and not pod.meta.deleting:
            # A spare from a lost race. One that is further ahead than we are shows that our view is stale.
            if pod.serial <= run.status.pods_made + 1 and plan.status.pods_made == run.status.pods_made:
                plan.do(DeletePod(pod, if_unchanged=True))
        elif pod.serial <= run.status.pods_made or pod.deleted_unbound or run.status.settled:
            _remove(plan, pod)


def _remove(plan: Plan, pod: Pod) -> None:
    if not kept_for_logs(plan.seen.run, pod):
        if pod.held or not pod.meta.deleting:
            plan.do(DeletePod(pod, force=True))
    elif pod.has_sidecars and not pod.interrupted_at:
        plan.do(InterruptPod(pod, plan.seen.now))
    if pod.held:
        plan.do(ReleasePod(pod))


def _save_log(plan: Plan, pod: Pod) -> None:
    if (text := plan.seen.logs.get(pod.meta.uid)) is None:
        return
    # It must not be able to act on the terminal of whoever reads the status.
    log = "".join(each if each.isprintable() or each in "\n\t" else "?" for each in text[-MAX_LOG_LENGTH:])

    def saved(sandbox: Sandbox) -> Sandbox:
        return sandbox.but(log=log) if sandbox.pod_uid == pod.meta.uid else sandbox

    hooks = tuple(hook.but(sandbox=hook.sandbox and saved(hook.sandbox)) for hook in plan.status.hooks)
    plan.record(attempts=tuple(map(saved, plan.status.attempts)), hooks=hooks)
