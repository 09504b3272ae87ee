"""What a value is made of."""

from collections.abc import Iterator

from statepin.frameworks.common.probes import FieldValue, StateValue
from statepin.resolve import containers
from statepin.resolve.resolver import Resolver
from statepin.resolve.values import (
    Attribute,
    Call,
    Collection,
    Element,
    Instance,
    Mapping,
    Operation,
    Subscript,
    Value,
    alternatives,
)

_MOST_PARTS = 2_000
_SUMS = ("operator.add", "operator.concat", "operator.iadd", "operator.iconcat", "itertools.chain")


def ingredients(resolver: Resolver, value: Value, *, follow: bool = True) -> list[Value]:
    """The value's options and all that went into them. Unless `follow` is set, no call is followed."""
    found: dict[Value, None] = {}
    waiting = [value]
    while waiting and len(found) < _MOST_PARTS:
        each = waiting.pop()
        for option in resolver.options(each) if follow else alternatives(each):
            if option not in found:
                found[option] = None
                waiting += _parts(option)
    return list(found)


def _parts(value: Value) -> list[Value]:
    match value:
        case Call():
            return [
                *([value.callee.base] if isinstance(value.callee, Attribute) else []),
                *value.arguments.values(),
            ]
        case Instance():
            return value.call.arguments.values() if value.call else []
        case Attribute():
            return [value.base]
        case Subscript():
            return [value.base, value.key.value]
        case Operation():
            return [each.value for each in value.operands]
        case Element():
            return [value.of]
        case Collection():
            return [item.value for item in value.items]
        case Mapping():
            return [each for entry in value.entries for each in (entry.key, entry.value) if each]
        case FieldValue():
            return [given.value for given, _, _ in value.added]
    return []


def source_keys(parts: list[Value]) -> frozenset[str]:
    """The state keys among some ingredients. `*` is the whole state."""
    keys = [each.key for each in parts if isinstance(each, FieldValue)]
    return frozenset(keys + ["*"] * any(isinstance(each, StateValue) for each in parts))


def holds(resolver: Resolver, value: Value, key: str, *, whole: bool = False, depth: int = 10) -> bool:
    """Whether a value may hold what a key holds: some of it, or with `whole`, all of it."""
    return depth > 0 and any(
        (isinstance(option, FieldValue) and option.key == key and not (option.is_part or option.cleared))
        or any(
            holds(resolver, inner, key, whole=whole, depth=depth - 1)
            for inner in _carried(resolver, option, whole)
        )
        for option in resolver.options(value)
        if resolver.spend()
    )


def _carried(resolver: Resolver, value: Value, whole: bool) -> Iterator[Value]:
    """The values whose contents pass into this one."""
    if isinstance(value, Operation) and value.operator in ("+", "format"):
        yield from (each.value for each in value.operands)
    elif isinstance(value, Subscript) and not whole and getattr(value.key.value, "operator", "") == "slice":
        yield value.base
    elif isinstance(value, Call) and resolver.called_name(value) in _SUMS:
        yield from value.arguments.values()
    elif isinstance(value, Collection) and not (whole and value.kind == "set"):
        for item in containers.flattened(resolver, value) if not whole else value.items:
            yield from _contents(
                resolver, item.value, item.unpacked, whole and _is_filtered(item.context.tests)
            )
    elif isinstance(value, FieldValue) and not value.is_part:
        for given, unpacked, context in value.added:
            yield from _contents(resolver, given.value, unpacked, whole and _is_filtered(context.tests))


def _is_filtered(tests: tuple[Value, ...]) -> bool:
    """Whether a test comes after the head of a loop, and so may leave elements out."""
    heads = [position for position, test in enumerate(tests) if isinstance(test, Element)]
    return bool(heads) and heads[0] < len(tests) - 1


def _contents(resolver: Resolver, value: Value, unpacked: bool, filtered: bool) -> Iterator[Value]:
    if unpacked and not filtered:
        yield value
    elif not filtered:
        yield from (option.of for option in resolver.options(value) if isinstance(option, Element))


def members(resolver: Resolver, value: Value, depth: int = 6) -> Iterator[Value]:
    """The elements of a list that is written, or the value itself if it is no list."""
    for option in resolver.options(value):
        if isinstance(option, Collection) and depth:
            for item in containers.flattened(resolver, option):
                yield from (
                    members(resolver, item.value, depth - 1)
                    if item.unpacked
                    else resolver.options(item.value)
                )
        else:
            yield option
