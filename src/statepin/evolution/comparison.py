"""Pairs each graph of a baseline with the graph that it has become."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import TypeAlias

from statepin.evolution.change import Change, Comparison
from statepin.evolution.diff.identity import HiddenGraph, match_graphs
from statepin.evolution.lock.capture import stored_name
from statepin.evolution.lock.snapshot import Snapshot, StoredGraph, unnumbered
from statepin.model.graph import Graph
from statepin.model.location import Location
from statepin.model.project import Model
from statepin.model.schema import SchemaKind

Imports: TypeAlias = Mapping[tuple[str, str], str | None]
"""For a new graph's path and a stored class's name, the key of the class that the name imports there."""


def compare(snapshot: Snapshot, model: Model) -> Comparison:
    """Pairs old graphs with new. A subgraph is paired through the node that runs it."""
    matching = match_graphs(snapshot, model)
    stored = {graph.id: graph for graph in snapshot.graphs}
    graphs = {graph.key: graph for graph in model.graphs}
    successors = {old.id: new.key for old, new in matching.pairs}
    changes: list[Change] = []
    for old, new in matching.pairs:
        if new.outermost:
            changes += _with_subgraphs(Change(old, new), stored, graphs, successors)
    seen = {(change.old.id, change.new.key) for change in changes}
    changes += [Change(old, new) for old, new in matching.pairs if (old.id, new.key) not in seen]
    paired = {change.old.id for change in changes}
    return Comparison(
        tuple(changes),
        tuple(each for each in matching.hidden if each.old.id not in paired),
        tuple(each for each in matching.deleted if each.id not in paired),
    )


def with_unseen_builders(
    comparison: Comparison, model: Model, find_added_node: Callable[[str, Collection[str]], Location | None]
) -> Comparison:
    """Takes a graph to be hidden, and not deleted, while its file still adds one of its nodes."""
    followed = {node.location.path for graph in model.graphs for node in graph.nodes}
    hidden, deleted = list(comparison.hidden), []
    for old in comparison.deleted:
        if old.path not in followed and (
            place := find_added_node(old.path, {node.name for node in old.nodes})
        ):
            hidden.append(HiddenGraph(old, place, "its nodes are added to a builder that can't be followed"))
        else:
            deleted.append(old)
    return replace(comparison, hidden=tuple(hidden), deleted=tuple(deleted))


def lookups(comparison: Comparison) -> set[tuple[str, str]]:
    """Lists the stored class names that their graph no longer has, which `Imports` must look up."""
    wanted = set()
    for change in comparison.changes:
        present = {stored_name(schema) for schema in (change.new.state, *change.new.classes)}
        old = change.old
        for stored in (old.state, *old.classes) if old.pickled else old.classes:
            names = (stored.name, *stored.former_names) if stored.kind is not SchemaKind.TYPED_DICT else ()
            wanted |= {(change.new.location.path, name) for name in names if unnumbered(name) not in present}
    return wanted


def with_imports(comparison: Comparison, imports: Imports) -> Comparison:
    """Returns the comparison, with what each stored class name imports today."""
    by_path: dict[str, dict[str, str | None]] = {}
    for (path, name), key in imports.items():
        by_path.setdefault(path, {})[name] = key
    changes = [replace(each, imports=by_path.get(each.new.location.path, {})) for each in comparison.changes]
    return replace(comparison, changes=tuple(changes))


def _with_subgraphs(
    outermost: Change,
    stored: Mapping[str, StoredGraph],
    graphs: Mapping[str, Graph],
    successors: Mapping[str, str],
) -> list[Change]:
    changes = [outermost]
    seen = {(outermost.old.id, outermost.new.key)}
    for change in changes:
        inner: dict[str, dict[str, Graph]] = {}
        for node in change.new.nodes:
            for subgraph in node.subgraphs:
                key = subgraph.graph.key
                inner.setdefault(node.name, {})[key] = graphs.get(key, subgraph.graph)
        for old_node in change.old.nodes:
            candidates = inner.get(old_node.name, {})
            for name in old_node.subgraphs:
                only = next(iter(candidates)) if len(candidates) == len(old_node.subgraphs) == 1 else None
                key = only or successors.get(name, "")
                if name in stored and key in candidates and (name, key) not in seen:
                    seen.add((name, key))
                    changes.append(Change(stored[name], candidates[key], outermost=outermost))
    return changes
