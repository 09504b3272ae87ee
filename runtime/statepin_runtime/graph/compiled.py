"""A graph that is ready to run."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import Any, Generic, cast

from ..checkpoint.migration import MigrationRegistry
from ..checkpoint.protocol import Checkpointer
from .context import Run
from .edges import ConditionalEdge, StaticEdge
from .invocation import Invocation, new_id
from .middleware._core import Middleware
from .nodes import Node
from .observer import (
    ALL_PHASES,
    Delivery,
    DrainSummary,
    Observer,
    RemoveHandle,
    SubscribedObserver,
    drain_emitted,
    drain_invocations,
)
from .reducers import Reducer
from .state import StateT


class CompiledGraph(Generic[StateT]):
    """Made by `GraphBuilder.compile()`. Any number of invocations may run at once."""

    def __init__(
        self,
        state_cls: type[StateT],
        entry: str,
        nodes: Mapping[str, Node[StateT]],
        edges: Mapping[str, StaticEdge | ConditionalEdge[StateT]],
        reducers: Mapping[str, Reducer],
        middleware: Iterable[Middleware],
        migration_registry: MigrationRegistry,
    ) -> None:
        self.state_cls = state_cls
        self.entry = entry
        self.nodes = MappingProxyType(dict(nodes))
        self.edges = MappingProxyType(dict(edges))
        self.reducers = MappingProxyType(dict(reducers))
        self.middleware = tuple(middleware)
        self.migration_registry = migration_registry
        self._checkpointer: Checkpointer | None = None
        self._observers: list[SubscribedObserver] = []
        self._deliveries: set[Delivery] = set()
        self._nested: set[CompiledGraph[Any]] = {
            graph
            for node in nodes.values()
            for inner in node.subgraphs()
            for graph in (inner, *inner._nested)
        }

    @property
    def checkpointer(self) -> Checkpointer | None:
        return self._checkpointer

    def attach_checkpointer(self, checkpointer: Checkpointer | None) -> None:
        """Set the store of later invocations. As a subgraph, a graph uses its outermost parent's."""
        self._checkpointer = checkpointer

    def attach_observer(self, observer: Observer, *, phases: Iterable[str] | None = None) -> RemoveHandle:
        """Observe every later invocation, also those in which this graph is a subgraph."""
        subscribed = SubscribedObserver(observer, ALL_PHASES if phases is None else frozenset(phases))
        self._observers.append(subscribed)
        return RemoveHandle(self._observers, subscribed)

    async def invoke(
        self,
        initial_state: StateT,
        observers: Iterable[Observer | SubscribedObserver] | None = None,
        *,
        correlation_id: str | None = None,
        invocation_id: str | None = None,
        resume_invocation: str | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> StateT:
        """Run to END and return the final state.

        With `resume_invocation`, go on from that run's record under a new id. The record then supplies
        the state and the correlation id, and those arguments and `invocation_id` are ignored.
        """
        for option, value in (("invocation_id", invocation_id), ("correlation_id", correlation_id)):
            if value is not None and not (isinstance(value, str) and value):
                raise ValueError(f"{option} must be a string that is not empty, got {value!r}")
        run = Run(
            invocation_id if invocation_id and resume_invocation is None else new_id(),
            correlation_id or new_id(),
            MappingProxyType(dict(metadata or {})),
            {graph: tuple(graph._observers) for graph in (self, *self._nested)},
            tuple(o if isinstance(o, SubscribedObserver) else SubscribedObserver(o) for o in observers or ()),
        )
        invocation = Invocation(self, run, self._deliveries)
        if resume_invocation is None:
            return cast(
                StateT, await invocation.start(initial_state, id_is_callers=invocation_id is not None)
            )
        return cast(StateT, await invocation.resume(resume_invocation))

    async def drain(self, timeout: float | None = None) -> DrainSummary:
        """Wait until the invocations begun so far have ended and their events are delivered.

        This lasts as long as the slowest observer, so give a timeout in a short-lived process. Events
        still undelivered at the timeout are dropped.
        """
        return await drain_invocations(list(self._deliveries), timeout)

    async def drain_events_for(self, invocation_id: str, *, timeout: float | None = 5.0) -> DrainSummary:
        """Wait for the events that one invocation has emitted so far. A node may call this."""
        return await drain_emitted([d for d in self._deliveries if d.invocation_id == invocation_id], timeout)
