"""Finding each field's reducer, and merging an update through them."""

import inspect
import operator
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, is_dataclass
from functools import lru_cache
from types import UnionType
from typing import Annotated, Any, Optional, Union, get_args, get_origin

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainValidator,
    TypeAdapter,
    ValidationError,
    WrapValidator,
)
from pydantic.fields import FieldInfo

from ..checkpoint.values import fields_of
from .errors import ConflictingReducers, ReducerConfigurationInvalid, ReducerError
from .reducers import (
    FunctionReducer,
    Reducer,
    append,
    bounded_append,
    concat_flatten,
    dedupe_append,
    last_write_wins,
    merge,
    merge_all,
    merge_by_key,
)
from .state import State, StateT, validated

_FACTORIES = (bounded_append, dedupe_append, merge_by_key)
_BLIND_TO_ITEMS = (last_write_wins, append, merge, concat_flatten, merge_all)
_ADDITIVE = (operator.add, operator.iadd, operator.concat, operator.iconcat)


@dataclass(frozen=True)
class Contributions:
    """The values that several parallel branches gave for one field, to be reduced in order."""

    values: tuple[Any, ...]


class _CustomReducer(FunctionReducer):
    def __call__(self, prior: Any, update: Any) -> Any:
        # It may extend `prior` in place, and earlier states, events and records still refer to that.
        return super().__call__(prior.copy() if type(prior) in (list, dict, set) else prior, update)


def reducers_of(cls: type[State]) -> dict[str, Reducer]:
    if not cls.__pydantic_complete__:
        cls.model_rebuild()
    reducers = {}
    for name, field in cls.model_fields.items():
        declared = _declared_reducers(name, field)
        if len(declared) > 1:
            raise ConflictingReducers(name)
        reducers[name] = declared[0] if declared else last_write_wins
    return reducers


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


def _declared_reducers(name: str, field: FieldInfo) -> list[Reducer]:
    # Pydantic lifts only the outermost metadata: not that of an alias, nor of `Annotated[...] | None`.
    nested = [item for _, metadata in alternatives(field.annotation) for item in metadata]
    return [
        reducer for item in (*field.metadata, *nested) if (reducer := _as_reducer(name, item)) is not None
    ]


def _as_reducer(field_name: str, item: Any) -> Reducer | None:
    if isinstance(item, Reducer):
        return item
    name = getattr(item, "__name__", type(item).__name__)
    if any(item is f for f in _FACTORIES) or (isinstance(item, type) and issubclass(item, Reducer)):
        problem = f"{name} makes a reducer; write {name}(...)"
    elif isinstance(item, type) or not callable(item):
        return None
    elif inspect.iscoroutinefunction(item):
        problem = f"the reducer {name} can't be async"
    elif _takes_two_arguments(item):
        return _CustomReducer(item, name, False if item in _ADDITIVE else None)
    elif inspect.isroutine(item):
        problem = f"the reducer {name} must take two arguments, prior and update"
    else:
        return None
    raise ReducerConfigurationInvalid(f"field {field_name!r}: {problem}")


def _takes_two_arguments(function: Any) -> bool:
    try:
        inspect.signature(function).bind(None, None)
    except ValueError:
        # Some builtins, such as `max`, publish no signature.
        return True
    except TypeError:
        return False
    return True


def merge_update(
    state: StateT, update: Mapping[str, Any], reducers: Mapping[str, Reducer], node_name: str
) -> StateT:
    values = fields_of(state)
    for name, value in update.items():
        reducer = reducers.get(name) or _undeclared_reducer(type(state), name)
        try:
            for contribution in value.values if type(value) is Contributions else (value,):
                if reducer not in _BLIND_TO_ITEMS:
                    contribution = _with_typed_items(type(state), name, contribution)
                values[name] = reducer(values.get(name), contribution)
        except Exception as error:
            raise ReducerError(name, reducer.name, node_name, error, state) from error
    return validated(type(state), values, f"the state after node {node_name!r}")


def _with_typed_items(cls: type[State], name: str, update: Any) -> Any:
    """A node may write a collection's models as dicts, but a reducer that looks at items expects models."""
    items = update.values() if type(update) is dict else update if type(update) is list else ()
    if any(type(item) is dict for item in items) and (adapter := _collection_adapter(cls, name)):
        with suppress(ValidationError):
            return adapter.validate_python(update, by_name=True)
    return update


@lru_cache(maxsize=1024)
def _collection_adapter(cls: type[State], name: str) -> TypeAdapter[Any] | None:
    for annotation, _ in alternatives(cls.model_fields[name].annotation):
        if get_origin(annotation) in (list, dict, Sequence, Mapping) and get_args(annotation):
            kinds = [kind for kind, _ in alternatives(get_args(annotation)[-1]) if isinstance(kind, type)]
            if any(issubclass(kind, BaseModel) or is_dataclass(kind) for kind in kinds):
                return _adapter(cls, name)
    return None


@lru_cache(maxsize=1024)
def _adapter(cls: type[State], name: str) -> TypeAdapter[Any]:
    """For the field's type without its constraints, which a part of the value need not meet."""
    config = cls.model_config | ConfigDict(arbitrary_types_allowed=True)
    # An adapter takes no config for a bare model, but does for one that may be None.
    annotation: Any = Optional[cls.model_fields[name].annotation]  # noqa: UP045
    return TypeAdapter(annotation, config=config)


def check_contribution(cls: type[State], name: str, reducer: Reducer, value: Any) -> None:
    """Raise if one instance's result is sure not to go into a field, whatever the other results are."""
    if _converts_input(cls, name):
        return
    is_bundled = type(reducer) is FunctionReducer
    if not is_bundled and (_misfit(cls, name, []) or not _misfit(cls, name, [value])):
        return
    # A user's reducer is tried only on a result that it would have to convert.
    try:
        merged = reducer({} if reducer is merge_all else [], _with_typed_items(cls, name, [value]))
    except (TypeError, AttributeError):
        raise
    except Exception:
        # It may need the real prior, or more than one result.
        return
    if misfit := _misfit(cls, name, merged):
        raise misfit


def _converts_input(cls: type[State], name: str) -> bool:
    hooks = cls.__pydantic_decorators__
    modes = [h.info.mode for h in hooks.field_validators.values() if {name, "*"} & {*h.info.fields}]
    modes += [h.info.mode for h in hooks.model_validators.values()]
    converters = BeforeValidator | PlainValidator | WrapValidator
    return any(mode != "after" for mode in modes) or any(
        isinstance(item, converters) for item in cls.model_fields[name].metadata
    )


def _misfit(cls: type[State], name: str, part: Any) -> ValidationError | None:
    """What is wrong with a part of a field's value, other than that it is only a part."""
    try:
        _adapter(cls, name).validate_python(part, by_name=True)
    except ValidationError as error:
        if any(e["type"] not in ("missing", "too_short") or len(e["loc"]) > 1 for e in error.errors()):
            return error
    return None


def _undeclared_reducer(cls: type[State], name: str) -> Reducer:
    """A field that a subclass adds keeps its own reducer. Any other name is left to validation."""
    declared = _declared_reducers(name, cls.model_fields[name]) if name in cls.model_fields else []
    return declared[0] if declared else last_write_wins
