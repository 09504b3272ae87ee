"""What a node or a router does with the state."""

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

from statepin.model.finding import Edit
from statepin.model.location import Branches, Location
from statepin.model.saving import Shape


class Read(NamedTuple):
    key: str
    location: Location
    guarded: bool
    """Whether the code copes with the key's absence: `.get`, a test before it, or a `try` around it."""
    conditions: frozenset[str] = frozenset()
    """The other keys that were looked for, and then tested, on the way to it."""


class Identity(StrEnum):
    """Where the ids of written records come from."""

    ABSENT = "absent"
    """The records are seen to have none."""
    FRESH = "fresh"
    """Made in a way that may differ from one call to the next."""
    STABLE = "stable"
    """Made only of constants and of the state keys in `Write.sources`."""
    UNKNOWN = "unknown"


def id_name(candidates: frozenset[str], present: Iterable[str | None]) -> str:
    """Which of a record's members is its id. A plain `id` wins over any longer name."""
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


class Write(NamedTuple):
    key: str
    location: Location
    """The value in the update."""
    key_location: Location
    when: Branches = frozenset()
    echoes: bool = False
    """Whether the value holds what the same key held already, or some of it."""
    new_items: Edit | None = None
    """For an echo, the edit that leaves only what is new."""
    overwrites: bool = False
    """Whether it bypasses the reducer."""
    to_parent: bool = False
    removal: Location | None = None
    """Where a `RemoveMessage` in it is made."""
    bulk: Bulk | None = None
    live: LiveObject | None = None
    identity: Identity = Identity.UNKNOWN
    sources: frozenset[str] = frozenset()
    """The state keys that the value (for records with ids, the id) is made from. `*` is the whole state."""
    branch: str = ""
    """The branch that makes it, in a node that always runs several side by side."""
    conditions: frozenset[str] = frozenset()
    """The state keys that the tests on the way to it depend on."""
    placeholder: bool = False
    """Whether all that it brings is text that is written out in the source."""


class StateReturn(NamedTuple):
    """A return of the whole state, or of a copy."""

    location: Location
    replaced: frozenset[str]
    """The keys that were given a new value or taken out first."""


class Mutation(NamedTuple):
    key: str
    location: Location
    in_place: bool
    """Whether it changes the key's value (`state[k].append(x)`), not the state (`state[k] = x`)."""
    used_later: bool
    """Whether the same call reads the key again, or hands the state on."""
    when: Branches = frozenset()
    unreturned: bool = False
    """Whether the call that makes it is seen not to write the key, whatever else its node may call."""


class Behaviour(NamedTuple):
    reads: tuple[Read, ...] = ()
    writes: tuple[Write, ...] = ()
    state_returns: tuple[StateReturn, ...] = ()
    mutations: tuple[Mutation, ...] = ()
    reads_unknown: bool = False
    """Whether it may read more than `reads`, since the state went where it couldn't be followed."""
    writes_unknown: bool = False
    item_reads: tuple[Read, ...] | None = None
    """Its reads by a constant subscript of values other than the state. None if they weren't looked for."""
    exits: tuple[Location, ...] = ()
    """What the function's own `return` statements give, where that may be an update."""


OPAQUE = Behaviour(reads_unknown=True, writes_unknown=True)
