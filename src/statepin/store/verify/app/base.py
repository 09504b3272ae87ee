"""Defines what a dry run needs from an imported graph of any framework."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from pydantic import ValidationError

from statepin.model.behaviour import Behaviour
from statepin.model.framework import Framework
from statepin.model.graph import Edge, EdgeKind, Graph, Node, Subgraph
from statepin.model.location import Location
from statepin.model.schema import Field, Schema, SchemaKind
from statepin.model.types import ANY
from statepin.store.records import Thread
from statepin.store.verify.verdict import FIELD_ADDED, FIELD_REMOVED, FIELD_RETYPED, Cause, Impact

NOWHERE = Location("", 0, 0, 0, 0, 0)

_RULES = {
    "missing": (FIELD_ADDED, "is missing"),
    "missing_argument": (FIELD_ADDED, "is missing"),
    "extra_forbidden": (FIELD_REMOVED, "is stored, but is no longer a field"),
    "unexpected_keyword_argument": (FIELD_REMOVED, "is stored, but is no longer a field"),
}


class App(ABC):
    """A compiled graph, imported from the user's code."""

    def __init__(self, framework: Framework, name: str, compiled: Any) -> None:
        self.name = name
        self.framework = framework
        self.compiled = compiled

    @abstractmethod
    def dry_run(self, thread: Thread) -> list[Cause]:
        """Loads a thread as a resume would, and runs no node."""

    @abstractmethod
    def outline(self) -> Graph:
        """Returns the graph's names and edges, with nothing of its types or of what its nodes do."""

    def may_be(self, graph: Graph) -> bool:
        """Tells whether a graph in the source may be this one."""
        outline = self.outline()
        ours, theirs = (
            {node.name for node in each.nodes if not node.name.startswith("__")} for each in (outline, graph)
        )
        if graph.prebuilt:
            return {field.name for field in graph.fields} <= {field.name for field in outline.fields}
        # The source has the nodes of every branch, of which only some were taken.
        sure = {node.name for node in graph.nodes if not node.when} & theirs
        same_nodes = sure <= ours and (ours <= theirs or not graph.all_nodes_known)
        return same_nodes and graph.state.name == outline.state.name


def outlined(
    framework: Framework,
    state: str,
    keys: Iterable[str] | None,
    nodes: Mapping[str, Graph | None],
    edges: Iterable[tuple[str, str, EdgeKind]],
) -> Graph:
    """Builds a graph from names alone. `nodes` gives each node's subgraph, and `keys` is None if unknown."""
    fields = tuple(Field(key, ANY, None, state, required=False) for key in keys or ())
    unseen = Behaviour(writes_unknown=True)
    return Graph(
        key=state,
        framework=framework,
        location=NOWHERE,
        name=state,
        state=Schema(state, state, SchemaKind.TYPED_DICT, None, fields=fields, complete=keys is not None),
        fields=fields,
        nodes=tuple(
            Node(name, NOWHERE, unseen, subgraphs=(Subgraph(inner, (), ()),) if inner else ())
            for name, inner in nodes.items()
        ),
        edges=tuple(Edge(source, target, kind, NOWHERE) for source, target, kind in edges),
        all_keys_known=keys is not None,
    )


def refusals(error: Exception, key: str, effect: Impact, outcome: str) -> Iterator[Cause]:
    """Yields why a class refused its data, without the error's text, which may quote stored values."""
    if not isinstance(error, ValidationError):
        yield Cause(FIELD_RETYPED, effect, f"{type(error).__name__} was raised, so {outcome}", key=key)
        return
    for detail in error.errors(include_input=False, include_context=False, include_url=False):
        rule, problem = _RULES.get(detail["type"], (FIELD_RETYPED, f"is refused ({detail['type']})"))
        parts = [str(part) for part in detail["loc"]]
        # Inner steps may be the keys of stored mappings, unless the error says that one is a field.
        named = [key or next(iter(parts), "")]
        depth = len(parts) + bool(key)
        if depth > 1:
            named.append(parts[-1] if rule != FIELD_RETYPED else "*")
        path = (".*." if depth > 2 and named[-1] != "*" else ".").join(named)
        subject = f"`{path}`" if path else "the state"
        yield Cause(rule, effect, f"{subject} {problem}, so {outcome}", key=named[0])
