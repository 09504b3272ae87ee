"""One call of `invoke`: claim the run, start or resume it, and leave a record however it ends."""

from __future__ import annotations

import asyncio
import uuid
import warnings
from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager
from typing import TYPE_CHECKING, Any, Literal

from ..checkpoint.backends.base import Store
from ..checkpoint.errors import CheckpointNotFound
from ..checkpoint.protocol import Checkpointer
from ..checkpoint.values import fields_of
from .context import Frame, Run, RunAborted, Scope, current_attempt, current_scope
from .declared import subclass_warning
from .diagnostics import RunReplacedWarning
from .dispatch import Dispatch
from .engine import run_frame
from .errors import RuntimeGraphError, StateValidationError
from .events import InvocationCompletedEvent, InvocationStartedEvent
from .journal import Journal, stores_json
from .observer import Delivery
from .resume import Resumption
from .state import State, validated

if TYPE_CHECKING:
    from .compiled import CompiledGraph


def new_id() -> str:
    return str(uuid.uuid4())


class Invocation:
    def __init__(self, graph: CompiledGraph[Any], run: Run, deliveries: set[Delivery]) -> None:
        self._graph = graph
        self._run = run
        self._deliveries = deliveries
        self._checkpointer = graph.checkpointer
        self._scope = Scope(run, run.attached_observers[graph])

    async def start(self, state: State, *, id_is_callers: bool) -> State:
        declared = self._graph.state_cls
        if not isinstance(state, declared):
            message = f"the graph declares {declared.__name__}, but was given a {type(state).__name__}"
            raise StateValidationError(message, [])
        validated(type(state), fields_of(state), "the initial state")
        root = Frame(self._graph, state, self._graph.entry)
        async with AsyncExitStack() as claim:
            if self._checkpointer is not None:
                await self._claim(claim, self._checkpointer, None)
                if warning := subclass_warning(declared, state):
                    warnings.warn(warning, stacklevel=3)
                if id_is_callers and await self._is_stored_unfinished():
                    warnings.warn(RunReplacedWarning(self._run.invocation_id), stacklevel=3)
                self._run.journal = Journal(self._checkpointer, self._run, root)
            with self._observed(root):
                return await self._run_and_release(root, claim)

    async def resume(self, parent_id: str) -> State:
        checkpointer, run = self._checkpointer, self._run
        if checkpointer is None:
            raise CheckpointNotFound(parent_id, "the graph has no checkpointer")
        async with AsyncExitStack() as claim:
            await self._claim(claim, checkpointer, parent_id)
            record = await checkpointer.load(parent_id)
            if record is None:
                raise CheckpointNotFound(parent_id)
            resumption = Resumption(self._graph, parent_id, record)
            run.correlation_id = record.correlation_id
            run.next_step = 1 + max((position.step for position in record.completed_positions), default=-1)
            run.journal = Journal(checkpointer, run, resumption.root, parent_id, record.completed_positions)
            resumption.restore_fan_outs(run.journal.fan_outs, as_json=stores_json(checkpointer))
            with self._observed(resumption.root):
                migrate = Dispatch(
                    self._scope, "statepin.checkpoint.migrate", is_step=False, runs_graphs=False
                )
                for summary in resumption.migrations:
                    self._scope.emit(migrate.event("checkpoint_migrated", summary))
                return await self._run_and_release(resumption.root, claim)

    async def _is_stored_unfinished(self) -> bool:
        store = self._checkpointer
        run = await store._summary_of(self._run.invocation_id) if isinstance(store, Store) else None
        return run is not None and run.status == "unfinished"

    async def _claim(self, stack: AsyncExitStack, checkpointer: Checkpointer, parent_id: str | None) -> None:
        if claim_run := getattr(checkpointer, "claim_run", None):
            await stack.enter_async_context(claim_run(self._run.invocation_id, parent_id))

    async def _run_and_release(self, root: Frame, claim: AsyncExitStack) -> State:
        """The claim ends before observers hear that the run has, so they may resume or delete it."""
        async with claim:
            try:
                return await run_frame(root, self._scope)
            except RunAborted as aborted:
                failure = aborted.error
            except (Exception, asyncio.CancelledError) as error:
                if isinstance(error, RuntimeGraphError):
                    error.invocation_id = self._run.invocation_id
                await self._save_after(error)
                raise
            raise failure

    async def _save_after(self, error: BaseException) -> None:
        try:
            if self._run.journal is not None:
                await self._run.journal.run_stopped(cancelled=isinstance(error, asyncio.CancelledError))
        except RunAborted as aborted:
            error.add_note(f"The last save failed as well: {aborted.error}")

    @contextmanager
    def _observed(self, root: Frame) -> Iterator[None]:
        run, scope = self._run, self._scope
        scope_token, attempt_token = current_scope.set(scope), current_attempt.set(0)
        if run.own_observers or any(run.attached_observers.values()):
            run.delivery = Delivery(run.invocation_id, self._deliveries)
        ids = run.invocation_id, run.correlation_id
        scope.emit(InvocationStartedEvent(root.state, *ids, root.next_node or self._graph.entry))
        status: Literal["completed", "failed"] = "failed"
        try:
            yield
            status = "completed"
        finally:
            scope.emit(InvocationCompletedEvent(root.state, status, run.last_node, *ids))
            if run.delivery is not None:
                run.delivery.close()
            current_scope.reset(scope_token)
            current_attempt.reset(attempt_token)
