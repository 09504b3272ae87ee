"""Finds nodes that no edge or route leads to."""

from collections.abc import Iterator, Set

from statepin.model.decisions import Decision, decisions
from statepin.model.finding import Cause, Finding, Related, Severity
from statepin.model.graph import END, START, Graph, Node, NodeKind
from statepin.model.project import Model
from statepin.model.routing import Via
from statepin.model.traversal import grouped, reach
from statepin.rules.notes import first_few, function_of, named
from statepin.rules.rule import Rule


def check(model: Model) -> Iterator[Finding]:
    """Reports the first node of each part of a graph that no run can get to."""
    # The graph that gives such a command may be run by a node in a way that isn't seen.
    handed_over = {
        str(each.label)
        for graph in model.graphs
        for node in graph.nodes
        for each in node.behaviour.destinations
        if each.via is Via.PARENT or not graph.nodes_named(str(each.label))
    }
    earlier = grouped(model.earlier_nodes)
    for graph in model.graphs:
        if graph.compiled and graph.all_nodes_known and not graph.prebuilt and graph.edges_from(START):
            yield from _unreachable(graph, {START, *handed_over, *earlier.get(graph.key, ())})


def _unreachable(graph: Graph, starts: set[str]) -> Iterator[Finding]:
    decided = grouped((each.source, each) for each in decisions(graph))
    if graph.framework.routing.refuses_unreachable_nodes and not graph.routers:
        return

    def targets(name: str) -> list[str]:
        chosen = [target for each in decided.get(name, ()) for target in each.targets]
        return [*(edge.target for edge in graph.edges_from(name) if edge.target), *chosen]

    starts |= {node.name for node in graph.nodes if node.kind is NodeKind.ERROR_HANDLER}
    starts |= {name for call in graph.calls for name in call.enters}
    reached = set(reach(starts, targets))
    reached.update(reach(_kept_for_old_threads(graph, reached), targets))
    is_open = any(not each.complete for name in reached for each in decided.get(name, ()))
    is_open |= any(edge.source in reached and edge.source not in decided for edge in graph.edges_into(None))
    # A route that leads nowhere was most likely meant for the node that nothing reaches.
    is_open |= any(_is_astray(graph, each) for name in reached for each in decided.get(name, ()))
    if is_open or "?" in starts:
        return
    lost = {node.name: node for node in graph.nodes if node.name not in reached}
    led_to = {target for name in lost for target in targets(name)}
    for name in sorted(lost, key=lambda name: name in led_to):
        if name in lost:
            behind = reach([name], lambda each: [target for target in targets(each) if target in lost])
            first, *rest = (lost.pop(each) for each in behind)
            yield _finding(graph, first, rest)


def _is_astray(graph: Graph, decision: Decision) -> bool:
    is_misplaced = any(each.via is Via.COMMAND for each in decision.step.behaviour.destinations)
    return is_misplaced or any(name != END and not graph.nodes_named(name) for name in decision.targets)


def _kept_for_old_threads(graph: Graph, reached: Set[str]) -> list[str]:
    """A node that was renamed or dropped lives on under its old name, as the same function or a stub."""
    if not graph.saved:
        return []
    running = {function_of(node) for node in graph.nodes if node.name in reached}
    return [
        node.name
        for node in graph.nodes
        if graph.edges_from(node.name) and (function_of(node) in running or _does_nothing(node))
    ]


def _does_nothing(node: Node) -> bool:
    return node.behaviour.followed and not (node.behaviour.writes or node.calls or node.subgraphs)


def _finding(graph: Graph, node: Node, behind: list[Node]) -> Finding:
    name = named(node.name)
    message = f"no edge or route leads to {name}, so it will never run"
    advice = f"add an edge to {name}, or remove the node"
    if graph.saved:
        advice += "; if it is kept for old threads, `statepin lock` records that"
    notes = first_few(Related(each.location, f"{named(each.name)} comes only after it") for each in behind)
    cause = Cause(
        graph.location,
        name,
        "no edge or route leads to {}, so they will never run",
        "add an edge to each, or remove it",
    )
    return Finding(RULE.name, Severity.WARNING, node.location, message, advice, tuple(notes), cause=cause)


RULE = Rule("unreachable-node", check)
