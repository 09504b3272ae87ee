"""Runs statements in order. After a branch, a name is whatever any arm left in it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, TypeGuard

from statepin.analysis.resolve import assignment, mappings, narrowing, operators, registries
from statepin.analysis.resolve.expressions import Evaluator
from statepin.analysis.resolve.scope import Context, Scope, new_tuple
from statepin.analysis.resolve.values import (
    Arguments,
    Attribute,
    Call,
    Class,
    Collection,
    Const,
    Declaration,
    Definition,
    Element,
    Entered,
    Entry,
    Exit,
    External,
    Hinted,
    Imported,
    Item,
    Lazy,
    Located,
    Mapping,
    Native,
    Operation,
    Parameter,
    TypeAlias,
    Unknown,
    Value,
    alternatives,
    either,
    followed_natives,
)
from statepin.source.syntax import ir
from statepin.source.syntax.source_file import Span

_ArmEnd = tuple[dict[str, Value], Context]
_ANYWHERE = Context()
_ALWAYS = Const(True)
_MOST_TESTS = 8
_MOST_GUARDS = 48


class Frame(Evaluator):
    """Runs the statements of a module, a class body or one call of a function."""

    _outer_names: dict[str, Scope] | None = None
    _jumps: list[dict[str, Value]] | None = None
    _left_behind: dict[str, Value] | None = None

    def run(self, body: Iterable[ir.Statement]) -> bool:
        """Runs the statements, and says whether their end can be reached."""
        reached = self._block(body)
        if self._left_behind:
            # A closure that an early return handed out still needs its arm's names.
            self.scope.names = self._left_behind | self.scope.names
        return reached

    def _block(self, body: Iterable[ir.Statement]) -> bool:
        for each in body:
            if not self.resolver.spend() or _EXECUTIONS[type(each)](self, each) is False:
                return False
        return True

    def _function(self, node: ir.UnparsedDef | ir.FunctionDef) -> None:
        function = self.function(node) if isinstance(node, ir.FunctionDef) else None
        definition = Definition(node, self.scope, self.moment, function)
        if node.decorators and self.scope.parent is None:
            words = [each if isinstance(each, str) else ir.first_word(each) for each in node.decorators]
            self.resolver.decorated += [(self.lookup(word), definition) for word in words]
        self._define(node.name, definition)

    def _alias(self, node: ir.Alias) -> None:
        self._bind(node.name, TypeAlias(node.name, self._generic(node.type_parameters).located(node.value)))

    def _delete(self, node: ir.Delete) -> None:
        self._store(node.target, None, self.site(node.target))

    def _class(self, node: ir.ClassDef) -> None:
        decorators = [self.located(each) for each in node.decorators]
        bases = self._generic(node.type_parameters).arguments(node.arguments)
        cls = Class(node, self.scope, bases, [each.value for each in decorators], self.moment)
        self._define(node.name, cls)
        # A decorator is taken to give the class back, but it may declare a graph on the way.
        for written, (decorator, site, _) in zip(node.decorators, decorators, strict=True):
            call = Call(decorator, Arguments([Located(cls, cls.site)]), site, self.now, self.scope)
            if self.scope.file.path == self.resolver.main:
                self.resolver.call(call, ir.last_word(written))
            if self.scope.parent is None:
                self.resolver.decorated.append((self.lookup(ir.first_word(written)), call))

    def _generic(self, type_parameters: tuple[str, ...]) -> Evaluator:
        if not type_parameters:
            return self
        scope = Scope(self.scope.file, self.scope, self.scope.name)
        scope.names.update(dict.fromkeys(type_parameters, External("typing.Any")))
        return Evaluator(self.resolver, scope, self.now)

    def _define(self, name: str, value: Definition | Class) -> None:
        self._bind(name, value)
        if self.scope.file.path == self.resolver.main:
            self.resolver.definitions.append(value)

    def _bind(self, name: str, value: Value) -> None:
        outer = self._outer_names.get(name) if self._outer_names else None
        if outer is None:
            self.scope.bind(name, value)
        else:
            outer.bind(name, either([outer.names[name], value]) if name in outer.names else value)

    def _declare(self, node: ir.Declare) -> None:
        self._outer_names = self._outer_names or {}
        for name in node.names:
            scope = self.scope.parent
            while scope and scope.parent and (node.kind == "global" or name not in scope.names):
                scope = scope.parent
            if scope:
                self._outer_names[name] = scope

    def _import(self, node: ir.Import) -> None:
        file, (module, name, alias) = self.scope.file, node
        if name == "*":
            self.scope.module.stars.append(Imported(file.path, module))
        elif name:
            site = new_tuple(Span, (file, 0, 0))
            self._bind(alias or name, Attribute(Imported(file.path, module), name, site, _ANYWHERE))
        else:
            module = module if alias else module.partition(".")[0]
            self._bind(alias or module, Imported(file.path, module))

    def _assign(self, node: ir.Assign) -> None:
        _, _, targets, expression, annotation, block = node
        if expression and block:
            self._enter(node, self.located(expression), block)
        elif expression and not targets:
            value = (
                self.chain(expression, is_statement=True)
                if type(expression) is ir.Chain
                else self.value(expression)
            )
            if type(value) is Call:
                self.resolver.run_for_effect(value)
                if self.scope.runs_graphs and not value.method:
                    # It may be a check that raises.
                    self._narrow(value)
        elif expression and not annotation and self._is_local(targets):
            self._bind(targets[0].name, self.value(expression))
        else:
            self._assign_any(node)

    def _enter(self, node: ir.Assign, manager: Located, block: ir.Block) -> None:
        self.resolver.managers.append(Entered(manager.value, manager.site, block, self.context))
        if type(manager.value) is Call and not node.targets:
            self.resolver.run_for_effect(manager.value)
        for target in node.targets:
            for each, share in self.unpack(target, manager.value):
                self._store(each, share, manager.site)

    def _method_calls(self, node: ir.MethodCalls) -> bool:
        """Most files that import a graph only run it, and so never need the calls that wire it up."""
        resolver, context = self.resolver, self.now
        is_imported = self.scope.file.path != resolver.main and not context.specialised_at
        may_wait = (
            is_imported and context.events is None and node.methods <= resolver.frameworks.graph_methods
        )
        if may_wait and isinstance(receiver := resolver.only(self.lookup(node.receiver)), Native):
            later = Scope(self.scope.file, self.scope, self.scope.name)
            later.names = dict(self.scope.names)
            if receiver.defer(node.methods, context, partial(Frame(resolver, later, context).run, node.body)):
                return True
        return self._block(node.body)

    def _is_local(self, targets: tuple[ir.Expression, ...]) -> TypeGuard[tuple[ir.Name]]:
        is_name = len(targets) == 1 and type(targets[0]) is ir.Name
        return is_name and self.scope.parent is not None and self.scope.owner is None

    def _assign_any(self, node: ir.Assign) -> None:
        given = node.value and self.located(node.value)
        annotation = node.annotation and self.located(node.annotation)
        for target in node.targets:
            if self.scope.owner and isinstance(target, ir.Name):
                earlier = self.scope.owner.declarations.get(
                    target.name, Declaration(self.site(target), None, None)
                )
                declaration = Declaration(
                    self.site(target), annotation or earlier.annotation, given or earlier.value
                )
                self.scope.owner.declarations[target.name] = declaration
            if given is None:
                continue
            if annotation and isinstance(given.value, Collection | Mapping):
                self.resolver.declare_items(given.value, annotation)
            if isinstance(given.value, Mapping):
                given.value.annotation = given.value.annotation or annotation
            is_hinted = annotation is not None and isinstance(given.value, Lazy) and not self.scope.owner
            value = Hinted(given.value, annotation) if annotation and is_hinted else given.value
            for each, share in self.unpack(target, value):
                if self.scope.parent is None and isinstance(each, ir.Name):
                    registries.watch(self.resolver, self.scope, each.name, share)
                self._store(each, share, given.site)

    def _augment(self, node: ir.Augment) -> None:
        current, change = self.located(node.target), self.located(node.value)
        held = current.value
        if isinstance(held, Collection) and held.kind != "tuple" and node.operator in ("+", "|"):
            held.items.append(Item(change.value, change.site, self.context, unpacked=True))
        elif isinstance(held, Mapping) and node.operator == "|":
            held.entries.append(Entry(None, change.value, change.site, change.site, self.context.when))
        else:
            if isinstance(node.target, ir.Name):
                for native in (each for each in alternatives(held) if isinstance(each, Native)):
                    native.augmented(change, self.site(node), self.context)
            result = operators.operate(
                self.resolver,
                Operation(node.operator, [current, change], self.site(node), in_place=True),
                self.context.when,
            )
            self._store(node.target, result, self.site(node))

    def _store(self, target: ir.Expression, value: Value | None, site: Span) -> None:
        if isinstance(target, ir.Name) and value:
            self._bind(target.name, value)
        elif isinstance(target, ir.Chain) and not isinstance(last := target.steps[-1], ir.CallStep):
            base = self.chain(target, len(target.steps) - 1)
            is_item = isinstance(last, ir.IndexStep)
            key = self.value(last.key) if isinstance(last, ir.IndexStep) else Const(last.name)
            entry = Entry(key, value, site, self.site(target), self.context.when, self.context.tests)
            assignment.store(self.resolver, base, entry, self.now, self.scope, is_item=is_item)

    def _leave(self, node: ir.Leave) -> bool:
        result = None
        if node.kind == "return":
            result = self.located(node.value) if node.value else None
            value = result.value if result else Const(None)
            self.returns.append(value)
            if isinstance(node.value, ir.Name | ir.Conditional):
                for native in followed_natives(value, depth=0):
                    native.returned(self.site(node.value), self.context)
            self._left_behind = (self._left_behind or {}) | self.scope.names
        elif node.kind in ("break", "continue") and self._jumps is not None:
            self._jumps.append(dict(self.scope.names))
        if self.context.events is not None:
            self.context.events.append(Exit(node.kind, self.context, result))
        return False

    def _arm(self, names: dict[str, Value], context: Context, body: Iterable[ir.Statement]) -> list[_ArmEnd]:
        self._restore(names)
        self.context = context
        return [(self.scope.names, self.context)] if self._block(body) else []

    def _restore(self, names: dict[str, Value]) -> None:
        """The scope gets a copy, so both these names and those that it had stay as they are."""
        scope = self.scope
        earlier, scope.names = scope.names, dict(names)
        if scope.parent is None:
            for name, value in names.items():
                if earlier.get(name) is not value:
                    scope.bind(name, value)

    def _join(self, outcomes: list[_ArmEnd], outer: Context) -> bool:
        if outcomes:
            joined = outcomes[0][0]
            for names, _ in outcomes[1:]:
                for name, value in names.items():
                    if joined.setdefault(name, value) is not value:
                        is_mapping = isinstance(value, Mapping) or isinstance(joined[name], Mapping)
                        others = (
                            [held for other, held in names.items() if other != name] if is_mapping else ()
                        )
                        joined[name] = narrowing.widened(mappings.joined(joined[name], value, others))
            self._restore(joined)
        # If only one arm goes on, the rest of the block belongs to it.
        self.context = outcomes[0][1] if len(outcomes) == 1 else outer
        tests = self.context.tests
        if len(tests) > _MOST_GUARDS and not self.context.loops:
            # After hundreds of early returns, each later read would look at every one of their tests.
            nowhere = Span(self.scope.file, 0, 0)
            earlier = Operation("other", [Located(each, nowhere) for each in tests[:-_MOST_TESTS]], nowhere)
            self.context = self.context._replace(tests=(earlier, *tests[-_MOST_TESTS:]))
        return bool(outcomes)

    def _branch(self, node: ir.Branch) -> bool:
        outer, before = self.context, self.scope.names
        outcomes: list[_ArmEnd] = []
        tests: list[Value] = []
        for arm, (test_node, body) in enumerate((*node.arms, (None, ()))):
            test: Value = _ALWAYS
            if test_node:
                self._restore(before)
                self.context = outer._replace(tests=(*outer.tests, *tests[-_MOST_TESTS:])) if tests else outer
                test = self.value(test_node)
                before = self.scope.names
            known = operators.truth(self.resolver, test)
            within = before
            if known is None:
                tests.append(test)
                within = self._narrowed(test, True)
                before = within if within is self.scope.names else self._narrowed(test, False)
            if known is not False:
                context = (
                    outer.taking(*self._way(node, arm, tests), *tests[-_MOST_TESTS:]) if tests else outer
                )
                outcomes += self._arm(within, context, body)
            if known:
                break
        return self._join(outcomes, outer)

    def _assert(self, node: ir.Assert) -> None:
        test = self.value(node.test)
        if type(test) is Call:
            self.resolver.run_for_effect(test)
        self._narrow(test)

    def _narrow(self, test: Value) -> None:
        if (names := self._narrowed(test, True)) is not self.scope.names:
            self._restore(names)

    def _way(self, node: ir.Branch, arm: int, tests: list[Value]) -> tuple[str, int]:
        """The choice and the arm. Every plain `if` on one parameter is the same choice."""
        test = tests[0]
        is_negated = isinstance(test, Operation) and test.operator == "not"
        flag = test.operands[0].value if isinstance(test, Operation) and is_negated else test
        if isinstance(flag, Parameter) and not any(each for each, _ in node.arms[1:]):
            return f"{flag.function.site.key} {flag.name}", arm ^ is_negated
        if self.context.loops and not arm and (written := node.arms[0][0]):
            return self.choice(node.start), operators.arm_for(test, self.site(written))
        return self.choice(node.start), arm

    def _try(self, node: ir.Try) -> bool:
        outer, before = self.context, dict(self.scope.names)
        own = [(self.scope.file, handler) for handler in node.handlers]
        self.context = outer._replace(handlers=(*outer.handlers, *own))
        reached = self._block(node.body)
        attempted = dict(self.scope.names)
        self.context = self.context._replace(handlers=outer.handlers)
        outcomes = self._arm(attempted, self.context, node.otherwise) if reached else []
        # A fallback for a missing package is not the program that is meant to run.
        caught = {name for handler in node.handlers for name in handler.caught}
        if not (caught and caught <= {"ImportError", "ModuleNotFoundError"} and outcomes):
            for arm, handler in enumerate(node.handlers, 1):
                context = outer.taking(self.choice(node.start), arm, *self._probed(node, handler))
                outcomes += self._arm(attempted | before, context, handler.body)
        reached = self._join(outcomes, outer)
        return self._block(node.final) and reached

    def _probed(self, node: ir.Try, handler: ir.Except) -> list[Value]:
        """Trying an attribute is a test of an object's class, which may keep it from a graph."""
        if "AttributeError" not in handler.caught or not self.scope.runs_graphs:
            return []
        site = Span(self.scope.file, handler.start, handler.end)
        used = [self.scope.local(name) for name in sorted(self.scope.file.usage(node.body).variables)]
        return [Operation("other", [Located(each, site) for each in used if each], site)]

    def _forget_constants(self, loop: ir.Loop) -> None:
        """One pass stands for all, so a counter or a tested flag isn't known to keep its first value."""
        usage = self.scope.file.usage(loop)
        for name in usage.augmented | (usage.bound & usage.tested):
            held = self.scope.names.get(name)
            if held and any(isinstance(each, Const) for each in alternatives(held)):
                self.scope.bind(name, either([held, Unknown(f"a loop changes {name}")]))

    def _loop(self, node: ir.Loop) -> None:
        outer, outer_jumps = self.context, self._jumps
        subject = test = self.value(node.subject)
        if node.target is None:
            subject = Operation("other", [Located(subject, self.site(node.subject))], self.site(node.subject))
        for element in self.iterations(subject, node):
            if isinstance(element, Element) and element.of is subject:
                self._forget_constants(node)
            unentered = self.scope.names if node.target else self._narrowed(test, False)
            may_be_skipped = [(dict(unentered), outer)] if self.context.when != outer.when else []
            if node.target is None:
                self._narrow(test)
            jumps: list[dict[str, Value]] = []
            self._jumps = jumps
            for target, share in self.unpack(node.target, element) if node.target else ():
                self._store(target, share, self.site(node.subject))
            outcomes = [(dict(self.scope.names), outer)] if self._block(node.body) else []
            self._join([*outcomes, *may_be_skipped, *[(names, outer) for names in jumps]], outer)
        self.context, self._jumps = outer, outer_jumps


_EXECUTIONS: dict[type, Callable[[Frame, Any], bool | None]] = {
    ir.Assign: Frame._assign,
    ir.Import: Frame._import,
    ir.UnparsedDef: Frame._function,
    ir.FunctionDef: Frame._function,
    ir.Branch: Frame._branch,
    ir.Assert: Frame._assert,
    ir.Leave: Frame._leave,
    ir.ClassDef: Frame._class,
    ir.Try: Frame._try,
    ir.MethodCalls: Frame._method_calls,
    ir.Loop: Frame._loop,
    ir.Augment: Frame._augment,
    ir.Alias: Frame._alias,
    ir.Delete: Frame._delete,
    ir.Declare: Frame._declare,
}
"""Each gives False if the next statement can't be reached."""
