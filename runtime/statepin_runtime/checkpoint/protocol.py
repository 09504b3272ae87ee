"""The records that a run saves, and the interface of a store."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

RunStatus = Literal["unfinished", "finished", "superseded", "damaged"]


@dataclass(frozen=True)
class NodePosition:
    """One completed node. `namespace` names the nodes that contain it."""

    namespace: tuple[str, ...]
    node_name: str
    step: int
    attempt_index: int = 0
    fan_out_index: int | None = None


@dataclass(frozen=True)
class FanOutInstanceProgress:
    state: Literal["completed", "in_flight", "not_started"]
    result: Any = None
    result_is_error: bool = False
    completed_inner_positions: tuple[NodePosition, ...] = ()
    extra_outputs: Mapping[str, Any] = field(default_factory=dict)
    """The values that `extra_outputs` reads, by the subgraph's field names."""
    untyped_fields: tuple[str, ...] = ()
    """Fields for which middleware supplied a value that is not of the field's type."""


@dataclass(frozen=True)
class EnclosingFanOutInstance:
    namespace: tuple[str, ...]
    fan_out_node_name: str
    fan_out_index: int


@dataclass(frozen=True)
class FanOutProgress:
    fan_out_node_name: str
    namespace: tuple[str, ...]
    instance_count: int
    instances: Sequence[FanOutInstanceProgress]
    enclosing_fan_out_lineage: tuple[EnclosingFanOutInstance, ...] = ()
    visit: tuple[int, ...] = ()
    """For a nested fan-out, the steps that each graph inside the outermost instance had taken.

    An unfinished instance restarts, so a loop in it meets this fan-out before the pass that was saved.
    """


@dataclass(frozen=True)
class SubgraphFrame:
    """A subgraph that was running. `next_node` is None once it has reached its end."""

    next_node: str | None
    state: Any
    schema_version: str = ""


@dataclass(frozen=True)
class Cursor:
    """Where a run continues: a node of the outermost graph, then the subgraphs under it."""

    next_node: str | None
    frames: tuple[SubgraphFrame, ...] = ()


@dataclass(frozen=True)
class CheckpointRecord:
    """All that a resume needs. `state` and `schema_version` are the outermost declared class's."""

    invocation_id: str
    correlation_id: str
    state: Any
    completed_positions: Sequence[NodePosition]
    parent_states: tuple[Any, ...]
    last_saved_at: float
    schema_version: str = ""
    fan_out_progress: tuple[FanOutProgress, ...] = ()
    cursor: Cursor | None = None
    resumed_from: str | None = None

    @property
    def finished(self) -> bool:
        return self.cursor is not None and self.cursor.next_node is None


@dataclass(frozen=True)
class CheckpointSummary:
    invocation_id: str
    correlation_id: str
    last_saved_at: float
    completed_node_count: int
    schema_version: str = ""
    status: RunStatus = "unfinished"
    size_bytes: int = 0
    next_node: str | None = None
    resumed_from: str | None = None


@dataclass(frozen=True)
class CheckpointFilter:
    correlation_id: str | None = None
    status: RunStatus | None = None


@dataclass(frozen=True)
class FanOutInternalSaveBatching:
    """Keep only every `flush_every`-th save made inside a fan-out. 0 keeps them all."""

    flush_every: int = 0

    def __post_init__(self) -> None:
        if self.flush_every < 0:
            raise ValueError(f"flush_every can't be negative, got {self.flush_every}")


class Checkpointer(Protocol):
    """A store of each run's latest record.

    These four methods are enough. The engine also looks for the optional attributes
    `supports_state_migration`, `fan_out_internal_save_batching` and `claim_run`.
    """

    async def save(self, invocation_id: str, record: CheckpointRecord) -> None: ...

    async def load(self, invocation_id: str) -> CheckpointRecord | None: ...

    async def list(self, filter: CheckpointFilter | None = None) -> Iterable[CheckpointSummary]: ...

    async def delete(self, invocation_id: str) -> None: ...
