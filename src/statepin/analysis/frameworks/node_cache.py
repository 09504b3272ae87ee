"""Runs each node once, however many graphs, callers and files add the same function with the same closure."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, NamedTuple

from statepin.analysis.nodes.behaviour import NodeCall, SymbolicRun
from statepin.analysis.resolve.fingerprint import Fingerprint
from statepin.analysis.resolve.values import Parameter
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
    awaited: list[int]
    """The parameters that it depends on, by their places in the fingerprint."""
    details: Hashable | None
    """What a closure must have besides the same key. None if it holds whatever the parameters are."""


Reader = Callable[[SymbolicRun], NodeResult]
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

    def run(self, graph: Graph, call: NodeCall, label: Hashable, read: Reader) -> NodeResult:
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
        if stored := _matching(self._own, key, graph, fingerprint):
            discoveries.changes += 1
        elif stored := _matching(self._shared, key, graph, fingerprint):
            self._depend_on(stored, call.action.site.file.path)
        else:
            return self._run_afresh(graph, call, read, key, fingerprint)
        self._await([fingerprint.parameters[at] for at in stored.awaited])
        return stored.result

    def _run_afresh(
        self, graph: Graph, call: NodeCall, read: Reader, key: Hashable, fingerprint: Fingerprint
    ) -> NodeResult:
        discoveries = self._adapter.discoveries
        changes = discoveries.changes
        run = SymbolicRun(self._adapter.schemas, call)
        result = read(run)
        if all(each in fingerprint.parameters for each in run.open_parameters):
            stored = _Stored(
                result,
                _fields_used(graph, result),
                self._imported_from([*fingerprint.paths]),
                frozenset(self._resolver.sought),
                [fingerprint.parameters.index(each) for each in run.open_parameters],
                fingerprint.details if run.open_parameters or fingerprint.doubts else None,
            )
            store = self._shared if discoveries.changes == changes else self._own
            store.setdefault(key, []).append(stored)
        self._await(run.open_parameters)
        return result

    def _await(self, parameters: list[Parameter]) -> None:
        """Each caller that is seen to fill them gets a run of its own."""
        if parameters:
            self._adapter.await_callers(parameters)
            self._adapter.discoveries.changes += 1

    def _imported_from(self, paths: list[str]) -> list[str]:
        """A value may have been worked out earlier, so any import followed so far may have mattered."""
        found = reach(paths, lambda path: self._resolver.imports.get(path, ()))
        return sorted(self._resolver.opened.keys() & found.keys())

    def _depend_on(self, stored: _Stored, user: str) -> None:
        if id(stored) in self._adopted:
            return
        self._adopted.add(id(stored))
        for path in stored.paths:
            self._resolver.file(path)
        self._resolver.imports[user].update(stored.paths)
        self._resolver.sought |= stored.sought


def _matching(
    results: SharedResults, key: Hashable, graph: Graph, fingerprint: Fingerprint
) -> _Stored | None:
    for each in results.get(key, ()):
        is_alike = each.details is None or each.details == fingerprint.details
        if is_alike and each.fields == _fields_used(graph, each.result):
            return each
    return None


def _fields_used(graph: Graph, result: NodeResult) -> Hashable:
    """How a run is read depends on the types and reducers of the keys that it uses, and on no others."""
    behaviour = result.behaviour
    keys = sorted({*(each.key for each in behaviour.reads), *(each.key for each in behaviour.writes)})
    fields = map(graph.field, keys)
    return tuple(each and (each.type, each.reducer and each.reducer.kind) for each in fields)
