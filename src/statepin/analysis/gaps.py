"""Gathers the parts of a merged graph that no path through the code could follow."""

from collections.abc import Iterator

from statepin.model.graph import Graph
from statepin.model.unchecked import Gap, Unresolved


def gaps_in(graph: Graph) -> Iterator[Unresolved]:
    """Yields the unknown base classes, updates, tools and inputs of a graph."""
    in_steps = (gap for step in graph.steps for gap in step.behaviour.gaps)
    for gap in (*_unknown_bases(graph), *in_steps, *_unknown_inputs(graph)):
        yield gap._replace(graph=graph.location)


def _unknown_bases(graph: Graph) -> Iterator[Unresolved]:
    for schema in graph.schemas:
        for base in schema.unknown_bases:
            package = base.partition(".")[0] if base in schema.foreign_bases else ""
            cause = "is defined outside the project" if package else "can't be followed"
            reason = f"{schema.name} may have more fields: its base {base} {cause}"
            yield Unresolved(schema.location or graph.location, reason, Gap.SCHEMA, package=package)


def _unknown_inputs(graph: Graph) -> Iterator[Unresolved]:
    known = {each.location for each in graph.invocations if not each.unknown}
    for each in graph.invocations:
        if each.location not in known:
            yield Unresolved(each.location, f"the input isn't known: {each.unknown}", Gap.INPUT)
