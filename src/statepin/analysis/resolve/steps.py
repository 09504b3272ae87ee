"""Says how to take one step in working out each kind of lazy value."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

from statepin.analysis.resolve import (
    attributes,
    calls,
    containers,
    functions,
    guards,
    hints,
    modules,
    operators,
    registries,
)
from statepin.analysis.resolve.values import (
    Attribute,
    Call,
    Collection,
    Const,
    Definition,
    Element,
    External,
    Global,
    Hinted,
    Imported,
    Lazy,
    Mapping,
    Narrowed,
    Operation,
    Parameter,
    PossibleAdditions,
    Subscript,
    Unknown,
    Value,
)

if TYPE_CHECKING:
    from statepin.analysis.resolve.resolver import Resolver


def _attributes(resolver: Resolver, value: Attribute) -> Iterator[Value]:
    for base in resolver.options(value.base):
        yield from attributes.attribute_of(resolver, base, value)


def _items(resolver: Resolver, value: Subscript) -> Iterator[Value]:
    for base in resolver.options(value.base):
        yield from containers.item_of(resolver, base, value)


def _value_or_hint(resolver: Resolver, value: Hinted) -> Iterator[Value]:
    found = resolver.options(value.value)
    yield from found
    for container in found:
        if isinstance(container, Collection | Mapping):
            hints.declare_items(resolver, container, value.annotation)
    unknown = [each for each in found if isinstance(each, Lazy | Unknown | External)]
    if unknown and all(each in unknown or (isinstance(each, Const) and each.value is None) for each in found):
        yield from hints.instances_of(resolver, value.annotation)


def _default_and_hint(resolver: Resolver, value: Parameter) -> Iterator[Value]:
    yield value
    default = value.function.defaults.get(value.name)
    if default and not (isinstance(default, Const) and default.value is None):
        yield default
    if value.annotation:
        yield from hints.instances_of(resolver, value.annotation)


STEPS: dict[type, Callable[[Resolver, Any], Iterable[Value]]] = {
    Attribute: _attributes,
    Call: calls.results,
    Subscript: _items,
    Imported: lambda resolver, value: [modules.imported(resolver, value)],
    Definition: lambda resolver, value: [functions.decorated(resolver, value)],
    Global: lambda resolver, value: [modules.late_global(resolver, value)],
    Operation: lambda resolver, value: [operators.result_of(resolver, value)],
    Element: containers.elements_of,
    Narrowed: guards.narrowed_options,
    PossibleAdditions: registries.apply,
    Hinted: _value_or_hint,
    Parameter: _default_and_hint,
}
"""What each kind of lazy value leads to. Itself, where it leads nowhere."""
