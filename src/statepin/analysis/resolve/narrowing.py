"""Narrows a value by a test of its class, in each arm of an `if` or a conditional expression."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from statepin.analysis.resolve.scope import Scope
from statepin.analysis.resolve.values import (
    Call,
    Global,
    Hinted,
    Instance,
    Narrowed,
    Operation,
    Parameter,
    Value,
    alternatives,
)


class ClassTest(NamedTuple):
    """A test of whether a value is an instance of some classes."""

    subject: Value
    classes: Value
    exact: bool
    passes: bool
    """Whether the test is true for an instance of the classes."""


def class_test(test: Value) -> ClassTest | None:
    """Reads `isinstance(x, C)` and `type(x) is C`, and their negations."""
    if isinstance(test, Operation) and test.operator == "not":
        inner = class_test(test.operands[0].value)
        return inner._replace(passes=not inner.passes) if inner else None
    if isinstance(test, Operation) and test.operator in ("is", "is not", "==", "!="):
        given = _arguments_of(test.operands[0].value, "type")
        passes = test.operator in ("is", "==")
        return ClassTest(given[0], test.operands[1].value, True, passes) if len(given) == 1 else None
    given = _arguments_of(test, "isinstance")
    return ClassTest(given[0], given[1], False, True) if len(given) == 2 else None


def _arguments_of(value: Value, builtin: str) -> list[Value]:
    is_builtin = isinstance(value, Call) and isinstance(value.callee, Global) and value.callee.name == builtin
    return value.arguments.values() if isinstance(value, Call) and is_builtin else []


def narrowed(names: dict[str, Value], test: ClassTest, outcome: bool) -> dict[str, Value]:
    """The names, in the arm where the test has this outcome. Only instances are narrowed."""
    if not any(
        isinstance(each, Instance | Parameter | Hinted | Narrowed) for each in alternatives(test.subject)
    ):
        return names
    value = Narrowed(test.subject, test.classes, test.exact, outcome == test.passes)
    return {name: value if held is test.subject else held for name, held in names.items()}


@contextmanager
def within(scope: Scope, test: ClassTest | None, *, outcome: bool) -> Iterator[None]:
    """Narrows the scope's names for the length of an expression."""
    before = scope.names
    scope.names = inner = narrowed(before, test, outcome) if test else before
    yield
    if test and inner is not before:
        scope.names = {
            name: before[name]
            if isinstance(held, Narrowed) and held.value is test.subject and name in before
            else held
            for name, held in scope.names.items()
        }
