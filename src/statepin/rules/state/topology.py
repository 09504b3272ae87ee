"""Which nodes may follow each other, repeat, or share a step."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import combinations, product
from typing import NamedTuple

from statepin.model.graph import END, Edge, EdgeKind, Graph
from statepin.model.location import Branches, exclusive, together


class Pair(NamedTuple):
    """Two tasks of one step, each given by the edge that starts it."""

    one: Edge
    other: Edge
    chosen: tuple[bool, bool]
    """For each, whether it took a decision that the other didn't share."""


class Topology:
    def __init__(self, graph: Graph) -> None:
        self._deferred = {node.name for node in graph.nodes if node.deferred}
        self._leaving: dict[str, list[Edge]] = defaultdict(list)
        self._entering: dict[str, list[Edge]] = defaultdict(list)
        self._sends_anywhere = any(edge.kind is EdgeKind.SEND and not edge.target for edge in graph.edges)
        self._prebuilt = graph.prebuilt
        for edge in graph.edges:
            if edge.target not in (None, END):
                self._leaving[edge.source].append(edge)
                self._entering[edge.target or ""].append(edge)

    def before(self, name: str) -> set[str]:
        """The nodes that may run earlier, which include the node itself if it is on a cycle."""
        found: set[str] = set()
        pending = [name]
        for current in pending:
            sources = {edge.source for edge in self._entering[current]} - found
            found |= sources
            pending += sources
        return found

    def cycle_through(self, name: str, when: Branches) -> set[str]:
        """The nodes that may run between two passes of one, given the branches that it takes."""
        earlier = self.before(name)
        found: set[str] = set()
        pending = [edge for edge in self._leaving[name] if not exclusive(edge.when, when)]
        for edge in pending:
            if edge.target in earlier and edge.target not in found:
                found.add(edge.target)
                pending += self._leaving[edge.target]
        return found if name in found else set()

    def is_sent_to(self, name: str) -> bool:
        """Whether the node may get an input that was made for it."""
        entering = self._entering[name]
        unseen = self._sends_anywhere or not (entering or self._prebuilt)
        return unseen or any(edge.kind is EdgeKind.SEND for edge in entering)

    def is_given(self, name: str, key: str) -> bool:
        """Whether the node may get the graph's own value of a key, and not only inputs made for it."""
        entering = self._entering[name]
        return not entering or any(passes(edge, key) for edge in entering)

    def pairs(self) -> Iterator[Pair]:
        """The tasks that may share a step.

        Two decisions may be tied in ways that can't be seen, so only one side of a pair may take any.
        """
        pending: list[Pair] = []
        seen: set[tuple[object, ...]] = set()

        def reach(pair: Pair) -> None:
            mark = (_task(pair.one), _task(pair.other), pair.chosen)
            if mark not in seen and self._is_possible(pair):
                seen.add(mark)
                pending.append(pair)

        for edges in list(self._leaving.values()):
            for pair in _forks(edges):
                reach(pair)
        for pair in pending:
            yield pair
            onward = (self._leaving[edge.target or ""] for edge in (pair.one, pair.other))
            for one, other in product(*onward):
                chosen = (pair.chosen[0] or _is_chosen(one), pair.chosen[1] or _is_chosen(other))
                reach(Pair(one, other, pair.chosen if one is other else chosen))

    def _is_possible(self, pair: Pair) -> bool:
        edges = (pair.one, pair.other)
        merged = pair.one.target == pair.other.target and all(e.kind is not EdgeKind.SEND for e in edges)
        joined = pair.one.batch == pair.other.batch and all(e.kind is EdgeKind.JOIN for e in edges)
        deferred = any(edge.target in self._deferred and _is_plain(edge) for edge in edges)
        waits = deferred or (not joined and any(edge.kind is EdgeKind.JOIN for edge in edges))
        return not (merged or waits or all(pair.chosen) or exclusive(pair.one.when, pair.other.when))


def passes(edge: Edge, key: str) -> bool:
    """Whether the edge's target gets the graph's own value of a key."""
    return _is_plain(edge) or key in edge.forwards


def _task(edge: Edge) -> tuple[object, ...]:
    """Equal for edges that start the same work."""
    return edge.target, _is_plain(edge), edge.forwards


def _is_plain(edge: Edge) -> bool:
    return edge.kind is not EdgeKind.SEND


def _is_chosen(edge: Edge) -> bool:
    return edge.kind in (EdgeKind.CHOICE, EdgeKind.SEND)


def _forks(edges: Iterable[Edge]) -> Iterator[Pair]:
    edges = list(edges)
    yield from (Pair(edge, edge, (False, False)) for edge in edges if edge.repeated)
    for one, other in combinations(edges, 2):
        if one.batch and one.batch == other.batch:
            yield Pair(one, other, (False, False))
        elif not (_is_chosen(one) and _is_chosen(other)) and together(one.when, other.when):
            yield Pair(one, other, (_is_chosen(one), _is_chosen(other)))
