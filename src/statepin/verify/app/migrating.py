"""A dry run on OpenArmature or statepin_runtime: the real migrations, then the real validation."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from typing import Any

from pydantic import BaseModel

from statepin.model.graph import END, START, EdgeKind, Graph
from statepin.stores.records import Frame, Thread
from statepin.verify.app.base import App, refusals, sketched
from statepin.verify.judge import inside
from statepin.verify.verdict import MISSING_MIGRATION, Cause, Effect
from statepin.verify.versions import version_gap
from statepin_runtime.checkpoint.codec import decode, fields_of
from statepin_runtime.graph import State


class _Refused(Exception):
    """The record can't be brought up to date."""


class MigratingApp(App):
    def dry_run(self, thread: Thread) -> list[Cause]:
        causes: list[Cause] = []
        for frame in thread.frames:
            graph = self.compiled
            for name in frame.path:
                graph = graph and getattr(graph.nodes.get(name), "compiled", None)
            if graph is not None and not causes:
                causes += [inside(frame, cause) for cause in self._load(graph, frame)]
        return causes

    def _load(self, graph: Any, frame: Frame) -> Iterator[Cause]:
        shared = self.framework.resume.migrates_subgraphs
        try:
            state = _migrated(self.compiled if shared else graph, frame)
        except _Refused as refusal:
            yield Cause(MISSING_MIGRATION, Effect.FAILS, str(refusal))
            return
        cls = graph.state_cls
        try:
            if not issubclass(cls, State):
                cls.model_validate(state)
            elif isinstance(state, BaseModel):
                cls.model_validate(fields_of(state), by_name=True)
            else:
                decode(cls, state)
        except Exception as error:
            after = "" if state is frame.values else " after its migrations"
            yield from refusals(error, "", Effect.FAILS, f"{cls.__name__} will fail validation{after}")

    def sketch(self) -> Graph:
        return self._sketch(self.compiled)

    def _sketch(self, graph: Any) -> Graph:
        inner = {name: getattr(node, "compiled", None) for name, node in graph.nodes.items()}
        edges = [(START, graph.entry, EdgeKind.STATIC)]
        for source, edge in graph.edges.items():
            if hasattr(edge, "target"):
                edges.append((source, edge.target if edge.target in inner else END, EdgeKind.STATIC))
            else:
                edges += [(source, target, EdgeKind.CHOICE) for target in (*inner, END)]
        nodes = {name: compiled and self._sketch(compiled) for name, compiled in inner.items()}
        return sketched(self.framework, graph.state_cls.__name__, None, nodes, edges)


def _migrated(graph: Any, frame: Frame) -> Any:
    stored, current = frame.version or "", graph.state_cls.schema_version
    if stored == current:
        return frame.values
    gap = version_gap(stored, current, graph.state_cls.__name__)
    checkpointer = getattr(graph, "checkpointer", None)
    # A store in memory, as in tests, is not the one that will load this record.
    if hasattr(checkpointer, "_serialization") and not getattr(
        checkpointer, "supports_state_migration", True
    ):
        raise _Refused(f"{gap}, and its checkpointer can't migrate")
    try:
        chain = graph.migration_registry.resolve_chain(stored, current)
    except Exception as error:
        raise _Refused(f"{gap}, and the migrations are ambiguous") from error
    if chain is None:
        raise _Refused(f"{gap}, and no migrations lead there")
    state = deepcopy(frame.values)
    for step in chain:
        migration = f'the migration from "{step.from_version}" to "{step.to_version}"'
        try:
            state = step.migrate(state)
        except (Exception, SystemExit) as error:
            raise _Refused(f"{migration} raises {type(error).__name__}") from error
        if not isinstance(state, Mapping | BaseModel):
            raise _Refused(f"{migration} returns {type(state).__name__}, not a dict")
    return state
