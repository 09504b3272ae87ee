"""Lists every use of a key in a graph, each with the schema that is sure to lack the key, if one is."""

from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from statepin.model.graph import Graph, Node, NodeKind, Step
from statepin.model.location import Location
from statepin.model.schema import Schema, SchemaKind
from statepin.model.topology import sends_into

_ADDING_ATTRIBUTES = {"__post_init__", "__getattr__"}


class UseKind(IntEnum):
    """How a key is used, in the order in which the uses are to blame."""

    WRITE = 1
    INPUT = 2
    READ = 3
    GUARDED_READ = 4
    PROBE = 5
    """Code that asks whether the key is there expects that it may not be."""


class KeyUse(NamedTuple):
    """One place that uses a key."""

    kind: UseKind
    location: Location
    key: str
    lacking: Schema | None
    step: Step | None = None
    """None for a caller of the graph."""
    call: Location | None = None
    """For an input, where it is passed."""


def key_uses(graph: Graph) -> Iterator[KeyUse]:
    """Yields the uses by the graph's callers, nodes and routers."""
    # Passing a field by its alias is a sign of another rule's fault.
    aliases = {each.alias for each in graph.fields if graph.framework.updating.rebuilds_by_alias}
    for call in graph.invocations:
        limit = None if call.is_update else graph.input
        for key, location in call.keys:
            if key not in aliases:
                yield KeyUse(UseKind.INPUT, location, key, _lacking(graph, key, limit), call=call.location)
    for node in graph.nodes:
        routed = _read_from_update(graph, node)
        for write in node.writes:
            lacking = None if write.key in routed else _lacking(graph, write.key)
            yield KeyUse(UseKind.WRITE, write.key_location, write.key, lacking, node)
    for step in graph.steps:
        yield from _reads(graph, step)
    # That a subclass's own fields are dropped is another rule's finding.
    dropped = {each.name for call in graph.invocations for given in call.instances for each in given.fields}
    for read, of_output in graph.result_reads:
        if not read.key.startswith("__") and (read.key not in dropped or graph.field(read.key)):
            kind = UseKind.GUARDED_READ if read.guarded else UseKind.READ
            yield KeyUse(
                kind, read.location, read.key, _lacking(graph, read.key, graph.output if of_output else None)
            )


def _is_closed(graph: Graph) -> bool:
    closed = graph.typed and graph.all_keys_known and not graph.fragment
    return closed and (graph.state.extra == "forbid" or not graph.framework.updating.rejects_unknown_keys)


def _lacking(graph: Graph, key: str, limit: Schema | None = None) -> Schema | None:
    """The schema that is sure to lack a key: one that limits what gets through, or else the graph's own."""
    if limit is None:
        return graph.state if _is_closed(graph) and not graph.field(key) else None
    is_sure = limit.complete and limit.kind is not SchemaKind.UNTYPED and not graph.fragment
    return limit if is_sure and not limit.field(key) else None


def _read_from_update(graph: Graph, node: Node) -> set[str]:
    routers = [each for each in graph.routers if each.source == node.name and each.sees_update]
    return {read.key for router in routers for read in router.behaviour.reads}


def _reads(graph: Graph, step: Step) -> Iterator[KeyUse]:
    view, behaviour = step.view or graph.state, step.behaviour
    given = _given_besides(graph, step) if behaviour.reads else None
    if given is None or not view.attributes.isdisjoint(_ADDING_ATTRIBUTES):
        return
    given |= {mutation.key for mutation in behaviour.mutations if not mutation.in_place} | view.attributes
    # An agent's nodes are each given all of its schemas.
    is_limited = graph.framework.resume.stores_fields_apart and step.view_known and not graph.prebuilt
    limit = view if is_limited else None
    for read in behaviour.reads:
        if read.key in given or read.key.startswith("__"):
            continue
        lacking = _lacking(graph, read.key, limit)
        # Code that serves several graphs turns back in those that never give it the key that it tests.
        if not (
            lacking and any(key not in given and _is_never_given(graph, key, limit) for key in read.behind)
        ):
            kind = UseKind.PROBE if read.is_probe else UseKind.GUARDED_READ if read.guarded else UseKind.READ
            yield KeyUse(kind, read.location, read.key, lacking, step)


def _is_never_given(graph: Graph, key: str, limit: Schema | None) -> bool:
    inputs = [call.filled for call in graph.invocations]
    is_unfilled = bool(inputs) and all(keys is not None and key not in keys for keys in inputs)
    return bool(_lacking(graph, key, limit)) or (
        is_unfilled and not (graph.writers(key) or graph.writes_unknown)
    )


def _given_besides(graph: Graph, step: Step) -> set[str] | None:
    """The keys that a step may be given that are not in its schema. None if they can't be told."""
    if isinstance(step, Node):
        sent = [edge.keys for edge in sends_into(graph, step.name)]
        return None if None in sent else {key for keys in sent for key in keys or ()}
    sources = graph.nodes_named(step.source) if step.sees_update else ()
    sent_on = [_given_besides(graph, node) for node in sources if node.behaviour.state_returns]
    if None in sent_on or any(
        node.behaviour.writes_unknown for node in sources if node.kind is not NodeKind.TOOLS
    ):
        return None
    return {write.key for node in sources for write in node.writes}.union(*filter(None, sent_on))
