"""Checkpoint records, under the names that fixtures use."""

from collections.abc import Sequence

from conformance.checks.matching import Test, View
from conformance.evidence import Evidence
from conformance.format.queries import fan_outs
from statepin_runtime.checkpoint import CheckpointRecord, FanOutInstanceProgress, NodePosition

INSTANCE_STATES = {"completed", "in_flight", "not_started"}


def record_view(evidence: Evidence, record: CheckpointRecord) -> View:
    completed = [position.node_name for position in record.completed_positions]
    progress = {
        each.fan_out_node_name: View(
            instance_count=each.instance_count, instances=list(map(_instance_view, each.instances))
        )
        for each in record.fan_out_progress
    }
    version = record.schema_version
    if not version and evidence.case.graph.state.schema_version is None:
        # The spec's own stand-in for no version is "", which <any-string> otherwise refuses.
        version_view: object = Test(version, lambda expected: expected in ("", "<any-string>"))
    else:
        version_view = version
    return View(
        invocation_id=record.invocation_id,
        correlation_id=record.correlation_id,
        schema_version=version_view,
        last_saved_at=record.last_saved_at,
        state=record.state,
        after_node=completed[-1] if completed else None,
        completed_positions=_positions_view(record.completed_positions),
        parent_states=record.parent_states,
        parent_states_present=bool(record.parent_states),
        parent_states_outermost_first=_begins_with_outermost(evidence, record),
        fan_out_progress=progress or None,
        fan_out_node_in_completed_positions=any(name in completed for name in fan_outs(evidence.case)),
    )


def _begins_with_outermost(evidence: Evidence, record: CheckpointRecord) -> bool:
    fields = evidence.case.graph.state.fields
    return bool(record.parent_states) and dict(record.parent_states[0]).keys() == fields.keys()


def _instance_view(instance: FanOutInstanceProgress) -> View:
    return View(
        state=instance.state,
        state_one_of=Test(instance.state, lambda states: {instance.state} <= set(states) <= INSTANCE_STATES),
        result=instance.result,
        result_present=instance.result is not None,
        result_is_error=instance.result_is_error,
        completed_inner_positions=_positions_view(instance.completed_inner_positions),
    )


def _positions_view(positions: Sequence[NodePosition]) -> list[View]:
    return [
        View(
            namespace=each.namespace,
            node_name=each.node_name,
            step=each.step,
            attempt_index=each.attempt_index,
            fan_out_index=each.fan_out_index,
        )
        for each in positions
    ]
