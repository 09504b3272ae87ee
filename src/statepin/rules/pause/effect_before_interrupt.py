"""Finds work that a node does before it pauses, and so does again at each resume."""

from collections.abc import Iterator

from statepin.model.calls import CallSite, Effect
from statepin.model.finding import Cause, Finding, Related, Severity
from statepin.model.location import Location
from statepin.model.pausing import Pausing
from statepin.model.project import Model
from statepin.rules.notes import elsewhere, first_few
from statepin.rules.rule import Rule


def check(model: Model) -> Iterator[Finding]:
    """Reports each effect that a pause may follow in the same node or task."""
    for graph in model.graphs:
        for node in graph.nodes:
            pauses = {call.location for call in node.pauses} | node.pausing_runs
            outermost = None
            for call in node.calls if pauses else ():
                outermost = outermost if call.depth else call
                if call.effect and (later := [each for each in call.effect.before if each in pauses]):
                    yield _finding(graph.framework.pausing, call, call.effect, later, outermost or call)


def _finding(
    pausing: Pausing, call: CallSite, effect: Effect, pauses: list[Location], via: CallSite
) -> Finding:
    harm = "it will then differ from the one that was shown" if effect.is_draw else "it will be done again"
    message = f"this {effect.what} before the run pauses, and a resume starts the node afresh, so {harm}"
    advice = (
        "move it to an earlier node" if effect.is_draw else "move it after the pause, or to a node of its own"
    )
    if pausing.task_decorator:
        advice += f", or into a `{pausing.task_decorator}`"
    notes = elsewhere(call.location, [Related(via.location, "it is reached by this call")])
    notes += first_few(Related(each, "the run may pause here") for each in pauses)
    severity = Severity.WARNING if effect.may_be_harmless else Severity.ERROR
    return Finding(
        RULE.name, severity, call.location, message, advice, tuple(notes), cause=Cause(call.location)
    )


RULE = Rule("effect-before-interrupt", check)
