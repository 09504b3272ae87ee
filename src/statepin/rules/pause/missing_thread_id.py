"""Finds calls of a saved graph that don't say which thread they are for."""

from collections.abc import Iterator
from difflib import get_close_matches

from statepin.model.finding import Finding, Severity
from statepin.model.project import Model
from statepin.rules.notes import note_at
from statepin.rules.rule import Rule


def check(model: Model) -> Iterator[Finding]:
    """Reports each call whose config is seen to lack a thread id."""
    for graph, call in model.outside_calls():
        if call.savers and call.lacks_thread:
            key, saver = graph.framework.pausing.thread_key, call.savers[0]
            advice = f'pass `config={{"configurable": {{"{key}": ...}}}}`'
            for meant in get_close_matches(key, [each.key for each in call.settings], 1, 0.8):
                advice = f"did you mean `{key}` for `{meant}`? If not, {advice}"
            message = f"the graph is saved, and this call has no `{key}` in its config, so it will raise"
            notes = note_at(saver.location, f"the graph is saved by {saver.name}")
            yield Finding(RULE.name, Severity.ERROR, call.location, message, advice, tuple(notes))


RULE = Rule("missing-thread-id", check)
