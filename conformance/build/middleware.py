"""Middleware: the engine's own where it has one, and small test doubles for the rest."""

import itertools
import re
from collections.abc import Callable, Mapping
from typing import Any

from conformance.errors import InvalidFixture
from conformance.format import middleware as written
from conformance.format.base import Values
from conformance.harness import Harness
from statepin_runtime.graph import SignalDescriptor, State, suspend
from statepin_runtime.graph.middleware import (
    FailureIsolationMiddleware,
    Middleware,
    NextCall,
    RetryConfig,
    RetryMiddleware,
    TimingMiddleware,
    TimingRecord,
    deterministic_backoff,
)

Update = Mapping[str, Any]


def build_middleware(harness: Harness, specs: list[written.MiddlewareSpec]) -> list[Middleware]:
    built: list[Middleware] = []
    for spec in specs:
        match spec:
            case written.TraceRecorder():
                built.append(_trace_recorder(harness, spec))
            case written.ShortCircuit():
                built.append(_short_circuit(spec))
            case written.ErrorRecovery():
                built.append(_error_recovery(spec))
            case written.Retry():
                built.append(_retry(harness, spec))
            case written.Timing():
                built.append(_timing(harness, spec))
            case written.FailureIsolation():
                if spec.on_caught:
                    built.append(_side_channel(harness, spec.on_caught))
                built.append(_failure_isolation(harness, spec))
    return built


def build_wrapper(harness: Harness, spec: written.LoggingWrapper | written.SuspendingWrapper) -> Middleware:
    async def wrap(state: State, next_: NextCall) -> Update:
        if isinstance(spec, written.SuspendingWrapper):
            descriptor = spec.pre_next_calls_suspend_with_descriptor
            await suspend(SignalDescriptor(descriptor.signal_id, descriptor.metadata))
        harness.run.middleware_log.append(spec.pre_log)
        update = await next_(state)
        harness.run.middleware_log.append(spec.post_log)
        return update

    return wrap


def _trace_recorder(harness: Harness, spec: written.TraceRecorder) -> Middleware:
    async def record(state: State, next_: NextCall) -> Update:
        seen: Values = {"state_in": state, "pre_seen": True, "post_seen": False}
        harness.run.traces.setdefault(spec.name, []).append(seen)
        update = await next_(state)
        seen.update(post_seen=True, partial_update_returned=update)
        if spec.pre_marker is None and spec.post_marker is None:
            return update
        trace = [spec.pre_marker, *update.get("trace", []), spec.post_marker]
        return {**update, "trace": [marker for marker in trace if marker is not None]}

    return record


def _short_circuit(spec: written.ShortCircuit) -> Middleware:
    async def answer(state: State, next_: NextCall) -> Update:
        return spec.partial_update

    return answer


def _error_recovery(spec: written.ErrorRecovery) -> Middleware:
    async def recover(state: State, next_: NextCall) -> Update:
        try:
            return await next_(state)
        except Exception:
            return spec.partial_update

    return recover


def _retry(harness: Harness, spec: written.Retry) -> Middleware:
    def classify(error: Exception, state: Any) -> bool:
        if isinstance(spec.classifier, written.CategoryClassifier):
            return getattr(error, "category", None) in spec.classifier.transient_categories
        return bool(state.max_retries_remaining > 0)

    async def note(error: Exception, attempt: int) -> None:
        harness.run.retried_by_default.append(error)

    return RetryMiddleware(
        RetryConfig(
            max_attempts=spec.max_attempts,
            classifier=classify if spec.classifier else None,
            backoff=deterministic_backoff(spec.backoff.seconds if spec.backoff else 0),
            on_retry=None if spec.classifier else note,
        )
    )


def _timing(harness: Harness, spec: written.Timing) -> Middleware:
    async def capture(record: TimingRecord) -> None:
        harness.run.timings.append(record)

    stub = harness.case.clock_stub
    clock = itertools.count(0.0, stub.advance_ms_per_call / 1000).__next__ if stub else None
    return TimingMiddleware(node_name=spec.node_name, on_complete=capture, clock=clock)


def _failure_isolation(harness: Harness, spec: written.FailureIsolation) -> Middleware:
    def matches(error: Exception) -> bool:
        return (
            spec.predicate is not None and getattr(error, "category", None) == spec.predicate.matches_category
        )

    async def note(error: Exception) -> None:
        harness.run.caught.append(error)

    update = spec.degraded_update
    return FailureIsolationMiddleware(
        degraded_update=_derived(harness, update) if isinstance(update, written.DerivedUpdate) else update,
        event_name=spec.event_name,
        catch=spec.catch,
        predicate=matches if spec.predicate else None,
        on_caught=note if spec.on_caught else None,
    )


def _derived(harness: Harness, spec: written.DerivedUpdate) -> Callable[[State], Update]:
    def derive(state: State) -> Update:
        values = state.model_dump()
        harness.run.degraded_from.append(values)
        text = re.sub(r"\{\{ *state\.(\w+) *\}\}", lambda found: str(values[found[1]]), spec.template)
        if "{{" in text:
            raise InvalidFixture(f"a template can only read state fields: {spec.template!r}")
        return {spec.target_field: text}

    return derive


def _side_channel(harness: Harness, spec: written.OnCaught) -> Middleware:
    """`on_caught` can't write to state, so this carries there what it was given."""

    async def report(state: State, next_: NextCall) -> Update:
        before = len(harness.run.caught)
        update = await next_(state)
        caught = harness.run.caught[before:]
        if not caught:
            return update
        count = getattr(state, spec.increment_field) + len(caught)
        return {**update, spec.increment_field: count, spec.capture_message_field: str(caught[-1])}

    return report
