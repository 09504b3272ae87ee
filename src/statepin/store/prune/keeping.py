"""Decides which of a LangGraph thread's checkpoints a resume needs."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from statepin.model.traversal import grouped
from statepin.store.formats.langgraph_tasks import SENDS
from statepin.store.rows.base import DELTAS, Key, Record

_FIRST_WITH_A_CHANNEL_FOR_SENDS = 4


class Outline(NamedTuple):
    """As much of a checkpoint as decides what is kept."""

    key: Key
    callers: Mapping[str, str] | None
    """For each graph around this one, the checkpoint that started it. None if that wasn't recorded."""
    held: frozenset[str]
    replayed: frozenset[str]
    """The channels whose value is rebuilt from the writes of earlier checkpoints."""
    has_early_sends: bool
    """Whether its sends may be stored as its parent's writes."""


def outline_of(record: Record) -> Outline:
    """Reduces a checkpoint to its outline."""
    deltas = frozenset(record.metadata.get(DELTAS) or ())
    is_old = record.header["v"] < _FIRST_WITH_A_CHANNEL_FOR_SENDS
    held = frozenset(record.values)
    return Outline(record.key, record.metadata.get("parents"), held, deltas - held, is_old)


def live_keys(outlines: Sequence[Outline], last: int = 1) -> set[Key]:
    """Returns the last few checkpoints of each graph that is still under way.

    The outlines are in the order of `ThreadRows.keys`.
    """
    by_namespace = grouped((each.key.namespace, each) for each in outlines)
    kept: dict[str, set[str]] = {}

    def is_current(namespace: str, checkpoint: str) -> bool:
        # A live run may save a subgraph's checkpoint before the one that started it.
        stored = by_namespace.get(namespace)
        return checkpoint in kept.get(namespace, ()) or not stored or checkpoint > stored[-1].key.id

    for namespace, (*_, head) in by_namespace.items():
        # With no task id in its namespace, a graph keeps its state from one call to the next.
        callers = (head.callers or {"": head.key.id}) if ":" in namespace else {}
        if all(is_current(*each) for each in callers.items()):
            kept[namespace] = {each.key.id for each in by_namespace[namespace][-last:]}
    return {each.key for each in outlines if each.key.id in kept.get(each.key.namespace, ())}


def needed_ancestors(outlines: Sequence[Outline], kept: set[Key]) -> dict[Key, set[str]]:
    """Maps each other checkpoint that a kept one is rebuilt from to the channels that it is needed for."""
    by_id = {each.key[:2]: each for each in outlines}
    needed: dict[Key, set[str]] = {}
    for start in (each for each in outlines if each.key in kept):
        channels = set(start.replayed) | ({SENDS} if start.has_early_sends else set())
        current = start
        while channels and (parent := by_id.get((current.key.namespace, current.key.parent or ""))):
            if channels <= needed.setdefault(parent.key, set()):
                break
            needed[parent.key] |= channels
            channels, current = channels - parent.held - {SENDS}, parent
    return {key: channels for key, channels in needed.items() if key not in kept}
