"""Models dicts, each as the history of its entries: what they hold, and what their methods do."""

from __future__ import annotations

from collections.abc import Container, Iterator
from typing import TYPE_CHECKING

from statepin.analysis.resolve import containers
from statepin.analysis.resolve.scope import Context
from statepin.analysis.resolve.values import (
    Call,
    Collection,
    Const,
    Either,
    Entry,
    Item,
    Located,
    Mapping,
    Native,
    Subscript,
    Unknown,
    Value,
    either,
)
from statepin.model.location import Branches

if TYPE_CHECKING:
    from statepin.analysis.resolve.resolver import Resolver

_MOST_ENTRIES = 5_000
_MOST_NESTED_MAPPINGS = 500
_MOST_REPEATS = 16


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
        if mapping in self._seen:
            self._repeats += 1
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
        is_full = len(self.found) > _MOST_ENTRIES or len(self._open) > _MOST_NESTED_MAPPINGS
        return not is_full and self._resolver.spend()

    def _spread(self, entry: Entry, options: tuple[Value, ...], outer: Branches) -> None:
        choice, arms = entry.site.key, list(enumerate(options))
        if self._keys is not None and len(options) > 1 and self._repeats > _MOST_REPEATS:
            # Copies of copies lead to one mapping in ever more ways, too many for each look-up to follow.
            arms = [(arm, option) for arm, option in arms if option not in self._seen]
            if len(arms) < len(options):
                self.found.append((entry, outer))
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
    for item in containers.listed(resolver, collection) or ():
        pair = containers.listed(resolver, item.value) or ()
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


def look_up(
    resolver: Resolver, mapping: Mapping, access: Subscript, *, soft: Call | None = None
) -> Iterator[Value]:
    """Yields what a key may hold. `soft` is the call of a method that copes with its absence."""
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
    found = [] if method == "__setitem__" else list(look_up(resolver, mapping, access, soft=call))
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
