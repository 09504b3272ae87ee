"""Invariants of a fan-out's results, and of which instances a resume runs."""

from typing import Any

from conformance.checks.invariants.registry import distinct, every, invariant
from conformance.checks.invariants.resumes import resumed_record
from conformance.checks.views import category
from conformance.errors import InvalidFixture
from conformance.evidence import Evidence
from conformance.format.base import Values, look_up
from conformance.format.graph import FanOut
from conformance.format.queries import fan_outs
from statepin_runtime.checkpoint import FanOutProgress


def _fan_out(evidence: Evidence) -> FanOut:
    for spec in fan_outs(evidence.case).values():
        return spec
    raise InvalidFixture("an invariant about a fan-out is asserted of a graph with none")


def _final(evidence: Evidence, field: str | None) -> list[Any]:
    return list((evidence.run.final_state or {}).get(field or "", []))


def _degraded_updates(evidence: Evidence) -> list[Values]:
    return [dict(event.post_state) for event in evidence.run.isolations]


def _slots_hold_the_degraded_values(evidence: Evidence, sources: dict[str, str], *, omitted: bool) -> bool:
    updates = _degraded_updates(evidence)
    return every(
        _final(evidence, target) == [update.get(source) for update in updates]
        and every((source not in update) == omitted for update in updates)
        for target, source in sources.items()
    )


@invariant(r"(\w+)_list_length")
def list_length(evidence: Evidence, field: str) -> int:
    look_up(evidence.case.graph.state.fields, field, "field")
    return len(_final(evidence, field))


@invariant("no_duplicate_results")
def results_are_distinct(evidence: Evidence) -> bool:
    return distinct(_final(evidence, _fan_out(evidence).target_field))


@invariant("no_duplicate_error_entries")
def errors_are_distinct(evidence: Evidence) -> bool:
    return distinct(entry["fan_out_index"] for entry in _final(evidence, _fan_out(evidence).errors_field))


@invariant("contribution_is_the_degraded_update")
def slot_is_degraded(evidence: Evidence) -> bool:
    spec = _fan_out(evidence)
    return _slots_hold_the_degraded_values(evidence, {spec.target_field: spec.collect_field}, omitted=False)


@invariant("omitted_collect_field_yields_null_slot", "absent_collect_field_yields_null_slot")
def slot_is_null(evidence: Evidence) -> bool:
    spec = _fan_out(evidence)
    return _slots_hold_the_degraded_values(evidence, {spec.target_field: spec.collect_field}, omitted=True)


@invariant("extra_outputs_read_by_subgraph_field_name")
def extra_slots_are_degraded(evidence: Evidence) -> bool:
    return _slots_hold_the_degraded_values(evidence, _fan_out(evidence).extra_outputs, omitted=False)


@invariant("extra_outputs_omission_is_null_slot")
def extra_slots_are_null(evidence: Evidence) -> bool:
    return _slots_hold_the_degraded_values(evidence, _fan_out(evidence).extra_outputs, omitted=True)


@invariant("strict_reducer_null_slot_raises", "degrade_does_not_suppress_reducer_error")
def null_slot_fails_the_reducer(evidence: Evidence) -> bool:
    spec, error = _fan_out(evidence), evidence.run.error
    return (
        every(spec.collect_field not in update for update in _degraded_updates(evidence))
        and category(error) == "reducer_error"
        and getattr(error, "field_name", None) == spec.target_field
    )


@invariant("degrade_slot_rolled_forward_unchanged")
def degraded_slot_is_kept(evidence: Evidence) -> bool:
    spec, results = _fan_out(evidence), _final(evidence, _fan_out(evidence).target_field)
    return not evidence.run.isolations and every(
        results[event.fan_out_index or 0 :][:1] == [event.post_state.get(spec.collect_field)]
        for run in evidence.runs
        for event in run.isolations
    )


@invariant(r"instance_(\d+)_executes_(\w+)_on_resume")
def instance_runs_node(evidence: Evidence, index: str, node: str) -> bool:
    look_up(evidence.case.subgraphs[_fan_out(evidence).subgraph].nodes, node, "node of the instance")
    return any((call.fan_out_index, call.name) == (int(index), node) for call in evidence.run.calls)


@invariant(r"instance_(\d+)_attempt_index_on_resume")
def first_attempt_index(evidence: Evidence, index: str) -> int | None:
    return next(
        (event.attempt_index for event in evidence.run.events if event.fan_out_index == int(index)), None
    )


@invariant(r"instance_(\d+)_resume_attempt_count")
def attempt_count(evidence: Evidence, index: str) -> int:
    entry = evidence.case.subgraphs[_fan_out(evidence).subgraph].entry
    return sum((call.fan_out_index, call.name) == (int(index), entry) for call in evidence.run.calls)


def _nested_entries(evidence: Evidence) -> list[FanOutProgress]:
    progress = resumed_record(evidence).fan_out_progress
    return [each for each in progress if any(name in fan_outs(evidence.case) for name in each.namespace)]


def _lineage(entry: FanOutProgress) -> tuple[int, ...]:
    return tuple(each.fan_out_index for each in entry.enclosing_fan_out_lineage)


def _ran_under(evidence: Evidence, lineage: tuple[int, ...]) -> set[int]:
    chains = [[at for at in event.fan_out_index_chain if at is not None] for event in evidence.run.events]
    return {chain[-1] for chain in chains if chain and tuple(chain[:-1]) == lineage}


def _unfinished(entry: FanOutProgress) -> set[int]:
    return {index for index, instance in enumerate(entry.instances) if instance.state != "completed"}


@invariant(
    "inner_fan_out_progress_matched_per_enclosing_lineage",
    "each_outer_instance_skips_only_its_own_completed_inner_instances",
)
def runs_just_its_own_unfinished(evidence: Evidence) -> bool:
    return every(
        _ran_under(evidence, _lineage(each)) == _unfinished(each) for each in _nested_entries(evidence)
    )


@invariant("no_inner_instance_skipped_across_enclosing_instances")
def runs_all_its_own_unfinished(evidence: Evidence) -> bool:
    return every(
        _ran_under(evidence, _lineage(each)) >= _unfinished(each) for each in _nested_entries(evidence)
    )


@invariant(
    "legacy_unlineaged_entry_not_applied_to_nested_fan_out",
    "all_inner_instances_re_run_in_every_outer_instance",
)
def entry_without_lineage_skips_nothing(evidence: Evidence) -> bool:
    nested = _nested_entries(evidence)
    return every(
        _ran_under(evidence, (index,)) == set(range(entry.instance_count))
        for entry in nested
        if not _lineage(entry)
        for outer in resumed_record(evidence).fan_out_progress
        if outer not in nested
        for index in _unfinished(outer)
    )
