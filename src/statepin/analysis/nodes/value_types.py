"""Infers the type of a value that a node writes, from how it is made or annotated."""

from collections.abc import Iterable

from statepin.analysis.dataflow.symbolic import FieldValue
from statepin.analysis.resolve import containers, mappings
from statepin.analysis.resolve.functions import evaluator_for
from statepin.analysis.resolve.resolver import Resolver
from statepin.analysis.resolve.values import (
    Call,
    Collection,
    Const,
    Function,
    Hinted,
    Instance,
    Located,
    Mapping,
    Operation,
    Partial,
    Value,
)
from statepin.analysis.schemas.classes import SchemaReader
from statepin.model.graph import Graph
from statepin.model.types import ANY, NONE, Type, TypeKind, union

_DEEPEST = 4
_TESTS = ("not", "is", "is not", "in", "not in", "==", "!=")
_OPERATOR_TYPES = {"format": "str", "text": "str", "bytes": "bytes", **dict.fromkeys(_TESTS, "bool")}
_BUILTIN_TYPES = {f"builtins.{name}": name for name in ("str", "int", "float", "bool", "bytes")}
_BUILTIN_TYPES |= {"builtins.len": "int", "builtins.repr": "str", "json.dumps": "str"}


def type_of(schemas: SchemaReader, graph: Graph, value: Value, depth: int = _DEEPEST) -> Type | None:
    """Returns the type of all that a value may be, or None if any of that isn't known."""
    options = schemas.resolver.options(value) if depth else ()
    found = [_type_of_one(schemas, graph, each, depth - 1) for each in options]
    if found and all(found):
        return union([each for each in found if each])
    annotation = _annotation_of(schemas.resolver, value)
    declared = schemas.types.read(annotation) if annotation else ANY
    return None if declared.kind in (TypeKind.ANY, TypeKind.UNKNOWN) else declared


def _annotation_of(resolver: Resolver, value: Value) -> Located | None:
    callee = resolver.only(value.callee) if isinstance(value, Call) else None
    function = callee.callee if isinstance(callee, Partial) else callee
    if isinstance(function, Function) and function.definition.returns:
        return evaluator_for(resolver, function).located(function.definition.returns)
    return value.annotation if isinstance(value, Hinted) else None


def _type_of_one(schemas: SchemaReader, graph: Graph, value: Value, depth: int) -> Type | None:
    def type_of_all(values: Iterable[Value | None]) -> Type:
        found = [each and type_of(schemas, graph, each, depth) for each in values]
        return union([each or ANY for each in found] or [ANY])

    resolver = schemas.resolver
    match value:
        case Const(value=None):
            return NONE
        case Const():
            return Type(TypeKind.NAMED, type(value.value).__name__)
        case Instance():
            return schemas.class_type(value.of)
        case Mapping(of=cls) if cls:
            return schemas.class_type(cls)
        case Mapping():
            entries = mappings.in_force(resolver, value)
            values = type_of_all(each.value if each.key else None for each in entries)
            return _generic("dict", type_of_all(each.key for each in entries), values)
        case Collection():
            items = containers.flattened(resolver, value) if value.kind != "tuple" else []
            return _generic(value.kind, type_of_all(None if each.unpacked else each.value for each in items))
        case FieldValue(is_part=False) if not value.added and (field := graph.field(value.key)):
            return field.type
    return plain_type_of(resolver, value)


def plain_type_of(resolver: Resolver, value: Value) -> Type | None:
    """Returns the type that an operator, a builtin or a library's class is sure to give."""
    name = None
    match value:
        case Operation():
            name = _OPERATOR_TYPES.get(value.operator)
        case Call():
            called = resolver.called_name(value)
            # Nothing but its capital says that a name from outside the project is a class.
            name = called if called.rpartition(".")[2][:1].isupper() else _BUILTIN_TYPES.get(called)
    return Type(TypeKind.NAMED, name) if name else None


def _generic(name: str, *arguments: Type) -> Type:
    return Type(TypeKind.NAMED, name, () if all(each == ANY for each in arguments) else arguments)
