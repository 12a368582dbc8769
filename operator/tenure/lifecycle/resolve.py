"""Turns a spec into the settings that the run keeps for good, or says why it cannot run."""

import json

from pydantic import ValidationError

from tenure.api.attempts import Workspace
from tenure.api.budget import OnExceed
from tenure.api.model import describe
from tenure.api.settings import Settings
from tenure.lifecycle.snapshot import Run, Site
from tenure.sandbox.pod import ARCHITECTURE_LABEL
from tenure.sandbox.resources import with_defaults

# The status holds a copy of the settings, and both have to fit in one object.
MAX_SETTINGS_BYTES = 256 * 1024


class RejectedError(Exception):
    pass


def resolve(run: Run, site: Site) -> Settings:
    spec, architecture = run.spec, site.architecture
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
    granted = site.config.channels_of(run.meta.namespace)
    if unknown := [name for name in settings.notify or () if name not in granted]:
        raise RejectedError(
            f"spec.notify names {', '.join(unknown)}, but the chart's channels give this namespace "
            f"{', '.join(granted) or 'none'}."
        )
    implied = Workspace() if _outlasts_a_pod(run, settings) else None
    return settings.but(resources=with_defaults(settings.resources), workspace=settings.workspace or implied)


def _outlasts_a_pod(run: Run, settings: Settings) -> bool:
    """Whether the run asks for something that would be pointless if the agent's files went with its pod."""
    hooks, budget = settings.hooks, run.controls.budget
    pauses = budget is not None and budget.on_exceed is OnExceed.PAUSE
    return bool(pauses or settings.artifacts or (hooks and (hooks.setup or hooks.verify or hooks.collect)))
