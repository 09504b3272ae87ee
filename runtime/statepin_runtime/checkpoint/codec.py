"""Values to JSON and back, with a proof at each save that they come back the same.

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
from .fields import holder_of
from .sameness import difference
from .set_fields import restore_set_fields, tag_set_fields
from .trees import (
    SET_FIELDS_TAG,
    TAG_PREFIX,
    dumps,
    is_json,
    to_plain,
    to_tree,
    untag,
    with_set_fields_tag,
    zone_name,
)
from .values import ModelT, members, unvalidated
from .values import fields_of as fields_of

T = TypeVar("T")

UNPROVEN_FIELDS = "_statepin_unproven_fields"
"""In a model's `__dict__`, the fields to store as they are, because the user has been warned about them."""

_CONFIG_THAT_LEAVES_SCALARS_ALONE = {"frozen", "extra", "strict", "arbitrary_types_allowed"}
_TIME_OF_DAY = re.compile(rb"T\d\d:\d\d:\d\d")


def decode(cls: type[ModelT], values: Mapping[str, Any]) -> ModelT:
    """Build a model from stored values, among which a migration may have put any object."""
    tree = untag(values if isinstance(values, dict) else dict(values))
    model = _validate(cls, tree)
    restore_set_fields(model, tree)
    return model


def _validate(cls: type[ModelT], tree: dict[str, Any]) -> ModelT:
    if is_json(tree):
        return cls.model_validate_json(dumps(tree), by_name=True)
    plain, zoned = to_plain(tree, datetimes=False), to_plain(tree, datetimes=True)
    if zoned != plain:
        # A migration may have moved a datetime to a field that wants its text.
        with suppress(ValidationError):
            return cls.model_validate(zoned, strict=False, by_name=True)
    if is_json(plain):
        return cls.model_validate_json(dumps(plain), by_name=True)
    return cls.model_validate(plain, strict=False, by_name=True)


def encode(state: BaseModel | Mapping[str, Any]) -> dict[str, bytes]:
    """Each field's JSON text. Raises CheckpointValueRefused rather than lose anything."""
    if not isinstance(state, BaseModel):
        return {name: encode_untyped(name, value) for name, value in with_set_fields_tag(state).items()}
    texts = _with_zones(state, _proven_texts(state))
    if state.model_fields_set != texts.keys():
        texts[SET_FIELDS_TAG] = dumps(sorted(state.model_fields_set))
    return texts


def encode_field(cls: type[BaseModel], name: str, value: Any) -> bytes:
    """The JSON text of a value, proven against one field of `cls` without the others."""
    if _is_own_json_form(cls, name, value):
        return dumps(value)
    return encode(unvalidated(holder_of(cls, name), {name: value}))[name]


def comes_back_beside_tags(model: BaseModel, texts: Mapping[str, bytes]) -> bool:
    """Whether the texts come back from Python objects, as those of a state with a tagged value must."""
    tree = untag({name: from_json(text) for name, text in texts.items()})
    try:
        back = type(model).model_validate(to_plain(tree, datetimes=True), strict=False, by_name=True)
    except ValidationError:
        return False
    restore_set_fields(back, tree)
    return not _differences(model, back)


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


def _is_own_json_form(cls: type[BaseModel], name: str, value: Any) -> bool:
    kind = _scalar_fields(cls).get(name)
    # A JSON parser refuses an integer of thousands of digits.
    return type(value) is kind and not (isinstance(value, int) and value.bit_length() > 1000)


def encode_untyped(name: str, value: Any) -> bytes:
    text = _refusing(name, lambda: dumps(to_tree(value)))
    if found := difference(value, _refusing(name, lambda: untag(from_json(text)))):
        raise CheckpointValueRefused(name, found)
    return text


def _dump(model: BaseModel, names: set[str] | None, **options: Any) -> dict[str, Any]:
    dumped: dict[str, Any] = model.__pydantic_serializer__.to_python(
        model, include=names, by_alias=False, round_trip=True, warnings=False, **options
    )
    return dumped


def _texts(model: BaseModel, trees: dict[str, Any]) -> dict[str, bytes]:
    values = fields_of(model)
    for name, tree in trees.items():
        tag_set_fields(values.get(name), tree)
    return {name: dumps(tree) for name, tree in trees.items()}


def _json_form(model: BaseModel, names: set[str] | None = None) -> dict[str, bytes]:
    return _texts(model, _dump(model, names, mode="json"))


def _tagged_form(model: BaseModel, names: set[str]) -> dict[str, bytes]:
    """Pydantic's JSON can't hold zones or arbitrary bytes, and may turn NaN into null. This form can."""
    return _texts(model, to_tree(_dump(model, names, mode="python")))


def _form_without_unset_fields(model: BaseModel, names: set[str]) -> dict[str, bytes]:
    """For models that a tag can't reach: those in a set, or under the user's own serializer."""
    every_field_set = unvalidated(type(model), fields_of(model))
    return _texts(model, _dump(every_field_set, names, mode="json", exclude_unset=True))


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


def _proven_texts(model: BaseModel) -> dict[str, bytes]:
    """Each field in the first form from which it comes back."""
    with suppress(Exception):
        if not _losses(model, usual := _json_form(model)):
            return usual
    texts: dict[str, bytes] = {}
    for name in fields_of(model):
        try:
            texts |= _json_form(model, {name})
        except Exception:
            texts |= _refusing(name, partial(_tagged_form, model, {name}))
    untried: dict[str, list[Callable[[BaseModel, set[str]], dict[str, bytes]]]] = {}
    while losses := _losses(model, texts):
        name, reason = next(iter(losses.items()))
        forms = untried.setdefault(name, [_tagged_form, _form_without_unset_fields])
        if not forms:
            raise CheckpointValueRefused(name, reason)
        with suppress(Exception):
            texts |= forms.pop(0)(model, {name})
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
        losses = _differences(model, back)
    return {name: loss for name, loss in losses.items() if name not in vars(model).get(UNPROVEN_FIELDS, ())}


def _differences(model: BaseModel, back: BaseModel) -> dict[str, str]:
    returned = fields_of(back)
    return {
        name: found
        for name, value in fields_of(model).items()
        if (found := difference(value, returned.get(name), model, name))
    }
