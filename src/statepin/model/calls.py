"""Describes the calls that a step makes: its pauses, its effects, and the handlers around them."""

from typing import NamedTuple

from statepin.model.location import Branches, Location

WRAPPED = "<wrapped>"
"""The callee, where a wrapper calls what it wraps."""
LONGEST_QUESTION = 120


class Handler(NamedTuple):
    """An `except` clause, or a `with` statement that suppresses exceptions."""

    location: Location
    catches: tuple[str, ...]
    """The bare name of each exception. A bare `except` is `BaseException`."""
    raises: bool
    """Whether it may raise what it has caught again, itself or through a function."""
    attempt: Location
    """Where its statement starts."""
    indent: str = ""
    """What stands before a clause on its line. Empty for a `with` statement."""


class Effect(NamedTuple):
    """What a call does that counts again each time it is made."""

    what: str
    """In words: "writes to a database"."""
    before: tuple[Location, ...]
    """The pauses, and the runs of other graphs, that may follow it in the same node or task."""
    is_draw: bool = False
    """Whether it only makes a random value, which is used on both sides of those pauses."""
    may_be_harmless: bool = False
    """Whether it may well just look something up, or keep a log."""


class CallSite(NamedTuple):
    """A call that a node makes, itself or in a function that it calls."""

    callee: str
    """Its dotted name, such as `requests.post` or `sqlite3.connect().execute`. `?` is an unknown receiver."""
    location: Location
    when: Branches = frozenset()
    loops: tuple[Location, ...] = ()
    """Those around it, outermost first, in the functions that lead to it too."""
    handlers: tuple[Handler, ...] = ()
    """Those that cover it, likewise."""
    depth: int = 0
    """0 in the node's own body. The calls that a followed function makes come right after it, one deeper."""
    task: str = ""
    """The name of the task that it starts, whose result is saved, so that a resume doesn't run it again."""
    pauses: bool = False
    """Whether it pauses the run, so that a resume starts its node or task again from the top."""
    effect: Effect | None = None
    """Looked for only where a pause may follow."""
    question: str = ""
    """For a pause, the text that is written out in what it asks, or else the state keys that it shows."""
