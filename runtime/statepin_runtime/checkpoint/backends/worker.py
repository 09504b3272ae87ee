"""The thread that owns a store's connection, so that the event loop never waits on it."""

import asyncio
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from itertools import groupby
from queue import SimpleQueue
from typing import Any, NamedTuple, TypeVar

from ..errors import CheckpointStoreUnavailable
from .database import Database

T = TypeVar("T")

_SECONDS_TO_FINISH_AT_EXIT = 5


class _Job(NamedTuple):
    work: Callable[[Database], Any]
    future: asyncio.Future[Any]
    shares_commit: bool
    on_failure: Callable[[], None] | None


class Worker:
    """Jobs run in the order given, and to their end even if the caller has stopped waiting."""

    def __init__(self, database: Database) -> None:
        self.pid = os.getpid()
        self._database = database
        self._jobs: SimpleQueue[_Job | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._serve, name="statepin-store", daemon=True)
        self._thread.start()

    def run(self, work: Callable[[Database], T]) -> asyncio.Future[T]:
        return self._submit(work, False, None)

    def commit(
        self, work: Callable[[Database], None], on_failure: Callable[[], None] | None = None
    ) -> asyncio.Future[None]:
        """Run `work` in a write transaction, which it shares with all such jobs that are waiting."""
        return self._submit(work, True, on_failure)

    def stop(self) -> None:
        self._jobs.put(None)
        if threading.current_thread() is not self._thread:
            self._thread.join(_SECONDS_TO_FINISH_AT_EXIT)

    def _submit(
        self, work: Callable[[Database], T], shares_commit: bool, on_failure: Callable[[], None] | None
    ) -> asyncio.Future[T]:
        future = asyncio.get_running_loop().create_future()
        self._jobs.put(_Job(work, future, shares_commit, on_failure))
        return future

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
                    _report(job, job.work(self._database), None)
                except Exception as error:
                    _report(job, None, error)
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
            _report(job, None, failure)


def _report(job: _Job, result: Any, error: Exception | None) -> None:
    if error is not None and job.on_failure is not None:
        job.on_failure()
    # The caller's loop may have been closed meanwhile.
    with suppress(RuntimeError):
        job.future.get_loop().call_soon_threadsafe(_resolve, job.future, result, error)


def _resolve(future: asyncio.Future[Any], result: Any, error: Exception | None) -> None:
    if future.done():
        return
    if error is None:
        future.set_result(result)
    else:
        future.set_exception(error)
