"""The assertions that a fixture can make about one run."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from typing import Any

from conformance.checks.invariants import check_invariants
from conformance.checks.matching import Test, View, as_list, as_mapping, match
from conformance.checks.records import record_view
from conformance.checks.views import (
    descriptor_view,
    drain_view,
    error_view,
    event_view,
    isolation_view,
    origin,
    state_view,
)
from conformance.errors import InvalidFixture, Mismatch
from conformance.evidence import Drained, Evidence, Run
from conformance.format.base import look_up
from conformance.format.queries import nodes
from statepin_runtime.graph import NodeEvent, Suspended, default_classifier

Assertion = Callable[[Evidence, Any, str], None]


def check_run(evidence: Evidence, assertions: list[tuple[str, object]]) -> None:
    run = evidence.run
    checks = [(look_up(ASSERTIONS, name, "assertion"), expected, name) for name, expected in assertions]
    if run.error and not any(check is _error for check, _, _ in checks):
        raise Mismatch(f"the run raised {run.error!r}") from run.error
    if run.suspension and "outcome" not in dict(assertions):
        raise Mismatch(f"the run suspended at {run.suspension.node_name}")
    _check_transience(run)
    for check, expected, name in checks:
        check(evidence, expected, name)


def _check_transience(run: Run) -> None:
    """The engine goes by an error's category, so a mock's `transient` is a claim about the engine."""
    for error in run.failures:
        if getattr(error, "declared_transient", None) and not default_classifier(error, None):
            raise Mismatch(f"{error!r} is transient, yet the default classifier refuses it")
    for error in run.retried_by_default:
        if getattr(origin(error), "declared_transient", None) is False:
            raise Mismatch(f"{error!r} is not transient, yet it was retried")


def _equals(measure: Callable[[Run], object]) -> Assertion:
    return lambda evidence, expected, where: match(expected, measure(evidence.run), where)


def _final_state(evidence: Evidence, expected: Any, where: str) -> None:
    state = evidence.run.final_state
    if state is None or not isinstance(expected, dict):
        raise Mismatch(f"{where}: expected {expected!r}, got {state!r}")
    match(expected, state_view(evidence, state, expected), where)


def _error(evidence: Evidence, expected: Any, where: str) -> None:
    if evidence.run.error is None:
        raise Mismatch(f"{where}: the run raised nothing")
    match(expected, error_view(evidence, evidence.run.error), where)


def _events(expected: Any, events: Sequence[NodeEvent], where: str) -> None:
    match(expected, [event_view(event) for event in events], where)
    # An event is written with an error or without: leaving it out says that there is none.
    for index, (written, event) in enumerate(zip(expected, events, strict=True)):
        if event.error and not {"error", "error_category"} & written.keys():
            raise Mismatch(f"{where}[{index}] has the error {event.error!r}")
        if event.post_state is not None and (event.error or event.phase == "started"):
            raise Mismatch(f"{where}[{index}] has a post_state")


def _observer_events(evidence: Evidence, expected: Any, where: str) -> None:
    if isinstance(expected, list):
        _events(expected, evidence.run.events, where)
        return
    delivered = {each.name: evidence.run.delivered_to(each.name) for each in evidence.case.observers}
    for observer, events in as_mapping(expected, where).items():
        _events(events, look_up(delivered, observer, "observer"), f"{where}.{observer}")


def _last_event(evidence: Evidence, expected: Any, where: str) -> None:
    node = as_mapping(expected, where).get("node_name")
    _events([expected], [event for event in evidence.run.events if event.node_name == node][-1:], where)


def _each_snapshot(check: Callable[[Evidence, Any, list[NodeEvent], str], None]) -> Assertion:
    def assertion(evidence: Evidence, expected: Any, where: str) -> None:
        for node, observers in as_mapping(expected, where).items():
            held = look_up(evidence.run.node_drains, node, "node that drained").held
            for observer, wanted in as_mapping(observers, where).items():
                check(evidence, wanted, look_up(held, observer, "snapshot"), f"{where}.{node}.{observer}")

    return assertion


def _snapshot_invariants(evidence: Evidence, expected: Any, events: list[NodeEvent], where: str) -> None:
    check_invariants(replace(evidence, run=replace(evidence.run, events=events)), expected, where)


def _drain_summary(drained: Drained | None) -> View:
    if drained is None:
        raise InvalidFixture("drain_summary needs a drain directive")
    return drain_view(drained)


def _saved_record(evidence: Evidence, expected: Any, where: str) -> None:
    if evidence.run.record is None:
        raise Mismatch(f"{where}: the store holds no record of the run")
    match(expected, record_view(evidence, evidence.run.record), where)


def _saves(evidence: Evidence, expected: Any, where: str) -> None:
    match(expected, [record_view(evidence, record) for record in evidence.run.saves], where)


def _every_save(evidence: Evidence, expected: Any, where: str) -> None:
    _saves(evidence, [expected] * max(1, len(evidence.run.saves)), where)


def _nodes_skipped(evidence: Evidence, expected: Any, where: str) -> None:
    bodies = {name for name, node in nodes(evidence.case) if node.written_order}
    match(
        sorted(as_list(expected, where)), sorted(bodies - {call.name for call in evidence.run.calls}), where
    )


def _instances_executed(run: Run) -> list[int]:
    return sorted({call.fan_out_index for call in run.calls if call.fan_out_index is not None})


def _instances_skipped(run: Run) -> list[int]:
    progress = run.resumed_record.fan_out_progress if run.resumed_record else ()
    count = max((each.instance_count for each in progress), default=0)
    return sorted(set(range(count)) - set(_instances_executed(run)))


def _concurrency(run: Run) -> View:
    """The most instances between their first event and their last; it must reach the bound, if it can."""
    spans: dict[int, list[int]] = {}
    for moment, event in enumerate(run.events):
        if event.fan_out_index is not None:
            spans.setdefault(event.fan_out_index, []).append(moment)
    peak = max((sum(o[0] <= span[0] <= o[-1] for o in spans.values()) for span in spans.values()), default=0)
    return View(max_in_flight=Test(peak, lambda bound: 0 < peak == min(bound, len(spans))))


def _suspension(run: Run) -> Suspended[Any]:
    if run.suspension is None:
        raise Mismatch("the run did not suspend")
    return run.suspension


def _stored(run: Run) -> View:
    status = run.record and run.record.status
    return View(paused_invocation_record_exists=status == "suspended", record_type=status)


def _mentions(text: str) -> Test:
    return Test(text, lambda words: all(word in text for word in as_list(words, "mentions")))


ASSERTIONS: dict[str, Assertion] = {
    "final_state": _final_state,
    "execution_order": _equals(lambda run: run.execution_order),
    "outcome": _equals(lambda run: run.outcome),
    "error": _error,
    "final_state_at_error": _equals(lambda run: run.state_at_error),
    "suspended_state": _equals(lambda run: _suspension(run).state),
    "suspending_node": _equals(lambda run: _suspension(run).node_name),
    "descriptor": _equals(lambda run: descriptor_view(_suspension(run).descriptor)),
    "checkpointer_assertions": _equals(_stored),
    "middleware_log_captured": _equals(lambda run: run.middleware_log),
    "expected_error": _error,
    "first_run_expected_error": _error,
    "recoverable_state": _equals(lambda run: getattr(run.error, "recoverable_state", None)),
    "no_propagated_error": _equals(lambda run: run.error is None),
    "warnings": _equals(lambda run: [View(mentions=_mentions(text)) for text in run.warnings]),
    "invariants": check_invariants,
    "observer_events": _observer_events,
    "final_accumulator_state": _observer_events,
    "expected_attempt_events": _observer_events,
    "expected_observer_event": _last_event,
    "observer_event_invariants": check_invariants,
    "delivery_order": _equals(
        lambda run: [View(event_view(each.event), observer=each.observer) for each in run.deliveries]
    ),
    "empty_phases_raises_at_registration": lambda evidence, expected, where: match(
        expected, evidence.empty_phases_refused, where
    ),
    "drain_summary": _equals(lambda run: _drain_summary(run.drain)),
    "node_drain_summaries": _equals(
        lambda run: View({node: drain_view(drained) for node, drained in run.node_drains.items()})
    ),
    "node_accumulator_snapshots": _each_snapshot(lambda _, wanted, held, where: _events(wanted, held, where)),
    "node_accumulator_snapshot_invariants": _each_snapshot(_snapshot_invariants),
    "trace_records": _equals(
        lambda run: View({name: list(map(View, seen)) for name, seen in run.traces.items()})
    ),
    "timing_records": _equals(lambda run: [View(asdict(record)) for record in run.timings]),
    "expected_failure_isolation_event": lambda evidence, expected, where: match(
        [expected], list(map(isolation_view, evidence.run.isolations)), where
    ),
    "no_failure_isolation_event": _equals(lambda run: not run.isolations),
    "concurrency_invariant": _equals(_concurrency),
    "checkpoint_saves": _saves,
    "every_save_assertions": _every_save,
    "latest_record_assertions": _saved_record,
    "saved_record_assertions": _saved_record,
    "migrations_run": _equals(lambda run: [f"{old}->{new}" for old, new in run.migrations]),
    "nodes_executed_during_resume": _equals(lambda run: [call.name for call in run.calls]),
    "nodes_skipped_during_resume": _nodes_skipped,
    "instances_executed_during_resume": _equals(_instances_executed),
    "instances_skipped_during_resume": _equals(_instances_skipped),
    "successful_attempt_index_during_resume": _equals(
        lambda run: next((event.attempt_index for event in run.completed_events if not event.error), None)
    ),
}
