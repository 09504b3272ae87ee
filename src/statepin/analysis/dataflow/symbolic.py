"""Symbolic values for the state and for its fields, which log what a function does with them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from statepin.analysis.resolve import containers, mappings, objects
from statepin.analysis.resolve.resolver import Resolver
from statepin.analysis.resolve.scope import Context
from statepin.analysis.resolve.values import (
    Arguments,
    Attribute,
    Call,
    Class,
    Collection,
    Const,
    Entry,
    Function,
    Item,
    Located,
    Mapping,
    Native,
    Operation,
    Partial,
    Subscript,
    Value,
    alternatives,
    either,
)
from statepin.source.syntax.source_file import Span

READING = ("read", "peek", "test")
GROWING = ("append", "extend", "insert", "appendleft", "extendleft", "+=")
_CHANGING = (*GROWING, "add", "update", "pop", "remove", "clear", "sort", "reverse", "setdefault", "discard")
_COPYING = ("copy", "model_copy", "__replace__", "__deepcopy__", "_replace")
_DUMPING = ("model_dump", "dict", "_asdict")


class Access(NamedTuple):
    """One thing that is done with a key of the state."""

    key: str
    site: Span
    context: Context
    how: str
    """`read`, `peek` (which copes with absence), `test` or `set` for the key. For its value, `use` or the
    method that changes it."""
    value: Value | None = None
    of_part: bool = False


@dataclass
class AccessLog:
    """All that one run does with the state, in order."""

    resolver: Resolver
    accesses: list[Access] = field(default_factory=list)
    escapes: list[int] = field(default_factory=list)
    """For each time that the state went out of sight, how many accesses there had been."""
    unknown_keys: list[Value] = field(default_factory=list)


def slice_bounds(access: Subscript) -> tuple[Value | None, Value | None, Value | None] | None:
    """Returns a slice's lower bound, upper bound and step, with None for each that is left out."""
    key = access.key.value
    if not (isinstance(key, Operation) and key.operator == "slice"):
        return None
    lower, upper, step = (
        None if isinstance(each.value, Const) and each.value.value is None else each.value
        for each in key.operands
    )
    return lower, upper, step


class FieldValue(Native):
    """What a key of the state holds, a copy of that, or a part of it.

    Most calls that are given it aren't worth following, until it has been changed in place.
    """

    followed = False

    def __init__(self, log: AccessLog, key: str, *, is_part: bool = False, is_copy: bool = False) -> None:
        self.log = log
        self.key = key
        self.is_part = is_part
        self.is_copy = is_copy
        self.selectors: tuple[Value, ...] = ()
        """The subscripts that pick out the part."""
        self.added: list[Item] = []
        self.cleared = False
        self.merged = False
        """Whether it was filled as a mapping or a set is, not as a list."""

    def attribute(self, access: Attribute) -> Value:
        self.escape(access.site)
        return self._part()

    def item(self, access: Subscript) -> Value | None:
        self.escape(access.site)
        bounds = slice_bounds(access)
        if bounds is None:
            return self._part(access.key.value)
        return None if any(bounds) else self._copy()

    def invoke(self, method: str, call: Call) -> Value | None:
        given = call.arguments.positional
        if method in _CHANGING:
            self._changed(call.site, call.context, method, given[-1].value if given else None)
            self.cleared |= method == "clear"
            self.merged |= method in ("add", "update")
            if given and method in (*GROWING, "add", "update"):
                unpacked = method.startswith(("extend", "update"))
                self.added.append(Item(given[-1].value, given[-1].site, call.context, unpacked))
        else:
            self.escape(call.site)
        if method in ("get", "setdefault", "pop"):
            return self._part(*[each.value for each in given[:1]])
        return self._copy() if method in _COPYING else None

    def store(self, entry: Entry, context: Context) -> None:
        self._changed(entry.key_site, context, "[]=", entry.value)
        self.merged = True
        if entry.value:
            self.added.append(Item(entry.value, entry.site, context))

    def augmented(self, change: Located, site: Span, context: Context) -> None:
        self._changed(site, context, "+=", change.value)

    def escape(self, site: Span) -> None:
        if self.followed:
            self.log.accesses.append(Access(self.key, site, Context(), "use"))

    def _part(self, *selectors: Value) -> FieldValue:
        part = FieldValue(self.log, self.key, is_part=True, is_copy=self.is_copy)
        part.selectors = (*self.selectors, *selectors)
        return part

    def _copy(self) -> FieldValue:
        copy = FieldValue(self.log, self.key, is_part=self.is_part, is_copy=True)
        copy.selectors, copy.added = self.selectors, list(self.added)
        return copy

    def _changed(self, site: Span, context: Context, how: str, value: Value | None) -> None:
        if not self.is_copy:
            self.followed = True
            self.log.accesses.append(Access(self.key, site, context, how, value, self.is_part))


class StateValue(Native):
    """The state that a node or a router is given, or a copy of it."""

    reach = 2

    def __init__(self, log: AccessLog, site: Span, *, by_attribute: bool, cls: Class | None) -> None:
        self.log = log
        self.by_attribute = by_attribute
        self.cls = cls
        self.changes = Mapping([], site)
        self.original: StateValue | None = None
        self.is_deep_copy = False
        self.returns: list[tuple[int, Span]] = []
        """Each `return` that names it, with how many calls deep that is."""
        self._values: dict[str, FieldValue] = {}

    def attribute(self, access: Attribute) -> Value | None:
        if access.name == "__dict__":
            return self
        if self.cls and (member := self._member(access.name, access.site)):
            if isinstance(member.callee, Function) and member.callee.kind == "property":
                return Call(member, Arguments(), access.site, access.context, self.cls.scope)
            return member
        if not self.by_attribute or access.name.startswith(("_", "model_")):
            return None
        return self._read(Const(access.name), access.site, access.context, "read")

    def item(self, access: Subscript) -> Value | None:
        how = "peek" if self._has_fallback(access) else "read"
        return self._read(access.key.value, access.site, access.context, how)

    def invoke(self, method: str, call: Call) -> Value | None:
        key, other = call.arguments.get(0), call.arguments.get(1)
        if member := self._member(method, call.site):
            return Call(member, call.arguments, call.site, call.context, call.scope)
        if method in _COPYING or method in _DUMPING:
            return self._copy(method, call)
        if method == "update" and not self.by_attribute:
            self._store_all(Mapping(mappings.entries_of(call), call.site), call.context)
            return Const(None)
        if key and method in ("get", "pop", "setdefault"):
            how = "read" if method == "pop" and other is None else "peek"
            found = self._read(key.value, call.site, call.context, how)
            if method == "pop":
                self.changes.entries.append(Entry(key.value, None, call.site, call.site, call.context.when))
            elif method == "setdefault":
                self.contains(key.value, call.site, call.context)
            if method != "get" and call.is_statement:
                self._note_setting(key.value, call.site, call.context, other.value if other else None)
            return either([found, other.value]) if found and other and method == "get" else found
        self.escape(call.site)
        return None

    def store(self, entry: Entry, context: Context) -> None:
        self.changes.entries.append(entry)
        self._note_setting(entry.key, entry.key_site, context, entry.value)

    def augmented(self, change: Located, site: Span, context: Context) -> None:
        self._store_all(Mapping([Entry(None, change.value, site, site, context.when)], site), context)

    def contains(self, key: Value, site: Span, context: Context) -> None:
        for name in self.log.resolver.constants(key) or ():
            if isinstance(name, str):
                self.log.accesses.append(Access(name, site, context, "test"))

    def has_keys_as_attributes(self) -> bool:
        return self.by_attribute

    def returned(self, site: Span, context: Context) -> None:
        self.returns.append((len(context.callers), site))

    def escape(self, site: Span) -> None:
        self.log.escapes.append(len(self.log.accesses))

    def places(self) -> list[Span]:
        """Returns the outermost `return` statements that name it, or else where it was made."""
        nearest = min((depth for depth, _ in self.returns), default=0)
        return [site for depth, site in self.returns if depth == nearest] or [self.changes.site]

    def _store_all(self, changes: Mapping, context: Context) -> None:
        for entry in mappings.in_force(self.log.resolver, changes):
            self.store(entry, context)

    def _note_setting(self, key: Value | None, site: Span, context: Context, value: Value | None) -> None:
        for name in self.log.resolver.constants(key) or ():
            is_private = self.by_attribute and str(name).startswith("_")
            if self.original is None and isinstance(name, str) and not is_private:
                self.log.accesses.append(Access(name, site, context, "set", value))

    def _has_fallback(self, access: Subscript) -> bool:
        """Whether the state is read through a mapping that merges it with a default for the key."""
        resolver = self.log.resolver
        merged = [each for each in alternatives(access.base) if isinstance(each, Mapping)]
        others = [entry for each in merged for entry in mappings.history(resolver, each)]
        key = resolver.key(access.key.value)
        return any(
            resolver.key(entry.key) == key if entry.key else not isinstance(entry.value, StateValue)
            for entry in others
        )

    def _member(self, name: str, site: Span) -> Partial | None:
        """A method or a property of the state's class."""
        resolver = self.log.resolver
        methods = objects.methods_of(resolver, self.cls) if self.cls and self.by_attribute else {}
        function = resolver.only(methods.get(name))
        if function is None:
            return None
        is_bound = isinstance(function, Function) and function.kind in ("", "property")
        return Partial(function, Arguments([Located(self, site)] if is_bound else []), is_method=True)

    def _read(self, key: Value, site: Span, context: Context, how: str) -> Value | None:
        resolver = self.log.resolver
        names = resolver.constants(key)
        if names is None or not all(isinstance(name, str) for name in names):
            self.log.unknown_keys.append(key)
            self.escape(site)
            return None
        found: list[Value] = []
        changes = mappings.in_force(resolver, self.changes)
        for name in map(str, names):
            entries = [each for each in changes if resolver.string(each.key) == name]
            # Which of several names is meant isn't known, and any may have been tested for.
            self.log.accesses.append(
                Access(name, site, context, "peek" if entries or len(names) > 1 else how)
            )
            found += [entry.value for entry in entries if entry.value]
            if not any(entry.when <= context.when for entry in entries):
                found.append(
                    self._values.setdefault(name, FieldValue(self.log, name, is_copy=self.is_deep_copy))
                )
        return either(found)

    def _copy(self, method: str, call: Call) -> Value | None:
        arguments = call.arguments
        excluded = self._excluded(arguments)
        if method in _DUMPING and (excluded is None or "include" in arguments.keywords or arguments.unpacked):
            self.escape(call.site)
            return None
        copy = StateValue(
            self.log, call.site, by_attribute=self.by_attribute and method not in _DUMPING, cls=self.cls
        )
        copy.original = self
        copy.is_deep_copy = method in ("__deepcopy__", *_DUMPING) or "deep" in arguments.keywords
        copy._values = {} if copy.is_deep_copy else self._values
        copy.changes.entries += self.changes.entries
        if method in _DUMPING:
            copy.changes.entries += [Entry(each.value, None, each.site, each.site) for each in excluded or ()]
        elif method in ("__replace__", "_replace"):
            copy.changes.entries += mappings.entries_of(call)
        elif update := arguments.get(None, "update"):
            copy.changes.entries.append(
                Entry(None, update.value, update.site, update.site, call.context.when)
            )
        return copy

    def _excluded(self, arguments: Arguments) -> list[Item] | None:
        """The keys that a dump leaves out. None if they can't be told."""
        resolver, given = self.log.resolver, arguments.value(None, "exclude")
        if given is None:
            return []
        names = resolver.only(given)
        items = containers.listed(resolver, names) if isinstance(names, Collection) else None
        return items if all(resolver.key(item.value) for item in items or ()) else None
