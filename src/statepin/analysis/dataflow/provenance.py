"""What a value is made of."""

from collections.abc import Iterable, Iterator

from statepin.analysis.dataflow.symbolic import FieldValue, StateValue
from statepin.analysis.resolve import containers
from statepin.analysis.resolve.resolver import Resolver
from statepin.analysis.resolve.values import (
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


def inputs_of(resolver: Resolver, value: Value, *, follow: bool = True) -> list[Value]:
    """The value's options and all that went into them. Unless `follow` is set, no call is followed."""
    found: dict[Value, None] = {}
    _gather(resolver, value, found, follow=follow)
    return list(found)


def _gather(resolver: Resolver, value: Value, found: dict[Value, None], *, follow: bool) -> None:
    waiting, earlier = [value], len(found)
    while waiting and len(found) < earlier + _MOST_PARTS:
        each = waiting.pop()
        for option in resolver.options(each) if follow else alternatives(each):
            if option not in found:
                found[option] = None
                waiting += _parts(option)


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
            return [*value.selectors, *(item.value for item in value.added)]
    return []


def source_keys(parts: list[Value]) -> frozenset[str]:
    """The state keys among some inputs_of. `*` is the whole state."""
    keys = [each.key for each in parts if isinstance(each, FieldValue)]
    return frozenset(keys + ["*"] * any(isinstance(each, StateValue) for each in parts))


def keys_behind(resolver: Resolver, values: Iterable[Value]) -> frozenset[str]:
    """The state keys that went into some values, as far as that shows with no call followed."""
    found: dict[Value, None] = {}
    for value in values:
        _gather(resolver, value, found, follow=False)
    return source_keys(list(found))


def members(resolver: Resolver, value: Value, depth: int = 6) -> Iterator[Value]:
    """The elements of a list that is written, or the value itself if it is no list."""
    for option in resolver.options(value):
        if isinstance(option, Collection) and depth:
            for item in containers.flattened(resolver, option):
                if item.unpacked:
                    yield from members(resolver, item.value, depth - 1)
                else:
                    yield from resolver.options(item.value)
        else:
            yield option
