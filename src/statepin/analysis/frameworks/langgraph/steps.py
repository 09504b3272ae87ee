"""Reads what a node or a router asks for in its annotations, and sorts its results by where they go."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from statepin.analysis.dataflow.provenance import members
from statepin.analysis.frameworks.adapter import Adapter
from statepin.analysis.frameworks.builders import Compiled
from statepin.analysis.frameworks.graphs import node_names
from statepin.analysis.resolve import functions
from statepin.analysis.resolve.annotations import annotation_members, type_arguments, typing_name, unquoted
from statepin.analysis.resolve.resolver import Resolver
from statepin.analysis.resolve.values import (
    Arguments,
    Call,
    Const,
    Function,
    Instance,
    Located,
    Operation,
    Partial,
    Subscript,
    Value,
)
from statepin.model.schema import Schema, SchemaKind

_STANDARD = ("builtins.", "typing", "collections.")


class Signature(NamedTuple):
    """What a function's annotations tell LangGraph."""

    view: Schema | None = None
    targets: tuple[str, ...] = ()
    """The nodes that its return annotation names."""
    known: bool = True
    """False if it may add keys that can't be seen."""
    unknown_hint: Located | None = None
    """The state's annotation, if that couldn't be followed."""
    is_literal: bool = False
    """Whether it returns one `Literal`, all of whose values are known."""
    picks_one: bool = False
    """Whether it returns a single label."""


def signature_of(adapter: Adapter, action: Value, given: Located) -> Signature:
    """Reads a function's annotations. LangGraph takes the first as one more schema."""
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
        is_runnable = isinstance(action, Partial | Operation | Compiled)
        return Signature(known=is_runnable or made_by.startswith(("langchain", "langgraph")))
    function = action.original
    evaluator, definition = functions.evaluator_for(resolver, function), function.definition
    signature = (
        _returning(resolver, evaluator.value(definition.returns)) if definition.returns else Signature()
    )
    annotation = definition.parameters[skipped].annotation if len(definition.parameters) > skipped else None
    hint = unquoted(resolver, evaluator.value(annotation)) if annotation else Const(None)
    view = None if isinstance(hint, Subscript) else adapter.schemas.read(hint)
    if view and view.kind is not SchemaKind.UNTYPED:
        return signature._replace(view=view if view.fields else None, known=view.complete)
    is_plain = isinstance(hint, Const | Subscript | Operation) or resolver.external_name(hint).startswith(
        _STANDARD
    )
    if annotation is None or is_plain or resolver.called_name(hint).startswith("typing"):
        return signature
    return signature._replace(known=False, unknown_hint=Located(hint, evaluator.site(annotation)))


def _returning(resolver: Resolver, annotation: Value) -> Signature:
    targets, hint = tuple(_literals(resolver, annotation)), unquoted(resolver, annotation)
    if isinstance(hint, Subscript) and typing_name(resolver, hint.base) == "Literal":
        return Signature(
            targets=targets, is_literal=len(targets) == len(type_arguments(hint)), picks_one=True
        )
    return Signature(
        targets=targets, picks_one=resolver.external_name(hint) in ("builtins.str", "builtins.bool")
    )


def _literals(resolver: Resolver, annotation: Value, depth: int = 3) -> Iterator[str]:
    for member in annotation_members(resolver, annotation) if depth else ():
        if isinstance(member, Subscript):
            for argument in type_arguments(member):
                if typing_name(resolver, member.base) == "Literal":
                    yield from filter(None, node_names(resolver, argument.value))
                elif resolver.external_name(member.base).endswith(".Command"):
                    yield from _literals(resolver, argument.value, depth - 1)


def is_call_of(resolver: Resolver, value: Value, name: str) -> bool:
    """Whether a value is the result of calling one of LangGraph's names."""
    called = resolver.called_name(value)
    return called.startswith("langgraph.") and called.endswith(f".{name}")


@dataclass
class Outcomes:
    """A node's results, sorted by where they go."""

    updates: list[Value] = field(default_factory=list)
    to_parent: list[Value] = field(default_factory=list)
    gotos: list[Value] = field(default_factory=list)


def outcomes(resolver: Resolver, results: Iterable[Value]) -> Outcomes:
    """Sorts a node's results into updates, updates of the parent graph, and targets."""
    found = Outcomes()
    for result in results:
        for each in members(resolver, result):
            if isinstance(each, Call) and is_call_of(resolver, each, "Command"):
                _take_command(resolver, each.arguments, found)
            elif not is_call_of(resolver, each, "Send"):
                found.updates.append(each)
            elif result not in found.gotos:
                found.gotos.append(result)
    return found


def _take_command(resolver: Resolver, arguments: Arguments, found: Outcomes) -> None:
    graph, update, goto = (arguments.value(None, name) for name in ("graph", "update", "goto"))
    is_own = graph is None or resolver.constants(graph) == [None]
    updates = found.updates if is_own else found.to_parent
    updates += filter(None, [update, *(rest.value for rest in arguments.unpacked)])
    if goto and is_own and goto not in found.gotos:
        found.gotos.append(goto)
