"""Finds nodes that run twice, because parallel branches reach them at different times."""

from collections.abc import Iterator

from statepin.model.finding import Cause, Finding, Related, Severity
from statepin.model.graph import EdgeKind, Graph
from statepin.model.meetings import UnevenMeeting, uneven_meetings
from statepin.model.project import Model
from statepin.rules.notes import named
from statepin.rules.rule import Rule
from statepin.wording import count


def check(model: Model) -> Iterator[Finding]:
    """Reports each node where branches of unequal length meet by separate edges."""
    for graph in model.graphs:
        for meeting in uneven_meetings(graph):
            yield _finding(graph, meeting)


def _finding(graph: Graph, meeting: UnevenMeeting) -> Finding:
    early, late = meeting.early.edge, meeting.late.edge
    target, delay = named(late.target), count(meeting.late.steps - meeting.early.steps, "step")
    message = (
        f"{target} {'will' if meeting.sure else 'may'} run twice: once after {named(early.source)}, "
        f"and again {delay} later, after {named(late.source)}"
    )
    advice = f"add {target} with `defer=True`, so that it waits for all the branches"
    if meeting.sure and early.kind is late.kind is EdgeKind.STATIC:
        join = f"add_edge([{named(early.source)}, {named(late.source)}], {target})"
        advice = f"replace the edges with one `{join}`, or {advice}"
    note = Related(early.location, f"this edge starts {target} by itself, without waiting")
    severity = Severity.ERROR if meeting.sure else Severity.WARNING
    cause = Cause((graph.location, late.target))
    return Finding(RULE.name, severity, late.location, message, advice, (note,), cause=cause)


RULE = Rule("uneven-join", check)
