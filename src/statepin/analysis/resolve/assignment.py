"""Sets and deletes items and attributes."""

from __future__ import annotations

from typing import TYPE_CHECKING

from statepin.analysis.resolve.containers import wait_for
from statepin.analysis.resolve.scope import Context, Scope
from statepin.analysis.resolve.values import (
    Arguments,
    Attribute,
    Call,
    Class,
    Collection,
    Entry,
    Instance,
    Item,
    Lazy,
    Located,
    Mapping,
    Native,
    Value,
    alternatives,
    either,
    followed_natives,
    note_use,
)
from statepin.model.location import Branches

if TYPE_CHECKING:
    from statepin.analysis.resolve.resolver import Resolver


def store(
    resolver: Resolver, base: Value, entry: Entry, context: Context, scope: Scope, *, is_item: bool
) -> None:
    """Applies an assignment to each thing that its base may be. An entry with no value deletes."""
    name = resolver.key(entry.key) if not is_item else None
    is_graph = entry.value is not None and bool(followed_natives(entry.value, 0))
    matters = is_graph or f"{name}=" in resolver.frameworks.graph_methods
    note_use(base, entry)
    for target in resolver.options(base) if matters else alternatives(base):
        if isinstance(target, Native):
            target.store(entry, context)
        elif isinstance(target, Mapping):
            target.entries.append(entry)
        elif isinstance(target, Lazy) and target.result is None:
            wait_for([target], _as_call(target, entry, context, scope))
        elif isinstance(target, Collection) and entry.value:
            target.items.append(Item(entry.value, entry.site, context))
            target.reordered = True
        elif name is not None and entry.value:
            if isinstance(target, Class):
                target.assignments.append((name, entry, scope))
            _set_attribute(resolver, target, name, entry.value, entry.when)


def _set_attribute(resolver: Resolver, target: Value, name: str, value: Value, when: Branches) -> None:
    if isinstance(target, Instance):
        earlier, earlier_when = target.attributes.get(name, (value, when))
        kept = [] if when <= earlier_when else [earlier]
        target.attributes[name] = (either([*kept, value]), when & earlier_when)
    elif isinstance(target, Class) and target.body:
        target.body.names[name] = either([target.body.names.get(name, value), value])
    elif isinstance(target, Call) and f"{name}=" in resolver.frameworks.graph_methods:
        target.assigned = {**(target.assigned or {}), name: value}
    elif isinstance(target, Attribute) and followed_natives(value, 0):
        # As in `app.state.graph = ...`, which is read back through any path that ends the same way.
        resolver.stored_outside[target.name, name] = either(
            [resolver.stored_outside.get((target.name, name), value), value]
        )
        resolver.tracked_names.add(name)


def _as_call(target: Value, entry: Entry, context: Context, scope: Scope) -> Call:
    given = [Located(entry.key, entry.key_site)] if entry.key else []
    given += [Located(entry.value, entry.site)] if entry.value else []
    method = Attribute(target, "__setitem__" if entry.value else "pop", entry.key_site, context)
    return Call(method, Arguments(given), entry.key_site, context, scope)
