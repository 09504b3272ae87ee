"""The loop that runs one graph: node, merge, edge, save."""

from __future__ import annotations

import asyncio
from functools import partial
from time import perf_counter
from typing import TYPE_CHECKING, Any

from .context import Frame, Scope, current_scope
from .dispatch import Dispatch
from .edges import EndSentinel, StaticEdge
from .errors import EdgeException, RoutingError, RuntimeGraphError
from .merging import merge_update
from .state import State

if TYPE_CHECKING:
    from .compiled import CompiledGraph

_SECONDS_BETWEEN_YIELDS = 0.005


async def run_frame(frame: Frame, scope: Scope) -> State:
    run, journal, concurrent = scope.run, scope.journal, scope.concurrent
    token = current_scope.set(scope)
    try:
        while frame.next_node is not None:
            # Nodes may never await. Yielding by the clock is cheap, but among concurrent siblings it
            # would make the order of steps depend on timing.
            if concurrent or perf_counter() - run.yielded_at > _SECONDS_BETWEEN_YIELDS:
                await asyncio.sleep(0)
                run.yielded_at = perf_counter()
            dispatch = await _step(frame, frame.next_node, scope)
            if journal is not None:
                await journal.node_completed(dispatch, frame)
        return frame.state
    finally:
        current_scope.reset(token)


async def _step(frame: Frame, name: str, scope: Scope) -> Dispatch:
    graph, state = frame.graph, frame.state
    node = graph.nodes[name]
    dispatch = Dispatch(scope, name, is_step=node.is_step, runs_graphs=node.runs_graphs)
    if not scope.namespace:
        scope.run.last_node = name
    try:
        try:
            body = partial(node.execute, dispatch, frame)
            update = await dispatch.through(graph.middleware + node.middleware, body, state)
        except Exception as error:
            failure = dispatch.as_graph_error(error, state)
            raise failure from failure.__cause__
        merged = merge_update(state, update, graph.reducers, name)
        next_node = route(graph, name, merged)
    except RuntimeGraphError as error:
        dispatch.report_outcome(None, error)
        raise
    dispatch.report_outcome(merged)
    frame.state, frame.next_node, frame.child = merged, next_node, None
    frame.steps += 1
    return dispatch


def route(graph: CompiledGraph[Any], source: str, state: State) -> str | None:
    """The node after `source`, or None at the end."""
    edge = graph.edges.get(source)
    if edge is None:
        raise RoutingError(source, None, state, "has no outgoing edge; add one, to END if it is the last")
    try:
        target = edge.target if isinstance(edge, StaticEdge) else edge.fn(state)
    except Exception as error:
        raise EdgeException(source, error, state) from error
    if isinstance(target, EndSentinel):
        return None
    if not isinstance(target, str) or target not in graph.nodes:
        raise RoutingError(source, target, state)
    # The declared name, in case the edge gave an enum member that merely equals it.
    return graph.nodes[target].name
