"""Looks up the class names in a store in today's source."""

from enum import Enum, auto
from functools import cache, cached_property
from typing import TYPE_CHECKING

from statepin.checker.workspace import Workspace
from statepin.model.graph import Graph
from statepin.model.schema import Schema

if TYPE_CHECKING:
    from statepin.analysis.lookup import SourceLookup


class Lookup(Enum):
    """Why a stored class name leads to none of the graph's classes."""

    ELSEWHERE = auto()
    """A class that the graph's types don't name, or one from outside the project."""
    GONE = auto()
    MAYBE_GONE = auto()
    """Not in the project: either its module is gone, or it comes from a library."""


class ClassFinder:
    """Finds the class that a stored module and name would import, as seen from one graph."""

    def __init__(self, workspace: Workspace, graph: Graph) -> None:
        self._workspace = workspace
        self._tree = workspace.tree
        self._graph = graph
        self.find = cache(self._find)

    @cached_property
    def _source(self) -> "SourceLookup":
        return self._workspace.lookup_in(self._tree)

    def _find(self, module: str, name: str) -> Schema | Lookup:
        classes = (*self._graph.classes, self._graph.state, *self._graph.schemas)
        modules = [module]
        if module == "__main__":
            # Any file may have been the script, so this looks where the graph and its classes are.
            modules = list(dict.fromkeys(schema.module for schema in classes if schema.location))
        for each in modules:
            if key := self._key(each, name):
                return next((schema for schema in classes if schema.key == key), Lookup.ELSEWHERE)
        if any(schema.name == name and schema.location for schema in classes):
            return Lookup.GONE
        if module == "__main__":
            return Lookup.MAYBE_GONE
        return self._in_module(module, name)

    def _key(self, module: str, name: str) -> str | None:
        if not name.isidentifier() or not all(module.split(".")):
            return None
        return self._source.find_class(self._graph.location.path, module, name)

    def _in_module(self, module: str, name: str) -> Lookup:
        stem = "/" + module.replace(".", "/")
        endings = (f"{stem}.py", f"{stem}/__init__.py")
        paths = [path for path in self._tree.paths if f"/{path}".endswith(endings)]
        if not paths:
            return Lookup.MAYBE_GONE
        # The module may still import the name from a library, or make it in a way that can't be followed.
        return Lookup.MAYBE_GONE if any(self._source.may_offer(path, name) for path in paths) else Lookup.GONE
