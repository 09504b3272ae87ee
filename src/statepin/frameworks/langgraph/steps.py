"""What one node or router does: the schema that it asks for, its updates, and where it goes next."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from statepin.frameworks.common.adapter import Adapter
from statepin.frameworks.common.graphs import node_names
from statepin.frameworks.common.probes import FieldValue, StateValue
from statepin.model.graph import Edge, EdgeKind
from statepin.model.schema import Schema, SchemaKind
from statepin.resolve import calls, containers
from statepin.resolve.annotations import annotation_members, type_arguments, typing_name, unquoted
from statepin.resolve.resolver import Resolver
from statepin.resolve.values import (
    Call,
    Collection,
    Const,
    External,
    Function,
    Instance,
    Item,
    Mapping,
    Operation,
    Partial,
    Placed,
    Subscript,
    Value,
)

_STANDARD = ("builtins.", "typing", "collections.")


class Signature(NamedTuple):
    view: Schema | None = None
    targets: tuple[str, ...] = ()
    """The nodes that its return annotation names."""
    known: bool = True
    """False if it may add keys that can't be seen."""


def signature_of(adapter: Adapter, action: Value, given: Placed) -> Signature:
    """LangGraph takes a node's or a router's first annotation as one more schema."""
    resolver = adapter.resolver
    if isinstance(action, Instance):
        action = resolver.options(resolver.attribute(action, "__call__", given.site))[0]
        if not isinstance(action, Partial):
            return Signature()
    skipped = 0
    if isinstance(action, Partial) and action.is_method:
        action, skipped = action.callee, 1
    if not isinstance(action, Function):
        made_by = resolver.called_name(action) or resolver.external_name(action)
        is_runnable = made_by.startswith(("langchain", "langgraph")) or isinstance(
            action, Partial | Operation
        )
        return Signature(
            known=is_runnable or (not isinstance(action, Call | External) and hasattr(action, "builder"))
        )
    function = action.original
    evaluator, definition = calls.evaluator_for(resolver, function), function.definition
    targets = tuple(_literals(resolver, evaluator.value(definition.returns))) if definition.returns else ()
    annotation = definition.parameters[skipped].annotation if len(definition.parameters) > skipped else None
    hint = unquoted(resolver, evaluator.value(annotation)) if annotation else Const(None)
    view = None if isinstance(hint, Subscript) else adapter.schemas.read(hint)
    if view and view.kind is not SchemaKind.UNTYPED:
        return Signature(view if view.fields else None, targets, view.complete)
    is_plain = isinstance(hint, Const | Subscript | Operation) or resolver.external_name(hint).startswith(
        _STANDARD
    )
    return Signature(None, targets, is_plain or resolver.called_name(hint).startswith("typing"))


def _literals(resolver: Resolver, annotation: Value, depth: int = 3) -> Iterator[str]:
    for member in annotation_members(resolver, annotation) if depth else ():
        if isinstance(member, Subscript):
            for argument in type_arguments(member):
                if typing_name(resolver, member.base) == "Literal":
                    yield from filter(None, node_names(resolver, argument.value))
                elif resolver.external_name(member.base).endswith(".Command"):
                    yield from _literals(resolver, argument.value, depth - 1)


def is_call_of(resolver: Resolver, value: Value, name: str) -> bool:
    called = resolver.called_name(value)
    return called.startswith("langgraph.") and called.endswith(f".{name}")


def outcomes(resolver: Resolver, results: tuple[Value, ...]) -> tuple[list[tuple[Value, bool]], list[Value]]:
    """A node's updates, each with whether it goes to the parent graph, and the `goto` of each command."""
    updates: list[tuple[Value, bool]] = []
    gotos: list[Value] = []
    for result in results:
        items = containers.flattened(resolver, result) if isinstance(result, Collection) else None
        for each in (
            [option for item in items for option in resolver.options(item.value)] if items else [result]
        ):
            if isinstance(each, Call) and is_call_of(resolver, each, "Command"):
                graph, update = each.arguments.value(None, "graph"), each.arguments.value(None, "update")
                to_parent = graph is not None and resolver.constants(graph) != [None]
                updates += [
                    (given, to_parent)
                    for given in (update, *[rest.value for rest in each.arguments.unpacked])
                    if given
                ]
                gotos += [goto] if (goto := each.arguments.value(None, "goto")) and not to_parent else []
            elif is_call_of(resolver, each, "Send"):
                gotos.append(result)
            else:
                updates.append((each, False))
    return updates, list(dict.fromkeys(gotos))


def chosen_edges(
    resolver: Resolver, choice: Value, template: Edge, paths: dict[object, str] | None
) -> Iterator[Edge]:
    """The edges of a router's result or a command's `goto`. `paths` maps a router's results to nodes."""
    for option in resolver.options(choice):
        if not isinstance(option, Collection):
            yield from _edges_to(resolver, option, template, paths)
            continue
        batch: list[Edge] = []
        for item in containers.flattened(resolver, option):
            batch += _edges_of_item(resolver, item, replace(template, batch=option.site.key), paths)
        sends = Counter((edge.target, edge.when) for edge in batch if edge.kind is EdgeKind.SEND)
        yield from (
            replace(edge, repeated=edge.repeated or sends[edge.target, edge.when] > 1) for edge in batch
        )


def _edges_of_item(
    resolver: Resolver, item: Item, template: Edge, paths: dict[object, str] | None
) -> Iterator[Edge]:
    options = resolver.options(item.value)
    for arm, option in enumerate(options):
        when = template.when | item.context.when | ({(item.site.key, arm)} if len(options) > 1 else set())
        for edge in _edges_to(resolver, option, replace(template, when=when), paths):
            yield replace(edge, repeated=item.context.looping and edge.kind is EdgeKind.SEND)


def _edges_to(
    resolver: Resolver, value: Value, template: Edge, paths: dict[object, str] | None
) -> Iterator[Edge]:
    if isinstance(value, Call) and is_call_of(resolver, value, "Send"):
        forwards = frozenset(_forwarded(resolver, value.arguments.value(1, "arg")))
        names = node_names(resolver, value.arguments.value(0, "node"))
        for arm, name in enumerate(names):
            when = template.when | ({(value.site.key, arm)} if len(names) > 1 else set())
            yield replace(
                template,
                target=name,
                kind=EdgeKind.SEND,
                location=value.site.location,
                forwards=forwards,
                when=when,
            )
    elif not (isinstance(value, Const) and value.value is None and not paths):
        result = value.value if isinstance(value, Const) else node_names(resolver, value)[0]
        yield replace(
            template, target=paths.get(result) if paths else result if isinstance(result, str) else None
        )


def _forwarded(resolver: Resolver, payload: Value | None) -> Iterator[str]:
    for option in resolver.options(payload) if payload else ():
        if isinstance(option, StateValue):
            yield "*"
        for entry in containers.in_force(resolver, option) if isinstance(option, Mapping) else ():
            key = resolver.string(entry.key)
            for held in resolver.options(entry.value) if entry.value else ():
                if isinstance(held, StateValue) and entry.key is None:
                    yield "*"
                elif isinstance(held, FieldValue) and held.key == key and not held.is_part:
                    yield held.key
