"""Finds saved graphs that could be compared before, and now can't."""

from collections.abc import Iterator

from statepin.evolution.change import Break, Change, Comparison
from statepin.model.finding import Severity
from statepin.model.schema import SchemaKind
from statepin.rules.rule import Rule
from statepin.wording import abridged, listed

NAME = "unresolved-graph"

_MOST_NAMED = 3
_FATE = "so a change that breaks its old threads would go unseen"
_ADVICE = "write it so that it can be followed without running it (`statepin show` says what can't be)"


def check(comparison: Comparison) -> Iterator[Break]:
    """Reports each graph of the baseline that can no longer be followed, in whole or in part."""
    for hidden in comparison.hidden:
        old = hidden.old
        message = f"the graph of {old.state.title} can no longer be resolved ({hidden.reason}), {_FATE}"
        yield Break(NAME, Severity.WARNING, hidden.location, message, _ADVICE, graph=old.id, changes=(NAME,))
    for change in comparison.changes:
        yield from _out_of_sight(change)


def _out_of_sight(change: Change) -> Iterator[Break]:
    old, new = change.old, change.new
    unseen = []
    if old.state.complete and not change.changes_layout and not (new.all_keys_known and new.state.complete):
        unseen += [f"field {field.name}" for field in old.state.fields if not new.field(field.name)]
    if old.all_nodes_known and not new.all_nodes_known:
        names = {node.name for node in new.nodes}
        unseen += [f'node "{node.name}"' for node in old.nodes if node.name not in names]
    for pair in change.differences.pairs:
        if pair.stored.complete and not pair.schema.complete and pair.schema.kind is not SchemaKind.PLAIN:
            gone = [field.name for field in pair.stored.fields if not pair.schema.field(field.name)]
            unseen += [f"field {pair.label(name)}" for name in gone]
    if unseen := list(dict.fromkeys(unseen)):
        parts = [f"the {part}" for part in unseen]
        lost = abridged(parts, _MOST_NAMED) if len(parts) > _MOST_NAMED else listed(parts)
        message = f"{lost} can no longer be found in the part of the graph that can be resolved, {_FATE}"
        yield change.broken(NAME, unseen, new.location, message, _ADVICE, sure=False)


RULE = Rule(NAME, check)
