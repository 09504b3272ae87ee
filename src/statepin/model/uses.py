"""Describes what is done with a compiled graph: what saves it, and the calls that run it."""

from enum import StrEnum
from typing import NamedTuple

from statepin.model.behaviour import Read, Write
from statepin.model.finding import Edit
from statepin.model.location import Branches, Location
from statepin.model.saving import Serializer
from statepin.model.schema import Schema
from statepin.model.types import ANY, Type


class Calls(StrEnum):
    """The calls that a checkpointer can serve."""

    ANY = "any"
    SYNC = "sync"
    ASYNC = "async"
    """Sync ones too, but only from another thread than its event loop's."""


class Connection(NamedTuple):
    """What is seen to keep a checkpointer from reaching its database."""

    unentered: Location | None = None
    """The call that makes its context manager, if that is never entered."""
    closed_by: Location | None = None
    """The manager of the `with` statement that ends before the graph is used."""
    one_thread: Location | None = None
    """The call that opens it, if no other thread may use it."""
    for_any_thread: Edit | None = None


class Checkpointer(NamedTuple):
    """Evidence that a graph is saved."""

    name: str
    """Its class, or what else stands for it: a parameter, a deployment file, `assume-checkpointed`."""
    location: Location | None
    serializer: Serializer
    """The framework's default, where the checkpointer couldn't be followed."""
    resolved: bool = False
    migrates: bool | None = None
    """Whether it can run migrations. None if that can't be told."""
    when: Branches = frozenset()
    allowed_classes: frozenset[str] | None = None
    """The bare names of the only classes that its serializer will rebuild. None if it takes any."""
    attached: bool = False
    """Whether it is given to the graph after that is compiled."""
    serves: Calls = Calls.ANY
    connection: Connection = Connection()
    encrypted: bool = False


class Migration(NamedTuple):
    """A function that is registered to bring saved states from one version to another."""

    source: str | None
    """None if it couldn't be told, and so for the target."""
    target: str | None
    location: Location
    when: Branches = frozenset()
    function: Location | None = None
    mentions: frozenset[str] | None = None
    """The keys that its function names. None if the function couldn't be followed to its end."""
    not_strings: bool = False
    """Whether one of its versions is sure to be something else, such as a number."""

    @property
    def known(self) -> bool:
        """Whether both of its versions could be told."""
        return self.source is not None and self.target is not None


class Invocation(NamedTuple):
    """A call that runs a graph, and what is known of its input."""

    location: Location
    """The input argument."""
    instances: tuple[Schema, ...] = ()
    """The project's classes that the input may be an instance of."""
    keys: tuple[tuple[str, Location], ...] = ()
    """The keys of an input that is a mapping."""
    filled: frozenset[str] | None = None
    """The keys that it may give a value other than an empty one. None if that can't be told."""
    origins: tuple[tuple[str, Location], ...] = ()
    """Where instances of undeclared classes are made outside the argument, each after its class's key."""
    removals: tuple[tuple[str, Location], ...] = ()
    """The keys that it sends a request to remove a message to, each with where that is made."""
    unknown: str = ""
    """Why nothing is known of the input. Empty if something is."""
    tested: bool = False
    """Whether a test on the way looks at the input, and so may keep some classes out."""
    is_update: bool = False
    """Whether it is applied as a node's update is, and so isn't limited to the input schema."""
    values: tuple[Write, ...] = ()
    """What it gives each key."""
    is_whole: bool = False
    """Whether it is seen to give no other key."""
    exact: Type = ANY
    """As in `Contents`."""


class ResultRead(NamedTuple):
    """A caller's read of a key in what a graph gives back."""

    read: Read
    of_output: bool
    """Whether it is in a run's result, which has only the output schema's keys, or in a saved state."""


class Setting(NamedTuple):
    """An entry of a call's config that is saved in each checkpoint's metadata."""

    key: str
    location: Location
    variable: str = ""
    """The environment variable that its value is."""


class GraphCall(NamedTuple):
    """A call of a method that runs a compiled graph, or reads or edits one of its threads."""

    method: str
    location: Location
    compilation: Location | None = None
    savers: tuple[Checkpointer, ...] | None = None
    """Those of that compilation. None if they aren't sure, or a step makes the call and lends its own."""
    resumes: bool = False
    """Whether it needs a stored thread."""
    lacks_thread: bool = False
    """Whether it is seen not to say which thread it is for."""
    is_async: bool = False
    in_coroutine: bool = False
    """Whether an `async def` makes it directly."""
    functions: tuple[str, ...] = ()
    """The names of those that are running."""
    enters: frozenset[str] = frozenset()
    """The nodes that it starts at, or acts as. `?` stands for any that couldn't be told."""
    settings: tuple[Setting, ...] = ()
