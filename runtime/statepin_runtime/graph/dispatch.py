"""One call through a middleware chain, and the events of the attempts that it makes."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from .context import RunAborted, Scope, current_attempt, current_dispatch
from .errors import NodeException, RuntimeGraphError
from .events import NodeEvent, Phase
from .middleware._core import Middleware, compose_chain
from .state import State

Update = Mapping[str, Any]
Body = Callable[[Any], Awaitable[Update]]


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
        self.step: int | None = None
        self.runs_graphs = runs_graphs
        self._open: list[_Attempt] = []
        if is_step:
            self.step = scope.run.next_step
            scope.run.next_step += 1

    @property
    def namespace(self) -> tuple[str, ...]:
        return (*self.scope.namespace, self.name)

    async def through(self, middleware: Sequence[Middleware], body: Body, state: State) -> Update:
        if not middleware:
            return _checked(await body(state))

        async def innermost(state: Any) -> Update:
            self.attempt_index = current_attempt.get()
            return _checked(await body(state))

        token = current_dispatch.set(self)
        try:
            return _checked(await compose_chain(middleware, innermost)(state))
        finally:
            current_dispatch.reset(token)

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
        if self.runs_graphs and isinstance(error, RuntimeGraphError):
            return error
        return NodeException(self.name, error, state)

    def report_ended_attempts(self) -> None:
        """Their results will not be merged, so one that succeeded leaves the state as it was."""
        for attempt in [attempt for attempt in self._open if attempt.ended]:
            self._complete(attempt, None if attempt.error else attempt.started.pre_state, attempt.error)

    def report_outcome(self, post_state: State | None, error: RuntimeGraphError | None = None) -> None:
        if self._open:
            last = self._open[-1]
            last.ended = False
            self.report_ended_attempts()
            self._complete(last, post_state, error)

    def _complete(self, attempt: _Attempt, post_state: State | None, error: RuntimeGraphError | None) -> None:
        self._open.remove(attempt)
        self.scope.emit(replace(attempt.started, phase="completed", post_state=post_state, error=error))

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
