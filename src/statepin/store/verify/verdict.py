"""Defines what a resume would do to a thread, and totals that for a store."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from enum import StrEnum

from statepin.model.location import Location
from statepin.rules.evolution import (
    class_moved,
    field_removed,
    field_retyped,
    missing_migration,
    node_changed,
    unsafe_field_added,
)
from statepin.store.records import Obstacle

FIELD_ADDED = unsafe_field_added.NAME
FIELD_REMOVED = field_removed.NAME
FIELD_RETYPED = field_retyped.NAME
CLASS_MOVED = class_moved.NAME
NODE_CHANGED = node_changed.NAME
MISSING_MIGRATION = missing_migration.NAME


class Impact(StrEnum):
    """What a cause does to a thread that is resumed."""

    FAILS = "fails"
    STICKS = "sticks"
    LOSES = "loses"
    """Nothing is raised, but a value is lost or misread, or a node runs twice or never."""
    UNDECIDED = "undecided"


@dataclass(frozen=True)
class Cause:
    """One reason why resuming a thread would go wrong, or can't be shown to work."""

    rule: str
    effect: Impact
    message: str
    """The same for every thread that it befalls. It holds no stored value."""
    location: Location | None = None
    key: str = field(default="", compare=False)
    """The field of the state that it is about, if any."""
    in_loading: bool = field(default=False, compare=False)
    """Whether a dry run on the imported graph would show it, and so knows better."""


@dataclass
class Verification:
    """All that `statepin store verify` says of a store."""

    store: str
    checked: int = 0
    finished: int = 0
    """Of those checked."""
    left_out: int = 0
    """Finished threads that weren't checked."""
    superseded: int = 0
    broken: int = 0
    broken_finished: int = 0
    """Of those broken."""
    undecided: int = 0
    unrelated: int = 0
    """Threads that have no field in common with the graph that they were held against."""
    causes: defaultdict[tuple[Cause, bool], list[str]] = field(default_factory=lambda: defaultdict(list))
    """The threads that each cause befalls, the finished ones apart."""
    unreadable: Counter[tuple[str, Obstacle]] = field(default_factory=Counter)
    graphs: dict[str, None] = field(default_factory=dict)
    """Those that threads were held against, in the order that they were met. An imported one is first."""
    imported: bool = False
    """Whether the real migrations and validation were run."""

    def add(self, thread: str, finished: bool, causes: list[Cause]) -> None:
        """Counts a checked thread, under its breaks or else under what is undecided."""
        breaks = [cause for cause in causes if cause.effect is not Impact.UNDECIDED]
        self.checked += 1
        self.finished += finished
        self.broken += bool(breaks)
        self.broken_finished += finished and bool(breaks)
        self.undecided += bool(causes) and not breaks
        for cause in dict.fromkeys(breaks or causes):
            self.causes[cause, finished].append(thread)
