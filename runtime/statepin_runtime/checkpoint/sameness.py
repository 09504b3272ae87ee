"""How a value that was read back differs from the one that was saved. No message shows a value."""

import dataclasses
from collections import defaultdict, deque
from collections.abc import Mapping
from enum import Enum
from typing import Any

from pydantic import BaseModel, RootModel

from .trees import ModelDict, ZonedText
from .values import equal, fields_of, members

_PLAIN = frozenset({str, int, float, bool, bytes, type(None)})
_HARMLESS_CHANGES = {(int, float), (ModelDict, dict), (ZonedText, str)}


def difference(value: Any, back: Any, owner: BaseModel | None = None, name: str = "") -> str | None:
    """None if they are equal, and of the same types throughout. `owner` holds `value` in field `name`."""
    if not equal(value, back):
        return _describe_change(value, back)
    return None if _is_converted_default(owner, name, value, back) else _hidden_difference(value, back)


def _describe_change(value: Any, back: Any) -> str:
    """Name the innermost types that differ."""
    ours, theirs = members(value), members(back)
    if type(value) is type(back) and ours and theirs and ours.keys() == theirs.keys():
        for key in ours:
            if not equal(ours[key], theirs[key]):
                return _describe_change(ours[key], theirs[key])
    kind = type(value).__name__
    if type(value) is type(back):
        return f"a value of type {kind} comes back changed: it is secret, excluded, or altered by a validator"
    return (
        f"a value of type {kind} comes back as {type(back).__name__}; declare it on the graph's state class"
    )


def _hidden_difference(value: Any, back: Any) -> str | None:
    """What `==` does not see: types, and how a container or a model will behave."""
    kind = type(value)
    if kind is type(back) and kind in _PLAIN:
        return None
    if kind is type(back) is list and len(value) == len(back):
        return _first_difference(value, back)
    if kind is type(back) is dict and list(value) == list(back):
        return _first_difference([*value, *value.values()], [*back, *back.values()])
    if isinstance(value, BaseModel) and isinstance(back, BaseModel):
        return _model_difference(value, back)
    if kind is not type(back) and (kind, type(back)) not in _HARMLESS_CHANGES:
        # A class's own `==` may ignore a member, which then needn't come back.
        if not equal(value, back):
            return None
        return f"a value of type {kind.__name__} comes back as {type(back).__name__}; declare its exact type"
    if isinstance(value, deque) and value.maxlen != back.maxlen:
        return "a deque comes back without its maxlen; use a list, and bounded_append"
    if isinstance(value, defaultdict) and value.default_factory is not back.default_factory:
        return "a defaultdict comes back with another default_factory"
    if isinstance(value, set | frozenset | Mapping):
        twins = {key: key for key in back}
        if found := _first_difference(list(value), list(map(twins.get, value))):
            return found
    ours, theirs = dict(members(value) or {}), members(back) or {}
    for field in dataclasses.fields(value) if dataclasses.is_dataclass(value) else ():
        # As in a model, a default need not be of its field's type.
        if ours[field.name] is field.default and type(field.default) in _PLAIN:
            del ours[field.name]
    return _first_difference(list(ours.values()), list(map(theirs.get, ours)))


def _first_difference(values: list[Any], backs: list[Any]) -> str | None:
    types = list(map(type, values))
    if _PLAIN.issuperset(types) and types == list(map(type, backs)):
        return None
    return next(filter(None, map(_hidden_difference, values, backs)), None)


def _model_difference(model: BaseModel, back: BaseModel) -> str | None:
    # `exclude_unset` has no effect on a root, nor on what a serializer writes for itself.
    if model.model_fields_set != back.model_fields_set and not (
        isinstance(model, RootModel) or model.__pydantic_decorators__.model_serializers
    ):
        return f"a {type(model).__name__} comes back with other fields counted as set"
    theirs = fields_of(back)
    for name, value in fields_of(model).items():
        found = _hidden_difference(value, theirs.get(name))
        if found and not _is_converted_default(model, name, value, theirs.get(name)):
            return found
    return _hidden_difference(model.__pydantic_private__, back.__pydantic_private__)


def _is_converted_default(model: BaseModel | None, name: str, value: Any, back: Any) -> bool:
    """Pydantic does not validate defaults, so `price: Decimal = 0` becomes a Decimal when it is read."""
    if model is None or name in model.model_fields_set or type(value) is type(back):
        return False
    if isinstance(value, Enum):
        return bool(model.model_config.get("use_enum_values"))
    return type(value) in _PLAIN or type(value) in (dict, set, frozenset)
