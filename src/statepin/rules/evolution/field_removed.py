"""Finds removed or renamed fields that make an old thread fail, stick or lose a value."""

from collections.abc import Iterator

from statepin.evolution.change import Break, Change, Comparison, subject
from statepin.evolution.diff.differences import ClassPair, Removed
from statepin.evolution.diff.needs import Need, NeedKind, unmet_needs
from statepin.evolution.diff.renames import look_alike
from statepin.model.finding import Related
from statepin.model.graph import Graph
from statepin.model.resume import Encoding
from statepin.model.schema import Field, SchemaKind
from statepin.rules.evolution.wording import converting, skeleton, stuck, unbuildable, with_migration
from statepin.rules.rule import Rule

NAME = "field-removed"


def check(comparison: Comparison) -> Iterator[Break]:
    """Reports each such field that no migration covers."""
    for change in comparison.changes:
        if change.changes_layout:
            yield _layout(change)
        elif change.migrations is None:
            for removed in change.differences.removed:
                yield from _check(change, removed)


def _layout(change: Change) -> Break:
    state = change.new.state
    how = "field by field, not as one value" if change.new.typed else "as one value, not field by field"
    message = f"the state is now {state.name}, which is stored {how}, so an old thread will lose all of it"
    advice = f"keep a graph of {change.old.state.title} for old threads until they have drained"
    return change.broken(NAME, f"all, for {state.kind}", change.new.location, message, advice)


def _check(change: Change, removed: Removed) -> Iterator[Break]:
    pair, name, successor = removed.pair, removed.stored.name, removed.successor
    apart = not pair.path and change.new.framework.resume.stores_fields_apart
    if pair.rewrites("*") and not apart:
        return
    related = change.holder(pair)
    if successor and successor.name == name:
        message = f"{pair.label(name)} is no longer saved, so an old thread will lose its value on resume"
        advice = "keep it as it was until old threads have drained"
        place = change.place(pair, name)
        yield change.broken(NAME, subject(pair, name), place, message, advice, sure=False)
        return
    needs: list[Need] = []
    if successor and not pair.path:
        needs = unmet_needs(change.new, successor, change.old_nodes, change.old.pickled)
        reads = [need for need in needs if need.kind is NeedKind.READS]
        related += [
            Related(need.location, f"{need.step} reads it with no guard") for need in reads if need.location
        ]
    verdict = _verdict(change.new, removed, needs)
    if verdict is None:
        return
    fate, sure = verdict
    cause = f"{pair.label(name)} was removed"
    if successor:
        cause += f", which looks like a rename to {successor.name}"
    location = change.place(pair, successor.name if successor else "")
    advice = with_migration(change, _advice(removed, apart), _migration(removed))
    yield change.broken(
        NAME, subject(pair, name), location, f"{cause}, so {fate}", advice, related, sure=sure
    )


def _verdict(graph: Graph, removed: Removed, needs: list[Need]) -> tuple[str, bool] | None:
    """What an old thread will do, and whether that is sure."""
    pair, successor = removed.pair, removed.successor
    if not pair.path and (pause := stuck(graph)) and not any(need.kind is NeedKind.LOADS for need in needs):
        loses = "lose its value, and " if successor else ""
        return f"an old thread that holds it will {loses}{pause}", "?" not in graph.pauses_before
    if not pair.path and pair.loading.validated and pair.loading.forbids_extra:
        return "an old thread will fail validation on resume", True
    if pair.path and (_is_refused(pair) or (successor and successor.required and _is_built(pair))):
        return unbuildable(pair), True
    if successor is None or not removed.stored.saved:
        return None
    if needs:
        return f"an old thread will lose its value and fail for lack of {successor.name}", True
    if not pair.path and _is_likely_unrelated(graph, removed.stored.name, successor):
        return None
    return "an old thread will lose its value", not pair.path and bool(graph.readers(successor.name))


def _is_likely_unrelated(graph: Graph, name: str, new: Field) -> bool:
    """An optional field that nothing reads, and that shares only its type with the old one, is just new."""
    may_be_read = graph.readers(new.name) or any(node.behaviour.reads_unknown for node in graph.nodes)
    return not (new.required or may_be_read or look_alike(name, new.name))


def _is_built(pair: ClassPair) -> bool:
    return pair.called or pair.loading.validated


def _is_refused(pair: ClassPair) -> bool:
    """Whether a nested class refuses a stored key that it doesn't declare."""
    kind, around = pair.schema.kind, pair.around
    if kind is SchemaKind.NAMED_TUPLE:
        return True
    if around is None or around.encoding is Encoding.OBJECTS:
        return False
    if pair.called and kind is SchemaKind.DATACLASS:
        # Its call fails and leaves a dict, which only validation makes good.
        return not around.validated or around.forbids_extra
    return pair.loading.validated and pair.loading.forbids_extra and not pair.called


def _advice(removed: Removed, apart: bool) -> str:
    pair, name, successor = removed.pair, removed.stored.name, removed.successor
    how = "as NotRequired" if pair.schema.kind is SchemaKind.TYPED_DICT else "with a default"
    if successor is None:
        return f"keep {name} {how} until old threads have drained"
    if pair.loading.validated and not apart and pair.schema.kind is SchemaKind.PYDANTIC:
        return f'give {successor.name} Field(validation_alias=AliasChoices("{successor.name}", "{name}"))'
    return f"keep {name} {how} until old threads have drained, and fall back on it for {successor.name}"


def _migration(removed: Removed) -> str:
    name = removed.stored.name
    if removed.pair.path:
        return skeleton(values=[converting(removed.pair, name)])
    return skeleton([name], [(removed.successor.name, f'old["{name}"]')] if removed.successor else [])


RULE = Rule(NAME, check)
