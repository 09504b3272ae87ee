"""JSON for statepin's own frozen values. Loading builds only classes from a fixed list of modules."""

import json
from collections.abc import Mapping
from enum import Enum
from functools import cache
from importlib import import_module
from typing import Any

_PACKAGE = "statepin."
_VALUE_MODULES = ("model.", "source.facts", "analysis.results")


def dumps(value: object, constants: Mapping[str, object] | None = None) -> str:
    """A constant is written as its name, and must be given to `loads` again."""
    known: dict[int, Any] = {
        id(constant): {"constant": [name]} for name, constant in (constants or {}).items()
    }
    return json.dumps(_Encoder(known).encode(value), separators=(",", ":"))


def loads(text: str, constants: Mapping[str, object] | None = None) -> Any:
    """Raises ValueError if the text isn't something that `dumps` wrote."""
    built: list[object] = []

    def build(encoded: dict[str, list[Any]]) -> Any:
        ((tag, parts),) = encoded.items()
        if tag == "again":
            return built[parts[0]]
        if tag == "constant":
            return (constants or {})[parts[0]]
        parts = [_tuples(part) if type(part) is list else part for part in parts]
        built.append(frozenset(parts) if tag == "set" else _value_class(tag)(*parts))
        return built[-1]

    try:
        return _tuples(json.loads(text, object_hook=build))
    except (TypeError, LookupError, AttributeError, ImportError, RecursionError) as error:
        raise ValueError(f"not an encoded value: {error}") from error


class _Encoder:
    """Writes an object once, and then by its number, in the order that `loads` finishes them."""

    def __init__(self, known: dict[int, Any]) -> None:
        self._known = known
        self._finished = 0

    def encode(self, value: Any) -> Any:
        kind = type(value)
        if value is None or kind in (str, int, bool, float):
            return value
        if kind is tuple:
            return [self.encode(item) for item in value]
        if id(value) in self._known:
            return self._known[id(value)]
        if isinstance(value, Enum):
            parts = [value.value]
        elif isinstance(value, tuple | frozenset):
            parts = list(value)
        else:
            parts = [getattr(value, name) for name in kind.__dataclass_fields__]
        tag = "set" if kind is frozenset else f"{kind.__module__.removeprefix(_PACKAGE)}:{kind.__name__}"
        encoded = {tag: [self.encode(part) for part in parts]}
        self._known[id(value)] = {"again": [self._finished]}
        self._finished += 1
        return encoded


def _tuples(value: Any) -> Any:
    return tuple([_tuples(item) for item in value]) if type(value) is list else value


@cache
def _value_class(tag: str) -> Any:
    module, _, name = tag.partition(":")
    if module.startswith(_VALUE_MODULES):
        found = getattr(import_module(_PACKAGE + module), name)
        if isinstance(found, type) and found.__module__ == _PACKAGE + module:
            return found
    raise ValueError(f"{tag} is not a value class")
