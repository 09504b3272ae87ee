"""The parts of a compiled graph: what every kind of node provides, and the plain kind."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from types import MappingProxyType
from typing import Any, ClassVar, Generic

from ..checkpoint.migration import MigrationRegistry
from ..checkpoint.protocol import Checkpointer
from .chain import Middleware
from .dispatch import Dispatch, Update
from .edges import ConditionalEdge, StaticEdge
from .frames import Frame
from .observer import Delivery, SubscribedObserver
from .reducers import Reducer
from .state import State, StateT
from .suspension import call_node


class Graph(Generic[StateT]):
    """All of a compiled graph that the engine needs, to run it alone or inside another."""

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
        self._observers: list[SubscribedObserver] = []
        self._nested: set[Graph[Any]] = {
            graph
            for node in nodes.values()
            for inner in node.subgraphs()
            for graph in (inner, *inner._nested)
        }
        self._checkpointer: Checkpointer | None = None
        self._deliveries: set[Delivery] = set()

    def first_frame(self, state: State, call: str = "") -> Frame:
        return Frame(self.state_cls, state, self.entry, call)


class Node(ABC, Generic[StateT]):
    name: str
    middleware: tuple[Middleware, ...]
    is_step: ClassVar[bool] = True
    """Whether the node has a step number, events and a position of its own."""
    runs_graphs: ClassVar[bool] = True

    @abstractmethod
    def execute(self, dispatch: Dispatch, frame: Frame, state: StateT) -> Awaitable[Update]:
        """Make one attempt. `state` is the frame's, unless middleware passed on another."""

    def subgraphs(self) -> Iterable[Graph[Any]]:
        return ()

    def check(self, parent: type[State]) -> Iterable[str]:
        """Raise if the node does not fit its graph's state. Return the fields that it round-trips."""
        return ()


@dataclass(frozen=True)
class FunctionNode(Node[StateT]):
    name: str
    fn: Callable[[StateT], Awaitable[Mapping[str, Any]]]
    middleware: tuple[Middleware, ...] = ()
    runs_graphs: ClassVar[bool] = False

    def execute(self, dispatch: Dispatch, frame: Frame, state: StateT) -> Awaitable[Update]:
        return dispatch.attempt(partial(call_node, dispatch, self.fn), state)
