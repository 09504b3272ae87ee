"""Directives that configure middleware."""

# Pydantic copies mutable defaults, but ruff can't see that these classes are models.

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from conformance.format.base import Directive, Values
from conformance.format.behaviour import Descriptor


class TraceRecorder(Directive):
    type: Literal["trace_recorder"]
    name: str
    pre_marker: str | None = None
    post_marker: str | None = None


class ShortCircuit(Directive):
    type: Literal["short_circuit"]
    partial_update: Values


class ErrorRecovery(Directive):
    type: Literal["error_recovery"]
    partial_update: Values


class Backoff(Directive):
    type: Literal["deterministic"]
    seconds: float


class StateAwareClassifier(Directive):
    type: Literal["state_aware_max_retries_remaining"]


class CategoryClassifier(Directive):
    transient_categories: list[str]


class Retry(Directive):
    type: Literal["retry"]
    max_attempts: int = 3
    backoff: Backoff | None = None
    classifier: StateAwareClassifier | CategoryClassifier | None = None


class Capture(Directive):
    capture_to: Literal["timing_records"]


class Timing(Directive):
    type: Literal["timing"]
    node_name: str
    on_complete: Capture


class DerivedUpdate(Directive):
    callable: Literal["state_derived"]
    template: str
    target_field: str


class CategoryPredicate(Directive):
    matches_category: str


class OnCaught(Directive):
    kind: Literal["record_to_state_side_channel"]
    increment_field: str
    capture_message_field: str


def _derived_if_callable(written: object) -> object:
    """Without this, a misspelt derived update would pass for a static one."""
    if isinstance(written, dict) and "callable" in written:
        return DerivedUpdate.model_validate(written)
    return written


class FailureIsolation(Directive):
    type: Literal["failure_isolation"]
    degraded_update: Annotated[Values | DerivedUpdate, BeforeValidator(_derived_if_callable)]
    event_name: str
    catch: list[str] | None = None
    predicate: CategoryPredicate | None = None
    on_caught: OnCaught | None = None


def _expand_shorthand(written: object) -> object:
    """`{retry: {...}}` stands for `{type: retry, ...}`."""
    if isinstance(written, dict) and len(written) == 1:
        [(kind, settings)] = written.items()
        if isinstance(settings, dict):
            return {"type": kind, **settings}
    return written


MiddlewareSpec = Annotated[
    TraceRecorder | ShortCircuit | ErrorRecovery | Retry | Timing | FailureIsolation,
    Field(discriminator="type"),
    BeforeValidator(_expand_shorthand),
]


class LoggingWrapper(Directive):
    name: str
    pre_log: str
    post_log: str


class SuspendingWrapper(Directive):
    name: str
    pre_next_calls_suspend_with_descriptor: Descriptor


class GraphMiddleware(Directive):
    per_graph: list[MiddlewareSpec] = []
    per_node: dict[str, list[MiddlewareSpec]] = {}
