"""Runs each node once, however many graphs, callers and files add the same function with the same closure."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, NamedTuple

from statepin.analysis.nodes.behaviour import NodeCall, SymbolicRun
from statepin.analysis.resolve.fingerprint import Fingerprint
from statepin.model.behaviour import Behaviour
from statepin.model.graph import Edge, Graph, Subgraph
from statepin.model.traversal import reach

if TYPE_CHECKING:
    from statepin.analysis.frameworks.adapter import Adapter


class NodeResult(NamedTuple):
    """All that a framework reads from one run of a node, a router, a tool or a hook."""

    behaviour: Behaviour
    edges: tuple[Edge, ...] = ()
    subgraphs: tuple[Subgraph, ...] = ()


class _Stored(NamedTuple):
    result: NodeResult
    fields: Hashable
    paths: list[str]
    """The files that it depends on."""
    sought: frozenset[str]


SharedResults = dict[Hashable, list[_Stored]]


class NodeCache:
    """The results of one adapter's nodes.

    One that builds or invokes a graph leaves a record in its file's summary, so only that file may reuse it.
    """

    def __init__(self, adapter: Adapter, shared: SharedResults) -> None:
        self._adapter = adapter
        self._resolver = adapter.resolver
        self._shared = shared
        self._own: SharedResults = {}
        self._fingerprints: dict[Hashable, Fingerprint] = {}
        self._adopted: set[int] = set()

    def run(
        self, graph: Graph, call: NodeCall, label: Hashable, read: Callable[[SymbolicRun], NodeResult]
    ) -> NodeResult:
        """Returns what `read` makes of a run. The label holds all else that `read` depends on."""
        adapter, discoveries = self._adapter, self._adapter.discoveries
        self._resolver.begin_task()
        state_class = adapter.schemas.definition(call.view) if call.by_attribute else None
        values = (call.action.value, state_class)
        if values not in self._fingerprints:
            self._fingerprints[values] = Fingerprint(self._resolver, values)
        fingerprint = self._fingerprints[values]
        moment = call.moment and (call.moment.module.file.path, call.moment.clock)
        if moment and moment[0] not in fingerprint.paths:
            # Only the functions of a module see its globals as they were at some moment.
            moment = None
        key = (fingerprint.key, call.action.site, moment, call.view.kind, graph.framework.name, label)
        if stored := _matching(self._own, key, graph):
            discoveries.changes += 1
            return stored.result
        if stored := _matching(self._shared, key, graph):
            if id(stored) not in self._adopted:
                self._adopted.add(id(stored))
                self._depend_on(stored, call.action.site.file.path)
            return stored.result
        changes = discoveries.changes
        run = SymbolicRun(adapter.schemas, call)
        result = read(run)
        if run.open_parameters:
            # Each caller that is seen to fill them gets a run of its own.
            adapter.await_callers(run.open_parameters)
            discoveries.changes += 1
        else:
            store = self._shared if discoveries.changes == changes else self._own
            paths = self._imported_from([*fingerprint.paths])
            stored = _Stored(result, _fields_used(graph, result), paths, frozenset(self._resolver.sought))
            store.setdefault(key, []).append(stored)
        return result

    def _imported_from(self, paths: list[str]) -> list[str]:
        """A value may have been worked out earlier, so any import followed so far may have mattered."""
        found = reach(paths, lambda path: self._resolver.imports.get(path, ()))
        return sorted(self._resolver.opened.keys() & found.keys())

    def _depend_on(self, stored: _Stored, user: str) -> None:
        for path in stored.paths:
            self._resolver.file(path)
        self._resolver.imports[user].update(stored.paths)
        self._resolver.sought |= stored.sought


def _matching(results: SharedResults, key: Hashable, graph: Graph) -> _Stored | None:
    return next(
        (each for each in results.get(key, ()) if each.fields == _fields_used(graph, each.result)), None
    )


def _fields_used(graph: Graph, result: NodeResult) -> Hashable:
    """How a run is read depends on the types and reducers of the keys that it uses, and on no others."""
    behaviour = result.behaviour
    keys = sorted({*(each.key for each in behaviour.reads), *(each.key for each in behaviour.writes)})
    fields = map(graph.field, keys)
    return tuple(each and (each.type, each.reducer and each.reducer.kind) for each in fields)
