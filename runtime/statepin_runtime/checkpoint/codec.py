"""Values to JSON and back, with a proof at each save that they come back equal.

A stored value carries no class names: its field's type brings it back.
"""

import dataclasses
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from .errors import CheckpointValueRefused
from .trees import TAG_PREFIX, dumps, is_json, to_tree, untag, zone_name
from .values import ModelT, members, same
from .values import fields_of as fields_of

T = TypeVar("T")

UNPROVEN_FIELDS = "_statepin_unproven_fields"
"""In a model's `__dict__`, the fields to store as they are, because the user has been warned about them."""

_CONFIG_THAT_LEAVES_SCALARS_ALONE = {"frozen", "extra", "strict", "arbitrary_types_allowed"}
_TIME_OF_DAY = re.compile(rb"T\d\d:\d\d:\d\d")


def decode(cls: type[ModelT], values: Mapping[str, Any]) -> ModelT:
    """Build a model from stored values, among which a migration may have put any object."""
    plain = untag(dict(values))
    if (zoned := untag(plain, datetimes=True)) != plain:
        # A migration may have moved a datetime to a field that wants its text.
        with suppress(ValidationError):
            return cls.model_validate(zoned, strict=False, by_name=True)
    if is_json(plain):
        return cls.model_validate_json(dumps(plain), by_name=True)
    return cls.model_validate(plain, strict=False, by_name=True)


def encode(state: BaseModel | Mapping[str, Any]) -> dict[str, bytes]:
    """Each field's JSON text. Raises CheckpointValueRefused rather than lose anything."""
    if not isinstance(state, BaseModel):
        return {name: encode_untyped(name, value) for name, value in state.items()}
    with suppress(Exception):
        texts = _json_form(state)
        if not _losses(state, texts):
            return _with_zones(state, texts)
    return _with_zones(state, _encode_field_by_field(state))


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
            texts = _json_form(state, others)
            # A field that is now left out of the dump must be removed from the store.
            if texts.keys() != others or _zoned_fields(state, texts):
                return None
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


def _dump(model: BaseModel, mode: str, names: set[str] | None) -> dict[str, Any]:
    dumped: dict[str, Any] = model.__pydantic_serializer__.to_python(
        model, mode=mode, include=names, by_alias=False, round_trip=True, warnings=False
    )
    return dumped


def _json_form(model: BaseModel, names: set[str] | None = None) -> dict[str, bytes]:
    return {name: dumps(tree) for name, tree in _dump(model, "json", names).items()}


def _tagged_form(model: BaseModel, names: set[str]) -> dict[str, bytes]:
    """Pydantic's JSON can't hold zones or arbitrary bytes, and may turn NaN into null. This form can."""
    return {name: dumps(to_tree(value)) for name, value in _dump(model, "python", names).items()}


def _zoned_fields(model: BaseModel, texts: Mapping[str, bytes]) -> set[str]:
    def any_zoned(values: Iterable[Any]) -> bool:
        return any(
            zone_name(v) or any_zoned(v if isinstance(v, set | frozenset) else (members(v) or {}).values())
            for v in values
        )

    timed = [name for name, text in texts.items() if _TIME_OF_DAY.search(text)]
    return {name for name in timed if any_zoned([getattr(model, name, None)])}


def _with_zones(model: BaseModel, texts: dict[str, bytes]) -> dict[str, bytes]:
    """A datetime with only its offset is equal, but adds up differently across a change of the clocks."""
    if names := _zoned_fields(model, texts):
        with suppress(Exception):
            if not _losses(model, zoned := texts | _tagged_form(model, names)):
                return zoned
    return texts


def _encode_field_by_field(model: BaseModel) -> dict[str, bytes]:
    texts: dict[str, bytes] = {}
    for name in fields_of(model):
        try:
            texts |= _json_form(model, {name})
        except Exception:
            texts |= _refusing(name, partial(_tagged_form, model, {name}))
    retried: set[str] = set()
    while losses := _losses(model, texts):
        name, reason = next(iter(losses.items()))
        if name in retried:
            raise CheckpointValueRefused(name, reason)
        retried.add(name)
        with suppress(Exception):
            texts |= _tagged_form(model, {name})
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
        if TAG_PREFIX.encode() in document:
            back = decode(cls, from_json(document))
        else:
            back = cls.model_validate_json(document, by_name=True)
    except ValidationError as error:
        losses = {str(e["loc"][0]) if e["loc"] else cls.__name__: e["msg"] for e in error.errors()}
    else:
        returned = fields_of(back)
        losses = {
            name: _describe_change(value, returned.get(name))
            for name, value in fields_of(model).items()
            if not same(value, returned.get(name))
        }
    return {name: loss for name, loss in losses.items() if name not in vars(model).get(UNPROVEN_FIELDS, ())}


def _describe_change(value: Any, back: Any) -> str:
    """Name the innermost types that differ. Values stay out of it: they may be secrets."""
    ours, theirs = members(value), members(back)
    if type(value) is type(back) and ours and theirs and ours.keys() == theirs.keys():
        key = next(key for key in ours if not same(ours[key], theirs[key]))
        return _describe_change(ours[key], theirs[key])
    kind = type(value).__name__
    if type(value) is type(back):
        return f"a value of type {kind} comes back changed: it is secret, excluded, or altered by a validator"
    return (
        f"a value of type {kind} comes back as {type(back).__name__}; declare it on the graph's state class"
    )
