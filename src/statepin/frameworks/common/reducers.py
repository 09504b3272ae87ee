"""What a reducer does, told from its name or by running it on stand-ins."""

from statepin.frameworks.common.probes import GROWING, FieldValue, Log, Touch
from statepin.frameworks.common.provenance import holds, ingredients, source_keys
from statepin.model.schema import Reducer, ReducerKind
from statepin.model.types import Type
from statepin.resolve.resolver import Resolver
from statepin.resolve.scope import Context
from statepin.resolve.values import (
    Arguments,
    Call,
    External,
    Function,
    Instance,
    Mapping,
    Operation,
    Partial,
    Placed,
    Subscript,
    Value,
)

_OLD, _NEW = "old", "new"
_STANDARD = {
    "operator.add": ReducerKind.ADDITIVE, "operator.concat": ReducerKind.ADDITIVE,
    "operator.iadd": ReducerKind.ADDITIVE, "operator.iconcat": ReducerKind.ADDITIVE,
    "operator.or_": ReducerKind.MERGE, "operator.ior": ReducerKind.MERGE,
}  # fmt: skip
_COMPARISONS = ("==", "!=", "is", "is not", "in", "not in", "other")


def callable_reducer(resolver: Resolver, given: Placed, field_type: Type) -> Reducer | None:
    """None if the metadata isn't seen to be a function of two arguments."""
    value = resolver.only(given.value)
    name = " ".join(given.site.text.split())
    location = given.site.location
    if isinstance(value, Call) and _is_add_messages(resolver.called_name(value)):
        return Reducer("add_messages", "", ReducerKind.MESSAGES, location)
    if isinstance(value, External):
        dotted = value.name.replace("_operator.", "operator.").replace(".__add__", ".add")
        if _is_add_messages(dotted):
            return Reducer("add_messages", "add_messages", ReducerKind.MESSAGES, location)
        if dotted.startswith("builtins.") and not dotted.endswith((".max", ".min", ".add")):
            return None
        mutation = (
            location if dotted in ("operator.iadd", "operator.iconcat") and _is_list(field_type) else None
        )
        is_function = dotted.rpartition(".")[2][:1].islower() and not dotted.startswith(
            ("pydantic", "typing")
        )
        kind = _STANDARD.get(dotted, ReducerKind.OTHER)
        return Reducer(dotted, dotted, kind, location, mutation) if is_function else None
    if isinstance(value, Function):
        original = value.original.definition.name
        is_unique = original != "<lambda>" and "<locals>" not in value.scope.name
        return _tried(resolver, given, field_type, original, value.site.key if is_unique else "")
    if isinstance(value, Partial) or (isinstance(value, Instance) and is_callable(resolver, value, given)):
        return _tried(resolver, given, field_type, name, "")
    return None


def is_callable(resolver: Resolver, instance: Instance, given: Placed) -> bool:
    return isinstance(resolver.only(resolver.attribute(instance, "__call__", given.site)), Partial)


def _is_add_messages(name: str) -> bool:
    return name.startswith("langgraph.") and name.endswith(".add_messages")


def _is_list(field_type: Type) -> bool:
    return any(each.name == "list" or each.name.endswith("Sequence") for each in field_type.members)


def _tried(resolver: Resolver, given: Placed, field_type: Type, name: str, identity: str) -> Reducer:
    log = Log(resolver)
    operands = [Placed(FieldValue(log, key), given.site) for key in (_OLD, _NEW)]
    outer_trace, resolver.trace = resolver.trace, []
    call = Call(
        given.value, Arguments(operands), given.site, Context(), resolver.scopes[given.site.file.path]
    )
    results = resolver.options(call)
    trace, resolver.trace = resolver.trace, outer_trace
    # One that compares the update with what it has may well leave repeats out.
    compares = any(_compares_both(resolver, each) for each in trace)
    doubling = [touch for touch in log.touches if _doubles(resolver, touch, field_type) and not compares]
    kind = _kind(resolver, results, compares)
    return Reducer(name, identity, kind, given.site.location, doubling[0].site.location if doubling else None)


def _compares_both(resolver: Resolver, value: Subscript | Operation) -> bool:
    if not (isinstance(value, Operation) and value.operator in _COMPARISONS):
        return False
    return source_keys(ingredients(resolver, value, follow=False)) >= {_OLD, _NEW}


def _doubles(resolver: Resolver, touch: Touch, field_type: Type) -> bool:
    if touch.key != _OLD or touch.value is None:
        return False
    if touch.how == "[]=":
        sums = [
            each
            for each in ingredients(resolver, touch.value, follow=False)
            if getattr(each, "operator", "") == "+"
        ]
        return any(source_keys(ingredients(resolver, each, follow=False)) >= {_OLD, _NEW} for each in sums)
    return touch.how in GROWING and (touch.how != "+=" or (_is_list(field_type) and not touch.of_part))


def _kind(resolver: Resolver, results: tuple[Value, ...], compares: bool) -> ReducerKind:
    if any(_is_add_messages(resolver.called_name(each)) for each in results):
        return ReducerKind.MESSAGES
    if any(isinstance(each, Mapping) or getattr(each, "operator", "") == "|" for each in results):
        return ReducerKind.MERGE
    if all(isinstance(each, FieldValue) and not each.added for each in results):
        return ReducerKind.REPLACE
    merged = any(isinstance(each, FieldValue) and each.merged for each in results)
    adds = any(all(holds(resolver, each, key, whole=True) for key in (_OLD, _NEW)) for each in results)
    return (
        ReducerKind.MERGE if merged else ReducerKind.ADDITIVE if adds and not compares else ReducerKind.OTHER
    )
