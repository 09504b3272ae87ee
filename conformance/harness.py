"""The live side of one case: what its nodes, middleware, observers and store report to."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from conformance.evidence import Delivery, Drained, Run
from conformance.format.case import CaseSpec
from statepin_runtime.checkpoint import CheckpointRecord
from statepin_runtime.graph import (
    CompiledGraph,
    DrainSummary,
    NodeEvent,
    current_correlation_id,
    current_invocation_id,
)

Boundary = Callable[[CheckpointRecord], bool]


@dataclass
class Crash:
    is_due: Boundary
    victim: asyncio.Future[Any]


@dataclass
class Harness:
    case: CaseSpec
    runs: list[Run] = field(default_factory=list)
    deliveries: list[Delivery] = field(default_factory=list)
    crash: Crash | None = None
    graph: CompiledGraph[Any] = field(init=False)

    @property
    def run(self) -> Run:
        return self.runs[-1]

    def held_by(self, observer: str, invocation_id: str | None) -> list[NodeEvent]:
        wanted = (observer, invocation_id)
        return [each.event for each in self.deliveries if (each.observer, each.event.invocation_id) == wanted]

    async def watch_drain(self, drain: Awaitable[DrainSummary], timeout: float | None) -> Drained:
        deadline = asyncio.ensure_future(_pass_deadline(timeout))
        try:
            summary = await drain
            overran = deadline.done()
        finally:
            deadline.cancel()
        held = {each.name: self.held_by(each.name, self.run.invocation_id) for each in self.case.observers}
        return Drained(summary.timeout_reached, summary.undelivered_count, overran, held)


def note_ids(run: Run) -> None:
    run.invocation_id = current_invocation_id()
    run.correlation_id = current_correlation_id()


async def _pass_deadline(timeout: float | None) -> None:
    if timeout is None:
        await asyncio.Event().wait()
    else:
        await asyncio.sleep(timeout)
    # The grace comes in slices, so that one stall of a busy machine can't use it all up.
    for _ in range(10):
        await asyncio.sleep(0.01)
