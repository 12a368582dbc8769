"""The labels and annotations that tie an object to its run."""

from hashlib import sha256

from tenure.api import names
from tenure.api.meta import RunRef

_MAX_LABEL_LENGTH = 63


def shortened(name: str, length: int) -> str:
    """The name if it fits, or else its start and a hash, so that two long names stay apart."""
    if len(name) <= length:
        return name
    return f"{name[: length - 9].rstrip('.-')}-{sha256(name.encode()).hexdigest()[:8]}"


def labels_for(run: RunRef) -> dict[str, str]:
    return {
        names.MANAGED_BY_LABEL: names.MANAGER,
        names.RUN_LABEL: shortened(run.name, _MAX_LABEL_LENGTH),
        names.RUN_UID_LABEL: run.uid,
    }


def annotations_for(run: RunRef) -> dict[str, str]:
    return {names.RUN_ANNOTATION: run.name}
