"""The records that a run saves, and the interface of a store."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from pydantic import BaseModel

RunStatus = Literal["unfinished", "suspended", "finished", "superseded", "damaged"]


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
    calls: tuple[str, ...] = ()
    """Which call of `next` it ran in, at each level from the outermost. Empty if all are first calls."""


@dataclass(frozen=True)
class SubgraphFrame:
    """A subgraph that was running. `next_node` is None once it has reached its end."""

    next_node: str | None
    state: Any
    schema_version: str = ""
    call: str = ""
    """Which call of `next` it ran in, if middleware made several. The first has an empty name."""


@dataclass(frozen=True)
class Cursor:
    """Where a run continues: a node of the outermost graph, then the subgraphs under it."""

    next_node: str | None
    frames: tuple[SubgraphFrame, ...] = ()


@dataclass(frozen=True)
class SignalDescriptor:
    """What a suspended run waits for. `metadata` is the application's own: JSON values, or a model."""

    signal_id: str
    metadata: Any = None

    def __post_init__(self) -> None:
        if not (isinstance(self.signal_id, str) and self.signal_id):
            raise ValueError(f"signal_id must be a string that is not empty, got {self.signal_id!r}")

    def plain_metadata(self) -> Any:
        """The metadata as a durable store returns it: a model becomes the JSON that validates as it."""
        if isinstance(self.metadata, BaseModel):
            return self.metadata.model_dump(mode="json", by_alias=True, round_trip=True)
        return self.metadata


@dataclass(frozen=True)
class Suspension:
    """Why a run waits. Its cursor is at the node that suspended, or the fan-out or branches around it."""

    descriptor: SignalDescriptor
    namespace: tuple[str, ...]
    """The names from the outermost graph's node down to the one that called `suspend`."""
    node_completed: bool = True
    """Whether a resume follows the edge of the cursor's node, rather than run that node again."""
    attempts: tuple[int, ...] = ()
    """The attempt that each of the cursor's nodes was in, outermost first."""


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
    suspension: Suspension | None = None

    @property
    def status(self) -> RunStatus:
        """As far as the record can tell. Only its store knows whether it has been superseded."""
        if self.suspension is not None:
            return "suspended"
        return "finished" if self.finished else "unfinished"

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
    signal_id: str | None = None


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
