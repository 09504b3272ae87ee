"""Directives that say what a node's body does."""

# Pydantic copies mutable defaults, but ruff can't see that these classes are models.

from typing import Literal, Self

from pydantic import model_validator

from conformance.format.base import Directive, Values


class Failure(Directive):
    message: str | None = None
    category: str | None = None
    transient: bool | None = None
    cause: "Failure | None" = None


class Raises(Directive):
    message: str
    exception_kind: Literal["ValueError", "KeyError", "RuntimeError", "TypeError"] = "RuntimeError"


class FlakySequence(Directive):
    failure_sequence: list[Failure | None]
    success_update: Values = {}


class FlakyOnce(Directive):
    fail_first_invocation_only: bool
    on_success: Values = {}
    cause: Failure | None = None


class CategorisedMock(Directive):
    category: str = "provider_unavailable"
    cause: Failure | None = None


class FlakyByIndex(CategorisedMock):
    fail_when_idx: int | None = None
    fail_count_per_idx: int = 0
    success_compute: Values


class FlakyPerIndex(CategorisedMock):
    fail_first_run_indices: list[int] = []
    always_fail_indices: list[int] = []
    success_compute: Values


class FlakyInstanceOnly(CategorisedMock):
    fail_count_per_instance: int
    success_compute: Values


class FlakyResumeAware(CategorisedMock):
    fail_first_invocation_count: int
    fail_resumed_invocation_count: int
    on_success: Values


class DrainEventsFor(Directive):
    timeout_seconds: float | None
    snapshot_observer: str


class Descriptor(Directive):
    signal_id: str
    metadata: Values | None = None


class ConditionalSuspend(Directive):
    suspend_on_item_index: int
    descriptor: Descriptor


class Behaviour(Directive):
    update: Values = {}
    update_pure: Values = {}
    update_from_field: dict[str, str | int] = {}
    sleep_ms: int = 0
    raises: str | Raises | None = None
    error_category: str | None = None
    flaky: FlakySequence | FlakyOnce | None = None
    flaky_by_index: FlakyByIndex | None = None
    flaky_per_index: FlakyPerIndex | None = None
    flaky_instance_only: FlakyInstanceOnly | None = None
    flaky_resume_aware: FlakyResumeAware | None = None
    invoke_drain_events_for: DrainEventsFor | None = None
    suspend_with_descriptor: Descriptor | None = None
    conditional_suspend: ConditionalSuspend | None = None
    on_other_indices: "Behaviour | None" = None

    # Directives take effect in the order written, which the fields alone would forget.
    written_order: list[str] = []

    @model_validator(mode="before")
    @classmethod
    def _remember_order(cls, written: object) -> object:
        if not isinstance(written, dict):
            return written
        return {**written, "written_order": [key for key in written if key in Behaviour.model_fields]}

    @model_validator(mode="after")
    def _every_key_has_an_effect(self) -> Self:
        if self.raises is None:
            self.refuse("error_category", reason="without raises")
        if self.conditional_suspend is None:
            self.refuse("on_other_indices", reason="without conditional_suspend")
        return self
