"""Models lists, tuples and sets, and what indexing, unpacking or iterating over any container gives."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from statepin.analysis.resolve import mappings
from statepin.analysis.resolve.scope import Context
from statepin.analysis.resolve.values import (
    Arguments,
    Attribute,
    Call,
    Collection,
    Const,
    Element,
    Entry,
    Global,
    Hinted,
    Instance,
    Item,
    Located,
    Mapping,
    Narrowed,
    Native,
    Operation,
    Parameter,
    Subscript,
    Value,
    alternatives,
    either,
)
from statepin.model.location import Branches
from statepin.source.syntax import ir
from statepin.source.syntax.source_file import Span

if TYPE_CHECKING:
    from statepin.analysis.resolve.resolver import Resolver

_DEEPEST = 12
_MOST_ITEMS = 5_000
CONTAINERS = (Mapping, Collection)
_MAY_BE_CONTAINERS = frozenset([*CONTAINERS, Call, Attribute, Subscript, Hinted, Narrowed, Global, Operation])


def flattened(resolver: Resolver, collection: Collection, depth: int = _DEEPEST) -> list[Item]:
    """Returns its items, with those of the collections unpacked into it, where they can be opened."""
    resolver.options(collection)
    items: list[Item] = []
    for item in list(collection.items):
        if item.unpacked and depth and len(items) < _MOST_ITEMS and resolver.spend():
            options = [each for each in resolver.options(item.value) if each is not collection]
            arms = [_opened(resolver, item, option, depth - 1) for option in options]
            items += arms[0] if len(arms) == 1 else _any_of(arms, item.site.key)
        else:
            items.append(item)
    resolver.spend(len(items))
    return items


def _opened(resolver: Resolver, item: Item, value: Value, depth: int) -> list[Item]:
    if isinstance(value, Collection):
        inner, when = flattened(resolver, value, depth), item.context.when
        return [_under(each, when) for each in inner] if when else inner
    return [] if isinstance(value, Const) and value.value is None else [item._replace(value=value)]


def _any_of(arms: list[list[Item]], choice: str) -> list[Item]:
    """Lists that grew from one list share items. Each is given once, with only the branches it always has."""
    found: dict[tuple[Value, Span], tuple[Item, Branches]] = {}
    for arm, items in enumerate(arms):
        taken = frozenset([(choice, arm)])
        for item in items:
            key, when = item[:2], item.context.when | taken
            earlier = found.get(key)
            found[key] = (earlier[0], earlier[1] & when) if earlier else (item, when)
    return [item.reached_by(when) for item, when in found.values()]


def _under(item: Item, when: Branches) -> Item:
    own = item.context.when
    return item if when <= own else item.reached_by(own | when)


def listed(resolver: Resolver, value: Value) -> list[Item] | None:
    """Returns all that iterating over a value gives, or None if that isn't known."""
    if isinstance(value, Mapping):
        entries = mappings.in_force(resolver, value)
        keys = [Item(entry.key, entry.key_site, Context(entry.when)) for entry in entries if entry.key]
        return keys if len(keys) == len(entries) else None
    if not isinstance(value, Collection) or value.reordered:
        return None
    items = flattened(resolver, value)
    return None if any(item.unpacked or item.context.looping for item in items) else items


def items_of(resolver: Resolver, access: Subscript) -> list[Value]:
    """Evaluates a subscript of something already known, now, so that later changes don't show in it."""
    access.result = (access,)
    return [each for base in alternatives(access.base) for each in item_of(resolver, base, access)]


def item_of(resolver: Resolver, base: Value, access: Subscript) -> Iterator[Value]:
    """Yields what a subscript of one value may give."""
    if isinstance(base, Native):
        yield base.item(access) or access
    elif isinstance(base, Mapping):
        yield from list(mappings.look_up(resolver, base, access)) or [access]
    elif isinstance(base, Collection):
        positions, items = resolver.keys(access.key.value), listed(resolver, base)
        position = positions[0] if positions and len(positions) == 1 else None
        certain = items is not None and len({item.context.when for item in items}) == 1
        if items and certain and isinstance(position, int) and -len(items) <= position < len(items):
            yield items[position].value
        else:
            yield access if getattr(access.key.value, "operator", "") == "slice" else Element(base)
    elif isinstance(base, Instance):
        yield resolver.tuple_field(base, access) or access
    else:
        yield access


def elements_of(resolver: Resolver, element: Element) -> Iterator[Value]:
    """Yields what iterating over a value may give."""
    for option in resolver.options(element.of):
        if isinstance(option, Collection):
            yield from (
                Element(item.value) if item.unpacked else item.value for item in flattened(resolver, option)
            )
        elif isinstance(option, Mapping):
            yield from (entry.key or element for entry in mappings.in_force(resolver, option))
        elif isinstance(option, Instance) and not resolver.is_iterable(option):
            # A generator's call stands for what it yields.
            yield option
        else:
            yield element
            if isinstance(option, Subscript) and getattr(option.key.value, "operator", "") == "slice":
                whole = resolver.options(Element(option.base))
                yield from (each for each in whole if isinstance(each, Instance))


def unpack_into(resolver: Resolver, arguments: Arguments, given: Located, *, by_keyword: bool) -> None:
    """Adds a `*` or `**` argument to a call's arguments, one by one where they are known."""
    value = given.value
    if by_keyword and isinstance(value, Mapping):
        found: dict[str, list[Entry]] = {}
        for entry in mappings.in_force(resolver, value):
            if (name := resolver.key(entry.key)) is not None:
                found.setdefault(name, []).append(entry)
            else:
                arguments.unpacked.append(Item(entry.value or value, entry.site, unpacked=True))
        for name, entries in found.items():
            values = either(entry.value for entry in entries if entry.value)
            arguments.keywords[name] = Located(values, entries[-1].site, entries[-1].key_site)
    elif not by_keyword and (items := listed(resolver, value)) is not None:
        arguments.positional += [Located(item.value, item.site) for item in items]
    else:
        arguments.unpacked.append(Item(value, given.site, unpacked=by_keyword))


def wait_for(values: Iterable[Value], call: Call) -> None:
    """Has a deferred call run before anything reads the values' contents."""
    for value in values:
        for option in value.result or (value,):
            if type(option) in _MAY_BE_CONTAINERS and option.result is None:
                if option.pending is None:
                    option.pending = [call]
                else:
                    option.pending.append(call)


def collection_method(resolver: Resolver, collection: Collection, method: str, call: Call) -> Value | None:
    """Applies a method of a list or a set. Returns None if its result isn't known."""
    given = call.arguments.positional
    if method in ("append", "appendleft", "add", "insert", "put", "put_nowait", "extend", "update") and given:
        unpacked = method in ("extend", "update")
        collection.items.append(Item(given[-1].value, given[-1].site, call.context, unpacked))
        collection.reordered |= method == "insert"
        return Const(None)
    if method == "copy":
        return Collection(collection.kind, list(collection.items), call.site, collection.reordered)
    if method in ("pop", "remove", "discard", "clear", "sort", "reverse", "__setitem__"):
        collection.reordered = True
    is_taken = method in ("get", "get_nowait", "pop", "popleft", "__next__", "__anext__")
    return Element(collection) if is_taken and holds_instances(resolver, collection) else None


def share_of(resolver: Resolver, whole: Located, target: ir.Expression) -> Value:
    """Returns what one target gets in an assignment such as `first, *rest = whole`."""
    if not (
        isinstance(whole.value, Parameter | Hinted | Collection) and holds_instances(resolver, whole.value)
    ):
        return Operation("other", [whole], whole.site)
    rest = Collection("list", [Item(whole.value, whole.site, unpacked=True)], whole.site, reordered=True)
    return rest if isinstance(target, ir.Operator) else Element(whole.value)


def holds_instances(resolver: Resolver, value: Value) -> bool:
    """Whether iterating over a value may give an object of one of the project's classes."""
    return any(isinstance(each, Instance) for each in resolver.options(Element(value)))
