"""Describes what has changed in each graph since a revision, as plain data for `show --against`."""

from collections.abc import Iterator, Sequence

from statepin.checker.baseline import compare_with_baseline, comparison_notes
from statepin.checker.baseline.wording import baseline_name
from statepin.checker.workspace import Workspace
from statepin.evolution.accepting import causes
from statepin.evolution.change import Break
from statepin.evolution.edits import SchemaEdit, edit_for, edits_of
from statepin.evolution.lock.capture import graph_ids, resumed_graphs
from statepin.model.finding import Severity
from statepin.model.traversal import grouped
from statepin.report.schema_json import Data
from statepin.rules.catalogue import check_changes


def review(workspace: Workspace, against: str) -> tuple[list[Data], list[str]]:
    """Returns each graph that has changed with its changes, and notes on what was compared."""
    model, comparison, accepted, notes = compare_with_baseline(workspace, against)
    found, ids = check_changes(comparison), graph_ids(model)
    breaks = grouped((each.graph, each) for each in found)

    def described(edit: SchemaEdit) -> Data:
        return _edit(edit, is_accepted=bool(edit.breaks) and not causes(edit.breaks, ids, accepted))

    def graphs() -> Iterator[tuple[str, str, str, Sequence[SchemaEdit]]]:
        for change in comparison.changes:
            new = change.new
            yield new.location.path, new.name, new.state.name, edits_of(change, breaks.get(new.key, ()))
        for hidden in comparison.hidden:
            old = hidden.old
            yield old.path, old.name, old.state.title, [edit_for(each) for each in breaks.get(old.id, ())]
        for old in comparison.deleted:
            yield old.path, old.name, old.state.title, [SchemaEdit("graph", old.name, "removed")]
        compared = {change.new.key for change in comparison.changes}
        for new in resumed_graphs(model):
            if new.key not in compared and workspace.owns(new.location.path):
                yield new.location.path, new.name, new.state.name, [SchemaEdit("graph", new.name, "added")]

    changed = [
        {"path": workspace.display(path), "name": name, "state": state, "changes": [*map(described, edits)]}
        for path, name, state, edits in graphs()
        if edits and workspace.covers(path)
    ]
    return changed, notes + comparison_notes(workspace, model, comparison, baseline_name(workspace, against))


def _edit(edit: SchemaEdit, *, is_accepted: bool) -> Data:
    return {
        "kind": edit.kind,
        "name": edit.name,
        "change": edit.what,
        "breaking": bool(edit.breaks),
        "accepted": is_accepted,
        "findings": [
            *map(_finding, sorted(edit.breaks, key=lambda each: each.severity is not Severity.ERROR))
        ],
    }


def _finding(found: Break) -> Data:
    return {"rule": found.rule, "severity": found.severity.value, "message": found.message}
