"""Finds conversations that each node replaces, because their field has no reducer."""

from collections.abc import Iterator

from statepin.model.finding import Cause, Finding, Related, Severity
from statepin.model.graph import Graph, Node, NodeKind
from statepin.model.project import Model
from statepin.model.schema import Field, Storage
from statepin.model.topology import before
from statepin.rules.notes import first_few
from statepin.rules.rule import Rule


def check(model: Model) -> Iterator[Finding]:
    """Reports each plain list of messages to which every writer gives only what is new."""
    for graph in (each for each in model.graphs if each.all_nodes_known and not each.prebuilt):
        for field in graph.fields:
            is_plain = field.understood and not (field.reducer or field.inactive_reducer)
            if is_plain and field.storage is Storage.SAVED and _is_conversation(graph, field):
                yield from _check_field(graph, field)


def _is_conversation(graph: Graph, field: Field) -> bool:
    chat = graph.framework.chat
    is_list = any(each.name == "list" or each.name.endswith("Sequence") for each in field.type.members)
    holds_messages = any(chat.is_message(each.name) for each in field.type.walk())
    return is_list and (holds_messages or field.name == chat.conversation_key)


def _check_field(graph: Graph, field: Field) -> Iterator[Finding]:
    key, writes = field.name, graph.writes_to(field.name)
    added = [(node, write) for node, write in writes if not write.value.is_empty]
    if not added or any(_may_keep_history(node, key) for node in graph.nodes):
        return
    is_usual = key == graph.framework.chat.conversation_key
    writers = {node.name for node, _ in added}
    writers |= {node.name for node in graph.nodes if node.kind is NodeKind.TOOLS and is_usual}
    is_replaced = any(writers & before(graph, name) for name in writers)
    is_heard = any(node.behaviour.reads_unknown for node in graph.nodes) or graph.reads_of(key)
    if field.location and (is_replaced or (graph.saved and is_usual and is_heard)):
        reducer = graph.framework.chat.message_reducer
        if not graph.framework.updating.lenient_results:
            reducer = graph.framework.updating.append_reducer
        is_read = any(not read.takes_last for _, read in graph.reads_of(key))
        yield Finding(
            RULE.name,
            Severity.ERROR if is_read else Severity.WARNING,
            field.location,
            f"`{key}` has no reducer, and is given only new messages, so those will replace the history",
            f"declare it as `Annotated[{field.type}, {reducer}]`",
            tuple(
                first_few(Related(write.location, f"{node.name} replaces `{key}`") for node, write in added)
            ),
            cause=Cause(field.location),
        )


def _may_keep_history(node: Node, key: str) -> bool:
    behaviour = node.behaviour
    return (
        (behaviour.writes_unknown and node.kind is not NodeKind.TOOLS)
        or any(write.key == key and not write.value.is_all_new for write in node.writes)
        or any(each.key == key and each.in_place for each in behaviour.mutations)
        or any(key in dict(each.outputs) for each in node.subgraphs)
    )


RULE = Rule("missing-reducer", check)
