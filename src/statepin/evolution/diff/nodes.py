"""Checks whether a graph still has what a stored thread holds for one of its nodes."""

from statepin.model.graph import EdgeKind, Graph, NodeKind
from statepin.model.resume import LostNode


def has_lost_join(graph: Graph, name: str, sources: str) -> bool:
    """Tells whether a node has lost a join, which is stored as its sources with `+` between them."""
    joins = graph.joins_into(name)
    if joins is None or not graph.all_nodes_known or graph.prebuilt:
        return False
    # A join of one node looks like any other edge.
    lone = {edge.source for edge in graph.edges_into(name) if edge.kind is EdgeKind.STATIC}
    return sources not in {*lone, *map("+".join, joins)}


def refuses_inner_state(graph: Graph, name: str) -> bool:
    """Tells whether a thread that stopped inside a node's subgraph fails, as the node now has none."""
    nodes = graph.nodes_named(name)
    plain = bool(nodes) and not any(node.subgraphs or node.behaviour.writes_unknown for node in nodes)
    return plain and graph.framework.resume.lost_node is LostNode.FAILS


def has_lost_tool(graph: Graph, node: str, tool: str) -> bool:
    """Tells whether a node that runs tools is sure to have none of some name."""
    runners = [each for each in graph.nodes_named(node) if each.kind is NodeKind.TOOLS]
    names = {each.name for runner in runners for each in runner.tools}
    return bool(runners) and graph.all_nodes_known and names.isdisjoint((tool, ""))
