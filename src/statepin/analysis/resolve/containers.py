"""Models lists, tuples, sets and dicts: what they hold, and what their methods do."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator
from typing import TYPE_CHECKING

from statepin.analysis.resolve.scope import Context
from statepin.analysis.resolve.values import (
    Arguments,
    Attribute,
    Call,
    Collection,
    Const,
    Either,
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
    Unknown,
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
_MOST_NESTED_MAPPINGS = 500
_MOST_REPEATS = 16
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
        entries = in_force(resolver, value)
        keys = [Item(entry.key, entry.key_site, Context(entry.when)) for entry in entries if entry.key]
        return keys if len(keys) == len(entries) else None
    if not isinstance(value, Collection) or value.reordered:
        return None
    items = flattened(resolver, value)
    return None if any(item.unpacked or item.context.looping for item in items) else items


def history(resolver: Resolver, mapping: Mapping, keys: Container[object] | None = None) -> list[Entry]:
    """Returns its entries, with those of the mappings unpacked into it, where they can be opened.

    With `keys`, it is for a look-up, and those that are seen to be for any other key are left out.
    """
    unpacker = _Unpacker(resolver, keys)
    unpacker.unpack(mapping, frozenset())
    resolver.spend(len(unpacker.found))
    return [each if way <= each.when else each._replace(when=each.when | way) for each, way in unpacker.found]


class _Unpacker:
    """Opens the mappings in a mapping."""

    def __init__(self, resolver: Resolver, keys: Container[object] | None) -> None:
        self.found: list[tuple[Entry, Branches]] = []
        """Each entry, with the branches on the way to its mapping."""
        self._resolver = resolver
        self._keys = keys
        self._repeats = 0
        self._seen: set[Mapping] = set()
        self._open: set[Mapping] = set()

    def unpack(self, mapping: Mapping, way: Branches) -> None:
        self._repeats += mapping in self._seen
        self._resolver.options(mapping)
        self._seen.add(mapping)
        self._open.add(mapping)
        for entry in list(mapping.entries):
            if entry.key is None and entry.value and self._may_go_on():
                self._spread(entry, self._resolver.options(entry.value), way | entry.when)
            elif self._keys is None or type(entry.key) is not Const or entry.key.value in self._keys:
                self.found.append((entry, way))
        self._open.remove(mapping)

    def _may_go_on(self) -> bool:
        is_full = len(self.found) > _MOST_ITEMS or len(self._open) > _MOST_NESTED_MAPPINGS
        return not is_full and self._resolver.spend()

    def _spread(self, entry: Entry, options: tuple[Value, ...], outer: Branches) -> None:
        choice, arms = entry.site.key, list(enumerate(options))
        if self._keys is not None and len(options) > 1 and self._repeats > _MOST_REPEATS:
            # Copies of copies lead to one mapping in ever more ways, too many for each look-up to follow.
            arms = [(arm, option) for arm, option in arms if option not in self._seen]
            self.found += [(entry, outer)] if len(arms) < len(options) else []
        for arm, option in arms:
            way = outer | {(choice, arm)} if len(options) > 1 else outer
            if isinstance(option, Mapping) and option not in self._open:
                self.unpack(option, way)
            elif isinstance(option, Collection) and (pairs := _as_pairs(self._resolver, option)):
                self.found += [(pair, way) for pair in pairs]
            elif not (isinstance(option, Const) and option.value is None):
                self.found.append((entry._replace(value=option), way))


def _as_pairs(resolver: Resolver, collection: Collection) -> list[Entry]:
    """The entries that `dict` makes of a list of pairs. Empty if it isn't known to be one."""
    entries = []
    for item in listed(resolver, collection) or ():
        pair = listed(resolver, item.value) or ()
        if len(pair) != 2:
            return []
        entries.append(Entry(pair[0].value, pair[1].value, pair[1].site, pair[0].site, item.context.when))
    return entries


def joined(one: Value, other: Value, aliased: Container[Value]) -> Value:
    """Returns what a name holds after a branch whose arms left these two values in it.

    A mapping that an arm extends, as in `out = {**out, key: value}`, stays one mapping with a conditional
    entry. Otherwise each such branch would double the number of histories. A mapping that another name
    holds too must keep its identity.
    """
    for extended, rest in ((one, other), (other, one)):
        if isinstance(extended, Mapping) and (base := _spread_base(extended)) and base not in aliased:
            added = [each for each in extended.entries[1:] if each.when]
            if isinstance(rest, Mapping) and _spread_base(rest) is base:
                # What both arms set is no longer the base's.
                both = _keys_set_by(extended).keys() & _keys_set_by(rest).keys()
                removed = [
                    each._replace(value=None, when=frozenset())
                    for key, each in _keys_set_by(rest).items()
                    if key in both
                ]
                added = [*removed, *added, *(each for each in rest.entries[1:] if each.when)]
            elif rest is not base:
                continue
            return Mapping(
                [extended.entries[0]._replace(when=frozenset()), *added], extended.site, extended.of
            )
    return either([one, other])


def _spread_base(mapping: Mapping) -> Value | None:
    """The mapping that this one starts as a copy of, if all that it adds was added in a branch."""
    first = mapping.entries[0] if mapping.entries else None
    if first and first.key is None and isinstance(first.value, Mapping | Either):
        is_conditional = all(each.when or not each.value for each in mapping.entries[1:])
        return first.value if is_conditional and any(each.when for each in mapping.entries) else None
    return None


def _keys_set_by(mapping: Mapping) -> dict[object, Entry]:
    """The keys that are sure not to keep the base's value, given that the mapping was made at all."""
    first, *added = mapping.entries
    inner = [each.value.entries for each in added if each.key is None and isinstance(each.value, Mapping)]
    sure = [each for entries in (added, *inner) for each in entries if each.when <= first.when]
    return {each.key.value: each for each in sure if isinstance(each.key, Const)}


def in_force(resolver: Resolver, mapping: Mapping) -> list[Entry]:
    """Returns its history, less the entries that are sure to have been replaced or taken out."""
    return _without_replaced(resolver, history(resolver, mapping))


def _without_replaced(resolver: Resolver, entries: list[Entry]) -> list[Entry]:
    kept: list[Entry] = []
    # For each key, the branches of the later entries, each filed under one of its own choices.
    later: dict[object, dict[object, list[Branches]]] = {}
    for entry in reversed(entries):
        key, when = resolver.key(entry.key), entry.when
        filed = later.get(key)
        if filed and any(each <= when for choice in (None, *when) for each in filed.get(choice, ())):
            continue
        if entry.value:
            kept.append(entry)
        if key is not None:
            filed = later.setdefault(key, {})
            choice = next((each for each in when if each not in filed), min(when, default=None))
            filed.setdefault(choice, []).append(when)
    return kept[::-1]


def items_of(resolver: Resolver, access: Subscript) -> list[Value]:
    """Evaluates a subscript of something already known, now, so that later changes don't show in it."""
    access.result = (access,)
    return [each for base in alternatives(access.base) for each in item_of(resolver, base, access)]


def item_of(resolver: Resolver, base: Value, access: Subscript) -> Iterator[Value]:
    """Yields what a subscript of one value may give."""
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
    elif isinstance(base, Instance):
        yield resolver.tuple_field(base, access) or access
    else:
        yield access


def _lookup(
    resolver: Resolver, mapping: Mapping, access: Subscript, *, soft: Call | None = None
) -> Iterator[Value]:
    wanted = resolver.keys(access.key.value)
    for entry in reversed(_without_replaced(resolver, history(resolver, mapping, wanted))):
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
    """Yields what iterating over a value may give."""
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
            if isinstance(option, Subscript) and getattr(option.key.value, "operator", "") == "slice":
                whole = resolver.options(Element(option.base))
                yield from (each for each in whole if isinstance(each, Instance))


def unpack_into(resolver: Resolver, arguments: Arguments, given: Located, *, by_keyword: bool) -> None:
    """Adds a `*` or `**` argument to a call's arguments, one by one where they are known."""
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


def mapping_method(resolver: Resolver, mapping: Mapping, method: str, call: Call) -> Value | None:
    """Applies a method of a dict. Returns None if its result isn't known."""
    key, other, when = call.arguments.get(0), call.arguments.get(1), call.context.when
    if method == "copy":
        return Mapping(list(mapping.entries), call.site, mapping.of)
    if method == "result":
        # A mapping stands for the task that gives it.
        return mapping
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
    """Returns what `dict` or `update` makes of a call's arguments."""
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
