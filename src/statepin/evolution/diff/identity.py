"""Tells which of today's graphs each stored graph has become."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from statepin.evolution.lock.capture import place_of
from statepin.evolution.lock.snapshot import Snapshot, StoredGraph
from statepin.model.graph import Graph
from statepin.model.location import Location
from statepin.model.project import Model
from statepin.model.unchecked import Unresolved

_NAMELESS = "<module>"
_ENOUGH = 0.55
"""More than half of the fields and nodes in common, or fewer and some of the names."""


@dataclass(frozen=True)
class HiddenGraph:
    """A stored graph that seems to be there still, but can't be followed."""

    old: StoredGraph
    location: Location
    reason: str


@dataclass(frozen=True)
class Matching:
    """The stored graphs, sorted into those that were found again, hidden or deleted."""

    pairs: tuple[tuple[StoredGraph, Graph], ...]
    hidden: tuple[HiddenGraph, ...]
    deleted: tuple[StoredGraph, ...]


class _Traits(NamedTuple):
    framework: str
    path: str
    name: str
    state: str
    parts: frozenset[tuple[str, str]]
    """Its fields and nodes."""
    types: frozenset[tuple[str, str]]
    """Its fields with their types, which decide between graphs that are otherwise alike."""
    words: frozenset[str]
    """The folders and the file of its path."""


def match_graphs(snapshot: Snapshot, model: Model) -> Matching:
    """Pairs stored graphs with today's, by their place first and then by their fields and nodes."""
    matcher = _Matcher(snapshot, model)
    matcher.pair_nameless()
    matcher.pair_in_place()
    matcher.hide(lambda old, site: place_of(site) == old.place)
    matcher.pair_moved()
    matcher.hide(lambda old, site: site.location.path == old.path)
    matcher.hide(lambda old, site: site.name == old.name)
    matcher.hide(lambda old, site: _file(site.location.path) == _file(old.path))
    problems = {problem.path: problem for problem in model.problems}
    deleted = []
    for old in matcher.old.values():
        if problem := next((problems[path] for path in _with_folders(old.path) if path in problems), None):
            line = max(problem.line, 1)
            matcher.hidden.append(
                HiddenGraph(old, Location(old.path, problem.cell, line, 1, line, 1), problem.message)
            )
        else:
            deleted.append(old)
    pairs = sorted(matcher.pairs, key=lambda pair: pair[0].id)
    return Matching(tuple(pairs), tuple(matcher.hidden), tuple(deleted))


class _Matcher:
    def __init__(self, snapshot: Snapshot, model: Model) -> None:
        self.old = {graph.id: graph for graph in snapshot.graphs}
        self.new = {graph.key: graph for graph in model.graphs}
        self.pairs: list[tuple[StoredGraph, Graph]] = []
        self.hidden: list[HiddenGraph] = []
        self._sites = _newly_hidden(snapshot, model)
        # Every agent has the fields that its framework declares, so they tell no two apart.
        self._common = {field.name for graph in model.graphs for field in graph.fields if not field.location}

    def pair_nameless(self) -> None:
        """Where a script binds one name to several graphs, which of them has it depends on their order."""
        paths = {old.path for old in self.old.values() if old.name == _NAMELESS}
        paths |= {new.location.path for new in self.new.values() if new.name == _NAMELESS}
        for path in sorted(paths):
            olds = [old for old in self.old.values() if old.path == path]
            self._pair_alike(olds, [new for new in self.new.values() if new.location.path == path])

    def pair_in_place(self) -> None:
        places: dict[tuple[str, str], tuple[list[StoredGraph], list[Graph]]] = {}
        for old in self.old.values():
            places.setdefault((old.place, old.framework), ([], []))[0].append(old)
        for new in self.new.values():
            places.setdefault((place_of(new), new.framework.name), ([], []))[1].append(new)
        for olds, news in places.values():
            if len(olds) == len(news) == 1 and news[0].saved:
                self._pair(olds[0].id, news[0].key)
            elif olds and news:
                self._pair_alike(olds, news)

    def pair_moved(self) -> None:
        self._pair_alike(list(self.old.values()), [graph for graph in self.new.values() if graph.saved])

    def hide(self, test: Callable[[StoredGraph, Unresolved], bool]) -> None:
        for old in list(self.old.values()):
            if site := next((site for site in self._sites if test(old, site)), None):
                self.hidden.append(HiddenGraph(self.old.pop(old.id), site.location, site.reason))

    def _pair(self, old: str, new: str) -> None:
        self.pairs.append((self.old.pop(old), self.new.pop(new)))

    def _pair_alike(self, olds: Sequence[StoredGraph], news: Sequence[Graph]) -> None:
        if not olds:
            return
        # Full ties go by the order in the source, in which "#10" comes after "#2".
        olds = sorted(olds, key=lambda graph: (graph.place, len(graph.id), graph.id))
        news = sorted(news, key=lambda graph: (not graph.saved, graph.location))
        before, after = [self._traits(old) for old in olds], [self._traits(new) for new in news]
        counts = Counter(word for traits in (*before, *after) for word in traits.words)
        scored = [
            (-likeness - _nearness(old, new, counts), len(old.types ^ new.types), one, other)
            for one, old in enumerate(before)
            for other, new in enumerate(after)
            if (likeness := _likeness(old, new)) >= _ENOUGH
        ]
        for *_, one, other in sorted(scored):
            if olds[one].id in self.old and news[other].key in self.new:
                self._pair(olds[one].id, news[other].key)

    def _traits(self, graph: StoredGraph | Graph) -> _Traits:
        if isinstance(graph, Graph):
            framework, path, state = graph.framework.name, graph.location.path, graph.state.name
            fields = {field.name: str(field.type) for field in graph.fields}
            nodes = [node.name for node in graph.lasting_nodes]
        else:
            framework, path, state = graph.framework, graph.path, graph.state.title
            fields = {field.name: str(field.type) for field in graph.state.fields}
            nodes = [node.name for node in graph.nodes]
        parts = {("field", name) for name in fields.keys() - self._common} | {
            ("node", name) for name in nodes
        }
        return _Traits(
            framework,
            path,
            graph.name,
            state,
            frozenset(parts),
            frozenset(fields.items()),
            frozenset(path.split("/")),
        )


def _likeness(old: _Traits, new: _Traits) -> float:
    shared = len(old.parts & new.parts)
    if old.framework != new.framework or (not shared and (old.parts or new.parts)):
        return 0
    overlap = shared / (len(old.parts) + len(new.parts) - shared) if shared else 0.3
    hints = (
        (0.3 if old.path == new.path else 0.1, _file(old.path) == _file(new.path)),
        (0.2, old.state == new.state),
        (0.1, old.name == new.name),
    )
    return sum((weight for weight, holds in hints if holds), overlap)


def _nearness(old: _Traits, new: _Traits, counts: Counter[str]) -> float:
    """Among many copies of one script, a folder's name that few paths have says more than their contents."""
    return 3 * max((1 / counts[word] for word in old.words & new.words), default=0)


def _newly_hidden(snapshot: Snapshot, model: Model) -> list[Unresolved]:
    sites = [site for site in model.unresolved if site.hides_graph]
    new = Counter(map(place_of, sites)) - Counter(snapshot.unresolved)
    return [site for site in sites if place_of(site) in new]


def _file(path: str) -> str:
    return path.rpartition("/")[2]


def _with_folders(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[:count]) for count in range(len(parts), -1, -1)]
