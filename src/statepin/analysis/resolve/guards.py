"""Judges whether an instance can pass a test, as a type checker would, and says when that can't be told."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import replace
from itertools import product
from typing import TYPE_CHECKING

from statepin.analysis.resolve import containers, functions, objects, operators
from statepin.analysis.resolve.annotations import typing_name, unquoted
from statepin.analysis.resolve.narrowing import builtin_called, parts_of, subjects_of
from statepin.analysis.resolve.values import (
    Arguments,
    Attribute,
    Call,
    Class,
    Const,
    Either,
    External,
    Function,
    Hinted,
    Instance,
    Lazy,
    Narrowed,
    Operation,
    Partial,
    Subscript,
    Unknown,
    Value,
    alternatives,
)
from statepin.source.syntax import ir

if TYPE_CHECKING:
    from statepin.analysis.resolve.resolver import Resolver

Verdicts = frozenset[bool | None]
"""The outcomes that a test may have. None is one that depends on the class, in a way that isn't known."""

_EITHER_WAY: Verdicts = frozenset({True, False})
_DOUBT: Verdicts = frozenset({None})
_CLASS_TESTS = ("isinstance", "issubclass", "type", "hasattr", "__class__")
_DEEPEST = 8


def narrowed_options(resolver: Resolver, narrowed: Narrowed) -> Iterator[Value]:
    """Yields what a value may be, less the instances that a test has ruled out."""
    options = resolver.options(narrowed.value)
    for option in options:
        if isinstance(option, Lazy) and len(alternatives(option)) > 1:
            # Worked out again, the term would bring back the classes that were ruled out.
            term = copy(option)
            term.result = (term,)
            yield term
        elif isinstance(option, Instance):
            verdicts = _Judge(resolver, narrowed.value, option).verdicts(narrowed.test)
            if narrowed.outcome in verdicts:
                yield option
            elif None in verdicts:
                yield replace(option, is_doubtful=True) if objects.is_record(resolver, option.of) else option
        else:
            yield option
    if any(isinstance(each, Lazy | Unknown) for each in options):
        shown = _classes_shown(resolver, narrowed.value, narrowed.test, narrowed.outcome)
        yield from (objects.abstract_instance(each) for each in shown if objects.is_record(resolver, each))


def may_be_kept_out(resolver: Resolver, instance: Instance, tests: Iterable[Value]) -> bool:
    """Whether an instance may not get past these tests, as one that narrowed no name looks at its class."""
    for test in tests:
        subjects = [*subjects_of(test)]
        if any((test, each) in resolver.narrowed and instance in resolver.options(each) for each in subjects):
            continue
        for subject in subjects:
            options = alternatives(subject) if isinstance(subject, Call) else resolver.options(subject)
            if instance in options and _Judge(resolver, subject, instance).sees_class(test):
                return True
    return instance.is_doubtful


def is_tested(value: Value, tests: Iterable[Value]) -> bool:
    """Whether one of the tests may look at a value's class."""
    if isinstance(value, Hinted):
        return is_tested(value.value, tests)
    return isinstance(value, Narrowed) or any(value in subjects_of(test) for test in tests)


def _classes_shown(resolver: Resolver, subject: Value, test: Value, outcome: bool) -> list[Class]:
    """The classes that a value is known to be one of, where a test has had this outcome."""
    if isinstance(test, Operation) and test.operator == "not":
        return _classes_shown(resolver, subject, test.operands[0].value, not outcome)
    if outcome and isinstance(test, Call) and test.arguments.value(0) is subject and not test.is_statement:
        return [
            each for each in _classes_in(resolver, _tested_for(resolver, test)) if isinstance(each, Class)
        ]
    return []


def _tested_for(resolver: Resolver, test: Call) -> Value | None:
    """The classes in a call of `isinstance`, or in the `TypeGuard` that a function returns."""
    if builtin_called(test) == "isinstance":
        return test.arguments.value(1)
    callee = resolver.only(test.callee)
    function = callee.callee if isinstance(callee, Partial) else callee
    if isinstance(function, Function) and function.definition.returns:
        returns = unquoted(
            resolver, functions.evaluator_for(resolver, function).value(function.definition.returns)
        )
        if isinstance(returns, Subscript) and typing_name(resolver, returns.base) in ("TypeGuard", "TypeIs"):
            return unquoted(resolver, returns.key.value)
    return None


def _classes_in(resolver: Resolver, given: Value | None, depth: int = _DEEPEST) -> Iterator[Value]:
    """The members of a tuple, a set or a union, or else the value itself."""
    for option in resolver.options(given) if given and depth else ():
        inner = [each.value for each in containers.listed(resolver, option) or ()]
        if isinstance(option, Operation) and option.operator == "|":
            inner = parts_of(option)
        if not inner:
            yield option
        for each in inner:
            yield from _classes_in(resolver, each, depth - 1)


class _Judge:
    """Evaluates tests, with one instance in place of the value that they were made on."""

    def __init__(self, resolver: Resolver, subject: Value, instance: Instance) -> None:
        self._resolver = resolver
        self._subjects = (subject, instance)
        self._instance = instance
        self._classes = objects.own_classes(resolver, instance.of)

    def verdicts(self, test: Value, depth: int = _DEEPEST) -> Verdicts:
        if test in self._subjects:
            return frozenset({True})
        if (known := operators.truth(self._resolver, test)) is not None:
            return frozenset({known})
        if isinstance(test, Either) and test.operation:
            return self._combined(test.operation, depth)
        if isinstance(test, Hinted):
            return self.verdicts(test.value, depth)
        if isinstance(test, Operation) and test.operator == "not":
            inner = self.verdicts(test.operands[0].value, depth)
            return frozenset(None if each is None else not each for each in inner)
        if not self._has_subject(test):
            return _EITHER_WAY
        if isinstance(test, Call) and depth and (found := self._call(test, depth - 1)):
            return found
        if (known := self._constant(test)) is not None:
            return frozenset({known})
        return _DOUBT if self.sees_class(test) else _EITHER_WAY

    def sees_class(self, test: Value, depth: int = _DEEPEST) -> bool:
        """Whether a test looks at more of the instance than the fields that it inherits."""
        if test in self._subjects:
            return True
        if isinstance(test, Attribute) and test.base in self._subjects:
            return not self._inherits_field(test.name)
        return depth > 0 and any(self.sees_class(each, depth - 1) for each in parts_of(test))

    def _inherits_field(self, name: str) -> bool:
        owners = [each for each in self._classes if name in self._members(each)]
        declared = owners[0].declarations.get(name) if len(owners) == 1 else None
        return bool(declared and declared.annotation) and owners[0] is not self._instance.of

    def _members(self, cls: Class) -> set[str]:
        return {*objects.body_of(self._resolver, cls).names, *cls.declarations}

    def _has_subject(self, test: Value, depth: int = _DEEPEST) -> bool:
        return test in self._subjects or (
            depth > 0 and any(self._has_subject(each, depth - 1) for each in parts_of(test))
        )

    def _combined(self, operation: Operation, depth: int) -> Verdicts:
        deciding = operation.operator == "or"
        result: Verdicts = frozenset({not deciding})
        for each in operation.operands:
            pairs = product(result, self.verdicts(each.value, depth))
            result = frozenset(
                deciding if deciding in pair else None if None in pair else not deciding for pair in pairs
            )
        return result

    def _call(self, call: Call, depth: int) -> Verdicts | None:
        resolver, builtin = self._resolver, builtin_called(call)
        first = self._substituted(call.arguments.value(0))
        if builtin == "hasattr" and first is self._instance:
            name = resolver.string(call.arguments.value(1))
            return frozenset({any(name in self._members(each) for each in self._classes)}) if name else _DOUBT
        if builtin == "issubclass" and first is self._instance.of:
            return self._is_one_of(call.arguments.value(1))
        if first is self._instance and not call.is_statement and (classes := _tested_for(resolver, call)):
            return self._is_one_of(classes)
        callee, given = self._substituted(call.callee), call.arguments
        earlier = callee.arguments.positional if isinstance(callee, Partial) else []
        function = callee.callee if isinstance(callee, Partial) else callee
        if not isinstance(function, Function):
            return _EITHER_WAY if call.is_statement else None
        if call.is_statement:
            return _DOUBT if _may_refuse_a_class(function) else _EITHER_WAY
        positional = [
            each._replace(value=self._instance) if each.value in self._subjects else each
            for each in given.positional
        ]
        arguments = Arguments([*earlier, *positional], given.keywords, given.unpacked)
        result = functions.run(resolver, function, arguments, call.context._replace(events=None))
        # Which of several returns is taken, or what code that wasn't followed makes of it, isn't known.
        is_lost = (isinstance(result, Either) and not result.operation) or isinstance(result, Unknown)
        return _DOUBT if is_lost else self.verdicts(result, depth)

    def _is_one_of(self, classes: Value | None) -> Verdicts:
        options = list(_classes_in(self._resolver, classes))
        if any(each in self._classes for each in options):
            return frozenset({True})
        order = objects.resolution_order(self._resolver, self._instance.of)
        if any(
            isinstance(each, External) and each.name in map(self._resolver.external_name, order)
            for each in options
        ):
            return frozenset({True})
        is_closed = all(isinstance(each, Class) or self._is_builtin(each) for each in options)
        return frozenset({False}) if is_closed else _DOUBT

    def _is_builtin(self, cls: Value) -> bool:
        """One that the instance can't inherit from unseen."""
        is_record = objects.is_record(self._resolver, self._instance.of)
        return is_record and isinstance(cls, External) and cls.name.startswith(("builtins.", "collections."))

    def _constant(self, test: Value) -> bool | None:
        """The outcome of a comparison of classes or of constants, or the truth of a constant."""
        if not isinstance(test, Operation):
            value = self._substituted(test)
            return bool(value.value) if isinstance(value, Const) else None
        if len(test.operands) != 2:
            return None
        left, right = (self._substituted(each.value) for each in test.operands)
        if left is self._instance and isinstance(right, Const) and right.value is None:
            return test.operator in ("is not", "!=")
        if test.operator not in ("is", "==", "in", "is not", "!=", "not in") or not (left and right):
            return None
        others = _classes_in(self._resolver, right) if test.operator.endswith("in") else [right]
        matches = {operators.same(left, each) for each in others}
        return None if None in matches else (True in matches) == (test.operator in ("is", "==", "in"))

    def _substituted(self, value: Value | None) -> Value | None:
        """The one thing that a part of a test is, for this instance."""
        resolver = self._resolver
        if value is None or value in self._subjects:
            return value and self._instance
        if isinstance(value, Call) and builtin_called(value) == "type":
            return self._instance.of if value.arguments.value(0) in self._subjects else None
        if isinstance(value, Attribute) and self._has_subject(value):
            base = self._substituted(value.base)
            if base is self._instance and not objects.is_record(resolver, self._instance.of):
                # Other code may change such an object's attributes.
                return self._instance.of if value.name == "__class__" else None
            return base and resolver.only(resolver.attribute(base, value.name, value.site))
        return None if self._has_subject(value) else resolver.only(value)


def _may_refuse_a_class(function: Function) -> bool:
    """Whether a function that is called for its effect may raise for some classes, and not for others."""
    nodes = ir.walk(function.definition.body)
    raises = any(
        isinstance(each, ir.Assert) or (isinstance(each, ir.Leave) and each.kind.endswith("raise"))
        for each in nodes
    )
    return raises and function.scope.file.uses(function.definition, _CLASS_TESTS)
