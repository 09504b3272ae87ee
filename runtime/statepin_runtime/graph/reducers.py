"""Reducers: how a node's update to a field combines with the field's value."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any

from .errors import ReducerConfigurationInvalid

Key = Callable[[Any], Hashable]


class Reducer:
    """Subclass this, or use any plain function of `(prior, update)`."""

    name: str = "custom"
    round_trip_idempotent: bool | None = None
    """Whether merging a field's own value into it changes nothing. None means unknown."""

    def __call__(self, prior: Any, update: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define __call__(prior, update)")


class FunctionReducer(Reducer):
    def __init__(self, function: Callable[[Any, Any], Any], name: str, idempotent: bool | None) -> None:
        self._function = function
        self.name = name
        self.round_trip_idempotent = idempotent

    def __call__(self, prior: Any, update: Any) -> Any:
        return self._function(prior, update)

    def __repr__(self) -> str:
        return self.name


def _reducer(*, idempotent: bool, name: str = "") -> Callable[[Callable[[Any, Any], Any]], Reducer]:
    return lambda function: FunctionReducer(function, name or function.__name__, idempotent)


def _require(kind: type, **values: Any) -> None:
    for role, value in values.items():
        if not isinstance(value, kind):
            raise TypeError(f"{role} must be a {kind.__name__.lower()}, got {type(value).__name__}")


@_reducer(idempotent=True)
def last_write_wins(prior: Any, update: Any) -> Any:
    return update


@_reducer(idempotent=False)
def append(prior: Any, update: Any) -> list[Any]:
    _require(list, prior=prior, update=update)
    return [*prior, *update]


@_reducer(idempotent=True)
def merge(prior: Any, update: Any) -> dict[Any, Any]:
    _require(Mapping, prior=prior, update=update)
    return {**prior, **update}


@_reducer(idempotent=False)
def concat_flatten(prior: Any, update: Any) -> list[Any]:
    _require(list, prior=prior, update=update)
    merged = list(prior)
    for element in update:
        _require(list, element=element)
        merged.extend(element)
    return merged


@_reducer(idempotent=False)
def merge_all(prior: Any, update: Any) -> dict[Any, Any]:
    _require(Mapping, prior=prior)
    _require(list, update=update)
    merged = dict(prior)
    for element in update:
        _require(Mapping, element=element)
        merged.update(element)
    return merged


def bounded_append(max_len: int) -> Reducer:
    """Append, then drop the oldest items beyond `max_len`."""
    if type(max_len) is not int or max_len < 1:
        raise ReducerConfigurationInvalid(f"bounded_append needs a max_len of 1 or more, got {max_len!r}")

    @_reducer(idempotent=False, name="bounded_append")
    def reduce(prior: Any, update: Any) -> Any:
        _require(list, prior=prior, update=update)
        return [*prior, *update][-max_len:] if update else prior

    return reduce


def dedupe_append(key: Key | None = None) -> Reducer:
    """Append the items whose key is new. Without `key`, an item is its own key."""
    if key is not None and not callable(key):
        raise ReducerConfigurationInvalid(f"the key of dedupe_append must be a function, got {key!r}")
    key_of: Key = key or (lambda item: item)

    @_reducer(idempotent=True, name="dedupe_append")
    def reduce(prior: Any, update: Any) -> list[Any]:
        _require(list, prior=prior, update=update)
        merged, seen = list(prior), set(map(key_of, prior))
        for item in update:
            if (item_key := key_of(item)) not in seen:
                seen.add(item_key)
                merged.append(item)
        return merged

    return reduce


def merge_by_key(key: Key) -> Reducer:
    """Replace the items whose key is known, in place, and append the rest."""
    if not callable(key):
        raise ReducerConfigurationInvalid(f"the key of merge_by_key must be a function, got {key!r}")

    @_reducer(idempotent=True, name="merge_by_key")
    def reduce(prior: Any, update: Any) -> list[Any]:
        _require(list, prior=prior, update=update)
        merged = list(prior)
        index_of = {key(item): index for index, item in enumerate(prior)}
        for item in update:
            index = index_of.setdefault(key(item), len(merged))
            merged[index : index + 1] = [item]
        return merged

    return reduce
