"""Finds objects that no serializer takes, by how they are made, for fields whose type says nothing."""

from statepin.analysis.dataflow.symbolic import FieldValue
from statepin.analysis.resolve.values import (
    Call,
    Collection,
    Function,
    Instance,
    Mapping,
    Value,
    alternatives,
)
from statepin.analysis.schemas.classes import SchemaReader
from statepin.model.behaviour import LiveObject
from statepin.model.framework import Framework
from statepin.model.saving import Shape
from statepin.model.shapes import foreign_shape, is_plain_object

_DEEPEST = 3
_OPENERS = ("builtins.open", "sqlite3.connect", "psycopg.connect", "sqlalchemy.create_engine")


def live_object_in(
    schemas: SchemaReader, framework: Framework, value: Value, depth: int = _DEEPEST
) -> LiveObject | None:
    """Returns the first such object in a value. It follows no call that hasn't been followed already."""
    for option in alternatives(value) if depth else ():
        inner = (live_object_in(schemas, framework, each, depth - 1) for each in _contents(option))
        if found := _as_live_object(schemas, framework, option) or next(filter(None, inner), None):
            return found
    return None


def _contents(value: Value) -> list[Value]:
    """Only of a display or a field's last addition, since what is put in later may be converted later too."""
    if isinstance(value, FieldValue):
        return [item.value for item in value.added[-1:] if not item.unpacked]
    if isinstance(value, Collection) and not value.reordered:
        return [item.value for item in value.items if not item.unpacked]
    if isinstance(value, Mapping) and all(entry.site.end <= value.site.end for entry in value.entries):
        return [entry.value for entry in value.entries if entry.key and entry.value]
    return []


def _as_live_object(schemas: SchemaReader, framework: Framework, value: Value) -> LiveObject | None:
    if isinstance(value, Function):
        return LiveObject(value.definition.name, Shape.CALLABLE, value.site.location)
    if isinstance(value, Instance) and value.call:
        schema = schemas.read(value.of)
        if schema and is_plain_object(framework, schema) and not value.of.decorators:
            return LiveObject(schema.name, Shape.OBJECT, value.call.site.location, schema.location)
    if isinstance(value, Call | Collection):
        name = value.made_by if isinstance(value, Collection) else schemas.resolver.called_name(value)
        shape = Shape.RESOURCE if name in _OPENERS else foreign_shape(framework, name)
        if shape in (Shape.OBJECT, Shape.RESOURCE):
            return LiveObject(f"the result of {name.removeprefix('builtins.')}", shape, value.site.location)
    return None
