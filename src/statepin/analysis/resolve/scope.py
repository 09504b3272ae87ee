"""Where names live, and the circumstances in which code runs."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from statepin.model.location import Branches
from statepin.source.syntax.source_file import SourceFile, Span

if TYPE_CHECKING:
    from statepin.analysis.resolve.values import Class, Value

new_tuple = tuple.__new__
"""For the hottest paths: a named tuple's constructor takes twice as long, and `_replace` five times."""


class Scope:
    def __init__(self, file: SourceFile, parent: Scope | None = None, name: str = "") -> None:
        self.file = file
        self.parent = parent
        self.module: Scope = parent.module if parent else self
        self.name = name
        """Qualified as Python does it, with `<locals>` inside a function."""
        self.names: dict[str, Value] = {}
        self.owner: Class | None = None
        """The class whose body this is."""
        self.stars: list[Value] = []
        self.clock = 0
        self._history: dict[str, list[tuple[int, Value]]] = {}

    def bind(self, name: str, value: Value) -> None:
        self.names[name] = value
        if self.parent is None:
            self.clock += 1
            self._history.setdefault(name, []).append((self.clock, value))

    def as_of(self, name: str, clock: int) -> Value | None:
        """What a global was at an earlier moment, or else the first thing that it became."""
        history = self._history.get(name)
        if not history:
            return None
        for bound, value in reversed(history):
            if bound <= clock:
                return value
        return history[0][1]

    def qualify(self, name: str) -> str:
        return f"{self.name}.{name}" if self.name else name


class Moment(NamedTuple):
    """A point in a module's run. Work that is put off sees the globals as they were then."""

    module: Scope
    clock: int


class Context(NamedTuple):
    """`when` and `tests` must stay first: the quick copies take the rest as a slice."""

    when: Branches = frozenset()
    tests: tuple[Value, ...] = ()
    """The conditions that were looked at on the way here, whichever way they went."""
    caught: frozenset[str] = frozenset()
    looping: bool = False
    moment: Moment | None = None
    callers: tuple[str, ...] = ()
    """The key of each function that is running."""
    reach: int | None = None
    """How many more calls deep to go through functions that are given nothing that is watched."""
    specialised_at: Span | None = None
    """The call in the main file that passed in something that may shape a graph."""

    def taking(self, choice: str, arm: int, *tests: Value) -> Context:
        return new_tuple(Context, (self.when | {(choice, arm)}, self.tests + tests, *self[2:]))
