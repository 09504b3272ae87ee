"""Looking into live values, comparing them and copying them."""

import copy
import dataclasses
import math
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any, TypeVar

from pydantic import BaseModel

from .protocol import NodePosition

ModelT = TypeVar("ModelT", bound=BaseModel)
Copies = dict[int, tuple[Any, Any]]
_UNCHANGING = frozenset({str, int, float, bool, bytes, type(None), NodePosition})


def fields_of(model: BaseModel) -> dict[str, Any]:
    values = model.__dict__
    declared = {name: values[name] for name in type(model).__pydantic_fields__ if name in values}
    return declared | model.__pydantic_extra__ if model.__pydantic_extra__ else declared


def unvalidated(cls: type[ModelT], values: dict[str, Any], source: BaseModel | None = None) -> ModelT:
    """Unlike `model_construct`, this runs none of the user's code, and allows a field named `cls`.

    `source` gives what a model has besides its fields.
    """
    extra = dict(getattr(source, "__pydantic_extra__", None) or {})
    model = cls.__new__(cls)
    model.__setstate__(
        {
            "__dict__": values,
            "__pydantic_fields_set__": values.keys() & getattr(source, "__pydantic_fields_set__", values),
            "__pydantic_extra__": extra if cls.model_config.get("extra") == "allow" else None,
            "__pydantic_private__": getattr(source, "__pydantic_private__", None),
        }
    )
    return model


def members(value: Any) -> Mapping[Any, Any] | None:
    """What a container or a record holds, by key, index or name. None for any other value."""
    if type(value) is dict:
        return value
    if isinstance(value, BaseModel):
        return fields_of(value) | (value.__pydantic_private__ or {})
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, list | tuple | deque):
        return dict(enumerate(value))
    return value if isinstance(value, Mapping) else None


def equal(left: Any, right: Any) -> bool:
    """Equality under which NaN equals NaN, at any depth."""
    # Arrays refuse to give one truth value, and a signalling NaN refuses to be compared.
    with suppress(Exception):
        if left == right:
            return True
    if isinstance(left, float) and isinstance(right, float):
        return math.isnan(left) and math.isnan(right)
    if isinstance(left, datetime) and isinstance(right, datetime):
        # In an hour that the clocks repeat or skip, `==` is false between any two zones.
        return left.isoformat() == right.isoformat()
    if type(left) is not type(right):
        return False
    ours, theirs = members(left), members(right)
    if ours is not None and theirs is not None:
        return ours.keys() == theirs.keys() and all(equal(ours[key], theirs[key]) for key in ours)
    if hasattr(left, "tolist"):
        return equal(left.tolist(), right.tolist())
    return hasattr(left, "is_nan") and bool(left.is_nan() and right.is_nan())


def detach(value: Any, copies: Copies) -> Any:
    """Copy containers and models, so that a later change in place can't reach a saved record.

    Other objects are shared: a copy of a client or a lock would not be equal to it.
    """
    kind = type(value)
    if kind in _UNCHANGING:
        return value
    if id(value) in copies:
        return copies[id(value)][1]
    if kind is tuple:
        return tuple(detach(item, copies) for item in value)
    is_record = isinstance(value, BaseModel) or (
        dataclasses.is_dataclass(kind) and hasattr(value, "__dict__")
    )
    if not (is_record or isinstance(value, list | dict | set | deque | bytearray)):
        return value
    clone = copy.copy(value)
    copies[id(value)] = value, clone
    if isinstance(clone, list) and not _UNCHANGING.issuperset(map(type, clone)):
        list.__setitem__(clone, slice(None), [detach(item, copies) for item in clone])
    elif is_record or isinstance(clone, dict):
        members = vars(clone) if is_record else clone
        for key, item in members.items():
            dict.__setitem__(members, key, detach(item, copies))
    return clone
