"""Tells which nodes of a graph may run before or after another, and what input a node gets."""

from collections.abc import Iterable, Set

from statepin.model.graph import Edge, EdgeKind, Graph
from statepin.model.location import Branches, exclusive
from statepin.model.traversal import reach


def before(graph: Graph, name: str) -> Set[str]:
    """Names the nodes that may run earlier than a node, which include itself if it is on a cycle."""

    def sources(target: str) -> list[str]:
        return [edge.source for edge in graph.edges_into(target)]

    return reach(sources(name), sources).keys()


def onward(graph: Graph, names: Iterable[str], stop: str = "") -> Set[str]:
    """Names some nodes and all that may run after them, on paths that don't enter `stop`."""

    def targets(source: str) -> list[str]:
        return [edge.target for edge in graph.edges_from(source) if edge.target and edge.target != stop]

    return reach(names, targets).keys()


def cycle_through(graph: Graph, name: str, when: Branches) -> Set[str]:
    """Names the nodes that may run between two passes of a node, given the branches that it takes."""
    first = [edge.target for edge in graph.edges_from(name) if edge.target and not exclusive(edge.when, when)]
    later = onward(graph, first)
    return later & before(graph, name) if name in later else set()


def is_sent_to(graph: Graph, name: str) -> bool:
    """Tells whether a node may get an input that was made for it, in place of the state."""
    return bool(sends_into(graph, name)) or not (graph.edges_into(name) or graph.prebuilt)


def sends_into(graph: Graph, name: str) -> list[Edge]:
    """Lists the sends that may start a node."""
    is_named = all(node.named for node in graph.nodes_named(name))
    edges = (*graph.edges_into(name), *graph.edges_into(None)) if is_named else graph.edges
    return [edge for edge in edges if edge.kind is EdgeKind.SEND]


def is_given(graph: Graph, name: str, key: str) -> bool:
    """Tells whether a node may get the graph's own value of a key, and not only inputs made for it."""
    entering = graph.edges_into(name)
    return not entering or any(passes(edge, key) for edge in entering)


def passes(edge: Edge, key: str) -> bool:
    """Tells whether an edge's target gets the graph's own value of a key."""
    return edge.kind is not EdgeKind.SEND or key in edge.forwards
