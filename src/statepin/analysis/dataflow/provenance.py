"""Traces what a value is made from."""

from collections.abc import Container, Iterable, Iterator, Sequence

from statepin.analysis.dataflow.symbolic import FieldValue, StateValue
from statepin.analysis.resolve import containers
from statepin.analysis.resolve.resolver import Resolver
from statepin.analysis.resolve.values import (
    Attribute,
    Call,
    Collection,
    Const,
    Either,
    Element,
    Instance,
    Mapping,
    Narrowed,
    Native,
    Operation,
    Subscript,
    Value,
    alternatives,
)

_MOST_PARTS = 2_000


def inputs_of(
    resolver: Resolver, value: Value, *, follow: bool = True, stops: Container[Value] = ()
) -> list[Value]:
    """Returns the value's options and all that went into them. Only with `follow` are calls followed.

    What went into `stops` is left out.
    """
    found: dict[Value, None] = {}
    waiting = [value]
    while waiting and len(found) < _MOST_PARTS:
        each = waiting.pop()
        for option in resolver.options(each) if follow else alternatives(each):
            if option not in found:
                found[option] = None
                waiting += _parts(option) if option not in stops else ()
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
        case Element(of=inner) | Narrowed(value=inner):
            return [inner]
        case Collection():
            return [item.value for item in value.items]
        case Mapping():
            return [each for entry in value.entries for each in (entry.key, entry.value) if each]
        case FieldValue():
            return [*value.selectors, *(item.value for item in value.added)]
    return []


def source_keys(parts: list[Value]) -> frozenset[str]:
    """Returns the state keys among some values. `*` is the whole state."""
    symbolic = [each for each in parts if isinstance(each, FieldValue | StateValue)]
    return frozenset(each.key if isinstance(each, FieldValue) else "*" for each in symbolic)


def keys_behind(values: Iterable[Value]) -> frozenset[str]:
    """Returns the state keys that went into some values, as far as that shows with no call followed."""
    return KeyTracer().keys_behind(values)


class KeyTracer:
    """Does what `keys_behind` does, for many values that are made from each other, and traces each once."""

    def __init__(self) -> None:
        self._keys: dict[Value, frozenset[str]] = {}

    def keys_behind(self, values: Iterable[Value]) -> frozenset[str]:
        """Returns the state keys that went into some values. `*` is the whole state."""
        known, waiting = self._keys, [*values]
        wanted = waiting[:]
        opened: dict[Value, Sequence[Value]] = {}
        while waiting:
            value = waiting[-1]
            if value in known:
                waiting.pop()
            elif value not in opened:
                options = alternatives(value)
                opened[value] = options if value not in options else [*options, *_parts(value)]
                waiting += [part for part in opened[value] if part not in opened and type(part) is not Const]
            else:
                own = source_keys([value]) if isinstance(value, Native) else frozenset()
                known[value] = own.union(*[known[part] for part in opened[value] if part in known])
        return frozenset().union(*[known[each] for each in wanted])


def names_in(value: Value) -> set[object]:
    """Returns the constants and attributes' names that went into a value, whatever it turned out to be."""
    waiting, seen = [value], {value}
    for each in waiting:
        parts = each.result if isinstance(each, Either) else _parts(each)
        waiting += [part for part in parts if part not in seen and len(seen) < _MOST_PARTS]
        seen.update(parts)
    return {each.value for each in waiting if isinstance(each, Const)} | {
        each.name for each in waiting if isinstance(each, Attribute)
    }


def members(resolver: Resolver, value: Value, depth: int = 6) -> Iterator[Value]:
    """Yields the elements of a list that is written, or the value itself if it is no list."""
    for option in resolver.options(value):
        if isinstance(option, Collection) and depth:
            for item in containers.flattened(resolver, option):
                if item.unpacked:
                    yield from members(resolver, item.value, depth - 1)
                else:
                    yield from resolver.options(item.value)
        else:
            yield option
