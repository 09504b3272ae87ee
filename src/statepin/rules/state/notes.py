"""The other places that a finding points at."""

from collections.abc import Iterable

from statepin.model.finding import Related
from statepin.model.graph import Graph, Node, Router
from statepin.model.location import Location
from statepin.model.schema import Field

_MOST_READERS = 3


def declaration(field: Field) -> list[Related]:
    """The note that points at a field, unless the framework declares it."""
    with_reducer = f" with {field.reducer.name}" if field.reducer else ""
    note = f"{field.owner} declares `{field.name}`{with_reducer}"
    return [Related(field.location, note)] if field.location else []


def writers(graph: Graph, key: str) -> list[Related]:
    return [Related(write.location, f"{node.name} writes `{key}`") for node, write in graph.writes_to(key)]


def readers(graph: Graph, key: str) -> list[Related]:
    """The first few places that count on a key's value."""
    notes = [
        Related(read.location, f"{step.name} reads `{key}`")
        for step in steps_of(graph)
        for read in step.behaviour.reads
        if read.key == key and not read.guarded
    ]
    return notes[:_MOST_READERS]


def steps_of(graph: Graph) -> tuple[Node | Router, ...]:
    return (*graph.nodes, *graph.routers)


def way_out(node: Node, place: Location) -> list[Related]:
    """The `return` that something a node does leads to, if that is plain and on another line."""
    exits = node.behaviour.exits
    around = [each for each in exits if _is_within(place, each)] or exits
    return elsewhere(place, [Related(around[0], f"{node.name} returns here")] if len(around) == 1 else [])


def elsewhere(place: Location, notes: Iterable[Related]) -> list[Related]:
    """One note for each line, leaving out the line that the reader is looking at already."""
    by_line: dict[tuple[str, int, int], Related] = {}
    for note in notes:
        by_line.setdefault(_line(note.location), note)
    by_line.pop(_line(place), None)
    return list(by_line.values())


def _line(place: Location) -> tuple[str, int, int]:
    return place.path, place.cell, place.line


def _is_within(place: Location, span: Location) -> bool:
    return _line(span) <= _line(place) <= (span.path, span.cell, span.end_line)
