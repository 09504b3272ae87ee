"""Running a node's children side by side."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from contextvars import copy_context
from itertools import islice
from typing import TypeVar

T = TypeVar("T")


def is_being_cancelled() -> bool:
    task = asyncio.current_task()
    return task is not None and task.cancelling() > 0


async def run_each(work: Callable[[T], Awaitable[None]], items: Sequence[T], limit: int | None) -> None:
    """Start the items in order, at most `limit` at a time. The first failure cancels the rest.

    No child outlives the call, or sees another's context variables. Unlike a TaskGroup, this raises
    the first failure as it is, and starts no item after it.
    """
    pending, context = iter(items), copy_context()
    # Not a set, so that siblings are cancelled in the order in which they started.
    running: dict[asyncio.Task[None], T] = {}
    failures: list[BaseException] = []
    all_ended = asyncio.Event()

    def start(count: int | None) -> None:
        for item in islice(pending, 0 if failures else count):
            task = asyncio.create_task(run(item), context=context.copy())
            running[task] = item
            task.add_done_callback(forget)

    def forget(task: asyncio.Task[None]) -> None:
        del running[task]
        if not running:
            all_ended.set()

    def fail(error: BaseException) -> None:
        if not failures:
            for sibling in running:
                if sibling is not asyncio.current_task():
                    sibling.cancel()
        failures.append(error)

    async def run(item: T) -> None:
        try:
            await work(item)
        except BaseException as error:
            fail(error)
        start(1)

    start(limit)
    try:
        if running:
            await all_ended.wait()
    except asyncio.CancelledError as cancellation:
        fail(cancellation)
        with suppress(asyncio.CancelledError):
            # A second cancellation reaches the children, which may be stuck in their clean-up.
            await asyncio.gather(*running, return_exceptions=True)
        raise
    if failures:
        raise failures[0]
