"""What the survey of one file gives. It is cached, so it holds only plain values."""

from enum import IntEnum
from typing import NamedTuple

from statepin.model.finding import Problem
from statepin.model.graph import Graph
from statepin.model.project import Unresolved
from statepin.model.schema import Schema


class Role(IntEnum):
    """Why a name is in play. Each role includes those before it."""

    LEADS = 0
    """It holds or gives a graph."""
    TAKES = 1
    """Every use of it must be seen: a state class, or a function whose argument is a graph's input."""
    SHAPES = 2
    """Its arguments reach a graph's schemas, nodes or migrations."""


class GraphVariant(NamedTuple):
    """A graph as one path through the code builds and uses it."""

    graph: Graph
    provisional: bool
    """Whether its schema or nodes depend on a caller that wasn't seen."""
    whole: bool
    """False if it only says how the graph is used, and leaves its nodes to another survey."""


class FileSummary(NamedTuple):
    digests: tuple[tuple[str, str], ...]
    """Each file that was opened. The survey holds for as long as they are unchanged."""
    sought: frozenset[str]
    """The last word of each module that was looked for. A file of that name may yet come or go."""
    exports: tuple[tuple[str, Role], ...]
    """The file's globals that are in play."""
    methods: tuple[tuple[str, Role], ...]
    """Their methods that are."""
    variants: tuple[GraphVariant, ...]
    state_classes: tuple[Schema, ...]
    unresolved: tuple[Unresolved, ...]
    absorbed: frozenset[str]
    """The keys of fragments that a whole graph takes in."""
    problems: tuple[Problem, ...]
