"""Finds credentials that go into checkpoints, or into their metadata, in clear."""

import re
from collections.abc import Iterator

from statepin.model.finding import Cause, Finding, Related, Severity
from statepin.model.graph import Graph
from statepin.model.location import Location
from statepin.model.project import Model
from statepin.model.saving import Shape
from statepin.model.schema import Field, Storage
from statepin.model.shapes import Part, parts_of, shapes_of
from statepin.model.types import TypeKind
from statepin.model.uses import Checkpointer
from statepin.rules.notes import elsewhere
from statepin.rules.rule import Rule
from statepin.rules.state.saved import evidence, known_checkpointers, path_to, way_to

_ISSUERS = "access|refresh|auth|oauth|bearer|api|id|session|bot|jwt|user|github|gitlab|slack|hf|notion|jira"
_SECRET = re.compile(
    rf"(^|_)(api_?keys?|passw(or)?d|passphrase|credentials|jwt|authorization|({_ISSUERS})_token"
    r"|(secret|private|secret_access)_key|(client|api|app|webhook|signing)_secret)$"
)
_MADE_HARMLESS = re.compile(r"(^|_)(encrypted|masked|hashed|redacted|fake|dummy|has|is|needs|requires)_")
_TEXT = ("str", "bytes")


def check(model: Model) -> Iterator[Finding]:
    """Reports each saved field, and each entry of a config, that its name, type or origin shows is secret."""
    for graph in model.graphs:
        savers = [each for each in known_checkpointers(graph) if not each.encrypted]
        for field in graph.fields if savers else ():
            if field.location and field.storage in (Storage.SAVED, Storage.TRANSIENT):
                yield from _in_field(graph, field, field.location, savers[0])
    for _, call in model.outside_calls():
        for key, location, variable in call.settings if call.savers else ():
            if _is_secret_name(key) or _is_secret_name(variable):
                message = f"`{key}` looks like a credential, and will be in each checkpoint's metadata"
                advice = f"pass it in `context=`, or rename it `__{key}`, which isn't saved"
                note = Related(call.location.end, "the config is given to the call that ends here")
                notes = tuple(elsewhere(location, [note]))
                yield Finding(
                    RULE.name, Severity.WARNING, location, message, advice, notes, cause=Cause(location)
                )


def _is_secret_name(name: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|-", "_", name).lower()
    return bool(_SECRET.search(words)) and not _MADE_HARMLESS.search(words)


def _in_field(graph: Graph, field: Field, location: Location, saver: Checkpointer) -> Iterator[Finding]:
    parts = [each for each in parts_of(graph, field) if _is_secret(graph, field, each, saver)]
    writes = [write for _, write in graph.writes_to(field.name)]
    writes += [each for call in graph.invocations for each in call.values if each.key == field.name]
    origins = [each for each in writes if _is_secret_name(each.value.variable)]
    if parts or (origins and not field.custom_saving):
        path = path_to(field, parts[0]) if parts else field.name
        notes = [Related(each.location, f"it is given {each.value.variable}") for each in origins]
        notes += [*(way_to(parts[0]) if parts else ()), *evidence(saver)]
        message = f"`{path}` looks like a credential, and will be saved in clear with each checkpoint"
        advice = "keep it out of the state: read it where it is used, or pass it in the run's context"
        yield Finding(
            RULE.name, Severity.WARNING, location, message, advice, tuple(notes), cause=Cause(location)
        )


def _is_secret(graph: Graph, field: Field, part: Part, saver: Checkpointer) -> bool:
    if Shape.SECRET in shapes_of(graph, part.type):
        return graph.framework.saving.loss(saver.serializer, Shape.SECRET, part.holder) is None
    owner = part.members[-1] if part.members else field
    may_be_text = part.type.name in (*_TEXT, "dict") or part.type.kind is TypeKind.ANY
    return may_be_text and _is_secret_name(owner.name)


RULE = Rule("saved-secret", check)
