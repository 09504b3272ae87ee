"""Finds the unfilled parameters that a value depends on, whose callers would say what it is."""

from collections.abc import Iterator

from statepin.analysis.resolve.resolver import Resolver, is_plain
from statepin.analysis.resolve.values import (
    Attribute,
    Call,
    Element,
    Operation,
    Parameter,
    Subscript,
    Value,
    alternatives,
)


def parameters_behind(resolver: Resolver, value: Value, depth: int = 4) -> Iterator[Parameter]:
    """Yields the parameters that a value is, or is an attribute, an item or an element of."""
    for option in resolver.options(value) if depth else ():
        match option:
            case Parameter():
                yield option
            case Attribute(base=inner) | Subscript(base=inner) | Element(of=inner):
                yield from parameters_behind(resolver, inner, depth - 1)
            case Call(callee=Attribute(base=inner, name="get" | "items" | "values")):
                yield from parameters_behind(resolver, inner, depth - 1)


def open_parameters_in(resolver: Resolver, value: Value) -> Iterator[Parameter]:
    """Yields the open parameters that a value is taken from, is computed from, or is a call of."""
    parts = [value]
    for each in alternatives(value):
        if isinstance(each, Operation) and each.operator in ("+", "format"):
            parts += [operand.value for operand in each.operands]
        elif isinstance(each, Call) and not each.method:
            parts.append(each.callee)
    for part in filter(is_plain, parts):
        yield from (each for each in parameters_behind(resolver, part) if each.is_open)
