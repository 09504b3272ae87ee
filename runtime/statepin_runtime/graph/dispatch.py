"""One call through a middleware chain, and the events of the attempts that it makes."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from ..checkpoint.protocol import NodePosition, SignalDescriptor, Suspension
from .chain import Middleware, compose_chain
from .context import Scope, current_attempt
from .errors import NodeException, RunAborted, RuntimeGraphError, SuspensionInUnsupportedContext
from .events import NodeEvent, Phase
from .frames import Calls
from .journal import Journal
from .state import State

Update = Mapping[str, Any]
Body = Callable[[Any], Awaitable[Update]]

current_dispatch: ContextVar[Dispatch | None] = ContextVar("statepin_dispatch", default=None)


class Suspending(BaseException):
    """Carries a suspension out of the graph, and gathers on its way what the record needs."""

    def __init__(
        self, descriptor: SignalDescriptor, node_completed: bool, namespace: tuple[str, ...]
    ) -> None:
        super().__init__(descriptor.signal_id)
        self.descriptor = descriptor
        self.node_completed = node_completed
        self.namespace = namespace
        self.dispatches: list[Dispatch] = []
        """Those that it ended. Their events wait until the run is stored."""
        self.attempts: list[int] = []
        self.position: NodePosition | None = None
        self.partial_update: Update = {}

    def leave_concurrent_node(self, partial_update: Update, **origin: object) -> None:
        """Note what the siblings had finished, and in the metadata which of them it came from."""
        self.partial_update = partial_update
        metadata = self.descriptor.plain_metadata()
        if not isinstance(metadata, Mapping):
            metadata = {} if metadata is None else {"value": metadata}
        self.descriptor = replace(self.descriptor, metadata={**metadata, **origin})

    def to_record(self) -> Suspension:
        return Suspension(self.descriptor, self.namespace, bool(self.node_completed), tuple(self.attempts))


@dataclass(eq=False)
class _Attempt:
    started: NodeEvent
    ended: bool = False
    error: RuntimeGraphError | None = None


class Dispatch:
    """A node, a fan-out instance or a branch, being run.

    The last attempt's `completed` event is held back until the outcome is known, because it must also
    tell of a middleware's recovery, the merge and the edge.
    """

    def __init__(self, scope: Scope, name: str, *, is_step: bool, runs_graphs: bool) -> None:
        self.scope = scope
        self.name = name
        self.attempt_index = current_attempt.get()
        self.first_attempt = 0
        self.step: int | None = None
        self.runs_graphs = runs_graphs
        self._open: list[_Attempt] = []
        if is_step:
            self.step = scope.run.next_step
            scope.run.next_step += 1

    @property
    def namespace(self) -> tuple[str, ...]:
        return (*self.scope.namespace, self.name)

    @property
    def position(self) -> NodePosition | None:
        if self.step is None:
            return None
        return NodePosition(
            self.scope.namespace, self.name, self.step, self.attempt_index, self.scope.fan_out_index
        )

    @cached_property
    def calls(self) -> Calls:
        return Calls()

    async def through(self, middleware: Sequence[Middleware], body: Body, state: State) -> Update:
        if not middleware:
            return _checked(await body(state))

        # Middleware can't undo a suspension, whether it swallows it or its TaskGroup wraps it.
        suspending: Suspending | None = None

        async def innermost(state: Any) -> Update:
            nonlocal suspending
            if suspending is not None:
                raise suspending
            self.attempt_index = current_attempt.get()
            try:
                return _checked(await body(state))
            except Suspending as signal:
                suspending = signal
                raise

        token = current_dispatch.set(self)
        try:
            update = await compose_chain(middleware, innermost)(state)
            if suspending is None:
                return _checked(update)
        except BaseException as error:
            if suspending is None or isinstance(error, asyncio.CancelledError):
                raise
        finally:
            current_dispatch.reset(token)
        raise suspending

    async def save(self, journal: Journal, state: State) -> None:
        if await journal.save_point(in_instance=self.scope.instance is not None) and self.scope.run.delivery:
            self.scope.emit(self.event("checkpoint_saved", state))

    def attempt(self, body: Body, state: State, **config: Any) -> Awaitable[Update]:
        """Run the node's own work once. `config` goes on the attempt's events."""
        return body(state) if self.scope.run.delivery is None else self._observed(body, state, config)

    async def _observed(self, body: Body, state: State, config: dict[str, Any]) -> Update:
        self.report_ended_attempts()
        attempt = _Attempt(self.event("started", state, **config))
        self._open.append(attempt)
        self.scope.emit(attempt.started)
        try:
            return await body(state)
        except RunAborted:
            self._open.remove(attempt)
            raise
        except BaseException as error:
            attempt.error = self.as_graph_error(error, state)
            raise
        finally:
            attempt.ended = True

    def as_graph_error(self, error: BaseException, state: State) -> RuntimeGraphError:
        """An inner graph's error already says where it came from. Any other is this node's."""
        if isinstance(error, RuntimeGraphError if self.runs_graphs else SuspensionInUnsupportedContext):
            return error
        return NodeException(self.name, error, state)

    def report_ended_attempts(self) -> None:
        """Their results will not be merged, so one that succeeded leaves the state as it was."""
        for attempt in [attempt for attempt in self._open if attempt.ended]:
            post_state = None if attempt.error else attempt.started.pre_state
            self._end(attempt, phase="completed", post_state=post_state, error=attempt.error)

    def report_outcome(
        self,
        post_state: State | None,
        error: RuntimeGraphError | None = None,
        descriptor: SignalDescriptor | None = None,
    ) -> None:
        if self._open:
            last = self._open[-1]
            last.ended = False
            self.report_ended_attempts()
            phase = "completed" if descriptor is None else "suspended"
            self._end(last, phase=phase, post_state=post_state, error=error, descriptor=descriptor)

    def _end(self, attempt: _Attempt, **outcome: Any) -> None:
        self._open.remove(attempt)
        self.scope.emit(replace(attempt.started, **outcome))

    def event(self, phase: Phase, state: Any, **config: Any) -> NodeEvent:
        scope = self.scope
        return NodeEvent(
            node_name=self.name,
            namespace=self.namespace,
            step=-1 if self.step is None else self.step,
            phase=phase,
            pre_state=state,
            post_state=None,
            error=None,
            parent_states=scope.parent_states,
            attempt_index=self.attempt_index,
            fan_out_index=scope.fan_out_index,
            branch_name=scope.branch_name,
            fan_out_index_chain=scope.fan_out_index_chain,
            branch_name_chain=scope.branch_name_chain,
            subgraph_identities=scope.subgraph_identities,
            caller_invocation_metadata=scope.run.metadata,
            invocation_id=scope.run.invocation_id,
            correlation_id=scope.run.correlation_id,
            **config,
        )


class InnerDispatch(Dispatch):
    """A fan-out instance or a subgraph branch. Its scope is already the inner graph's."""

    def __init__(self, scope: Scope) -> None:
        super().__init__(scope, scope.namespace[-1], is_step=False, runs_graphs=True)

    @property
    def namespace(self) -> tuple[str, ...]:
        return self.scope.namespace


def _checked(update: Update) -> Update:
    if type(update) is not dict and not isinstance(update, Mapping):
        raise TypeError(f"an update must be a mapping of field names to values, got {type(update).__name__}")
    return update
