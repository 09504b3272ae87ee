"""Invariants of parallel branches."""

from conformance.checks.invariants.isolation import reached_state
from conformance.checks.invariants.registry import every, invariant
from conformance.evidence import Call, Evidence
from conformance.format.graph import Branch
from conformance.format.queries import branches


def _calls(evidence: Evidence) -> list[Call]:
    """The calls of the branches that are functions."""
    functions = {name for name, branch in branches(evidence.case).items() if branch.call}
    return [call for call in evidence.run.calls if call.name in functions]


def _conditional(evidence: Evidence, *, holding: bool) -> dict[str, Branch]:
    state = evidence.run.initial_state
    found = branches(evidence.case).items()
    return {name: each for name, each in found if each.when and bool(state[each.when.field]) == holding}


def _ran(evidence: Evidence, name: str, branch: Branch) -> bool:
    bodies = evidence.case.subgraphs[branch.subgraph].nodes.keys() if branch.subgraph else {name}
    return any(call.name in bodies for call in evidence.run.calls)


def _unchanged(evidence: Evidence, field: str) -> bool:
    run = evidence.run
    return run.final_state is not None and run.final_state[field] == run.initial_state[field]


@invariant("branch_started_event_order")
def order_of_dispatch(evidence: Evidence) -> list[str]:
    started = (event.branch_name for event in evidence.run.events if event.phase == "started")
    return list(dict.fromkeys(filter(None, started)))


@invariant("callable_branches_run_without_subgraph")
def functions_get_the_parents_state(evidence: Evidence) -> bool:
    given = {call.name: call.state.keys() for call in _calls(evidence)}
    return every(
        given.get(name) == evidence.case.graph.state.fields.keys() for name in branches(evidence.case)
    )


@invariant("contributions_merge_via_parent_reducer", "sibling_branch_completed")
def updates_are_merged(evidence: Evidence) -> bool:
    succeeded = [call for call in _calls(evidence) if not call.error]
    return every(reached_state(evidence.run, call.update or {}) for call in succeeded)


@invariant("callable_branch_failure_isolated_and_degraded")
def failed_function_is_degraded(evidence: Evidence) -> bool:
    run = evidence.run
    failed = [call for call in _calls(evidence) if call.error]
    return bool(failed) and every(reached_state(run, event.post_state) for event in run.isolations)


@invariant("when_true_branch_dispatches")
def enabled_branches_run(evidence: Evidence) -> bool:
    return every(_ran(evidence, name, each) for name, each in _conditional(evidence, holding=True).items())


@invariant("when_false_branch_skipped")
def disabled_branches_do_not_run(evidence: Evidence) -> bool:
    return every(
        not _ran(evidence, name, each) for name, each in _conditional(evidence, holding=False).items()
    )


@invariant("skipped_branch_no_contribution")
def disabled_branches_write_nothing(evidence: Evidence) -> bool:
    return every(
        _unchanged(evidence, field)
        for each in _conditional(evidence, holding=False).values()
        for field in (each.call.update if each.call else each.outputs)
    )


@invariant("skipped_branch_emits_no_event")
def disabled_branches_are_silent(evidence: Evidence) -> bool:
    heard = {name for event in evidence.run.events for name in (event.branch_name, event.node_name)}
    return every(name not in heard for name in _conditional(evidence, holding=False))


@invariant("uncovered_projected_field_skipped", "parent_keeps_prior_value")
def degraded_branch_leaves_other_outputs_alone(evidence: Evidence) -> bool:
    return every(
        _unchanged(evidence, target)
        for event in evidence.run.isolations
        for each in branches(evidence.case).values()
        if each.middleware
        for target, source in each.outputs.items()
        if source not in event.post_state
    )
