"""Reads manifests as kubectl would, however an editor or a shell has encoded them."""

import codecs
import json
import math
import re
from typing import Any, ClassVar

import yaml

from tenure.api import names
from tenure.cli.errors import CommandError
from tenure.kube.user import Json

MAX_BYTES = 3 * 1024 * 1024  # the API server's own limit on a request

_TAG = "tag:yaml.org,2002:"
_TRUE = "y|Y|yes|Yes|YES|true|True|TRUE|on|On|ON"
# kubectl's YAML is not PyYAML's: n is false, 1e3 is a number, and 12:30 and dates are text.
_SCALARS = {
    "null": "~|null|Null|NULL|",
    "bool": f"{_TRUE}|n|N|no|No|NO|false|False|FALSE|off|Off|OFF",
    "int": "[-+]?(0[xX][0-9a-fA-F_]+|0[bB][01_]+|0[oO][0-7_]+|0[0-7_]*|[1-9][0-9_]*)",
    "float": r"[-+]?(\.[0-9]+|[0-9][0-9_]*(\.[0-9_]*)?)([eE][-+]?[0-9]+)?|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)",
    "merge": "<<",
}


class _DuplicateKeyError(Exception):
    pass


class _Loader(yaml.SafeLoader):
    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        None: [(_TAG + tag, re.compile(rf"({pattern})\Z")) for tag, pattern in _SCALARS.items()]
    }

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        """Before merges are applied, since those may be overridden."""
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.tag != f"{_TAG}merge":
                if key.value in seen:
                    raise _DuplicateKeyError(f'line {key.start_mark.line + 1}: duplicate key "{key.value}"')
                seen.add(key.value)
        return node


def _integer(_: _Loader, node: yaml.ScalarNode) -> int:
    digits = node.value.replace("_", "")
    return int(digits, 8 if re.fullmatch("[-+]?0[0-7]+", digits) else 0)


_Loader.add_constructor(f"{_TAG}int", _integer)
_Loader.add_constructor(f"{_TAG}bool", lambda _, node: bool(re.fullmatch(_TRUE, node.value)))


def read_documents(content: bytes, source: str) -> list[Any]:
    """Every document that is not empty."""
    return [each for each in _parse(_decode(content, source), source) if each is not None]


def read_manifest(content: bytes, source: str) -> Json:
    """One AgentRun."""
    if len(content) > MAX_BYTES:
        raise CommandError(f"{source} is too large to be an AgentRun; check the file's name")
    documents = read_documents(content, source)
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
    return as_sent(manifest, source)


def as_sent(manifest: Json, source: str) -> Json:
    """The JSON that kubectl would send. YAML can say more, and its aliases can make a small file enormous."""
    pieces, size = [], 0
    try:
        for piece in json.JSONEncoder(allow_nan=False, ensure_ascii=False).iterencode(manifest):
            if (size := size + len(piece)) > MAX_BYTES:
                raise ValueError("it is too large")
            pieces.append(piece)
        sent: Json = json.loads("".join(pieces).encode(), parse_float=_number)
    except (TypeError, ValueError, RecursionError) as error:
        raise CommandError(f"{source} cannot be sent as JSON ({error}); use plain values") from None
    return sent


def _number(text: str) -> float:
    number = float(text)
    return int(number) if number.is_integer() and math.fabs(number) < 2**63 else number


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
            return _parse_json(text)  # YAML would refuse JSON that is indented with tabs
        except ValueError:
            return list(yaml.load_all(text, _Loader))
    except _DuplicateKeyError as error:
        raise CommandError(f"{source} is not valid YAML or JSON: {error}") from None
    except yaml.MarkedYAMLError as error:
        where = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise CommandError(f"{source} is not valid YAML or JSON: {where}{error.problem}") from None
    except (yaml.YAMLError, ValueError, RecursionError):
        raise CommandError(f"{source} is not valid YAML or JSON; check that it is saved as UTF-8") from None


def _parse_json(text: str) -> list[Any]:
    """One value after another, as jq prints them."""
    decoder, values, rest = json.JSONDecoder(object_pairs_hook=_unique), [], text.strip()
    while rest:
        if not rest.startswith(("{", "[")):
            raise ValueError("not JSON")
        value, end = decoder.raw_decode(rest)
        values.append(value)
        rest = rest[end:].lstrip()
    return values


def _unique(pairs: list[tuple[str, Any]]) -> Json:
    fields: Json = {}
    for key, value in pairs:
        if key in fields:
            raise _DuplicateKeyError(f'duplicate key "{key}"')
        fields[key] = value
    return fields
