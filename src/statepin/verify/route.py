"""The nodes that a thread may run from where it stands, and the first of them to need a field."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

from statepin.model.graph import END, Edge, EdgeKind, Graph, Node, Router

Step: TypeAlias = Node | Router
_Turn: TypeAlias = tuple[frozenset[str], frozenset[str], bool]
"""The nodes of one superstep, those of them that aren't given the state, and whether it is sure to come."""

_MOST_TURNS = 2_000


@dataclass(frozen=True)
class Use:
    step: Step | None
    """None for the caller, who gets the state at the end."""
    sure: bool
    """False if a router must choose the way to it."""
    doubtful: bool = False
    """Whether a node on the way writes keys that couldn't be told."""


class Route:
    def __init__(self, graph: Graph, start: frozenset[str], stateless: frozenset[str] = frozenset()) -> None:
        """`stateless` are the nodes of `start` that have run already, or have a state of their own."""
        self._graph = graph
        self.start = start
        self._stateless = stateless
        self._nodes: dict[str, list[Node]] = defaultdict(list)
        self._leaving: dict[str, list[Edge]] = defaultdict(list)
        for node in graph.nodes:
            self._nodes[node.name].append(node)
        for edge in graph.edges:
            self._leaving[edge.source].append(edge)
        self.reachable = self._reached(start)

    def first_use(
        self, key: str, uses: Callable[[Step], bool], *, kept: bool = False, by_caller: bool = False
    ) -> Use | None:
        """The first step to use a field as it is stored. A write ends the search, unless it is `kept`."""
        writers = set() if kept else {node.name for node in self._graph.nodes if self._writes(node, key)}
        hidden = {node.name for node in self._graph.nodes if node.behaviour.writes_unknown and not kept}
        if use := self._search(key, uses, writers | hidden, by_caller):
            return use
        use = self._search(key, uses, writers, by_caller) if hidden else None
        return use and Use(use.step, sure=False, doubtful=True)

    def _search(
        self, key: str, uses: Callable[[Step], bool], writers: set[str], by_caller: bool
    ) -> Use | None:
        turns: list[_Turn] = [(self.start, self._stateless, True)]
        seen = set(turns)
        for names, stateless, sure in turns:
            running = frozenset(name for name in names if not self._waits_for(name, names, writers))
            for name in sorted(running - stateless):
                if (node := next(filter(uses, self._nodes[name]), None)) is not None:
                    return Use(node, sure)
            for router in self._graph.routers:
                if router.source in running - writers and uses(router):
                    return Use(router, sure)
            if not writers.isdisjoint(running):
                continue
            for turn in self._next_turns(running, key, sure):
                if by_caller and turn[0] <= {END}:
                    return Use(None, turn[2])
                if turn not in seen and len(turns) < _MOST_TURNS:
                    seen.add(turn)
                    turns.append(turn)
        return None

    def _next_turns(self, names: frozenset[str], key: str, sure: bool) -> Iterator[_Turn]:
        edges = [edge for name in sorted(names) for edge in self._leaving[name]]
        fixed = [edge for edge in edges if edge.kind in (EdgeKind.STATIC, EdgeKind.JOIN)]
        chosen = [edge for edge in edges if edge not in fixed]
        if fixed or not chosen:
            yield _turn(fixed, key, sure)
        for edge in chosen:
            if edge.target is not None and not self._is_guarded(edge, key):
                batch = [
                    other for other in chosen if other is edge or (edge.batch and other.batch == edge.batch)
                ]
                yield _turn([*fixed, *batch], key, False)

    def _is_guarded(self, edge: Edge, key: str) -> bool:
        """Whether the choice may depend on the key's being there."""
        routers = [router for router in self._graph.routers if router.source == edge.source]
        deciders: list[Step] = [*routers] or [*self._nodes[edge.source]]
        return any(read.key == key and read.guarded for step in deciders for read in step.behaviour.reads)

    def _waits_for(self, name: str, beside: frozenset[str], writers: set[str]) -> bool:
        """Whether a node holds back until one that writes the field has run."""
        if any(node.deferred for node in self._nodes[name]):
            return not writers.isdisjoint(self._reached(beside - {name}, stop=name))
        sources = {
            edge.source for edge in self._graph.edges if edge.kind is EdgeKind.JOIN and edge.target == name
        }
        if not sources or name in self.start:
            return False
        early = self._reached(self.start, stop=name)
        return any(sources & self._reached([writer], stop=name) for writer in writers & early)

    def _reached(self, names: Iterable[str], stop: str = "") -> set[str]:
        pending = list(names)
        reached = set(pending)
        for name in pending:
            more = {
                edge.target for edge in self._leaving[name] if edge.target and edge.target != stop
            } - reached
            reached |= more
            pending += more
        return reached

    def _writes(self, node: Node, key: str) -> bool:
        return (
            any(write.key == key and not write.to_parent for write in node.behaviour.writes)
            or any(key in returned.replaced for returned in node.behaviour.state_returns)
            or any(_hands_back(inner.graph, dict(inner.outputs).get(key), key) for inner in node.subgraphs)
        )


def _hands_back(graph: Graph, inner_key: str | None, key: str) -> bool:
    """Whether a subgraph gives a key of its parent a value that it didn't get from there."""
    if any(write.key == key and write.to_parent for node in graph.nodes for write in node.behaviour.writes):
        return True
    hidden = not graph.all_nodes_known or any(node.behaviour.writes_unknown for node in graph.nodes)
    return inner_key is not None and (hidden or bool(graph.writers(inner_key)))


def _turn(edges: list[Edge], key: str, sure: bool) -> _Turn:
    given = {edge.target for edge in edges if edge.kind is not EdgeKind.SEND or edge.forwards & {key, "*"}}
    names = frozenset(edge.target for edge in edges if edge.target)
    return names, names - given, sure
