"""Evaluates expressions to values, and defers all that can wait."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from statepin.analysis.resolve import containers, narrowing, operators
from statepin.analysis.resolve.scope import Context, Moment, Scope, new_tuple
from statepin.analysis.resolve.values import (
    Arguments,
    Attribute,
    Call,
    Collection,
    Const,
    Element,
    Entry,
    Function,
    Global,
    Instance,
    Item,
    Located,
    Mapping,
    Native,
    Operation,
    Subscript,
    Value,
    alternatives,
    either,
    followed_natives,
    is_variable,
    note_use,
)
from statepin.source.syntax import ir
from statepin.source.syntax.source_file import Span

if TYPE_CHECKING:
    from statepin.analysis.resolve.resolver import Resolver

_ALWAYS_UNROLLED = 8
_MOST_UNROLLED = 2_000


class Evaluator:
    """Evaluates the expressions of one scope."""

    def __init__(self, resolver: Resolver, scope: Scope, context: Context) -> None:
        self.resolver = resolver
        self.scope = scope
        self.context = context
        self.returns: list[Value] = []

    def site(self, node: ir.Expression | ir.Assign | ir.Augment | ir.Loop) -> Span:
        """Returns where a node stands."""
        return new_tuple(Span, (self.scope.file, node[0], node[1]))

    def choice(self, start: int) -> str:
        """Returns the name of the choice that is made at an offset."""
        return f"{self.scope.file.path}:{start}"

    @property
    def moment(self) -> Moment | None:
        is_module = self.scope.parent is None and not self.context.callers
        return Moment(self.scope, self.scope.clock) if is_module else self.context.moment

    @property
    def now(self) -> Context:
        """The context to keep for deferred work."""
        if self.scope.parent is None and not self.context.callers:
            return self.context._replace(moment=self.moment)
        return self.context

    def located(self, node: ir.Expression) -> Located:
        """Evaluates an expression, and keeps its place."""
        site = new_tuple(Span, (self.scope.file, node[0], node[1]))
        return new_tuple(Located, (self.value(node), site, None))

    def value(self, node: ir.Expression) -> Value:
        """Evaluates an expression."""
        if type(node) is ir.Name:
            return self.lookup(node[2])
        return _EVALUATIONS[type(node)](self, node)

    def lookup(self, name: str) -> Value:
        """Returns what a name stands for here."""
        if found := self.scope.local(name):
            return found
        module, moment = self.scope.module, self.context.moment
        if module is not self.scope and module.file.declares_global(name):
            return Global(module, name)
        is_earlier = moment and moment.module is module
        found = module.as_of(name, moment.clock) if moment and is_earlier else module.names.get(name)
        return found or Global(module, name)

    def function(self, node: ir.FunctionDef) -> Function:
        """Makes a function that closes over this scope."""
        defaults = {each.name: self.value(each.default) for each in node.parameters if each.default}
        return Function(node, self.scope, self.moment, defaults)

    def arguments(self, nodes: tuple[ir.Argument, ...]) -> Arguments:
        """Evaluates the arguments of a call."""
        arguments, file = Arguments([], {}, []), self.scope.file
        for node, keyword, keyword_start in nodes:
            value, site = self.value(node), new_tuple(Span, (file, node[0], node[1]))
            if not keyword:
                if not arguments.unpacked:
                    arguments.positional.append(new_tuple(Located, (value, site, None)))
            elif keyword in ("*", "**"):
                containers.unpack_into(
                    self.resolver, arguments, Located(value, site), by_keyword=keyword == "**"
                )
            else:
                key_site = new_tuple(Span, (file, keyword_start, keyword_start + len(keyword)))
                arguments.keywords[keyword] = new_tuple(Located, (value, site, key_site))
        return arguments

    def chain(self, node: ir.Chain, length: int | None = None, *, is_statement: bool = False) -> Value:
        """Returns the value of a chain, or of its first so many steps."""
        start, end, base, steps = node
        if end != steps[-1][0]:
            # Parentheses around the whole chain are no part of any step.
            start = base[0]
        if type(base) is ir.Conditional and length is None:
            # Each arm gets its own call, with the arguments as the test has narrowed them.
            arms = node._replace(base=base.then), node._replace(base=base.otherwise)
            return self._conditional(base._replace(then=arms[0], otherwise=arms[1]))
        value, scope, head = self.value(base), self.scope, start
        name = base[2] if type(base) is ir.Name and not is_variable(scope.local(base[2])) else ""
        access: Attribute | None = None
        for step in steps[:length]:
            site = new_tuple(Span, (scope.file, start, step[0]))
            if type(step) is ir.CallStep:
                arguments = self.arguments(step[1])
                now = self.context if scope.parent else self.now
                call = Call(
                    access or value, arguments, site, now, scope, head, is_statement and step is steps[-1]
                )
                value = self.resolver.call(call, name)
                name, access = "", None
                continue
            # An attribute is read only once it is seen not to be a method that is called.
            value, access = self._attribute(access) if access else value, None
            if type(step) is ir.AttributeStep:
                name = step[1]
                head = step[0] - len(name)
                access = Attribute(value, name, site, self.context if scope.parent else self.now)
            elif type(step) is ir.IndexStep:
                value = self._subscript(Subscript(value, self.located(step[1]), site, self.now))
        return self._attribute(access) if access else value

    def iterations(self, iterable: Value, loop: ir.Loop | ir.Comprehension) -> Iterator[Value]:
        """Yields each element, with the context set for it. One stands for all, if they can't be listed."""
        matters = self.resolver.uses_tracked(self.scope, loop, or_graph_methods=True)
        options = self.resolver.options(iterable) if matters else alternatives(iterable)
        items = containers.listed(self.resolver, options[0]) if len(options) == 1 else None
        outer, site = self.context, self.site(loop)
        inside = outer._replace(loops=(*outer.loops, site))
        if items is not None and len(items) <= (_MOST_UNROLLED if matters else _ALWAYS_UNROLLED):
            for item in items:
                self.context = inside._replace(when=outer.when | item.context.when)
                yield item.value
        else:
            for option in options:
                if isinstance(option, Native):
                    option.escape(site)
            element = Element(iterable)
            self.context = inside.taking(site.key, 0, element)._replace(looping=True)
            yield element
        self.context = outer

    def unpack(self, target: ir.Expression, value: Value) -> Iterator[tuple[ir.Expression, Value]]:
        """Yields each simple target of an assignment, with its share of the value."""
        if isinstance(target, ir.Display):
            items = containers.listed(self.resolver, value)
            starred = any(isinstance(each, ir.Operator) for each in target.items)
            for position, each in enumerate(target.items):
                if starred:
                    share = containers.share_of(self.resolver, Located(value, self.site(each)), each)
                elif items is not None and len(items) == len(target.items):
                    share = items[position].value
                else:
                    share = Subscript(
                        value, Located(Const(position), self.site(each)), self.site(each), self.now
                    )
                yield from self.unpack(each.operands[0] if isinstance(each, ir.Operator) else each, share)
        else:
            yield target, value

    def _narrowed(self, test: Value, outcome: bool) -> dict[str, Value]:
        return narrowing.narrowed(self.resolver, self.scope, self.context, test, outcome)

    def _constant(self, node: ir.Constant) -> Value:
        start, end, value = node
        return Const(value, new_tuple(Span, (self.scope.file, start, end)), self.scope)

    def _display(self, node: ir.Display) -> Value:
        items = [self._item(each) for each in node.items]
        return Collection(node.kind, items, self.site(node), outlives_step=self.context.events is None)

    def _dict(self, node: ir.DictDisplay) -> Value:
        return Mapping([self._entry(*pair) for pair in node.pairs], self.site(node))

    def _walrus(self, node: ir.Walrus) -> Value:
        value = self.value(node.value)
        self.scope.bind(node.name, value)
        return value

    def _attribute(self, access: Attribute) -> Value:
        for base in alternatives(access.base):
            if not base.may_hold_native:
                continue
            if isinstance(base, Native):
                return either(self.resolver.options(access))
            if isinstance(base, Instance) and base is access.base and access.name in base.attributes:
                held = base.attributes[access.name][0]
                # Other methods may change a constant, so no branch is decided by one.
                if not all(isinstance(option, Const) for option in alternatives(held)):
                    return held
            elif isinstance(base, Instance) and base is access.base and self.resolver.constructing:
                # The constructor may be about to hide the class's value behind the instance's own.
                return self.resolver.class_value(base, access.name) or access
        return access

    def _subscript(self, access: Subscript) -> Value:
        if self.resolver.trace is not None:
            self.resolver.trace.append(access)
        note_use(access.base, access)
        if any(isinstance(base, Native | Mapping) for base in alternatives(access.base)):
            return either(containers.items_of(self.resolver, access))
        return access

    def _item(self, node: ir.Expression) -> Item:
        inner = node.operands[0] if type(node) is ir.Operator and node.operator == "star" else node
        return new_tuple(Item, (self.value(inner), self.site(node), self.context, inner is not node))

    def _entry(self, key: ir.Expression | None, node: ir.Expression) -> Entry:
        name = key and self.value(key)
        when, tests = self.context.when, self.context.tests
        return new_tuple(
            Entry, (name, self.value(node), self.site(node), self.site(key or node), when, tests)
        )

    def _operation(self, node: ir.Operator) -> Value:
        operator, site = node.operator, self.site(node)
        if operator in ("and", "or"):
            operands = self._until_decided(node)
        else:
            operands = [self.located(each) for each in node.operands]
        if operator == "last":
            return operands[-1].value
        if operator == "yield":
            self.returns += [each.value for each in operands]
        elif operator in ("in", "not in"):
            for native in followed_natives(operands[1].value, depth=1):
                native.contains(operands[0].value, site, self.context)
        elif operator in ("format", "%"):
            for native in [native for each in operands for native in followed_natives(each.value)]:
                native.escape(site)
        operation = Operation(operator, operands, site)
        if self.resolver.trace is not None:
            self.resolver.trace.append(operation)
        return operators.operate(self.resolver, operation, self.context.when)

    def _until_decided(self, node: ir.Operator) -> list[Located]:
        """The operands of an `and` or an `or` that may be reached."""
        outer = self.context
        operands: list[Located] = []
        for each in node.operands[:-1]:
            operands.append(self.located(each))
            if operators.truth(self.resolver, operands[-1].value) is (node.operator == "or"):
                break
            self.context = self.context.taking(self.choice(each.end), 0, operands[-1].value)
        else:
            operands.append(self.located(node.operands[-1]))
        self.context = outer
        return operands

    def _conditional(self, node: ir.Conditional) -> Value:
        test = self.value(node.test)
        known = operators.truth(self.resolver, test)
        if known is not None:
            return self.value(node.then if known else node.otherwise)
        outer = self.context
        arms = []
        for arm, each in enumerate((node.then, node.otherwise)):
            self.context = outer.taking(self.choice(node.test.start), arm, test)
            with narrowing.within(self.resolver, self.scope, self.context, test, outcome=arm == 0):
                arms.append(self.value(each))
        self.context = outer
        return either(arms)

    def _comprehension(self, node: ir.Comprehension) -> Value:
        scope = Scope(self.scope.file, self.scope, self.scope.name)
        scope.runs_graphs = self.scope.runs_graphs
        if self.scope.owner:
            scope.names.update(self.scope.names)
        inner = Evaluator(self.resolver, scope, self.now)
        if node.kind == "dict":
            entries = [inner._entry(node.key, node.element) for _ in inner._turns(node, node.clauses)]
            return Mapping(entries, self.site(node))
        items = [inner._item(node.element) for _ in inner._turns(node, node.clauses)]
        return Collection(node.kind, items, self.site(node))

    def _turns(self, node: ir.Comprehension, clauses: tuple[ir.Clause, ...]) -> Iterator[None]:
        if not clauses:
            yield
            return
        clause = clauses[0]
        for element in self.iterations(self.value(clause.iterable), node):
            for target, share in self.unpack(clause.target, element):
                if isinstance(target, ir.Name):
                    self.scope.bind(target.name, share)
            tests = [self.value(each) for each in clause.tests]
            verdicts = {operators.truth(self.resolver, test) for test in tests}
            if None in verdicts:
                arm = operators.arm_for(tests[0], self.site(clause.tests[0]))
                self.context = self.context.taking(self.choice(clause.tests[0].start), arm, *tests)
            for test in tests:
                self.scope.names = self._narrowed(test, True)
            if False not in verdicts and self.resolver.spend():
                yield from self._turns(node, clauses[1:])


_EVALUATIONS: dict[type, Callable[[Evaluator, Any], Value]] = {
    ir.Chain: Evaluator.chain,
    ir.Constant: Evaluator._constant,
    ir.Operator: Evaluator._operation,
    ir.Display: Evaluator._display,
    ir.DictDisplay: Evaluator._dict,
    ir.Conditional: Evaluator._conditional,
    ir.Comprehension: Evaluator._comprehension,
    ir.FunctionDef: Evaluator.function,
    ir.Walrus: Evaluator._walrus,
}
