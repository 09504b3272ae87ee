"""Verifies a thread that records the nodes it waits at."""

from collections.abc import Iterator
from dataclasses import replace

from statepin.evolution.diff.nodes import has_lost_join
from statepin.model.graph import Graph
from statepin.model.location import Location
from statepin.model.resume import LostNode
from statepin.model.route import Route
from statepin.store.records import Signal, StoredFrame
from statepin.store.verify.verdict import FIELD_REMOVED, NODE_CHANGED, Cause, Impact

_WHOLE_STATE = "__root__"


def is_lost(graph: Graph, name: str) -> bool:
    """Tells whether a graph is sure to have no node of this name. Dunder names are the framework's."""
    known = graph.all_nodes_known and not graph.prebuilt
    return known and not name.startswith("__") and not graph.nodes_named(name)


def waiting_causes(graph: Graph, frame: StoredFrame, route: Route) -> Iterator[Cause]:
    """Yields a cause for each stored node, join or field name that would derail a resume."""
    for name in dict.fromkeys(task.node for task in frame.tasks if not task.done):
        if is_lost(graph, name):
            yield lost_node(graph, name)
        elif graph.all_nodes_known and "." in name and not graph.nodes_named(name):
            # Each hook of an agent's middleware is a node.
            yield lost_node(graph, name)
        elif is_lost(replace(graph, all_nodes_known=True, prebuilt=graph.prebuilt and "." not in name), name):
            message = f"it stopped at `{name}`, which is not among the nodes that the source shows"
            yield Cause(NODE_CHANGED, Impact.UNDECIDED, message, graph.location, in_loading=True)
    stale = []
    for signal in frame.signals:
        if is_lost(graph, signal.node):
            stale.append((NODE_CHANGED, signal.name, f"node `{signal.node}`"))
        elif signal.sources and has_lost_join(graph, signal.node, signal.sources):
            join = f"the join of {signal.sources} into `{signal.node}`"
            stale.append((NODE_CHANGED, signal.name, join))
            if signal.raised:
                message = f"it has reached {join}, which is gone, so what has arrived there is forgotten"
                yield Cause(NODE_CHANGED, Impact.LOSES, message, _place(graph, signal.node))
        elif cause := _changed_deferral(graph, signal, frame):
            yield cause
    gone = sorted(
        name for name in frame.written if not graph.field(name) and (graph.typed or name != _WHOLE_STATE)
    )
    if graph.all_keys_known:
        stale += [(FIELD_REMOVED, name, f"field `{name}`") for name in gone]
    if graph.framework.resume.stale_names_stick:
        yield from _stuck(graph, route, [(rule, what) for rule, name, what in stale if name in frame.unseen])
        if not graph.all_keys_known and frame.unseen.intersection(gone) and _pauses_ahead(graph, route):
            message = (
                "it holds fields that the source doesn't show, and will stick at a pause if they are gone"
            )
            yield Cause(FIELD_REMOVED, Impact.UNDECIDED, message, graph.location, in_loading=True)


def lost_node(graph: Graph, name: str) -> Cause:
    """Says what happens to a thread that stopped at a node which is gone."""
    effect, outcome = Impact.FAILS, "the resume is refused"
    if graph.framework.resume.lost_node is LostNode.ENDS:
        effect, outcome = Impact.LOSES, "it will end as if that node had run"
    return Cause(NODE_CHANGED, effect, f"it stopped at `{name}`, which is gone, so {outcome}", graph.location)


def _pauses_ahead(graph: Graph, route: Route) -> list[str]:
    if graph.prebuilt:
        return sorted(graph.pauses_before - {"?"})
    ahead = sorted(node.name for node in graph.nodes if node.name in route.reachable)
    return [name for name in ahead if name in graph.pauses_before or "*" in graph.pauses_before]


def _stuck(graph: Graph, route: Route, stale: list[tuple[str, str]]) -> Iterator[Cause]:
    pauses = _pauses_ahead(graph, route) if stale else []
    for rule, what in dict.fromkeys(stale):
        if pauses:
            message = (
                f"it holds {what}, which is gone, so it will never get past the pause before `{pauses[0]}`"
            )
            yield Cause(rule, Impact.STICKS, message, _place(graph, pauses[0]))
        elif "?" in graph.pauses_before:
            message = f"it holds {what}, which is gone, so it will never get past a pause before a node"
            yield Cause(rule, Impact.UNDECIDED, f"{message}, if it meets one", graph.location)


def _changed_deferral(graph: Graph, signal: Signal, frame: StoredFrame) -> Cause | None:
    now = {node.deferred for node in graph.nodes_named(signal.node)}
    if signal.deferred is None or now != {not signal.deferred}:
        return None
    place = _place(graph, signal.node)
    if not signal.deferred:
        message = f"`{signal.node}` is now deferred, so what is stored for it can't be loaded"
        return Cause(NODE_CHANGED, Impact.FAILS, message, place)
    if signal.sources:
        message = f"`{signal.node}` is no longer deferred, so what is stored for its join can't be used"
        return Cause(NODE_CHANGED, Impact.FAILS, message, place)
    # Deferred nodes fall due when nothing else is left, and a resume starts only those that are due.
    held_back = {each.node for each in frame.signals if each.deferred}
    if any(task.node not in held_back for task in frame.tasks):
        message = f"`{signal.node}` is no longer deferred, so its held-back run will never start"
        return Cause(NODE_CHANGED, Impact.LOSES, message, place)
    return None


def _place(graph: Graph, name: str) -> Location:
    return next((node.location for node in graph.nodes_named(name)), graph.location)
