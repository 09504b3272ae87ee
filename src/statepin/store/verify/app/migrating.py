"""Dry-runs a resume on OpenArmature or statepin_runtime: the real migrations, then the real validation."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from typing import Any

from pydantic import BaseModel

from statepin.model.graph import END, START, EdgeKind, Graph
from statepin.store.records import FanOut, StoredFrame, Thread
from statepin.store.verify.app.base import App, outlined, refusals
from statepin.store.verify.app.fan_outs import fan_out_causes
from statepin.store.verify.graph_verifier import inside
from statepin.store.verify.verdict import MISSING_MIGRATION, Cause, Impact
from statepin.store.verify.versions import version_gap
from statepin_runtime.checkpoint.codec import decode, fields_of
from statepin_runtime.graph import State


class _Refused(Exception):
    """The record can't be brought up to date."""


class MigratingApp(App):
    """A compiled graph of a framework that has versions and migrations."""

    def dry_run(self, thread: Thread) -> list[Cause]:
        for frame in thread.frames:
            graph = self._graph_at(frame.path)
            # A thread is inside its fan-outs, so they all belong to its innermost frame.
            fan_outs = thread.fan_outs if frame is thread.frames[-1] else ()
            if graph is not None and (causes := list(self._load(graph, frame, fan_outs))):
                return [inside(frame, cause) for cause in causes]
        return []

    def _graph_at(self, path: tuple[str, ...]) -> Any:
        graph = self.compiled
        for name in path:
            graph = graph and getattr(graph.nodes.get(name), "compiled", None)
        return graph

    def _load(self, graph: Any, frame: StoredFrame, fan_outs: tuple[FanOut, ...]) -> Iterator[Cause]:
        try:
            stored = _migrated(self.compiled if self.framework.resume.migrates_subgraphs else graph, frame)
        except _Refused as refusal:
            yield Cause(MISSING_MIGRATION, Impact.FAILS, str(refusal))
            return
        cls = graph.state_cls
        try:
            if not issubclass(cls, State):
                state = cls.model_validate(stored)
            elif isinstance(stored, BaseModel):
                state = cls.model_validate(fields_of(stored), by_name=True)
            else:
                state = decode(cls, stored)
        except Exception as error:
            after = "" if stored is frame.values else " after its migrations"
            yield from refusals(error, "", Impact.FAILS, f"{cls.__name__} will fail validation{after}")
            return
        for fan_out in fan_outs:
            if fan_out.path[:-1][: len(frame.path)] == frame.path:
                yield from fan_out_causes(graph, state, fan_out, len(frame.path))

    def outline(self) -> Graph:
        return self._outline(self.compiled)

    def _outline(self, graph: Any) -> Graph:
        inner = {name: getattr(node, "compiled", None) for name, node in graph.nodes.items()}
        edges = [(START, graph.entry, EdgeKind.STATIC)]
        for source, edge in graph.edges.items():
            if hasattr(edge, "target"):
                edges.append((source, edge.target if edge.target in inner else END, EdgeKind.STATIC))
            else:
                edges += [(source, target, EdgeKind.CHOICE) for target in (*inner, END)]
        nodes = {name: compiled and self._outline(compiled) for name, compiled in inner.items()}
        return outlined(self.framework, graph.state_cls.__name__, None, nodes, edges)


def _migrated(graph: Any, frame: StoredFrame) -> Any:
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
