"""Measuring how long a node takes."""

import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from ..cause_chain import category_of
from ..chain import NextCall
from ..dispatch import current_dispatch


@dataclass(frozen=True)
class TimingRecord:
    node_name: str
    duration_ms: float
    outcome: str
    exception_category: str | None


OnCompleteCallback = Callable[[TimingRecord], Awaitable[None]]


class TimingMiddleware:
    def __init__(
        self, *, node_name: str, on_complete: OnCompleteCallback, clock: Callable[[], float] | None = None
    ) -> None:
        self.node_name = node_name
        self.on_complete = on_complete
        self._clock = clock or time.monotonic

    @classmethod
    def for_graph(cls, *, on_complete: OnCompleteCallback, clock: Callable[[], float] | None = None) -> Self:
        """For `add_middleware`: each record bears the name of the node that was timed."""
        return cls(node_name="", on_complete=on_complete, clock=clock)

    async def __call__(self, state: Any, next_: NextCall) -> Mapping[str, Any]:
        dispatch = current_dispatch.get()
        name = self.node_name or (dispatch.name if dispatch else "")
        started_at = self._clock()

        async def report(outcome: str, category: str | None) -> None:
            await self.on_complete(TimingRecord(name, (self._clock() - started_at) * 1000, outcome, category))

        try:
            update = await next_(state)
        except Exception as error:
            await report("exception", category_of(error))
            raise
        await report("success", None)
        return update
