"""Carries out a case's invocations on the compiled graph, and gathers what they leave behind."""

import asyncio
import dataclasses
import warnings
from dataclasses import dataclass, field

from conformance.build.crashes import boundary_of
from conformance.build.graphs import deploy
from conformance.build.observers import invocation_observers
from conformance.build.state import state_class
from conformance.build.stores import WatchedStore, seeded_record
from conformance.errors import Mismatch
from conformance.evidence import Run
from conformance.format.base import Values
from conformance.format.case import Asserting, CrashInjection, Invoke, Redeploy, Resume
from conformance.harness import Crash, Harness
from statepin_runtime.checkpoint import CheckpointRecord, CheckpointResumeRefused
from statepin_runtime.graph import RunSuspended, State


@dataclass
class Invoker:
    harness: Harness
    watched: WatchedStore | None
    # Each run, with the part of the fixture that says what to expect of it.
    expectations: list[tuple[Run, Asserting | None]] = field(default_factory=list)

    def deploy(self) -> None:
        deploy(self.harness, self.watched.store if self.watched else None)

    async def run_all(self) -> None:
        case = self.harness.case
        for _ in range(case.populate_checkpointer_via_runs):
            await self._invoke(None, self._initial(case.initial_state), Invoke())
        for each in case.invocations:
            state = self._initial(case.initial_state | each.initial_state)
            await self._invoke(each, state, each, each.correlation_id)
        if not case.invocations and not case.seeded_record:
            for _ in range(case.run_count):
                state = self._initial(case.initial_state)
                await self._invoke(case, state, case.invoke, case.caller_correlation_id, case.crash_injection)
        if case.resume:
            await self._resume(case.resume)
        if (drained := self.harness.run.drain) and drained.timeout_reached:
            # A drain that gives up must leave the graph fit for use.
            await self._invoke(None, self._initial(self.harness.run.initial_state), Invoke())
        await self.harness.graph.drain()
        for run in self.harness.runs:
            run.deliveries = [
                each for each in self.harness.deliveries if each.event.invocation_id == run.invocation_id
            ]

    def _initial(self, values: Values) -> State:
        declared: type[State] = self.harness.graph.state_cls
        subclass = self.harness.case.runtime_state_subclass
        return (state_class("Passed", subclass, declared) if subclass else declared).model_validate(values)

    async def _resume(self, resume: Resume) -> None:
        harness = self.harness
        if harness.case.seeded_record:
            record = await self._put(seeded_record(harness.case.seeded_record))
        elif harness.run.record:
            record = harness.run.record
        else:
            raise Mismatch(f"the first run left no record to resume (it raised {harness.run.error!r})")
        if changes := resume.resume_with_modified_items:
            record = await self._put(dataclasses.replace(record, state={**dict(record.state), **changes}))
        if resume.redeploy:
            await harness.graph.drain()
            self._redeploy(resume.redeploy)
        # A resume ignores the state that it is passed, which may lack required fields.
        ignored = harness.graph.state_cls.model_construct(**harness.case.initial_state)
        await self._invoke(resume, ignored, Invoke(resume_invocation=record.invocation_id))

    async def _put(self, record: CheckpointRecord) -> CheckpointRecord:
        assert self.watched, "the format allows no resume without a checkpointer"
        await self.watched.put(record.invocation_id, record)
        return record

    def _redeploy(self, release: Redeploy) -> None:
        case = self.harness.case
        graph = case.graph.model_copy(update={"state": release.state})
        self.harness.case = case.model_copy(update={"graph": graph, "migrations": release.migrations})
        self.deploy()

    async def _invoke(
        self,
        expected: Asserting | None,
        state: State,
        options: Invoke,
        correlation_id: str | None = None,
        crash: CrashInjection | None = None,
    ) -> None:
        harness, resumed_id = self.harness, self._resolved(options.resume_invocation)
        run = Run(expected.caller_invocation_id if expected else None, state.model_dump(), bool(resumed_id))
        run.signal_payload = options.signal_payload
        run.resumed_record = await self._load(resumed_id)
        harness.runs.append(run)
        self.expectations.append((run, expected))
        invocation = asyncio.ensure_future(
            harness.graph.invoke(
                state,
                invocation_observers(harness),
                correlation_id=correlation_id,
                invocation_id=run.caller_invocation_id,
                resume_invocation=resumed_id,
                signal_payload=options.signal_payload,
            )
        )
        harness.crash = Crash(boundary_of(crash), invocation) if crash else None
        with warnings.catch_warnings(record=True) as raised:
            warnings.simplefilter("always", UserWarning)
            await asyncio.wait([invocation])
        run.warnings = [str(each.message) for each in raised if issubclass(each.category, UserWarning)]
        if harness.crash and not run.crashed:
            raise Mismatch("the run never made the save after which it was to crash")
        _note_outcome(run, invocation, is_abandoned=crash is not None)
        saved_id = next((each.invocation_id for each in run.saves), None)
        signalled_id = None if options.signal_payload is None else resumed_id
        run.record = await self._load(run.invocation_id or saved_id or signalled_id)
        if run.suspension:
            run.resume_without_signal_refused = await self._refuses_resume(
                state, run.suspension.invocation_id
            )
        if options.drain:
            timeout = options.drain.timeout_seconds
            run.drain = await harness.watch_drain(harness.graph.drain(timeout), timeout)

    def _resolved(self, written: str | None) -> str | None:
        """Any text in angle brackets stands for the id of the latest run that had one."""
        known = [run.invocation_id for run in self.harness.runs if run.invocation_id]
        return known[-1] if known and written and written.startswith("<") else written

    async def _refuses_resume(self, state: State, invocation_id: str) -> bool:
        try:
            await self.harness.graph.invoke(state, resume_invocation=invocation_id)
        except CheckpointResumeRefused:
            return True
        return False

    async def _load(self, invocation_id: str | None) -> CheckpointRecord | None:
        return await self.watched.store.load(invocation_id) if self.watched and invocation_id else None


def _note_outcome(run: Run, invocation: asyncio.Future[State], *, is_abandoned: bool) -> None:
    if invocation.cancelled():
        if not is_abandoned:
            raise Mismatch("invoke was cancelled, though nothing cancelled it")
    elif isinstance(error := invocation.exception(), RunSuspended):
        run.suspension, run.invocation_id = error.outcome, error.outcome.invocation_id
    elif isinstance(error, Exception):
        run.error = error
    elif not is_abandoned:
        run.final_state = invocation.result().model_dump()
