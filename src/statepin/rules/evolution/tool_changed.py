"""Finds tools that are gone, though a paused thread may hold a call of one."""

from collections.abc import Iterator

from statepin.evolution.change import Break, Change, Comparison
from statepin.evolution.diff.nodes import has_lost_tool
from statepin.evolution.diff.renames import guess_renames
from statepin.evolution.lock.capture import tool_names
from statepin.evolution.lock.snapshot import StoredNode
from statepin.rules.rule import Rule

NAME = "tool-changed"


def check(comparison: Comparison) -> Iterator[Break]:
    """Reports each tool that was removed or renamed in a graph that pauses."""
    for change in comparison.changes:
        for old in change.old.nodes:
            yield from _lost(change, old)


def _lost(change: Change, old: StoredNode) -> Iterator[Break]:
    graph = change.new
    gone = [name for name in old.tools if has_lost_tool(graph, old.name, name)]
    renames = guess_renames(gone, [name for name in tool_names(graph, old.name) if name not in old.tools])
    for name in gone:
        successor = next((each for each in graph.tools if each.name == renames.get(name)), None)
        cause = f'the tool "{name}" was removed'
        if successor:
            cause += f', which looks like a rename to "{successor.name}"'
        yield change.broken(
            NAME,
            f"{old.name}: {name}",
            successor.location if successor else graph.nodes_named(old.name)[0].location,
            f"{cause}, so an old thread's pending call will get an error in place of its result",
            f'keep a tool named "{name}" until old threads have drained',
        )


RULE = Rule(NAME, check)
