"""Follows `functools.singledispatch`, which keeps the registered classes from a function's own body."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from statepin.analysis.resolve.expressions import Evaluator
from statepin.analysis.resolve.scope import Context
from statepin.analysis.resolve.values import Arguments, Call, Function, Global, Located, Narrowed, Value
from statepin.source.syntax import ir

if TYPE_CHECKING:
    from statepin.analysis.resolve.resolver import Resolver

_POSITIONS = {"singledispatch": 0, "singledispatchmethod": 1}


def narrowed_argument(
    resolver: Resolver, function: Function, given: dict[str, Value]
) -> Iterator[tuple[str, Value]]:
    """Yields the argument that a function dispatches on, less the classes that are registered beside it."""
    for decorator in function.definition.decorators:
        position = _POSITIONS.get(ir.last_word(decorator), len(given))
        for name, value in list(given.items())[position:][:1]:
            evaluator = Evaluator(resolver, function.scope, Context(callers=("",)))
            for classes in _registered(function, position):
                arguments = Arguments([Located(value, function.site), evaluator.located(classes)])
                builtin = Global(function.scope.module, "isinstance")
                value = Narrowed(
                    value, Call(builtin, arguments, function.site, Context(), function.scope), False
                )
            yield name, value


def _registered(function: Function, position: int) -> Iterator[ir.Expression]:
    """The classes of each `@function.register`: its argument, or else the annotation of what it decorates."""
    scope, name = function.scope, function.definition.name
    for statement in scope.owner.definition.body if scope.owner else scope.file.statements:
        if isinstance(statement, ir.UnparsedDef | ir.FunctionDef) and statement.decorators:
            other = scope.file.function(statement)
            for decorator in other.decorators if other else ():
                if other and isinstance(decorator, ir.Chain) and ir.first_word(decorator) == name:
                    call = decorator.steps[-1]
                    written = [each.value for each in call.arguments] if isinstance(call, ir.CallStep) else []
                    annotations = [each.annotation for each in other.parameters[position:][:1]]
                    yield from filter(None, written or annotations)
