"""From a stored record to a run that is ready to go on. All refusals come before any node runs."""

from __future__ import annotations

from collections.abc import Mapping
from copy import deepcopy
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from ..checkpoint.codec import UNPROVEN_FIELDS, decode
from ..checkpoint.errors import CheckpointRecordInvalid, CheckpointStateMigrationMissing
from ..checkpoint.protocol import CheckpointRecord, Cursor, FanOutInstanceProgress, FanOutProgress
from ..checkpoint.values import fields_of
from .context import Frame
from .engine import route
from .events import MigrationSummary
from .fan_out import FanOutNode
from .fan_out_results import Outcome
from .progress import ActiveFanOuts, count_drift
from .state import State, describe_problems
from .subgraph import SubgraphNode

if TYPE_CHECKING:
    from .compiled import CompiledGraph


class Resumption:
    def __init__(self, graph: CompiledGraph[Any], invocation_id: str, record: CheckpointRecord) -> None:
        self._invocation_id = invocation_id
        self._record = record
        self.migrations: list[MigrationSummary] = []
        self.root = self._from_cursor(graph, record.cursor) if record.cursor else self._from_positions(graph)

    def _invalid(self, message: str) -> CheckpointRecordInvalid:
        return CheckpointRecordInvalid(self._invocation_id, message)

    def _from_cursor(self, graph: CompiledGraph[Any], cursor: Cursor) -> Frame:
        """Each graph's state goes through that graph's own migrations."""
        state = self._migrate(graph, self._record.state, self._record.schema_version)
        root = frame = self._frame(graph, state, cursor.next_node)
        for saved in cursor.frames:
            node = frame.graph.nodes.get(frame.next_node or "")
            if not isinstance(node, SubgraphNode):
                raise self._invalid(f"it stopped inside {frame.next_node!r}, which is no longer a subgraph")
            state = self._migrate(node.compiled, saved.state, saved.schema_version)
            frame.child = self._frame(node.compiled, state, saved.next_node)
            frame = frame.child
        return root

    def _from_positions(self, graph: CompiledGraph[Any]) -> Frame:
        """Without a cursor, go on after the last completed node.

        Such a record may hold an inner state in `state`, with the outer ones in `parent_states`, all
        under one version. A subgraph whose state it lacks starts again.
        """
        record = self._record
        saved = list(record.parent_states)
        if not saved or saved[0] != record.state:
            saved.append(record.state)
        states = [self._migrate(graph, state, record.schema_version) for state in saved]
        fan_outs = [entry for entry in record.fan_out_progress if not entry.enclosing_fan_out_lineage]
        if fan_outs:
            first = min(fan_outs, key=lambda entry: len(entry.namespace))
            path = (*first.namespace, first.fan_out_node_name)
        elif record.completed_positions:
            last = record.completed_positions[-1]
            path = (*last.namespace, last.node_name)
        else:
            return self._frame(graph, states[0], graph.entry)

        root = frame = self._frame(graph, states[0], path[0])
        for name, state in zip(path[1:], states[1:], strict=False):
            node = frame.graph.nodes[path[0]]
            if not isinstance(node, SubgraphNode):
                break
            frame.child = self._frame(node.compiled, state, name)
            frame, path = frame.child, path[1:]
        left_subgraph = isinstance(frame.graph.nodes[path[0]], SubgraphNode) and not record.parent_states
        if not fan_outs and (len(path) == 1 or left_subgraph):
            frame.next_node = route(frame.graph, path[0], frame.state)
        return root

    def _migrate(self, graph: CompiledGraph[Any], state: Any, version: str) -> Any:
        cls, registry = graph.state_cls, graph.migration_registry
        if version == cls.schema_version:
            return state
        mismatch = f"it holds version {version!r} of {cls.__name__}, which is now {cls.schema_version!r}"
        if len(registry) and not isinstance(state, Mapping):
            raise self._invalid(f"{mismatch}, and this store keeps live objects, which can't be migrated")
        chain = registry.resolve_chain(version, cls.schema_version)
        if chain is None:
            raise CheckpointStateMigrationMissing(
                f"can't resume {self._invocation_id!r}: {mismatch}, and no migrations lead there "
                f"(registered: {registry.describe()})",
                from_version=version,
                to_version=cls.schema_version,
                registered_migrations_count=len(registry),
                registry_description=registry.describe(),
            )
        state = deepcopy(dict(state))
        for migration in chain:
            state = migration.apply(state)
            if not isinstance(state, Mapping | BaseModel):
                raise self._invalid(f"the migration {migration} returned {type(state).__name__}, not a dict")
        self.migrations.append(MigrationSummary(version, cls.schema_version, len(chain)))
        return state

    def _frame(self, graph: CompiledGraph[Any], saved: Any, next_node: str | None) -> Frame:
        cls: type[State] = graph.state_cls
        try:
            if type(saved) is cls and UNPROVEN_FIELDS not in vars(saved):
                state = saved
            elif isinstance(saved, BaseModel):
                state = cls.model_validate(fields_of(saved), by_name=True)
            else:
                state = decode(cls, saved)
        except Exception as error:
            raise self._invalid(f"its state is not a {cls.__name__}: {describe_problems(error)}") from error
        if next_node is not None and next_node not in graph.nodes:
            raise self._invalid(f"it stopped at node {next_node!r}, which the graph no longer has")
        return Frame(graph, state, next_node, restored=True)

    def restore_fan_outs(self, fan_outs: ActiveFanOuts, *, as_json: bool) -> None:
        as_json = as_json or isinstance(self._record.state, Mapping)
        for saved in self._record.fan_out_progress:
            graph, node = self._find_fan_out(saved)
            if len(saved.instances) != saved.instance_count:
                raise self._invalid(count_drift(saved, len(saved.instances)))
            outcomes = {
                index: self._outcome(graph, node, index, instance, as_json)
                for index, instance in enumerate(saved.instances)
                if instance.state == "completed"
            }
            fan_outs.restore(saved, outcomes)

    def _outcome(
        self,
        graph: CompiledGraph[Any],
        node: FanOutNode[Any, Any],
        index: int,
        instance: FanOutInstanceProgress,
        as_json: bool,
    ) -> Outcome:
        problem = f"the result of instance {index} of fan-out {node.name!r} no longer fits"
        try:
            outcome = node.results.to_outcome(instance, as_json=as_json)
        except Exception as error:
            raise self._invalid(f"{problem}: {describe_problems(error)}") from error
        for name, cause in node.misfits(graph, outcome):
            raise self._invalid(f"{problem} the field {name!r}: {describe_problems(cause)}") from cause
        return outcome

    def _find_fan_out(self, saved: FanOutProgress) -> tuple[CompiledGraph[Any], FanOutNode[Any, Any]]:
        graphs = [self.root.graph]
        for name in saved.namespace:
            graphs = [
                inner for graph in graphs if name in graph.nodes for inner in graph.nodes[name].subgraphs()
            ]
        for graph in graphs:
            if isinstance(node := graph.nodes.get(saved.fan_out_node_name), FanOutNode):
                return graph, node
        raise self._invalid(f"it stopped inside {saved.fan_out_node_name!r}, which is no longer a fan-out")
