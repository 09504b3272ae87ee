"""Tells what a value is seen to be, from how it is made and with no trust in annotations."""

import re
from collections.abc import Iterator

from statepin.analysis.nodes.callees import dotted_name
from statepin.analysis.nodes.value_types import plain_type_of
from statepin.analysis.resolve import containers, mappings
from statepin.analysis.resolve.values import Call, Collection, Const, Instance, Located, Mapping, Value
from statepin.analysis.schemas.classes import SchemaReader
from statepin.model.behaviour import Held
from statepin.model.chat import ChatLibrary
from statepin.model.schema import SchemaKind
from statepin.model.types import ANY, NONE, Type, TypeKind, union

_DEEPEST = 3
_LONGEST_LITERAL = 60
_RECORDS = (SchemaKind.PYDANTIC, SchemaKind.DATACLASS)


def exact_type(schemas: SchemaReader, chat: ChatLibrary, value: Value, depth: int = _DEEPEST) -> Type:
    """Returns the union of all that a value may be, which is `Any` if some of that can't be told."""
    options = schemas.resolver.options(value) if depth else ()
    return union([_exact_one(schemas, chat, each, depth - 1) for each in options] or [ANY])


def _exact_one(schemas: SchemaReader, chat: ChatLibrary, value: Value, depth: int) -> Type:
    resolver = schemas.resolver
    match value:
        case Const(value=None):
            return NONE
        case Const(value=constant):
            is_short = len(repr(constant)) <= _LONGEST_LITERAL
            return (
                Type(TypeKind.LITERAL, repr(constant))
                if is_short
                else Type(TypeKind.NAMED, type(constant).__name__)
            )
        case Mapping():
            return Type(TypeKind.NAMED, "dict")
        case Collection(made_by=""):
            items = containers.flattened(resolver, value)
            found = (ANY if each.unpacked else exact_type(schemas, chat, each.value, depth) for each in items)
            return Type(TypeKind.NAMED, value.kind, tuple(dict.fromkeys(found)))
        case Instance(call=Call()):
            schema = schemas.read(value.of)
            is_record = schema and schema.kind in _RECORDS and schema.complete
            return (schemas.class_type(value.of) if is_record else None) or ANY
        case Call() if value.method.endswith("invoke") and re.fullmatch(
            chat.model_call, dotted_name(resolver, value.callee)
        ):
            return Type(TypeKind.NAMED, chat.reply)
    return plain_type_of(resolver, value) or ANY


def subclass_instances(
    schemas: SchemaReader, holder: str, member: str, given: Located, depth: int = _DEEPEST + 1
) -> Iterator[Held]:
    """Yields the instances of subclasses in a field's value, and in the fields of the objects in it."""
    resolver = schemas.resolver
    for option in resolver.options(given.value) if depth else ():
        if isinstance(option, Collection | Mapping):
            parts = (
                containers.flattened(resolver, option)
                if isinstance(option, Collection)
                else mappings.in_force(resolver, option)
            )
            for part in parts:
                if part.value:
                    yield from subclass_instances(
                        schemas, holder, member, Located(part.value, part.site), depth - 1
                    )
        elif isinstance(option, Instance) and (schema := schemas.read(option.of)) and schema.kind in _RECORDS:
            if schema.ancestors:
                yield Held(holder, member, schema, (option.call or given).site.location)
            for name, inner in option.call.arguments.keywords.items() if option.call else ():
                yield from subclass_instances(schemas, schema.key, name, inner, depth - 1)
