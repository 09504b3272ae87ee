"""Describes what a node or a router does: its reads, writes, mutations and calls."""

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

from statepin.model.calls import CallSite
from statepin.model.finding import Edit
from statepin.model.location import Branches, Location
from statepin.model.routing import Destination
from statepin.model.saving import Shape
from statepin.model.schema import Schema
from statepin.model.types import ANY, Type
from statepin.model.unchecked import Unresolved


class Read(NamedTuple):
    """One read of a key."""

    key: str
    location: Location
    guarded: bool
    """Whether the code copes with the key's absence: `.get`, a test before it, or a `try` around it."""
    conditions: frozenset[str] = frozenset()
    """The other keys that were looked for, and then tested, on the way to it."""
    is_probe: bool = False
    """Whether it only asks if the key is there, follows such a question, or is a fallback after `or`."""
    behind: frozenset[str] = frozenset()
    """The other keys that any test on the way to it depends on."""
    takes_last: bool = False
    """Whether it takes only the last item of the value."""


class Identity(StrEnum):
    """Where the ids of written records come from."""

    ABSENT = "absent"
    """The records are seen to have none."""
    FRESH = "fresh"
    """Made in a way that may differ from one call to the next."""
    STABLE = "stable"
    """Made only of constants and of the state keys in `Contents.sources`."""
    UNKNOWN = "unknown"


def id_name(candidates: frozenset[str], present: Iterable[str | None]) -> str:
    """Returns which of a record's members is its id. A plain `id` wins over any longer name."""
    return min(sorted(candidates.intersection(present)), key=len, default="id")


class Bulk(NamedTuple):
    """Something large that a written value holds."""

    what: str
    """In words: "a file's contents"."""
    location: Location


class LiveObject(NamedTuple):
    """Something that a written value holds, and that can't be saved as data."""

    what: str
    shape: Shape
    location: Location
    definition: Location | None = None
    """Its class, if that is one of the project's."""


class Held(NamedTuple):
    """An instance of a subclass, in a field of the state or of an object that is written."""

    holder: str
    """The key of that object's class. Empty for the state."""
    member: str
    of: Schema
    location: Location


class Contents(NamedTuple):
    """What is known of a value that is written."""

    type: Type | None = None
    """None if it isn't known."""
    sources: frozenset[str] = frozenset()
    """The state keys that the value (for records with ids, the id) is made from. `*` is the whole state."""
    identity: Identity = Identity.UNKNOWN
    echoes: bool = False
    """Whether it holds what the same key held already, or some of it."""
    without_echo: Edit | None = None
    """The edit that leaves only what is new."""
    is_constant: bool = False
    is_literal_text: bool = False
    """Whether all that it brings is text that is written out in the source."""
    removal: Location | None = None
    """Where a message in it that asks for a removal is made."""
    bulk: Bulk | None = None
    live: LiveObject | None = None
    exact: Type = ANY
    """What it is seen to be, whatever any annotation says. A collection's arguments are its known items."""
    is_empty: bool = False
    """Whether it is an empty collection, an empty string or 0."""
    is_all_new: bool = False
    """Whether it is a list whose items are each written out and aren't the key's own."""
    trims: bool = False
    """Whether it is some of what the same key holds, with the rest left out."""
    variable: str = ""
    """The environment variable that it is."""
    held: tuple[Held, ...] = ()


class Write(NamedTuple):
    """One key of an update."""

    key: str
    location: Location
    """The value in the update."""
    key_location: Location
    when: Branches = frozenset()
    conditions: frozenset[str] = frozenset()
    """The state keys that the tests on the way to it depend on."""
    value: Contents = Contents()
    overwrites: bool = False
    """Whether it bypasses the reducer."""
    to_parent: bool = False
    branch: str = ""
    """The branch that makes it, in a node that always runs several side by side."""
    is_argument: bool = False
    """Whether it is given to the class of an update, which may require it."""
    is_fallback: bool = False
    """Whether it follows a search for its own key, and so may never be made."""


class StateReturn(NamedTuple):
    """A return of the whole state, or of a copy."""

    location: Location
    replaced: frozenset[str]
    """The keys that were given a new value or taken out first."""


class Mutation(NamedTuple):
    """A change to the state that a node was given, made directly and not through an update."""

    key: str
    location: Location
    in_place: bool
    """Whether it changes the key's value (`state[k].append(x)`), not the state (`state[k] = x`)."""
    used_later: bool
    """Whether the same call reads the key again, or hands the state on."""
    when: Branches = frozenset()
    unreturned: bool = False
    """Whether the call that makes it is seen not to write the key, whatever else its node may call."""
    skipped_by: Location | None = None
    """A later update that hands back the node's other such changes, and not this one."""


class Behaviour(NamedTuple):
    """All that one function is seen to do when it is called with the state."""

    reads: tuple[Read, ...] = ()
    writes: tuple[Write, ...] = ()
    state_returns: tuple[StateReturn, ...] = ()
    mutations: tuple[Mutation, ...] = ()
    calls: tuple[CallSite, ...] = ()
    """In the order that they are made. Those on the state itself, and of pure builtins, are left out."""
    destinations: tuple[Destination, ...] = ()
    odd_results: tuple[tuple[Type, Location], ...] = ()
    """Each result of a node that is seen to be no mapping, by its exact type."""
    reads_unknown: bool = False
    """Whether it may read more than `reads`, since the state went where it couldn't be followed."""
    writes_unknown: bool = False
    item_reads: tuple[Read, ...] | None = None
    """Its reads by a constant subscript of values other than the state. None if they weren't looked for."""
    exits: tuple[Location, ...] = ()
    """What the function's own `return` statements give, where that may be an update."""
    followed: bool = True
    """False if its function wasn't found."""
    gaps: tuple[Unresolved, ...] = ()
    """Where the analysis of it gave up."""

    @property
    def pauses(self) -> list[CallSite]:
        """The calls that pause the run."""
        return [call for call in self.calls if call.pauses]


OPAQUE = Behaviour(reads_unknown=True, writes_unknown=True, followed=False)
