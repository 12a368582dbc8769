"""Apply: carries out a decision. The answer to every write goes into the cache, which queues the next pass."""

import re
from dataclasses import dataclass
from http import HTTPStatus
from typing import assert_never

from tenure.api import names
from tenure.api.model import Json
from tenure.api.status import RunStatus
from tenure.api.units import format_instant
from tenure.controller.cache import Cache
from tenure.controller.namespaces import Namespaces
from tenure.kube.client import ApiError, Client, NotFoundError
from tenure.kube.resources import PODS, RUNS
from tenure.lifecycle import actions
from tenure.lifecycle.snapshot import Obstacle, Run
from tenure.sandbox.observed import Pod

_OBSTACLES = (
    (re.compile("exceeded quota|status unknown for quota"), Obstacle.QUOTA),
    (re.compile("not found|no PriorityClass with name"), Obstacle.MISSING),
    (re.compile("is being terminated|cannot create resource|not yet ready"), Obstacle.OTHER),
)
_REFUSED = (HTTPStatus.BAD_REQUEST, HTTPStatus.FORBIDDEN, HTTPStatus.UNPROCESSABLE_ENTITY)
# Names a pod that was never made, and differs with every try.
_GENERATED_NAME = re.compile(r'^(pods|Pod) "[^"]*" is (forbidden|invalid): ')


class CreationRefusedError(ApiError):
    def __init__(self, error: ApiError, otherwise: Obstacle) -> None:
        super().__init__(error.status, _GENERATED_NAME.sub("", str(error)))
        matches = (obstacle for words, obstacle in _OBSTACLES if words.search(str(error)))
        self.obstacle = next(matches, otherwise) if error.status in _REFUSED else Obstacle.OTHER


@dataclass(frozen=True)
class Applier:
    client: Client
    cache: Cache
    namespaces: Namespaces

    async def write_status(self, run: Run, status: RunStatus) -> None:
        """Conditional on the version that was decided on, so of two rival decisions only one is ever recorded."""
        meta = run.meta
        metadata = {"namespace": meta.namespace, "name": meta.name, "uid": meta.uid, "resourceVersion": meta.version}
        body = {"apiVersion": names.API_VERSION, "kind": names.RUN_KIND, "metadata": metadata}
        self.cache.runs.put(await self.client.replace(RUNS, body | {"status": status.to_json()}, "status"))

    async def perform(self, action: actions.Action) -> None:
        match action:
            case actions.MarkRun():
                await self._mark_run(action)
            case actions.DeleteRun(meta):
                await self.client.delete(RUNS, meta.namespace, meta.name, uid=meta.uid, version=meta.version)
            case actions.CreatePod(manifest):
                await self._create_pod(manifest)
            case actions.LiftGate(pod):
                await self._patch_pod(
                    pod, spec={"schedulingGates": [{"name": names.SCHEDULING_GATE, "$patch": "delete"}]}
                )
            case actions.TightenDeadline(pod, seconds):
                await self._patch_pod(pod, spec={"activeDeadlineSeconds": seconds})
            case actions.InterruptPod(pod, at):
                note = {"annotations": {names.INTERRUPTED_ANNOTATION: format_instant(at)}}
                await self._patch_pod(pod, metadata=note, spec={"activeDeadlineSeconds": 1})
            case actions.ReleasePod(pod):
                await self._patch_pod(pod, metadata={"$deleteFromPrimitiveList/finalizers": [names.POD_FINALIZER]})
            case actions.DeletePod():
                await self._delete_pod(action)
            case _:
                assert_never(action)

    async def _mark_run(self, action: actions.MarkRun) -> None:
        meta = action.run
        others = [finalizer for finalizer in meta.finalizers if finalizer != names.RUN_FINALIZER]
        metadata = {
            "resourceVersion": meta.version,
            "finalizers": [*others, names.RUN_FINALIZER] if action.guarded else others,
            "annotations": {names.FIRST_UID_ANNOTATION: action.first_uid},
        }
        self.cache.runs.put(await self.client.patch(RUNS, meta.namespace, meta.name, {"metadata": metadata}))

    async def _create_pod(self, manifest: Json) -> None:
        try:
            await self.namespaces.provide_watchdog(manifest["metadata"]["namespace"])
        except ApiError as error:
            raise CreationRefusedError(error, otherwise=Obstacle.MISSING) from error
        try:
            self.cache.pods.put(await self.client.create(PODS, manifest))
        except ApiError as error:
            raise CreationRefusedError(error, otherwise=Obstacle.INVALID) from error

    async def _patch_pod(self, pod: Pod, metadata: Json | None = None, spec: Json | None = None) -> None:
        meta = pod.meta
        body = {"metadata": {"uid": meta.uid, **(metadata or {})}, "spec": spec or {}}
        try:
            self.cache.pods.put(await self.client.patch(PODS, meta.namespace, meta.name, body))
        except NotFoundError:
            self.cache.pods.drop(meta.uid)

    async def _delete_pod(self, action: actions.DeletePod) -> None:
        meta = action.pod.meta
        version = meta.version if action.if_unchanged else None
        try:
            answer = await self.client.delete(
                PODS, meta.namespace, meta.name, uid=meta.uid, version=version, now=action.force
            )
        except NotFoundError:
            self.cache.pods.drop(meta.uid)
        else:
            self.cache.pods.put(answer)
