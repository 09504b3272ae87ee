"""Reads what a node returns as an update, and each of its entries as a write."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from statepin.analysis.dataflow.provenance import KeyTracer
from statepin.analysis.dataflow.symbolic import StateValue
from statepin.analysis.nodes.contents import contents_of
from statepin.analysis.resolve import containers, mappings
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
from statepin.analysis.schemas.classes import SchemaReader
from statepin.model.behaviour import Contents, Identity, StateReturn, Write
from statepin.model.graph import Graph
from statepin.model.schema import Schema, SchemaKind
from statepin.model.updating import Updating
from statepin.source.syntax.source_file import Span


@dataclass
class Update:
    """A mapping that may hold the whole state, beside entries of its own."""

    entries: list[tuple[str, Value, Entry]] = field(default_factory=list)
    states: list[StateReturn] = field(default_factory=list)
    unknown: list[Value] = field(default_factory=list)
    """What else it is, or has unpacked into it."""
    site: Span | None = None
    """Where it is written, if it is one mapping."""
    arguments: set[Span] = field(default_factory=set)
    """The values that were given to a class."""


def read_update(resolver: Resolver, value: Value) -> Update:
    """Reads a mapping, a state or a list of pairs as an update."""
    update = Update()
    for option in resolver.options(value):
        found = list(_as_mappings(resolver, option))
        for mapping in found:
            _take(resolver, mapping, update)
            if isinstance(option, Instance) or mapping.of:
                update.arguments.update(
                    each.site for each in mapping.entries if mapping.site.contains(each.site)
                )
            update.site = mapping.site if option is value else None
        if not found and not (isinstance(option, Const) and option.value is None):
            update.unknown.append(option)
    return update


def _as_mappings(resolver: Resolver, value: Value) -> Iterator[Mapping]:
    if isinstance(value, Mapping):
        yield value
    elif isinstance(value, StateValue):
        yield from (Mapping([Entry(None, value, site, site)], site) for site in value.places())
    elif isinstance(value, Instance) and value.call and not value.call.arguments.positional:
        yield Mapping(mappings.entries_of(value.call), value.call.site)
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
    for entry in mappings.history(resolver, mapping):
        entries.append(entry)
        if entry.key is None and isinstance(entry.value, StateValue):
            entries += mappings.history(resolver, entry.value.changes)
    for position, entry in enumerate(entries, 1):
        if entry.key is None and isinstance(entry.value, StateValue):
            later = {str(key) for each in entries[position:] for key in resolver.constants(each.key) or ()}
            update.states.append(StateReturn(entry.site.location, frozenset(later)))
    for entry in mappings.in_force(resolver, Mapping(entries, mapping.site)):
        keys = resolver.constants(entry.key)
        if entry.value and keys:
            update.entries += [(key, entry.value, entry) for key in keys if isinstance(key, str)]
        elif entry.value and (entry.key or not isinstance(entry.value, StateValue)):
            update.unknown.append(entry.key or entry.value)


def write_of(
    schemas: SchemaReader, graph: Graph, key: str, value: Value, entry: Entry, tracer: KeyTracer
) -> Write:
    """Describes one entry of an update."""
    resolver, updating = schemas.resolver, graph.framework.updating
    return Write(
        key,
        entry.site.location,
        entry.key_site.location,
        entry.when,
        value=contents_of(schemas, graph, key, value, entry.site),
        conditions=tracer.keys_behind(_tests(resolver, value, entry)),
        overwrites=any(_is_overwrite(resolver, updating, option) for option in resolver.options(value)),
        is_fallback=any(
            isinstance(test, Operation)
            and test.operator in ("in", "not in")
            and resolver.constants(test.operands[0].value) == [key]
            for test in entry.tests
        ),
    )


def default_writes(graph: Graph, schema: Schema, made: Call) -> Iterator[Write]:
    """Yields the fields that a returned instance wasn't given, since their defaults are written too."""
    if made.arguments.positional or made.arguments.unpacked:
        return
    location = made.site.location
    for each in schema.fields:
        if each.default is None or each.name in made.arguments.keywords or not graph.field(each.name):
            continue
        if schema.kind is SchemaKind.DATACLASS or not each.default.is_none:
            contents = Contents(each.type, identity=Identity.ABSENT)
            yield Write(each.name, location, location, made.context.when, value=contents)


def _is_overwrite(resolver: Resolver, updating: Updating, value: Value) -> bool:
    if isinstance(value, Mapping):
        return [resolver.string(entry.key) for entry in value.entries] == [updating.overwrite_key]
    return resolver.called_name(value).endswith(f".{updating.overwrite_class}")


def _tests(resolver: Resolver, value: Value, entry: Entry) -> Iterator[Value]:
    yield from entry.tests
    for option in resolver.options(value):
        for item in containers.flattened(resolver, option) if isinstance(option, Collection) else ():
            yield from item.context.tests
