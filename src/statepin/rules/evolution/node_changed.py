"""Finds nodes that stored threads refer to, and that are gone or are now started in another way."""

from collections.abc import Iterator

from statepin.evolution.change import Break, Change, Comparison
from statepin.evolution.diff.nodes import has_lost_join, refuses_inner_state
from statepin.evolution.diff.renames import guess_renames
from statepin.evolution.lock.snapshot import StoredGraph, StoredNode
from statepin.model.graph import EdgeKind, Node
from statepin.model.resume import LostNode
from statepin.rules.evolution.wording import stuck
from statepin.rules.rule import Rule

NAME = "node-changed"


def check(comparison: Comparison) -> Iterator[Break]:
    """Reports each node that was removed or renamed, or whose join, deferral or subgraph changed."""
    for change in comparison.changes:
        nodes = {node.name: node for node in change.new.lasting_nodes}
        for old in change.old.nodes:
            if old.name in nodes:
                yield from _kept(change, old, nodes[old.name])
        # Nodes that were out of sight on both sides are taken to be the same.
        if change.new.all_nodes_known or not change.old.all_nodes_known:
            names = change.old_nodes
            gone = [name for name in names if name not in nodes]
            came = sorted(nodes.keys() - names)
            renames = guess_renames(gone, came)
            unclaimed = [name for name in came if name not in renames.values()]
            for name in gone:
                yield from _gone(
                    change, name, nodes[renames[name]] if name in renames else None, bool(unclaimed)
                )


def _kept(change: Change, old: StoredNode, node: Node) -> Iterator[Break]:
    graph, name = change.new, old.name
    if old.deferred != any(each.deferred for each in graph.nodes_named(name)):
        yield _deferral(change, node, old.deferred)
    if old.subgraphs and refuses_inner_state(graph, name):
        fate = "an old thread that stopped inside it will fail to resume"
        message = f'the node "{name}" is no longer a subgraph, so {fate}'
        advice = "keep the subgraph until old threads have drained"
        yield change.broken(NAME, f"{name}: no subgraph", node.location, message, advice)
    for sources in old.joins:
        # A source that is gone has a finding of its own.
        if all(map(graph.nodes_named, sources)) and has_lost_join(graph, name, "+".join(sources)):
            yield _join(change, node, sources)
    if change.old.all_nodes_known and not old.joins and graph.pauses_inside(node):
        yield from (_added_join(change, node, each) for each in sorted(graph.joins_into(name) or ())[:1])


def _added_join(change: Change, node: Node, sources: tuple[str, ...]) -> Break:
    edge = next(each for each in change.new.edges_into(node.name) if each.kind is EdgeKind.JOIN)
    return change.broken(
        NAME,
        f"{node.name}: new join {'+'.join(sources)}",
        edge.location,
        f'a new join gives "{node.name}" a new id, so a thread that is paused there will be asked again',
        "lead the join to a new node before it",
    )


def _join(change: Change, node: Node, sources: tuple[str, ...]) -> Break:
    listed = ", ".join(f'"{source}"' for source in sources)
    fate = "an old thread that has reached the join will forget it, and may never run the node"
    if pause := stuck(change.new):
        fate += f", and one that has passed it will {pause}"
    edges = change.new.edges_into(node.name)
    return change.broken(
        NAME,
        f"{node.name}: join {'+'.join(sources)}",
        edges[0].location if edges else node.location,
        f'the node "{node.name}" no longer waits for exactly [{listed}], so {fate}',
        "a join is stored under its list of nodes, in order: keep that list until old threads have drained",
        sure=False,
    )


def _gone(change: Change, name: str, successor: Node | None, others_came: bool) -> Iterator[Break]:
    graph = change.new
    cause = f'the node "{name}" was removed'
    advice = f'keep a node named "{name}", with its edges out, until old threads have drained'
    if graph.prebuilt and "." in name:
        owner, _, hook = name.rpartition(".")
        advice = f"keep a middleware named {owner}, with its {hook} hook, until old threads have drained"
    if successor:
        cause += f', which looks like a rename to "{successor.name}"'
    lost, pause = graph.framework.resume.lost_node, stuck(graph)
    if lost is LostNode.RUNS_AGAIN and (successor or others_came):
        new_name = f'as "{successor.name}"' if successor else "if it has a new name"
        fate = f"an old thread that has finished it will run it again {new_name}"
        advice = f'keep the name "{name}" until old threads have drained'
    elif lost is LostNode.FAILS:
        fate = "an old thread that stopped before it will fail to resume"
    elif lost is LostNode.ENDS:
        fate = "an old thread that waits there will end without running it"
        if pause:
            fate += f", and one that has passed it will {pause}"
    else:
        return
    location = successor.location if successor else graph.location
    sure = (
        bool(graph.pauses_before or graph.pauses_after or (successor and graph.pauses_inside(successor)))
        or lost is LostNode.FAILS
        or (lost is LostNode.RUNS_AGAIN and successor is not None)
        or _was_paused_at(change.old, name)
    )
    yield change.broken(NAME, name, location, f"{cause}, so {fate}", advice, sure=sure)


def _was_paused_at(old: StoredGraph, name: str) -> bool:
    asks = any(each.owner.partition("/")[0] == name for each in old.replays)
    return asks or name in old.pauses_before


def _deferral(change: Change, node: Node, was_deferred: bool) -> Break:
    message = "is now deferred, so an old thread that waits there will fail to resume"
    if was_deferred:
        message = (
            "is no longer deferred, so an old thread that holds it back will skip it, or fail at its join"
        )
    return change.broken(
        NAME,
        f"{node.name}: defer={not was_deferred}",
        node.location,
        f'the node "{node.name}" {message}',
        f'add it under a new name, and keep "{node.name}" as it was until old threads have drained',
        sure=not was_deferred,
    )


RULE = Rule(NAME, check)
