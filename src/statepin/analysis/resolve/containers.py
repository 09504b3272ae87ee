"""Lists, tuples, sets and dicts: what they hold, and what is done to them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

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
    Native,
    Operation,
    Subscript,
    Unknown,
    Value,
    alternatives,
    either,
)
from statepin.model.location import Branches
from statepin.source.syntax.source_file import Span

if TYPE_CHECKING:
    from statepin.analysis.resolve.resolver import Resolver

_DEEPEST = 12
_MOST_ITEMS = 5_000
CONTAINERS = (Mapping, Collection)
_MAY_BE_CONTAINERS = frozenset([*CONTAINERS, Call, Attribute, Subscript, Hinted, Global, Operation])


def flattened(resolver: Resolver, collection: Collection, depth: int = _DEEPEST) -> list[Item]:
    """Its items, with those of the collections unpacked into it. What can't be opened stays unpacked."""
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
    """All that iterating over a value gives, or None if that isn't known."""
    if isinstance(value, Mapping):
        entries = in_force(resolver, value)
        keys = [Item(entry.key, entry.key_site, Context(entry.when)) for entry in entries if entry.key]
        return keys if len(keys) == len(entries) else None
    if not isinstance(value, Collection) or value.reordered:
        return None
    items = flattened(resolver, value)
    return None if any(item.unpacked or item.context.looping for item in items) else items


def history(resolver: Resolver, mapping: Mapping, depth: int = _DEEPEST) -> list[Entry]:
    """Its entries, with those of the mappings unpacked into it. What can't be opened stays unpacked."""
    resolver.options(mapping)
    entries: list[Entry] = []
    for entry in list(mapping.entries):
        if (
            entry.key
            or entry.value is None
            or not depth
            or len(entries) > _MOST_ITEMS
            or not resolver.spend()
        ):
            entries.append(entry)
            continue
        options = resolver.options(entry.value)
        for arm, option in enumerate(options):
            when = entry.when | {(entry.site.key, arm)} if len(options) > 1 else entry.when
            if isinstance(option, Mapping) and option is not mapping:
                entries += [
                    inner._replace(when=inner.when | when) for inner in history(resolver, option, depth - 1)
                ]
            elif not (isinstance(option, Const) and option.value is None):
                entries.append(entry._replace(value=option, when=when))
    resolver.spend(len(entries))
    return entries


def in_force(resolver: Resolver, mapping: Mapping) -> list[Entry]:
    """Its history, less the entries that are sure to have been replaced or taken out."""
    kept: list[Entry] = []
    later: dict[object, list[Entry]] = {}
    for entry in reversed(history(resolver, mapping)):
        key = resolver.key(entry.key)
        if entry.value and not any(each.when <= entry.when for each in later.get(key, ())):
            kept.append(entry)
        if key is not None:
            later.setdefault(key, []).append(entry)
    return kept[::-1]


def items_of(resolver: Resolver, access: Subscript) -> list[Value]:
    """A subscript of something already known, done now so that later changes don't show in it."""
    access.result = (access,)
    return [each for base in alternatives(access.base) for each in item_of(resolver, base, access)]


def item_of(resolver: Resolver, base: Value, access: Subscript) -> Iterator[Value]:
    if isinstance(base, Native):
        yield base.item(access) or access
    elif isinstance(base, Mapping):
        yield from list(_lookup(resolver, base, access)) or [access]
    elif isinstance(base, Collection):
        positions, items = resolver.keys(access.key.value), listed(resolver, base)
        position = positions[0] if positions and len(positions) == 1 else None
        certain = items is not None and len({item.context.when for item in items}) == 1
        if items and certain and isinstance(position, int) and -len(items) <= position < len(items):
            yield items[position].value
        else:
            yield access if getattr(access.key.value, "operator", "") == "slice" else Element(base)
    else:
        yield access


def _lookup(
    resolver: Resolver, mapping: Mapping, access: Subscript, *, soft: Call | None = None
) -> Iterator[Value]:
    wanted = resolver.keys(access.key.value)
    for entry in reversed(in_force(resolver, mapping)):
        keys = resolver.keys(entry.key)
        if entry.key is None and isinstance(entry.value, Native):
            yield (entry.value.invoke("get", soft) if soft else entry.value.item(access)) or access
        elif entry.key is None:
            yield access
        elif entry.value and (wanted is None or keys is None or set(wanted) & set(keys)):
            yield entry.value
            if wanted and wanted == keys and len(keys) == 1 and entry.when <= access.context.when:
                return


def elements_of(resolver: Resolver, element: Element) -> Iterator[Value]:
    for option in resolver.options(element.of):
        if isinstance(option, Collection):
            yield from (
                Element(item.value) if item.unpacked else item.value for item in flattened(resolver, option)
            )
        elif isinstance(option, Mapping):
            yield from (entry.key or element for entry in in_force(resolver, option))
        elif isinstance(option, Instance) and not resolver.is_iterable(option):
            # A generator's call stands for what it yields.
            yield option
        else:
            yield element


def unpack_into(resolver: Resolver, arguments: Arguments, given: Located, *, by_keyword: bool) -> None:
    value = given.value
    if by_keyword and isinstance(value, Mapping):
        found: dict[str, list[Entry]] = {}
        for entry in in_force(resolver, value):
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
    """Have a call that was put off run before anything reads the values' contents."""
    for value in values:
        for option in value.result or (value,):
            if type(option) in _MAY_BE_CONTAINERS and option.result is None:
                if option.pending is None:
                    option.pending = [call]
                else:
                    option.pending.append(call)


def collection_method(collection: Collection, method: str, call: Call) -> Value | None:
    given = call.arguments.positional
    if method in ("append", "add", "insert", "extend", "update") and given:
        unpacked = method in ("extend", "update")
        collection.items.append(Item(given[-1].value, given[-1].site, call.context, unpacked))
        collection.reordered |= method == "insert"
        return Const(None)
    if method == "copy":
        return Collection(collection.kind, list(collection.items), call.site, collection.reordered)
    if method in ("pop", "remove", "discard", "clear", "sort", "reverse", "__setitem__"):
        collection.reordered = True
    return None


def mapping_method(resolver: Resolver, mapping: Mapping, method: str, call: Call) -> Value | None:
    key, other, when = call.arguments.get(0), call.arguments.get(1), call.context.when
    if method == "copy":
        return Mapping(list(mapping.entries), call.site, mapping.of)
    if method == "update":
        mapping.entries += entries_of(call)
        return Const(None)
    if method in ("items", "keys", "values"):
        return _view(resolver, mapping, method, call)
    if key is None or method not in ("get", "pop", "setdefault", "__setitem__"):
        return None
    access = Subscript(mapping, key, call.site, call.context)
    access.result = (access,)
    found = [] if method == "__setitem__" else list(_lookup(resolver, mapping, access, soft=call))
    if method == "pop":
        mapping.entries.append(Entry(key.value, None, call.site, key.site, when))
    elif method != "get" and other:
        when = when | {(call.site.key, 0)} if found else when
        mapping.entries.append(Entry(key.value, other.value, other.site, key.site, when))
    if method == "get" and not found and not other:
        # Code that wasn't followed may have put it there.
        return Unknown("the key wasn't seen in the mapping")
    return either([*found, other.value if other else Const(None)])


def entries_of(call: Call) -> list[Entry]:
    """What `dict` or `update` makes of a call's arguments."""
    arguments, when, tests = call.arguments, call.context.when, call.context.tests
    sources: list[Located | Item] = [*arguments.positional[:1], *arguments.unpacked]
    entries = [Entry(None, each.value, each.site, each.site, when, tests) for each in sources]
    for name, given in arguments.keywords.items():
        entries.append(Entry(Const(name), given.value, given.site, given.key_site or given.site, when, tests))
    return entries


def _view(resolver: Resolver, mapping: Mapping, method: str, call: Call) -> Collection:
    items = []
    for entry in in_force(resolver, mapping):
        if entry.key and entry.value:
            pair = [Item(entry.key, entry.key_site), Item(entry.value, entry.site)]
            shown = {"keys": entry.key, "values": entry.value}.get(method) or Collection(
                "tuple", pair, entry.site
            )
            items.append(Item(shown, entry.site, Context(entry.when)))
        else:
            if isinstance(entry.value, Native):
                entry.value.escape(call.site)
            items.append(Item(Unknown("the mapping's contents aren't known"), entry.site, unpacked=True))
    return Collection("list", items, call.site)
