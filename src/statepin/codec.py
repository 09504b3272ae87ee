"""JSON for statepin's own frozen values. Loading builds only classes from a fixed list of modules."""

import json
from collections.abc import Callable, Iterable, Mapping
from enum import Enum
from functools import cache, partial
from importlib import import_module
from operator import attrgetter
from typing import Any

_PACKAGE = "statepin."
_SCALARS = frozenset([str, int, bool, float, type(None)])
_VALUE_MODULES = ("model.", "source.facts", "analysis.results")
_AGAIN, _CONSTANT, _SET = "again", "constant", "set"
_FEW_DEFAULTS = 2
"""A class with no more than this is quicker to write whole."""


def dumps(value: object, constants: Mapping[str, object] | None = None) -> str:
    """An object is written once, and then by its number, in the order that `loads` finishes them.

    A constant is written as its name, and must be given to `loads` again.
    """
    named = {id(constant): {_CONSTANT: [name]} for name, constant in (constants or {}).items()}
    numbers: dict[int, int] = {}

    def encode(value: Any) -> Any:
        if type(value) is tuple:
            return [each if type(each) in _SCALARS else encode(each) for each in value]
        if (identity := id(value)) in numbers:
            return {_AGAIN: numbers[identity]}
        if identity in named:
            return named[identity]
        kind: type = type(value)
        tag, parts_of = _layout(kind)
        parts = [each if type(each) in _SCALARS else encode(each) for each in parts_of(value)]
        numbers[identity] = len(numbers)
        return {tag: parts}

    return json.dumps(encode((value,))[0], separators=(",", ":"), check_circular=False)


def loads(text: str, constants: Mapping[str, object] | None = None) -> Any:
    """Raises ValueError if the text isn't something that `dumps` wrote."""
    built: list[object] = []

    def build(encoded: dict[str, Any]) -> Any:
        tag, parts = encoded.popitem()
        if tag == _AGAIN:
            return built[parts]
        if tag == _CONSTANT:
            return (constants or {})[parts[0]]
        value = _maker(tag)([_tuples(part) if type(part) is list else part for part in parts])
        built.append(value)
        return value

    try:
        decoded = json.loads(text, object_hook=build)
        return _tuples(decoded) if type(decoded) is list else decoded
    except (TypeError, LookupError, AttributeError, ImportError, RecursionError) as error:
        raise ValueError(f"not an encoded value: {error}") from error


@cache
def _layout(kind: Any) -> tuple[str, Callable[[Any], Iterable[object]]]:
    """A class's tag, and how to get what its constructor takes."""
    if kind is frozenset:
        return _SET, iter
    tag = f"{kind.__module__.removeprefix(_PACKAGE)}:{kind.__name__}"
    if issubclass(kind, Enum):
        return tag, lambda member: [member.value]
    if not issubclass(kind, tuple):
        return tag, attrgetter(*kind.__dataclass_fields__)
    defaults = list(kind._field_defaults.values())[::-1]

    def without_last_defaults(value: tuple[object, ...]) -> tuple[object, ...]:
        length = len(value)
        for default in defaults:
            if value[length - 1] != default:
                break
            length -= 1
        return value[:length]

    return tag, without_last_defaults if len(defaults) > _FEW_DEFAULTS else iter


def _tuples(value: list[Any]) -> tuple[Any, ...]:
    return tuple([_tuples(each) if type(each) is list else each for each in value])


@cache
def _maker(tag: str) -> Callable[[list[Any]], object]:
    if tag == _SET:
        return frozenset
    kind = _value_class(tag)
    if issubclass(kind, Enum):
        members = {member.value: member for member in kind}
        return lambda parts: members[parts[0]]
    if issubclass(kind, tuple) and len(kind._field_defaults) <= _FEW_DEFAULTS:
        return partial(tuple.__new__, kind)
    return lambda parts: kind(*parts)


def _value_class(tag: str) -> Any:
    module, _, name = tag.partition(":")
    if module.startswith(_VALUE_MODULES):
        found = getattr(import_module(_PACKAGE + module), name)
        if isinstance(found, type) and found.__module__ == _PACKAGE + module:
            return found
    raise ValueError(f"{tag} is not a value class")
