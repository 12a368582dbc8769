"""Getting a sandbox started, at most once, and saying what it is waiting for."""

from collections.abc import Callable

from tenure.api.model import Json
from tenure.api.reasons import Reason
from tenure.api.status import Sandbox
from tenure.lifecycle.actions import CreatePod, DeletePod, LiftGate, MarkRun
from tenure.lifecycle.plan import Plan
from tenure.lifecycle.snapshot import Snapshot
from tenure.sandbox.observed import Note, Pod
from tenure.sandbox.terms import Terms

_IMAGE_TROUBLE = {
    "ErrImagePull",
    "ErrImageNeverPull",
    "ImagePullBackOff",
    "ImageInspectError",
    "InvalidImageName",
    "RegistryUnavailable",
    "SignatureValidationFailed",
}


def launch(plan: Plan, attempt: int, terms: Terms, build: Callable[[], Json]) -> Sandbox | None:
    """Takes the next step towards a gated pod, and returns the record to write once there is one.

    Two controllers, or one with a stale cache, may each make a pod. The status can name only one of them,
    because its write is conditional, and only the pod that it names ever has its gate lifted.
    """
    run, refusal = plan.seen.run, plan.seen.refusal
    marked = run.guarded and run.first_uid is not None
    for pod in plan.seen.pods:
        if marked and pod.attempt == attempt and pod.gated and pod.held and not pod.meta.deleting:
            return Sandbox(
                attempt=attempt, pod_name=pod.meta.name, pod_uid=pod.meta.uid, lease=terms.lease, start_by=pod.start_by
            )
    if refusal is None or plan.has_come(refusal.retry_at):
        plan.do(CreatePod(build()) if marked else MarkRun(run.meta, guarded=True, first_uid=run.meta.uid))
    return None


def seek_node(plan: Plan, sandbox: Sandbox, pod: Pod, terms: Terms) -> None:
    """Lets a recorded pod be scheduled, or replaces one that has waited too long to start by its `startBy`."""
    if plan.has_come(terms.replace_at(sandbox.start_by)):
        plan.do(DeletePod(pod, if_unchanged=True))
    elif pod.gated:
        plan.do(LiftGate(pod))


def progress_of(seen: Snapshot, pod: Pod) -> tuple[Reason, str]:
    """What a pod that has not started is waiting for."""
    waiting = pod.waiting or Note("")
    warning = None if pod.volumes_ready else seen.warnings.get(pod.meta.uid)
    if pod.unschedulable:
        return Reason.UNSCHEDULABLE, f"No node can take the pod: {pod.unschedulable.message}"
    if waiting.reason in _IMAGE_TROUBLE:
        return Reason.IMAGE_UNAVAILABLE, f"The image is not available: {waiting.message or waiting.reason}"
    if waiting.reason == "CreateContainerConfigError":
        return Reason.CONFIG_MISSING, f"The container cannot be configured: {waiting.message}"
    if warning and warning.reason == "FailedMount":
        return Reason.CONFIG_MISSING, f"A volume cannot be mounted: {warning.message}"
    if trouble := waiting.message or (warning and warning.message):
        return Reason.STARTING, f"The sandbox has not started yet: {trouble}"
    return Reason.STARTING, "The sandbox is starting."
