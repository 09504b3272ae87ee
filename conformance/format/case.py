"""Directives that say how a graph is run, stopped and resumed.

Assertions stay plain data here: `conformance.checks` knows their names, and refuses the rest.
"""

# Pydantic copies mutable defaults, but ruff can't see that these classes are models.

from typing import ClassVar, Literal, Self

from pydantic import AliasChoices, Field, model_validator

from conformance.format.base import Directive, Values
from conformance.format.graph import GraphSpec, StateSpec


class Pace(Directive):
    first_invocation: int
    subsequent_invocations: int


class ObserverSpec(Directive):
    name: str
    attach: Literal["graph", "invocation"]
    target: str
    behavior: Literal["record", "accumulate", "raise"]
    phases: list[str] | None = None
    sleep_ms_per_event: int | Pace = 0

    @model_validator(mode="after")
    def _an_invocation_is_of_the_outer_graph(self) -> Self:
        if self.attach == "invocation" and self.target != "outer":
            raise ValueError("an observer of an invocation can only have the target outer")
        return self


class ClockStub(Directive):
    type: Literal["deterministic_monotonic"]
    advance_ms_per_call: float


class Batching(Directive):
    flush_every: int


class BatchedStore(Directive):
    kind: Literal["in_memory_batched"]
    fan_out_internal_save_batching: Batching


class InstanceBoundary(Directive):
    node: str
    index: int


class CrashInjection(Directive):
    after_node: str | None = None
    after_fan_out_instance: InstanceBoundary | None = None
    after_save: int | None = None

    @model_validator(mode="after")
    def _has_one_boundary(self) -> Self:
        self.require_one_of("after_node", "after_fan_out_instance", "after_save")
        return self


class Position(Directive):
    namespace: list[str]
    node_name: str
    step: int
    attempt_index: int = 0


class SeededInstance(Directive):
    state: Literal["completed", "in_flight", "not_started"]
    result: object = None
    result_is_error: bool = False


class EnclosingInstance(Directive):
    namespace: list[str]
    fan_out_node_name: str
    fan_out_index: int


class SeededFanOut(Directive):
    namespace: list[str]
    fan_out_node_name: str
    instance_count: int
    instances: list[SeededInstance]
    enclosing_fan_out_lineage: list[EnclosingInstance] = []


class SeededRecord(Directive):
    schema_version: str = ""
    state: Values
    parent_states: list[Values] = []
    completed_positions: list[Position]
    fan_out_progress: list[SeededFanOut] = []


class MigrationSpec(Directive):
    from_version: str
    to_version: str
    migrate: str


class Drain(Directive):
    timeout_seconds: float | None = None


class Invoke(Directive):
    drain: Drain | None = None
    resume_invocation: str | None = None
    signal_payload: Values | None = None

    @model_validator(mode="after")
    def _a_payload_needs_a_run(self) -> Self:
        if self.resume_invocation is None:
            self.refuse("signal_payload", reason="without resume_invocation")
        return self


class Asserting(Directive):
    caller_invocation_id: str | None = None
    expected: Values = {}
    expected_error: Values | None = None
    invariants: Values = {}

    # The assertions about one run that are written beside `expected`, not in it.
    beside_expected: ClassVar[tuple[str, ...]] = ("expected_error", "invariants")

    def assertions(self) -> list[tuple[str, object]]:
        beside = [(name, getattr(self, name)) for name in self.given(*self.beside_expected)]
        return [*self.expected.items(), *beside]


class Invocation(Asserting, Invoke):
    name: str
    initial_state: Values = {}
    correlation_id: str | None = None


class Redeploy(Directive):
    """What a newer release changes between a crash and its resume."""

    state: StateSpec
    migrations: list[MigrationSpec] = []


class Resume(Asserting):
    from_first_run: Literal[True] | None = None
    from_seeded_record: Literal[True] | None = None
    resume_with_modified_items: Values = {}
    redeploy: Redeploy | None = None
    expected_chain_ambiguity_error: str | None = None

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        self.require_one_of("from_first_run", "from_seeded_record")
        if self.expected_chain_ambiguity_error:
            self.refuse("expected", "expected_error", "invariants", reason="if the graph may not compile")
        return self


class CaseSpec(Asserting):
    description: str = ""
    graph: GraphSpec
    subgraphs: dict[str, GraphSpec] = {}
    observers: list[ObserverSpec] = []
    clock_stub: ClockStub | None = None
    checkpointer: str | BatchedStore | None = None
    migrations: list[MigrationSpec] = []

    initial_state: Values = {}
    runtime_state_subclass: StateSpec | None = None
    caller_correlation_id: str | None = None
    invoke: Invoke = Field(default_factory=Invoke, validation_alias=AliasChoices("invoke", "invoke_with"))
    run_count: int = Field(default=1, ge=1)
    populate_checkpointer_via_runs: int = 0
    invocations: list[Invocation] = []
    crash_injection: CrashInjection | None = None
    failing_save: int | None = Field(default=None, ge=1)
    seeded_record: SeededRecord | None = None
    resume: Resume | None = None

    expected_compile_error: str | None = None
    expected_compile_warning: str | list[str] | None = None
    expected_chain_ambiguity_error: str | None = None
    first_run_expected_error: Values | None = None
    saved_record_assertions: Values | None = None
    every_save_assertions: Values | None = None

    # A case's own `invariants` are about all of its runs, so they are not among these.
    beside_expected = (
        "expected_error",
        "first_run_expected_error",
        "saved_record_assertions",
        "every_save_assertions",
    )

    @model_validator(mode="after")
    def _every_key_has_an_effect(self) -> Self:
        single_run = (
            *self.beside_expected,
            *("expected", "invoke", "run_count", "crash_injection"),
            *("caller_invocation_id", "caller_correlation_id"),
        )
        if self.given("expected_compile_error", "expected_chain_ambiguity_error"):
            self.require_one_of("expected_compile_error", "expected_chain_ambiguity_error")
            later = ("invariants", "invocations", "resume", "expected_compile_warning")
            self.refuse(*single_run, *later, reason="on a graph that does not compile")
        if self.invocations:
            self.refuse(*single_run, "resume", reason="beside invocations")
        if self.resume and self.resume.from_seeded_record:
            self.refuse(*single_run, reason="when the record is seeded")
            self.require_one_of("seeded_record")
        else:
            self.refuse("seeded_record", reason="without resume.from_seeded_record")
        if self.checkpointer is None:
            stored = ("crash_injection", "failing_save", "resume", "populate_checkpointer_via_runs")
            self.refuse(*stored, reason="without a checkpointer")
        return self
