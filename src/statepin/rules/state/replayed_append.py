"""Finds nodes on a cycle that append the same records on each pass."""

from collections.abc import Iterator

from statepin.model.behaviour import Identity, Write, id_name
from statepin.model.finding import Finding, Related, Severity
from statepin.model.graph import EdgeKind, Graph, Node
from statepin.model.project import Model
from statepin.model.schema import Field, ReducerKind
from statepin.model.topology import cycle_through, is_sent_to
from statepin.rules.notes import declaration, elsewhere, way_out
from statepin.rules.rule import Rule


def check(model: Model) -> Iterator[Finding]:
    """Reports each write that gives an accumulating field the same ids every time its node runs."""
    for graph in model.graphs:
        for field in graph.fields:
            if not field.has_reducer(ReducerKind.ADDITIVE) or _holds_messages(graph, field):
                continue
            for node, write in graph.writes_to(field.name):
                if _has_ids(graph, field, write) and _is_replayed(graph, node, write):
                    yield _finding(graph, node, field, write)


def _holds_messages(graph: Graph, field: Field) -> bool:
    chat = graph.framework.chat
    names = (part.name for part in field.type.walk())
    return field.name == chat.conversation_key or any(map(chat.is_message, names))


def _has_ids(graph: Graph, field: Field, write: Write) -> bool:
    if write.value.identity is not Identity.UNKNOWN:
        return write.value.identity is Identity.STABLE
    # An id with a default is most likely made afresh for each record.
    return any(member.default is None for member in _id_members(graph, field))


def _id_members(graph: Graph, field: Field) -> list[Field]:
    records = [schema for part in field.type.walk() if (schema := graph.class_of(part))]
    names = graph.id_names(field.name)
    found = [record.field(id_name(names, [each.name for each in record.fields])) for record in records]
    return list(filter(None, found))


def _is_replayed(graph: Graph, node: Node, write: Write) -> bool:
    names = cycle_through(graph, node.name, write.when)
    if not names or write.value.echoes or write.overwrites:
        return False
    # A node that looks at the list may be leaving out what is there already.
    if any(read.key == write.key for read in node.behaviour.reads):
        return False
    cycle = [each for name in names for each in graph.nodes_named(name)]
    if any(reset.overwrites and each.name in names for each, reset in graph.writes_to(write.key)):
        return False
    depends_on = write.value.sources | write.conditions
    if not depends_on:
        return True
    if is_sent_to(graph, node.name):
        depends_on = _deciding_sends(graph, node)
    if "*" in depends_on:
        return False
    changed = {key for each in cycle for key in _changed_by(each)}
    return not (depends_on & changed or any(each.behaviour.writes_unknown for each in cycle))


def _deciding_sends(graph: Graph, node: Node) -> frozenset[str]:
    """The keys that decide what a worker is sent. `*` if there may be more to it."""
    edges = graph.edges_into(node.name)
    sources = {edge.source for edge in edges}
    deciders = [router.behaviour for router in graph.routers if router.source in sources]
    deciders = deciders or [each.behaviour for each in graph.nodes if each.name in sources]
    if not all(edge.steady for edge in edges) or any(each.reads_unknown for each in deciders):
        return frozenset("*")
    return frozenset(read.key for each in deciders for read in each.reads)


def _changed_by(node: Node) -> set[str]:
    """Handing the whole state back changes only the keys that were written first."""
    keys = {write.key for write in node.writes} | {mutation.key for mutation in node.behaviour.mutations}
    return keys | {key for subgraph in node.subgraphs for key, _ in subgraph.outputs}


def _finding(graph: Graph, node: Node, field: Field, write: Write) -> Finding:
    members = _id_members(graph, field)
    key = members[0].name if members else "id"
    cycle = cycle_through(graph, node.name, write.when)
    turns = [
        Related(edge.location, f"{edge.source} can go on to {edge.target}")
        for edge in graph.edges
        if edge.kind is EdgeKind.CHOICE and edge.source in cycle and edge.target in cycle
    ]
    ids = [note for each in members for note in declaration(each)]
    notes = elsewhere(write.location, [*way_out(node, write.location), *ids, *turns[:1]])
    fate = f"{field.reducer_name} will then list the same ids in `{field.name}` twice"
    message = f"{node.name} can run again, and {fate}"
    example = f"list({{item.{key}: item for item in [*old, *new]}}.values())"
    advice = f"use a reducer that merges by id, such as `{example}`"
    related = (*declaration(field), *notes)
    return Finding(RULE.name, Severity.WARNING, write.location, message, advice, related)


RULE = Rule("replayed-append", check)
