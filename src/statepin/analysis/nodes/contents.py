"""Describes a value that a node writes to a key."""

from statepin.analysis.dataflow.echoes import echoes, without_echo
from statepin.analysis.dataflow.provenance import inputs_of, members
from statepin.analysis.dataflow.symbolic import FieldValue, slice_bounds
from statepin.analysis.nodes.bulk import bulk_in
from statepin.analysis.nodes.exact_types import exact_type, subclass_instances
from statepin.analysis.nodes.live import live_object_in
from statepin.analysis.nodes.origins import environment_variable
from statepin.analysis.nodes.records import identity_of
from statepin.analysis.nodes.value_types import type_of
from statepin.analysis.resolve.resolver import Resolver
from statepin.analysis.resolve.values import (
    Call,
    Collection,
    Const,
    Element,
    Function,
    Located,
    Mapping,
    Operation,
    Subscript,
    Value,
)
from statepin.analysis.schemas.classes import SchemaReader
from statepin.model.behaviour import Contents, Identity
from statepin.model.chat import ChatLibrary
from statepin.model.graph import Graph
from statepin.model.location import Location
from statepin.model.schema import ReducerKind
from statepin.source.syntax.source_file import Span


def contents_of(schemas: SchemaReader, graph: Graph, key: str, value: Value, site: Span) -> Contents:
    """Returns what is known of a value, leaving out what the key's reducer makes of no interest."""
    resolver, chat, field = schemas.resolver, graph.framework.chat, graph.field(key)
    kind = field.reducer.kind if field and field.reducer else None
    identity, sources = Identity.UNKNOWN, frozenset[str]()
    if kind is ReducerKind.ADDITIVE:
        identity, sources = identity_of(resolver, value, graph.id_names(key))
    is_echo = echoes(resolver, value, key)
    is_stored_as_given = kind not in (ReducerKind.MESSAGES, ReducerKind.OTHER)
    return outline_of(schemas, chat, key, Located(value, site))._replace(
        identity=identity,
        sources=sources,
        is_all_new=kind is None and not is_echo and _is_written_out(resolver, value),
        trims=kind is ReducerKind.MESSAGES and _trims(resolver, chat, value, key),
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


def outline_of(schemas: SchemaReader, chat: ChatLibrary, key: str, given: Located) -> Contents:
    """Returns what can be told of a value with no state at hand, as of one in an input."""
    resolver = schemas.resolver
    return Contents(
        exact=exact_type(schemas, chat, given.value),
        is_empty=all(_is_empty(each) for each in resolver.options(given.value)),
        variable=environment_variable(resolver, given.value),
        held=tuple(subclass_instances(schemas, "", key, given)),
    )


def _is_empty(value: Value) -> bool:
    if isinstance(value, Const):
        return value.value in (0, "") and value.value is not False
    return (isinstance(value, Collection) and not value.items) or (
        isinstance(value, Mapping) and not value.entries
    )


def _is_written_out(resolver: Resolver, value: Value) -> bool:
    return all(
        isinstance(each, Collection) and not any(item.unpacked or item.context.looping for item in each.items)
        for each in resolver.options(value)
    )


def _trims(resolver: Resolver, chat: ChatLibrary, value: Value, key: str) -> bool:
    """An edited message replaces its old self, and a request removes one, so only plain cuts count."""

    def is_own(part: Value | None) -> bool:
        found = resolver.options(part) if part else ()
        return any(
            isinstance(each, FieldValue) and each.key == key and not (each.is_part or each.added)
            for each in found
        )

    def may_edit(test: Value) -> bool:
        """Whether it rests on one of the project's functions, or on what one has made."""
        return any(
            isinstance(each, Mapping)
            or (isinstance(each, Call) and isinstance(resolver.only(each.callee), Function))
            for each in inputs_of(resolver, test, follow=False)
        )

    def is_cut(part: Value) -> bool:
        if isinstance(part, Subscript):
            return slice_bounds(part) is not None and is_own(part.base)
        if isinstance(part, Collection):
            kept = [each for item in part.items for each in resolver.options(item.value)]
            is_filtered = all(len(item.context.tests) > 1 for item in part.items)
            return (
                bool(kept)
                and is_filtered
                and not any(may_edit(item.context.tests[-1]) for item in part.items)
                and all(isinstance(each, Element) and is_own(each.of) for each in kept)
            )
        is_trimmer = chat.own_name(resolver.called_name(part)) in chat.trimmers
        return isinstance(part, Call) and is_trimmer and is_own(part.arguments.value(0, "messages"))

    return any(map(is_cut, resolver.options(value)))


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
