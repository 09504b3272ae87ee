"""Finds the tasks of a graph that may run in the same superstep.

A wide fork has too many pairs of tasks to list, so its branches are followed together for as long as they
stay apart, and pair by pair only where they cross.
"""

from collections.abc import Hashable, Iterator, Sequence
from itertools import combinations, product
from typing import NamedTuple, TypeAlias

from statepin.model.graph import END, Edge, EdgeKind, Graph
from statepin.model.location import exclusive, together
from statepin.model.traversal import grouped


class BranchTask(NamedTuple):
    """One run of a node, given by the edge that starts it."""

    edge: Edge
    chosen: bool
    """Whether it takes a decision that the other branches don't share."""


Superstep: TypeAlias = Sequence[Sequence[BranchTask]]
"""What each of some parallel branches may run. Two tasks of different branches may run together, unless both
are chosen: two decisions may be tied in ways that can't be seen."""


def supersteps(graph: Graph) -> Iterator[Superstep]:
    """Yields supersteps that between them hold every pair of tasks that may run together."""
    sources = dict.fromkeys(edge.source for edge in graph.edges)
    pending = [fork for source in sources for fork in _forks(_leaving(graph, source))]
    seen: set[Hashable] = set()
    started: set[Hashable] = set()
    for candidate in pending:
        for step in _possible(candidate, graph):
            mark = tuple(frozenset(map(_work, branch)) for branch in step)
            if mark in seen:
                continue
            seen.add(mark)
            # Loops of different lengths line up in exponentially many ways, but have few pairs.
            if sum(map(len, step)) > 2 and all(branch <= started for branch in mark):
                pending += _pairs(step)
                continue
            started.update(*mark)
            yield step
            pending += _following(step, graph)


def _leaving(graph: Graph, name: str | None) -> list[Edge]:
    return [edge for edge in graph.edges_from(name or "") if edge.target not in (None, END)]


def _is_decided(edge: Edge) -> bool:
    return edge.kind in (EdgeKind.CHOICE, EdgeKind.SEND)


def _work(task: BranchTask) -> Hashable:
    """Is equal for tasks that do the same."""
    return task.edge.target, task.edge.kind is EdgeKind.SEND, task.edge.forwards, task.chosen


def _forks(edges: list[Edge]) -> Iterator[Superstep]:
    yield from ([[BranchTask(edge, False)]] * 2 for edge in edges if edge.repeated)
    for batch in grouped((edge.batch, edge) for edge in edges if edge.batch).values():
        yield [[BranchTask(edge, False)] for edge in batch]
    for when in dict.fromkeys(edge.when for edge in edges if not _is_decided(edge)):
        # Each edge that is sure to be taken is a branch, and those that may be taken as well make one more.
        branches = grouped(
            (
                edge if edge.when == when and not _is_decided(edge) else None,
                BranchTask(edge, _is_decided(edge)),
            )
            for edge in edges
            if together(edge.when, when)
        )
        yield list(branches.values())


def _following(step: Superstep, graph: Graph) -> Iterator[Superstep]:
    yield [
        [
            BranchTask(edge, task.chosen or _is_decided(edge))
            for task in branch
            for edge in _leaving(graph, task.edge.target)
        ]
        for branch in step
    ]
    one, other = step[0][0], step[1][0]
    if one.edge.target == other.edge.target:
        # Two tasks of one node may well decide alike.
        for edge in _leaving(graph, one.edge.target):
            yield [[BranchTask(edge, one.chosen)], [BranchTask(edge, other.chosen)]]


def _possible(step: Superstep, graph: Graph) -> Iterator[Superstep]:
    """Leaves out the tasks that wait, merge into one, or rule each other out."""
    # A join's target runs only beside others that wait for the same nodes.
    by_join = grouped(
        (task.edge.batch if task.edge.kind is EdgeKind.JOIN else None, (number, task))
        for number, branch in enumerate(step)
        for task in branch
        if not _is_deferred(task.edge, graph)
    )
    for tasks in by_join.values():
        branches = _without_repeats(list(grouped(tasks).values()))
        if len(branches) > 1 and not all(task.chosen for _, task in tasks):
            yield from _pairs(branches) if _cross(branches) else [branches]


def _is_deferred(edge: Edge, graph: Graph) -> bool:
    nodes = graph.nodes_named(edge.target or "")
    return edge.kind is not EdgeKind.SEND and any(node.deferred for node in nodes)


def _without_repeats(step: Superstep) -> Superstep:
    """Drops repeated tasks from each branch, and the branches that add no pair to those of their like."""
    kinds = [grouped(((_work(task), task.edge.when), task) for task in branch) for branch in step]
    alike = grouped((frozenset(kind), number) for number, kind in enumerate(kinds))
    kept = []
    for kind, (first, *others) in alike.items():
        merges = len(kind) == 1 and step[first][0].edge.kind is not EdgeKind.SEND
        kept += [first] if merges else [first, *others[:1]]
    return [[tasks[0] for tasks in kinds[number].values()] for number in sorted(kept)]


def _cross(step: Superstep) -> bool:
    """Tells whether two branches may reach one node, or take different arms of one test."""
    edges = [(number, task.edge) for number, branch in enumerate(step) for task in branch]
    targets = grouped((edge.target, number) for number, edge in edges)
    tests = grouped((test, (number, arm)) for number, edge in edges for test, arm in edge.when)
    return any(len({*numbers}) > 1 for numbers in targets.values()) or any(
        len({number for number, _ in taken}) > 1 and len({arm for _, arm in taken}) > 1
        for taken in tests.values()
    )


def _pairs(step: Superstep) -> Iterator[Superstep]:
    for branches in combinations(step, 2):
        for one, other in product(*branches):
            sent = EdgeKind.SEND in (one.edge.kind, other.edge.kind)
            merged = one.edge.target == other.edge.target and not sent
            if not (merged or (one.chosen and other.chosen) or exclusive(one.edge.when, other.edge.when)):
                yield [[one], [other]]
