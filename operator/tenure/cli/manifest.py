"""Reads an AgentRun from a file, however an editor or a shell has encoded it."""

import codecs
import json
from typing import Any

import yaml

from tenure.api import names
from tenure.cli.errors import CommandError
from tenure.kube.user import Json

MAX_BYTES = 3 * 1024 * 1024  # the API server's own limit on a request


class _Loader(yaml.SafeLoader):
    """Leaves a date as the text that it is, as kubectl does."""


_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)


def read_manifest(content: bytes, source: str) -> Json:
    if len(content) > MAX_BYTES:
        raise CommandError(f"{source} is too large to be an AgentRun; check the file's name")
    documents = [each for each in _parse(_decode(content, source), source) if each is not None]
    if len(documents) != 1:
        raise CommandError(
            f"{source} holds {len(documents)} documents, and `tenure run` takes one AgentRun; "
            "create several objects with `kubectl apply`"
        )
    (manifest,) = documents
    if not isinstance(manifest, dict) or manifest.get("kind") != names.RUN_KIND:
        raise CommandError(f"{source} is not an AgentRun; it needs `kind: AgentRun`, `apiVersion: {names.API_VERSION}`")
    if not isinstance(manifest.setdefault("metadata", {}), dict):
        raise CommandError(f"the metadata in {source} is not a mapping; write `metadata: {{name: NAME}}`")
    _check_plain(manifest, source)
    return manifest


def _decode(content: bytes, source: str) -> str:
    # Windows PowerShell writes UTF-16 when output is redirected.
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return content.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        raise CommandError(f"{source} is not text (see byte {error.start}); save it as UTF-8") from None


def _parse(text: str, source: str) -> list[Any]:
    try:
        try:
            return [json.loads(text)]  # YAML would refuse JSON that is indented with tabs
        except ValueError:
            return list(yaml.load_all(text, _Loader))
    except yaml.MarkedYAMLError as error:
        where = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise CommandError(f"{source} is not valid YAML or JSON: {where}{error.problem}") from None
    except (yaml.YAMLError, ValueError, RecursionError):
        raise CommandError(f"{source} is not valid YAML or JSON; check that it is saved as UTF-8") from None


def _check_plain(manifest: Json, source: str) -> None:
    """YAML can say more than JSON, and its aliases can make a small file enormous."""
    size = 0
    try:
        for piece in json.JSONEncoder(allow_nan=False).iterencode(manifest):
            if (size := size + len(piece)) > MAX_BYTES:
                raise ValueError("it is too large")
    except (TypeError, ValueError, RecursionError) as error:
        raise CommandError(f"{source} cannot be sent as JSON ({error}); use plain values") from None
