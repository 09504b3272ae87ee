"""Summarises a store: its threads, and where its bytes go."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count
from typing import TypeAlias

from statepin.store.formats.base import Store
from statepin.store.ledger import FieldUsage, Ledger
from statepin.store.records import Obstacle, Status, Thread
from statepin.store.selection import ThreadSelection

Progress: TypeAlias = Callable[[int, int], None]
"""Is told how many records are done, and how many there are."""

_DAY = 86_400
AGES = {"under a day": _DAY, "1 to 7 days": 7 * _DAY, "7 to 30 days": 30 * _DAY, "over 30 days": float("inf")}


@dataclass(frozen=True)
class Stop:
    """Where some threads that may be unfinished stand."""

    status: Status
    at: tuple[str, ...]
    after: str | None


@dataclass
class Summary:
    """All that `statepin store report` says of a store."""

    name: str
    framework: str
    title: str
    engine: str
    disk_bytes: int
    threads: int = 0
    checkpoints: int = 0
    stored_bytes: int = 0
    fields: list[FieldUsage] = field(default_factory=list)
    """The largest first."""
    latest_bytes: int = 0
    """Of the records that a resume loads."""
    unreadable_bytes: int = 0
    unreadable: Counter[tuple[str, Obstacle]] = field(default_factory=Counter)
    """How many records of each thread can't be read, for each reason."""
    statuses: Counter[Status] = field(default_factory=Counter)
    stops: defaultdict[Stop, list[str]] = field(default_factory=lambda: defaultdict(list))
    versions: Counter[str] = field(default_factory=Counter)
    ages: Counter[str] = field(default_factory=Counter)
    oldest: float | None = None
    newest: float | None = None

    @property
    def bookkeeping_bytes(self) -> int:
        """The stored bytes that belong to no field."""
        return max(0, self.stored_bytes - self.unreadable_bytes - sum(usage.bytes for usage in self.fields))

    @property
    def prunable_bytes(self) -> int:
        """The most that pruning would take away. The steps that a delta channel is rebuilt from stay."""
        is_known = self.latest_bytes and not self.unreadable
        return max(0, self.stored_bytes - self.latest_bytes) if is_known else 0

    def share(self, size: int) -> float:
        """Returns a size as a fraction of all the stored bytes."""
        return min(1.0, size / self.stored_bytes) if self.stored_bytes else 0.0


def summarise(
    store: Store, selection: ThreadSelection, progress: Progress = lambda done, total: None
) -> Summary:
    """Reads a whole store, and totals its fields and threads."""
    database = store.database
    summary = Summary(database.name, store.framework, store.title, database.engine, store.disk_bytes())
    total, done = sum(store.count()), count(1)
    only = None if selection.is_all else {each.id for each in selection.of(store.threads(with_values=False))}
    ledger = Ledger(store.encoding, lambda: progress(next(done), total), only)
    store.measure(ledger)
    summary.checkpoints, summary.stored_bytes = ledger.checkpoints, ledger.total_bytes
    summary.unreadable, summary.unreadable_bytes = ledger.unreadable, ledger.unreadable_bytes
    summary.fields = sorted(ledger.fields.values(), key=lambda usage: (-usage.bytes, usage.name))
    now = time.time()
    for thread in selection.of(store.threads(with_values=False)):
        progress(next(done), total)
        _add_thread(summary, thread, now)
    return summary


def _add_thread(summary: Summary, thread: Thread, now: float) -> None:
    summary.threads += 1
    summary.latest_bytes += thread.size
    if thread.version is not None:
        summary.versions[thread.version] += 1
    if (saved := thread.saved_at) is not None:
        summary.ages[next(label for label, limit in AGES.items() if now - saved <= limit)] += 1
        summary.oldest = saved if summary.oldest is None else min(saved, summary.oldest)
        summary.newest = saved if summary.newest is None else max(saved, summary.newest)
    if thread.obstacle:
        summary.unreadable.setdefault((thread.id, thread.obstacle), 1)
        return
    summary.statuses[thread.status] += 1
    if thread.status in (Status.UNFINISHED, Status.SUSPENDED, Status.UNKNOWN):
        at = thread.waiting_at
        summary.stops[Stop(thread.status, at, None if at else thread.stopped_after)].append(thread.id)
