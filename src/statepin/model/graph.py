"""A graph: its schemas, nodes, edges and stores, and the calls that run it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from statepin.model.behaviour import Behaviour, Write
from statepin.model.framework import Framework
from statepin.model.location import Branches, Location
from statepin.model.saving import Serializer as Serializer
from statepin.model.schema import Field, Schema, SchemaKind
from statepin.model.types import Type

START = "__start__"
END = "__end__"


class EdgeKind(StrEnum):
    STATIC = "static"
    JOIN = "join"
    """The target waits for all the sources that were listed with this one."""
    CHOICE = "choice"
    """One of the targets that a router or a command may pick."""
    SEND = "send"
    """Runs the target with an input of its own."""


class Edge(NamedTuple):
    source: str
    target: str | None
    """None if it couldn't be told."""
    kind: EdgeKind
    location: Location
    when: Branches = frozenset()
    batch: str = ""
    """Not empty, and equal, for targets that one decision picks together, or that wait for the same nodes."""
    repeated: bool = False
    """Whether one decision may send to the target more than once."""
    forwards: frozenset[str] = frozenset()
    """The state keys that a send hands on as they are."""
    steady: bool = False
    """Whether a send's input is made of nothing but constants and the state."""


class Subgraph(NamedTuple):
    graph: "Graph"
    outputs: tuple[tuple[str, str], ...]
    """What it hands back: each key of the outer graph, with the inner key that fills it."""
    inputs: tuple[tuple[str, str], ...]
    """What it is given: each key of the outer graph, with the inner key that it fills."""
    call: Location | None = None
    """Where the node's function invokes it, if it isn't the node itself."""
    branch: str = ""
    """Its name, in a node that always runs several side by side."""
    restarts: bool = False
    """Whether a resume runs it again from its start, as for a fan-out's instance, loading nothing."""


class Node(NamedTuple):
    name: str
    location: Location
    """The call that adds it."""
    behaviour: Behaviour
    view: Schema | None = None
    """The schema that it is given the state as, where that isn't the graph's."""
    subgraphs: tuple[Subgraph, ...] = ()
    deferred: bool = False
    when: Branches = frozenset()

    @property
    def writes(self) -> list[Write]:
        """Its writes to its own graph, with those that its subgraphs address to their parent."""
        own = [write for write in self.behaviour.writes if not write.to_parent]
        for subgraph in self.subgraphs:
            own += [
                write for inner in subgraph.graph.nodes for write in inner.behaviour.writes if write.to_parent
            ]
        return own


class Router(NamedTuple):
    source: str
    name: str
    location: Location
    behaviour: Behaviour
    view: Schema | None = None


class Checkpointer(NamedTuple):
    """Evidence that a graph is saved."""

    name: str
    """Its class, or what else stands for it: a parameter, `langgraph.json`, `assume-checkpointed`."""
    location: Location | None
    serializer: Serializer
    """The framework's default, where the checkpointer couldn't be followed."""
    resolved: bool = False
    migrates: bool | None = None
    """Whether it can run migrations. None if that can't be told."""
    when: Branches = frozenset()


class Migration(NamedTuple):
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


class Invocation(NamedTuple):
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
    """The keys that it sends a `RemoveMessage` to, each with where that is made."""


@dataclass(frozen=True)
class Graph:
    key: str
    """Tells this graph from every other in one model. It changes when the file is edited."""
    framework: Framework
    location: Location
    """The call that declares it."""
    name: str
    """The function, class or variable that it is declared in, such as `build` or `Agent.__init__`."""
    state: Schema
    fields: tuple[Field, ...]
    """Every key of every schema of the graph, each as it is in force."""
    schemas: tuple[Schema, ...] = ()
    """All of its schemas, in the order that the framework meets them."""
    input: Schema | None = None
    output: Schema | None = None
    classes: tuple[Schema, ...] = ()
    """The project's classes that the fields' types name, at any depth."""
    nodes: tuple[Node, ...] = ()
    routers: tuple[Router, ...] = ()
    edges: tuple[Edge, ...] = ()
    checkpointers: tuple[Checkpointer, ...] = ()
    """A subgraph has those of the graphs around it too."""
    migrations: tuple[Migration, ...] = ()
    invocations: tuple[Invocation, ...] = ()
    pauses_before: frozenset[str] = frozenset()
    """Node names. `*` stands for all nodes, and `?` for names that couldn't be told."""
    pauses_after: frozenset[str] = frozenset()
    outermost: bool = True
    """False if it is only ever used as a subgraph."""
    all_keys_known: bool = True
    all_nodes_known: bool = True
    """False if the builder went where it couldn't be followed, or a node's name couldn't be told."""
    refuses_saving: bool = False
    """Whether it opts out of the checkpointers of the graphs around it."""
    prebuilt: bool = False
    """Whether the framework makes its nodes and edges, as for an agent."""
    fragment: bool = False
    """Whether it is only a part that some unseen graph takes in, such as a middleware class."""

    @property
    def saved(self) -> bool:
        return bool(self.checkpointers) and not self.refuses_saving

    @property
    def lasting_checkpointers(self) -> list[Checkpointer]:
        """One in memory holds nothing that older code saved."""
        return [each for each in self.checkpointers if each.serializer is not Serializer.MEMORY]

    @property
    def version(self) -> str | None:
        return self.state.version.value if self.state.version else None

    @property
    def typed(self) -> bool:
        return self.state.kind is not SchemaKind.UNTYPED

    def field(self, name: str) -> Field | None:
        return self._fields_by_name.get(name)

    def class_of(self, annotation: Type) -> Schema | None:
        return self._classes_by_key.get(annotation.key)

    def writes_to(self, key: str) -> Sequence[tuple[Node, Write]]:
        return self._writes_by_key.get(key, ())

    @cached_property
    def _writes_by_key(self) -> dict[str, list[tuple[Node, Write]]]:
        found: dict[str, list[tuple[Node, Write]]] = {}
        for node in self.nodes:
            for write in node.writes:
                found.setdefault(write.key, []).append((node, write))
        return found

    @cached_property
    def _fields_by_name(self) -> dict[str, Field]:
        return {field.name: field for field in reversed(self.fields)}

    @cached_property
    def _classes_by_key(self) -> dict[str, Schema]:
        return {schema.key: schema for schema in reversed(self.classes)}

    def id_names(self, key: str) -> frozenset[str]:
        """What the id of a field's records may be called: `id`, or `finding_id` for `findings`.

        Any other name, such as `user_id`, refers to something that many records may share.
        """
        field = self.field(key)
        records = [
            schema.name for part in (field.type.walk() if field else ()) if (schema := self.class_of(part))
        ]
        nouns = [re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower() for name in records]
        nouns.append(re.sub(r"ies$", "y", key).removesuffix("s"))
        return frozenset(
            {"id", *(f"{word}_id" for noun in nouns for word in (noun, noun.rpartition("_")[2]))}
        )

    def joins_into(self, name: str) -> set[tuple[str, ...]] | None:
        """Each list of nodes that a node waits for together, as written. None if that can't be told."""
        joins: dict[tuple[Location, str], list[Edge]] = {}
        for edge in self.edges:
            if edge.kind is EdgeKind.JOIN and edge.target in (name, None):
                joins.setdefault((edge.location, edge.batch), []).append(edge)
        for edges in joins.values():
            if any(edge.target is None or edge.when != edges[0].when for edge in edges):
                return None
        return {tuple(dict.fromkeys(edge.source for edge in edges)) for edges in joins.values()}

    def written_by(self, node: Node) -> set[str]:
        """The keys of this graph that a node is seen to write."""
        keys = {write.key for write in node.behaviour.writes if not write.to_parent}
        keys.update(outer for subgraph in node.subgraphs for outer, _ in subgraph.outputs)
        if node.behaviour.state_returns:
            keys.update(field.name for field in (node.view or self.state).fields)
        return keys

    def writers(self, key: str) -> list[str]:
        return list(dict.fromkeys(node.name for node in self.nodes if key in self.written_by(node)))

    def readers(self, key: str) -> list[str]:
        steps: tuple[Node | Router, ...] = (*self.nodes, *self.routers)
        names = [step.name for step in steps if any(read.key == key for read in step.behaviour.reads)]
        names += [node.name for node in self.nodes for inner in node.subgraphs if key in dict(inner.inputs)]
        return list(dict.fromkeys(names))
