"""Finding each field's reducer, and merging an update through them."""

import inspect
import operator
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, get_origin

from pydantic.fields import FieldInfo

from ..checkpoint.codec import fields_of
from .errors import ConflictingReducers, ReducerConfigurationInvalid, ReducerError
from .reducers import FunctionReducer, Reducer, bounded_append, dedupe_append, last_write_wins, merge_by_key
from .state import State, StateT, validated

_FACTORIES = (bounded_append, dedupe_append, merge_by_key)
_ADDITIVE = (operator.add, operator.iadd, operator.concat, operator.iconcat)


@dataclass(frozen=True)
class Contributions:
    """The values that several parallel branches gave for one field, to be reduced in order."""

    values: tuple[Any, ...]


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


def _declared_reducers(name: str, field: FieldInfo) -> list[Reducer]:
    metadata = list(field.metadata)
    # Pydantic leaves the metadata of a `type X = Annotated[...]` alias inside the alias.
    aliased = getattr(field.annotation, "__value__", None)
    if get_origin(aliased) is Annotated:
        metadata.extend(getattr(aliased, "__metadata__", ()))
    return [reducer for item in metadata if (reducer := _as_reducer(name, item)) is not None]


def _as_reducer(field_name: str, item: Any) -> Reducer | None:
    if isinstance(item, Reducer):
        return item
    name = getattr(item, "__name__", type(item).__name__)
    if any(item is factory for factory in _FACTORIES) or (
        isinstance(item, type) and issubclass(item, Reducer)
    ):
        raise ReducerConfigurationInvalid(f"field {field_name!r}: {name} makes a reducer; write {name}(...)")
    if isinstance(item, type) or not callable(item) or not _takes_two_arguments(item):
        return None
    if inspect.iscoroutinefunction(item):
        raise ReducerConfigurationInvalid(f"field {field_name!r}: the reducer {name} can't be async")
    return FunctionReducer(item, name, False if item in _ADDITIVE else None)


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
                values[name] = reducer(values.get(name), contribution)
        except Exception as error:
            raise ReducerError(name, reducer.name, node_name, error, state) from error
    return validated(type(state), values, f"the state after node {node_name!r}")


def _undeclared_reducer(cls: type[State], name: str) -> Reducer:
    """A field that a subclass adds keeps its own reducer. Any other name is left to validation."""
    declared = _declared_reducers(name, cls.model_fields[name]) if name in cls.model_fields else []
    return declared[0] if declared else last_write_wins
