"""The fixture's observers, and the runner's own."""

import asyncio
from collections.abc import Mapping
from typing import Any

from conformance.evidence import Delivery, Run
from conformance.format.base import look_up
from conformance.format.case import ObserverSpec, Pace
from conformance.harness import Harness, note_ids
from statepin_runtime.graph import (
    CompiledGraph,
    FailureIsolatedEvent,
    InvocationCompletedEvent,
    NodeEvent,
    Observer,
    SubscribedObserver,
)


def attach_observers(harness: Harness, subgraphs: Mapping[str, CompiledGraph[Any]]) -> None:
    targets = {**subgraphs, "outer": harness.graph}
    if len(subgraphs) == 1:
        [targets["inner"]] = subgraphs.values()
    for spec in harness.case.observers:
        if spec.attach == "graph":
            target = look_up(targets, spec.target, "graph")
            target.attach_observer(_observer(harness, spec), phases=spec.phases)


def invocation_observers(harness: Harness) -> list[Observer | SubscribedObserver]:
    observers: list[Observer | SubscribedObserver] = []
    for spec in harness.case.observers:
        if spec.attach == "invocation":
            observer = _observer(harness, spec)
            observers.append(
                observer if spec.phases is None else SubscribedObserver(observer, frozenset(spec.phases))
            )
    return [*observers, _probe(harness.run)]


def refuses_empty_phases(graph: CompiledGraph[Any]) -> bool:
    try:
        graph.attach_observer(_probe(Run()), phases=[]).remove()
    except ValueError:
        return True
    return False


def _probe(run: Run) -> Observer:
    async def observe(event: object) -> None:
        note_ids(run)
        if isinstance(event, NodeEvent):
            run.events.append(event)
        if isinstance(event, FailureIsolatedEvent):
            run.isolations.append(event)
        if isinstance(event, InvocationCompletedEvent) and event.status == "failed":
            run.state_at_error = event.final_state

    return observe


def _observer(harness: Harness, spec: ObserverSpec) -> Observer:
    async def observe(event: object) -> None:
        if not isinstance(event, NodeEvent):
            return
        pause = spec.sleep_ms_per_event
        if isinstance(pause, Pace):
            pause = pause.first_invocation if len(harness.runs) == 1 else pause.subsequent_invocations
        if pause:
            await asyncio.sleep(pause / 1000)
        harness.deliveries.append(Delivery(spec.name, event))
        if spec.behavior == "raise":
            raise RuntimeError(f"observer {spec.name} raises")

    return observe
