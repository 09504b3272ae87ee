"""JSON for statepin's own frozen values. Loading builds only classes from a fixed list of modules."""

import json
from enum import Enum
from functools import cache
from importlib import import_module
from typing import Any

_PACKAGE = "statepin."
_VALUE_MODULES = ("model.", "source.facts", "analysis.results")


def dumps(value: object) -> str:
    return json.dumps(_encode(value), separators=(",", ":"))


def loads(text: str) -> Any:
    """Raises ValueError if the text isn't something that `dumps` wrote."""
    try:
        return _tuples(json.loads(text, object_hook=_build))
    except (TypeError, AttributeError, ImportError, RecursionError) as error:
        raise ValueError(f"not an encoded value: {error}") from error


def _encode(value: Any) -> Any:
    kind = type(value)
    if value is None or kind in (str, int, bool, float):
        return value
    if kind in (tuple, list):
        return [_encode(item) for item in value]
    if kind is frozenset:
        return {"set": [_encode(item) for item in value]}
    if kind is dict:
        return {"dict": [_encode(pair) for pair in value.items()]}
    if isinstance(value, Enum):
        parts = [value.value]
    elif isinstance(value, tuple):
        parts = list(value)
    else:
        parts = [getattr(value, name) for name in kind.__dataclass_fields__]
    return {f"{kind.__module__.removeprefix(_PACKAGE)}:{kind.__name__}": [_encode(part) for part in parts]}


def _tuples(value: Any) -> Any:
    return tuple([_tuples(item) for item in value]) if type(value) is list else value


def _build(encoded: dict[str, list[Any]]) -> Any:
    ((tag, parts),) = encoded.items()
    parts = [_tuples(part) if type(part) is list else part for part in parts]
    if tag == "set":
        return frozenset(parts)
    return dict(parts) if tag == "dict" else _value_class(tag)(*parts)


@cache
def _value_class(tag: str) -> Any:
    module, _, name = tag.partition(":")
    if module.startswith(_VALUE_MODULES):
        found = getattr(import_module(_PACKAGE + module), name)
        if isinstance(found, type) and found.__module__ == _PACKAGE + module:
            return found
    raise ValueError(f"{tag} is not a value class")
