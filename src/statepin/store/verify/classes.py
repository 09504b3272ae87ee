"""Looks up the class names in a store in today's source."""

from enum import Enum, auto
from functools import cache

from statepin.analysis.project import find_class
from statepin.checker.workspace import Workspace
from statepin.model.graph import Graph
from statepin.model.schema import Schema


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
        roots, cache_dir = self._workspace.settings.source_roots, self._workspace.cache_dir
        return find_class(
            self._tree, self._graph.location.path, module, name, source_roots=roots, cache_dir=cache_dir
        )

    def _in_module(self, module: str, name: str) -> Lookup:
        stem = "/" + module.replace(".", "/")
        endings = (f"{stem}.py", f"{stem}/__init__.py")
        paths = [path for path in self._tree.paths if f"/{path}".endswith(endings)]
        if not paths:
            return Lookup.MAYBE_GONE
        # The module may still import the name from a library, or make it in a way that can't be followed.
        try:
            texts = [self._tree.read(path) for path in paths]
        except OSError:
            return Lookup.MAYBE_GONE
        marks = (name.encode(), b"import *", b"__getattr__")
        return Lookup.MAYBE_GONE if any(mark in text for text in texts for mark in marks) else Lookup.GONE
