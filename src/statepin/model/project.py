"""All that statepin knows about one version of a project."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from statepin.model.finding import Problem
from statepin.model.graph import Graph, Node, NodeKind, Subgraph, Tool
from statepin.model.location import Location
from statepin.model.schema import Schema
from statepin.model.traversal import grouped
from statepin.model.unchecked import Unresolved
from statepin.model.uses import GraphCall


class Model(NamedTuple):
    """The graphs and state classes of one version of a project, and what couldn't be followed."""

    graphs: tuple[Graph, ...] = ()
    """Subgraphs too, sorted by location."""
    state_classes: tuple[Schema, ...] = ()
    """Every subclass of a framework's `State`, whether or not a graph declares it."""
    unresolved: tuple[Unresolved, ...] = ()
    problems: tuple[Problem, ...] = ()
    packages: tuple[str, ...] = ()
    """The installed packages whose source was read too."""
    earlier_nodes: frozenset[tuple[str, str]] = frozenset()
    """Each graph's key, with a node that it has in the baseline, where stored threads may wait."""

    def followed_steps(self, is_wanted: Callable[[str], bool]) -> tuple[int, int]:
        """Counts the nodes and tools that were followed to their end, and all that there are.

        Only the graphs in the wanted files count, and the framework's own nodes don't.
        """
        followed: dict[tuple[Location, str], bool] = {}
        for graph in (each for each in self.graphs if is_wanted(each.location.path)):
            own = [node for node in graph.nodes if node.kind not in (NodeKind.BUILT_IN, NodeKind.TOOLS)]
            steps: list[Node | Tool] = [*own, *graph.tools]
            for step in steps:
                key = step.location, step.name
                followed[key] = (
                    followed.get(key, True) and step.behaviour.followed and not step.behaviour.gaps
                )
        return sum(followed.values()), len(followed)

    def outside_calls(self) -> Iterator[tuple[Graph, GraphCall]]:
        """Yields the calls whose savers are known, each with its graph."""
        return ((graph, call) for graph in self.graphs for call in graph.calls if call.savers is not None)

    def parents(self) -> dict[str, list[tuple[Graph, Node, Subgraph]]]:
        """Maps the key of each subgraph to the graphs and nodes that run it."""
        return grouped(
            (inner.graph.key, (graph, node, inner))
            for graph in self.graphs
            for node in graph.nesting_nodes
            for inner in node.subgraphs
        )
