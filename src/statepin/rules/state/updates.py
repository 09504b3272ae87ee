"""Questions about what reaches a graph's fields, which several rules ask."""

from collections.abc import Iterator

from statepin.model.behaviour import Write
from statepin.model.finding import Related
from statepin.model.graph import Graph, Node
from statepin.model.schema import Field, ReducerKind


def writes_of(node: Node) -> Iterator[Write]:
    """A node's writes to its own graph, with those that its subgraphs address to their parent."""
    yield from (write for write in node.behaviour.writes if not write.to_parent)
    for subgraph in node.subgraphs:
        for inner in subgraph.graph.nodes:
            yield from (write for write in inner.behaviour.writes if write.to_parent)


def writes_to(graph: Graph, key: str) -> list[tuple[Node, Write]]:
    return [(node, write) for node in graph.nodes for write in writes_of(node) if write.key == key]


def has_reducer(field: Field, kind: ReducerKind) -> bool:
    return field.reducer is not None and field.reducer.kind is kind


def reducer_name(field: Field) -> str:
    return field.reducer.name if field.reducer else "no reducer"


def declaration(field: Field) -> list[Related]:
    """The note that points at a field, unless the framework declares it."""
    with_reducer = f" with {field.reducer.name}" if field.reducer else ""
    note = f"{field.owner} declares `{field.name}`{with_reducer}"
    return [Related(field.location, note)] if field.location else []


def writers(graph: Graph, key: str) -> list[Related]:
    """A note for each place that writes a key."""
    return [Related(write.location, f"{node.name} writes `{key}`") for node, write in writes_to(graph, key)]


def listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
