"""What the runner sees of an invocation. Checks read this, and never touch the engine."""

from dataclasses import dataclass, field
from typing import Any

from conformance.format.base import Values
from conformance.format.case import CaseSpec
from statepin_runtime.checkpoint import CheckpointRecord
from statepin_runtime.graph import FailureIsolatedEvent, NodeEvent, State, Suspended, TimingRecord


@dataclass
class Call:
    """One execution of a node's body, or of a branch's function."""

    name: str
    state: Values
    fan_out_index: int | None
    update: Values | None = None
    error: Exception | None = None
    suspended: bool = False
    cancelled: bool = False


@dataclass
class Delivery:
    observer: str
    event: NodeEvent


@dataclass
class Drained:
    timeout_reached: bool
    undelivered_count: int
    overran: bool
    # What each observer held for the invocation when the drain returned.
    held: dict[str, list[NodeEvent]]


@dataclass(eq=False)
class Run:
    caller_invocation_id: str | None = None
    initial_state: Values = field(default_factory=dict)
    resumed: bool = False
    resumed_record: CheckpointRecord | None = None
    signal_payload: Values | None = None

    invocation_id: str | None = None
    correlation_id: str | None = None
    final_state: Values | None = None
    error: Exception | None = None
    state_at_error: State | None = None
    suspension: Suspended[Any] | None = None
    resume_without_signal_refused: bool = False
    crashed: bool = False
    warnings: list[str] = field(default_factory=list)

    execution_order: list[str] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    events: list[NodeEvent] = field(default_factory=list)
    isolations: list[FailureIsolatedEvent] = field(default_factory=list)
    deliveries: list[Delivery] = field(default_factory=list)
    drain: Drained | None = None
    node_drains: dict[str, Drained] = field(default_factory=dict)

    traces: dict[str, list[Values]] = field(default_factory=dict)
    middleware_log: list[str] = field(default_factory=list)
    timings: list[TimingRecord] = field(default_factory=list)
    retried_by_default: list[Exception] = field(default_factory=list)
    caught: list[Exception] = field(default_factory=list)
    degraded_from: list[Values] = field(default_factory=list)

    saves: list[CheckpointRecord] = field(default_factory=list)
    record: CheckpointRecord | None = None
    migrations: list[tuple[str, str]] = field(default_factory=list)

    @property
    def outcome(self) -> str | None:
        if self.suspension:
            return "suspended"
        if self.error:
            return "errored"
        return None if self.final_state is None else "completed"

    @property
    def failures(self) -> list[Exception]:
        return [call.error for call in self.calls if call.error]

    @property
    def completed_events(self) -> list[NodeEvent]:
        return [event for event in self.events if event.phase == "completed"]

    def delivered_to(self, observer: str) -> list[NodeEvent]:
        return [delivery.event for delivery in self.deliveries if delivery.observer == observer]


@dataclass
class Evidence:
    """All that a check may look at: the run in question, among the runs of its case."""

    case: CaseSpec
    runs: list[Run]
    run: Run
    empty_phases_refused: bool = False
