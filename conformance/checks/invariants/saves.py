"""Invariants of the records that a run saves, and of the migrations that a resume runs."""

from itertools import pairwise

from conformance.checks.invariants.registry import every, invariant
from conformance.checks.matching import Test, is_uuid4
from conformance.checks.views import category
from conformance.evidence import Evidence


@invariant("save_count")
def save_count(evidence: Evidence) -> int:
    return len(evidence.run.saves)


@invariant("save_order_matches_completed_event_order")
def saves_follow_events(evidence: Evidence) -> bool:
    run = evidence.run
    saved = [(each.node_name, each.step) for record in run.saves for each in record.completed_positions[-1:]]
    return bool(saved) and saved == [(event.node_name, event.step) for event in run.completed_events]


@invariant("invocation_id_is_uuidv4")
def records_have_a_minted_id(evidence: Evidence) -> bool:
    return every(is_uuid4(record.invocation_id) for record in evidence.run.saves)


@invariant("last_saved_at_monotonic_across_saves")
def time_runs_forward(evidence: Evidence) -> bool:
    return every(
        earlier.last_saved_at <= later.last_saved_at for earlier, later in pairwise(evidence.run.saves)
    )


@invariant("completed_positions_step_monotonic")
def steps_run_forward(evidence: Evidence) -> bool:
    positions = evidence.run.record.completed_positions if evidence.run.record else ()
    return every(earlier.step < later.step for earlier, later in pairwise(positions))


@invariant("saved_record_correlation_id")
def saved_correlation_id(evidence: Evidence) -> object:
    found = {record.correlation_id for run in evidence.runs for record in run.saves}
    return found.pop() if len(found) == 1 else sorted(found)


@invariant("batching_scoped_to_fan_out_internal_saves_only")
def outer_saves_are_not_held_back(evidence: Evidence) -> bool:
    run = evidence.run
    return (
        run.record is not None
        and not run.record.fan_out_progress
        and dict(run.record.state) == run.final_state
    )


@invariant("migration_count", "migration_invocation_count")
def migration_count(evidence: Evidence) -> int:
    return len(evidence.run.migrations)


@invariant("single_migration_invocation")
def one_migration_ran(evidence: Evidence) -> bool:
    return len(evidence.run.migrations) == 1


@invariant("migration_registry_not_consulted")
def no_migration_ran(evidence: Evidence) -> bool:
    return evidence.run.resumed and not evidence.run.migrations


@invariant("migration_order_matches_chain")
def migrations_form_a_chain(evidence: Evidence) -> bool:
    run = evidence.run
    if run.resumed_record is None or run.record is None:
        return False
    starts = [run.resumed_record.schema_version, *(new for _, new in run.migrations)]
    return starts == [*(old for old, _ in run.migrations), run.record.schema_version]


@invariant("error_category_not")
def error_is_of_another_kind(evidence: Evidence) -> Test:
    raised = category(evidence.run.error)
    return Test(raised, lambda ruled_out: raised is not None and raised not in ruled_out)
