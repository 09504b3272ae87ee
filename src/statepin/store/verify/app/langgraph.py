"""Dry-runs a resume on LangGraph: it rebuilds the stored objects, and then each next node's state."""

import dataclasses
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from statepin.model.graph import START, Edge, EdgeKind, Graph, Node, NodeKind, Tool
from statepin.store.records import StoredFrame, Thread
from statepin.store.verify.app.base import NOWHERE, App, outlined, refusals
from statepin.store.verify.app.objects import Rebuilder
from statepin.store.verify.graph_verifier import inside
from statepin.store.verify.verdict import FIELD_ADDED, FIELD_RETYPED, Cause, Impact


class LangGraphApp(App):
    """A compiled LangGraph graph."""

    def dry_run(self, thread: Thread) -> list[Cause]:
        causes: list[Cause] = []
        for frame in thread.frames:
            graph: Any = self.compiled
            for name in frame.path:
                graph = graph and _subgraphs(graph).get(name)
            if hasattr(graph, "builder"):
                causes += [inside(frame, cause) for cause in _load(graph.builder, frame)]
        return causes

    def outline(self) -> Graph:
        return self._outline(self.compiled)

    def _outline(self, compiled: Any) -> Graph:
        if not hasattr(compiled, "builder"):
            # An entrypoint is one node, and its state has no fields.
            return outlined(self.framework, "", (), dict.fromkeys(compiled.nodes), ())
        builder = compiled.builder
        inner = _subgraphs(compiled)
        edges = [(source, target, EdgeKind.STATIC) for source, target in sorted(builder.edges)]
        choices = [
            (name, branch.ends and branch.ends.values())
            for name, branches in builder.branches.items()
            for branch in branches.values()
        ]
        choices += [(name, node.ends) for name, node in builder.nodes.items() if node.ends]
        edges += [(name, end, EdgeKind.CHOICE) for name, ends in choices for end in ends or builder.nodes]
        nodes = {name: self._outline(inner[name]) if name in inner else None for name in builder.nodes}
        graph = outlined(self.framework, builder.state_schema.__name__, builder.channels, nodes, edges)
        joins = [
            Edge(source, target, EdgeKind.JOIN, NOWHERE._replace(column=number))
            for number, (sources, target) in enumerate(sorted(builder.waiting_edges))
            for source in sources
        ]
        return dataclasses.replace(
            graph,
            nodes=tuple(_described(node, builder.nodes[node.name]) for node in graph.nodes),
            edges=(*graph.edges, *joins),
            pauses_before=frozenset(compiled.interrupt_before_nodes),
        )


def _described(node: Node, spec: Any) -> Node:
    node = node._replace(deferred=spec.defer)
    names = getattr(spec.runnable, "tools_by_name", None)
    if names is None:
        return node
    return node._replace(
        kind=NodeKind.TOOLS, tools=tuple(Tool(name, NOWHERE, node.behaviour) for name in names)
    )


def _subgraphs(compiled: Any) -> dict[str, Any]:
    return {name: inner for name, inner in compiled.get_subgraphs() if hasattr(inner, "builder")}


def _load(builder: Any, frame: StoredFrame) -> Iterator[Cause]:
    values, partial = {}, set()
    for key, channel in builder.channels.items():
        if key in frame.values:
            rebuilder = Rebuilder(key)
            values[key] = rebuilder.rebuild(frame.values[key])
            partial |= set() if rebuilder.whole else {key}
            yield from rebuilder.causes
        elif channel.is_available():
            values[key] = channel.get()
        elif hasattr(channel, "reducer"):
            partial.add(key)
    # The framework supplies these at each step.
    supplied = set(builder.managed)
    for schema in dict.fromkeys(_next_schemas(builder, frame)):
        given = {key: value for key, value in values.items() if key in builder.schemas[schema]}
        for cause in _build(schema, given, supplied | partial):
            if cause.key in partial:
                message = f"`{cause.key}` holds an object that the dry run can't rebuild without importing it"
                yield Cause(cause.rule, Impact.UNDECIDED, message)
            elif cause.key not in supplied:
                yield cause


def _next_schemas(builder: Any, frame: StoredFrame) -> Iterator[Any]:
    """A finished thread starts again at the entry."""
    names = [task.node for task in frame.tasks if not task.done and not task.sent]
    if not frame.tasks:
        names = [target for source, target in builder.edges if source == START]
        if not names:
            yield builder.state_schema
    yield from (builder.nodes[name].input_schema for name in names if name in builder.nodes)


def _build(schema: Any, values: dict[str, Any], unknown: set[str]) -> Iterator[Cause]:
    outcome = f"{getattr(schema, '__name__', 'the state')} can't be built"
    if not isinstance(schema, type):
        return
    if dataclasses.is_dataclass(schema):
        absent = [
            field.name
            for field in dataclasses.fields(schema)
            if _is_required(field) and field.name not in values
        ]
        for name in absent:
            yield Cause(FIELD_ADDED, Impact.FAILS, f"`{name}` is missing, so {outcome}", key=name)
        if absent:
            return
    elif not issubclass(schema, BaseModel):
        return
    try:
        schema(**values)
    except Exception as error:
        for cause in refusals(error, "", Impact.FAILS, outcome):
            blameless = unknown and not cause.key and cause.rule == FIELD_RETYPED
            yield dataclasses.replace(cause, effect=Impact.UNDECIDED) if blameless else cause


def _is_required(field: "dataclasses.Field[Any]") -> bool:
    return (
        field.init and field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING
    )
