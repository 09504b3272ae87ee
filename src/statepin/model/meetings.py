"""Finds the nodes where parallel branches meet in different supersteps."""

from collections.abc import Iterator, Set
from itertools import combinations, islice
from typing import NamedTuple

from statepin.model.graph import END, Edge, EdgeKind, Graph
from statepin.model.location import exclusive, together
from statepin.model.traversal import grouped, reach

_LONGEST = 30
_MOST_PAIRS = 200


class Arrival(NamedTuple):
    """The last edge of a way to a node, and how many supersteps after the fork the node then runs."""

    edge: Edge
    steps: int


class UnevenMeeting(NamedTuple):
    """Two branches of one fork that each start a node, at different times."""

    early: Arrival
    late: Arrival
    sure: bool
    """Whether both branches start, and neither has a decision on the way."""


class _Branch(NamedTuple):
    arrivals: list[Arrival]
    is_fixed: bool
    """Whether it has no decision."""
    is_bound: bool
    """Whether it can't end anywhere else."""
    has_loop: bool


def uneven_meetings(graph: Graph) -> Iterator[UnevenMeeting]:
    """Yields a meeting for each fork, and each node that two of its branches may start apart."""
    deferred = {node.name for node in graph.nodes if node.deferred}
    for source in dict.fromkeys(edge.source for edge in graph.edges):
        for fork in _forks(graph, source):
            walker = _Walker(graph, source, deferred)
            meetings = walker.candidates(fork)
            ways = walker.ways(fork) if meetings else {}
            for meeting in meetings:
                pairs = islice(_pairs(ways.get(meeting, [])), _MOST_PAIRS)
                yield from islice(filter(None, (walker.meeting(*pair, meeting) for pair in pairs)), 1)


def _forks(graph: Graph, source: str) -> Iterator[list[Edge]]:
    """Each set of edges that are taken together. A decision beside a fixed edge is another rule's fault."""
    edges = [edge for edge in graph.edges_from(source) if edge.target not in (None, END)]
    fixed = [edge for edge in edges if edge.kind is EdgeKind.STATIC]
    batches = grouped((edge.batch, edge) for edge in edges if edge.batch and edge.kind is not EdgeKind.JOIN)
    yield from (fork for fork in (fixed, *batches.values()) if len({edge.target for edge in fork}) > 1)


def _pairs(ways: list[tuple[int, Edge]]) -> Iterator[tuple[Edge, Edge]]:
    """The pairs of branches that lead to a node, with those of unlike lengths first."""
    by_length = grouped(ways).values()
    ordered = [edges[0] for edges in by_length] + [each for edges in by_length for each in edges[1:]]
    return (pair for pair in combinations(ordered, 2) if _fire_together(*pair))


class _Walker:
    """Follows the branches of one fork, until they come back to it."""

    def __init__(self, graph: Graph, fork: str, deferred: Set[str]) -> None:
        self._graph = graph
        self._fork = fork
        self._deferred = deferred
        self._depths = {fork: 0}
        self._last_sources: dict[tuple[str | None, str], str] = {}

    def candidates(self, fork: list[Edge]) -> list[str]:
        """The nodes that some two edges may start in different supersteps."""
        times: dict[str, set[tuple[str, int]]] = {}
        edges, followed = fork, set[frozenset[Edge]]()
        for steps in range(1, _LONGEST):
            for edge in edges:
                self._depths.setdefault(edge.target or END, steps)
                if _starts(edge):
                    times.setdefault(edge.target or END, set()).add((edge.source, steps))
            names = dict.fromkeys(edge.target or END for edge in edges)
            edges = [edge for name in names for edge in self._leaving(name)]
            if frozenset(edges) in followed:
                break
            followed.add(frozenset(edges))
        return [
            name
            for name, seen in times.items()
            if all(len(set(column)) > 1 for column in zip(*seen, strict=True))
            and name not in (END, self._fork, *self._deferred)
        ]

    def ways(self, fork: list[Edge]) -> dict[str, list[tuple[int, Edge]]]:
        """For each node, the branches that lead to it, each after its length."""
        return grouped(
            (name, (steps, edge)) for edge in fork for name, steps in self._region(edge, "").items()
        )

    def meeting(self, one: Edge, other: Edge, meeting: str) -> UnevenMeeting | None:
        """Looks at two branches, on the nodes that only one of them can reach."""
        regions = [self._region(edge, meeting).keys() - {meeting} for edge in (one, other)]
        # A way round by a loop is no branch.
        later = self._onward(meeting, "") if meeting in (one.target, other.target) else {}
        first = self._branch(one, regions[0] - regions[1] - later.keys(), meeting)
        second = self._branch(other, regions[1] - regions[0] - later.keys(), meeting)
        # Two decisions may be tied, so that only one branch gets there, or both skip the same steps.
        is_free = first.is_fixed or second.is_fixed or first.has_loop or second.has_loop
        if not (is_free and (first.is_bound or second.is_bound)):
            return None
        for arrivals in ((a, b) for a in first.arrivals for b in second.arrivals):
            early, late = sorted(arrivals, key=lambda each: each.steps)
            if early.steps < late.steps and not exclusive(early.edge.when, late.edge.when):
                return UnevenMeeting(
                    early, late, first.is_fixed and second.is_fixed and together(one.when, other.when)
                )
        return None

    def _branch(self, start: Edge, own: Set[str], meeting: str) -> _Branch:
        arrivals, edges = [], [start]
        for steps in range(1, min(2 * len(own) + 2, _LONGEST)):
            arrivals += [Arrival(edge, steps) for edge in edges if edge.target == meeting and _starts(edge)]
            names = dict.fromkeys(edge.target or END for edge in edges if edge.target in own)
            edges = [
                edge
                for name in names
                for edge in self._leaving(name)
                if _fire_together(edge, start, any_way=True)
            ]
        leaving = [edge for name in own for edge in self._graph.edges_from(name)]
        choices = [edge for edge in leaving if edge.kind is EdgeKind.CHOICE]
        is_bound = all(edge.target in own or edge.target == meeting for edge in choices)
        has_loop = any(
            edge.source in self._onward(edge.target or END, meeting) for edge in choices if edge.target in own
        )
        return _Branch(arrivals, not choices, is_bound, has_loop)

    def _region(self, start: Edge, stop: str) -> dict[str, int]:
        return self._onward(start.target or END, stop)

    def _onward(self, name: str, stop: str) -> dict[str, int]:
        def targets(source: str) -> list[str]:
            is_near = source != stop and source in self._depths
            return [edge.target for edge in self._leaving(source) if edge.target] if is_near else []

        return reach([name], targets)

    def _leaving(self, name: str) -> list[Edge]:
        if name == self._fork or name in self._deferred:
            return []
        return [edge for edge in self._graph.edges_from(name) if edge.target and not self._is_early(edge)]

    def _is_early(self, edge: Edge) -> bool:
        """Whether it is part of a join that waits for some later node."""
        if edge.kind is not EdgeKind.JOIN:
            return False
        key = edge.target, edge.batch
        if key not in self._last_sources:
            others = [each.source for each in self._graph.edges_into(edge.target) if each.batch == edge.batch]
            if not all(name in self._depths for name in others):
                return True
            self._last_sources[key] = max(others, key=self._depths.__getitem__)
        return edge.source != self._last_sources[key]


def _starts(edge: Edge) -> bool:
    """A send makes a task of its own on purpose."""
    return edge.kind is not EdgeKind.SEND


def _fire_together(one: Edge, other: Edge, *, any_way: bool = False) -> bool:
    if any_way or one.batch:
        return not exclusive(one.when, other.when)
    return together(one.when, other.when)
