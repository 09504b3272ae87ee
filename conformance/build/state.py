"""State classes, from a fixture's fields."""

import re
from collections.abc import Callable
from operator import itemgetter
from typing import Annotated, Any, ClassVar

from pydantic import Field

from conformance.errors import InvalidFixture
from conformance.format.base import Values, look_up
from conformance.format.graph import FieldSpec, StateSpec
from statepin_runtime import graph
from statepin_runtime.graph import State

TYPES: dict[str, Any] = {
    "string": str,
    "int": int,
    "float": float,
    "bool": bool,
    "any": Any,
    "list": list[Any],
    "dict": dict[Any, Any],
    "error_entry": dict[str, Any],
}
REDUCERS: dict[str, object] = {
    "last_write_wins": graph.last_write_wins,
    "append": graph.append,
    "merge": graph.merge,
    "concat_flatten": graph.concat_flatten,
    "merge_all": graph.merge_all,
}
REDUCER_FACTORIES: dict[str, Callable[..., object]] = {
    "bounded_append": graph.bounded_append,
    "dedupe_append": graph.dedupe_append,
    "merge_by_key": graph.merge_by_key,
}


def state_class(name: str, spec: StateSpec, base: type[State] = State) -> type[State]:
    annotations: Values = {field: _annotation(declared) for field, declared in spec.fields.items()}
    namespace: Values = {
        field: Field(default=declared.default)
        for field, declared in spec.fields.items()
        if declared.given("default")
    }
    if spec.schema_version is not None:
        annotations["schema_version"] = ClassVar[str]
        namespace["schema_version"] = spec.schema_version
    return type(name, (base,), {**namespace, "__annotations__": annotations, "__module__": __name__})


def _annotation(field: FieldSpec) -> object:
    reducers = [_reducer(written) for written in (field.reducer, field.alt_reducer) if written is not None]
    declared = _type(field.type)
    return Annotated[declared, *reducers] if reducers else declared


def _type(written: str) -> Any:
    if found := re.fullmatch(r"list<(.+)>", written):
        return list.__class_getitem__(_type(found[1]))
    if found := re.fullmatch(r"dict<(\w+), ?(.+)>", written):
        return dict.__class_getitem__((_type(found[1]), _type(found[2])))
    return look_up(TYPES, written, "type")


def _reducer(written: str | dict[str, Values]) -> object:
    if isinstance(written, str):
        return look_up(REDUCERS, written, "reducer")
    if len(written) != 1:
        raise InvalidFixture(f"a reducer names one factory, not {list(written)}")
    [(name, arguments)] = written.items()
    if isinstance(arguments.get("key"), str):
        arguments = {**arguments, "key": itemgetter(arguments["key"])}
    try:
        return look_up(REDUCER_FACTORIES, name, "reducer factory")(**arguments)
    except TypeError as error:
        raise InvalidFixture(str(error)) from error
