"""Narrows the names that a test looks at, in each arm of an `if`, a conditional expression or a filter."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from statepin.analysis.resolve.scope import Context, Scope
from statepin.analysis.resolve.values import (
    Attribute,
    Call,
    Collection,
    Const,
    Either,
    Global,
    Hinted,
    Instance,
    Lazy,
    Narrowed,
    Operation,
    Parameter,
    Value,
    alternatives,
    either,
    followed_natives,
)

if TYPE_CHECKING:
    from statepin.analysis.resolve.resolver import Resolver

_DEEPEST = 6


def parts_of(test: Value) -> list[Value]:
    """Returns what a test is directly made of."""
    if type(test) is Call:
        given = test.arguments.values()
        return [test.callee.base, *given] if type(test.callee) is Attribute else given
    if operation := test if type(test) is Operation else test.operation if type(test) is Either else None:
        return [each.value for each in operation.operands]
    if type(test) is Collection:
        return [item.value for item in test.items]
    return [test.base] if type(test) is Attribute else [test.value] if type(test) is Hinted else []


def subjects_of(test: Value) -> list[Value]:
    """Lists the values whose class a test may look at. A test for None or for truth looks at none."""
    subjects: list[Value] = []
    waiting = [(test, _DEEPEST)]
    for each, depth in waiting:
        if depth and (parts := parts_of(each)):
            waiting += [(part, depth - 1) for part in parts]
            subjects += () if _is_plain(each, parts) else parts
    return subjects


def _is_plain(test: Value, parts: list[Value]) -> bool:
    if type(test) is not Operation:
        return type(test) is Either
    return test.operator == "not" or any(type(each) is Const and each.value is None for each in parts)


def builtin_called(value: Value) -> str:
    """Returns the name of the builtin that a value is the result of, as far as that shows by its name."""
    return value.callee.name if isinstance(value, Call) and isinstance(value.callee, Global) else ""


def narrowed(
    resolver: Resolver, scope: Scope, context: Context, test: Value, outcome: bool
) -> dict[str, Value]:
    """Returns the scope's names as they are in the arm where a test has this outcome."""
    # Far from any graph's input, only a plain test of a class is worth the cost.
    may_guard_input = context.events is None and (scope.runs_graphs or resolver.reading_input)
    inner = test.operands[0].value if isinstance(test, Operation) and test.operator == "not" else test
    if not (may_guard_input or isinstance(inner, Call | Operation | Attribute | Either)):
        return scope.names
    is_class_test = any(builtin_called(each) in ("isinstance", "type") for each in (inner, *parts_of(inner)))
    if not (is_class_test or may_guard_input or (context.events is None and _holds_instance(scope))):
        return scope.names
    subjects = set(subjects_of(test))
    named = [(name, value) for name, value in scope.names.items() if value in subjects] if subjects else []
    held = {name: value for name, value in named if _may_narrow(value, may_guard_input, is_class_test)}
    if not held:
        return scope.names
    resolver.narrowed.update((test, value) for value in held.values())
    narrow = {value: Narrowed(value, test, outcome) for value in held.values()}
    return scope.names | {name: narrow[value] for name, value in held.items()}


def _holds_instance(scope: Scope) -> bool:
    held = [each for value in scope.names.values() for each in value.result or (value,)]
    return any(
        each.of.bases.positional and not each.of.has_constructor for each in held if type(each) is Instance
    )


def _may_narrow(subject: Value, may_guard_input: bool, is_class_test: bool) -> bool:
    for each in alternatives(subject):
        if isinstance(each, Instance) and (is_class_test or each.of.bases.positional):
            # A state has no constructor of its own, and a graph that an object holds must stay in sight.
            return is_class_test or not (each.of.has_constructor or followed_natives(each, 1))
        if isinstance(each, Parameter | Hinted | Narrowed) and is_class_test:
            return True
    return may_guard_input and all(isinstance(each, Lazy) for each in alternatives(subject))


def widened(value: Value) -> Value:
    """Undoes the narrowing of a value, once the arms for both outcomes of its test have met again."""
    options = list(alternatives(value)) if type(value) is Either else []
    while (
        len(options) > 1 and type(one := options[-2]) is Narrowed and type(other := options[-1]) is Narrowed
    ):
        if (one.value, one.test, one.outcome) != (other.value, other.test, not other.outcome):
            break
        options[-2:] = [one.value]
        value = either(options)
    return value


@contextmanager
def within(
    resolver: Resolver, scope: Scope, context: Context, test: Value, *, outcome: bool
) -> Iterator[None]:
    """Narrows the scope's names for the length of an expression."""
    before = scope.names
    scope.names = inner = narrowed(resolver, scope, context, test, outcome)
    yield
    if inner is not before:
        scope.names = {
            name: before[name]
            if isinstance(held, Narrowed) and held.test is test and name in before
            else held
            for name, held in scope.names.items()
        }
