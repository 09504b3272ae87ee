"""The thread that owns a store's connection, so that a slow disk or server never stalls the event loop."""

import asyncio
import os
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby
from queue import SimpleQueue
from typing import Any, TypeVar

from ..errors import CheckpointStoreUnavailable
from .database import Database

T = TypeVar("T")

_SECONDS_TO_FINISH_AT_EXIT = 5


@dataclass(slots=True)
class _Job:
    work: Callable[[Database], Any]
    shares_commit: bool = False
    on_failure: Callable[[], None] | None = None
    result: Any = None
    error: Exception | None = None
    running: "threading.Lock" = field(default_factory=threading.Lock)
    """Held until the job has ended."""
    ended: asyncio.Future[None] | None = None

    def end(self, result: Any, error: Exception | None) -> None:
        if error is not None and self.on_failure is not None:
            self.on_failure()
        self.result, self.error = result, error
        self.running.release()
        if self.ended is not None:
            # The caller's loop may have been closed meanwhile.
            with suppress(RuntimeError):
                self.ended.get_loop().call_soon_threadsafe(_resolve, self.ended)


class Worker:
    """Jobs run in the order given, and to their end even if the caller has stopped waiting."""

    def __init__(self, database: Database) -> None:
        self.pid = os.getpid()
        self._database = database
        self._jobs: SimpleQueue[_Job | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._serve, name="statepin-store", daemon=True)
        self._thread.start()

    async def run(self, work: Callable[[Database], T]) -> T:
        result: T = await self._submit(_Job(work), 0)
        return result

    def commit(
        self,
        work: Callable[[Database], None],
        on_failure: Callable[[], None] | None = None,
        patience: float = 0,
    ) -> Awaitable[None]:
        """Run `work` in a write transaction, which it shares with all such jobs that are waiting.

        The caller keeps the event loop for up to `patience` seconds. To be woken through the loop
        costs as much CPU as a quick commit does.
        """
        return self._submit(_Job(work, True, on_failure), patience)

    def stop(self) -> None:
        self._jobs.put(None)
        if threading.current_thread() is not self._thread:
            self._thread.join(_SECONDS_TO_FINISH_AT_EXIT)

    async def _submit(self, job: _Job, patience: float) -> Any:
        job.running.acquire()
        self._jobs.put(job)
        if not job.running.acquire(timeout=patience):
            job.ended = asyncio.get_running_loop().create_future()
            # If it has ended meanwhile, it did not see the future.
            if job.running.locked():
                await job.ended
        if job.error is not None:
            raise job.error
        return job.result

    def _serve(self) -> None:
        while self._serve_waiting_jobs():
            pass
        self._database.close()

    def _serve_waiting_jobs(self) -> bool:
        waiting = [self._jobs.get()]
        while not self._jobs.empty():
            waiting.append(self._jobs.get())
        for shares_commit, jobs in groupby(filter(None, waiting), lambda job: job.shares_commit):
            if shares_commit:
                self._commit(list(jobs))
                continue
            for job in jobs:
                try:
                    job.end(job.work(self._database), None)
                except Exception as error:
                    job.end(None, error)
        return all(waiting)

    def _commit(self, jobs: list[_Job]) -> None:
        failure = None
        try:
            with self._database.transaction(write=True):
                for job in jobs:
                    job.work(self._database)
        except Exception as error:
            failure = error
        # One run's fault must not fail the others. When the database is away, all would only wait again.
        if failure and len(jobs) > 1 and not isinstance(failure, CheckpointStoreUnavailable):
            for job in jobs:
                self._commit([job])
            return
        for job in jobs:
            job.end(None, failure)


def _resolve(future: asyncio.Future[None]) -> None:
    if not future.done():
        future.set_result(None)
