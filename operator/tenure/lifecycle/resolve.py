"""Turns a spec into the settings that the run keeps for good, or says why it cannot run."""

import json

from pydantic import ValidationError

from tenure.api.attempts import Workspace
from tenure.api.model import Json, describe
from tenure.api.settings import Settings
from tenure.sandbox.pod import ARCHITECTURE_LABEL
from tenure.sandbox.resources import with_defaults

# The status holds a copy of the settings, and both have to fit in one object.
MAX_SETTINGS_BYTES = 256 * 1024


class RejectedError(Exception):
    pass


def resolve(spec: Json, architecture: str) -> Settings:
    size = len(json.dumps(spec, ensure_ascii=False).encode())
    if size > MAX_SETTINGS_BYTES:
        raise RejectedError(
            f"spec takes {size} bytes, above the limit of {MAX_SETTINGS_BYTES}; move large text to a ConfigMap."
        )
    try:
        settings = Settings.model_validate(spec)
    except ValidationError as error:
        raise RejectedError(describe(error, "spec")) from None
    asked = (settings.pod.node_selector or {}).get(ARCHITECTURE_LABEL, architecture)
    if asked != architecture:
        raise RejectedError(
            f"spec.pod.nodeSelector asks for {asked} nodes, but this install's watchdog is built for {architecture}."
        )
    hooks = settings.hooks
    # These would be pointless without a way to share files with the agent.
    implied = Workspace() if settings.artifacts or (hooks and (hooks.setup or hooks.verify or hooks.collect)) else None
    return settings.but(resources=with_defaults(settings.resources), workspace=settings.workspace or implied)
