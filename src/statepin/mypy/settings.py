"""Reads what a class body says about `schema_version`."""

from mypy import nodes
from mypy.nodes import AssignmentStmt, Expression, TypeInfo, Var
from mypy.types import Instance, get_proper_type

from statepin.mypy import VERSION, version_assignment
from statepin.mypy.builders import Builders, named_class
from statepin.mypy.memory import VersionSetting, state_class

_OTHER_LITERALS = (
    nodes.IntExpr,
    nodes.FloatExpr,
    nodes.BytesExpr,
    nodes.TupleExpr,
    nodes.ListExpr,
    nodes.SetExpr,
    nodes.DictExpr,
)
_OTHER_TYPES = ("builtins.int", "builtins.float", "builtins.bool", "builtins.bytes")
_OTHER_CONSTANTS = ("builtins.None", "builtins.True", "builtins.False")
_NOT_A_STRING = object()
_MOST_STEPS = 20


def read_setting(info: TypeInfo, builders: Builders) -> VersionSetting:
    """Works out how a class body sets `schema_version`, and to what."""
    symbol, statement = info.names.get(VERSION), version_assignment(info)
    if symbol is None:
        return VersionSetting("inherited")
    if isinstance(symbol.node, nodes.Decorator | nodes.FuncDef):
        return VersionSetting("not-a-string")
    if statement is None or not isinstance(symbol.node, Var):
        return VersionSetting("class-variable")
    if _is_field(statement, symbol.node):
        return VersionSetting("field")
    if isinstance(statement.rvalue, nodes.TempNode):
        return VersionSetting("inherited")
    value = _evaluate(statement.rvalue, builders, _MOST_STEPS)
    if value is _NOT_A_STRING:
        return VersionSetting("not-a-string")
    return VersionSetting(
        "class-variable" if statement.new_syntax else "bare", value if isinstance(value, str) else None
    )


def _is_field(statement: AssignmentStmt, variable: Var) -> bool:
    # pydantic finds a ClassVar inside Annotated, which not every mypy does.
    qualified = variable.is_classvar or variable.is_final or "ClassVar" in str(statement.unanalyzed_type)
    return statement.new_syntax and not qualified


def _evaluate(expression: Expression, builders: Builders, steps: int) -> object:
    """A string, `_NOT_A_STRING`, or None if it can't be told."""
    if isinstance(expression, nodes.StrExpr):
        return expression.value
    if isinstance(expression, _OTHER_LITERALS):
        return _NOT_A_STRING
    if not isinstance(expression, nodes.RefExpr) or not steps:
        return None
    if expression.fullname in _OTHER_CONSTANTS:
        return _NOT_A_STRING
    if isinstance(expression, nodes.MemberExpr) and (owner := named_class(expression.expr)):
        return state_class(owner).version if expression.name == VERSION else None
    variable = expression.node
    if not isinstance(variable, Var):
        return None
    if isinstance(variable.final_value, str):
        return variable.final_value
    if len(values := builders.values_of(expression)) == 1:
        return _evaluate(values[0], builders, steps - 1)
    declared = get_proper_type(variable.type)
    return (
        _NOT_A_STRING if isinstance(declared, Instance) and declared.type.fullname in _OTHER_TYPES else None
    )
