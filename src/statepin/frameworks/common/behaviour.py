"""Runs a node or a router on a stand-in state, and says what it did."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from statepin.frameworks.common.adapter import Adapter
from statepin.frameworks.common.bulk import bulk_in
from statepin.frameworks.common.probes import FieldValue, Log, StateValue, Touch
from statepin.frameworks.common.provenance import holds, ingredients, members, source_keys
from statepin.frameworks.common.records import identity_of
from statepin.model.behaviour import Behaviour, Mutation, Read, StateReturn, Write
from statepin.model.finding import Edit
from statepin.model.schema import Field, ReducerKind, Schema, SchemaKind
from statepin.resolve import containers
from statepin.resolve.scope import Context, Scope
from statepin.resolve.values import (
    Arguments,
    Call,
    Collection,
    Const,
    Entry,
    Instance,
    Mapping,
    Operation,
    Placed,
    Subscript,
    Unknown,
    Value,
    alternatives,
)

_INJECTED = ("config", "runtime", "store", "writer")
_COPING = frozenset({"KeyError", "LookupError", "AttributeError"})
_READS = ("read", "peek", "test")


class Trial:
    """One call of a function with the state."""

    def __init__(
        self, adapter: Adapter, action: Placed, view: Schema, scope: Scope, context: Context
    ) -> None:
        self._resolver = resolver = adapter.resolver
        self._log = Log(resolver)
        by_attribute = view.kind in (SchemaKind.PYDANTIC, SchemaKind.DATACLASS)
        state = StateValue(
            self._log, action.site, by_attribute=by_attribute, cls=adapter.schemas.definition(view)
        )
        injected = {name: Placed(Unknown("the framework supplies it"), action.site) for name in _INJECTED}
        arguments = Arguments([Placed(state, action.site)], injected)
        outer_trace, resolver.trace = resolver.trace, []
        resolver.begin_task()
        self.results = resolver.options(
            Call(action.value, arguments, action.site, Context(moment=context.moment), scope)
        )
        self._trace, resolver.trace = resolver.trace, outer_trace
        self._writes: list[Write] = []
        self._returns: list[StateReturn] = []
        self._writes_unknown = False
        self._fields: dict[str, Field] = {}

    def behaviour(self, updates: Iterable[tuple[Value, bool]], fields: Iterable[Field]) -> Behaviour:
        """Each update comes with whether it goes to the parent graph."""
        self._fields = {field.name: field for field in fields}
        for update, to_parent in updates:
            for option in self._resolver.options(update):
                self._take(option, to_parent)
        return Behaviour(
            reads=tuple(dict.fromkeys(self._reads())),
            writes=tuple(dict.fromkeys(self._writes)),
            state_returns=tuple(dict.fromkeys(self._returns)),
            mutations=tuple(dict.fromkeys(self._mutations())),
            reads_unknown=bool(self._log.escapes) or self._resolver.exhausted,
            writes_unknown=self._writes_unknown or self._resolver.exhausted,
            item_reads=tuple(dict.fromkeys(self._item_reads())),
        )

    def _take(self, update: Value, to_parent: bool) -> None:
        if isinstance(update, StateValue):
            nearest = min((depth for depth, _ in update.returns), default=0)
            for site in [site for depth, site in update.returns if depth == nearest] or [update.changes.site]:
                self._take(Mapping([Entry(None, update, site, site)], site), to_parent)
        elif isinstance(update, Instance) and update.call and not update.call.arguments.positional:
            self._take(Mapping(containers.entries_of(update.call), update.call.site), to_parent)
        elif isinstance(update, Mapping):
            self._take_mapping(update, to_parent)
        elif not (isinstance(update, Const) and update.value is None):
            self._writes_unknown = True

    def _take_mapping(self, update: Mapping, to_parent: bool) -> None:
        resolver = self._resolver
        entries: list[Entry] = []
        for entry in containers.history(resolver, update):
            entries.append(entry)
            if entry.key is None and isinstance(entry.value, StateValue):
                entries += containers.history(resolver, entry.value.changes)
        for position, entry in enumerate(entries):
            if entry.key is None and isinstance(entry.value, StateValue) and not to_parent:
                later = [
                    key for each in entries[position + 1 :] for key in resolver.constants(each.key) or ()
                ]
                self._returns.append(StateReturn(entry.site.location, frozenset(map(str, later))))
        for entry in containers.in_force(resolver, Mapping(entries, update.site)):
            keys = resolver.constants(entry.key)
            self._writes_unknown |= keys is None and not (
                entry.key is None and isinstance(entry.value, StateValue)
            )
            for key in keys or ():
                if isinstance(key, str) and entry.value:
                    self._writes.append(self._write(key, entry, entry.value, to_parent))

    def _write(self, key: str, entry: Entry, value: Value, to_parent: bool) -> Write:
        resolver = self._resolver
        field = self._fields.get(key)
        write = Write(key, entry.site.location, entry.key_site.location, entry.when, to_parent=to_parent)
        if any(resolver.called_name(option).endswith(".Overwrite") for option in resolver.options(value)):
            return replace(write, overwrites=True)
        removes = any(
            resolver.called_name(each).endswith(".RemoveMessage") for each in members(resolver, value)
        )
        write = replace(
            write, echoes=holds(resolver, value, key), removes_messages=removes, bulk=bulk_in(resolver, value)
        )
        if field and field.reducer and field.reducer.kind is ReducerKind.ADDITIVE:
            identity, sources = identity_of(resolver, value)
            tests = self._conditions(value, entry)
            new_items = self._new_items(key, entry, value) if write.echoes else None
            return replace(write, identity=identity, sources=sources, conditions=tests, new_items=new_items)
        return write

    def _conditions(self, value: Value, entry: Entry) -> frozenset[str]:
        resolver = self._resolver
        lists = [each for each in resolver.options(value) if isinstance(each, Collection)]
        items = [item for each in lists for item in containers.flattened(resolver, each)]
        tests = {test for item in items for test in item.context.tests}
        return source_keys([part for test in tests for part in ingredients(resolver, test, follow=False)])

    def _new_items(self, key: str, entry: Entry, value: Value) -> Edit | None:
        """Only for `state[key] + new` and `[*state[key], new]`, written in the update itself."""

        def is_old(operand: Value) -> bool:
            options = alternatives(operand)
            kept = [each for each in options if isinstance(each, FieldValue) and each.key == key]
            empty = [each for each in options if isinstance(each, Collection) and not each.items]
            return (
                bool(kept)
                and len(kept + empty) == len(options)
                and not any(each.added or each.is_part for each in kept)
            )

        site = entry.site
        if isinstance(value, Operation) and value.operator == "+" and value.site == site:
            first, *rest = value.operands
            if (
                is_old(first.value)
                and "+=" not in site.text
                and not any(holds(self._resolver, each.value, key) for each in rest)
            ):
                return Edit(site.location, site.file.text[rest[0].site.start : rest[-1].site.end])
        if (
            isinstance(value, Collection)
            and value.site == site
            and len(value.items) > 1
            and value.kind == "list"
        ):
            head, *tail = value.items
            if (
                head.unpacked
                and is_old(head.value)
                and not any(holds(self._resolver, each.value, key) for each in tail)
            ):
                return Edit(site._replace(start=head.site.start, end=tail[0].site.start).location, "")
        return None

    def _is_guarded(self, key: str, context: Context, earlier: Iterable[Touch]) -> bool:
        if context.caught & _COPING or any(
            each.key == key and each.how in ("test", "set") for each in earlier
        ):
            return True
        parts = [part for test in context.tests for part in ingredients(self._resolver, test, follow=False)]
        peeked = any(each.key == key and each.how == "peek" for each in earlier)
        return peeked and key in source_keys(parts)

    def _reads(self) -> Iterator[Read]:
        earlier: dict[str, list[Touch]] = {}
        for touch in self._log.touches:
            before = earlier.setdefault(touch.key, [])
            if touch.how in _READS:
                guarded = touch.how != "read" or self._is_guarded(touch.key, touch.context, before)
                yield Read(touch.key, touch.site.location, guarded)
            before.append(touch)

    def _item_reads(self) -> Iterator[Read]:
        for access in self._trace:
            key = access.key.value if isinstance(access, Subscript) else None
            if isinstance(access, Subscript) and isinstance(key, Const) and isinstance(key.value, str):
                if not any(isinstance(base, StateValue | Mapping) for base in alternatives(access.base)):
                    tests = " ".join(
                        each.text for test in access.context.tests if (each := getattr(test, "site", None))
                    )
                    guarded = (
                        bool(access.context.caught & _COPING)
                        or key.value in tests
                        or any(isinstance(test, FieldValue) and test.is_part for test in access.context.tests)
                    )
                    yield Read(key.value, access.site.location, guarded)

    def _mutations(self) -> Iterator[Mutation]:
        touches = self._log.touches
        last_read = {touch.key: position for position, touch in enumerate(touches) if touch.how in _READS}
        for position, touch in enumerate(touches):
            field = self._fields.get(touch.key)
            is_immutable = field is None or not any(
                each.name in ("list", "set", "dict") for each in field.type.members
            )
            if touch.how not in _READS and not (touch.how == "+=" and (touch.of_part or is_immutable)):
                used_later = (
                    last_read.get(touch.key, -1) > position or max(self._log.escapes, default=0) > position
                )
                yield Mutation(touch.key, touch.site.location, touch.how != "set", used_later)
