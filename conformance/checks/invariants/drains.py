"""Invariants of `drain` and `drain_events_for`."""

from conformance.checks.invariants.registry import distinct, every, invariant
from conformance.evidence import Drained, Evidence, Run
from conformance.format.queries import branches, fan_outs
from statepin_runtime.graph import NodeEvent


def _drains(run: Run) -> list[Drained]:
    return [*filter(None, [run.drain]), *run.node_drains.values()]


def _timed_out(evidence: Evidence) -> list[Run]:
    return [run for run in evidence.runs if any(drained.timeout_reached for drained in _drains(run))]


def _drained_whole(run: Run) -> bool:
    """The probe only hears what was delivered, so the bodies' calls say how much there was."""
    return (
        run.drain is not None
        and not run.drain.timeout_reached
        and len(run.completed_events) >= len(run.calls)
        and every(held == run.events for held in run.drain.held.values())
    )


def _snapshots(run: Run) -> list[tuple[list[NodeEvent], list[NodeEvent]]]:
    """Each snapshot taken in a node, with the events emitted up to that node's start."""
    found = []
    for node, drained in run.node_drains.items():
        starts = [
            at for at, event in enumerate(run.events) if (event.node_name, event.phase) == (node, "started")
        ]
        emitted = run.events[: starts[-1] + 1] if starts else []
        found += [(held, emitted) for held in drained.held.values()]
    return found


@invariant("drain_returned_within_timeout")
def kept_the_deadline(evidence: Evidence) -> bool:
    return every(not drained.overran for run in evidence.runs for drained in _drains(run))


@invariant("drain_waited_for_all_events")
def waited_for_all(evidence: Evidence) -> bool:
    return _drained_whole(evidence.run)


@invariant("second_invocation_drain_independent_of_first")
def starts_clean_after_a_timeout(evidence: Evidence) -> bool:
    first, *later = evidence.runs
    return first in _timed_out(evidence) and every(map(_drained_whole, later))


@invariant("graph_state_intact_after_timeout", "graph_state_intact_after_per_invocation_drain_timeout")
def runs_again_after_a_timeout(evidence: Evidence) -> bool:
    again = evidence.runs[-1]
    return every(
        run.final_state is not None and run.final_state == again.final_state and run is not again
        for run in _timed_out(evidence)[:1]
    )


@invariant("workers_not_cancelled_on_per_invocation_drain_timeout")
def delivery_goes_on_after_a_timeout(evidence: Evidence) -> bool:
    return every(
        len(run.completed_events) >= len(run.calls) and run.delivered_to(observer.name) == run.events
        for run in _timed_out(evidence)
        for observer in evidence.case.observers
    )


@invariant("drain_events_for_synchronized_accumulator_read")
def snapshot_is_current(evidence: Evidence) -> bool:
    return every(emitted and held == emitted for held, emitted in _snapshots(evidence.run))


@invariant("drain_returned_without_blocking_on_post_call_events")
def ignores_later_events(evidence: Evidence) -> bool:
    run = evidence.run
    in_time = every(not drained.timeout_reached for drained in run.node_drains.values())
    return in_time and every(len(held) < len(run.events) for held, _ in _snapshots(run))


@invariant("drain_scopes_strictly_to_supplied_invocation_id")
def each_snapshot_is_of_its_own_run(evidence: Evidence) -> bool:
    return every(
        every(any(event is own for own in run.events) for event in held)
        for run in evidence.runs
        for held, _ in _snapshots(run)
    )


@invariant("drain_covered_all_fan_out_instances_via_shared_invocation_id")
def covers_every_instance(evidence: Evidence) -> bool:
    ran = {call.fan_out_index for call in evidence.run.calls}
    return bool(fan_outs(evidence.case)) and every(
        {event.fan_out_index for event in held if event.phase == "completed"} == ran
        for held, _ in _snapshots(evidence.run)
    )


@invariant("drain_covered_all_parallel_branches_via_shared_invocation_id")
def covers_every_branch(evidence: Evidence) -> bool:
    return every(
        name in {event.branch_name for event in held if event.phase == "completed"}
        for held, _ in _snapshots(evidence.run)
        for name in branches(evidence.case)
    )


@invariant("each_invocation_has_unique_invocation_id")
def ids_differ(evidence: Evidence) -> bool:
    ids = [run.invocation_id for run in evidence.runs]
    return all(ids) and distinct(ids)
