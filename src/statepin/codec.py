"""JSON for statepin's own frozen values. Loading builds only classes from a fixed list of modules."""

import json
from collections.abc import Callable, Iterable, Mapping
from enum import Enum
from functools import cache, partial
from importlib import import_module
from typing import Any

_PACKAGE = "statepin."
_SCALARS = frozenset([str, int, bool, float, type(None)])
_VALUE_MODULES = ("model.", "source.facts", "analysis.results")


def dumps(value: object, constants: Mapping[str, object] | None = None) -> str:
    """A constant is written as its name, and must be given to `loads` again."""
    known: dict[int, Any] = {
        id(constant): {"constant": [name]} for name, constant in (constants or {}).items()
    }
    return json.dumps(_Encoder(known).encode((value,))[0], separators=(",", ":"), check_circular=False)


def loads(text: str, constants: Mapping[str, object] | None = None) -> Any:
    """Raises ValueError if the text isn't something that `dumps` wrote."""
    built: list[object] = []

    def build(encoded: dict[str, list[Any]]) -> Any:
        tag, parts = encoded.popitem()
        if tag == "again":
            return built[parts[0]]
        if tag == "constant":
            return (constants or {})[parts[0]]
        value = _maker(tag)([_tuples(part) if type(part) is list else part for part in parts])
        built.append(value)
        return value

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
        """For anything but a scalar."""
        if type(value) is tuple:
            return [each if type(each) in _SCALARS else self.encode(each) for each in value]
        if again := self._known.get(id(value)):
            return again
        kind: type = type(value)
        tag, parts_of = _layout(kind)
        encoded = {tag: [each if type(each) in _SCALARS else self.encode(each) for each in parts_of(value)]}
        self._known[id(value)] = {"again": [self._finished]}
        self._finished += 1
        return encoded


@cache
def _layout(kind: Any) -> tuple[str, Callable[[Any], Iterable[object]]]:
    """A class's tag, and how to get what its constructor takes."""
    tag = "set" if kind is frozenset else f"{kind.__module__.removeprefix(_PACKAGE)}:{kind.__name__}"
    if issubclass(kind, tuple | frozenset):
        return tag, iter
    if issubclass(kind, Enum):
        return tag, lambda member: [member.value]
    fields = list(kind.__dataclass_fields__.values())

    def parts_of(value: object) -> list[object]:
        """Less the last ones that are at their defaults, which the class supplies when it is loaded."""
        parts = [getattr(value, field.name) for field in fields]
        while parts and parts[-1] == fields[len(parts) - 1].default:
            parts.pop()
        return parts

    return tag, parts_of


def _tuples(value: Any) -> Any:
    return (
        tuple([_tuples(each) if type(each) is list else each for each in value])
        if type(value) is list
        else value
    )


@cache
def _maker(tag: str) -> Callable[[list[Any]], object]:
    """Skips the constructor, which is slow for frozen classes and has nothing to check."""
    if tag == "set":
        return frozenset
    kind = _value_class(tag)
    if issubclass(kind, tuple):
        return partial(tuple.__new__, kind)
    if issubclass(kind, Enum):
        members = {member.value: member for member in kind}
        return lambda parts: members[parts[0]]
    names = list(kind.__dataclass_fields__)

    def make(parts: list[Any]) -> object:
        value: object = object.__new__(kind)
        vars(value).update(zip(names, parts, strict=False))
        return value

    return make


def _value_class(tag: str) -> Any:
    module, _, name = tag.partition(":")
    if module.startswith(_VALUE_MODULES):
        found = getattr(import_module(_PACKAGE + module), name)
        if isinstance(found, type) and found.__module__ == _PACKAGE + module:
            return found
    raise ValueError(f"{tag} is not a value class")
