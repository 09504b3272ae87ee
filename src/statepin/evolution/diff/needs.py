"""Finds where new code needs a field, and whether an old thread can get there without it."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from enum import StrEnum

from statepin.evolution.diff.builtins import has_empty_value
from statepin.evolution.diff.loading import schema_with
from statepin.model.graph import START, Graph, Node, Step
from statepin.model.location import Location
from statepin.model.route import Route
from statepin.model.schema import Field, Schema, SchemaKind


class NeedKind(StrEnum):
    """What code does with a field that makes it fail if the field is absent."""

    LOADS = "loads"
    """The class that a step is given can't be built without it."""
    READS = "reads"
    REDUCES = "reduces"
    """An update to it calls its reducer with the current value."""


@dataclass(frozen=True)
class Need:
    """One place that fails if a field is absent."""

    kind: NeedKind
    step: str
    """The node or router. Empty if it is the whole state that can't be loaded."""
    schema: Schema
    location: Location | None = None
    inside: str = ""
    """The node whose subgraph has the step, if the step isn't the graph's own."""


def starts_filled(graph: Graph, field: Field) -> bool:
    """Tells whether the framework may supply a value that a checkpoint lacks, defaults aside."""
    if not graph.framework.resume.reducers_start_empty:
        return False
    if field.reducer is None:
        return not field.understood
    if schema := graph.class_of(field.type):
        return schema.kind in (SchemaKind.TYPED_DICT, SchemaKind.PLAIN) or not (
            schema.kind is SchemaKind.ENUM or any(each.required for each in schema.fields)
        )
    return has_empty_value(field.type) is not False


def is_needed_to_build(schema: Schema, name: str) -> bool:
    """Tells whether a class can't be built without a field."""
    field = schema.field(name)
    builds = schema.kind in (SchemaKind.PYDANTIC, SchemaKind.DATACLASS) and "*" not in schema.validators
    return builds and field is not None and field.required and field.in_constructor


def unmet_needs(
    graph: Graph,
    field: Field,
    waiting_at: Collection[str],
    pickled: bool = False,
    lacking: frozenset[str] = frozenset(),
) -> list[Need]:
    """Lists what fails for a thread that lacks a field, and whose next node is one of `waiting_at`.

    `lacking` are all the fields that it is without.
    """
    if pickled:
        return _of_restored_object(graph, field)
    if starts_filled(graph, field):
        return []
    if not graph.framework.resume.stores_fields_apart or not graph.nodes:
        return [Need(NeedKind.LOADS, "", graph.state)] if is_needed_to_build(graph.state, field.name) else []
    return _needs_along(graph, Route(graph, frozenset(waiting_at), any_one=True, lacking=lacking), field.name)


def needs_of(graph: Graph, step: Step, name: str, lacking: frozenset[str] = frozenset()) -> list[Need]:
    """Lists what fails in one step, or in its subgraph, for lack of a field that is stored apart."""
    # An agent's nodes are each given all of its schemas.
    schema = step.view or (schema_with(graph, name) if graph.prebuilt else graph.state)
    if is_needed_to_build(schema, name):
        return [Need(NeedKind.LOADS, step.name, schema)]
    needs = []
    if schema.kind is SchemaKind.TYPED_DICT and schema.field(name):
        needs += _unguarded_reads(step, schema, name, lacking)
    for subgraph in step.subgraphs if isinstance(step, Node) else ():
        inner = subgraph.graph
        field = inner.field(dict(subgraph.inputs).get(name, ""))
        if field and not starts_filled(inner, field):
            found = _needs_along(inner, Route(inner, frozenset({START})), field.name)
            needs += [replace(need, step=f"{step.name}/{need.step}", inside=step.name) for need in found]
    return needs


def _needs_along(graph: Graph, route: Route, name: str) -> list[Need]:
    needs = {id(step): needs_of(graph, step, name, route.lacking) for step in graph.steps}
    if not any(needs.values()):
        return []
    met = {
        id(use.step) for use in route.all_uses(name, lambda step: bool(needs[id(step)])) if not use.doubtful
    }
    return [need for step in graph.steps if id(step) in met for need in needs[id(step)]]


def has_class_default(schema: Schema, field: Field) -> bool:
    """Tells whether an instance that lacks a field finds its default on the class."""
    plain = field.default is not None and not field.default.from_factory
    return schema.kind is SchemaKind.DATACLASS and plain


def _of_restored_object(graph: Graph, field: Field) -> list[Need]:
    if "__setstate__" in graph.state.attributes:
        return []
    needs = [Need(NeedKind.LOADS, "", graph.state)] if field.required else []
    for step in graph.steps:
        needs += _unguarded_reads(step, graph.state, field.name)
        writes = [write for write in step.behaviour.writes if write.key == field.name and field.reducer]
        needs += [Need(NeedKind.REDUCES, step.name, graph.state, write.key_location) for write in writes]
    return needs


def _unguarded_reads(
    step: Step, schema: Schema, name: str, lacking: frozenset[str] = frozenset()
) -> list[Need]:
    reads = [read for read in step.behaviour.reads if read.key == name and not read.guarded]
    # Keys that arrive together are often guarded by a test of one of them.
    return [
        Need(NeedKind.READS, step.name, schema, read.location)
        for read in reads
        if not read.conditions & lacking
    ]
