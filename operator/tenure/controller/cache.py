"""What the controller knows of the cluster. Every change to it queues the runs that it concerns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

from tenure.api import names
from tenure.api.meta import Meta, RunRef, made_by_tenure
from tenure.api.model import Json
from tenure.kube import resources
from tenure.kube.client import Client
from tenure.kube.resources import Resource
from tenure.kube.store import Store
from tenure.lifecycle.snapshot import Run
from tenure.sandbox.observed import Note, Pod
from tenure.sandbox.watchdog import Programs

_OUT_OF_SERVICE = "node.kubernetes.io/out-of-service"


@dataclass(frozen=True)
class Namespace:
    name: str


Key: TypeAlias = RunRef | Namespace


@dataclass(frozen=True)
class PodWarning:
    pod_uid: str
    note: Note


@dataclass(frozen=True)
class WatchdogCopy:
    meta: Meta
    current: bool
    ours: bool


class Cache:
    def __init__(self, programs: Programs, queue: Callable[[Key], None]) -> None:
        self._programs = programs
        self._queue = queue
        self.runs = Store[Run](Run.of, lambda run: run.meta.namespace, self._run_changed)
        self.pods = Store[Pod](_read_pod, lambda pod: pod.run.uid, lambda pod: self._queue_run(pod.run))
        self.warnings = Store[PodWarning](self._read_warning, lambda warning: warning.pod_uid, self._warned)
        self.nodes_out_of_service = Store[str](_read_lost_node, lambda name: name, self._node_changed)
        self.watchdogs = Store[WatchdogCopy](
            self._read_watchdog, lambda copy: copy.meta.namespace, lambda copy: queue(Namespace(copy.meta.namespace))
        )
        # Pods come before their warnings, which are kept only for pods that we know.
        self.stores: dict[Resource, Store[Any]] = {
            resources.RUNS: self.runs,
            resources.PODS: self.pods,
            resources.EVENTS: self.warnings,
            resources.NODES: self.nodes_out_of_service,
            resources.WATCHDOGS: self.watchdogs,
        }

    async def refresh(self, client: Client) -> None:
        for resource, store in self.stores.items():
            await store.reconcile_with(client.pages(resource))

    def _queue_run(self, ref: RunRef) -> None:
        # The name on a pod can be edited. Going by the UID keeps one run to one key.
        run = self.runs.get(ref.uid)
        self._queue(run.ref if run and run.meta.namespace == ref.namespace else ref)

    def _run_changed(self, run: Run) -> None:
        self._queue(run.ref)
        if not self.runs.group(run.meta.namespace):
            self._queue(Namespace(run.meta.namespace))

    def _read_warning(self, raw: Json) -> PodWarning | None:
        pod = self.pods.get(raw["involvedObject"].get("uid", ""))
        return PodWarning(pod.meta.uid, Note.of(raw)) if pod else None

    def _warned(self, warning: PodWarning) -> None:
        if pod := self.pods.get(warning.pod_uid):
            self._queue_run(pod.run)

    def _node_changed(self, name: str) -> None:
        placed = {pod.run.uid for pod in self.pods if pod.node == name}
        for run in self.runs:
            live = run.status.live_attempt
            if run.meta.uid in placed or (live and live.node_name == name):
                self._queue(run.ref)

    def _read_watchdog(self, raw: Json) -> WatchdogCopy:
        return WatchdogCopy(Meta.of(raw), self._programs.are_in(raw), made_by_tenure(raw))


def _read_pod(raw: Json) -> Pod | None:
    ours = made_by_tenure(raw) or names.POD_FINALIZER in raw["metadata"].get("finalizers", ())
    return Pod.of(raw) if ours else None


def _read_lost_node(raw: Json) -> str | None:
    lost = any(taint["key"] == _OUT_OF_SERVICE for taint in raw["spec"].get("taints", ()))
    return raw["metadata"]["name"] if lost else None
