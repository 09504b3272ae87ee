"""Defines what `statepin store migrate` did, and why a thread may be left out."""

from collections import Counter
from dataclasses import dataclass, field

from statepin.store.databases.base import Backup


class Refusal(Exception):
    """A thread can't be migrated. The message holds no stored value."""


@dataclass
class MigrationOutcome:
    """All that `statepin store migrate` says of a store."""

    store: str
    name: str
    applied: bool
    operations: list[str]
    earlier: bool = False
    """Whether an earlier run has done some of it, or all."""
    migrated: int = 0
    unchanged: int = 0
    waiting: int = 0
    """The threads that it still has to do, but that weren't selected."""
    unmatched: list[str] = field(default_factory=list)
    """Those that some other graph saved."""
    failed: dict[str, str] = field(default_factory=dict)
    """Why each is left as it was."""
    interrupts: list[tuple[str, str, str]] = field(default_factory=list)
    """A thread, with the old and the new id of a pause that it waits at."""
    uses: Counter[int] = field(default_factory=Counter)
    """For the position of each operation, how many threads it changed."""
    backup: Backup | None = None

    @property
    def is_sound(self) -> bool:
        """Whether every thread that was meant for it could be migrated."""
        return not self.failed and bool(self.migrated or self.unchanged or self.earlier or not self.unmatched)
