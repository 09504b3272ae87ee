"""Which fields of each model were set, into its JSON and out again. `exclude_unset` depends on it."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from pydantic import BaseModel, RootModel

from .trees import SCALARS, SET_FIELDS_TAG, ModelDict
from .values import members


def tag_set_fields(value: Any, tree: Any) -> None:
    """Add to a value's JSON tree the set fields of each model that has others as well."""
    for model, fields in list(_models_in(value, tree)):
        if model.model_fields_set != fields.keys():
            fields[SET_FIELDS_TAG] = sorted(model.model_fields_set)


def restore_set_fields(value: Any, tree: Any) -> None:
    """Correct the models in a value that was just validated from `tree`, which set all their fields."""
    for model, fields in _models_in(value, tree):
        if isinstance(fields, ModelDict):
            model.model_fields_set.update(type(model).__pydantic_fields__.keys() & fields.excluded)
            model.model_fields_set.difference_update(fields.unset_fields())


def _models_in(value: Any, tree: Any) -> Iterator[tuple[BaseModel, dict[str, Any]]]:
    """Each model with its own part of the tree, as far as the two have the same shape."""
    is_model = type(value) not in (dict, list) and isinstance(value, BaseModel)
    if is_model and isinstance(value, RootModel):
        yield from _models_in(value.root, tree)
        return
    if is_model and isinstance(tree, dict):
        yield value, tree
    branches = tree.values() if isinstance(tree, dict) else tree if isinstance(tree, list) else ()
    if not SCALARS.issuperset(map(type, branches)):
        for member, branch in _pairs(value, tree):
            if type(branch) not in SCALARS:
                yield from _models_in(member, branch)


def _pairs(value: Any, tree: Any) -> Iterable[tuple[Any, Any]]:
    if isinstance(tree, list):
        return zip(value, tree, strict=False) if isinstance(value, list | tuple | deque) else ()
    # JSON makes text of other keys, but keeps their order.
    if isinstance(value, Mapping) and value.keys() != tree.keys():
        return zip(value.values(), tree.values(), strict=True) if len(value) == len(tree) else ()
    return [(member, tree[key]) for key, member in (members(value) or {}).items() if key in tree]
