"""Applies operators, and decides the tests whose outcome can be told."""

from __future__ import annotations

from collections.abc import Callable
from operator import ge, gt, le, lt
from typing import TYPE_CHECKING
from zlib import crc32

from statepin.analysis.resolve import constants
from statepin.analysis.resolve.values import (
    Attribute,
    Call,
    Class,
    Collection,
    Const,
    Definition,
    Either,
    Entry,
    Function,
    Global,
    Imported,
    Instance,
    Item,
    Mapping,
    Native,
    Operation,
    Value,
    alternatives,
    either,
    followed_natives,
)
from statepin.model.location import Branches
from statepin.source.syntax.source_file import Span

if TYPE_CHECKING:
    from statepin.analysis.resolve.resolver import Resolver

_ORDERINGS: dict[str, Callable[[float, float], bool]] = {"<": lt, "<=": le, ">": gt, ">=": ge}
_TESTS = frozenset({"not", "is", "is not", "==", "!=", "in", "not in", *_ORDERINGS})
_ALWAYS_TRUE = frozenset({Class, Function, Definition})


def operate(resolver: Resolver, operation: Operation, when: Branches) -> Value:
    """Applies an operator, as far as that can be done at once. The rest waits for `result_of`."""
    values = [each.value for each in operation.operands]
    if operation.operator in ("and", "or"):
        passed_over = operation.operator == "and"
        kept = [value for value in values[:-1] if truth(resolver, value) is not passed_over]
        if operation.operator == "or":
            kept = [
                option
                for value in kept
                for option in alternatives(value)
                if truth(resolver, option) is not False
            ]
        result = either([*kept, values[-1]])
        if isinstance(result, Either):
            result.operation = operation
        return result
    if operation.operator == "|" and any(
        isinstance(value, Mapping) or followed_natives(value, 0) for value in values
    ):
        return _merged(operation, when)
    return operation


def result_of(resolver: Resolver, operation: Operation) -> Value:
    """Works an operation out in full. Returns the operation itself if its operands aren't known."""
    if operation.operator in ("+", "|"):
        options = [option for each in operation.operands for option in resolver.options(each.value)]
        if operation.operator == "|" and any(isinstance(option, Mapping) for option in options):
            return _merged(operation)
        if operation.operator == "+" and any(isinstance(option, Collection) for option in options):
            items = [Item(each.value, each.site, unpacked=True) for each in operation.operands]
            return Collection("list", items, operation.site)
    return constants.of_operation(resolver, operation) or operation


def _merged(operation: Operation, when: Branches = frozenset()) -> Mapping:
    return Mapping(
        [Entry(None, each.value, each.site, each.site, when) for each in operation.operands], operation.site
    )


def arm_for(test: Value, site: Span) -> int:
    """Numbers the arm in which a test passes. Each constant that a loop compares with has its own."""
    operands = test.operands if isinstance(test, Operation) and test.operator == "==" else []
    constants = [each.value for each in operands if isinstance(each.value, Const)]
    is_looped = len(constants) == 1 and not (constants[0].site and site.contains(constants[0].site))
    return -1 - crc32(ascii(constants[0].value).encode()) if is_looped else 0


def truth(resolver: Resolver, value: Value) -> bool | None:
    """Whether a test passes, if that can be told with no call followed and no file opened."""
    if value.result is None:
        return _truth(resolver, value)
    verdicts = {_truth(resolver, option) for option in value.result}
    return verdicts.pop() if len(verdicts) == 1 else None


def _truth(resolver: Resolver, value: Value) -> bool | None:
    if type(value) is Operation:
        return _comparison(resolver, value) if value.operator in _TESTS else None
    if type(value) is Const:
        return bool(value.value)
    if type(value) is Call:
        is_class_test = type(value.callee) is Global and value.callee.name == "isinstance"
        tested = value.arguments.value(0) if is_class_test else None
        return False if type(tested) is Const and tested.value is None else None
    if type(value) is Attribute:
        return (value.name == "TYPE_CHECKING" and isinstance(value.base, Imported)) or None
    if type(value) is Collection:
        # A list may yet be filled by a call that was deferred.
        return False if value.kind == "tuple" and not value.items else None
    return type(value) in _ALWAYS_TRUE or None


def _comparison(resolver: Resolver, test: Operation) -> bool | None:
    left, right = test.operands[0].value, test.operands[-1].value
    if test.operator == "not":
        inner = truth(resolver, left)
        return None if inner is None else not inner
    if test.operator in ("is", "is not", "==", "!="):
        is_same = same(_class_constant(resolver, left) or left, _class_constant(resolver, right) or right)
        return None if is_same is None else is_same == (test.operator in ("is", "=="))
    if test.operator in _ORDERINGS:
        numbers = [
            each.value
            for each in (left, right)
            if isinstance(each, Const) and isinstance(each.value, int | float)
        ]
        return _ORDERINGS[test.operator](*numbers) if len(numbers) == 2 else None
    if isinstance(right, Collection) and right.kind == "tuple":
        verdicts = {None if item.unpacked else same(left, item.value) for item in right.items}
        if None not in verdicts:
            return (True in verdicts) == (test.operator == "in")
    return None


def _class_constant(resolver: Resolver, value: Value) -> Value | None:
    return resolver.only(value) if isinstance(value, Attribute) and isinstance(value.base, Class) else None


def same(left: Value, right: Value) -> bool | None:
    """Whether two values are equal, if that can be told."""
    if isinstance(left, Const) and isinstance(right, Const):
        return left.value == right.value
    if isinstance(left, Class) and isinstance(right, Class):
        return left is right
    if isinstance(right, Const) and right.value is None:
        is_object = isinstance(left, Class | Function | Definition | Collection | Mapping)
        is_built = (isinstance(left, Instance) and left.call) or (isinstance(left, Native) and left.followed)
        return False if is_object or is_built else None
    return None
