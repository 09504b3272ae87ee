"""What the three bundled stores have in common."""

import builtins
import time
from abc import ABC, abstractmethod
from contextlib import AbstractAsyncContextManager, suppress
from datetime import timedelta
from typing import Self

from ..errors import CheckpointRunClaimed
from ..protocol import (
    CheckpointFilter,
    CheckpointRecord,
    CheckpointSummary,
    FanOutInternalSaveBatching,
    RunStatus,
)


class Store(ABC):
    supports_state_migration = False

    def __init__(self, fan_out_internal_save_batching: FanOutInternalSaveBatching | None) -> None:
        self.fan_out_internal_save_batching = fan_out_internal_save_batching

    @abstractmethod
    async def save(self, invocation_id: str, record: CheckpointRecord) -> None: ...

    @abstractmethod
    async def load(self, invocation_id: str) -> CheckpointRecord | None: ...

    @abstractmethod
    async def list(self, filter: CheckpointFilter | None = None) -> builtins.list[CheckpointSummary]:
        """The stored runs, least recently saved first."""

    @abstractmethod
    async def delete(self, invocation_id: str) -> None:
        """Remove a run, if it exists. Raises CheckpointRunClaimed while its line is running."""

    @abstractmethod
    def claim_run(
        self, invocation_id: str, resumed_from: str | None = None
    ) -> AbstractAsyncContextManager[None]:
        """Be the only runner of a line: a first run and all that were resumed from it."""

    @abstractmethod
    async def _status_of(self, invocation_id: str) -> RunStatus | None: ...

    @abstractmethod
    async def _delete_unchanged(self, run: CheckpointSummary) -> bool:
        """Delete a run unless it was saved again after `run` was listed."""

    @abstractmethod
    async def close(self) -> None:
        """Let go of threads and connections. The store opens them again if it is used."""

    async def prune(self, *, finished: bool | None = None, older_than: timedelta | None = None) -> int:
        """Remove runs, and return how many. Suspended runs, and lines that are running, are left alone.

        With no argument, the finished and superseded runs go. With `older_than`, the runs of any other
        status that were last saved longer ago go. `finished` narrows that to runs that are over, or are not.
        """
        if older_than is not None and not (isinstance(older_than, timedelta) and older_than >= timedelta()):
            raise ValueError(f"older_than must be a timedelta that is not negative, got {older_than!r}")
        if older_than is None:
            if finished is False:
                raise ValueError("pruning unfinished runs needs older_than")
            finished = True
        cutoff = float("inf") if older_than is None else time.time() - older_than.total_seconds()
        removed = 0
        for run in await self.list():
            wanted = run.status != "suspended" and finished in (None, run.status != "unfinished")
            if wanted and run.last_saved_at <= cutoff:
                with suppress(CheckpointRunClaimed):
                    removed += await self._delete_unchanged(run)
        return removed

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
