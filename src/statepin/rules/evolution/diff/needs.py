"""Where new code needs a field of the state, and whether an old thread can get there without it."""

from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum

from statepin.model.graph import START, Graph, Node, Router
from statepin.model.location import Location
from statepin.model.schema import Field, Schema, SchemaKind
from statepin.rules.evolution.diff.builtins import has_empty_value


class How(StrEnum):
    LOADS = "loads"
    """The class that a step is given can't be built without it."""
    READS = "reads"
    REDUCES = "reduces"
    """An update to it calls its reducer with the current value."""


@dataclass(frozen=True)
class Need:
    how: How
    step: str
    """The node or router. Empty if it is the whole state that can't be loaded."""
    schema: Schema
    location: Location | None = None


def starts_filled(graph: Graph, field: Field) -> bool:
    """Whether the framework may supply a value where a checkpoint has none, leaving defaults aside."""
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
    field = schema.field(name)
    builds = schema.kind in (SchemaKind.PYDANTIC, SchemaKind.DATACLASS) and "*" not in schema.validators
    return builds and field is not None and field.required and field.in_constructor


def unmet_needs(graph: Graph, field: Field, waiting_at: Collection[str], pickled: bool = False) -> list[Need]:
    """What goes wrong for a thread that lacks a field, and whose next node is one of `waiting_at`."""
    if pickled:
        return _of_restored_object(graph, field)
    if starts_filled(graph, field):
        return []
    if not graph.framework.resume.stores_fields_apart or not graph.nodes:
        return [Need(How.LOADS, "", graph.state)] * is_needed_to_build(graph.state, field.name)
    reached = _reached_without(graph, field.name, waiting_at)
    passed = reached - _suppliers(graph, field.name)
    steps: list[Node | Router] = [node for node in graph.nodes if node.name in reached]
    steps += [router for router in graph.routers if router.source in passed]
    needs = []
    for step in steps:
        schema = step.view or graph.state
        if is_needed_to_build(schema, field.name):
            needs.append(Need(How.LOADS, step.name, schema))
        elif schema.kind is SchemaKind.TYPED_DICT and schema.field(field.name):
            needs += _unguarded_reads(step, schema, field.name)
    return needs


def has_class_default(schema: Schema, field: Field) -> bool:
    """Whether an instance that lacks the field finds its default on the class."""
    plain = field.default is not None and "default_factory" not in field.default.text
    return schema.kind is SchemaKind.DATACLASS and plain


def written_from_the_start(graph: Graph, name: str, step: str) -> bool:
    """Whether every path from the start to a step passes a node that writes the field."""
    sources = {router.source for router in graph.routers if router.name == step} - _suppliers(graph, name)
    return _reached_without(graph, name, [START]).isdisjoint({step, *sources})


def _of_restored_object(graph: Graph, field: Field) -> list[Need]:
    if "__setstate__" in graph.state.attributes:
        return []
    needs = [Need(How.LOADS, "", graph.state)] * field.required
    steps: tuple[Node | Router, ...] = (*graph.nodes, *graph.routers)
    for step in steps:
        needs += _unguarded_reads(step, graph.state, field.name)
        writes = [write for write in step.behaviour.writes if write.key == field.name and field.reducer]
        needs += [Need(How.REDUCES, step.name, graph.state, write.key_location) for write in writes]
    return needs


def _unguarded_reads(step: Node | Router, schema: Schema, name: str) -> list[Need]:
    reads = [read for read in step.behaviour.reads if read.key == name and not read.guarded]
    return [Need(How.READS, step.name, schema, read.location) for read in reads]


def _suppliers(graph: Graph, name: str) -> set[str]:
    """The nodes that write a field, or may."""
    return {
        node.name
        for node in graph.nodes
        if node.behaviour.writes_unknown
        or any(write.key == name and not write.to_parent for write in node.behaviour.writes)
        or any(name in dict(subgraph.outputs) for subgraph in node.subgraphs)
        or any(name in returned.replaced for returned in node.behaviour.state_returns)
    }


def _reached_without(graph: Graph, name: str, starts: Collection[str]) -> set[str]:
    """The nodes that may run, from any of some nodes, before the field is written."""
    suppliers = _suppliers(graph, name)
    targets: dict[str, set[str]] = {}
    for edge in graph.edges:
        if edge.target is not None and edge.source not in suppliers:
            targets.setdefault(edge.source, set()).add(edge.target)
    reached = set(starts)
    pending = list(reached)
    while pending:
        more = targets.get(pending.pop(), set()) - reached
        reached |= more
        pending += more
    return reached
