"""A node that stored threads refer to was renamed or removed, or its `defer` changed."""

from collections.abc import Iterator

from statepin.model.graph import Node
from statepin.model.resume import LostNode
from statepin.rules.evolution.change import Break, Change, Comparison, Effect
from statepin.rules.evolution.diff.renames import guess_renames
from statepin.rules.evolution.wording import stuck
from statepin.rules.rule import Rule

NAME = "node-changed"


def check(comparison: Comparison) -> Iterator[Break]:
    for change in comparison.changes:
        nodes = {node.name: node for node in change.new.nodes}
        deferred = {node.name for node in change.new.nodes if node.deferred}
        for old in change.old.nodes:
            if old.name in nodes and old.deferred != (old.name in deferred) and old.name in change.next_nodes:
                yield _deferral(change, nodes[old.name], old.deferred)
        # Nodes that were out of sight on both sides are taken to be the same.
        if change.new.all_nodes_known or not change.old.all_nodes_known:
            names = [node.name for node in change.old.nodes]
            gone = [name for name in names if name not in nodes]
            came = sorted(nodes.keys() - names)
            renames = guess_renames(gone, came)
            unclaimed = [name for name in came if name not in renames.values()]
            for name in gone:
                yield from _gone(
                    change, name, nodes[renames[name]] if name in renames else None, bool(unclaimed)
                )


def _gone(change: Change, name: str, successor: Node | None, others_came: bool) -> Iterator[Break]:
    graph = change.new
    cause = f'the node "{name}" was removed'
    advice = f'keep a node named "{name}", with its edges out, until old threads have drained'
    if successor:
        cause += f', which looks like a rename to "{successor.name}"'
    lost, pause = graph.framework.resume.lost_node, stuck(graph)
    waits = name in change.next_nodes
    if lost is LostNode.RUNS_AGAIN and (successor or others_came):
        new_name = f'as "{successor.name}"' if successor else "if it has a new name"
        effect, fate = Effect.STRAYS, f"an old thread that has finished it will run it again {new_name}"
        advice = f'keep the name "{name}" until old threads have drained'
    elif lost is LostNode.FAILS and waits:
        effect, fate = Effect.FAILS, "an old thread that stopped before it will fail to resume"
    elif lost is LostNode.ENDS and waits:
        effect, fate = Effect.STRAYS, "an old thread that waits there will end without running it"
        fate += f", and one that has passed it will {pause}" * bool(pause)
    elif pause:
        effect, fate = Effect.STICKS, f"an old thread that has passed it will {pause}"
    else:
        return
    location = successor.location if successor else graph.location
    sure = bool(graph.pauses_before or graph.pauses_after) or effect is Effect.FAILS
    yield change.broken(NAME, name, effect, location, f"{cause}, so {fate}", advice, sure=sure)


def _deferral(change: Change, node: Node, was_deferred: bool) -> Break:
    if was_deferred:
        effect = Effect.STRAYS
        message = (
            "is no longer deferred, so an old thread that holds it back will skip it, or fail at its join"
        )
    else:
        effect = Effect.FAILS
        message = "is now deferred, so an old thread that waits there will fail to resume"
    return change.broken(
        NAME,
        f"{node.name}: defer={not was_deferred}",
        effect,
        node.location,
        f'the node "{node.name}" {message}',
        f'add it under a new name, and keep "{node.name}" as it was until old threads have drained',
        sure=not was_deferred,
    )


RULE = Rule(NAME, check)
