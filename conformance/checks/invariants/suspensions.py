"""Invariants of a run that suspends, and of the resume that brings its signal."""

from conformance.checks.invariants.registry import every, invariant
from conformance.checks.views import category
from conformance.evidence import Evidence, Run
from conformance.format.middleware import LoggingWrapper
from conformance.format.queries import nodes
from statepin_runtime.graph import NodeEvent


def _suspended_run(evidence: Evidence) -> Run:
    """The latest run that suspended, up to the one in question. With none, an empty run."""
    earlier = evidence.runs[: evidence.runs.index(evidence.run) + 1]
    return next((run for run in reversed(earlier) if run.suspension), Run())


def _namespace(evidence: Evidence) -> tuple[str, ...]:
    suspension = _suspended_run(evidence).suspension
    return suspension.namespace if suspension else ()


def _events_at(evidence: Evidence, namespace: tuple[str, ...]) -> list[NodeEvent]:
    return [event for event in _suspended_run(evidence).events if event.namespace == namespace]


def _annotation(evidence: Evidence, key: str) -> object:
    suspension = _suspended_run(evidence).suspension
    return (suspension.descriptor.metadata or {}).get(key) if suspension else None


@invariant("suspend_returns_suspended_outcome")
def outcome_names_the_node_that_suspended(evidence: Evidence) -> bool:
    suspenders = [call.name for call in _suspended_run(evidence).calls if call.suspended]
    return every((name,) == _namespace(evidence)[-1:] for name in suspenders)


@invariant(
    "resume_merges_signal_payload",
    "signal_payload_overwrites_field_directly",
    "reducer_not_consulted_on_signal_merge",
)
def next_node_sees_the_payload(evidence: Evidence) -> bool:
    run = evidence.run
    payload = run.signal_payload or {}
    return every(call.state[name] == payload[name] for call in run.calls[:1] for name in payload)


@invariant("resume_continues_after_suspending_node")
def resume_follows_the_edge(evidence: Evidence) -> bool:
    edges = [
        edge for graph in (evidence.case.graph, *evidence.case.subgraphs.values()) for edge in graph.edges
    ]
    targets = [edge.to for edge in edges if (edge.source,) == _namespace(evidence)[-1:]]
    return every(call.name in targets for call in evidence.run.calls[:1])


@invariant(r"resume_re_enters_at_(\w+)")
def resume_begins_at(evidence: Evidence, node: str) -> bool:
    return evidence.run.resumed and every(call.name == node for call in evidence.run.calls[:1])


@invariant(r"(\w+)_runs_post_resume")
def runs_only_after_the_resume(evidence: Evidence, node: str) -> bool:
    before, after = ({call.name for call in run.calls} for run in (_suspended_run(evidence), evidence.run))
    return node in after - before


@invariant("invalid_payload_blocks_resume")
def run_still_waits(evidence: Evidence) -> bool:
    run = evidence.run
    return (
        run.error is not None
        and not run.calls
        and run.record is not None
        and run.record.status == "suspended"
    )


@invariant("error_category_is_resume_payload_invalid")
def payload_is_refused(evidence: Evidence) -> bool:
    return category(evidence.run.error) == "suspension_resume_payload_invalid"


@invariant(
    "resume_against_non_suspended_raises_record_invalid", "resume_covers_completed_and_never_existed_cases"
)
def signal_for_a_finished_or_missing_run_is_refused(evidence: Evidence) -> bool:
    run = evidence.run
    is_over = run.resumed_record is None or run.resumed_record.finished
    return is_over and not run.calls and category(run.error) == "suspension_record_invalid"


@invariant("subgraph_suspend_propagates_to_outer")
def whole_run_waits_in_the_subgraph(evidence: Evidence) -> bool:
    record = _suspended_run(evidence).record
    if record is None or record.cursor is None or not record.cursor.frames:
        return False
    return (record.cursor.next_node, *(frame.next_node for frame in record.cursor.frames)) == _namespace(
        evidence
    )


@invariant(
    "single_instance_suspend_suspends_whole_fan_out", "single_branch_suspend_suspends_whole_parallel_branches"
)
def outer_node_suspends(evidence: Evidence) -> bool:
    namespace = _namespace(evidence)
    phases = [event.phase for event in _events_at(evidence, namespace[:1])]
    return len(namespace) > 1 and phases == ["started", "suspended"]


@invariant("siblings_cancelled_under_fail_fast")
def later_siblings_are_cancelled(evidence: Evidence) -> bool:
    calls = _suspended_run(evidence).calls
    suspender = next((index for index, call in enumerate(calls) if call.suspended), len(calls))
    return every(call.cancelled for call in calls[suspender + 1 :])


@invariant("descriptor_carries_(fan_out_index|branch_name)")
def descriptor_names_its_origin(evidence: Evidence, key: str) -> bool:
    origins = [getattr(e, key) for e in _events_at(evidence, _namespace(evidence)) if e.phase == "suspended"]
    return every(origin is not None and origin == _annotation(evidence, key) for origin in origins)


@invariant(
    "collect_mode_suspend_rejected_at_runtime",
    "collect_mode_parallel_branches_suspend_rejected_at_runtime",
    "middleware_suspend_raises_unsupported_context",
)
def suspending_is_refused(evidence: Evidence) -> bool:
    return category(evidence.run.error) == "suspension_in_unsupported_context"


@invariant("wrapped_node_does_not_execute_after_middleware_suspend_attempt")
def no_node_ran(evidence: Evidence) -> bool:
    return evidence.run.error is not None and not evidence.run.calls


@invariant("no_completed_event_for_suspending_node", "started_followed_by_suspended_in_order")
def suspended_takes_the_place_of_completed(evidence: Evidence) -> bool:
    return [event.phase for event in _events_at(evidence, _namespace(evidence))] == ["started", "suspended"]


@invariant("suspended_event_carries_descriptor")
def only_suspended_events_have_the_descriptor(evidence: Evidence) -> bool:
    run = _suspended_run(evidence)
    descriptor = run.suspension and run.suspension.descriptor
    return every(
        event.descriptor == (descriptor if event.phase == "suspended" else None) for event in run.events
    )


@invariant("paused_record_persists_via_checkpointer_backend")
def record_holds_the_descriptor(evidence: Evidence) -> bool:
    run = _suspended_run(evidence)
    stored = run.record and run.record.suspension
    return bool(stored and run.suspension and stored.descriptor == run.suspension.descriptor)


@invariant("record_type_distinguishes_suspended_from_checkpointed")
def only_a_signal_resumes_it(evidence: Evidence) -> bool:
    return _suspended_run(evidence).resume_without_signal_refused


@invariant(
    "middleware_(pre)_next_block_runs_on_suspending_node",
    "middleware_(post)_next_block_skipped_on_suspending_node",
)
def wrappers_stop_at_next(evidence: Evidence, block: str) -> bool:
    around = [
        node.wrap_with_middleware for name, node in nodes(evidence.case) if name in _namespace(evidence)
    ]
    wrappers = [each for chain in around for each in chain if isinstance(each, LoggingWrapper)]
    log = _suspended_run(evidence).middleware_log
    return every(each.pre_log in log if block == "pre" else each.post_log not in log for each in wrappers)
