"""Questions about one field of a state class: what its type allows, and which validators it has."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import is_dataclass
from functools import lru_cache
from types import UnionType
from typing import Annotated, Any, Optional, Union, get_args, get_origin

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from ..checkpoint.fields import CONVERTERS, hooks_on
from .state import State


def alternatives(annotation: Any) -> Iterator[tuple[Any, tuple[Any, ...]]]:
    """The types that an annotation allows, through aliases and unions, each with its metadata."""
    annotation = getattr(annotation, "__value__", annotation)
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        for index, (inner, metadata) in enumerate(alternatives(arguments[0])):
            yield inner, metadata + (() if index else arguments[1:])
    elif origin in (Union, UnionType):
        for member in arguments:
            yield from alternatives(member)
    else:
        yield annotation, ()


def with_typed_items(cls: type[State], name: str, update: Any) -> Any:
    """A node may write a collection's models as dicts, but a reducer that looks at items expects models."""
    items = update.values() if type(update) is dict else update if type(update) is list else ()
    if any(type(item) is dict for item in items) and _holds_models(cls, name):
        with suppress(ValidationError):
            return _adapter(cls, name).validate_python(update, by_name=True)
    return update


@lru_cache(maxsize=1024)
def _holds_models(cls: type[State], name: str) -> bool:
    for annotation, _ in alternatives(cls.model_fields[name].annotation):
        if get_origin(annotation) in (list, dict, Sequence, Mapping) and get_args(annotation):
            kinds = [kind for kind, _ in alternatives(get_args(annotation)[-1]) if isinstance(kind, type)]
            if any(issubclass(kind, BaseModel) or is_dataclass(kind) for kind in kinds):
                return True
    return False


@lru_cache(maxsize=1024)
def _adapter(cls: type[State], name: str) -> TypeAdapter[Any]:
    """For the field's type without its constraints, which a part of the value need not meet."""
    config = cls.model_config | ConfigDict(arbitrary_types_allowed=True)
    # An adapter takes no config for a bare model, but does for one that may be None.
    annotation: Any = Optional[cls.model_fields[name].annotation]  # noqa: UP045
    return TypeAdapter(annotation, config=config)


def converts_input(cls: type[State], name: str) -> bool:
    """Whether the user's code gets a value before the field's type does."""
    hooks = cls.__pydantic_decorators__
    validators = hooks_on(name, hooks.field_validators) | hooks.model_validators
    return any(hook.info.mode != "after" for hook in validators.values()) or any(
        isinstance(item, CONVERTERS) for item in cls.model_fields[name].metadata
    )


def misfit(cls: type[State], name: str, part: Any) -> ValidationError | None:
    """What is wrong with a part of a field's value, other than that it is only a part."""
    try:
        _adapter(cls, name).validate_python(part, by_name=True)
    except ValidationError as error:
        if any(e["type"] not in ("missing", "too_short") or len(e["loc"]) > 1 for e in error.errors()):
            return error
    return None
