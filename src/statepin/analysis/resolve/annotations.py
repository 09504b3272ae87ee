"""Takes annotations apart: quotes, unions, aliases and type arguments."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from statepin.analysis.resolve.expressions import Evaluator
from statepin.analysis.resolve.scope import Context
from statepin.analysis.resolve.values import (
    Collection,
    Const,
    Located,
    Operation,
    Subscript,
    TypeAlias,
    Unknown,
    Value,
)

if TYPE_CHECKING:
    from statepin.analysis.resolve.resolver import Resolver

_DEEPEST = 12


def typing_name(resolver: Resolver, value: Value) -> str:
    """Returns `Optional` for `typing.Optional`, however it was imported, and nothing for other modules."""
    module, _, name = resolver.external_name(value).rpartition(".")
    return name if module in ("typing", "typing_extensions") else ""


def unquoted(resolver: Resolver, value: Value) -> Value:
    """Returns what an annotation is, with any quotes taken off."""
    options = resolver.options(value)
    found = options[0]
    if (
        len(options) > 1
        and len({resolver.external_name(option).rpartition(".")[2] or option for option in options}) > 1
    ):
        return Unknown("it may be several things")
    if isinstance(found, Const) and isinstance(found.value, str):
        expression = found.site and found.site.file.quoted(found.value, found.site.start)
        if expression is None or found.scope is None or not resolver.spend():
            return Unknown("the quoted annotation isn't an expression")
        inner = resolver.options(Evaluator(resolver, found.scope, Context()).value(expression))[0]
        return (
            Unknown("it is quoted twice") if isinstance(inner, Const) and inner.value is not None else inner
        )
    return found


def type_arguments(annotation: Subscript) -> list[Located]:
    """Returns what stands between an annotation's brackets."""
    key = annotation.key.value
    if isinstance(key, Collection) and key.kind == "tuple":
        return [Located(item.value, item.site) for item in key.items]
    return [annotation.key]


def union_arms(resolver: Resolver, annotation: Value) -> list[Located] | None:
    """Returns the members of a union, however it is spelled, or None for any other annotation."""
    if isinstance(annotation, Operation) and annotation.operator == "|":
        return annotation.operands
    if isinstance(annotation, Subscript):
        form = typing_name(resolver, annotation.base)
        if form == "Union":
            return type_arguments(annotation)
        if form == "Optional":
            return [annotation.key, Located(Const(None), annotation.site)]
    return None


def annotation_members(resolver: Resolver, value: Value, depth: int = _DEEPEST) -> Iterator[Value]:
    """Yields the types that an annotation allows, without the unions, aliases and qualifiers around them."""
    annotation = unquoted(resolver, value)
    inner = union_arms(resolver, annotation)
    if isinstance(annotation, TypeAlias):
        inner = [annotation.value]
    elif isinstance(annotation, Subscript) and typing_name(resolver, annotation.base) in (
        "Annotated",
        "Final",
        "ClassVar",
    ):
        inner = type_arguments(annotation)[:1]
    if inner is None:
        yield annotation
    elif depth:
        for each in inner:
            yield from annotation_members(resolver, each.value, depth - 1)
