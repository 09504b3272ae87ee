"""Picks the threads that a command is about."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from statepin.errors import StatepinError
from statepin.store.records import Thread
from statepin.wording import listed


@dataclass(frozen=True)
class ThreadSelection:
    """With neither part set, it is every thread."""

    ids: Sequence[str] = ()
    older_than: float | None = None
    """In seconds since its last save."""
    now: float = field(default_factory=time.time)

    @property
    def is_all(self) -> bool:
        """Whether it leaves no thread out."""
        return not self.ids and self.older_than is None

    def is_old(self, saved_at: float | None) -> bool:
        """Whether an age was given, and a thread is known to be older."""
        return self.older_than is not None and saved_at is not None and self.now - saved_at > self.older_than

    def named(self, threads: Iterable[Thread]) -> Iterator[Thread]:
        """Yields the threads that have one of the ids, and then raises if some id wasn't met."""
        wanted, missing = frozenset(self.ids), dict.fromkeys(self.ids)
        for thread in threads:
            if not wanted or thread.id in wanted:
                missing.pop(thread.id, None)
                yield thread
        if missing:
            raise StatepinError(f"the store has no thread {listed([*map(repr, missing)])}")

    def of(self, threads: Iterable[Thread]) -> Iterator[Thread]:
        """Yields the selected threads. One that can't be read may be of any age."""
        for thread in self.named(threads):
            if self.older_than is None or thread.obstacle or self.is_old(thread.saved_at):
                yield thread
