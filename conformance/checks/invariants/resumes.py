"""Invariants that tie a resumed run to the run before it."""

from conformance.checks.invariants.registry import every, invariant
from conformance.checks.matching import is_uuid4
from conformance.errors import InvalidFixture
from conformance.evidence import Evidence, Run
from statepin_runtime.checkpoint import CheckpointRecord


def resumed_record(evidence: Evidence) -> CheckpointRecord:
    if evidence.run.resumed_record is None:
        raise InvalidFixture("an invariant about a resume is asserted of a run that resumed nothing")
    return evidence.run.resumed_record


def _first(evidence: Evidence) -> Run:
    if not evidence.run.resumed or len(evidence.runs) < 2:
        raise InvalidFixture("an invariant compares a resume with a first run, but the case lacks one")
    return evidence.runs[-2]


@invariant("first_run_invocation_id")
def first_id(evidence: Evidence) -> str | None:
    return _first(evidence).invocation_id


@invariant("resumed_invocation_id_differs_from_original", "first_and_resumed_invocation_ids_differ")
def id_is_new(evidence: Evidence) -> bool:
    return evidence.run.invocation_id not in (None, _first(evidence).invocation_id)


@invariant("resumed_run_invocation_id_is_fresh_uuidv4")
def id_is_minted(evidence: Evidence) -> bool:
    return id_is_new(evidence) and is_uuid4(evidence.run.invocation_id)


@invariant("resumed_run_invocation_id_not_caller_supplied")
def callers_id_is_ignored(evidence: Evidence) -> bool:
    run = evidence.run
    return run.caller_invocation_id is not None and run.invocation_id not in (None, run.caller_invocation_id)


@invariant("first_run_correlation_id")
def first_correlation_id(evidence: Evidence) -> str | None:
    return _first(evidence).correlation_id


@invariant("first_run_correlation_id_is_uuidv4")
def correlation_id_is_minted(evidence: Evidence) -> bool:
    return is_uuid4(_first(evidence).correlation_id)


@invariant("resumed_run_correlation_id")
def resumed_correlation_id(evidence: Evidence) -> str | None:
    return evidence.run.correlation_id


@invariant(
    "resumed_correlation_id_matches_original",
    "resumed_run_correlation_id_matches_first",
    "correlation_id_uniform_across_both_runs",
    "no_new_correlation_id_generated_on_resume",
)
def correlation_id_is_kept(evidence: Evidence) -> bool:
    runs = [_first(evidence), evidence.run]
    seen = {run.correlation_id for run in runs} | {
        record.correlation_id for run in runs for record in run.saves
    }
    return len(seen) == 1 and None not in seen


@invariant("attempt_index_reset_to_zero_on_resume")
def attempts_start_again(evidence: Evidence) -> bool:
    had_retried = any(event.attempt_index for event in _first(evidence).events)
    return had_retried and every(event.attempt_index == 0 for event in evidence.run.events[:1])


@invariant("inner_first_node_not_re_run", "after_node_crash_rolls_node_forward")
def recorded_nodes_do_not_run(evidence: Evidence) -> bool:
    ran = {call.name for call in evidence.run.calls}
    return every(each.node_name not in ran for each in resumed_record(evidence).completed_positions)


@invariant("subgraph_re_entry_uses_parent_states")
def re_enters_under_the_saved_parents(evidence: Evidence) -> bool:
    saved = [dict(state) for state in resumed_record(evidence).parent_states]
    return bool(saved) and every(
        [dict(state) for state in event.parent_states] == saved for event in evidence.run.events[:1]
    )
