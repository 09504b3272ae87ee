"""Builds the notes by which a finding points at other places."""

from bisect import bisect_right
from collections.abc import Hashable, Iterable
from itertools import islice

from statepin.model.finding import Related
from statepin.model.graph import END, START, Graph, Node, Step
from statepin.model.location import Location
from statepin.model.schema import Field

_MOST_OF_A_KIND = 3


def note_at(location: Location | None, message: str) -> list[Related]:
    """Points at a place, or at nothing if it isn't in the project's source."""
    return [Related(location, message)] if location else []


def declaration(field: Field) -> list[Related]:
    """Points at a field's declaration, unless the framework declares it."""
    with_reducer = f" with {field.reducer.name}" if field.reducer else ""
    return note_at(field.location, f"{field.owner} declares `{field.name}`{with_reducer}")


def writers(graph: Graph, key: str) -> list[Related]:
    """Points at every write to a key."""
    return [Related(write.location, f"{node.name} writes `{key}`") for node, write in graph.writes_to(key)]


def readers(graph: Graph, key: str, *, guarded_too: bool = False) -> list[Related]:
    """Points at the first few places that count on a key's value, or that look at it at all."""
    reads = ((who, read) for who, read in graph.reads_of(key) if guarded_too or not read.guarded)
    return first_few(Related(read.location, f"{who} reads `{key}`") for who, read in reads)


def first_few(notes: Iterable[Related]) -> list[Related]:
    """Keeps as many notes of one kind as a reader wants to see."""
    return list(islice(notes, _MOST_OF_A_KIND))


def function_of(step: Step) -> Hashable:
    """Returns what is the same for one function, in however many graphs and under whatever names."""
    return step.behaviour.exits[:1] or (step.location.path, step.name)


def way_out(node: Node, place: Location) -> list[Related]:
    """Points at the `return` that a place in a node leads to, if that is plain and on another line."""
    exits = node.behaviour.exits
    if len(exits) > 1:
        # They are in source order, so only the last two that start by the place's line can be around it.
        started = bisect_right(exits, _line(place), key=_line)
        exits = tuple(each for each in exits[max(started - 2, 0) : started] if is_within(place, each))
    return elsewhere(place, [Related(exits[0], f"{node.name} returns here")] if len(exits) == 1 else [])


def elsewhere(place: Location, notes: Iterable[Related]) -> list[Related]:
    """Keeps one note for each line, and none for the line that the reader is looking at already."""
    by_line: dict[tuple[str, int, int], Related] = {}
    for note in notes:
        by_line.setdefault(_line(note.location), note)
    by_line.pop(_line(place), None)
    return list(by_line.values())


def _line(place: Location) -> tuple[str, int, int]:
    return place.path, place.cell, place.line


def is_within(place: Location, span: Location) -> bool:
    """Tells whether a place starts on one of a span's lines."""
    return _line(span) <= _line(place) <= (span.path, span.cell, span.end_line)


def named(node: str | None) -> str:
    """Spells a node's name for a message."""
    return {START: "START", END: "END"}.get(node or "", f'"{node}"')
