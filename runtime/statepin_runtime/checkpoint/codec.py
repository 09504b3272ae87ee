"""Values to JSON and back, with a proof at each save that they come back equal.

A stored value carries no class names: its field's type brings it back. The one tag is for bytes.
"""

import base64
import dataclasses
import math
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json, to_json, to_jsonable_python

from .errors import CheckpointValueRefused

T = TypeVar("T")
ModelT = TypeVar("ModelT", bound=BaseModel)

BYTES_TAG = "$statepin:bytes"
_CONFIG_THAT_LEAVES_SCALARS_ALONE = {"frozen", "extra", "strict", "arbitrary_types_allowed"}
_SCALARS = (str, int, float, bool, type(None))


def dumps(tree: Any) -> bytes:
    return to_json(tree, inf_nan_mode="constants")


def to_tree(value: Any) -> Any:
    """The JSON form of a value whose type is not known."""
    if type(value) in _SCALARS:
        return value
    if isinstance(value, bytes | bytearray):
        return {BYTES_TAG: base64.b64encode(value).decode()}
    if isinstance(value, Mapping):
        return {_key_text(key): to_tree(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset | deque):
        return [to_tree(item) for item in value]
    return to_jsonable_python(value, by_alias=False)


def _key_text(key: Any) -> str:
    return key if type(key) is str else next(iter(to_jsonable_python({key: None})))


def untag(tree: Any) -> Any:
    """A copy of a JSON tree, with its bytes restored."""
    if type(tree) is list:
        return [untag(item) for item in tree]
    if type(tree) is not dict:
        return tree
    if len(tree) == 1 and BYTES_TAG in tree:
        return base64.b64decode(tree[BYTES_TAG])
    return {key: untag(item) for key, item in tree.items()}


def _is_json(tree: Any) -> bool:
    if type(tree) is dict:
        return all(type(key) is str and _is_json(item) for key, item in tree.items())
    return all(map(_is_json, tree)) if type(tree) is list else type(tree) in _SCALARS


def decode(cls: type[ModelT], values: Mapping[str, Any]) -> ModelT:
    """Build a model from stored values, among which a migration may have put any object."""
    plain = untag(dict(values))
    if _is_json(plain):
        return cls.model_validate_json(dumps(plain), by_name=True)
    return cls.model_validate(plain, strict=False, by_name=True)


def fields_of(model: BaseModel) -> dict[str, Any]:
    values = model.__dict__
    declared = {name: values[name] for name in type(model).__pydantic_fields__ if name in values}
    return declared | model.__pydantic_extra__ if model.__pydantic_extra__ else declared


def encode(state: BaseModel | Mapping[str, Any]) -> dict[str, bytes]:
    """Each field's JSON text. Raises CheckpointValueRefused rather than lose anything."""
    if not isinstance(state, BaseModel):
        return {name: encode_untyped(name, value) for name, value in state.items()}
    with suppress(Exception):
        texts = {name: dumps(tree) for name, tree in _dump(state, "json").items()}
        if not _losses(state, texts):
            return texts
    return _encode_field_by_field(state)


def encode_changes(before: Any, state: Any) -> dict[str, bytes] | None:
    """The texts that may differ from those of `before`, or None if only `encode` can tell.

    A scalar field that still holds the same object is left out unread, however long its text.
    """
    cls: type[BaseModel] = type(state)
    scalar_types = _scalar_fields(cls) if issubclass(cls, BaseModel) else {}
    if not scalar_types or type(before) is not cls:
        return None
    values, earlier = state.__dict__, before.__dict__
    scalars = {name: values[name] for name in scalar_types if is_own_json_form(cls, name, values[name])}
    try:
        texts = {}
        if len(scalars) < len(cls.__pydantic_fields__):
            others = cls.__pydantic_fields__.keys() - scalars.keys()
            texts = {name: dumps(tree) for name, tree in _dump(state, "json", others).items()}
            stand_ins = {name: dumps(scalar_types[name]()) for name in scalars}
            if _losses(state, texts | stand_ins).keys() - scalars.keys():
                return None
        return texts | {name: dumps(value) for name, value in scalars.items() if value is not earlier[name]}
    except Exception:
        return None


@lru_cache(maxsize=1024)
def _scalar_fields(cls: type[BaseModel]) -> dict[str, Any]:
    """The fields whose valid values are their own JSON form, because none of the user's code touches them."""
    hooks = cls.__pydantic_decorators__
    if any(getattr(hooks, kind.name) for kind in dataclasses.fields(hooks)):
        return {}
    if (
        cls.model_config.keys() - _CONFIG_THAT_LEAVES_SCALARS_ALONE
        or cls.model_config.get("extra") == "allow"
    ):
        return {}
    return {
        name: field.annotation
        for name, field in cls.__pydantic_fields__.items()
        if field.annotation in (str, int, float, bool) and not field.metadata
        if not (field.exclude or getattr(field, "exclude_if", None))
    }


def is_own_json_form(cls: type[BaseModel], name: str, value: Any) -> bool:
    kind = _scalar_fields(cls).get(name)
    # A JSON parser refuses an integer of thousands of digits.
    return type(value) is kind and not (isinstance(value, int) and value.bit_length() > 1000)


def encode_untyped(name: str, value: Any) -> bytes:
    text = _refusing(name, lambda: dumps(to_tree(value)))
    if not same(value, back := _refusing(name, lambda: untag(from_json(text)))):
        raise CheckpointValueRefused(name, _describe_change(value, back))
    return text


def _dump(model: BaseModel, mode: str, include: set[str] | None = None) -> dict[str, Any]:
    dumped: dict[str, Any] = model.__pydantic_serializer__.to_python(
        model, mode=mode, include=include, by_alias=False, round_trip=True, warnings=False
    )
    return dumped


def _encode_field_by_field(model: BaseModel) -> dict[str, bytes]:
    """Pydantic's JSON can't hold arbitrary bytes and may turn NaN into null; its Python form does neither."""

    def python_form(name: str) -> dict[str, bytes]:
        return {key: dumps(to_tree(value)) for key, value in _dump(model, "python", {name}).items()}

    texts: dict[str, bytes] = {}
    for name in fields_of(model):
        try:
            texts |= {key: dumps(tree) for key, tree in _dump(model, "json", {name}).items()}
        except Exception:
            texts |= _refusing(name, partial(python_form, name))
    retried: set[str] = set()
    while losses := _losses(model, texts):
        name, reason = next(iter(losses.items()))
        if name in retried:
            raise CheckpointValueRefused(name, reason)
        retried.add(name)
        with suppress(Exception):
            texts |= python_form(name)
    return texts


def _refusing(name: str, attempt: Callable[[], T]) -> T:
    try:
        return attempt()
    except Exception as error:
        raise CheckpointValueRefused(name, str(error)) from error


def _losses(model: BaseModel, texts: Mapping[str, bytes]) -> dict[str, str]:
    """Read the texts as a resume would, and say what would differ, by field."""
    cls = type(model)
    document = b"{%b}" % b",".join(b"%b:%b" % (dumps(name), text) for name, text in texts.items())
    try:
        if BYTES_TAG.encode() in document:
            back = decode(cls, from_json(document))
        else:
            back = cls.model_validate_json(document, by_name=True)
    except ValidationError as error:
        return {str(e["loc"][0]) if e["loc"] else cls.__name__: e["msg"] for e in error.errors()}
    returned = fields_of(back)
    return {
        name: _describe_change(value, returned.get(name))
        for name, value in fields_of(model).items()
        if not same(value, returned.get(name))
    }


def _members(value: Any) -> Mapping[Any, Any] | None:
    if isinstance(value, BaseModel):
        return fields_of(value) | (value.__pydantic_private__ or {})
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, list | tuple | deque):
        return dict(enumerate(value))
    return value if isinstance(value, Mapping) else None


def same(left: Any, right: Any) -> bool:
    """Equality under which NaN equals NaN, at any depth."""
    # Arrays refuse to give one truth value, and a signalling NaN refuses to be compared.
    with suppress(Exception):
        if left == right:
            return True
    if isinstance(left, float) and isinstance(right, float):
        return math.isnan(left) and math.isnan(right)
    if type(left) is not type(right):
        return False
    ours, theirs = _members(left), _members(right)
    if ours is not None and theirs is not None:
        return ours.keys() == theirs.keys() and all(same(ours[key], theirs[key]) for key in ours)
    if hasattr(left, "tolist"):
        return same(left.tolist(), right.tolist())
    return hasattr(left, "is_nan") and bool(left.is_nan() and right.is_nan())


def _describe_change(value: Any, back: Any) -> str:
    """Name the innermost types that differ. Values stay out of it: they may be secrets."""
    ours, theirs = _members(value), _members(back)
    if type(value) is type(back) and ours and theirs and ours.keys() == theirs.keys():
        key = next(key for key in ours if not same(ours[key], theirs[key]))
        return _describe_change(ours[key], theirs[key])
    kind = type(value).__name__
    if type(value) is type(back):
        return f"a value of type {kind} comes back changed: it is secret, excluded, or altered by a validator"
    return (
        f"a value of type {kind} comes back as {type(back).__name__}; declare it on the graph's state class"
    )
