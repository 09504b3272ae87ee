"""A graph that is ready to run."""

from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import Any, cast

from pydantic import BaseModel

from ..checkpoint.errors import SuspensionRecordInvalid
from ..checkpoint.protocol import Checkpointer
from ..checkpoint.values import fields_of
from .context import Run
from .invocation import Invocation, new_id
from .nodes import Graph
from .observer import (
    ALL_PHASES,
    DrainSummary,
    Observer,
    RemoveHandle,
    SubscribedObserver,
    drain_emitted,
    drain_invocations,
)
from .outcomes import Completed, RunSuspended, Suspended
from .resume import Resumption
from .state import StateT
from .waiting import load_suspended, suspended_at


class CompiledGraph(Graph[StateT]):
    """Made by `GraphBuilder.compile()`. Any number of invocations may run at once."""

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
        signal_payload: Mapping[str, Any] | BaseModel | None = None,
    ) -> StateT:
        """Run to END and return the final state. If a node suspends the run, raise RunSuspended.

        With `resume_invocation`, go on from that run's record, as `resume` does, but also if the run is
        finished or was resumed before. `initial_state` and the other ids are then ignored.
        """
        invocation = self._invocation(observers, metadata, invocation_id, correlation_id)
        if resume_invocation is None:
            if signal_payload is not None:
                raise ValueError(
                    "signal_payload needs resume_invocation, the id of the run that waits for it"
                )
            outcome = await invocation.start(initial_state, id_is_callers=invocation_id is not None)
        elif signal_payload is None:
            outcome = await invocation.recover(resume_invocation, only_once=False)
        else:
            outcome = await invocation.signal(resume_invocation, _fields_in(signal_payload), None)
        if isinstance(outcome, Suspended):
            raise RunSuspended(outcome)
        return cast(StateT, outcome.state)

    async def invoke_for_outcome(
        self,
        initial_state: StateT,
        observers: Iterable[Observer | SubscribedObserver] | None = None,
        *,
        correlation_id: str | None = None,
        invocation_id: str | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> Completed[StateT] | Suspended[StateT]:
        """Like `invoke`, for a graph that may suspend: the result says whether it did, or reached END."""
        invocation = self._invocation(observers, metadata, invocation_id, correlation_id)
        return await invocation.start(initial_state, id_is_callers=invocation_id is not None)

    async def resume(
        self,
        invocation_id: str,
        signal_payload: Mapping[str, Any] | BaseModel | None = None,
        *,
        signal_id: str | None = None,
        observers: Iterable[Observer | SubscribedObserver] | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> Completed[StateT] | Suspended[StateT]:
        """Go on with a stored run, once. A second try raises CheckpointResumeRefused.

        With `signal_payload`, the run must be suspended, and waiting for `signal_id` if that is given.
        The payload's fields replace the state's. Without it, the run must have failed or been killed.
        """
        _check_id("invocation_id", invocation_id)
        invocation = self._invocation(observers, metadata)
        if signal_payload is not None:
            return await invocation.signal(invocation_id, _fields_in(signal_payload), signal_id)
        if signal_id is not None:
            raise ValueError("signal_id needs a signal_payload; pass {} if the signal changes no field")
        return await invocation.recover(invocation_id, only_once=True)

    async def load_suspended(self, invocation_id: str) -> Suspended[StateT]:
        """What a suspended run waits for, and its state, migrated to today's classes. Nothing is written."""
        if self._checkpointer is None:
            raise SuspensionRecordInvalid(invocation_id, None, "the graph has no checkpointer")
        record, suspension = await load_suspended(self._checkpointer, invocation_id)
        root = Resumption(self, invocation_id, record).root
        return suspended_at(root, invocation_id, record.correlation_id, suspension)

    async def drain(self, timeout: float | None = None) -> DrainSummary:
        """Wait until the invocations begun so far have ended and their events are delivered.

        This lasts as long as the slowest observer, so give a timeout in a short-lived process. Events
        still undelivered at the timeout are dropped.
        """
        return await drain_invocations(list(self._deliveries), timeout)

    async def drain_events_for(self, invocation_id: str, *, timeout: float | None = 5.0) -> DrainSummary:
        """Wait for the events that one invocation has emitted so far. A node may call this."""
        return await drain_emitted([d for d in self._deliveries if d.invocation_id == invocation_id], timeout)

    def _invocation(
        self,
        observers: Iterable[Observer | SubscribedObserver] | None,
        metadata: Mapping[str, Any] | None,
        invocation_id: str | None = None,
        correlation_id: str | None = None,
    ) -> Invocation:
        run = Run(
            new_id() if invocation_id is None else _check_id("invocation_id", invocation_id),
            new_id() if correlation_id is None else _check_id("correlation_id", correlation_id),
            MappingProxyType(dict(metadata or {})),
            {graph: tuple(graph._observers) for graph in (self, *self._nested)},
            tuple(o if isinstance(o, SubscribedObserver) else SubscribedObserver(o) for o in observers or ()),
        )
        return Invocation(self, self._checkpointer, run, self._deliveries)


def _check_id(option: str, value: object) -> str:
    if not (isinstance(value, str) and value):
        raise ValueError(f"{option} must be a string that is not empty, got {value!r}")
    return value


def _fields_in(payload: object) -> Mapping[str, Any]:
    if isinstance(payload, BaseModel):
        return fields_of(payload)
    if not isinstance(payload, Mapping):
        raise TypeError(f"signal_payload must map field names to values, got {type(payload).__name__}")
    return payload
