"""What observers receive."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from ..checkpoint.protocol import SignalDescriptor
from .cause_chain import CaughtException
from .errors import RuntimeGraphError
from .state import State

Phase = Literal["started", "completed", "suspended", "checkpoint_saved", "checkpoint_migrated"]


@dataclass(frozen=True)
class FanOutEventConfig:
    item_count: int
    concurrency: int | None
    error_policy: str
    parent_node_name: str


@dataclass(frozen=True)
class ParallelBranchesEventConfig:
    branch_names: tuple[str, ...]
    branch_count: int
    error_policy: str
    parent_node_name: str


@dataclass(frozen=True)
class MigrationSummary:
    """The `pre_state` of a `checkpoint_migrated` event."""

    from_version: str
    to_version: str
    chain_length: int


@dataclass(frozen=True)
class NodeEvent:
    """Each attempt at a node gives a `started`, and then a `completed` or a `suspended`.

    A `completed` has `post_state` or `error`. A `suspended` has `descriptor`.
    """

    node_name: str
    namespace: tuple[str, ...]
    step: int
    phase: Phase
    pre_state: Any
    post_state: State | None
    error: RuntimeGraphError | None
    parent_states: tuple[State, ...]
    attempt_index: int = 0
    fan_out_index: int | None = None
    fan_out_config: FanOutEventConfig | None = None
    parallel_branches_config: ParallelBranchesEventConfig | None = None
    branch_name: str | None = None
    fan_out_index_chain: tuple[int | None, ...] = ()
    branch_name_chain: tuple[str | None, ...] = ()
    subgraph_identities: tuple[str | None, ...] = ()
    caller_invocation_metadata: Mapping[str, Any] = field(default_factory=dict)
    invocation_id: str = ""
    correlation_id: str = ""
    descriptor: SignalDescriptor | None = None


@dataclass(frozen=True)
class InvocationStartedEvent:
    initial_state: Any
    invocation_id: str
    correlation_id: str | None
    entry_node: str


@dataclass(frozen=True)
class InvocationCompletedEvent:
    final_state: Any
    status: Literal["completed", "suspended", "failed"]
    final_node: str
    invocation_id: str
    correlation_id: str | None


@dataclass(frozen=True)
class FailureIsolatedEvent:
    """FailureIsolationMiddleware caught an exception. `post_state` is the update it gave instead."""

    event_name: str
    namespace: tuple[str, ...]
    attempt_index: int
    fan_out_index: int | None
    branch_name: str | None
    pre_state: Any
    post_state: Mapping[str, Any]
    caught_exception: CaughtException
    fan_out_index_chain: tuple[int | None, ...] = ()
    branch_name_chain: tuple[str | None, ...] = ()
    caller_invocation_metadata: Mapping[str, Any] = field(default_factory=dict)
    invocation_id: str = ""


ObserverEvent = NodeEvent | InvocationStartedEvent | InvocationCompletedEvent | FailureIsolatedEvent
