"""The loop that runs one graph: node, merge, edge, save."""

import asyncio
from functools import partial
from time import perf_counter
from typing import Any

from .context import Scope, current_scope
from .dispatch import Dispatch, Suspending
from .edges import EndSentinel, StaticEdge
from .errors import EdgeException, RoutingError, RuntimeGraphError
from .frames import Frame
from .merging import merge_update
from .nodes import Graph
from .state import State

_SECONDS_BETWEEN_YIELDS = 0.005


async def run_frame(graph: Graph[Any], frame: Frame, scope: Scope) -> State:
    """Run a graph from where its frame stands to its end."""
    run, journal, concurrent = scope.run, scope.journal, scope.concurrent
    token = current_scope.set(scope)
    try:
        while frame.next_node is not None:
            # Nodes may never await. Yielding by the clock is cheap, but among concurrent siblings it
            # would make the order of steps depend on timing.
            if concurrent or perf_counter() - run.yielded_at > _SECONDS_BETWEEN_YIELDS:
                await asyncio.sleep(0)
                run.yielded_at = perf_counter()
            dispatch = await _step(graph, frame, frame.next_node, scope)
            if journal is None:
                continue
            if dispatch.runs_graphs:
                journal.fan_outs.forget(scope.place.path_to(dispatch.name), awaiting_too=not scope.instance)
            journal.node_completed(dispatch.position, scope.instance)
            # An instance's last node shares its save with the instance's result.
            if not (scope.instance and frame.next_node is None and scope.fan_out_index_chain[-1] is not None):
                await dispatch.save(journal, frame.state)
        return frame.state
    finally:
        current_scope.reset(token)


async def _step(graph: Graph[Any], frame: Frame, name: str, scope: Scope) -> Dispatch:
    node, state = graph.nodes[name], frame.state
    dispatch = Dispatch(scope, name, is_step=node.is_step, runs_graphs=node.runs_graphs)
    dispatch.first_attempt = frame.first_attempt
    if not scope.namespace:
        scope.run.last_node = name
    try:
        try:
            body = partial(node.execute, dispatch, frame)
            update = await dispatch.through(graph.middleware + node.middleware, body, state)
        except Exception as error:
            failure = dispatch.as_graph_error(error, state)
            raise failure from failure.__cause__
        except Suspending as suspending:
            _stop_at(graph, frame, dispatch, suspending)
            raise
        merged = merge_update(state, update, graph.reducers, name)
        next_node = route(graph, name, merged)
    except RuntimeGraphError as error:
        dispatch.report_outcome(None, error)
        raise
    dispatch.report_outcome(merged)
    frame.advance(merged, next_node)
    return dispatch


def _stop_at(graph: Graph[Any], frame: Frame, dispatch: Dispatch, suspending: Suspending) -> None:
    """Leave the frame as a resume must find it. The edge waits, as it may depend on the signal."""
    if not dispatch.scope.concurrent:
        if not suspending.attempts and suspending.node_completed:
            suspending.position = dispatch.position
            if suspending.partial_update:
                frame.state = merge_update(
                    frame.state, suspending.partial_update, graph.reducers, dispatch.name
                )
        suspending.attempts.insert(0, dispatch.attempt_index)
    suspending.dispatches.append(dispatch)


def route(graph: Graph[Any], source: str, state: State) -> str | None:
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
