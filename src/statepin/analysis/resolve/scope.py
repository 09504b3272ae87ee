"""Scopes, which hold names, and contexts, which say under what conditions code runs."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from statepin.model.location import Branches
from statepin.source.syntax import ir
from statepin.source.syntax.source_file import SourceFile, Span

if TYPE_CHECKING:
    from statepin.analysis.resolve.values import Call, Class, Exit, Value

new_tuple = tuple.__new__
"""For the hottest paths: a named tuple's constructor takes twice as long, and `_replace` five times."""


class Scope:
    """The names of a module, a class body or one call of a function."""

    def __init__(self, file: SourceFile, parent: Scope | None = None, name: str = "") -> None:
        self.file = file
        self.parent = parent
        self.module: Scope = parent.module if parent else self
        self.name = name
        """Qualified as Python does it, with `<locals>` inside a function."""
        self.names: dict[str, Value] = {}
        self.owner: Class | None = None
        """The class whose body this is."""
        self.runs_graphs = False
        """Whether its code calls a method that a graph has."""
        self.stars: list[Value] = []
        self.clock = 0
        self._history: dict[str, list[tuple[int, Value]]] = {}

    def bind(self, name: str, value: Value) -> None:
        """Gives a name a value. A module remembers the earlier ones."""
        self.names[name] = value
        if self.parent is None:
            self.clock += 1
            self._history.setdefault(name, []).append((self.clock, value))

    def as_of(self, name: str, clock: int) -> Value | None:
        """Returns what a global was at an earlier moment, or else the first thing that it became."""
        history = self._history.get(name)
        if not history:
            return None
        for bound, value in reversed(history):
            if bound <= clock:
                return value
        return history[0][1]

    def local(self, name: str) -> Value | None:
        """Returns what a name holds in this function or one around it. None for a global."""
        scope = self
        while scope.parent is not None:
            # A class body's names aren't visible in its methods.
            if name in scope.names and (scope.owner is None or scope is self):
                return scope.names[name]
            scope = scope.parent
        return None

    def qualify(self, name: str) -> str:
        """Returns the qualified name of something that is defined here."""
        return f"{self.name}.{name}" if self.name else name


class Moment(NamedTuple):
    """A point in a module's run. Deferred work sees the globals as they were then."""

    module: Scope
    clock: int


class Context(NamedTuple):
    """The circumstances in which some code runs."""

    when: Branches = frozenset()
    tests: tuple[Value, ...] = ()
    """The conditions that were looked at on the way here, whichever way they went."""
    handlers: tuple[tuple[SourceFile, ir.Except], ...] = ()
    """The `except` clauses that cover it, outermost first, in its callers too."""
    loops: tuple[Span, ...] = ()
    """The loops and comprehensions around it, outermost first, in its callers too."""
    looping: bool = False
    """Whether it is in a loop that wasn't unrolled, so that one pass stands for any number."""
    moment: Moment | None = None
    callers: tuple[str, ...] = ()
    """The key of each function that is running."""
    reach: int | None = None
    """How many more calls deep to go through functions that are given nothing that is watched."""
    specialised_at: Span | None = None
    """The call in the main file that passed in something that may shape a graph."""
    events: list[Call | Exit] | None = None
    """Where to record the calls that are made and the blocks that are left, if anywhere."""
    sites: tuple[Span, ...] = ()
    """The calls that have led here, outermost first."""

    def taking(self, choice: str, arm: int, *tests: Value) -> Context:
        """Returns the context inside one arm of a choice."""
        return new_tuple(Context, (self.when | {(choice, arm)}, self.tests + tests, *self[2:]))

    def catches(self, *names: str) -> bool:
        """Whether a handler around the code names one of these exceptions."""
        return any(name in handler.caught for _, handler in self.handlers for name in names)
