"""Searches any directed graph, given a function that lists a vertex's neighbours."""

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

Vertex = TypeVar("Vertex", bound=Hashable)
Item = TypeVar("Item")


def grouped(pairs: Iterable[tuple[Vertex, Item]]) -> dict[Vertex, list[Item]]:
    """Collects the items of each key, in order."""
    groups: dict[Vertex, list[Item]] = {}
    for key, item in pairs:
        groups.setdefault(key, []).append(item)
    return groups


def reach(starts: Iterable[Vertex], neighbours: Callable[[Vertex], Iterable[Vertex]]) -> dict[Vertex, int]:
    """Maps the starts and all that they lead to, nearest first, to their distance from a start."""
    distances = dict.fromkeys(starts, 0)
    pending = list(distances)
    for vertex in pending:
        for neighbour in neighbours(vertex):
            if neighbour not in distances:
                distances[neighbour] = distances[vertex] + 1
                pending.append(neighbour)
    return distances
