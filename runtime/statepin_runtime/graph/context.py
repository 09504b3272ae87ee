"""Where a running node is: its invocation, the graphs around it, and its place in its own graph."""

from __future__ import annotations

from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any

from ..checkpoint.protocol import EnclosingFanOutInstance
from .events import ObserverEvent
from .frames import Frame
from .journal import Journal
from .observer import Delivery, SubscribedObserver
from .progress import InstanceTracker, Place
from .state import State


@dataclass(eq=False)
class Run:
    invocation_id: str
    correlation_id: str
    metadata: Mapping[str, Any]
    attached_observers: Mapping[object, tuple[SubscribedObserver, ...]]
    """Each nested graph's observers, as they were when the invocation began."""
    own_observers: tuple[SubscribedObserver, ...]
    delivery: Delivery | None = None
    journal: Journal | None = None
    next_step: int = 0
    last_node: str = ""
    yielded_at: float = 0.0


@dataclass(eq=False, slots=True)
class Scope:
    """The path from the outermost graph to the one that is running. The chains align with `namespace`."""

    run: Run
    observers: tuple[SubscribedObserver, ...]
    namespace: tuple[str, ...] = ()
    parent_states: tuple[State, ...] = ()
    fan_out_index_chain: tuple[int | None, ...] = ()
    branch_name_chain: tuple[str | None, ...] = ()
    subgraph_identities: tuple[str | None, ...] = ()
    fan_out_index: int | None = None
    branch_name: str | None = None
    instance: InstanceTracker | None = None
    """The innermost fan-out instance, if its progress is being recorded."""
    visit: tuple[int, ...] = ()
    calls: tuple[str, ...] = ()
    obstacle_to_suspending: str | None = None

    @property
    def concurrent(self) -> bool:
        return self.fan_out_index is not None or self.branch_name is not None

    @property
    def journal(self) -> Journal | None:
        """Nothing inside a parallel branch is recorded: an unfinished branches node restarts whole."""
        return self.run.journal if self.branch_name is None else None

    @property
    def place(self) -> Place:
        lineage = tuple(
            EnclosingFanOutInstance(self.namespace[:depth], self.namespace[depth], index)
            for depth, index in enumerate(self.fan_out_index_chain)
            if index is not None
        )
        return Place(self.namespace, lineage, self.calls)

    def visit_at(self, frame: Frame) -> tuple[int, ...]:
        return () if self.fan_out_index is None else (*self.visit, frame.steps)

    def descend(
        self,
        frame: Frame,
        node_name: str,
        graph: object,
        *,
        call: str = "",
        fan_out_index: int | None = None,
        branch_name: str | None = None,
        identity: str | None = None,
        instance: InstanceTracker | None = None,
    ) -> Scope:
        return Scope(
            self.run,
            self.observers + self.run.attached_observers[graph],
            (*self.namespace, node_name),
            (*self.parent_states, frame.state),
            (*self.fan_out_index_chain, fan_out_index),
            (*self.branch_name_chain, branch_name),
            (*self.subgraph_identities, identity),
            self.fan_out_index if fan_out_index is None else fan_out_index,
            branch_name or self.branch_name,
            instance or self.instance,
            self.visit_at(frame),
            (*self.calls, call),
            self.obstacle_to_suspending,
        )

    def in_instance_call(self, call: str) -> Scope:
        """The scope of a fan-out instance, within one call of its own middleware."""
        return replace(self, calls=(*self.calls, call))

    def emit(self, event: ObserverEvent) -> None:
        if self.run.delivery is not None:
            self.run.delivery.emit(event, self.observers + self.run.own_observers)


current_scope: ContextVar[Scope | None] = ContextVar("statepin_scope", default=None)
current_attempt: ContextVar[int] = ContextVar("statepin_attempt", default=0)


def current_invocation_id() -> str | None:
    """The id of the run that this node, middleware or observer belongs to."""
    return scope.run.invocation_id if (scope := current_scope.get()) else None


def current_correlation_id() -> str | None:
    return scope.run.correlation_id if (scope := current_scope.get()) else None


def current_fan_out_index() -> int | None:
    """The index of the innermost fan-out instance that this node runs in."""
    return scope.fan_out_index if (scope := current_scope.get()) else None


def current_attempt_index() -> int:
    """The innermost RetryMiddleware's attempt, from 0."""
    return current_attempt.get()
