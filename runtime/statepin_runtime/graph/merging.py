"""Finding each field's reducer, and merging an update through them."""

import inspect
import operator
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pydantic.fields import FieldInfo

from ..checkpoint.values import fields_of
from .errors import ConflictingReducers, ReducerConfigurationInvalid, ReducerError
from .field_types import alternatives, converts_input, misfit, with_typed_items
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
        return FunctionReducer(item, name, False if item in _ADDITIVE else None)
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
                values[name] = _reduce(type(state), name, reducer, values.get(name), contribution)
        except Exception as error:
            raise ReducerError(name, reducer.name, node_name, error, state) from error
    return validated(type(state), values, f"the state after node {node_name!r}")


def _reduce(cls: type[State], name: str, reducer: Reducer, prior: Any, update: Any) -> Any:
    if reducer in _BLIND_TO_ITEMS:
        return reducer(prior, update)
    # It may extend `prior` in place, and earlier states and events still refer to that.
    prior = prior.copy() if type(prior) in (list, dict, set) else prior
    return reducer(prior, with_typed_items(cls, name, update))


def check_contribution(cls: type[State], name: str, reducer: Reducer, value: Any) -> None:
    """Raise if one instance's result is sure not to go into a field, whatever the other results are."""
    if converts_input(cls, name):
        return
    # The user's code is tried only on a result that it would have to convert into an item of a list.
    if reducer not in _BLIND_TO_ITEMS and (misfit(cls, name, []) or not misfit(cls, name, [value])):
        return
    try:
        merged = _reduce(cls, name, reducer, {} if reducer is merge_all else [], [value])
    except (TypeError, AttributeError):
        raise
    except Exception:
        # It may need the real prior, or more than one result.
        return
    if error := misfit(cls, name, merged):
        raise error


def _undeclared_reducer(cls: type[State], name: str) -> Reducer:
    """A field that a subclass adds keeps its own reducer. Any other name is left to validation."""
    declared = _declared_reducers(name, cls.model_fields[name]) if name in cls.model_fields else []
    return declared[0] if declared else last_write_wins
