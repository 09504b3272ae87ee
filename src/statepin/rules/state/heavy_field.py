"""Finds bulky data that is kept in saved state."""

import re
from collections.abc import Iterator

from statepin.model.chat import ChatLibrary
from statepin.model.finding import Cause, Finding, Related, Severity
from statepin.model.graph import Graph
from statepin.model.project import Model
from statepin.model.schema import Field, ReducerKind, Storage
from statepin.model.shapes import Part, parts_of, short_name
from statepin.model.types import TypeKind
from statepin.rules.notes import writers
from statepin.rules.rule import Rule
from statepin.rules.state.saved import evidence, known_checkpointers, path_to, way_to, worst_damage

_BINARY = "binary data"
_HEAVY_TYPES = {
    ("bytes", "bytes"): _BINARY,
    ("bytearray", "bytearray"): _BINARY,
    ("io", "BytesIO"): _BINARY,
    ("pydantic", "Base64Bytes"): _BINARY,
    ("numpy", "ndarray"): "an array",
    ("numpy", "NDArray"): "an array",
    ("torch", "Tensor"): "a tensor",
    ("pandas", "DataFrame"): "a data frame",
    ("pandas", "Series"): "a column of data",
    ("polars", "DataFrame"): "a data frame",
    ("pyarrow", "Table"): "a data frame",
    ("PIL", "Image"): "an image",
}
_SHORT_BINARY = re.compile(
    r"(^|_)(digest|hash|hmac|sha\d*|md5|checksum|salt|nonce|iv|key|token|signature|id|cursor)s?$"
)
_EMBEDDING = re.compile(r"embedding|(^|_)(vectors?|embeds?)$")


def check(model: Model) -> Iterator[Finding]:
    """Reports each saved field whose type, or what is written to it, is known to be large."""
    for graph in model.graphs:
        if not known_checkpointers(graph):
            continue
        for field in graph.fields:
            # What can't be saved at all is another rule's finding, and a conversation has to be kept.
            if field.has_reducer(ReducerKind.MESSAGES) or field.name == graph.framework.chat.conversation_key:
                continue
            found = _check_field(graph, field) if field.storage is Storage.SAVED else None
            if found and not worst_damage(graph, field):
                yield found


def _check_field(graph: Graph, field: Field) -> Finding | None:
    for part in () if _holds_placeholders(graph, field) else parts_of(graph, field):
        if what := _weight_of(graph.framework.chat, part, (field, *part.members)[-1].name):
            return _finding(graph, field, f"`{path_to(field, part)}` holds {what}", way_to(part))
    stored = [write.value.bulk for _, write in graph.writes_to(field.name) if write.value.bulk]
    notes = [Related(bulk.location, f"this is {bulk.what}") for bulk in stored]
    return _finding(graph, field, f"`{field.name}` is given {stored[0].what}", notes) if stored else None


def _holds_placeholders(graph: Graph, field: Field) -> bool:
    """Whether all that is seen to reach the field is literal text, whatever its annotation says."""
    writes = [write for _, write in graph.writes_to(field.name)]
    if not (writes and all(write.value.is_literal_text for write in writes) and graph.all_nodes_known):
        return False
    unseen = graph.writes_unknown or graph.nesting_nodes
    return not (unseen or any(field.name in (call.filled or ()) for call in graph.invocations))


def _weight_of(chat: ChatLibrary, part: Part, name: str) -> str | None:
    if part.type.kind is not TypeKind.NAMED:
        return None
    if [each.name for each in part.type.args] == ["float"] and _EMBEDDING.search(name.lower()):
        return "embeddings"
    if chat.own_name(part.type.name) in chat.documents:
        return "whole documents"
    what = _HEAVY_TYPES.get(short_name(part.type.name))
    return None if what == _BINARY and _SHORT_BINARY.search(name.lower()) else what


def _finding(graph: Graph, field: Field, cause: str, notes: list[Related]) -> Finding:
    related = (*notes, *writers(graph, field.name), *evidence(known_checkpointers(graph)[0]))
    location = field.location or (related[0].location if related else graph.location)
    message = f"{cause}, which will be saved with the checkpoints"
    advice = "keep an id or a path in the state, and fetch the data in the node that needs it"
    return Finding(RULE.name, Severity.WARNING, location, message, advice, related, cause=Cause(location))


RULE = Rule("heavy-field", check)
