"""Defines a graph: its schemas, nodes and edges."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple, TypeAlias

from statepin.model.behaviour import Behaviour, Read, Write
from statepin.model.calls import CallSite
from statepin.model.framework import Framework
from statepin.model.location import Branches, Location
from statepin.model.routing import Label
from statepin.model.saving import Serializer
from statepin.model.schema import Field, Schema, SchemaKind
from statepin.model.traversal import grouped
from statepin.model.types import Type
from statepin.model.uses import Checkpointer, GraphCall, Invocation, Migration, ResultRead

START = "__start__"
END = "__end__"


class EdgeKind(StrEnum):
    """How an edge starts its target."""

    STATIC = "static"
    JOIN = "join"
    """The target waits for all the sources that were listed with this one."""
    CHOICE = "choice"
    """One of the targets that a router or a command may pick."""
    SEND = "send"
    """Runs the target with an input of its own."""


class Edge(NamedTuple):
    """A way for a run to go from one node to another."""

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
    keys: frozenset[str] | None = None
    """All the keys of a send's input. None if they can't be told."""
    statement: Location | None = None
    """The whole line, if it does nothing but add this one edge."""


class Subgraph(NamedTuple):
    """A graph that a node runs, and the keys that pass between the two."""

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
    pauses: bool = False
    """Whether it may pause, as it is built here."""


class NodeKind(StrEnum):
    """What makes a node, which decides when it runs."""

    FUNCTION = "function"
    BUILT_IN = "built-in"
    """The framework's own, such as an agent's call of its model."""
    TOOLS = "tools"
    """It runs the calls that a model has asked for, side by side."""
    TOOL_WRAPPER = "tool-wrapper"
    """It runs around each of those calls."""
    ERROR_HANDLER = "error-handler"
    TASK = "task"
    """A function that is given arguments in place of the state."""


class Tool(NamedTuple):
    """A function that a model may call."""

    name: str
    """Empty if it couldn't be told."""
    location: Location
    behaviour: Behaviour
    takes_arguments: bool = True
    """False if the model gives it none, so that it has little reason to call it twice at once."""


class Node(NamedTuple):
    """A named step of a graph, and what it does with the state."""

    name: str
    location: Location
    """The call that adds it."""
    behaviour: Behaviour
    view: Schema | None = None
    """The schema that it is given the state as, where that isn't the graph's."""
    subgraphs: tuple[Subgraph, ...] = ()
    deferred: bool = False
    when: Branches = frozenset()
    kind: NodeKind = NodeKind.FUNCTION
    named: bool = True
    """False if its name couldn't be told, so that `name` is the code that gives it."""
    view_known: bool = True
    """False if its annotation names a class that couldn't be followed."""
    tools: tuple[Tool, ...] = ()
    """Its behaviour includes theirs, but for their calls."""
    jumps: frozenset[str] | None = None
    """For an agent's hook, the only jumps that are heeded. None if any may be."""
    asks: bool = False
    """Whether it is one of a library's that pauses for a person."""

    @property
    def calls(self) -> tuple[CallSite, ...]:
        """The calls that it makes, and then those of each of its tools."""
        return (*self.behaviour.calls, *(call for tool in self.tools for call in tool.behaviour.calls))

    @property
    def pauses(self) -> list[CallSite]:
        """Those of them that pause the run."""
        return [*self.behaviour.pauses, *(call for tool in self.tools for call in tool.behaviour.pauses)]

    @property
    def writes(self) -> list[Write]:
        """Its writes to its own graph, with those that its subgraphs address to their parent."""
        own = [write for write in self.behaviour.writes if not write.to_parent]
        for subgraph in self.subgraphs:
            own += [
                write for inner in subgraph.graph.nodes for write in inner.behaviour.writes if write.to_parent
            ]
        return own

    @property
    def pausing_runs(self) -> set[Location]:
        """The calls by which it runs a graph that may pause, and so pause this one."""
        return {
            each.call
            for each in self.subgraphs
            if each.call and each.pauses and not each.graph.refuses_saving
        }


class Router(NamedTuple):
    """The function of a conditional edge, which picks what runs after a node."""

    source: str
    name: str
    location: Location
    behaviour: Behaviour
    view: Schema | None = None
    view_known: bool = True
    sees_update: bool = False
    """Whether it is also given its node's update as that was returned, with any undeclared keys."""
    call: Location | None = None
    """The call that adds it, which is also the place of the edges that it chooses."""
    paths: tuple[tuple[Label, str], ...] | None = ()
    """The node for each label. Empty if labels are nodes' names, and None if it can't all be told."""
    picks_one: bool = False
    """Whether it is declared to give a single label."""


Step: TypeAlias = Node | Router


@dataclass(frozen=True)
class Graph:
    """One graph as the source declares it, with queries over its fields, nodes and edges."""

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
    calls: tuple[GraphCall, ...] = ()
    result_reads: tuple[ResultRead, ...] = ()
    pauses_before: frozenset[str] = frozenset()
    """Node names. `*` stands for all nodes, and `?` for names that couldn't be told."""
    pauses_after: frozenset[str] = frozenset()
    outermost: bool = True
    """False if it is only ever used as a subgraph."""
    all_keys_known: bool = True
    all_nodes_known: bool = True
    """False if the builder went where it couldn't be followed, or a node's name couldn't be told."""
    compiled: bool = False
    """Whether it is seen to be compiled, so that no more edges can come."""
    refuses_saving: bool = False
    """Whether it opts out of the checkpointers of the graphs around it."""
    prebuilt: bool = False
    """Whether the framework makes its nodes and edges, as for an agent."""
    loop: tuple[Edge, ...] = ()
    """An agent's usual edges. A hook or a tool may go elsewhere, so they are only for drawing."""
    fragment: bool = False
    """Whether it is only a part that some unseen graph takes in, such as a middleware class."""
    parallel_tool_calls: bool = True
    """False if its model is seen to be asked for one tool call at a time."""

    @property
    def saved(self) -> bool:
        """Whether some checkpointer saves its state."""
        return bool(self.checkpointers) and not self.refuses_saving

    @property
    def lasting_checkpointers(self) -> list[Checkpointer]:
        """The checkpointers that outlive the process, and so may hold what older code saved."""
        return [each for each in self.checkpointers if each.serializer is not Serializer.MEMORY]

    @property
    def version(self) -> str | None:
        """The `schema_version` of its state class, if it has one that could be told."""
        return self.state.version.value if self.state.version else None

    @property
    def typed(self) -> bool:
        """Whether its state declares its keys."""
        return self.state.kind is not SchemaKind.UNTYPED

    @property
    def steps(self) -> tuple[Step, ...]:
        """The nodes, and then the routers."""
        return (*self.nodes, *self.routers)

    @property
    def tools(self) -> list[Tool]:
        """The tools of all its nodes."""
        return [tool for node in self.nodes for tool in node.tools]

    @property
    def lasting_nodes(self) -> list[Node]:
        """The nodes that a stored thread may wait at, by a name that is known."""
        passing, wrappers = (NodeKind.ERROR_HANDLER, NodeKind.TASK), self.framework.resume.wrapper_hooks
        nodes = (node for node in self.nodes if node.named and node.kind not in passing)
        return [node for node in nodes if not node.name.endswith(wrappers)]

    @cached_property
    def nesting_nodes(self) -> list[Node]:
        """The nodes that run subgraphs."""
        return [node for node in self.nodes if node.subgraphs]

    @cached_property
    def writes_unknown(self) -> bool:
        """Whether some node may write keys that couldn't be told."""
        return any(node.behaviour.writes_unknown for node in self.nodes)

    def with_subgraphs(self, change: Callable[["Graph"], "Graph"]) -> "Graph":
        """Returns the graph with a change made to each graph that its nodes run."""

        def changed(node: Node) -> Node:
            return node._replace(
                subgraphs=tuple(each._replace(graph=change(each.graph)) for each in node.subgraphs)
            )

        nodes = (changed(node) if node.subgraphs else node for node in self.nodes)
        return replace(self, nodes=tuple(nodes)) if self.nesting_nodes else self

    def field(self, name: str) -> Field | None:
        """Returns the field that is in force for a key, if any schema declares it."""
        return self._fields_by_name.get(name)

    def class_of(self, annotation: Type) -> Schema | None:
        """Returns the definition of the project class that a type names, if it names one."""
        return self._classes_by_key.get(annotation.key)

    def writes_to(self, key: str) -> Sequence[tuple[Node, Write]]:
        """Lists every write to a key, with the node that makes it."""
        return self._writes_by_key.get(key, ())

    def reads_of(self, key: str) -> Sequence[tuple[str, Read]]:
        """Lists each read of a key by a step or a caller, after who makes it."""
        return self._reads_by_key.get(key, ())

    def nodes_named(self, name: str) -> Sequence[Node]:
        """Lists the nodes of one name, of which each branch of a factory may add its own."""
        return self._nodes_by_name.get(name, ())

    def edges_from(self, name: str) -> Sequence[Edge]:
        """Lists the edges that leave a node."""
        return self._edges_by_source.get(name, ())

    def edges_into(self, name: str | None) -> Sequence[Edge]:
        """Lists the edges that enter a node, or for None those whose target is unknown."""
        return self._edges_by_target.get(name, ())

    @cached_property
    def _nodes_by_name(self) -> dict[str, list[Node]]:
        return grouped((node.name, node) for node in self.nodes)

    @cached_property
    def _edges_by_source(self) -> dict[str, list[Edge]]:
        return grouped((edge.source, edge) for edge in self.edges)

    @cached_property
    def _edges_by_target(self) -> dict[str | None, list[Edge]]:
        return grouped((edge.target, edge) for edge in self.edges)

    @cached_property
    def _writes_by_key(self) -> dict[str, list[tuple[Node, Write]]]:
        return grouped((write.key, (node, write)) for node in self.nodes for write in node.writes)

    @cached_property
    def _reads_by_key(self) -> dict[str, list[tuple[str, Read]]]:
        reads = [(step.name, read) for step in self.steps for read in step.behaviour.reads]
        reads += [("the caller", read) for read, _ in self.result_reads]
        return grouped((read.key, (who, read)) for who, read in reads)

    @cached_property
    def _writers_by_key(self) -> dict[str, list[str]]:
        return grouped((key, node.name) for node in self.nodes for key in self.written_by(node))

    @cached_property
    def _readers_by_key(self) -> dict[str, list[str]]:
        reads = [(read.key, step.name) for step in self.steps for read in step.behaviour.reads]
        reads += [
            (key, node.name) for node in self.nodes for each in node.subgraphs for key, _ in each.inputs
        ]
        return grouped(reads)

    @cached_property
    def _fields_by_name(self) -> dict[str, Field]:
        return {field.name: field for field in reversed(self.fields)}

    @cached_property
    def _classes_by_key(self) -> dict[str, Schema]:
        return {schema.key: schema for schema in reversed(self.classes)}

    def id_names(self, key: str) -> frozenset[str]:
        """Lists what the id of a field's records may be called: `id`, or `finding_id` for `findings`.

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
        """Returns each list of nodes that a node waits for together, or None if that can't be told."""
        entering = [*self.edges_into(name), *self.edges_into(None)]
        joins = grouped(
            ((edge.location, edge.batch), edge) for edge in entering if edge.kind is EdgeKind.JOIN
        )
        for edges in joins.values():
            if any(edge.target is None or edge.when != edges[0].when for edge in edges):
                return None
        return {tuple(dict.fromkeys(edge.source for edge in edges)) for edges in joins.values()}

    def written_by(self, node: Node) -> set[str]:
        """Returns the keys of this graph that a node is seen to write."""
        keys = {write.key for write in node.behaviour.writes if not write.to_parent}
        keys.update(outer for subgraph in node.subgraphs for outer, _ in subgraph.outputs)
        if node.behaviour.state_returns:
            keys.update(field.name for field in (node.view or self.state).fields)
        return keys

    def may_pause_at(self, name: str) -> bool:
        """Tells whether a thread may be paused on purpose with this node to run next."""
        if not self.pauses_before.isdisjoint((name, "*", "?")):
            return True
        earlier = {edge.source for edge in self.edges_into(name)} - {START}
        if earlier and not self.pauses_after.isdisjoint((*earlier, "*", "?")):
            return True
        return any(map(self.pauses_inside, self.nodes_named(name)))

    def pauses_inside(self, node: Node) -> bool:
        """Tells whether a node, or a graph that it runs, is seen to pause."""
        return node.asks or bool(node.pauses) or any(each.graph.pauses for each in node.subgraphs)

    @property
    def pauses(self) -> bool:
        """Whether it is seen to pause anywhere."""
        return bool(self.pauses_before or self.pauses_after) or any(map(self.pauses_inside, self.nodes))

    def writers(self, key: str) -> list[str]:
        """Names the nodes that are seen to write a key."""
        return list(dict.fromkeys(self._writers_by_key.get(key, ())))

    def readers(self, key: str) -> list[str]:
        """Names the nodes and routers that are seen to read a key, or to hand it to a subgraph."""
        return list(dict.fromkeys(self._readers_by_key.get(key, ())))
