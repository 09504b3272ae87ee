"""Running a node's children side by side."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import TypeVar

T = TypeVar("T")


def is_being_cancelled() -> bool:
    task = asyncio.current_task()
    return task is not None and task.cancelling() > 0


async def run_each(work: Callable[[T], Awaitable[None]], items: Sequence[T], limit: int | None) -> None:
    """Start the items in order, at most `limit` at a time. The first failure cancels the rest.

    No child outlives the call. Unlike a TaskGroup, this raises the first failure as it is, and
    cancels the siblings before any of them can take another item.
    """
    pending = iter(items)
    failures: list[BaseException] = []

    def fail(error: BaseException) -> None:
        if not failures:
            for sibling in workers:
                if sibling is not asyncio.current_task():
                    sibling.cancel()
        failures.append(error)

    async def take_items() -> None:
        try:
            for item in pending:
                await work(item)
                if failures:
                    return
        except BaseException as error:
            fail(error)

    workers = [asyncio.create_task(take_items()) for _ in range(min(limit or len(items), len(items)))]
    if not workers:
        return
    try:
        await asyncio.wait(workers)
    except asyncio.CancelledError as cancellation:
        fail(cancellation)
        with suppress(asyncio.CancelledError):
            # A second cancellation reaches the children, which may be stuck in their clean-up.
            await asyncio.gather(*workers, return_exceptions=True)
        raise
    if failures:
        raise failures[0]
