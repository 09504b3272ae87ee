"""Finds nodes that try to clear or trim a field whose reducer only ever adds."""

import re
from collections.abc import Iterator

from statepin.model.behaviour import Write
from statepin.model.finding import Cause, Edit, Finding, Fix, Severity
from statepin.model.graph import Graph, Node
from statepin.model.project import Model
from statepin.model.schema import Field, ReducerKind
from statepin.model.topology import before
from statepin.model.traversal import grouped
from statepin.model.types import TypeKind
from statepin.rules.notes import declaration
from statepin.rules.rule import Rule

_MEANT_TO_CLEAR = re.compile(
    r"clea[rn]|reset|wipe|forget|delete|flush|purge|restart|new_?(chat|conv|sess)", re.I
)


def check(model: Model) -> Iterator[Finding]:
    """Reports each empty value or cut that a reducer will add to what is there."""
    for graph in model.graphs:
        for node in graph.nodes:
            for key, writes in grouped(
                (each.key, each) for each in node.writes if not each.overwrites
            ).items():
                field = graph.field(key)
                if field and field.reducer and field.reducer.takes:
                    yield from (_trim(graph, field, each) for each in writes if _only_trims(node, each))
                    if _always_clears(graph, node, field, writes) and _may_hold_something(graph, node, key):
                        yield _reset(graph, field, writes[0])


def _only_trims(node: Node, write: Write) -> bool:
    """Messages that are changed in place are handed back to replace their old selves."""
    return write.value.trims and not any(each.key == write.key for each in node.behaviour.mutations)


def _always_clears(graph: Graph, node: Node, field: Field, writes: list[Write]) -> bool:
    """On some paths only, in a returned state or object, or for a conversation, it means nothing new."""
    behaviour = node.behaviour
    is_always = not behaviour.writes_unknown and len({each.location for each in writes}) >= len(
        behaviour.exits
    )
    is_conversation = (
        field.has_reducer(ReducerKind.MESSAGES) or field.name == graph.framework.chat.conversation_key
    )
    is_always &= not (behaviour.state_returns or any(each.is_argument for each in writes))
    is_meant = _MEANT_TO_CLEAR.search(node.name) or (is_always and not is_conversation)
    # An empty string is one more message.
    is_text = is_conversation and any(each.value.exact.kind is TypeKind.LITERAL for each in writes)
    return bool(is_meant) and not is_text and all(each.value.is_empty for each in writes)


def _may_hold_something(graph: Graph, node: Node, key: str) -> bool:
    earlier = before(graph, node.name)
    writers = [each for each, write in graph.writes_to(key) if not write.value.is_empty]
    given = [each for call in graph.invocations for each in call.values if each.key == key]
    return any(graph.saved or each.name in earlier for each in writers) or any(
        not each.value.is_empty for each in given
    )


def _reset(graph: Graph, field: Field, write: Write) -> Finding:
    message = f"{field.reducer_name} adds this empty value to `{field.name}`, so nothing will be cleared"
    return _finding(graph, field, write, message, Severity.WARNING)


def _trim(graph: Graph, field: Field, write: Write) -> Finding:
    message = (
        f"{field.reducer_name} merges this part of `{field.name}` into the whole, so nothing will be removed"
    )
    return _finding(graph, field, write, message, Severity.ERROR)


def _finding(graph: Graph, field: Field, write: Write, message: str, severity: Severity) -> Finding:
    updating, place = graph.framework.updating, write.location
    advice, fix = "give the field a reducer that knows a value for starting afresh", None
    if wrapper := updating.overwrite_class:
        advice = f"wrap it in `{wrapper}(...)`, which bypasses the reducer"
        edits = Edit(place.start, f"{wrapper}("), Edit(place.end, ")")
        fix = Fix(
            f"Wrap it in {wrapper}", edits, False, ((graph.framework.routing.command_class[0], wrapper),)
        )
    if field.has_reducer(ReducerKind.MESSAGES):
        advice = f"return a `{graph.framework.chat.removal}` for each message to drop, or {advice}"
    return Finding(RULE.name, severity, place, message, advice, tuple(declaration(field)), fix, Cause(place))


RULE = Rule("ineffective-reset", check)
