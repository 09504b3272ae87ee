"""What a node returns, as writes."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from statepin.analysis.dataflow.echoes import echoes, without_echo
from statepin.analysis.dataflow.provenance import inputs_of, keys_behind, members
from statepin.analysis.dataflow.symbolic import FieldValue, StateValue
from statepin.analysis.frameworks.adapter import Adapter
from statepin.analysis.nodes.bulk import bulk_in
from statepin.analysis.nodes.live import live_object_in
from statepin.analysis.nodes.records import identity_of
from statepin.analysis.resolve import containers
from statepin.analysis.resolve.resolver import Resolver
from statepin.analysis.resolve.values import (
    Call,
    Collection,
    Const,
    Entry,
    Instance,
    Mapping,
    Operation,
    Value,
)
from statepin.model.behaviour import Identity, StateReturn, Write
from statepin.model.graph import Graph
from statepin.model.location import Location
from statepin.model.schema import ReducerKind, Schema, SchemaKind

_OVERWRITE = "__overwrite__"


@dataclass
class Update:
    """A mapping that may hold the whole state, beside entries of its own."""

    entries: list[tuple[str, Value, Entry]] = field(default_factory=list)
    states: list[StateReturn] = field(default_factory=list)
    unknown: list[Value] = field(default_factory=list)
    """What else it is, or has unpacked into it."""


def read_update(resolver: Resolver, value: Value) -> Update:
    update = Update()
    for option in resolver.options(value):
        mappings = list(_as_mappings(resolver, option))
        for mapping in mappings:
            _take(resolver, mapping, update)
        if not mappings and not (isinstance(option, Const) and option.value is None):
            update.unknown.append(option)
    return update


def _as_mappings(resolver: Resolver, value: Value) -> Iterator[Mapping]:
    if isinstance(value, Mapping):
        yield value
    elif isinstance(value, StateValue):
        yield from (Mapping([Entry(None, value, site, site)], site) for site in value.places())
    elif isinstance(value, Instance) and value.call and not value.call.arguments.positional:
        yield Mapping(containers.entries_of(value.call), value.call.site)
    elif isinstance(value, Collection):
        pairs = [
            containers.listed(resolver, item.value) or [] for item in containers.flattened(resolver, value)
        ]
        if all(len(pair) == 2 for pair in pairs):
            yield Mapping(
                [Entry(key.value, item.value, item.site, key.site) for key, item in pairs], value.site
            )


def _take(resolver: Resolver, mapping: Mapping, update: Update) -> None:
    entries: list[Entry] = []
    for entry in containers.history(resolver, mapping):
        entries.append(entry)
        if entry.key is None and isinstance(entry.value, StateValue):
            entries += containers.history(resolver, entry.value.changes)
    for position, entry in enumerate(entries, 1):
        if entry.key is None and isinstance(entry.value, StateValue):
            later = {str(key) for each in entries[position:] for key in resolver.constants(each.key) or ()}
            update.states.append(StateReturn(entry.site.location, frozenset(later)))
    for entry in containers.in_force(resolver, Mapping(entries, mapping.site)):
        keys = resolver.constants(entry.key)
        if entry.value and keys:
            update.entries += [(key, entry.value, entry) for key in keys if isinstance(key, str)]
        elif entry.value and (entry.key or not isinstance(entry.value, StateValue)):
            update.unknown.append(entry.key or entry.value)


def write_of(adapter: Adapter, graph: Graph, key: str, value: Value, entry: Entry, to_parent: bool) -> Write:
    resolver, target = adapter.resolver, graph.field(key)
    kind = target.reducer.kind if target and target.reducer else None
    accumulates = kind is ReducerKind.ADDITIVE
    identity, sources = (
        identity_of(resolver, value, graph.id_names(key)) if accumulates else (Identity.UNKNOWN, frozenset())
    )
    is_echo = echoes(resolver, value, key)
    return Write(
        key,
        entry.site.location,
        entry.key_site.location,
        entry.when,
        echoes=is_echo,
        new_items=without_echo(resolver, value, key, entry.site) if is_echo and accumulates else None,
        overwrites=any(_is_overwrite(resolver, option) for option in resolver.options(value)),
        to_parent=to_parent,
        removal=removal_in(resolver, value) if kind else None,
        bulk=None if kind is ReducerKind.MESSAGES else bulk_in(resolver, value),
        live=None if kind in (ReducerKind.MESSAGES, ReducerKind.OTHER) else live_object_in(adapter, value),
        identity=identity,
        sources=sources,
        conditions=keys_behind(resolver, _tests(resolver, value, entry)),
        placeholder=_is_placeholder(resolver, value, key),
    )


def default_writes(graph: Graph, schema: Schema, made: Call) -> Iterator[Write]:
    """A new instance that is returned writes the fields that it wasn't given too."""
    if made.arguments.positional or made.arguments.unpacked:
        return
    location = made.site.location
    for each in schema.fields:
        if each.default is None or each.name in made.arguments.keywords or not graph.field(each.name):
            continue
        if schema.kind is SchemaKind.DATACLASS or "None" not in each.default.text:
            yield Write(each.name, location, location, made.context.when, identity=Identity.ABSENT)


def removal_in(resolver: Resolver, value: Value) -> Location | None:
    calls = [each for each in members(resolver, value) if isinstance(each, Call)]
    return next((each.site.location for each in calls if _is_call_of(resolver, each, ".RemoveMessage")), None)


def _is_placeholder(resolver: Resolver, value: Value, key: str) -> bool:
    parts = inputs_of(resolver, value, follow=False)
    texts = [each for each in parts if isinstance(each, Const) and isinstance(each.value, str)]
    return bool(texts) and all(
        each in texts
        or isinstance(each, Collection)
        or (isinstance(each, Operation) and each.operator == "+")
        or (isinstance(each, FieldValue) and each.key == key)
        for each in parts
    )


def _is_call_of(resolver: Resolver, value: Value, ending: str) -> bool:
    return resolver.called_name(value).endswith(ending)


def _is_overwrite(resolver: Resolver, value: Value) -> bool:
    keys = [resolver.string(entry.key) for entry in value.entries] if isinstance(value, Mapping) else []
    return keys == [_OVERWRITE] or _is_call_of(resolver, value, ".Overwrite")


def _tests(resolver: Resolver, value: Value, entry: Entry) -> Iterator[Value]:
    yield from entry.tests
    for option in resolver.options(value):
        for item in containers.flattened(resolver, option) if isinstance(option, Collection) else ():
            yield from item.context.tests
