"""From a stored record to a run that is ready to go on. All refusals come before any node runs."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from pydantic import BaseModel

from ..checkpoint.codec import UNPROVEN_FIELDS, decode
from ..checkpoint.errors import (
    CheckpointRecordInvalid,
    CheckpointStateMigrationMissing,
    SuspensionResumePayloadInvalid,
)
from ..checkpoint.protocol import CheckpointRecord, Cursor, FanOutInstanceProgress, FanOutProgress, Suspension
from ..checkpoint.trees import keep_set_fields
from ..checkpoint.values import fields_of
from .engine import route
from .errors import RuntimeGraphError, StateValidationError
from .events import MigrationSummary
from .fan_out import FanOutNode
from .fan_out_results import Outcome
from .frames import Frame
from .nodes import Graph
from .progress import ActiveFanOuts, count_drift
from .state import State, describe_problems, validated
from .subgraph import SubgraphNode


class Resumption:
    def __init__(self, graph: Graph[Any], invocation_id: str, record: CheckpointRecord) -> None:
        self._invocation_id = invocation_id
        self._record = record
        self.migrations: list[MigrationSummary] = []
        self._levels: list[tuple[Graph[Any], Frame]] = []
        """The graphs that were running, outermost first."""
        if record.cursor:
            self._follow_cursor(graph, record.cursor)
        else:
            self._follow_positions(graph)
        self.root = self._levels[0][1]

    def take_signal(self, suspension: Suspension, payload: Mapping[str, Any]) -> None:
        """Lay the payload over the waiting states, and move past the node that suspended if it is done."""
        innermost, frame = self._levels[-1]
        declared = {name for graph, _ in self._levels for name in graph.state_cls.model_fields}
        # The innermost class decides whether a name that no class declares is refused, dropped or kept.
        values = {name: value for name, value in payload.items() if name not in declared}
        given: set[str] = set()
        for graph, level in reversed(self._levels):
            for name in payload.keys() & graph.state_cls.model_fields.keys():
                # A field that accumulates would get the value a second time, from the subgraph's output.
                if name not in given or graph.reducers[name].round_trip_idempotent:
                    values[name] = payload[name]
            if values:
                level.state = self._with_payload(level, values)
            given, values = given | values.keys(), {}
        for (_, level), attempt in zip(self._levels, suspension.attempts, strict=False):
            level.first_attempt = attempt
        if suspension.node_completed and frame.next_node is not None:
            try:
                frame.advance(frame.state, route(innermost, frame.next_node, frame.state))
            except RuntimeGraphError as error:
                error.invocation_id = self._invocation_id
                raise

    def _with_payload(self, frame: Frame, values: dict[str, Any]) -> State:
        try:
            return validated(frame.state_cls, fields_of(frame.state) | values, "the state with the payload")
        except StateValidationError as error:
            raise SuspensionResumePayloadInvalid(
                self._invocation_id, str(error), error.fields
            ) from error.__cause__

    def _invalid(self, message: str) -> CheckpointRecordInvalid:
        return CheckpointRecordInvalid(self._invocation_id, message)

    def _follow_cursor(self, graph: Graph[Any], cursor: Cursor) -> None:
        """Each graph's state goes through that graph's own migrations."""
        state = self._migrate(graph, self._record.state, self._record.schema_version)
        frame = self._enter(graph, state, cursor.next_node)
        for saved in cursor.frames:
            node = graph.nodes.get(frame.next_node or "")
            if not isinstance(node, SubgraphNode):
                raise self._invalid(f"it stopped inside {frame.next_node!r}, which is no longer a subgraph")
            graph = node.compiled
            state = self._migrate(graph, saved.state, saved.schema_version)
            frame = self._enter(graph, state, saved.next_node, saved.call)

    def _follow_positions(self, graph: Graph[Any]) -> None:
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
            self._enter(graph, states[0], graph.entry)
            return

        frame = self._enter(graph, states[0], path[0])
        for name, state in zip(path[1:], states[1:], strict=False):
            node = graph.nodes[path[0]]
            if not isinstance(node, SubgraphNode):
                break
            graph, path = node.compiled, path[1:]
            frame = self._enter(graph, state, name)
        left_subgraph = isinstance(graph.nodes[path[0]], SubgraphNode) and not record.parent_states
        if not fan_outs and (len(path) == 1 or left_subgraph):
            frame.next_node = route(graph, path[0], frame.state)

    def _migrate(self, graph: Graph[Any], state: Any, version: str) -> Any:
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
        state = deepcopy(state if isinstance(state, dict) else dict(state))
        for migration in chain:
            state = keep_set_fields(deepcopy(state), migration.apply(state))
            if not isinstance(state, Mapping | BaseModel):
                raise self._invalid(f"the migration {migration} returned {type(state).__name__}, not a dict")
        self.migrations.append(MigrationSummary(version, cls.schema_version, len(chain)))
        return state

    def _enter(self, graph: Graph[Any], saved: Any, next_node: str | None, call: str = "") -> Frame:
        """Restore the frame of the next graph down."""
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
        frame = Frame(cls, state, next_node, call)
        if self._levels:
            parent = self._levels[-1][1]
            parent.child = parent.restored_child = frame
        self._levels.append((graph, frame))
        return frame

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
        graph: Graph[Any],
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

    def _find_fan_out(self, saved: FanOutProgress) -> tuple[Graph[Any], FanOutNode[Any, Any]]:
        graphs = [self._levels[0][0]]
        for name in saved.namespace:
            graphs = [
                inner for graph in graphs if name in graph.nodes for inner in graph.nodes[name].subgraphs()
            ]
        for graph in graphs:
            if isinstance(node := graph.nodes.get(saved.fan_out_node_name), FanOutNode):
                return graph, node
        raise self._invalid(f"it stopped inside {saved.fan_out_node_name!r}, which is no longer a fan-out")
