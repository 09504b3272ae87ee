"""Compares a project with its lock or with a git revision."""

import shlex
from collections.abc import Collection, Sequence
from typing import NamedTuple

from statepin.checker.baseline.reading import compare_in, read_lock, read_revision, whole_model
from statepin.checker.baseline.wording import baseline_name, lock_command
from statepin.checker.workspace import Workspace
from statepin.evolution.accepting import accepted_since, causes
from statepin.evolution.change import Comparison
from statepin.evolution.lock.capture import graph_ids, resumed_graphs
from statepin.evolution.lock.snapshot import Acceptance, Snapshot
from statepin.model.finding import Finding
from statepin.model.graph import Graph
from statepin.model.project import Model
from statepin.rules.catalogue import check_changes
from statepin.source.files.disk import is_under
from statepin.wording import abridged, count

_MOST_NAMED = 10


class Changes(NamedTuple):
    """What a comparison with a baseline gives."""

    findings: list[Finding]
    notes: list[str]
    """For the summary."""
    earlier_nodes: frozenset[tuple[str, str]]
    """As in `Model`."""


class Baseline(NamedTuple):
    """Today's graphs beside their earlier selves."""

    model: Model
    comparison: Comparison
    accepted: list[Acceptance]
    notes: list[str]


def compare_with_baseline(workspace: Workspace, against: str | None) -> Baseline:
    """Compares a project with a revision, or else with its lock."""
    lock = read_lock(workspace) or Snapshot()
    if against is None:
        snapshot, notes = lock, list[str]()
        accepted = [each for each in lock.accepted if each.pending]
    else:
        snapshot, earlier, notes = read_revision(workspace, against)
        accepted = accepted_since(earlier.accepted, lock.accepted)
    model = whole_model(workspace)
    comparison = compare_in(workspace, workspace.tree, snapshot, model)
    if against is not None:
        comparison = _without_subprojects(workspace, comparison)
    return Baseline(model, comparison, accepted, notes)


def evolution_findings(workspace: Workspace, against: str | None, names: Collection[str]) -> Changes:
    """Runs the named evolution rules on what has changed since a revision, or else since the lock."""
    model, comparison, accepted, notes = compare_with_baseline(workspace, against)
    found, ids = check_changes(comparison, names), graph_ids(model)
    flags = "" if against is None else f" --against {shlex.quote(against)}"
    left = causes(found, ids, accepted, flags, lock_command(workspace))
    notes += comparison_notes(workspace, model, comparison, baseline_name(workspace, against))
    if number := len(causes(found, ids)) - len(left):
        notes.append(f"{count(number, 'break')} accepted in {baseline_name(workspace, None)}")
    nodes = frozenset((each.new.key, name) for each in comparison.changes for name in each.old_nodes)
    return Changes([cause.finding for cause in left], notes, nodes)


def unsaved_note(workspace: Workspace, graphs: Sequence[Graph]) -> str:
    """Names the graphs that were left out because nothing shows that they are saved."""
    names = [f"{workspace.display(graph.location.path)}:{graph.name}" for graph in graphs]
    skipped = f"{count(len(graphs), 'graph')} skipped, with no sign of being saved"
    advice = "`assume-checkpointed = true` under [tool.statepin] includes every graph"
    return f"{skipped} ({abridged(names, _MOST_NAMED)}); {advice}"


def _without_subprojects(workspace: Workspace, comparison: Comparison) -> Comparison:
    """A subproject makes its own comparison, but can't see a graph that moved into it."""
    folders = [each.root.relative_to(workspace.root).as_posix() for each in workspace.subprojects()]

    def is_ours(*paths: str) -> bool:
        return not any(all(is_under(path, [folder]) for path in paths) for folder in folders)

    return Comparison(
        tuple(each for each in comparison.changes if is_ours(each.old.path, each.new.location.path)),
        tuple(each for each in comparison.hidden if is_ours(each.old.path, each.location.path)),
        tuple(each for each in comparison.deleted if is_ours(each.path)),
    )


def comparison_notes(workspace: Workspace, model: Model, comparison: Comparison, baseline: str) -> list[str]:
    """Says how many graphs were compared, and which were skipped."""
    compared = {change.new.key for change in comparison.changes}
    resumed = {graph.key for graph in resumed_graphs(model)}
    asked = [graph for graph in model.graphs if workspace.covers(graph.location.path)]
    others = [graph for graph in asked if graph.key not in compared and workspace.owns(graph.location.path)]
    new, unsaved = sum(graph.key in resumed for graph in others), [each for each in others if not each.saved]
    deleted = [graph for graph in comparison.deleted if workspace.covers(graph.path)]
    if not asked and not deleted and "" not in workspace.within:
        # A file of state classes or nodes declares no graph, yet is compared.
        return []
    tally = [f"{count(sum(graph.key in compared for graph in asked), 'graph')} compared with {baseline}"]
    tally += [f"{number} {what}" for number, what in ((new, "new"), (len(deleted), "deleted")) if number]
    notes = [", ".join(tally), unsaved_note(workspace, unsaved)] if unsaved else [", ".join(tally)]
    hidden = [site for site in model.unresolved if site.hides_graph and workspace.owns(site.location.path)]
    if names := [f"{workspace.display(site.location.path)}:{site.name}" for site in hidden]:
        why = "with a state that the project's own files don't show"
        notes.append(f"{count(len(names), 'graph')} skipped, {why} ({abridged(names, _MOST_NAMED)})")
    return notes
