"""Finds new fields that old checkpoints lack, and that the new code can't do without."""

from collections.abc import Iterator

from statepin.evolution.change import Break, Change, Comparison, subject
from statepin.evolution.diff.differences import Added
from statepin.evolution.diff.needs import Need, NeedKind, has_class_default, unmet_needs
from statepin.evolution.diff.versions import may_set
from statepin.model.behaviour import Read
from statepin.model.finding import Related
from statepin.model.graph import START, Graph
from statepin.model.resume import Encoding
from statepin.model.schema import Field, SchemaKind
from statepin.rules.evolution.wording import converting, skeleton, unbuildable, with_migration
from statepin.rules.rule import Rule

NAME = "unsafe-field-added"


def check(comparison: Comparison) -> Iterator[Break]:
    """Reports each such field that no default, validator or migration supplies."""
    for change in comparison.changes:
        for added in change.differences.added:
            if not _is_supplied(change, added):
                yield from (_in_nested_class if added.pair.path else _in_state)(change, added)


def _is_supplied(change: Change, added: Added) -> bool:
    pair = added.pair
    if pair.rewrites("*"):
        return True
    if added.was_optional:
        # Only a mapping, or a state whose fields are stored apart, leaves out a field that has a default.
        apart = not pair.path and change.new.framework.resume.stores_fields_apart
        if not apart and pair.stored.kind is not SchemaKind.TYPED_DICT:
            return True
    if change.migrations is None:
        return False
    return not change.migrations or may_set(change.migrations, {added.field.name, *pair.path})


def _in_state(change: Change, added: Added) -> Iterator[Break]:
    pair, field, graph = added.pair, added.field, change.new
    needs = unmet_needs(
        graph, field, _waiting_places(change, field), change.old.pickled, _companions(change, field.name)
    )
    # A subgraph that was there before has a comparison of its own.
    compared = {node.name for node in change.old.nodes if node.subgraphs}
    needs = [need for need in needs if need.inside not in compared]
    if added.was_optional:
        # Where every way from the start writes it first, the old code is taken to have done so too.
        from_the_start = unmet_needs(graph, field, [START])
        needs = [need for need in needs if need in from_the_start]
    if not needs:
        return
    declared = change.place(pair, field.name)
    first = min(needs, key=lambda need: need.kind is not NeedKind.LOADS)
    related = [Related(need.location, _use(need)) for need in needs if need.location]
    if first.kind is NeedKind.LOADS:
        error = "TypeError" if first.schema.kind is SchemaKind.DATACLASS else "a validation error"
        location = declared
        message = f"{_cause(change, added)}, so resuming an old thread that lacks it will raise {error}"
        advice = f"give {field.name} a default"
    else:
        error = "KeyError" if first.kind is NeedKind.REDUCES or not change.old.pickled else "AttributeError"
        location = first.location or declared
        lack = "may lack" if added.was_optional else "lack"
        verb = "reads it" if first.kind is NeedKind.READS else "updates it"
        message = f'old threads {lack} "{field.name}", so they will raise {error} when {first.step} {verb}'
        related.insert(0, Related(declared, _cause(change, added)))
        advice = _reading_advice(field)
    if change.old.pickled:
        advice = _PICKLE_ADVICE
    yield change.broken(
        NAME,
        subject(pair, field.name),
        location,
        message,
        _or_migrate(change, added, advice),
        related,
        sure=not added.was_optional,
    )


def _reading_advice(field: Field) -> str:
    reading = f'read it with .get("{field.name}", DEFAULT)'
    return f"declare it NotRequired, and {reading}" if field.required else reading


def _waiting_places(change: Change, field: Field) -> list[str]:
    """The nodes that an old thread may wait at. The entry gets a new input, unless it pauses."""
    graph, names = change.new, change.old_nodes
    calls = [call for call in graph.invocations if call.keys and not call.is_update]
    is_passed = bool(calls) and all(field.name in dict(call.keys) for call in calls)
    if not (is_passed or (graph.input and graph.input.field(field.name) and field.required)):
        return names
    entries = {name for name in names if {edge.source for edge in graph.edges_into(name)} == {START}}
    return [name for name in names if name not in entries or graph.may_pause_at(name)]


def _companions(change: Change, name: str) -> frozenset[str]:
    """The new fields that are written only together with this one, so that a test for one covers both."""
    graph = change.new
    new = {each.name for each in graph.fields if change.old.state.field(each.name) is None}
    return frozenset(each for each in new if {*graph.writers(each)} <= {*graph.writers(name)})


_PICKLE_ADVICE = (
    "a pickle is restored without defaults: fill the field in __setstate__, or let old threads drain"
)


def _in_nested_class(change: Change, added: Added) -> Iterator[Break]:
    pair, field = added.pair, added.field
    location, related = change.place(pair, field.name), change.holder(pair)
    advice = f"give {field.name} a default"
    sure = not added.was_optional
    is_mapping = pair.schema.kind is SchemaKind.TYPED_DICT
    if is_mapping:
        advice = _reading_advice(field)
    if is_mapping and not (pair.loading.validated and field.required):
        reads = None if added.was_optional else _item_reads(change.new, pair.path[0], field.name)
        if reads == [] or (reads is None and (added.was_optional or not field.required)):
            return
        fate = "reading it from an old thread's value will raise KeyError"
        if reads:
            related = [Related(location, f"{pair.label(field.name)} is new"), *related]
            related += [Related(read.location, "it is read with no guard") for read in reads]
            location = reads[0].location
        sure = False
    elif pair.loading.encoding is Encoding.OBJECTS:
        if has_class_default(pair.schema, field) or (
            pair.schema.kind is SchemaKind.NAMED_TUPLE and not field.required
        ):
            return
        fate = "reading it from an old thread's value will raise AttributeError"
        advice, sure = _PICKLE_ADVICE, field.required
    elif not field.required or not field.in_constructor:
        return
    else:
        fate = unbuildable(pair)
        if pair.called and pair.schema.kind is SchemaKind.PYDANTIC:
            fate = f"{fate}, and reading {field.name} will raise AttributeError"
    message = f"{_cause(change, added)}, so {fate}"
    advice = _or_migrate(change, added, advice)
    yield change.broken(NAME, subject(pair, field.name), location, message, advice, related, sure=sure)


def _item_reads(graph: Graph, holder: str, key: str) -> list[Read] | None:
    """The unguarded subscripts by a key, in the steps that read the field that holds it."""
    readers = [
        step.behaviour for step in graph.steps if any(read.key == holder for read in step.behaviour.reads)
    ]
    if any(each.item_reads is None for each in readers):
        return None
    return [
        read for each in readers for read in each.item_reads or () if read.key == key and not read.guarded
    ]


def _cause(change: Change, added: Added) -> str:
    label = added.pair.label(added.field.name)
    if added.was_optional:
        return f"{label} was optional and is now required"
    if change.migrations:
        return f"{label} is new and no migration sets it"
    has_default = not added.field.required or added.pair.schema.kind is SchemaKind.TYPED_DICT
    return f"{label} is new" if has_default else f"{label} is new and has no default"


def _use(need: Need) -> str:
    return f"{need.step} reads it with no guard" if need.kind is NeedKind.READS else f"{need.step} updates it"


def _or_migrate(change: Change, added: Added, advice: str) -> str:
    name = added.field.name
    if change.migrations:
        return f"{advice}, or set it in the migration"
    value = converting(added.pair, name) if added.pair.path else (name, "...")
    return with_migration(change, advice, skeleton(values=[value]))


RULE = Rule(NAME, check)
