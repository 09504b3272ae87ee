"""Computes strings and numbers from other constants, as versions and node names often are."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable
from functools import reduce
from typing import TYPE_CHECKING, Any

from statepin.analysis.resolve.values import Call, Collection, Const, Item, Located, Operation, Value
from statepin.source.syntax.source_file import Span

if TYPE_CHECKING:
    from statepin.analysis.resolve.resolver import Resolver

_LONGEST = 1_000
_STRING_METHODS = {
    "lower", "upper", "strip", "title", "replace", "format", "removeprefix", "removesuffix", "split",
}  # fmt: skip
_ARITHMETIC: dict[str, Callable[[Any, Any], object]] = {
    "+": operator.add,
    "-": operator.sub,
    "%": operator.mod,
}
# A width in a format can ask for any amount of memory.
_WIDE_FORMAT = re.compile(r"\d{3}|\*|:[^}]*\{")


def of_operation(resolver: Resolver, operation: Operation) -> Value | None:
    """Returns the result of an operator or an f-string, if all its parts are constants."""
    if operation.operator != "format" and operation.operator not in _ARITHMETIC:
        return None
    parts = _single(resolver, operation.operands)
    if parts is None or (
        operation.operator == "%" and any(_WIDE_FORMAT.search(str(each)) for each in parts[:-1])
    ):
        return None
    if operation.operator == "format":
        return _attempt(lambda: "".join(map(str, parts)), operation.site)
    return _attempt(lambda: reduce(_ARITHMETIC[operation.operator], parts), operation.site)


def of_method(resolver: Resolver, text: str, call: Call) -> Value | None:
    """Returns the result of a string's method, if all its arguments are constants."""
    if call.method not in _STRING_METHODS or call.arguments.unpacked:
        return None
    keywords = call.arguments.keywords
    given, named = _single(resolver, call.arguments.positional), _single(resolver, list(keywords.values()))
    if given is None or named is None or (call.method == "format" and _WIDE_FORMAT.search(text)):
        return None
    return _attempt(
        lambda: getattr(text, call.method)(*given, **dict(zip(keywords, named, strict=True))), call.site
    )


def _single(resolver: Resolver, given: list[Located]) -> list[object] | None:
    """Each one's only value, if all have one."""
    found = []
    for each in given:
        known = resolver.constants(each.value)
        if known is None or len(known) != 1:
            return None
        found.append(known[0])
    return found


def _attempt(work: Callable[[], object], site: Span) -> Value | None:
    try:
        result = work()
    except (LookupError, ValueError, TypeError, AttributeError, ArithmeticError):
        return None
    if isinstance(result, list):
        return Collection("list", [Item(Const(each, site), site) for each in result], site)
    return (
        Const(result, site) if isinstance(result, str | int | float) and len(str(result)) < _LONGEST else None
    )
