"""Finds types, enums and reducers that no longer fit what old checkpoints hold."""

from collections.abc import Iterator

from statepin.evolution.change import Break, Change, Comparison, subject
from statepin.evolution.diff.builtins import MAPPINGS, SCALARS, SEQUENCES, held_name
from statepin.evolution.diff.differences import ClassPair, Kept, lost_values
from statepin.evolution.diff.loading import Loading
from statepin.evolution.lock.capture import capture_type, class_names, saved_version, sole_serializer
from statepin.evolution.lock.spelling import spell
from statepin.model.resume import Encoding
from statepin.model.schema import ReducerKind, SchemaKind
from statepin.model.types import Type, TypeKind, union
from statepin.rules.evolution.wording import converting, refusal, skeleton, with_migration
from statepin.rules.rule import Rule

NAME = "field-retyped"

_CANNOT_REDUCE = {
    ReducerKind.ADDITIVE: MAPPINGS | {"set", "frozenset"},
    ReducerKind.MERGE: {"list", "tuple", "deque", "str", "float"},
    ReducerKind.MESSAGES: {"set", "frozenset"} | (SCALARS - {"None", "str"}),
}


def check(comparison: Comparison) -> Iterator[Break]:
    """Reports each such change that no migration covers, and any change of serializer."""
    for change in comparison.changes:
        yield from _serializer(change)
        if change.migrations is None:
            for kept in change.differences.kept:
                yield from _retyped(change, kept) if kept.lost else _reducer(change, kept)
            for pair in change.differences.pairs:
                yield from _enum(change, pair)
                yield from _reordered(change, pair)


def _serializer(change: Change) -> Iterator[Break]:
    old, new = change.old.serializer, sole_serializer(change.new)
    # Where a pickle meets a new version, that is the break that is reported.
    outdated = change.old.pickled and change.old.version != saved_version(change.new)
    if old and new and old is not new and change.owns_version and not outdated:
        store = change.new.lasting_checkpointers[0]
        yield change.broken(
            NAME,
            f"all, as {new}",
            store.location or change.new.location,
            f"{store.name} now reads {new} where it wrote {old}, so an old thread will fail to resume",
            f"keep a {old} store for old threads until they have drained",
        )


def _retyped(change: Change, kept: Kept) -> Iterator[Break]:
    pair, old, new = kept.pair, kept.stored.type, kept.field.type
    name, label = kept.field.name, kept.pair.label(kept.field.name)
    narrowed = len(kept.lost) < len(old.members)
    spelled = spell(capture_type(new, class_names(change.new)))
    before, after = (spell(old), spelled) if str(old) == str(new) else (old, new)
    if kept.returned:
        cause = f"{label} was removed as {before} and is back as {after}"
        advice = "give the new field a name that was never used"
    elif before == after:
        cause = f"{label} is {old} in another kind of class, which doesn't rebuild what the old one stored"
        advice = f"keep {pair.schema.name} a {pair.stored.kind} class until old threads have drained"
    else:
        cause = f"{label} {'was narrowed' if narrowed else 'changed'} from {before} to {after}"
        advice = f"keep {_values(kept.lost)} in the type until old threads have drained"
        if not narrowed:
            advice = f"give the new type a new name, and keep {name} until old threads have drained"
    fate = refusal(pair.loading, _values(kept.lost) if narrowed else "the old type")
    yield change.broken(
        NAME,
        f"{subject(pair, name)}: {new}",
        change.place(pair, name),
        f"{cause}, so {fate}",
        with_migration(change, advice, skeleton(values=[converting(pair, name)])),
        change.holder(pair),
        sure=_fails(pair.loading) or not narrowed or change.is_read(pair, name),
    )


def _fails(loading: Loading) -> bool:
    return loading.raises or loading.encoding is Encoding.OBJECTS


def _values(members: tuple[Type, ...]) -> str:
    if all(member.kind is TypeKind.LITERAL for member in members):
        return " or ".join(member.name for member in members)
    return str(union(list(members)))


def _reducer(change: Change, kept: Kept) -> Iterator[Break]:
    pair, stored, reducer = kept.pair, kept.stored, kept.field.reducer
    if pair.path or reducer is None or reducer.kind is stored.reducer or reducer.kind not in _CANNOT_REDUCE:
        return
    refused = set(_CANNOT_REDUCE[reducer.kind])
    # A reducer of the project's own may well allow for None, or for what the field held before.
    if not _is_an_operator(reducer.name, reducer.identity):
        refused = refused if reducer.kind is ReducerKind.MESSAGES else set()
    else:
        refused.add("None")
    held = [member for member in stored.type.members if held_name(member) in refused]
    swapped = {stored.reducer, reducer.kind} == {ReducerKind.ADDITIVE, ReducerKind.MERGE}
    untold = not any(held_name(member) in SEQUENCES | MAPPINGS | SCALARS for member in stored.type.members)
    if held or (swapped and untold and refused):
        name = kept.field.name
        value = _values(tuple(held)) if held else "a value of the old reducer"
        yield change.broken(
            NAME,
            f"{name}: {reducer.kind} reducer",
            reducer.location,
            f"{pair.label(name)} now has the reducer {reducer.name}, "
            f"so an old thread that holds {value} will fail at the field's next update",
            with_migration(
                change,
                "use a reducer that also takes the old values",
                skeleton(values=[converting(pair, name)]),
            ),
            sure=len(held) == len(stored.type.members),
        )


def _is_an_operator(*names: str) -> bool:
    return any(name.startswith(("operator.", "_operator.")) for name in names)


def _enum(change: Change, pair: ClassPair) -> Iterator[Break]:
    values = lost_values(pair) if pair.schema.kind is SchemaKind.ENUM else []
    if not values or pair.around is None:
        return
    listed, it = " or ".join(values), "it" if len(values) == 1 else "one"
    fate = refusal(pair.around, it)
    if pair.around.encoding is Encoding.OBJECTS:
        fate = f"an old thread that holds {it} will raise ValueError on resume"
    advice = "keep the member until old threads have drained, or map its value in _missing_"
    yield change.broken(
        NAME,
        [f"{pair.schema.name}: no {value}" for value in values],
        change.place(pair),
        f"{pair.schema.name} no longer has the value {listed}, so {fate}",
        with_migration(change, advice, skeleton(values=[converting(pair, "")])),
        change.holder(pair),
        sure=_fails(pair.around) or change.is_read(pair),
    )


def _reordered(change: Change, pair: ClassPair) -> Iterator[Break]:
    if pair.around is None or not pair.around.by_position(pair.stored.kind):
        return
    places = {field.name: place for place, field in enumerate(pair.schema.fields)}
    moved = [old.name for place, old in enumerate(pair.stored.fields) if places.get(old.name, place) != place]
    if moved and pair.schema.kind is SchemaKind.NAMED_TUPLE:
        yield change.broken(
            NAME,
            f"{pair.schema.name}: order {', '.join(places)}",
            change.place(pair, moved[0]),
            f"{pair.label(moved[0])} has moved, and a named tuple is stored by position, "
            "so an old thread will read its values under the wrong names",
            "keep the order of the fields, and add new ones at the end",
            change.holder(pair),
        )


RULE = Rule(NAME, check)
