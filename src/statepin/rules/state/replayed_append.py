"""A node on a cycle appends the same records on each pass."""

from collections.abc import Iterator

from statepin.model.behaviour import Identity, Write
from statepin.model.finding import Finding, Severity
from statepin.model.graph import Graph, Node
from statepin.model.project import Model
from statepin.model.schema import Field, ReducerKind
from statepin.rules.rule import Rule
from statepin.rules.state.topology import Topology
from statepin.rules.state.updates import declaration, has_reducer, reducer_name, writes_of, writes_to


def check(model: Model) -> Iterator[Finding]:
    for graph in model.graphs:
        for field in graph.fields:
            if not has_reducer(field, ReducerKind.ADDITIVE) or _holds_messages(field):
                continue
            topology = Topology(graph)
            for node, write in writes_to(graph, field.name):
                if _has_ids(graph, field, write) and _is_replayed(graph, topology, node, write):
                    yield _finding(node, field, write)


def _holds_messages(field: Field) -> bool:
    return field.name == "messages" or any(
        part.name.startswith("langchain") and part.name.endswith("Message") for part in field.type.walk()
    )


def _has_ids(graph: Graph, field: Field, write: Write) -> bool:
    if write.identity is not Identity.UNKNOWN:
        return write.identity is Identity.STABLE
    # An id with a default is most likely made afresh for each record.
    records = [schema for part in field.type.walk() if (schema := graph.class_of(part))]
    return any((key := record.field("id")) and key.default is None for record in records)


def _is_replayed(graph: Graph, topology: Topology, node: Node, write: Write) -> bool:
    names = topology.cycle_through(node.name, write.when)
    if not names or write.echoes or write.overwrites:
        return False
    # A node that looks at the list may be leaving out what is there already.
    if any(read.key == write.key for read in node.behaviour.reads):
        return False
    cycle = [each for each in graph.nodes if each.name in names]
    if any(reset.overwrites and each.name in names for each, reset in writes_to(graph, write.key)):
        return False
    depends_on = write.sources | write.conditions
    if not depends_on:
        return True
    if "*" in depends_on or topology.is_sent_to(node.name):
        return False
    changed = {key for each in cycle for key in _changed_by(each)}
    return not (depends_on & changed or any(each.behaviour.writes_unknown for each in cycle))


def _changed_by(node: Node) -> set[str]:
    """Handing the whole state back changes only the keys that were written first."""
    keys = {write.key for write in writes_of(node)} | {mutation.key for mutation in node.behaviour.mutations}
    return keys | {key for subgraph in node.subgraphs for key, _ in subgraph.outputs}


def _finding(node: Node, field: Field, write: Write) -> Finding:
    return Finding(
        RULE.name,
        Severity.WARNING,
        write.location,
        f"{node.name} can run again, and {reducer_name(field)} will then list the same ids "
        f"in `{field.name}` twice",
        "use a reducer that merges by id, such as `list({item.id: item for item in [*old, *new]}.values())`",
        tuple(declaration(field)),
    )


RULE = Rule("replayed-append", check)
