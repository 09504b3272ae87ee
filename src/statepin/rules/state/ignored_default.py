"""Finds field defaults that never apply."""

from collections.abc import Iterator

from statepin.model.finding import Finding, Severity
from statepin.model.graph import Graph
from statepin.model.project import Model
from statepin.model.schema import Default, Field, Schema, SchemaKind
from statepin.model.types import TypeKind
from statepin.rules.rule import Rule
from statepin.rules.state.notes import readers

_EMPTY_VALUES = {
    "int": "0",
    "float": "0.0",
    "bool": "False",
    "str": '""',
    "list": "[]",
    "tuple": "()",
    "dict": "{}",
    "set": "set()",
    "collections.abc.Sequence": "[]",
    "collections.abc.Mapping": "{}",
}


def check(model: Model) -> Iterator[Finding]:
    """Reports each default that a TypedDict or a reducer overrides."""
    for graph in model.graphs:
        for schema in graph.schemas or (graph.state,):
            for field in schema.fields:
                if field.default and field.location and field.understood:
                    yield from _check_field(graph, schema, field, field.default)


def _check_field(graph: Graph, schema: Schema, field: Field, default: Default) -> Iterator[Finding]:
    reduced = (graph.field(field.name) or field).reducer is not None
    if reduced and not graph.framework.updating.reducers_start_from_default:
        empty = _EMPTY_VALUES.get(field.type.name) if field.type.kind is TypeKind.NAMED else None
        if default.empty is not False or default.is_none:
            return
        if empty and not _given_instances(graph, schema):
            yield _finding(graph, field, default, f"a field with a reducer starts as {empty}", "")
            return
    if schema.kind is SchemaKind.TYPED_DICT:
        reading = f'read it with `.get("{field.name}", ...)`, '
        cause = "a TypedDict has no defaults, and the key starts absent"
        yield _finding(graph, field, default, cause, reading)


def _given_instances(graph: Graph, schema: Schema) -> bool:
    """An instance that is passed as the input carries its defaults in as updates."""
    return schema.kind is not SchemaKind.TYPED_DICT and any(call.instances for call in graph.invocations)


def _finding(graph: Graph, field: Field, default: Default, cause: str, alternative: str) -> Finding:
    message = f"the default of `{field.name}` never applies: {cause}"
    advice = f"{alternative}pass it in the input, or write it in the first node"
    related = tuple(readers(graph, field.name))
    return Finding(RULE.name, Severity.WARNING, field.location or default.location, message, advice, related)


RULE = Rule("ignored-default", check)
