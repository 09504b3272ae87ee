"""The steps in reading a graph that every framework shares."""

from collections.abc import Iterator

from statepin.analysis.frameworks import FOREIGN_PACKAGES
from statepin.analysis.frameworks.adapter import Adapter
from statepin.analysis.frameworks.builders import Builder, Compiled
from statepin.analysis.nodes.contents import outline_of, removal_in
from statepin.analysis.nodes.destinations import as_label
from statepin.analysis.nodes.exact_types import exact_type
from statepin.analysis.resolve import guards, mappings
from statepin.analysis.resolve.reasons import brief, package_of, why_unknown
from statepin.analysis.resolve.resolver import Resolver
from statepin.analysis.resolve.values import (
    Attribute,
    Call,
    Collection,
    Const,
    Entry,
    Instance,
    Lazy,
    Located,
    Mapping,
    Parameter,
    Unknown,
    Value,
    alternatives,
)
from statepin.model.behaviour import Write
from statepin.model.graph import Graph
from statepin.model.location import Location
from statepin.model.schema import Schema, SchemaKind
from statepin.model.unchecked import Gap, Unresolved
from statepin.model.uses import Checkpointer, GraphCall, Invocation
from statepin.source.syntax import ir


def declared_state(adapter: Adapter, builder: Builder) -> Schema | None:
    """Returns the state class that a builder declares. If that isn't one known class, it records why."""
    resolver, state = adapter.resolver, builder.state
    if state and adapter.awaits_caller(state.value):
        adapter.provisional.add(builder)
    options = (
        [each for each in resolver.options(state.value) if not isinstance(each, Parameter)] if state else []
    )
    schema = adapter.schemas.read(options[0]) if len(options) == 1 else None
    if schema is None and builder.declaration:
        subject = f"the state {brief(state.site)}" if state else "the state"
        reason = why_unknown(resolver, state.value) if state else "it is given by unpacked arguments"
        location, waits = builder.site.location, builder in adapter.provisional
        package = package_of(resolver, state.value if state else None)
        reason = f"{subject} isn't known: {reason}"
        hidden = Unresolved(location, reason, Gap.GRAPH, True, graph_name(builder), location, waits, package)
        adapter.discoveries.unresolved.append(hidden)
    return schema


def declare(adapter: Adapter, call: Call, state: Located | None) -> list[Builder]:
    """Returns one builder for each class that the state may be."""
    options = adapter.resolver.options(state.value) if state else ()
    if state is None or len(options) < 2 or any(isinstance(each, Parameter) for each in options):
        return [Builder(adapter, call.own_site, state, call)]
    return [Builder(adapter, call.own_site, state._replace(value=each), call) for each in options]


def bare_graph(adapter: Adapter, builder: Builder, state: Schema) -> Graph:
    """Returns a graph with its state, and no nodes yet."""
    return Graph(
        key=f"{builder.site.key} {state.key}",
        framework=adapter.framework,
        location=builder.site.location,
        name=graph_name(builder),
        state=state,
        fields=state.fields,
        schemas=(state,),
        all_keys_known=state.complete,
        all_nodes_known=builder.escaped is None and builder.declaration is not None,
        fragment=builder.declaration is None,
    )


def graph_name(builder: Builder) -> str:
    """Returns the name of the function, class or variable that a graph is declared in."""
    if builder.declaration is None:
        return brief(builder.site)
    scope = builder.declaration.scope
    if scope.name:
        return scope.name.replace(".<locals>", "")
    for held in (*builder.compiled, builder):
        for name, value in scope.module.names.items():
            if held in alternatives(value):
                return name
    return "<module>"


def node_names(resolver: Resolver, value: Value | None) -> list[str | None]:
    """Returns each name that a value may be, with None for any that can't be told."""
    labels = map(as_label, resolver.options(value)) if value else [None]
    return list(
        dict.fromkeys(each.value if each and isinstance(each.value, str) else None for each in labels)
    )


def compiled_graphs(resolver: Resolver, value: Value | None) -> Iterator[Graph]:
    """Yields the graphs that a value may be."""
    for option in resolver.options(value) if value else ():
        if isinstance(option, Compiled):
            option.builder.catch_up()
            if graph := option.builder.adapter.structure(option.builder, option.step_count):
                yield graph


def graph_call(
    compiled: Compiled, method: str, call: Call, savers: tuple[Checkpointer, ...] | None
) -> GraphCall:
    """Describes a call on a compiled graph, given the savers that the graph is sure to have."""
    resolver = compiled.builder.adapter.resolver
    receivers = resolver.options(call.callee.base) if isinstance(call.callee, Attribute) else ()
    is_only = [each for each in receivers if not isinstance(each, Const)] == [compiled]
    running = [resolver.entered[key].definition for key in call.context.callers if key in resolver.entered]
    decorators = {ir.last_word(each) for function in running for each in function.decorators}
    # A test may be there to see the call fail.
    is_tried = any(not handler.body_end for _, handler in call.context.handlers)
    is_in_a_run = call.context.events is not None or not decorators.isdisjoint(("tool", "task", "entrypoint"))
    # A method that is handed on, as to a thread, isn't called where it is named.
    is_direct = isinstance(call.callee, Attribute) and call.callee.site.start == call.site.start
    return GraphCall(
        method,
        call.own_site.location,
        compiled.call.own_site.location if compiled.call else None,
        savers if is_only and not (is_tried or is_in_a_run or compiled.builder.escaped) else None,
        in_coroutine=is_direct and bool(running) and running[-1].is_async,
        functions=tuple(each.name for each in running),
    )


def invocation(adapter: Adapter, given: Located, call: Call) -> Invocation:
    """Reads the input that a graph is given."""
    resolver = adapter.resolver
    was_reading, resolver.reading_input = resolver.reading_input, True
    options = resolver.options(given.value)
    resolver.reading_input = was_reading
    adapter.awaits_input(given.value)
    instances, removals = [], []
    keys: list[tuple[str, Location]] = []
    for option in options:
        if isinstance(option, Instance) and (schema := adapter.schemas.read(option.of)):
            if not (schema.ancestors and guards.may_be_kept_out(resolver, option, call.context.tests)):
                instances.append(schema)
            keys += _stray_keywords(schema, option.call) if option.call else ()
        elif isinstance(option, Mapping):
            for entry in mappings.in_force(resolver, option):
                if (key := resolver.string(entry.key)) is not None:
                    keys.append((key, entry.key_site.location))
                    if entry.value and (removal := removal_in(resolver, adapter.framework.chat, entry.value)):
                        removals.append((key, removal))
    entries, chat = (
        [each for option in options for each in _entries(resolver, option)],
        adapter.framework.chat,
    )
    unique = {schema.key: schema for schema in instances}
    filled = _filled_keys(resolver, given.value)
    return Invocation(
        given.site.location,
        tuple(unique.values()),
        tuple(dict.fromkeys(keys)),
        filled,
        removals=tuple(removals),
        unknown=_why_unknown_input(resolver, options),
        tested=guards.is_tested(given.value, call.context.tests),
        values=tuple(
            Write(
                key,
                entry.site.location,
                entry.key_site.location,
                value=outline_of(adapter.schemas, chat, key, Located(entry.value, entry.site)),
            )
            for key, entry in entries
            if key is not None and entry.value
        ),
        is_whole=all(isinstance(each, Mapping) for each in options) and None not in dict(entries),
        exact=exact_type(adapter.schemas, chat, given.value),
    )


def _entries(resolver: Resolver, request: Value) -> list[tuple[str | None, Entry]]:
    if isinstance(request, Instance) and request.call:
        request = Mapping(mappings.entries_of(request.call), request.call.site)
    entries = mappings.in_force(resolver, request) if isinstance(request, Mapping) else []
    return [(resolver.string(entry.key), entry) for entry in entries]


def _why_unknown_input(resolver: Resolver, options: tuple[Value, ...]) -> str:
    """Empty if anything is known of what the input is."""
    for each in options:
        is_own_result = isinstance(each, Call) and each.method in resolver.frameworks.graph_methods
        is_command = resolver.called_name(each).partition(".")[0] in FOREIGN_PACKAGES
        if not isinstance(each, Lazy | Unknown) or is_own_result or is_command:
            return (
                ""
                if not isinstance(each, Instance) or not each.is_doubtful
                else "a test on it isn't understood"
            )
    return why_unknown(resolver, options[0])


def _stray_keywords(schema: Schema, made: Call) -> Iterator[tuple[str, Location]]:
    """The arguments that a pydantic model has no field for, and nothing to take them in with."""
    is_open = schema.extra == "allow" or "*" in schema.validators or "__init__" in schema.attributes
    if schema.kind is not SchemaKind.PYDANTIC or is_open or not schema.complete:
        return
    accepted = {name for field in schema.fields for name in (field.name, *field.other_names)}
    for name, given in made.arguments.keywords.items():
        if name not in accepted and name not in schema.attributes:
            yield name, (given.key_site or given.site).location


def _filled_keys(resolver: Resolver, request: Value) -> frozenset[str] | None:
    mapping = resolver.only(request)
    if isinstance(mapping, Instance) and mapping.call and not mapping.call.arguments.positional:
        mapping = Mapping(mappings.entries_of(mapping.call), mapping.call.site)
    if not isinstance(mapping, Mapping):
        return None
    entries = mappings.in_force(resolver, mapping)
    keys = [resolver.key(entry.key) for entry in entries if not _is_empty_display(entry.value)]
    return None if None in keys else frozenset(filter(None, keys))


def _is_empty_display(value: Value | None) -> bool:
    return (isinstance(value, Collection) and not value.items) or (
        isinstance(value, Const) and not value.value
    )
