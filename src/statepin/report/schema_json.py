"""Turns graphs into the plain data that `show` prints as JSON, and draws its other formats from."""

from typing import Any, TypeAlias

from statepin.model.graph import Graph
from statepin.model.location import Location
from statepin.model.schema import Field
from statepin.model.unchecked import Unresolved
from statepin.report.outcome import Display, Place

Data: TypeAlias = dict[str, Any]


def place(location: Location, display: Display) -> Place:
    """Returns the start of a location, with its path as it is printed."""
    return Place(
        path=display(location.path), cell=location.cell or None, line=location.line, column=location.column
    )


def describe_graph(graph: Graph, display: Display) -> Data:
    """Returns a graph's schema, nodes and edges as plain data."""
    edges = dict.fromkeys((edge.source, edge.target, edge.kind.value) for edge in graph.edges or graph.loop)
    writes: dict[str, set[str]] = {}
    for node in graph.nodes:
        writes.setdefault(node.name, set()).update(graph.written_by(node))
    return {
        **place(graph.location, display),
        "name": graph.name,
        "framework": graph.framework.name,
        "release": graph.framework.release and graph.framework.release._asdict(),
        "state": graph.state.name,
        "state_kind": graph.state.kind.value,
        "schema_version": graph.version or None,
        "input": graph.input.name if graph.input else None,
        "output": graph.output.name if graph.output else None,
        "subgraph": not graph.outermost,
        "fragment": graph.fragment,
        "all_fields_known": graph.all_keys_known,
        "all_nodes_known": graph.all_nodes_known,
        "fields": [_field(field, graph) for field in graph.fields],
        "migrations": [{"from": each.source, "to": each.target} for each in graph.migrations],
        "checkpointers": list(dict.fromkeys(checkpointer.name for checkpointer in graph.checkpointers)),
        "nodes": [
            {"name": name, "writes": sorted(keys), "pauses": _pauses(graph, name)}
            for name, keys in writes.items()
        ],
        "tools": [
            {"name": tool.name or None, "writes": sorted({write.key for write in tool.behaviour.writes})}
            for tool in graph.tools
        ],
        "edges": [{"source": source, "target": target, "kind": kind} for source, target, kind in edges],
    }


def describe_unresolved(site: Unresolved, display: Display) -> Data:
    """Returns the position of some code that couldn't be followed, why, and what would help."""
    return {
        **place(site.location, display),
        "kind": site.kind.value,
        "reason": site.reason,
        "help": site.advice,
    }


def _pauses(graph: Graph, name: str) -> list[str]:
    places = {
        "before": not graph.pauses_before.isdisjoint((name, "*")),
        "inside": any(map(graph.pauses_inside, graph.nodes_named(name))),
        "after": not graph.pauses_after.isdisjoint((name, "*")),
    }
    return [place for place, pauses in places.items() if pauses]


def _field(field: Field, graph: Graph) -> Data:
    return {
        "name": field.name,
        "type": str(field.type),
        "reducer": field.reducer.name if field.reducer else None,
        "required": field.required,
        "default": field.default.text if field.default else None,
        "storage": field.storage.value,
        "readers": graph.readers(field.name),
        "writers": graph.writers(field.name),
    }
