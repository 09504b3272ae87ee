"""Finds fields that nothing reads and that are not output."""

from collections.abc import Iterator

from statepin.model.finding import Finding, Severity
from statepin.model.graph import Graph
from statepin.model.project import Model
from statepin.model.schema import Field, Storage
from statepin.rules.notes import writers
from statepin.rules.rule import Rule


def check(model: Model) -> Iterator[Finding]:
    """Reports each field that none of the graphs which share it can be using."""
    fields = [(graph, field) for graph in model.graphs for field in graph.fields]
    # One class may serve several graphs, each of which uses a part of it.
    used = {field.location for graph, field in fields if _may_be_used(graph, field)}
    for graph, field in fields:
        if field.location and field.location not in used:
            message = f"no node or edge reads `{field.name}`, and it is not output"
            advice = "delete the field, or make it part of the output"
            related = tuple(writers(graph, field.name))
            yield Finding(RULE.name, Severity.WARNING, field.location, message, advice, related)


def _may_be_used(graph: Graph, field: Field) -> bool:
    if graph.prebuilt or graph.fragment or not graph.all_nodes_known or field.storage is Storage.MANAGED:
        return True
    if graph.readers(field.name) or any(step.behaviour.reads_unknown for step in graph.steps):
        return True
    if any(field.name in edge.forwards for edge in graph.edges):
        return True
    if graph.output is not None and graph.output.key != graph.state.key:
        return graph.output.field(field.name) is not None
    # With no output schema, whatever a node writes to the state is a result.
    written = graph.writers(field.name) or graph.writes_unknown
    return bool(written) and graph.state.field(field.name) is not None


RULE = Rule("unused-field", check, on_by_default=False)
