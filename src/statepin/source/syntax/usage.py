"""Finds the names that a piece of IR uses. Comments, docstrings and locals are no part of that."""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from statepin.source.files.words import FILLING_METHODS
from statepin.source.syntax import ir


class Usage:
    """What some statements or expressions use, the functions defined in them included."""

    def __init__(self, nodes: Iterable[Any]) -> None:
        self.variables: set[str] = set()
        """Those that come from outside. For a function, its own locals are left out."""
        self.attributes: set[str] = set()
        """Those that are read or set, with the words of imports and the classes in quoted annotations."""
        self.methods: set[str] = set()
        """The attributes that are called, assigned (ending in `=`) or indexed (ending in `[`)."""
        self.assigned: set[str] = set()
        """The attributes of variables that are assigned: `Order.schema_version`."""
        self.filled: set[str] = set()
        """The variables that are appended to or given an item, each with any attributes: `steps.NODES`."""
        self.declared_global: set[str] = set()
        self.unparsed: list[ir.UnparsedDef] = []
        """The functions in it that this says nothing about."""
        self.bound: set[str] = set()
        """The variables that are given a value."""
        self.augmented: set[str] = set()
        """Those of them that are the left side of a `+=` or the like."""
        self._tests: list[ir.Expression] = []
        self._nonlocal: set[str] = set()
        self._visit(list(nodes))

    def has_any(self, names: Iterable[str]) -> bool:
        """Whether one of the names is used as a variable or as an attribute."""
        return not (self.variables.isdisjoint(names) and self.attributes.isdisjoint(names))

    @cached_property
    def tested(self) -> set[str]:
        """The variables that an `if` or a `while` looks at."""
        return Usage(self._tests).variables

    def _visit(self, waiting: list[Any]) -> None:
        while waiting:
            node = waiting.pop()
            kind = type(node)
            if kind is ir.Name:
                self.variables.add(node.name)
            elif kind is ir.Chain:
                self._chain(node, waiting)
            elif kind is ir.FunctionDef:
                self._function(node, waiting)
            elif kind is ir.ClassDef:
                self._class(node, waiting)
            elif kind is ir.Comprehension:
                inner = Usage([node.key, node.element, *node.clauses[1:], *node.clauses[0].tests])
                inner._bind(clause.target for clause in node.clauses)
                self._merge(inner)
                waiting.append(node.clauses[0].iterable)
            elif kind is ir.Argument:
                waiting.append(node.value)
            elif kind is ir.Operator or kind is ir.Display:
                waiting += node[-1]
            elif kind is tuple:
                waiting += node
            elif kind is not ir.Constant and isinstance(node, tuple):
                self._note_statement(node)
                waiting += node

    def _chain(self, chain: ir.Chain, waiting: list[Any]) -> None:
        waiting.append(chain.base)
        method = ""
        for position, step in enumerate(chain.steps):
            if type(step) is ir.AttributeStep:
                method = step.name
                self.attributes.add(method)
                continue
            waiting.append(step[1])
            if method and type(step) is ir.CallStep:
                if method in FILLING_METHODS:
                    self._fill(chain, position - 1)
                # A pattern's `compile` is far more common than a builder's.
                if method != "compile" or _dotted(chain, position) != "re.compile":
                    self.methods.add(method)
            elif method:
                self.methods.add(f"{method}[")
            method = ""

    def _function(self, function: ir.FunctionDef, waiting: list[Any]) -> None:
        inner = Usage(function.body)
        inner.bound.update(each.name for each in function.parameters)
        self._merge(inner)
        self.bound.add(function.name)
        if takes_fixtures(function):
            self.attributes.update(each.name for each in function.parameters)
        annotations = [function.returns, *(each.annotation for each in function.parameters)]
        self._note_quoted(annotations)
        waiting += [*function.decorators, *annotations, *(each.default for each in function.parameters)]

    def _class(self, cls: ir.ClassDef, waiting: list[Any]) -> None:
        """What its body binds are attributes, which hide no variable."""
        inner = Usage(cls.body)
        self.attributes |= inner.bound
        self.unparsed += inner.unparsed
        self.bound.add(cls.name)
        inner.bound.clear()
        self._merge(inner)
        waiting += [*cls.arguments, *cls.decorators]

    def _note_statement(self, node: tuple[Any, ...]) -> None:
        if type(node) is ir.Assign:
            self._bind(node.targets)
            if node.annotation:
                self._note_quoted([node.annotation])
        elif type(node) is ir.Branch:
            self._tests += [test for test, _ in node.arms if test]
        elif type(node) is ir.Augment:
            self._bind([node.target])
            if type(node.target) is ir.Name:
                self.augmented.add(node.target.name)
        elif type(node) is ir.Loop:
            self._bind([node.target])
            if node.target is None:
                self._tests.append(node.subject)
        elif type(node) is ir.Walrus or type(node) is ir.Alias:
            self.bound.add(node.name)
        elif type(node) is ir.Import:
            self.attributes.update([*node.module.split("."), node.name])
        elif type(node) is ir.Declare:
            (self.declared_global if node.kind == "global" else self._nonlocal).update(node.names)
        elif type(node) is ir.UnparsedDef:
            self.unparsed.append(node)

    def _bind(self, targets: Iterable[ir.Expression | None]) -> None:
        for target in targets:
            if isinstance(target, ir.Name):
                self.bound.add(target.name)
            elif isinstance(target, ir.Display | ir.Operator):
                self._bind(target.items if isinstance(target, ir.Display) else target.operands)
            elif isinstance(target, ir.Chain) and isinstance(last := target.steps[-1], ir.AttributeStep):
                self.methods.add(f"{last.name}=")
                self.assigned.add(_dotted(target, len(target.steps)))
            elif isinstance(target, ir.Chain):
                self._fill(target, len(target.steps) - 1)

    def _fill(self, chain: ir.Chain, length: int) -> None:
        if name := _dotted(chain, length):
            self.filled.add(name)

    def _note_quoted(self, annotations: list[ir.Expression | None]) -> None:
        for node in ir.walk(tuple(filter(None, annotations))):
            if type(node) is ir.Constant and isinstance(node.value, str):
                self.attributes.update(re.findall(r"\b_*[A-Z]\w*", node.value))

    def _merge(self, inner: "Usage") -> None:
        """Takes in an inner scope, less its locals."""
        local = inner.bound - inner.declared_global - inner._nonlocal
        self.variables |= inner.variables - local
        self.attributes |= inner.attributes
        self.methods |= inner.methods
        self.filled.update(each for each in inner.filled if each.partition(".")[0] not in local)
        self.assigned.update(each for each in inner.assigned if each.partition(".")[0] not in local)
        self.declared_global |= inner.declared_global


def takes_fixtures(function: ir.FunctionDef) -> bool:
    """Whether pytest would call a function, and so fill its parameters by their names."""
    return function.name.startswith("test") or "fixture" in map(ir.last_word, function.decorators)


def _dotted(chain: ir.Chain, length: int) -> str:
    """The start of a chain as `a.b.c`. Empty if it has a call or a subscript."""
    parts = (chain.base, *chain.steps[:length])
    names = [each.name for each in parts if isinstance(each, ir.Name | ir.AttributeStep)]
    return ".".join(names) if len(names) == len(parts) else ""
