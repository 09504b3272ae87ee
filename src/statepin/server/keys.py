"""Finds where a graph's keys stand in the source, and describes each for a hover."""

from collections.abc import Iterator

from statepin.model.graph import Graph
from statepin.model.location import Location
from statepin.model.schema import Field


def key_places(graph: Graph) -> Iterator[tuple[Location, Field]]:
    """Yields each place that declares, reads, writes or passes a declared key."""
    places = [(each.name, each.location) for schema in graph.schemas for each in schema.fields]
    places += [key for call in graph.invocations for key in call.keys]
    places += [(read.key, read.location) for read, _ in graph.result_reads]
    for behaviour in (step.behaviour for step in graph.steps):
        places += [(each.key, each.location) for each in behaviour.reads]
        places += [(each.key, each.location) for each in behaviour.mutations]
        places += [(each.key, each.key_location) for each in behaviour.writes if not each.to_parent]
    for key, location in places:
        if location and (field := graph.field(key)):
            yield location, field


def describe_key(graph: Graph, field: Field) -> str:
    """Returns a key's type, reducer, writers and readers, a line for each."""
    lines = (
        f"{field.name}: {field.type}",
        f"graph: {graph.name}, with the state {graph.state.name}",
        f"reducer: {field.reducer.name if field.reducer else 'none'}",
        f"written by: {', '.join(graph.writers(field.name)) or 'no node that was seen'}",
        f"read by: {', '.join(graph.readers(field.name)) or 'no node that was seen'}",
    )
    return "\n".join(lines)
