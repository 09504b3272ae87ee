"""What a test of an object's class says about it in each arm of an `if`."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from statepin.resolve.values import (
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

if TYPE_CHECKING:
    pass


class ClassTest(NamedTuple):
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
