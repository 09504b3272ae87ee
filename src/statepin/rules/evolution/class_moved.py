"""Finds stored classes that their old names no longer import."""

from collections.abc import Iterator

from statepin.evolution.change import Break, Change, Comparison
from statepin.evolution.lock.snapshot import StoredClass, import_name
from statepin.model.finding import Related
from statepin.model.resume import Encoding
from statepin.model.saving import Serializer
from statepin.model.schema import Schema, SchemaKind
from statepin.rules.rule import Rule

NAME = "class-moved"


def check(comparison: Comparison) -> Iterator[Break]:
    """Reports each moved, renamed or deleted class that old checkpoints hold by name."""
    for change in comparison.changes:
        serializers = {each.serializer for each in change.new.checkpointers}
        if change.old.pickled:
            yield from _unpickled(change)
        elif serializers != {Serializer.CUSTOM}:
            yield from _not_rebuilt(change)


def _unpickled(change: Change) -> Iterator[Break]:
    """A pickle needs every class that it holds, even that of a field which is gone."""
    pairs = {pair.stored.name: pair for pair in change.differences.pairs}
    fate = "an old thread's pickle will fail to load"
    for stored in (change.old.state, *change.old.classes):
        pair = pairs.get(stored.name)
        schema = change.new.state if stored is change.old.state else pair.schema if pair else None
        if stored.kind is not SchemaKind.TYPED_DICT:
            yield from _moved(change, stored, schema, fate, change.holder(pair) if pair else [])


def _not_rebuilt(change: Change) -> Iterator[Break]:
    for pair in change.differences.pairs:
        around, kind = pair.around, pair.stored.kind
        is_lost = change.new.framework.resume.loses_unbuilt_objects and kind is not SchemaKind.PYDANTIC
        if around is None or around.encoding is not Encoding.TAGGED or (around.validated and not is_lost):
            continue
        if around.names(kind) and pair.schema.kind is not SchemaKind.TYPED_DICT:
            data = "None" if is_lost else "its bare value" if kind is SchemaKind.ENUM else "a dict"
            fate = f"an old thread will get each one back as {data}"
            yield from _moved(change, pair.stored, pair.schema, fate, change.holder(pair))


def _moved(
    change: Change, stored: StoredClass, schema: Schema | None, fate: str, related: list[Related]
) -> Iterator[Break]:
    for name in (stored.name, *stored.former_names):
        module, qualified_name = import_name(name)
        # Such a class could never be found by its stored name.
        unreachable = "<locals>" in qualified_name or ("." in qualified_name and not change.old.pickled)
        if unreachable or not module or change.comparer.imported(name) is not None:
            continue
        old = f"{module}.{qualified_name}"
        if schema is None:
            cause = f"{old} is gone"
            advice = f"keep {qualified_name} in {module} until old threads have drained"
        else:
            cause = f"{schema.name} was stored as {old}, which can no longer be imported"
            advice = f"leave an alias in {module}: `{_alias(name, schema)}`"
        location = (schema and schema.location) or change.new.state.location or change.new.location
        yield change.broken(NAME, old, location, f"{cause}, so {fate}", advice, related)


def _alias(name: str, schema: Schema) -> str:
    module, qualified_name = import_name(name)
    if module == schema.module:
        return f"{qualified_name} = {schema.qualified_name}"
    renamed = f" as {qualified_name}" if qualified_name != schema.name else ""
    return f"from {schema.module} import {schema.name}{renamed}"


RULE = Rule(NAME, check)
