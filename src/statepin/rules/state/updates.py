"""Questions about what reaches a graph's fields, which several rules ask."""

from collections.abc import Iterator

from statepin.model.behaviour import Write
from statepin.model.graph import Graph, Node
from statepin.model.schema import Field, ReducerKind


def writes_of(node: Node) -> Iterator[Write]:
    """A node's writes to its own graph, with those that its subgraphs address to their parent."""
    yield from (write for write in node.behaviour.writes if not write.to_parent)
    for subgraph in node.subgraphs:
        for inner in subgraph.graph.nodes:
            yield from (write for write in inner.behaviour.writes if write.to_parent)


def writes_to(graph: Graph, key: str) -> list[tuple[Node, Write]]:
    writers = [node for node in graph.nodes if node.behaviour.writes or node.subgraphs]
    return [(node, write) for node in writers for write in writes_of(node) if write.key == key]


def has_reducer(field: Field, kind: ReducerKind) -> bool:
    return field.reducer is not None and field.reducer.kind is kind


def reducer_name(field: Field) -> str:
    return field.reducer.name if field.reducer else "no reducer"


def listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
