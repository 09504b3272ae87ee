"""Lists how older releases of LangGraph differ from the newest, and applies that to a graph."""

from collections.abc import Mapping
from dataclasses import replace

from statepin.model.framework import Release
from statepin.model.graph import Graph
from statepin.model.schema import Field, InactiveReducer, Inactivity

NEWEST = "1.3.6"
_OLDEST_TESTED = (0, 6)
_SEES_INSIDE_QUALIFIERS = (0, 6, 7)
_CHECKPOINT_KEEPS_RAW_DATA = (4, 3, 0)
"""Before this release of langgraph-checkpoint, a dataclass or an enum that can't be rebuilt loads as None."""
_ALLOWS_CHECKPOINT_4 = (1, 0, 6)


def as_of(graph: Graph, releases: Mapping[str, Release], *, with_fields: bool) -> Graph:
    """Returns a graph as it behaves on some releases. Its fields are changed only on request."""
    release = releases.get("langgraph", Release(NEWEST, ""))
    framework = graph.framework._replace(
        release=release._replace(tested=not _is_before(release, _OLDEST_TESTED))
    )
    checkpoint = releases.get("langgraph-checkpoint")
    if (
        _is_before(checkpoint, _CHECKPOINT_KEEPS_RAW_DATA)
        if checkpoint
        else _is_before(release, _ALLOWS_CHECKPOINT_4)
    ):
        framework = framework._replace(resume=framework.resume._replace(loses_unbuilt_objects=True))
    fields = graph.fields
    if with_fields and _is_before(release, _SEES_INSIDE_QUALIFIERS):
        fields = tuple(map(_without_qualified_reducer, fields))
    return replace(graph, framework=framework, fields=fields)


def _is_before(release: Release, version: tuple[int, ...]) -> bool:
    """A short version, such as 0.6, stands for the newest release of its series."""
    parts = tuple(map(int, release.version.split(".")))
    return parts < version[: len(parts)]


def _without_qualified_reducer(field: Field) -> Field:
    if field.reducer is None or not field.reducer.in_qualifier:
        return field
    return field._replace(
        reducer=None, inactive_reducer=InactiveReducer(field.reducer, Inactivity.OLD_RELEASE)
    )
