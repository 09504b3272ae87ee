"""What a reducer does, told from its name or by running it on stand-ins."""

import re
from functools import partial

from statepin.analysis.dataflow.echoes import keeps_all
from statepin.analysis.dataflow.provenance import inputs_of, keys_behind
from statepin.analysis.dataflow.symbolic import GROWING, Access, AccessLog, FieldValue
from statepin.analysis.nodes.exits import source_of
from statepin.analysis.resolve.resolver import Resolver
from statepin.analysis.resolve.scope import Context
from statepin.analysis.resolve.values import (
    Arguments,
    Call,
    Const,
    External,
    Function,
    Instance,
    Located,
    Mapping,
    Operation,
    Partial,
    Subscript,
    Value,
    alternatives,
)
from statepin.model.location import Location
from statepin.model.schema import Reducer, ReducerKind
from statepin.model.types import Type

_OLD, _NEW = "old", "new"
_STANDARD = {
    "operator.add": ReducerKind.ADDITIVE, "operator.concat": ReducerKind.ADDITIVE,
    "operator.iadd": ReducerKind.ADDITIVE, "operator.iconcat": ReducerKind.ADDITIVE,
    "operator.or_": ReducerKind.MERGE, "operator.ior": ReducerKind.MERGE,
}  # fmt: skip
_REMOVAL = re.compile(r"""RemoveMessage\)|REMOVE_ALL|["']remove["']""")
_IN_PLACE = ("operator.iadd", "operator.iconcat")
_COMPARISONS = ("==", "!=", "is", "is not", "in", "not in", "<", "<=", ">", ">=", "other")


def callable_reducer(resolver: Resolver, given: Located, field_type: Type) -> Reducer | None:
    """None if the metadata isn't seen to be a function of two arguments."""
    value = resolver.only(given.value)
    name = " ".join(given.site.text.split())
    location = given.site.location
    if isinstance(value, Call) and _is_add_messages(resolver.called_name(value)):
        return Reducer("add_messages", "", ReducerKind.MESSAGES, location)
    if isinstance(value, External):
        return _foreign(value.name, location, field_type)
    if isinstance(value, Function) and not _takes_two(value.original):
        return None
    if isinstance(value, Function):
        original = value.original.definition.name
        reducer = _tried(
            resolver, given, field_type, original, "" if original == "<lambda>" else value.site.key
        )
        text = source_of(value)
        reducer = reducer._replace(definition=value.original.site.location)
        handles_removal = reducer.kind is ReducerKind.ADDITIVE and _REMOVAL.search(text) is not None
        return reducer._replace(kind=ReducerKind.OTHER) if handles_removal else reducer
    if isinstance(value, Partial) or (isinstance(value, Instance) and _is_callable(resolver, value, given)):
        return _tried(resolver, given, field_type, name, "")
    return None


def misplaced_reducer(resolver: Resolver, given: Located, field_type: Type) -> Reducer | None:
    """Away from its place, a foreign function that isn't known may be any kind of metadata."""
    reducer = callable_reducer(resolver, given, field_type)
    name = resolver.external_name(given.value)
    return reducer if not name or name.startswith(("operator.", "builtins.", "langgraph.")) else None


def _foreign(name: str, location: Location, field_type: Type) -> Reducer | None:
    name = name.replace("_operator.", "operator.").replace(".__add__", ".add")
    if _is_add_messages(name):
        return Reducer("add_messages", "add_messages", ReducerKind.MESSAGES, location)
    if name.startswith("builtins.") and not name.endswith((".max", ".min", ".add")):
        return None
    if not name.rpartition(".")[2][:1].islower() or name.startswith(("pydantic", "typing")):
        return None
    mutation = location if name in _IN_PLACE and _is_list(field_type) else None
    return Reducer(
        name.removeprefix("builtins."), name, _STANDARD.get(name, ReducerKind.OTHER), location, mutation
    )


def _takes_two(function: Function) -> bool:
    parameters = [each for each in function.definition.parameters if each.kind in ("", "*")]
    required = [each for each in parameters if not each.kind and each.default is None]
    return len(required) <= 2 and (len(parameters) >= 2 or any(each.kind for each in parameters))


def _is_callable(resolver: Resolver, instance: Instance, given: Located) -> bool:
    return isinstance(resolver.only(resolver.attribute(instance, "__call__", given.site)), Partial)


def _is_add_messages(name: str) -> bool:
    return name.startswith("langgraph.") and name.endswith(".add_messages")


def _is_list(field_type: Type) -> bool:
    return any(each.name == "list" or each.name.endswith("Sequence") for each in field_type.members)


def _tried(resolver: Resolver, given: Located, field_type: Type, name: str, identity: str) -> Reducer:
    run = partial(_effects, resolver, given, field_type)
    function = resolver.only(given.value)
    if isinstance(function, Function) and function.scope.parent is None:
        kind, mutation = resolver.remembered(function.site, _is_list(field_type), run)
    else:
        kind, mutation = run()
    return Reducer(name, identity, kind, given.site.location, mutation)


def _effects(resolver: Resolver, given: Located, field_type: Type) -> tuple[ReducerKind, Location | None]:
    log = AccessLog(resolver)
    old, new = FieldValue(log, _OLD), FieldValue(log, _NEW)
    old.followed = True
    operands = [Located(old, given.site), Located(new, given.site)]
    outer_trace, resolver.trace = resolver.trace, []
    call = Call(
        given.value, Arguments(operands), given.site, Context(), resolver.scopes[given.site.file.path]
    )
    results = resolver.options(call)
    trace, resolver.trace = resolver.trace, outer_trace
    # One that compares the update with what it has may well leave repeats out.
    comparisons = [each for each in trace if isinstance(each, Operation) and _compares_both(resolver, each)]
    # That a mapping has a key already says nothing of what is then added under it.
    only_keys = all(
        each.operator in ("in", "not in") and old in alternatives(each.operands[1].value)
        for each in comparisons
    )
    doubling = [
        touch.site
        for touch in log.touches
        if _doubles(resolver, touch, field_type)
        and (not comparisons or (only_keys and (touch.of_part or touch.how == "[]=")))
    ]
    calls = [
        each
        for each in results
        if isinstance(each, Call) and each.arguments.value(0) is old and not comparisons
    ]
    doubling += [
        each.site for each in calls if resolver.called_name(each) in _IN_PLACE and _is_list(field_type)
    ]
    mutation = doubling[0].location if doubling and not old.cleared else None
    return _kind(resolver, results, bool(comparisons)), mutation


def _compares_both(resolver: Resolver, value: Operation) -> bool:
    if value.operator not in _COMPARISONS or any(isinstance(each.value, Const) for each in value.operands):
        return False
    return keys_behind(resolver, [value]) >= {_OLD, _NEW}


def _doubles(resolver: Resolver, touch: Access, field_type: Type) -> bool:
    if touch.key != _OLD or touch.value is None:
        return False
    if touch.how == "[]=":
        parts = inputs_of(resolver, touch.value, follow=False)
        sums = [each for each in parts if isinstance(each, Operation) and each.operator == "+"]
        return any(keys_behind(resolver, [each]) >= {_OLD, _NEW} for each in sums)
    if touch.how == "update":
        return any(each.name == "collections.Counter" for each in field_type.members)
    return touch.how in GROWING and (touch.how != "+=" or (_is_list(field_type) and not touch.of_part))


def _kind(resolver: Resolver, results: tuple[Value, ...], compares: bool) -> ReducerKind:
    if any(_is_add_messages(resolver.called_name(each)) for each in results):
        return ReducerKind.MESSAGES
    if any(map(_is_merge, results)):
        return ReducerKind.MERGE
    if all(isinstance(each, FieldValue) and not each.added for each in results):
        return ReducerKind.REPLACE
    # One that cuts a marker off the update lets a node replace the value.
    if any(
        isinstance(each, Subscript) and isinstance(each.base, FieldValue) and each.base.key == _NEW
        for each in results
    ):
        return ReducerKind.OTHER
    adds = any(keeps_all(resolver, each, _OLD) and keeps_all(resolver, each, _NEW) for each in results)
    return ReducerKind.ADDITIVE if adds and not compares else ReducerKind.OTHER


def _is_merge(result: Value) -> bool:
    if isinstance(result, FieldValue):
        return result.merged
    return isinstance(result, Mapping) or (isinstance(result, Operation) and result.operator == "|")
