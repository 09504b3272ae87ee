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
    pause_changed,
    tool_changed,
    unsafe_field_added,
)
from statepin.store.records import Obstacle

FIELD_ADDED = unsafe_field_added.NAME
FIELD_REMOVED = field_removed.NAME
FIELD_RETYPED = field_retyped.NAME
CLASS_MOVED = class_moved.NAME
NODE_CHANGED = node_changed.NAME
PAUSE_CHANGED = pause_changed.NAME
TOOL_CHANGED = tool_changed.NAME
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
    unmatched: list[str] = field(default_factory=list)
    """The threads that have no node and no field in common with any graph."""
    causes: defaultdict[tuple[tuple[Cause, ...], bool], list[str]] = field(
        default_factory=lambda: defaultdict(list)
    )
    """The threads that the same causes befall, the finished ones apart."""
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
        if causes:
            self.causes[tuple(dict.fromkeys(breaks or causes)), finished].append(thread)

    @property
    def in_doubt(self) -> int:
        """How many threads are neither known to break nor known to resume."""
        return self.undecided + len(self.unmatched) + self.unreadable.total()
