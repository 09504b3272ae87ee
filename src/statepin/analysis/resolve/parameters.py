"""The unfilled parameters that a value is taken from."""

from collections.abc import Iterator

from statepin.analysis.resolve.resolver import Resolver
from statepin.analysis.resolve.values import Attribute, Call, Element, Parameter, Subscript, Value


def parameters_behind(resolver: Resolver, value: Value, depth: int = 4) -> Iterator[Parameter]:
    """The value itself, or what it is an attribute, an item or an element of."""
    for option in resolver.options(value) if depth else ():
        match option:
            case Parameter():
                yield option
            case Attribute(base=inner) | Subscript(base=inner) | Element(of=inner):
                yield from parameters_behind(resolver, inner, depth - 1)
            case Call(callee=Attribute(base=inner, name="get" | "items" | "values")):
                yield from parameters_behind(resolver, inner, depth - 1)
