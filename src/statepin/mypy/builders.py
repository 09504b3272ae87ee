"""Follows graphs back to their builders, within one module.

Types can't do this: in `GraphBuilder[State](Order)` it is the argument that is declared.
"""

from collections import defaultdict
from collections.abc import Container, Hashable, Iterator, Sequence
from functools import cached_property

from mypy import nodes
from mypy.nodes import CallExpr, Expression, MemberExpr, MypyFile, RefExpr, Statement, TypeInfo
from mypy.server.subexpr import get_subexpressions
from mypy.traverser import all_return_statements
from mypy.types import Instance, get_proper_type

from statepin.mypy import VERSION, VERSIONED_PACKAGES, version_assignment

_CHAINED = ("add_", "set_", "with_", "compile")
_NESTING_METHODS = ("add_subgraph_node", "add_fan_out_node")
_NESTING_CLASSES = ("BranchSpec", "SubgraphNode")


class Builders:
    """The graph builders of one module."""

    def __init__(self, module: MypyFile) -> None:
        self._module = module

    @cached_property
    def _values(self) -> dict[Hashable, list[Expression]]:
        values = defaultdict(list)
        for statement in _statements(self._module.defs):
            if isinstance(statement, nodes.AssignmentStmt):
                for target in statement.lvalues:
                    values[_holder(target)].append(statement.rvalue)
            elif isinstance(statement, nodes.FuncDef):
                returned = [each.expr for each in all_return_statements(statement) if each.expr]
                values[f".{statement.name}" if statement.info else statement.fullname] += returned
        values.pop(None, None)
        return values

    def values_of(self, name: Expression) -> list[Expression]:
        """Lists all that this module assigns to a name, or returns from a function."""
        return self._values.get(_holder(name), [])

    @cached_property
    def reassigned(self) -> set[TypeInfo | None]:
        """The classes whose version is assigned outside their body, by `=` or by `setattr`."""
        owners: list[Expression] = []
        for statement in _statements(self._module.defs):
            if isinstance(statement, nodes.AssignmentStmt):
                targets = [each for each in statement.lvalues if isinstance(each, MemberExpr)]
                owners += [each.expr for each in targets if each.name == VERSION]
            elif isinstance(statement, nodes.ExpressionStmt) and isinstance(call := statement.expr, CallExpr):
                is_setattr = isinstance(call.callee, RefExpr) and call.callee.fullname == "builtins.setattr"
                owners += call.args[:1] if is_setattr else []
        return set(map(named_class, owners))

    def declared_by(self, graph: Expression) -> list[TypeInfo]:
        """Lists the state classes that an expression's graph may have been built with."""
        return list(self._origins([graph]).values())

    def declarations(self) -> tuple[list[TypeInfo], list[TypeInfo]]:
        """Returns the classes that outermost graphs declare, and those of graphs that are only nested."""
        builders: dict[CallExpr, TypeInfo] = {}
        nesting: list[Expression] = []
        running: list[Expression] = []
        expressions, takes_any_class = get_subexpressions(self._module), False
        for call in [each for each in expressions if type(each) is CallExpr]:
            callee = call.callee
            if type(callee) is MemberExpr and callee.node is None:
                if callee.name in _NESTING_METHODS:
                    nesting += call.args
                elif callee.name in ("invoke", "invoke_for_outcome"):
                    running.append(callee.expr)
            elif declared := _declared(call):
                builders[call] = declared
            elif (called := named_class(callee)) and called.name in _NESTING_CLASSES:
                nesting += call.args
            elif _calls_builder(call):
                takes_any_class = True
        nested = self._origins(nesting).keys() - self._origins(running).keys() if nesting else set()
        possible = self._passed_around(expressions, builders) if takes_any_class else []
        return (
            [declared for call, declared in builders.items() if call not in nested] + possible,
            [declared for call, declared in builders.items() if call in nested],
        )

    def _passed_around(self, expressions: list[Expression], builders: Container[CallExpr]) -> list[TypeInfo]:
        """The classes with a version that are used as values. A builder given a variable may get any."""
        values = [value for assigned in self._values.values() for value in assigned]
        for expression in expressions:
            if isinstance(expression, CallExpr) and expression not in builders:
                values += expression.args
            elif isinstance(expression, nodes.ListExpr | nodes.TupleExpr | nodes.SetExpr):
                values += expression.items
            elif isinstance(expression, nodes.DictExpr):
                values += [value for _, value in expression.items]
        return [found for value in values if (found := named_class(value)) and version_assignment(found)]

    def _origins(self, graphs: list[Expression]) -> dict[CallExpr, TypeInfo]:
        """Each builder call that the graphs may come from, with the class that it declares."""
        origins = {}
        pending, seen = list(graphs), set()
        while pending:
            expression = pending.pop()
            if expression in seen:
                continue
            seen.add(expression)
            if isinstance(expression, nodes.ConditionalExpr):
                pending += [expression.if_expr, expression.else_expr]
            elif isinstance(expression, nodes.AwaitExpr):
                pending.append(expression.expr)
            elif not isinstance(expression, CallExpr):
                pending += self.values_of(expression)
            elif declared := _declared(expression):
                origins[expression] = declared
            elif isinstance(expression.callee, MemberExpr) and expression.callee.name.startswith(_CHAINED):
                pending.append(expression.callee.expr)
            else:
                pending.append(expression.callee)
        return origins


def named_class(expression: Expression) -> TypeInfo | None:
    """Returns the class that an expression names, through an alias or a subscript."""
    if isinstance(expression, nodes.IndexExpr):
        expression = expression.base
    node = expression.node if isinstance(expression, RefExpr) else None
    if isinstance(node, nodes.TypeAlias):
        target = get_proper_type(node.target)
        return target.type if isinstance(target, Instance) else None
    return node if isinstance(node, TypeInfo) else None


def _calls_builder(call: CallExpr) -> bool:
    builder = named_class(call.callee)
    return builder is not None and any(map(_is_builder, builder.mro))


def _declared(call: CallExpr) -> TypeInfo | None:
    if not _calls_builder(call):
        return None
    for name, argument in zip(call.arg_names, call.args, strict=True):
        if name in (None, "state_cls", "state_schema"):
            return named_class(argument)
    return None


def _is_builder(info: TypeInfo) -> bool:
    if info.name == "GraphBuilder":
        return info.fullname.startswith(VERSIONED_PACKAGES)
    return info.fullname == "langgraph.graph.state.StateGraph"


def _holder(expression: Expression) -> Hashable:
    """What stands for a variable, attribute or function, wherever it is named."""
    if not isinstance(expression, RefExpr):
        return None
    if isinstance(expression, MemberExpr) and expression.kind != nodes.GDEF:
        return f".{expression.name}"
    # dmypy makes a module's variables anew while functions still refer to the old ones.
    if expression.kind == nodes.LDEF and isinstance(expression.node, nodes.Var):
        return expression.node
    return expression.fullname or None


def _statements(body: Sequence[Statement]) -> Iterator[Statement]:
    pending: list[Statement | None] = list(body)
    while pending:
        statement = pending.pop()
        if statement is None:
            continue
        yield statement
        if isinstance(statement, nodes.Block):
            pending += () if statement.is_unreachable else statement.body
        elif isinstance(statement, nodes.FuncDef | nodes.WithStmt):
            pending.append(statement.body)
        elif isinstance(statement, nodes.Decorator):
            pending.append(statement.func)
        elif isinstance(statement, nodes.ClassDef):
            pending.append(statement.defs)
        elif isinstance(statement, nodes.IfStmt):
            pending += [*statement.body, statement.else_body]
        elif isinstance(statement, nodes.ForStmt | nodes.WhileStmt):
            pending += [statement.body, statement.else_body]
        elif isinstance(statement, nodes.TryStmt):
            pending += [statement.body, *statement.handlers, statement.else_body, statement.finally_body]
        elif isinstance(statement, nodes.MatchStmt):
            pending += statement.bodies
