"""Builds a sandbox's pod. It meets the `restricted` Pod Security Standard whatever the run asks for."""

from datetime import datetime
from math import ceil

from tenure.api import names
from tenure.api.meta import RunRef
from tenure.api.model import Json
from tenure.api.settings import Settings
from tenure.api.units import SECOND, format_instant
from tenure.sandbox import watchdog
from tenure.sandbox.marks import annotations_for, labels_for, shortened
from tenure.sandbox.terms import Terms

ARCHITECTURE_LABEL = "kubernetes.io/arch"
WORKSPACE = "/workspace"
HOME = "/tenure/home"

# The API server keeps 58 characters of a generateName, and the attempt's number has to be among them.
_MAX_NAME_LENGTH = 48
_OWN_VOLUMES: dict[str, Json] = {
    watchdog.PROGRAM_DIR: {
        "name": "tenure-bin",
        "configMap": {"name": names.WATCHDOG_CONFIG_MAP, "defaultMode": 0o555},
    },
    watchdog.STATE_DIR: {"name": "tenure-run", "emptyDir": {}},
    HOME: {"name": "tenure-home", "emptyDir": {}},
    WORKSPACE: {"name": "tenure-workspace", "emptyDir": {}},
    "/tmp": {"name": "tenure-tmp", "emptyDir": {}},
    "/dev/shm": {"name": "tenure-shm", "emptyDir": {"medium": "Memory"}},
}
_AS_ON_A_CONTAINER = ("image", "args", "envFrom", "resources", "workingDir", "imagePullPolicy")
_AS_ON_A_POD = (
    "tolerations",
    "affinity",
    "runtimeClassName",
    "priorityClassName",
    "serviceAccountName",
    "imagePullSecrets",
)


def build_pod(run: RunRef, settings: Settings, attempt: int, terms: Terms, now: datetime, architecture: str) -> Json:
    """A pod that cannot be scheduled until its gate is lifted."""
    given = settings.to_json()
    start_by = terms.start_by(now)
    user = settings.pod.run_as_user
    taken = {mount.mount_path.rstrip("/") for mount in settings.volume_mounts or ()}
    own_volumes = {path: volume for path, volume in _OWN_VOLUMES.items() if path not in taken}
    container = _pick(given, _AS_ON_A_CONTAINER) | {
        "name": names.CONTAINER,
        "command": watchdog.supervised(settings.command, terms, start_by, None if settings.working_dir else WORKSPACE),
        "env": _environment(run, settings, attempt),
        "volumeMounts": [
            *({"name": volume["name"], "mountPath": path} for path, volume in own_volumes.items()),
            *given.get("volumeMounts", ()),
        ],
        "terminationMessagePath": watchdog.REPORT_FILE,
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"]},
            "readOnlyRootFilesystem": settings.pod.read_only_root_filesystem,
        },
    }
    spec = _pick(given["pod"], _AS_ON_A_POD) | {
        "containers": [container],
        "volumes": [*own_volumes.values(), *given["pod"].get("volumes", ())],
        "restartPolicy": "Never",
        "schedulingGates": [{"name": names.SCHEDULING_GATE}],
        "activeDeadlineSeconds": terms.active_deadline_seconds(time_to_start=terms.start_timeout),
        "terminationGracePeriodSeconds": ceil(terms.grace / SECOND) + 1,
        "nodeSelector": (settings.pod.node_selector or {}) | {ARCHITECTURE_LABEL: architecture},
        "os": {"name": "linux"},
        "automountServiceAccountToken": settings.pod.service_account_name is not None,
        "enableServiceLinks": False,
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": user,
            "runAsGroup": user,
            "fsGroup": user,
            "fsGroupChangePolicy": "OnRootMismatch",
            "seccompProfile": {"type": "RuntimeDefault"},
        },
    }
    return {"apiVersion": "v1", "kind": "Pod", "metadata": _metadata(run, settings, attempt, start_by), "spec": spec}


def _pick(source: Json, keys: tuple[str, ...]) -> Json:
    return {key: source[key] for key in keys if key in source}


def _metadata(run: RunRef, settings: Settings, attempt: int, start_by: datetime) -> Json:
    owner = {"apiVersion": names.API_VERSION, "kind": names.RUN_KIND, "name": run.name, "uid": run.uid}
    return {
        "namespace": run.namespace,
        "generateName": f"{shortened(run.name, _MAX_NAME_LENGTH)}-{attempt}-",
        "labels": (settings.pod.labels or {}) | labels_for(run) | {names.ATTEMPT_LABEL: str(attempt)},
        "annotations": (settings.pod.annotations or {})
        | annotations_for(run)
        | {names.START_BY_ANNOTATION: format_instant(start_by)},
        "finalizers": [names.POD_FINALIZER],
        "ownerReferences": [owner | {"controller": True}],
    }


def _environment(run: RunRef, settings: Settings, attempt: int) -> list[Json]:
    own = {
        "TENURE_RUN": run.name,
        "TENURE_ATTEMPT": str(attempt),
        # The kubelet would expand $(NAME) in it.
        "TENURE_GOAL": (settings.goal or "").replace("$", "$$"),
    }
    given = [variable.to_json() for variable in settings.env or ()]
    given_names = {variable["name"] for variable in given}
    if "HOME" not in given_names:
        own["HOME"] = HOME
    # Kubernetes gives a volume to the agent's group, never to its user, and git distrusts such a directory.
    if not any(name.startswith("GIT_CONFIG_") for name in given_names):
        own |= {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "safe.directory", "GIT_CONFIG_VALUE_0": WORKSPACE}
    return [*({"name": name, "value": value} for name, value in own.items()), *given]
