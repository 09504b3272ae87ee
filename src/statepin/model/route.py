"""Follows a thread from where it stopped, to find the steps that use a stored field."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

from statepin.model.graph import END, START, Edge, EdgeKind, Graph, Node, Step
from statepin.model.topology import onward

_Superstep: TypeAlias = tuple[frozenset[str], frozenset[str], bool]
"""The nodes of one superstep, those of them that aren't given the state, and whether it is sure to come."""

_MOST_SUPERSTEPS = 2_000


@dataclass(frozen=True)
class FieldUse:
    """A step that a resumed thread may reach while a field still has its stored value."""

    step: Step | None
    """None for the caller, who gets the state at the end."""
    sure: bool
    """False if a router must choose the way to it."""
    doubtful: bool = False
    """Whether a node on the way writes keys that couldn't be told."""


class Route:
    """The ways on from the nodes that a thread waits at."""

    def __init__(
        self,
        graph: Graph,
        start: frozenset[str],
        stateless: frozenset[str] = frozenset(),
        *,
        any_one: bool = False,
        lacking: frozenset[str] = frozenset(),
        finished: frozenset[str] = frozenset(),
        pending: frozenset[str] = frozenset(),
    ) -> None:
        """`stateless` are the nodes of `start` that have run already, or have a state of their own.

        With `any_one`, the thread waits at some one node of `start`, and not at them all.
        `lacking` are fields that it is known to be without.
        `finished` are the nodes of `start` that have run already, and `pending` the keys that they wrote.
        """
        self._graph = graph
        self.start = start
        self._stateless = stateless
        self.lacking = lacking
        self._finished = finished
        self._pending = pending
        self._first_steps = [frozenset({name}) for name in sorted(start)] if any_one else [start]
        self.reachable = onward(graph, start)

    def all_uses(
        self, key: str, uses: Callable[[Step], bool], *, kept: bool = False, by_caller: bool = False
    ) -> Iterator[FieldUse]:
        """Yields the steps that use a field as it is stored, the nearest first and the doubtful last.

        A write ends the search, unless the value is `kept`. A step may come more than once.
        """
        writers = set() if kept else self._writers(key)
        hidden = {node.name for node in self._graph.nodes if node.behaviour.writes_unknown and not kept}
        yield from self._search(key, uses, writers | hidden, by_caller)
        # A field that the framework declares is written by its own nodes, unseen.
        is_ours = (field := self._graph.field(key)) is not None and field.location is not None
        if self._graph.prebuilt and not self._graph.edges and is_ours and not writers:
            yield from self._agent_uses(uses)
        for use in self._search(key, uses, writers, by_caller) if hidden else ():
            yield FieldUse(use.step, sure=False, doubtful=True)

    def first_use(
        self, key: str, uses: Callable[[Step], bool], *, kept: bool = False, by_caller: bool = False
    ) -> FieldUse | None:
        """Returns the first of `all_uses`, if there is one."""
        return next(self.all_uses(key, uses, kept=kept, by_caller=by_caller), None)

    def _writers(self, key: str) -> set[str]:
        """A node that has finished counts by what it did write, unless it runs again."""
        names = {node.name for node in self._graph.nodes if writes(node, key)}
        if key in self._pending or not self._finished:
            return names | self._finished
        later = [edge.target for name in self.start for edge in self._graph.edges_from(name) if edge.target]
        return names - (self._finished - onward(self._graph, later))

    def _agent_uses(self, uses: Callable[[Step], bool]) -> Iterator[FieldUse]:
        """An agent's edges are out of sight, but where no node writes a field, their order doesn't matter."""
        graph = self._graph
        passed = () if START in self.start else graph.framework.resume.entry_hooks
        # The nodes that the framework makes stand at the graph's place, and write no field of the project.
        hooks = [node for node in graph.nodes if node.location != graph.location]
        for node in graph.nodes:
            if not node.name.endswith(passed) and uses(node):
                doubtful = any(hook.behaviour.writes_unknown for hook in hooks if hook is not node)
                yield FieldUse(node, sure=False, doubtful=doubtful)

    def _search(
        self, key: str, uses: Callable[[Step], bool], writers: set[str], by_caller: bool
    ) -> Iterator[FieldUse]:
        supersteps: list[_Superstep] = [(names, self._stateless, True) for names in self._first_steps]
        seen = set(supersteps)
        for names, stateless, sure in supersteps:
            running = frozenset(name for name in names if not self._waits_for(name, names, writers))
            for name in sorted(running - stateless):
                yield from (FieldUse(node, sure) for node in self._graph.nodes_named(name) if uses(node))
            for router in self._graph.routers:
                if router.source in running - writers and uses(router):
                    yield FieldUse(router, sure)
            is_first = names == self.start and key not in self._pending
            if not writers.isdisjoint(running - self._finished if is_first else running):
                continue
            for superstep in self._next_supersteps(running, key, sure):
                if by_caller and superstep[0] <= {END}:
                    yield FieldUse(None, superstep[2])
                if superstep not in seen and len(supersteps) < _MOST_SUPERSTEPS:
                    seen.add(superstep)
                    supersteps.append(superstep)

    def _next_supersteps(self, names: frozenset[str], key: str, sure: bool) -> Iterator[_Superstep]:
        edges = [edge for name in sorted(names) for edge in self._graph.edges_from(name)]
        fixed = [edge for edge in edges if edge.kind in (EdgeKind.STATIC, EdgeKind.JOIN)]
        chosen = [edge for edge in edges if edge.kind in (EdgeKind.CHOICE, EdgeKind.SEND)]
        if fixed or not chosen:
            yield _superstep(fixed, key, sure)
        for edge in chosen:
            if edge.target is not None and not self._is_guarded(edge, key):
                batch = [
                    other for other in chosen if other is edge or (edge.batch and other.batch == edge.batch)
                ]
                yield _superstep([*fixed, *batch], key, False)

    def _is_guarded(self, edge: Edge, key: str) -> bool:
        """Whether the choice may depend on the key's being there, or that of another which is lacking."""
        routers = [router for router in self._graph.routers if router.source == edge.source]
        deciders: list[Step] = [*routers] or [*self._graph.nodes_named(edge.source)]
        tested = {read.key for step in deciders for read in step.behaviour.reads if read.guarded}
        return key in tested or not tested.isdisjoint(self.lacking)

    def _waits_for(self, name: str, beside: frozenset[str], writers: set[str]) -> bool:
        """Whether a node holds back until one that writes the field has run."""
        if any(node.deferred for node in self._graph.nodes_named(name)):
            return not writers.isdisjoint(onward(self._graph, beside - {name}, stop=name))
        sources = {edge.source for edge in self._graph.edges_into(name) if edge.kind is EdgeKind.JOIN}
        if not sources or name in self.start:
            return False
        early = onward(self._graph, self.start, stop=name)
        return any(sources & onward(self._graph, [writer], stop=name) for writer in early & writers)


def writes(node: Node, key: str) -> bool:
    """Tells whether a node is seen to give a key a value of its own."""
    return (
        any(write.key == key and not write.to_parent for write in node.behaviour.writes)
        or any(key in returned.replaced for returned in node.behaviour.state_returns)
        or any(_hands_back(inner.graph, dict(inner.outputs).get(key), key) for inner in node.subgraphs)
    )


def _hands_back(graph: Graph, inner_key: str | None, key: str) -> bool:
    """Whether a subgraph gives a key of its parent a value that it didn't get from there."""
    if any(write.key == key and write.to_parent for node in graph.nodes for write in node.behaviour.writes):
        return True
    hidden = not graph.all_nodes_known or graph.writes_unknown
    return inner_key is not None and (hidden or bool(graph.writers(inner_key)))


def _superstep(edges: list[Edge], key: str, sure: bool) -> _Superstep:
    given = {edge.target for edge in edges if edge.kind is not EdgeKind.SEND or edge.forwards & {key, "*"}}
    names = frozenset(edge.target for edge in edges if edge.target)
    return names, names - given, sure
