"""Finds field defaults that never apply."""

from collections.abc import Iterator

from statepin.model.finding import Finding, Severity
from statepin.model.graph import START, EdgeKind, Graph, Node, Step, Subgraph
from statepin.model.project import Model
from statepin.model.route import Route
from statepin.model.schema import Default, Field, Schema, SchemaKind
from statepin.model.types import TypeKind
from statepin.rules.notes import readers
from statepin.rules.rule import Rule

_EMPTY_VALUES = {
    "int": "0",
    "float": "0.0",
    "bool": "False",
    "str": '""',
    "list": "[]",
    "tuple": "()",
    "dict": "{}",
    "set": "set()",
    "collections.abc.Sequence": "[]",
    "collections.abc.Mapping": "{}",
}


def check(model: Model) -> Iterator[Finding]:
    """Reports each default that a TypedDict or a reducer overrides, where some code counts on it."""
    parents = model.parents()
    for graph in model.graphs:
        for schema in graph.schemas or (graph.state,):
            for field in schema.fields:
                if field.default and field.location and field.understood:
                    if field.reducer is None and _is_always_sent(
                        graph, parents.get(graph.key, []), field.name
                    ):
                        continue
                    yield from _check_field(graph, schema, field, field.default)


def _check_field(graph: Graph, schema: Schema, field: Field, default: Default) -> Iterator[Finding]:
    reducer = (graph.field(field.name) or field).reducer
    if reducer and reducer.starts_filled and not graph.framework.updating.reducers_start_from_default:
        empty = _EMPTY_VALUES.get(field.type.name) if field.type.kind is TypeKind.NAMED else None
        if default.empty is not False or default.is_none:
            return
        if empty and not _given_instances(graph, schema):
            if graph.reads_of(field.name) or graph.readers(field.name) or graph.writers(field.name):
                yield _finding(graph, field, default, f"a field with a reducer starts as {empty}", "")
            return
    if schema.kind is SchemaKind.TYPED_DICT and _may_be_read_unset(graph, field.name):
        reading = f'read it with `.get("{field.name}", ...)`, '
        cause = "a TypedDict has no defaults, and the key starts absent"
        yield _finding(graph, field, default, cause, reading)


def _is_always_sent(graph: Graph, parents: list[tuple[Graph, Node, Subgraph]], key: str) -> bool:
    """Whether a subgraph starts only with sends, each of which has the key."""
    ways_in = [edge for parent, node, _ in parents for edge in parent.edges_into(node.name)]
    sends = [edge for edge in ways_in if edge.kind is EdgeKind.SEND]
    # A router's path map lists the nodes that it sends to as well.
    others = [edge for edge in ways_in if edge.kind in (EdgeKind.STATIC, EdgeKind.JOIN)]
    return bool(sends) and not (others or graph.outermost) and all(key in (edge.keys or ()) for edge in sends)


def _may_be_read_unset(graph: Graph, key: str) -> bool:
    """Whether a read with no guard may come before any input or node has given the key a value."""
    starts = [call for call in graph.invocations if call.keys and not call.is_update]
    if starts and all(key in dict(call.keys) for call in starts):
        return False

    def counts_on_it(step: Step) -> bool:
        return any(read.key == key and not read.guarded for read in step.behaviour.reads)

    if not graph.edges_from(START) and not graph.prebuilt:
        return any(map(counts_on_it, graph.steps))
    is_output = any(read.key == key and not read.guarded for read, _ in graph.result_reads)
    return Route(graph, frozenset({START})).first_use(key, counts_on_it, by_caller=is_output) is not None


def _given_instances(graph: Graph, schema: Schema) -> bool:
    """An instance that is passed as the input carries its defaults in as updates."""
    return schema.kind is not SchemaKind.TYPED_DICT and any(call.instances for call in graph.invocations)


def _finding(graph: Graph, field: Field, default: Default, cause: str, alternative: str) -> Finding:
    message = f"the default of `{field.name}` never applies: {cause}"
    advice = f"{alternative}pass it in the input, or write it in the first node"
    related = tuple(readers(graph, field.name))
    return Finding(RULE.name, Severity.WARNING, field.location or default.location, message, advice, related)


RULE = Rule("ignored-default", check)
