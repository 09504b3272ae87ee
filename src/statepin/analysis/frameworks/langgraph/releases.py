"""Lists how older releases of LangGraph differ from the newest, and applies that to a graph."""

from collections.abc import Mapping
from dataclasses import replace

from statepin.analysis.frameworks.langgraph.description import FRAMEWORK
from statepin.model.framework import Framework, Release
from statepin.model.graph import Graph
from statepin.model.saving import Holder, Loss, LossKind, Saving, Shape
from statepin.model.schema import Field, InactiveReducer, Inactivity
from statepin.model.uses import Connection

NEWEST = "1.3.6"
_OLDEST_TESTED = (0, 6)
_SAVERS_NEED_ENTERING = (0, 2)
_LEAVES_OUT_UNSET_KEYS = (0, 2, 15)
_HAS_OVERWRITE = (1, 0, 2)
_SEES_INSIDE_QUALIFIERS = (0, 6, 7)
_CHECKPOINT_KEEPS_RAW_DATA = (4, 3, 0)
"""Before this release of langgraph-checkpoint, a dataclass or an enum that can't be rebuilt loads as None."""
_ALLOWS_CHECKPOINT_4 = (1, 0, 6)
_UNBUILT = (Shape.SET_OF_TUPLES, Shape.TUPLE_ENUM, Shape.PARTIAL_DATACLASS)
_LOADED_AS_NONE = (
    *(Loss(shape, LossKind.UNLOADABLE, holders=(Holder.STATE,)) for shape in _UNBUILT),
    *(Loss(shape, LossKind.CHANGED, "as None", (Holder.BARE,)) for shape in _UNBUILT),
    Loss(Shape.SET_OF_TUPLES, LossKind.CHANGED, "as None", (Holder.MODEL,)),
)


def as_of(graph: Graph, releases: Mapping[str, Release], *, with_fields: bool) -> Graph:
    """Returns a graph as it behaves on some releases. Its fields are changed only on request."""
    framework, fields = framework_as_of(releases), graph.fields
    if with_fields and framework.release and _is_before(framework.release, _SEES_INSIDE_QUALIFIERS):
        fields = tuple(map(_without_qualified_reducer, fields))
    if framework.release and _is_before(framework.release, _SAVERS_NEED_ENTERING):
        savers = tuple(each._replace(connection=Connection()) for each in graph.checkpointers)
        graph = replace(graph, checkpointers=savers)
    return replace(graph, framework=framework, fields=fields)


def framework_as_of(releases: Mapping[str, Release]) -> Framework:
    """Returns the description of LangGraph for some releases of its distributions."""
    release, checkpoint = releases.get("langgraph", Release(NEWEST, "")), releases.get("langgraph-checkpoint")
    framework = FRAMEWORK._replace(release=release._replace(tested=not _is_before(release, _OLDEST_TESTED)))
    if _is_before(release, _HAS_OVERWRITE):
        framework = framework._replace(updating=framework.updating._replace(overwrite_class=""))
    if _is_before(release, _LEAVES_OUT_UNSET_KEYS):
        framework = framework._replace(updating=framework.updating._replace(gives_unset_keys=True))
    deciding = (checkpoint, _CHECKPOINT_KEEPS_RAW_DATA) if checkpoint else (release, _ALLOWS_CHECKPOINT_4)
    if _is_before(*deciding):
        losses = tuple((serializer, _LOADED_AS_NONE + rows) for serializer, rows in framework.saving.losses)
        resume = framework.resume._replace(loses_unbuilt_objects=True)
        return framework._replace(saving=Saving(losses), resume=resume)
    return framework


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
