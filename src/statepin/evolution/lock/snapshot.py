"""Defines what a lock keeps of a project: all that shapes its checkpoints, and no place in its source.

In a snapshot's types, a project class's `key` is its stored name, `module:qualified.name`.
"""

from dataclasses import dataclass, replace

from statepin.model.saving import Serializer
from statepin.model.schema import ReducerKind, SchemaKind
from statepin.model.types import Type

FORMAT = 2
"""Format 1 has no pauses and no tools."""


@dataclass(frozen=True)
class StoredField:
    """A field, as a lock records it."""

    name: str
    type: Type
    required: bool = True
    reducer: ReducerKind | None = None
    saved: bool = True
    """False if checkpoints hold its name at most."""


@dataclass(frozen=True)
class StoredClass:
    """A state class, or a class nested in one, as a lock records it."""

    name: str
    """`module:qualified.name`, and then `#2` and so on where one graph has several of that name."""
    kind: SchemaKind
    fields: tuple[StoredField, ...] = ()
    """Sorted, but for a named tuple's."""
    retired: tuple[StoredField, ...] = ()
    """Those that it once had."""
    values: tuple[str, ...] = ()
    """An enum's, each as a literal."""
    bases: tuple[str, ...] = ()
    """Short names."""
    former_names: tuple[str, ...] = ()
    """Those that it was once stored under, and that an alias keeps working."""
    complete: bool = True
    """False if it may have had more fields or values."""

    @property
    def title(self) -> str:
        """The class's bare name."""
        return short_name(self.name)

    def field(self, name: str) -> StoredField | None:
        """Returns the field of this name, if the class had one."""
        return next((field for field in self.fields if field.name == name), None)


@dataclass(frozen=True)
class StoredNode:
    """A node, as a lock records it."""

    name: str
    deferred: bool = False
    subgraphs: tuple[str, ...] = ()
    """Their ids."""
    joins: tuple[tuple[str, ...], ...] = ()
    """Each list of nodes that it waits for together."""
    tools: tuple[str, ...] = ()
    """Those that it runs, if the graph pauses, so that a thread may hold a call of one."""


@dataclass(frozen=True)
class StoredReplay:
    """The calls of a node, a tool or a task that a resume matches by their order."""

    owner: str
    """As in `Replay`."""
    questions: tuple[tuple[str, ...], ...] = ()
    """For each way through it, what its pauses ask."""
    tasks: tuple[tuple[str, ...], ...] = ()
    """Likewise, the tasks that it starts before a pause."""


@dataclass(frozen=True)
class StoredGraph:
    """A saved graph, as a lock records it."""

    id: str
    """`path:name`, and then `#2` and so on where there are several."""
    framework: str
    state: StoredClass
    """With the fields of all of the graph's schemas."""
    classes: tuple[StoredClass, ...] = ()
    nodes: tuple[StoredNode, ...] = ()
    all_nodes_known: bool = True
    pickled: bool = False
    version: str | None = None
    """None if the framework has no versions, or this one couldn't be told."""
    earlier_versions: tuple[str, ...] = ()
    migrations: tuple[tuple[str, str], ...] = ()
    serializer: Serializer | None = None
    """That of its stores, where they are seen and would refuse the records of another."""
    replays: tuple[StoredReplay, ...] = ()
    pauses_before: tuple[str, ...] = ()
    pauses_after: tuple[str, ...] = ()

    @property
    def place(self) -> str:
        """Its `path:name`, without the number that tells it from others there."""
        return unnumbered(self.id)

    @property
    def path(self) -> str:
        """The file that declared it."""
        return self.place.rpartition(":")[0]

    @property
    def name(self) -> str:
        """The function, class or variable that it was declared in."""
        return self.place.rpartition(":")[2]

    def class_of(self, annotation: Type) -> StoredClass | None:
        """Returns the record of the project class that a type names, if it names one."""
        return next((each for each in self.classes if each.name == annotation.key), None)


@dataclass(frozen=True)
class Acceptance:
    """A break that someone chose to make."""

    id: str
    graph: str
    change: str
    reason: str
    pending: bool = False
    """Whether the snapshot beside it is still from before the break."""


@dataclass(frozen=True)
class Snapshot:
    """The contents of a lock."""

    graphs: tuple[StoredGraph, ...] = ()
    """Those that are saved, sorted by id."""
    unresolved: tuple[str, ...] = ()
    """The `path:name` of each graph that couldn't be resolved."""
    accepted: tuple[Acceptance, ...] = ()
    format: int = FORMAT

    def in_format(self, number: int) -> "Snapshot":
        """Returns only what an earlier format can hold."""
        if number == FORMAT:
            return self
        graphs = [replace(each, replays=(), pauses_before=(), pauses_after=()) for each in self.graphs]
        graphs = [
            replace(each, nodes=tuple(replace(node, tools=()) for node in each.nodes)) for each in graphs
        ]
        return replace(self, graphs=tuple(graphs), format=number)


def unnumbered(name: str) -> str:
    """Removes the `#2` that tells apart graphs or classes of one name."""
    stem, mark, number = name.rpartition("#")
    return stem if mark and number.isdigit() else name


def import_name(stored_name: str) -> tuple[str, str]:
    """Splits a stored class name into its module and its qualified name."""
    module, _, qualified_name = unnumbered(stored_name).rpartition(":")
    return module, qualified_name


def short_name(stored_name: str) -> str:
    """Returns the bare name in a stored class name."""
    return import_name(stored_name)[1].rpartition(".")[2]
