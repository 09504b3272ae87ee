"""The store that SQLite and PostgreSQL share. It keeps each run's latest record, and writes what changed."""

import asyncio
import builtins
import os
import threading
import weakref
from abc import abstractmethod
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from datetime import timedelta
from typing import TypeVar

from ..errors import CheckpointError, CheckpointRunClaimed, CheckpointStoreError, CheckpointStoreFull
from ..protocol import (
    CheckpointFilter,
    CheckpointRecord,
    CheckpointSummary,
    FanOutInternalSaveBatching,
    RunStatus,
)
from . import tables
from .base import Store
from .database import Database
from .layout import RecordEncoder, assemble
from .worker import Worker
from .writer import Writer

T = TypeVar("T")


@dataclass
class _Claim:
    worker: Worker
    writer: Writer
    encoder: RecordEncoder = field(default_factory=RecordEncoder)


class DurableStore(Store):
    supports_state_migration = True
    _pauses_before_refusing_a_claim: tuple[float, ...] = ()
    _seconds_for_a_quick_commit = 0.0

    def __init__(self, fan_out_internal_save_batching: FanOutInternalSaveBatching | None) -> None:
        super().__init__(fan_out_internal_save_batching)
        self._claims: dict[str, _Claim] = {}
        self._claimants: set[Writer] = set()
        self._starting = threading.Lock()
        self._started: tuple[Worker, Callable[[], object]] | None = None

    @abstractmethod
    def _new_database(self) -> Database: ...

    @property
    def _worker(self) -> Worker:
        with self._starting:
            # A forked child has the parent's objects, but not its thread.
            if self._started is None or self._started[0].pid != os.getpid():
                worker = Worker(self._new_database())
                self._started = worker, weakref.finalize(self, worker.stop)
            return self._started[0]

    async def close(self) -> None:
        if self._claimants:
            raise CheckpointStoreError(
                "can't close the store while a run is using it; end or cancel it first"
            )
        if self._started is not None:
            (worker, stop), self._started = self._started, None
            if worker.pid == os.getpid():
                try:
                    await worker.run(lambda database: database.close())
                finally:
                    await asyncio.to_thread(stop)

    @asynccontextmanager
    async def claim_run(self, invocation_id: str, resumed_from: str | None = None) -> AsyncIterator[None]:
        worker = self._worker
        claim = _Claim(worker, Writer(invocation_id, resumed_from))
        self._claimants.add(claim.writer)
        try:
            for pause in (*self._pauses_before_refusing_a_claim, None):
                try:
                    await worker.run(claim.writer.lock)
                    break
                except CheckpointRunClaimed:
                    if pause is None:
                        raise
                    await asyncio.sleep(pause)
            self._claims[invocation_id] = claim
            await worker.commit(claim.writer.fence)
            yield
        finally:
            if self._claims.get(invocation_id) is claim:
                del self._claims[invocation_id]
            self._claimants.remove(claim.writer)
            # The lock goes in any case. What may fail is only the tidying of a line that saved nothing.
            with suppress(CheckpointError):
                await worker.run(claim.writer.unlock)

    async def save(self, invocation_id: str, record: CheckpointRecord) -> None:
        claim = self._claims.get(invocation_id)
        if claim is None:
            writer = Writer(invocation_id, record.resumed_from)
            return await self._briefly_as(writer, writer.saving(RecordEncoder().changes_to(record)))
        try:
            change = claim.encoder.changes_to(record)
            # With other runs about, their saves are worth more: they can share this commit.
            patience = self._seconds_for_a_quick_commit if len(self._claims) == 1 else 0
            await claim.worker.commit(
                claim.writer.saving(change), claim.writer.forget_what_is_stored, patience
            )
        except Exception:
            claim.encoder = RecordEncoder()
            raise

    async def load(self, invocation_id: str) -> CheckpointRecord | None:
        stored = await self._read(lambda database: tables.read_run(database, invocation_id))
        if stored is None:
            return None
        header, ledger = stored
        sections = ledger.sections.items()
        return assemble(header, {key: {name: t.data for name, t in texts.items()} for key, texts in sections})

    async def list(self, filter: CheckpointFilter | None = None) -> builtins.list[CheckpointSummary]:
        wanted = filter or CheckpointFilter()
        status = None if wanted.status == "damaged" else wanted.status
        runs = await self._read(
            lambda database: tables.list_runs(database, correlation_id=wanted.correlation_id, status=status)
        )
        return [run for run in runs if wanted.status in (None, run.status)]

    async def delete(self, invocation_id: str) -> None:
        await self._remove(invocation_id, lambda database: tables.delete_run(database, invocation_id))

    async def prune(self, *, finished: bool | None = None, older_than: timedelta | None = None) -> int:
        removed = await super().prune(finished=finished, older_than=older_than)
        # A runner that was killed before its first save leaves a line with no run.
        for line_id in await self._read(tables.empty_lines):
            with suppress(CheckpointRunClaimed):
                await self._remove(line_id, lambda database: None)
        await self._worker.run(lambda database: database.shrink())
        return removed

    async def _status_of(self, invocation_id: str) -> RunStatus | None:
        runs = await self._read(lambda database: tables.list_runs(database, invocation_id=invocation_id))
        return runs[0].status if runs else None

    async def _delete_unchanged(self, run: CheckpointSummary) -> bool:
        def delete(database: Database) -> bool:
            now = tables.list_runs(database, invocation_id=run.invocation_id)
            if [listed.last_saved_at for listed in now] != [run.last_saved_at]:
                return False
            tables.delete_run(database, run.invocation_id)
            return True

        return await self._remove(run.invocation_id, delete)

    async def _remove(self, invocation_id: str, delete: Callable[[Database], T]) -> T:
        """Deleting is how a full disk is cured, so it must work on one."""
        try:
            return await self._briefly_as(Writer(invocation_id), delete)
        except CheckpointStoreFull:
            await self._worker.run(lambda database: database.make_room())
            return await self._briefly_as(Writer(invocation_id), delete)

    async def _read(self, work: Callable[[Database], T]) -> T:
        def read(database: Database) -> T:
            with database.transaction(write=False):
                return work(database)

        return await self._worker.run(read)

    async def _briefly_as(self, writer: Writer, work: Callable[[Database], T]) -> T:
        """Hold a line for one transaction."""

        def write(database: Database) -> T:
            try:
                writer.lock(database)
                with database.transaction(write=True):
                    writer.fence(database)
                    result = work(database)
                    tables.drop_line_if_empty(database, writer.line_id)
                return result
            finally:
                database.unlock(writer.line_id, writer)

        return await self._worker.run(write)
