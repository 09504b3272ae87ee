"""Defines the places where the analysis gave up, and what a user can do about each."""

from enum import StrEnum
from typing import NamedTuple

from statepin.model.location import Location


class Gap(StrEnum):
    """What couldn't be followed."""

    GRAPH = "graph"
    BUILDER = "builder"
    SCHEMA = "schema"
    NODE = "node"
    NAME = "name"
    UPDATE = "update"
    TOOL = "tool"
    MIDDLEWARE = "middleware"
    INPUT = "input"
    BOUND = "bound"
    MANIFEST = "manifest"


_ADVICE = {
    Gap.GRAPH: "name the state class or the graph directly, or annotate the variable that holds it",
    Gap.BUILDER: "add the nodes in a function that is called by its name",
    Gap.SCHEMA: "name a class that is defined with a `class` statement",
    Gap.NODE: "wrap it in a function that returns a dict of the keys that it updates",
    Gap.NAME: "write the names out, or loop over a list or a dict that is written out",
    Gap.UPDATE: "return a dict whose keys are written out",
    Gap.TOOL: "list the tools that read or update the state by their names",
    Gap.MIDDLEWARE: "list each middleware by its class",
    Gap.INPUT: "annotate the input with its class, or write its keys out",
    Gap.BOUND: "split the code into smaller parts",
    Gap.MANIFEST: "point the entry at a graph, or at a function that returns one",
}


class Unresolved(NamedTuple):
    """A place that couldn't be followed. No rule fires on what depends on it."""

    location: Location
    reason: str
    kind: Gap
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

    @property
    def advice(self) -> str:
        """What would let it be checked."""
        if self.package:
            return f"install {self.package} in the project's environment, or name that with --python"
        return _ADVICE[self.kind]
