"""What the survey of one file gives. It is cached, so it holds only plain values."""

from typing import NamedTuple

from statepin.model.finding import Problem
from statepin.model.graph import Graph
from statepin.model.project import Unresolved
from statepin.model.schema import Schema

OPEN = "()"


class Sighting(NamedTuple):
    """A graph as one path through the code builds and uses it."""

    graph: Graph
    provisional: bool
    """Whether its schema or nodes depend on a caller that wasn't seen."""
    whole: bool
    """False if it only says how the graph is used, and leaves its nodes to another survey."""


class Survey(NamedTuple):
    digests: tuple[tuple[str, str], ...]
    """Each file that was opened. The survey holds for as long as they are unchanged."""
    exports: frozenset[str]
    """The file's globals that lead to a graph or a state class."""
    methods: frozenset[str]
    """The methods of those that do."""
    open_names: frozenset[str]
    """Those whose every use must be seen: state classes, and functions whose arguments reach a graph."""
    shapers: frozenset[str]
    """The open names whose arguments reach a graph's schemas, nodes or migrations."""
    sightings: tuple[Sighting, ...]
    state_classes: tuple[Schema, ...]
    unresolved: tuple[Unresolved, ...]
    absorbed: frozenset[str]
    """The keys of fragments that a whole graph takes in."""
    problems: tuple[Problem, ...]
