"""Tells a graph that was deleted from one whose builder went out of sight."""

import re
from dataclasses import replace

from statepin.evolution.change import Comparison
from statepin.evolution.diff.identity import HiddenGraph
from statepin.evolution.lock.snapshot import StoredGraph
from statepin.model.location import Location
from statepin.model.project import Model
from statepin.source.files.tree import SourceTree

_ADD_NODE = re.compile(r"""[^#"']*\.add_node\(["']?([^"',)]+)""")


def with_unseen_builders(comparison: Comparison, tree: SourceTree, model: Model) -> Comparison:
    """A graph isn't deleted while its file still adds its nodes."""
    followed = {node.location.path for graph in model.graphs for node in graph.nodes}
    hidden, deleted = list(comparison.hidden), []
    for old in comparison.deleted:
        if old.path not in followed and (place := _adding_a_node(tree, old)):
            hidden.append(HiddenGraph(old, place, "its nodes are added to a builder that can't be followed"))
        else:
            deleted.append(old)
    return replace(comparison, hidden=tuple(hidden), deleted=tuple(deleted))


def _adding_a_node(tree: SourceTree, old: StoredGraph) -> Location | None:
    if not old.path.endswith(".py") or old.path not in tree.paths:
        return None
    try:
        lines = tree.read(old.path).decode(errors="replace").split("\n")
    except OSError:
        return None
    names = {node.name for node in old.nodes}
    for number, line in enumerate(lines, 1):
        if (call := _ADD_NODE.match(line)) and call[1] in names:
            return Location(old.path, 0, number, call.start(1) + 1, number, call.end(1) + 1)
    return None
