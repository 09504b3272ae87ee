"""Defines what `statepin store prune` is asked for, and what it did."""

from collections import Counter
from dataclasses import dataclass, field

from statepin.store.records import Obstacle, Status, Thread
from statepin.store.selection import ThreadSelection


@dataclass(frozen=True)
class Policy:
    """What to keep."""

    selection: ThreadSelection
    """Its age is that at which a whole thread goes."""
    keep_last: int = 1
    unfinished_too: bool = False

    def removes(self, thread: Thread) -> bool:
        """Tells whether a whole thread goes."""
        is_over = thread.status is Status.FINISHED
        is_expired = self.selection.is_old(thread.saved_at) and (is_over or self.unfinished_too)
        return is_expired or thread.status is Status.SUPERSEDED


@dataclass
class Pruning:
    """All that `statepin store prune` says of a store."""

    store: str
    applied: bool
    disk_bytes: int
    threads: int = 0
    trimmed: int = 0
    """The threads that lose some of their history."""
    removed: list[str] = field(default_factory=list)
    spared: list[str] = field(default_factory=list)
    """Those that are old enough to go, but unfinished."""
    checkpoints: int = 0
    """How many go."""
    bytes: int = 0
    unreadable: Counter[tuple[str, Obstacle]] = field(default_factory=Counter)
    disk_bytes_after: int | None = None
    shrink_command: str = ""
