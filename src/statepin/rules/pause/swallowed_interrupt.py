"""Finds handlers that catch a pause, and don't raise it again."""

from collections.abc import Iterator
from itertools import groupby

from statepin.model.calls import WRAPPED, CallSite, Handler
from statepin.model.finding import Cause, Edit, Finding, Fix, Related, Severity
from statepin.model.graph import Node, NodeKind
from statepin.model.pausing import Pausing
from statepin.model.project import Model
from statepin.rules.notes import first_few
from statepin.rules.rule import Rule

_ANY_ERROR = ("Exception", "BaseException")


def check(model: Model) -> Iterator[Finding]:
    """Reports the handler that stops each pause on its way out of a step."""
    for graph in model.graphs:
        pausing = graph.framework.pausing
        asking = [
            Related(call.location, f"{tool.name} pauses here")
            for tool in graph.tools
            for call in tool.behaviour.pauses
        ]
        for node in graph.nodes:
            for call, notes in _pauses(node, asking if node.kind is NodeKind.TOOL_WRAPPER else []):
                handler = _stopping(pausing, call)
                # A handler that names the pause of another graph means to take it over.
                if handler and (call.pauses or _catches_any_error(handler)):
                    yield _finding(pausing, handler, notes)


def _pauses(node: Node, wrapped: list[Related]) -> Iterator[tuple[CallSite, list[Related]]]:
    """The calls that a pause may come out of, each with where that is made."""
    runs = node.pausing_runs
    for call in node.calls if node.pauses or runs or wrapped else ():
        if call.pauses:
            yield call, [Related(call.location, "the run should pause here")]
        elif call.location in runs:
            yield call, [Related(call.location, "this graph may pause")]
        elif call.callee == WRAPPED and wrapped:
            yield call, first_few(wrapped)


def _stopping(pausing: Pausing, call: CallSite) -> Handler | None:
    statements = [list(clauses) for _, clauses in groupby(call.handlers, lambda each: each.attempt)]
    for clauses in reversed(statements):
        taken = next((each for each in clauses if not {*each.catches}.isdisjoint(pausing.caught_by)), None)
        if taken and not taken.raises:
            return taken
    return None


def _catches_any_error(handler: Handler) -> bool:
    return not {*handler.catches}.isdisjoint(_ANY_ERROR)


def _finding(pausing: Pausing, handler: Handler, notes: list[Related]) -> Finding:
    place, signal = handler.location, pausing.signal_class[1]
    message = (
        "a pause is an exception, and this catches it, so the run will go on without waiting for an answer"
    )
    advice, fix = "raise it again, or move the pause out from under the handler", None
    if handler.indent and _catches_any_error(handler):
        advice = f"put `except {signal}: raise` before this clause, or move the pause out of the `try`"
        indent, level = handler.indent, "\t" if "\t" in handler.indent else "    "
        edit = Edit(place.start, f"except {signal}:\n{indent}{level}raise\n{indent}")
        fix = Fix("Let the pause through", (edit,), False, (pausing.signal_class,))
    severity = Severity.ERROR if _catches_any_error(handler) else Severity.WARNING
    return Finding(RULE.name, severity, place, message, advice, tuple(notes), fix, Cause(place))


RULE = Rule("swallowed-interrupt", check)
