"""Finds graphs that are resumed, though they have no checkpointer."""

from collections.abc import Iterator

from statepin.model.finding import Cause, Finding, Related, Severity
from statepin.model.project import Model
from statepin.rules.rule import Rule


def check(model: Model) -> Iterator[Finding]:
    """Reports each compilation with no saver, one of whose calls needs a stored thread."""
    for graph, call in model.outside_calls():
        may_get_one = any(each.attached or each.location is None for each in graph.checkpointers)
        if call.resumes and call.compilation and not (call.savers or may_get_one):
            yield Finding(
                RULE.name,
                Severity.ERROR,
                call.compilation,
                f"this graph has no checkpointer, so `{call.method}` will find no stored thread, and raise",
                f"give it one with {graph.framework.pausing.saver_argument}",
                (Related(call.location, "this call needs a stored thread"),),
                cause=Cause(call.compilation),
            )


RULE = Rule("unsaved-pause", check)
