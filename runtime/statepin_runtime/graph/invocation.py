"""One call that starts or resumes a run: claim the run, and leave a record however it ends."""

import asyncio
import uuid
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AsyncExitStack, contextmanager
from typing import Any, Literal

from ..checkpoint.backends.base import Store
from ..checkpoint.errors import (
    CheckpointNotFound,
    CheckpointResumeRefused,
    CheckpointRunClaimed,
    SuspensionPersistenceFailed,
    SuspensionRecordInvalid,
)
from ..checkpoint.protocol import Checkpointer, CheckpointRecord, RunStatus
from ..checkpoint.values import fields_of
from .context import Run, Scope, current_attempt, current_scope
from .declared import subclass_warning
from .diagnostics import RunRepeatedWarning, RunReplacedWarning
from .dispatch import Dispatch, Suspending
from .engine import run_frame
from .errors import RunAborted, RuntimeGraphError, StateValidationError
from .events import InvocationCompletedEvent, InvocationStartedEvent, MigrationSummary
from .frames import Frame
from .journal import Journal, stores_json
from .nodes import Graph
from .observer import Delivery
from .outcomes import Completed, Suspended
from .resume import Resumption
from .state import State, validated
from .suspension import running_node
from .waiting import load_suspended, require_unfinished, suspended_at

Ending = Completed[Any] | Suspended[Any]

_PAUSES_FOR_A_SUSPENDED_RUNS_CLAIM = (0.01, 0.03, 0.1, 0.3, 1.0)


def new_id() -> str:
    return str(uuid.uuid4())


class Invocation:
    """Has one of `start`, `recover` and `signal` called on it, once."""

    def __init__(
        self, graph: Graph[Any], checkpointer: Checkpointer | None, run: Run, deliveries: set[Delivery]
    ) -> None:
        self._graph = graph
        self._checkpointer = checkpointer
        self._run = run
        self._deliveries = deliveries
        self._scope = Scope(run, run.attached_observers[graph])
        self._claim = AsyncExitStack()

    async def start(self, state: State, *, id_is_callers: bool) -> Ending:
        """Run from the entry."""
        declared, run = self._graph.state_cls, self._run
        if not isinstance(state, declared):
            message = f"the graph declares {declared.__name__}, but was given a {type(state).__name__}"
            raise StateValidationError(message, [])
        validated(type(state), fields_of(state), "the initial state")
        root = self._graph.first_frame(state)
        async with self._claim:
            if self._checkpointer is not None:
                await self._take_claim(None)
                if warning := subclass_warning(declared, state):
                    warnings.warn(warning, stacklevel=3)
                status = await self._bundled_status_of(run.invocation_id) if id_is_callers else None
                if status in ("unfinished", "suspended"):
                    warnings.warn(RunReplacedWarning(run.invocation_id, status), stacklevel=3)
                run.journal = Journal(self._checkpointer, run.invocation_id, run.correlation_id, root)
            return await self._run_from(root)

    async def recover(self, parent_id: str, *, only_once: bool) -> Ending:
        """Go on from a run that failed or was killed, under a new id."""
        checkpointer = self._checkpointer
        if checkpointer is None:
            raise CheckpointNotFound(parent_id, "the graph has no checkpointer")
        self._run.invocation_id = new_id()
        async with self._claim:
            await self._take_claim(parent_id)
            record = await checkpointer.load(parent_id)
            if record is None:
                raise CheckpointNotFound(parent_id)
            if record.suspension is not None:
                reason = f"it waits for {record.suspension.descriptor.signal_id!r}; pass a signal_payload"
                raise CheckpointResumeRefused(parent_id, "suspended", reason)
            if only_once:
                await require_unfinished(checkpointer, record)
            elif await self._bundled_status_of(parent_id) == "superseded":
                warnings.warn(RunRepeatedWarning(parent_id), stacklevel=3)
            resumption = Resumption(self._graph, parent_id, record)
            journal = self._continue_journal(checkpointer, record, resumption.root, parent_id)
            resumption.restore_fan_outs(journal.fan_outs, as_json=stores_json(checkpointer))
            return await self._run_from(resumption.root, resumption.migrations)

    async def signal(self, invocation_id: str, payload: Mapping[str, Any], signal_id: str | None) -> Ending:
        """Go on from a suspended run, under its own id."""
        checkpointer = self._checkpointer
        if checkpointer is None:
            raise SuspensionRecordInvalid(invocation_id, None, "the graph has no checkpointer")
        self._run.invocation_id = invocation_id
        async with self._claim:
            # The holder is about to let go, having just suspended, or to save a signal of its own.
            for pause in (*_PAUSES_FOR_A_SUSPENDED_RUNS_CLAIM, None):
                try:
                    await self._take_claim(None)
                    break
                except CheckpointRunClaimed:
                    await load_suspended(checkpointer, invocation_id, signal_id)
                    if pause is None:
                        raise
                    await asyncio.sleep(pause)
            record, suspension = await load_suspended(checkpointer, invocation_id, signal_id)
            resumption = Resumption(self._graph, invocation_id, record)
            resumption.take_signal(suspension, payload)
            journal = self._continue_journal(checkpointer, record, resumption.root, record.resumed_from)
            # Saved before any node runs, the answer outlives a crash, and can't be given twice.
            await journal.signalled()
            return await self._run_from(resumption.root, resumption.migrations)

    async def _bundled_status_of(self, invocation_id: str) -> RunStatus | None:
        store = self._checkpointer
        return await store._status_of(invocation_id) if isinstance(store, Store) else None

    async def _take_claim(self, parent_id: str | None) -> None:
        if claim_run := getattr(self._checkpointer, "claim_run", None):
            await self._claim.enter_async_context(claim_run(self._run.invocation_id, parent_id))

    def _continue_journal(
        self, checkpointer: Checkpointer, record: CheckpointRecord, root: Frame, resumed_from: str | None
    ) -> Journal:
        run, positions = self._run, record.completed_positions
        run.correlation_id = record.correlation_id
        run.next_step = 1 + max((position.step for position in positions), default=-1)
        run.journal = Journal(
            checkpointer, run.invocation_id, run.correlation_id, root, resumed_from, positions
        )
        return run.journal

    async def _run_from(self, root: Frame, migrations: Iterable[MigrationSummary] = ()) -> Ending:
        run, scope = self._run, self._scope
        ids = run.invocation_id, run.correlation_id
        status: Literal["completed", "suspended", "failed"] = "failed"
        with self._context():
            scope.emit(InvocationStartedEvent(root.state, *ids, root.next_node or self._graph.entry))
            for summary in migrations:
                migrate = Dispatch(scope, "statepin.checkpoint.migrate", is_step=False, runs_graphs=False)
                scope.emit(migrate.event("checkpoint_migrated", summary))
            try:
                # The claim ends before observers hear that the run has, so they may resume or delete it.
                async with self._claim:
                    outcome = await self._run_and_record(root)
                status = outcome.outcome
                return outcome
            finally:
                scope.emit(InvocationCompletedEvent(root.state, status, run.last_node, *ids))

    async def _run_and_record(self, root: Frame) -> Ending:
        run = self._run
        try:
            final = await run_frame(self._graph, root, self._scope)
            return Completed(run.invocation_id, run.correlation_id, final)
        except Suspending as signal:
            suspending, failure = signal, None
        except RunAborted as aborted:
            failure = aborted.error
        except (Exception, asyncio.CancelledError) as error:
            if isinstance(error, RuntimeGraphError):
                error.invocation_id = run.invocation_id
            if run.journal is not None:
                await run.journal.run_stopped(error)
            raise
        # Outside the handlers, so that no private exception becomes the context of the error.
        if failure is not None:
            raise failure
        return await self._suspend(root, suspending)

    async def _suspend(self, root: Frame, suspending: Suspending) -> Suspended[Any]:
        run, suspension = self._run, suspending.to_record()
        try:
            if run.journal is None:
                raise SuspensionPersistenceFailed(run.invocation_id, "the graph has no checkpointer")
            await run.journal.run_suspended(suspension, suspending.position)
        except SuspensionPersistenceFailed as error:
            for dispatch in suspending.dispatches:
                dispatch.report_outcome(None, dispatch.as_graph_error(error, root.state))
            raise
        for dispatch in suspending.dispatches:
            dispatch.report_outcome(None, descriptor=suspension.descriptor)
        return suspended_at(root, run.invocation_id, run.correlation_id, suspension)

    @contextmanager
    def _context(self) -> Iterator[None]:
        """A node may invoke another graph, which must not take that node's place for its own."""
        run = self._run
        tokens: Any = current_scope.set(self._scope), current_attempt.set(0), running_node.set(None)
        if run.own_observers or any(run.attached_observers.values()):
            run.delivery = Delivery(run.invocation_id, self._deliveries)
        try:
            yield
        finally:
            if run.journal is not None:
                run.journal.close()
            if run.delivery is not None:
                run.delivery.close()
            for token in tokens:
                token.var.reset(token)
