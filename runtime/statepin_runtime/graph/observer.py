"""Observers, and the delivery of one invocation's events to them, off the graph's own path."""

import asyncio
import contextvars
from collections import deque
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Protocol, get_args

from .diagnostics import warn_of_failed_callback
from .events import NodeEvent, ObserverEvent, Phase

ALL_PHASES = frozenset({"started", "completed", "suspended"})


class Observer(Protocol):
    async def __call__(self, event: ObserverEvent, /) -> None: ...


@dataclass(frozen=True, eq=False)
class SubscribedObserver:
    """An observer and the phases that it wants. Events that have no phase always reach it."""

    observer: Observer
    phases: frozenset[str] = ALL_PHASES

    def __post_init__(self) -> None:
        if not self.phases or not set(self.phases) <= set(get_args(Phase)):
            raise ValueError(f"phases must be some of {get_args(Phase)}, got {sorted(self.phases)}")


@dataclass(frozen=True)
class RemoveHandle:
    _observers: list[SubscribedObserver]
    _observer: SubscribedObserver

    def remove(self) -> None:
        """Detach the observer from later invocations."""
        if self._observer in self._observers:
            self._observers.remove(self._observer)


@dataclass(frozen=True)
class DrainSummary:
    undelivered_count: int
    timeout_reached: bool


class Delivery:
    """Hands each event to one observer at a time, in order."""

    def __init__(self, invocation_id: str, registry: set["Delivery"]) -> None:
        self.invocation_id = invocation_id
        self.emitted = 0
        self.delivered = 0
        self._queue: deque[tuple[ObserverEvent, Sequence[SubscribedObserver]]] = deque()
        self._closed = False
        self._wake = asyncio.Event()
        self._waiters: dict[asyncio.Future[None], int] = {}
        self.worker = asyncio.create_task(self._deliver(), context=contextvars.copy_context())
        registry.add(self)
        self.worker.add_done_callback(lambda _: registry.discard(self))
        self.worker.add_done_callback(lambda _: self._release(lambda count: True))

    def emit(self, event: ObserverEvent, observers: Sequence[SubscribedObserver]) -> None:
        if observers and not self.worker.done():
            self._queue.append((event, observers))
            self.emitted += 1
            self._wake.set()

    def close(self) -> None:
        self._closed = True
        self._wake.set()

    def caught_up(self) -> asyncio.Future[None]:
        """Resolves when the events emitted so far are delivered, or never will be."""
        future: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._waiters[future] = self.emitted
        self._release(lambda count: count <= self.delivered or self.worker.done())
        return future

    def _release(self, is_due: Callable[[int], bool]) -> None:
        for future in [future for future, count in self._waiters.items() if is_due(count)]:
            del self._waiters[future]
            future.set_result(None)

    async def _deliver(self) -> None:
        while self._queue or not self._closed:
            if not self._queue:
                self._wake.clear()
                await self._wake.wait()
                continue
            event, observers = self._queue.popleft()
            for subscribed in observers:
                if not isinstance(event, NodeEvent) or event.phase in subscribed.phases:
                    await self._notify(subscribed.observer, event)
            self.delivered += 1
            if self._waiters:
                self._release(lambda count: count <= self.delivered)

    async def _notify(self, observer: Observer, event: ObserverEvent) -> None:
        try:
            await observer(event)
        except (Exception, asyncio.CancelledError) as error:
            if not self.worker.cancelling():
                warn_of_failed_callback(f"observer {observer!r}", error)
        if self.worker.cancelling():
            raise asyncio.CancelledError


def _check_timeout(timeout: float | None) -> None:
    if timeout is not None and not timeout >= 0:
        raise ValueError(f"timeout must be None or 0 or more seconds, got {timeout!r}")


async def drain_invocations(deliveries: Collection[Delivery], timeout: float | None) -> DrainSummary:
    """Wait for the invocations' last events. At the timeout, give up on those that remain."""
    _check_timeout(timeout)
    if deliveries:
        await asyncio.wait([delivery.worker for delivery in deliveries], timeout=timeout)
    late = [delivery for delivery in deliveries if delivery.worker.cancel()]
    return DrainSummary(sum(delivery.emitted - delivery.delivered for delivery in late), bool(late))


async def drain_emitted(deliveries: Collection[Delivery], timeout: float | None) -> DrainSummary:
    """Wait for the events emitted so far. At the timeout, delivery goes on."""
    _check_timeout(timeout)
    targets = {delivery: delivery.emitted for delivery in deliveries}
    waits = [wait for delivery in deliveries if not (wait := delivery.caught_up()).done()]
    late = (await asyncio.wait(waits, timeout=timeout))[1] if waits else ()
    return DrainSummary(sum(max(0, count - d.delivered) for d, count in targets.items()), bool(late))
