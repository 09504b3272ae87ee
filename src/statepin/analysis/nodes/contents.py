"""Describes a value that a node writes to a key."""

from statepin.analysis.dataflow.echoes import echoes, without_echo
from statepin.analysis.dataflow.provenance import inputs_of, members
from statepin.analysis.dataflow.symbolic import FieldValue
from statepin.analysis.nodes.bulk import bulk_in
from statepin.analysis.nodes.live import live_object_in
from statepin.analysis.nodes.records import identity_of
from statepin.analysis.nodes.value_types import type_of
from statepin.analysis.resolve.resolver import Resolver
from statepin.analysis.resolve.values import Call, Collection, Const, Operation, Value
from statepin.analysis.schemas.classes import SchemaReader
from statepin.model.behaviour import Contents
from statepin.model.chat import ChatLibrary
from statepin.model.graph import Graph
from statepin.model.location import Location
from statepin.model.schema import ReducerKind
from statepin.source.syntax.source_file import Span


def contents_of(schemas: SchemaReader, graph: Graph, key: str, value: Value, site: Span) -> Contents:
    """Returns what is known of a value, leaving out what the key's reducer makes of no interest."""
    resolver, chat, field = schemas.resolver, graph.framework.chat, graph.field(key)
    kind = field.reducer.kind if field and field.reducer else None
    contents = Contents()
    if kind is ReducerKind.ADDITIVE:
        identity, sources = identity_of(resolver, value, graph.id_names(key))
        contents = Contents(identity=identity, sources=sources)
    is_echo = echoes(resolver, value, key)
    is_stored_as_given = kind not in (ReducerKind.MESSAGES, ReducerKind.OTHER)
    return contents._replace(
        echoes=is_echo,
        without_echo=without_echo(resolver, value, key, site)
        if is_echo and kind is ReducerKind.ADDITIVE
        else None,
        removal=removal_in(resolver, chat, value) if kind else None,
        bulk=None if kind is ReducerKind.MESSAGES else bulk_in(resolver, chat, value),
        live=live_object_in(schemas, graph.framework, value) if is_stored_as_given else None,
        is_constant=isinstance(value, Const),
        is_literal_text=_is_literal_text(resolver, value, key),
        type=type_of(schemas, graph, value),
    )


def removal_in(resolver: Resolver, chat: ChatLibrary, value: Value) -> Location | None:
    """Returns where a message that asks for a removal is made, if the value is one or is a list with one."""
    for each in members(resolver, value):
        if isinstance(each, Call) and resolver.called_name(each).endswith(f".{chat.removal}"):
            return each.site.location
    return None


def _is_literal_text(resolver: Resolver, value: Value, key: str) -> bool:
    has_text = False
    for each in inputs_of(resolver, value, follow=False):
        is_sum = isinstance(each, Operation) and each.operator == "+"
        if isinstance(each, Const) and isinstance(each.value, str):
            has_text = True
        elif not (
            is_sum or isinstance(each, Collection) or (isinstance(each, FieldValue) and each.key == key)
        ):
            return False
    return has_text
