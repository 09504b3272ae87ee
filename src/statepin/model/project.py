"""All that statepin knows about one version of a project."""

from typing import NamedTuple

from statepin.model.finding import Problem
from statepin.model.graph import Graph
from statepin.model.location import Location
from statepin.model.schema import Schema


class Unresolved(NamedTuple):
    """A place that the resolver couldn't follow. No rule fires on it."""

    location: Location
    reason: str
    hides_graph: bool = False
    """Whether a whole graph is missing from the model because of it."""
    name: str = ""
    """For a hidden graph, what `Graph.name` would be."""
    graph: Location | None = None
    """The declaration of the graph that it belongs to."""
    awaits_caller: bool = False
    """Whether it is a parameter, which a caller elsewhere may fill."""
    package: str = ""
    """The package outside the project that it comes from, if it does."""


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
