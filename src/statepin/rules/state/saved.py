"""Works out what saving does to a field, for `heavy-field` and `unrestorable-field`."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from statepin.model.behaviour import LiveObject
from statepin.model.finding import Related
from statepin.model.graph import Graph
from statepin.model.saving import Loss, LossKind, Serializer, Shape
from statepin.model.schema import Field, SchemaKind, Storage
from statepin.model.shapes import Part, parts_of, shapes_of
from statepin.model.uses import Checkpointer
from statepin.rules.notes import note_at


class Damage(NamedTuple):
    """A part of a field that one checkpointer can't save or restore."""

    part: Part
    loss: Loss
    checkpointer: Checkpointer
    live: LiveObject | None = None
    """What is written, where it is that and not the field's type that is at fault."""


def known_checkpointers(graph: Graph) -> list[Checkpointer]:
    """Lists the checkpointers whose serializer is known. An unresolved one may be a custom one."""
    custom = any(each.serializer is Serializer.CUSTOM for each in graph.checkpointers)
    usual = [each for each in graph.checkpointers if each.serializer is not Serializer.CUSTOM]
    return [each for each in usual if graph.saved and (each.resolved or not custom)]


def worst_damage(graph: Graph, field: Field) -> Damage | None:
    """Returns the worst that a checkpointer does to any part of a field, or None if it survives."""
    if not graph.saved or field.storage not in (Storage.SAVED, Storage.TRANSIENT):
        return None
    order = list(LossKind)
    return min(_damages(graph, field), key=lambda damage: order.index(damage.loss.kind), default=None)


def _damages(graph: Graph, field: Field) -> Iterator[Damage]:
    parts = list(parts_of(graph, field))
    # A field that names one of the project's classes may convert what it is given.
    classes = [schema for part in parts if (schema := graph.class_of(part.type))]
    is_loose = bool(parts) and all(schema.kind is SchemaKind.TYPED_DICT for schema in classes)
    writes = graph.writes_to(field.name) if is_loose else ()
    written = [write.value.live for _, write in writes if write.value.live]
    by_serializer = {
        (each.serializer, each.allowed_classes): each for each in reversed(known_checkpointers(graph))
    }
    for checkpointer in reversed(by_serializer.values()):
        for part in parts:
            for shape in (*shapes_of(graph, part.type), *_unlisted(graph, part, checkpointer)):
                if loss := graph.framework.saving.loss(checkpointer.serializer, shape, part.holder):
                    yield Damage(part, loss, checkpointer)
        for live in written:
            if loss := graph.framework.saving.loss(checkpointer.serializer, live.shape, parts[0].holder):
                yield Damage(parts[0], loss, checkpointer, live)


def _unlisted(graph: Graph, part: Part, checkpointer: Checkpointer) -> list[Shape]:
    schema, allowed = graph.class_of(part.type), checkpointer.allowed_classes
    is_rebuilt = schema is not None and schema.kind not in (SchemaKind.TYPED_DICT, SchemaKind.PLAIN)
    return (
        [Shape.UNLISTED_CLASS]
        if schema and is_rebuilt and allowed is not None and schema.name not in allowed
        else []
    )


def evidence(checkpointer: Checkpointer) -> list[Related]:
    """Points at the checkpointer that shows a graph to be saved."""
    return note_at(checkpointer.location, f"the graph is saved by {checkpointer.name}")


def path_to(field: Field, part: Part) -> str:
    """Spells the way from a field to a part of it, as in `order.receipt`."""
    return ".".join(each.name for each in (field, *part.members))


def way_to(part: Part) -> list[Related]:
    """Points at each nested field on the way to a part."""
    notes = [note_at(each.location, f"{each.owner}.{each.name} is {each.type}") for each in part.members]
    return list(chain(*notes))
