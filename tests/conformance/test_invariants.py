"""Each invariant fails when the evidence shows the engine fault that it is there to catch."""

from copy import copy
from dataclasses import replace
from functools import cache

import pytest

from conformance.checks.invariants import INVARIANTS, check_invariants, find_invariant
from conformance.errors import Mismatch
from conformance.evidence import Call
from statepin_runtime.graph import CauseLink
from tests.conformance.corpus import CASES, assertions_of


def sets(**values):
    """A fault that changes the run. A function is given the run, and computes the value."""
    return lambda run: replace(
        run, **{name: new(run) if callable(new) else new for name, new in values.items()}
    )


def each(collection, **values):
    return sets(**{collection: lambda run: [replace(item, **values) for item in getattr(run, collection)]})


def without(collection, unwanted):
    return sets(**{collection: lambda run: [item for item in getattr(run, collection) if not unwanted(item)]})


def doubled(collection):
    return sets(**{collection: lambda run: getattr(run, collection) * 2})


def backwards(collection):
    return sets(**{collection: lambda run: getattr(run, collection)[::-1]})


def final(**fields):
    return sets(final_state=lambda run: run.final_state and {**run.final_state, **fields})


def also_ran(*names):
    return sets(calls=lambda run: run.calls + [Call(name, {}, None) for name in names])


def drained(**values):
    return sets(
        drain=lambda run: run.drain and replace(run.drain, **values),
        node_drains=lambda run: {node: replace(old, **values) for node, old in run.node_drains.items()},
    )


def snapshot(change):
    def fault(run):
        old = run.node_drains["report"]
        return replace(run, node_drains={"report": replace(old, held={"ledger": change(old.held["ledger"])})})

    return fault


def reported(**values):
    return sets(
        isolations=lambda run: [
            replace(event, caught_exception=replace(event.caught_exception, **values))
            for event in run.isolations
        ]
    )


# Each fault, with the invariants that must notice it, spelled as the fixtures spell them.
FAULTS = [
    (doubled("events"), "batch_node_events_count inner_event_pair_count_per_instance"),
    (doubled("events"), "inner_event_identities_unique negate_event_identities_unique_by_chain"),
    (doubled("events"), "edge_resolution_failure_in_completed_event"),
    (without("events", lambda event: event.phase == "started"), "batch_started_present"),
    (without("events", lambda event: event.phase == "completed"), "batch_completed_present"),
    (
        without("events", lambda event: event.fan_out_index_chain == (1, 0)),
        "negate_fan_out_index_chains_seen",
    ),
    (backwards("events"), "branch_started_event_order"),
    (each("events", namespace=("cellar",)), "no_events_for_node"),
    (each("events", attempt_index=2), "inner_attempt_indices_seen attempt_index_reset_to_zero_on_resume"),
    (each("events", attempt_index=2), "instance_2_attempt_index_on_resume"),
    (each("events", fan_out_index=None), "inner_events_have_fan_out_index inner_fan_out_indices_seen"),
    (each("events", fan_out_index=None), "fan_out_inner_events_carry_both_branch_name_and_fan_out_index"),
    (each("events", fan_out_index=0), "batch_node_fan_out_index_absent"),
    (each("events", fan_out_index=0), "negate_scalar_fan_out_index_equals_innermost_chain_element"),
    (each("events", fan_out_index=0), "counter_inner_events_carry_branch_name_but_no_fan_out_index"),
    (each("events", fan_out_index_chain=(0,)), "down_node_fan_out_index_chain_empty"),
    (
        each("events", fan_out_index_chain=(0,)),
        "negate_scalar_fan_out_index_not_unique_across_outer_instances",
    ),
    (each("events", branch_name_chain=()), "across_node_branch_name_chains_seen"),
    (each("events", branch_name="web"), "negate_scalar_branch_name_absent skipped_branch_emits_no_event"),
    (each("events", branch_name="web"), "outermost_events_have_no_branch_name inner_branch_names_seen"),
    (
        each("events", branch_name="web"),
        "inner_events_carry_correct_branch_name counter_inner_branch_name_seen",
    ),
    (each("events", parent_states=({"litres": 0, "minutes": 0},)), "subgraph_re_entry_uses_parent_states"),
    (drained(overran=True), "drain_returned_within_timeout"),
    (drained(timeout_reached=True), "drain_returned_without_blocking_on_post_call_events"),
    (
        drained(held={"ledger": []}),
        "drain_waited_for_all_events second_invocation_drain_independent_of_first",
    ),
    (sets(final_state=None), "graph_state_intact_after_timeout"),
    (
        sets(deliveries=lambda run: run.deliveries[:2]),
        "workers_not_cancelled_on_per_invocation_drain_timeout",
    ),
    (snapshot(lambda held: held[:-1]), "drain_events_for_synchronized_accumulator_read"),
    (snapshot(lambda held: [copy(held[0]), *held]), "drain_scopes_strictly_to_supplied_invocation_id"),
    (
        snapshot(lambda held: [event for event in held if event.fan_out_index != 1]),
        "drain_covered_all_fan_out_instances_via_shared_invocation_id",
    ),
    (
        snapshot(lambda held: [event for event in held if event.branch_name != "south"]),
        "drain_covered_all_parallel_branches_via_shared_invocation_id",
    ),
    (sets(invocation_id="till-2"), "each_invocation_has_unique_invocation_id first_run_invocation_id"),
    (sets(invocation_id="till-2"), "first_and_resumed_invocation_ids_differ"),
    (sets(invocation_id=lambda run: run.caller_invocation_id), "resumed_run_invocation_id_is_fresh_uuidv4"),
    (
        sets(invocation_id=lambda run: run.caller_invocation_id),
        "resumed_run_invocation_id_not_caller_supplied",
    ),
    (sets(correlation_id="new"), "first_run_correlation_id first_run_correlation_id_is_uuidv4"),
    (sets(correlation_id="new"), "resumed_run_correlation_id resumed_correlation_id_matches_original"),
    (doubled("saves"), "save_count"),
    (backwards("saves"), "save_order_matches_completed_event_order"),
    (
        sets(
            saves=lambda run: [replace(record, last_saved_at=9.0 - at) for at, record in enumerate(run.saves)]
        ),
        "last_saved_at_monotonic_across_saves",
    ),
    (
        each("saves", invocation_id="1", correlation_id="1"),
        "invocation_id_is_uuidv4 saved_record_correlation_id",
    ),
    (
        sets(
            record=lambda run: replace(run.record, completed_positions=run.record.completed_positions[::-1])
        ),
        "completed_positions_step_monotonic",
    ),
    (sets(record=lambda run: run.resumed_record), "batching_scoped_to_fan_out_internal_saves_only"),
    (doubled("migrations"), "migration_count single_migration_invocation"),
    (backwards("migrations"), "migration_order_matches_chain"),
    (sets(migrations=[("v1", "v2")]), "migration_registry_not_consulted"),
    (
        sets(error=None),
        "error_category_not strict_reducer_null_slot_raises non_matching_exception_propagates",
    ),
    (also_ran("warm", "web"), "inner_first_node_not_re_run when_false_branch_skipped"),
    (without("calls", lambda call: call.name == "weigh"), "instance_2_executes_weigh_on_resume"),
    (without("calls", lambda call: call.name == "web"), "when_true_branch_dispatches"),
    (each("calls", state={}), "callable_branches_run_without_subgraph callable_receives_pre_merge_state"),
    (doubled("calls"), "instance_2_resume_attempt_count"),
    (final(prices=[5, 6, 5, 6, 7, 8]), "no_duplicate_results prices_list_length"),
    (final(errors=[{"fan_out_index": "2"}] * 2), "no_duplicate_error_entries"),
    (final(captions=[""]), "contribution_is_the_degraded_update degrade_slot_rolled_forward_unchanged"),
    (final(captions=[]), "absent_collect_field_yields_null_slot"),
    (final(credits=[]), "extra_outputs_read_by_subgraph_field_name extra_outputs_omission_is_null_slot"),
    (final(source=""), "skipped_branch_no_contribution contributions_merge_via_parent_reducer"),
    (final(source=""), "uncovered_projected_field_skipped callable_branch_failure_isolated_and_degraded"),
    (final(forecast=""), "engine_sees_degraded_return"),
    (
        without("events", lambda event: event.fan_out_index_chain == (1, 0)),
        "inner_fan_out_progress_matched_per_enclosing_lineage "
        "no_inner_instance_skipped_across_enclosing_instances "
        "all_inner_instances_re_run_in_every_outer_instance",
    ),
    (sets(error=RuntimeError()), "engine_does_not_see_exception default_predicate_catches_bare_exception"),
    (sets(isolations=lambda run: run.events[-1:]), "event_is_distinct_from_node_event"),
    (sets(isolations=lambda run: run.events[-1:]), "no_event_when_predicate_does_not_match"),
    (sets(isolations=[]), "framework_event_still_emits_with_on_caught"),
    (each("isolations", event_name="failure"), "event_name_is_caller_supplied"),
    (each("isolations", attempt_index=0), "retry_exhausts_before_isolation_catches"),
    (doubled("caught"), "on_caught_fires_exactly_once"),
    (sets(caught=[RuntimeError("mast down")]), "on_caught_receives_original_exception"),
    (reported(message=""), "caught_exception_message_captures_str_exc"),
    (reported(category="node_exception"), "caught_exception_category_null_for_non_categorized"),
    (reported(category="node_exception"), "catch_matches_through_node_exception_carrier"),
    (reported(category="provider_unavailable"), "derived_category_is_outermost_non_carrier_with_category"),
    (
        reported(chain=(CauseLink("node_exception", "", True),)),
        "chain_includes_carrier_and_originating chain_has_two_non_carrier_links "
        "node_level_chain_is_single_non_carrier_link",
    ),
    (each("calls", name="ask"), "resume_continues_after_suspending_node resume_re_enters_at_seal"),
    (each("calls", suspended=True), "suspend_returns_suspended_outcome"),
    (each("calls", state={"approved": True, "notes": ["filed", "seen"]}), "resume_merges_signal_payload"),
    (each("calls", cancelled=False), "siblings_cancelled_under_fail_fast"),
    (also_ran("archive"), "archive_runs_post_resume invalid_payload_blocks_resume"),
    (also_ran("pay"), "resume_against_non_suspended_raises_record_invalid"),
    (also_ran("work"), "wrapped_node_does_not_execute_after_middleware_suspend_attempt"),
    (sets(error=RuntimeError()), "error_category_is_resume_payload_invalid"),
    (sets(error=RuntimeError()), "collect_mode_suspend_rejected_at_runtime"),
    (
        sets(record=None),
        "subgraph_suspend_propagates_to_outer paused_record_persists_via_checkpointer_backend",
    ),
    (backwards("events"), "started_followed_by_suspended_in_order"),
    (each("events", phase="completed"), "single_instance_suspend_suspends_whole_fan_out"),
    (each("events", fan_out_index=0), "descriptor_carries_fan_out_index"),
    (each("events", descriptor=None), "suspended_event_carries_descriptor"),
    (sets(resume_without_signal_refused=False), "record_type_distinguishes_suspended_from_checkpointed"),
    (sets(middleware_log=[]), "middleware_pre_next_block_runs_on_suspending_node"),
    (sets(middleware_log=["asking", "asked"]), "middleware_post_next_block_skipped_on_suspending_node"),
]
FAULT_OF = {name: fault for fault, names in FAULTS for name in names.split()}


@cache
def uses():
    """For each invariant in the fixtures: evidence on which it holds, and the value expected."""
    return {
        name: (evidence, value)
        for label in CASES
        for evidence, assertion, block in assertions_of(label)
        if assertion in ("invariants", "observer_event_invariants")
        for name, value in block.items()
    }


@pytest.mark.parametrize("name", FAULT_OF)
def test_invariant_notices_its_fault(name):
    evidence, value = uses()[name]
    check_invariants(evidence, {name: value})

    runs = list(map(FAULT_OF[name], evidence.runs))
    faulty = replace(evidence, runs=runs, run=runs[evidence.runs.index(evidence.run)])

    with pytest.raises(Mismatch, match=name):
        check_invariants(faulty, {name: value})


def test_every_invariant_check_has_a_fault():
    tested = {INVARIANTS[find_invariant(name).re.pattern] for name in FAULT_OF}
    assert [pattern for pattern, check in INVARIANTS.items() if check not in tested] == []
