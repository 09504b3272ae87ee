"""Checks the calls that run a graph: `subclass-instance`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from mypy import nodes
from mypy.checker import TypeChecker
from mypy.maptype import map_instance_to_supertype
from mypy.nodes import Expression, SymbolTableNode, TypeInfo, Var
from mypy.plugin import MethodSigContext
from mypy.types import FunctionLike, Instance, Type, TypeVarType, UnionType, get_proper_type

from statepin.mypy import CODES, graph_base, is_framework_state
from statepin.mypy.builders import Builders
from statepin.mypy.linter import Linter, Report
from statepin.mypy.memory import state_class
from statepin.mypy.reporting import linter_reports
from statepin.rules.version import verdicts
from statepin.rules.version.verdicts import SUBCLASS_INSTANCE, Additions, Verdict

_MODEL = "pydantic.main.BaseModel"


def check_invocation(linter: Linter, ctx: MethodSigContext) -> FunctionLike:
    """Reports an input that is an instance of a subclass of the graph's declared class."""
    checker, receiver = ctx.api, get_proper_type(ctx.type)
    base = graph_base(receiver.type) if isinstance(receiver, Instance) else None
    if base and isinstance(receiver, Instance) and isinstance(checker, TypeChecker) and ctx.args:
        graph = map_instance_to_supertype(receiver, base)
        for argument in ctx.args[0]:
            found: Sequence[Verdict | Report] = list(_verdicts(checker, graph, argument, ctx.context))
            if found:
                place = f"{argument.line}:{argument.column + 1}"
                answer = linter_reports(linter, checker, checker.tree, place)
                found = found if answer is None else answer
            for each in found:
                with _unwatched(checker):
                    checker.msg.fail(each.message, argument, code=CODES[SUBCLASS_INSTANCE])
                    checker.msg.note(each.help, argument, code=CODES[SUBCLASS_INSTANCE])
    return ctx.default_signature


def _verdicts(
    checker: TypeChecker, graph: Instance, argument: Expression, call: nodes.Context
) -> Iterator[Verdict]:
    state = get_proper_type(graph.args[0]) if graph.args else None
    if not isinstance(state, Instance) or not _has_fields(state.type):
        return
    for instance in _argument_classes(checker, argument):
        if state.type not in instance.mro[1:]:
            continue
        declared = _declared(checker, state.type, call)
        if declared and declared in instance.mro[1:] and (verdict := _verdict(graph, declared, instance)):
            yield verdict


def _declared(checker: TypeChecker, state: TypeInfo, call: nodes.Context) -> TypeInfo | None:
    """The type argument may be wider than the declared class, so the builder's own argument comes first."""
    if isinstance(call, nodes.CallExpr) and isinstance(call.callee, nodes.MemberExpr):
        seen = {each for each in Builders(checker.tree).declared_by(call.callee.expr) if state in each.mro}
        if seen:
            return seen.pop() if len(seen) == 1 else None
    return None if is_framework_state(state) or state.fullname == _MODEL else state


def _verdict(graph: Instance, declared: TypeInfo, instance: TypeInfo) -> Verdict | None:
    classes = state_class(instance), state_class(declared)
    package = graph.type.fullname.partition(".")[0]
    if package != "langgraph":
        additions = _additions(instance, [declared])
        resumable = package == "statepin_runtime"
        return verdicts.saved_subclass_instance(
            *classes, additions, builder="GraphBuilder", resumable=resumable
        )
    inputs = [each for input_type in graph.args[2:3] for each in _classes(input_type)]
    return verdicts.rebuilt_subclass_instance(
        *classes, _additions(instance, [declared, *inputs]), builder="StateGraph"
    )


def _additions(instance: TypeInfo, accepted: list[TypeInfo]) -> Additions:
    fields, attributes = [], []
    for name in dict.fromkeys(name for base in instance.mro for name in base.names):
        owner = instance.get_containing_type_info(name)
        if owner is None or any(owner in each.mro for each in accepted):
            continue
        symbol = owner.names[name]
        if _is_field(name, symbol):
            if not any(_is_field(name, each.get(name)) or each.fallback_to_any for each in accepted):
                fields.append(name)
        elif not (symbol.plugin_generated or symbol.implicit or name.startswith("__")) or _is_method(symbol):
            attributes.append(name)
    return Additions(fields, attributes)


def _is_field(name: str, symbol: SymbolTableNode | None) -> bool:
    if symbol is None or not isinstance(node := symbol.node, Var) or symbol.implicit or name.startswith("_"):
        return False
    return not (node.is_classvar or node.is_inferred or (node.is_final and node.has_explicit_value))


def _is_method(symbol: SymbolTableNode) -> bool:
    return isinstance(symbol.node, nodes.FuncBase | nodes.Decorator) and not symbol.plugin_generated


def _has_fields(info: TypeInfo) -> bool:
    return info.has_base(_MODEL) or "dataclass" in info.metadata


def _argument_classes(checker: TypeChecker, argument: Expression) -> list[TypeInfo]:
    if isinstance(argument, nodes.ConditionalExpr):
        # The type of the whole would be the arms' common parent.
        return _argument_classes(checker, argument.if_expr) + _argument_classes(checker, argument.else_expr)
    if isinstance(argument, nodes.DictExpr):
        return []
    # mypy checks the argument itself after this hook, and reports its errors then.
    with checker.msg.filter_errors():
        return _classes(checker.get_expression_type(argument))


def _classes(annotation: Type) -> list[TypeInfo]:
    proper = get_proper_type(annotation)
    if isinstance(proper, UnionType):
        return [each for member in proper.items for each in _classes(member)]
    if isinstance(proper, TypeVarType):
        return _classes(proper.upper_bound)
    return [proper.type] if isinstance(proper, Instance) else []


@contextmanager
def _unwatched(checker: TypeChecker) -> Iterator[None]:
    """Inside a call such as `asyncio.gather(...)`, mypy would take a report for a failed overload."""
    watchers, checker.errors._watchers = checker.errors._watchers, []
    try:
        yield
    finally:
        checker.errors._watchers = watchers
