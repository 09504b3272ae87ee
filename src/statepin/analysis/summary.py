"""The result of analysing one file. It is cached, so it holds only plain values."""

from enum import IntEnum
from typing import NamedTuple

from statepin.model.finding import Problem
from statepin.model.graph import Graph
from statepin.model.schema import Schema
from statepin.model.unchecked import Unresolved


class Role(IntEnum):
    """Why a name is tracked. Each role includes those before it."""

    GIVES_GRAPH = 0
    """It holds or returns a graph."""
    GIVES_INPUT = 1
    """It is a state class, or a function whose argument is a graph's input."""
    SHAPES_GRAPH = 2
    """Its arguments reach a graph's schemas, nodes or migrations."""


class GraphVariant(NamedTuple):
    """A graph as one path through the code builds and uses it."""

    graph: Graph
    provisional: bool
    """Whether its schema or nodes depend on a caller that wasn't seen."""
    whole: bool
    """False if it only says how the graph is used, and leaves its nodes to the file that builds it."""


class FileSummary(NamedTuple):
    """The graphs that one file builds or uses, and the names that it offers to its importers."""

    digests: tuple[tuple[str, str], ...]
    """Each file that was opened. The summary holds for as long as they are unchanged."""
    sought: frozenset[str]
    """The modules that were looked for, and the globals that others may add to. Either may come or go."""
    exports: tuple[tuple[str, Role], ...]
    """The file's globals that are tracked."""
    methods: tuple[tuple[str, Role], ...]
    """Their methods that are."""
    variants: tuple[GraphVariant, ...]
    state_classes: tuple[Schema, ...]
    unresolved: tuple[Unresolved, ...]
    absorbed: frozenset[str]
    """The keys of fragments that a whole graph takes in."""
    problems: tuple[Problem, ...]
