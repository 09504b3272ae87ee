"""Whether a stored run is waiting for the resume that has come, and what a suspended one waits for."""

from typing import Any

from ..checkpoint.backends.base import Store
from ..checkpoint.errors import CheckpointResumeRefused, SuspensionRecordInvalid
from ..checkpoint.protocol import Checkpointer, CheckpointFilter, CheckpointRecord, RunStatus, Suspension
from .frames import Frame
from .outcomes import Suspended


async def require_unfinished(checkpointer: Checkpointer, record: CheckpointRecord) -> None:
    """Refuse a run that is over, or that another resume has taken up."""
    if (status := await _status_of(checkpointer, record)) != "unfinished":
        reason = "it was resumed already" if status == "superseded" else f"it is {status}"
        raise CheckpointResumeRefused(record.invocation_id, status, reason)


async def load_suspended(
    checkpointer: Checkpointer, invocation_id: str, signal_id: str | None = None
) -> tuple[CheckpointRecord, Suspension]:
    """The record of a run that waits: for the given signal, or for any."""
    record = await checkpointer.load(invocation_id)
    if record is None:
        raise SuspensionRecordInvalid(invocation_id, None, "the store has no such run")
    if record.suspension is None:
        status = await _status_of(checkpointer, record)
        raise SuspensionRecordInvalid(invocation_id, status, f"it is {status}, and waits for no signal")
    if signal_id not in (None, awaited := record.suspension.descriptor.signal_id):
        raise SuspensionRecordInvalid(
            invocation_id, "suspended", f"it waits for {awaited!r}, not {signal_id!r}"
        )
    return record, record.suspension


def suspended_at(
    root: Frame, invocation_id: str, correlation_id: str, suspension: Suspension
) -> Suspended[Any]:
    """The outcome of a run whose frames stand where it suspended."""
    namespace, inner_states = suspension.namespace, tuple(f.state for f in root.with_descendants()[1:])
    return Suspended(
        invocation_id,
        correlation_id,
        root.state,
        suspension.descriptor,
        namespace[0],
        namespace,
        inner_states,
    )


async def _status_of(checkpointer: Checkpointer, record: CheckpointRecord) -> RunStatus:
    """A record does not know that it has been resumed, but its store does."""
    if isinstance(checkpointer, Store):
        return await checkpointer._status_of(record.invocation_id) or record.status
    for run in await checkpointer.list(CheckpointFilter(record.correlation_id)):
        if record.invocation_id == run.resumed_from:
            return "superseded"
        if record.invocation_id == run.invocation_id and run.status == "superseded":
            return "superseded"
    return record.status
