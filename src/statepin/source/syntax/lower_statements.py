"""Lowers libcst's statements to the IR."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

import libcst as cst

from statepin.source.syntax import ir
from statepin.source.syntax.cursor import Cursor
from statepin.source.syntax.lower_expressions import ExpressionLowering, identifier, operator_of
from statepin.source.syntax.outline import Omission

Statements = Iterator[ir.Statement]

_CODE = cst.Module(body=())

_EXPECTING = ("suppress", "raises", "assertRaises", "assertRaisesRegex")


class StatementLowering(ExpressionLowering):
    """Turns statements into IR nodes. A placeholder becomes the statements of its omission."""

    def __init__(self, cursor: Cursor, placeholders: Mapping[str, Omission]) -> None:
        super().__init__(cursor)
        self._placeholders = placeholders

    def block(self, nodes: Sequence[Any]) -> tuple[ir.Statement, ...]:
        """Lowers the statements of a module or of an indented block."""
        found: list[ir.Statement] = []
        for node in nodes:
            for each in node.body if type(node) is cst.SimpleStatementLine else (node,):
                found += _LOWERINGS.get(type(each).__name__, StatementLowering._evaluated)(self, each)
        return tuple(_grouped(found))

    def _suite(self, owner: Any) -> tuple[ir.Statement, ...]:
        return () if owner is None else self.block(owner.body.body)

    def _evaluated(self, node: cst.CSTNode) -> Statements:
        for value in self.within(node):
            yield ir.Assign(value.start, value.end, (), value)

    def _assert(self, node: cst.Assert) -> Statements:
        yield ir.Assert(self.expression(node.test))
        yield from self._statements_of(node.msg)

    def _statements_of(self, *nodes: cst.BaseExpression | None) -> Statements:
        for value in map(self.expression, filter(None, nodes)):
            yield ir.Assign(value.start, value.end, (), value)

    def _expression(self, node: cst.Expr) -> Statements:
        if type(node.value) is cst.Name and node.value.value in self._placeholders:
            omission = self._placeholders[node.value.value]
            self.cursor.at = omission.end
            yield from omission.statements
        elif type(node.value) is cst.SimpleString:
            # A docstring does nothing.
            self.cursor.take(node.value.value)
        else:
            yield from self._statements_of(node.value)

    def _assign(self, node: cst.Assign) -> Statements:
        targets = tuple([self.expression(each.target) for each in node.targets])
        value = self.expression(node.value)
        yield ir.Assign(targets[0].start, value.end, targets, value)

    def _annotated(self, node: cst.AnnAssign) -> Statements:
        target, annotation = self.expression(node.target), self.annotation(node.annotation)
        value = self.optional(node.value)
        yield ir.Assign(target.start, self.cursor.at, (target,), value, annotation)

    def _augment(self, node: cst.AugAssign) -> Statements:
        target = self.expression(node.target)
        self.cursor.take("=")
        value = self.expression(node.value)
        yield ir.Augment(target.start, value.end, target, operator_of(node.operator), value)

    def _alias(self, node: cst.TypeAlias) -> Statements:
        self.cursor.take("type")
        self.cursor.take(node.name.value)
        type_parameters = self._type_parameters(node.type_parameters)
        yield ir.Alias(identifier(node.name), self.expression(node.value), type_parameters)

    def _return(self, node: cst.Return) -> Statements:
        self.cursor.take("return")
        yield ir.Leave("return", self.optional(node.value))

    def _raise(self, node: cst.Raise) -> Statements:
        yield from self._statements_of(node.exc, node.cause.item if node.cause else None)
        is_variable = isinstance(node.exc, cst.Name) and not node.exc.value.lstrip("_")[:1].isupper()
        yield ir.Leave("reraise" if node.exc is None or is_variable else "raise")

    def _leave(self, node: cst.Break | cst.Continue) -> Statements:
        yield ir.Leave(type(node).__name__.lower())

    def _delete(self, node: cst.Del) -> Statements:
        target = self.expression(node.target)
        yield from map(ir.Delete, target.items if isinstance(target, ir.Display) else [target])

    def _declare(self, node: cst.Global | cst.Nonlocal) -> Statements:
        yield ir.Declare(type(node).__name__.lower(), tuple([self._dotted(each.name) for each in node.names]))

    def _dotted(self, node: Any) -> str:
        if node is None:
            return ""
        if isinstance(node, cst.Attribute):
            return f"{self._dotted(node.value)}.{self._dotted(node.attr)}"
        self.cursor.take_word(node.value)
        return identifier(node)

    def _import(self, node: cst.Import) -> Statements:
        self.cursor.take_word("import")
        for each in node.names:
            yield ir.Import(self._dotted(each.name), "", self._dotted(each.asname and each.asname.name))

    def _import_from(self, node: cst.ImportFrom) -> Statements:
        self.cursor.take_word("from")
        for _ in node.relative:
            self.cursor.take(".")
        module = "." * len(node.relative) + self._dotted(node.module)
        if isinstance(node.names, cst.ImportStar):
            self.cursor.take("*")
            yield ir.Import(module, "*", "")
            return
        for each in node.names:
            yield ir.Import(module, self._dotted(each.name), self._dotted(each.asname and each.asname.name))
        if node.rpar:
            self.cursor.take(")")

    def _if(self, node: cst.If) -> Statements:
        start = self.cursor.take_word("if")
        arms: list[tuple[ir.Expression | None, tuple[ir.Statement, ...]]] = []
        arm: cst.If | cst.Else | None = node
        while arm is not None:
            arms.append((self.expression(arm.test) if isinstance(arm, cst.If) else None, self._suite(arm)))
            arm = arm.orelse if isinstance(arm, cst.If) else None
        yield ir.Branch(start, tuple(arms))

    def _match(self, node: cst.Match) -> Statements:
        start = self.cursor.take_word("match")
        subject = self.expression(node.subject)
        arms: list[tuple[ir.Expression | None, tuple[ir.Statement, ...]]] = []
        for case in node.cases:
            at = self.cursor.take_word("case")
            test = self._pattern_test(subject, case.pattern)
            captures = [*_captures(subject, case.pattern, at)]
            if guard := self.optional(case.guard):
                guard = ir.Operator(at, at, "last", (*captures, guard))
                test = ir.Operator(at, at, "and", (test, guard)) if test else guard
            arms.append((test, (*(ir.Assign(at, at, (), each) for each in captures), *self._suite(case))))
        yield ir.Branch(start, tuple(arms))

    def _pattern_test(self, subject: ir.Expression, pattern: cst.MatchPattern) -> ir.Expression | None:
        """The test that a pattern stands for. None if it matches anything."""
        at = self.cursor.take(_CODE.code_for_node(pattern))
        end, self.cursor = self.cursor.at, Cursor(self.cursor.text, at)
        test: ir.Expression | None = ir.Operator(at, at, "other", (subject,))
        if isinstance(pattern, cst.MatchOr):
            tests = [self._pattern_test(subject, each.pattern) for each in pattern.patterns]
            test = ir.Operator(at, at, "or", tuple(filter(None, tests))) if all(tests) else None
        elif isinstance(pattern, cst.MatchAs):
            test = self._pattern_test(subject, pattern.pattern) if pattern.pattern else None
        elif isinstance(pattern, cst.MatchSingleton | cst.MatchValue):
            operator = "is" if isinstance(pattern, cst.MatchSingleton) else "=="
            test = ir.Operator(at, at, operator, (subject, self.expression(pattern.value)))
        elif isinstance(pattern, cst.MatchClass):
            arguments = (ir.Argument(subject), ir.Argument(self.expression(pattern.cls)))
            test = ir.Chain(at, at, ir.Name(at, at, "isinstance"), (ir.CallStep(at, arguments),))
            inner = [*(each.value for each in pattern.patterns), *(each.pattern for each in pattern.kwds)]
            if not all(isinstance(each, cst.MatchAs) and not each.pattern for each in inner):
                test = ir.Operator(at, at, "and", (test, ir.Operator(at, at, "other", ())))
        self.cursor.at = end
        return test

    def _loop(self, node: cst.For | cst.While) -> Statements:
        start = self.cursor.take_word(type(node).__name__.lower())
        target = self.expression(node.target) if isinstance(node, cst.For) else None
        subject = self.expression(node.iter if isinstance(node, cst.For) else node.test)
        body = self._suite(node)
        yield ir.Loop(start, self.cursor.at, target, subject, body)
        end = self.cursor.at
        if otherwise := self._suite(node.orelse):
            yield ir.Branch(end, ((ir.Operator(end, end, "other", ()), otherwise),))

    def _try(self, node: cst.Try | cst.TryStar) -> Statements:
        start = self.cursor.take_word("try")
        body = self._suite(node)
        handlers = []
        for handler in node.handlers:
            at = self.cursor.take_word("except")
            kinds = self.optional(handler.type)
            named = (self.expression(handler.name.name),) if handler.name else ()
            end = self.cursor.at
            error = ir.Assign(start, start, named, ir.Operator(start, start, "other", ()))
            caught = _class_names(kinds) if kinds else ("BaseException",)
            handlers.append(ir.Except(at, end, caught, (error, *self._suite(handler)), start, self.cursor.at))
        otherwise = self._suite(node.orelse)
        yield ir.Try(start, body, tuple(handlers), otherwise, self._suite(node.finalbody))

    def _with(self, node: cst.With) -> Statements:
        start = self.cursor.take_word("with")
        self._open(node)
        handlers, entered = [], []
        for item in node.items:
            value = self.expression(item.item)
            targets = (self.expression(item.asname.name),) if item.asname else ()
            entered.append(ir.Assign(value.start, value.end, targets, value))
            call = value.steps[-1] if isinstance(value, ir.Chain) else None
            if isinstance(call, ir.CallStep) and ir.last_word(value) in _EXPECTING:
                caught = [name for each in call.arguments for name in _class_names(each.value)]
                handlers.append(ir.Except(value.start, value.end, tuple(caught), (), start))
        body = self._suite(node)
        block = ir.Block(self.cursor.at, self._yields(start, body), _last_result(body))
        yield from (each._replace(block=block) for each in entered)
        yield from [ir.Try(start, body, tuple(handlers), (), ())] if handlers else body

    def _yields(self, start: int, body: tuple[ir.Statement, ...]) -> bool:
        nodes = ir.walk(body) if "yield" in self.cursor.text[start : self.cursor.at] else ()
        return any(type(each) is ir.Operator and each.operator == "yield" for each in nodes)

    def _open(self, node: cst.With | cst.ClassDef) -> None:
        """Pass a statement's own parenthesis, which an expression would take for its own."""
        if isinstance(node.lpar, cst.LeftParen):
            self.cursor.take("(")

    def _type_parameters(self, node: cst.TypeParameters | None) -> tuple[str, ...]:
        if node is None:
            return ()
        self.cursor.take("[")
        for each in node.params:
            self.cursor.take_word(each.param.name.value)
            self.optional(getattr(each.param, "bound", None))
            self.optional(each.default)
        self.cursor.take("]")
        return tuple(identifier(each.param.name) for each in node.params)

    def _heading(self, node: cst.FunctionDef | cst.ClassDef, keyword: str) -> tuple[int, int, Any]:
        decorators = tuple([self.expression(each.decorator) for each in node.decorators])
        start = self.cursor.take_word(keyword)
        return decorators[0].start if decorators else start, self.cursor.take(node.name.value), decorators

    def _function(self, node: cst.FunctionDef) -> Statements:
        start, name_start, decorators = self._heading(node, "def")
        self._type_parameters(node.type_parameters)
        self.cursor.take("(")
        parameters = self.parameters(node.params)
        self.cursor.take(")")
        if node.returns:
            self.cursor.take("->")
        returns, body = self.annotation(node.returns), self._suite(node)
        name, is_async = identifier(node.name), node.asynchronous is not None
        yield ir.FunctionDef(
            start, self.cursor.at, name, name_start, parameters, returns, decorators, body, is_async
        )

    def _class(self, node: cst.ClassDef) -> Statements:
        start, name_start, decorators = self._heading(node, "class")
        type_parameters = self._type_parameters(node.type_parameters)
        self._open(node)
        arguments, body = self.arguments([*node.bases, *node.keywords]), self._suite(node)
        name = identifier(node.name)
        yield ir.ClassDef(
            start, self.cursor.at, name, name_start, arguments, decorators, body, type_parameters
        )


def _grouped(statements: list[ir.Statement]) -> Statements:
    """Gathers the statements that wire up a builder, so that the resolver can pass over them in one step."""
    for receiver, group in groupby(statements, _receiver):
        body = tuple(group)
        if receiver and len(body) > 1:
            methods = [
                ir.last_word(each.value) for each in body if isinstance(each, ir.Assign) and each.value
            ]
            yield ir.MethodCalls(receiver, frozenset(methods), body)
        else:
            yield from body


def _receiver(statement: ir.Statement) -> str:
    match statement:
        case ir.Assign(
            targets=(),
            value=ir.Chain(base=ir.Name(name=name), steps=(ir.AttributeStep(), ir.CallStep() as call)),
        ):
            return (
                ""
                if any(isinstance(each, ir.CallStep | ir.Walrus) for each in ir.walk(call.arguments))
                else name
            )
    return ""


def _last_result(body: tuple[ir.Statement, ...]) -> int:
    for statement in reversed(body):
        if not isinstance(statement, ir.Assign | ir.Leave):
            return 0
        value = statement.value
        if isinstance(value, ir.Chain) and ir.last_word(value) not in ("print", "info", "debug"):
            return value.end if isinstance(statement, ir.Leave) or statement.targets else 0
    return 0


def _captures(subject: ir.Expression, pattern: cst.MatchPattern, at: int) -> Iterator[ir.Walrus]:
    """The assignments that a pattern makes. Only a name for the whole subject is known to hold it."""
    inner: list[cst.CSTNode] = [pattern]
    for each in inner:
        name = each.rest if isinstance(each, cst.MatchMapping) else None
        if isinstance(each, cst.MatchAs | cst.MatchStar):
            name = each.name
        if name:
            is_whole = each is pattern and isinstance(each, cst.MatchAs) and isinstance(subject, ir.Name)
            value = subject if is_whole else ir.Operator(at, at, "other", (subject,))
            yield ir.Walrus(at, at, identifier(name), value)
        inner += each.children


def _class_names(expression: ir.Expression) -> tuple[str, ...]:
    items = expression.items if isinstance(expression, ir.Display) else (expression,)
    return tuple(filter(None, map(ir.last_word, items)))


_GROUPS: dict[str, Callable[[StatementLowering, Any], Statements]] = {
    "Expr": StatementLowering._expression,
    "Assign": StatementLowering._assign,
    "AnnAssign": StatementLowering._annotated,
    "AugAssign": StatementLowering._augment,
    "TypeAlias": StatementLowering._alias,
    "Return": StatementLowering._return,
    "Assert": StatementLowering._assert,
    "Raise": StatementLowering._raise,
    "Break Continue": StatementLowering._leave,
    "Del": StatementLowering._delete,
    "Global Nonlocal": StatementLowering._declare,
    "Import LazyImport": StatementLowering._import,
    "ImportFrom LazyImportFrom": StatementLowering._import_from,
    "If": StatementLowering._if,
    "Match": StatementLowering._match,
    "For While": StatementLowering._loop,
    "Try TryStar": StatementLowering._try,
    "With": StatementLowering._with,
    "FunctionDef": StatementLowering._function,
    "ClassDef": StatementLowering._class,
}
_LOWERINGS = {name: lower for names, lower in _GROUPS.items() for name in names.split()}
