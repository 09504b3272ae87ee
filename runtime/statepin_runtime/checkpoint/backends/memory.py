"""A store for tests and short runs. It holds any value, and nothing outlives the process."""

import builtins
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace

from pydantic_core import to_json

from ..errors import CheckpointRunClaimed
from ..history import Snapshot
from ..protocol import (
    CheckpointFilter,
    CheckpointRecord,
    CheckpointSummary,
    FanOutInternalSaveBatching,
    RunStatus,
)
from ..values import Copies, detach
from .base import Store


@dataclass
class _Run:
    line_id: str
    record: CheckpointRecord
    state_copies: Copies
    superseded: bool = False

    @property
    def status(self) -> RunStatus:
        return "superseded" if self.superseded else self.record.status


class InMemoryCheckpointer(Store):
    """Keeps live objects, so it can't migrate them to another schema version. Threads may share it."""

    def __init__(self, *, fan_out_internal_save_batching: FanOutInternalSaveBatching | None = None) -> None:
        super().__init__(fan_out_internal_save_batching)
        self._runs: dict[str, _Run] = {}
        self._claims: dict[str, str] = {}
        self._guard = threading.RLock()

    async def save(self, invocation_id: str, record: CheckpointRecord) -> None:
        previous = self._runs.get(invocation_id)
        # The engine makes a new state object at each step, so one seen before needs no second copy.
        from_engine = isinstance(record.completed_positions, Snapshot)
        copies = dict(previous.state_copies) if previous and from_engine else {}
        detached = detach(record, copies)
        states = [record.state, *(frame.state for frame in (record.cursor.frames if record.cursor else ()))]
        kept = {
            id(state): copies[id(state)] for state in states if id(state) in copies and not record.finished
        }
        with self._guard:
            line_id = self._line_of(invocation_id, record.resumed_from)
            if self._claims.get(line_id, invocation_id) != invocation_id:
                raise CheckpointRunClaimed(invocation_id)
            self._runs[invocation_id] = _Run(line_id, detached, kept)
            parent = self._runs.get(record.resumed_from or "")
            # Later on, the parent's id may have been given to a new run.
            if parent and not (previous and previous.record.resumed_from == record.resumed_from):
                parent.superseded = True

    async def load(self, invocation_id: str) -> CheckpointRecord | None:
        run = self._runs.get(invocation_id)
        if run is None:
            return None
        record = run.record
        whole = replace(
            record,
            completed_positions=tuple(record.completed_positions),
            fan_out_progress=tuple(replace(f, instances=tuple(f.instances)) for f in record.fan_out_progress),
        )
        loaded: CheckpointRecord = detach(whole, {})
        return loaded

    async def list(self, filter: CheckpointFilter | None = None) -> builtins.list[CheckpointSummary]:
        wanted = filter or CheckpointFilter()
        with self._guard:
            runs = {invocation_id: replace(run) for invocation_id, run in self._runs.items()}
        summaries = [
            _summarise(invocation_id, run)
            for invocation_id, run in runs.items()
            if wanted.correlation_id in (None, run.record.correlation_id)
        ]
        return sorted(
            (s for s in summaries if wanted.status in (None, s.status)), key=lambda s: s.last_saved_at
        )

    async def delete(self, invocation_id: str) -> None:
        self._delete(invocation_id)

    @asynccontextmanager
    async def claim_run(self, invocation_id: str, resumed_from: str | None = None) -> AsyncIterator[None]:
        with self._guard:
            line_id = self._line_of(invocation_id, resumed_from)
            if line_id in self._claims:
                raise CheckpointRunClaimed(resumed_from or invocation_id)
            self._claims[line_id] = invocation_id
        try:
            yield
        finally:
            with self._guard:
                del self._claims[line_id]

    async def close(self) -> None:
        """There is nothing to let go of: the records stay."""

    async def _status_of(self, invocation_id: str) -> RunStatus | None:
        run = self._runs.get(invocation_id)
        return run.status if run else None

    async def _delete_unchanged(self, run: CheckpointSummary) -> bool:
        with self._guard:
            stored = self._runs.get(run.invocation_id)
            if stored is None or stored.record.last_saved_at != run.last_saved_at:
                return False
            self._delete(run.invocation_id)
            return True

    def _delete(self, invocation_id: str) -> None:
        with self._guard:
            if invocation_id in self._runs:
                if self._runs[invocation_id].line_id in self._claims:
                    raise CheckpointRunClaimed(invocation_id)
                del self._runs[invocation_id]

    def _line_of(self, invocation_id: str, resumed_from: str | None) -> str:
        known = self._runs.get(invocation_id) or self._runs.get(resumed_from or "")
        return known.line_id if known else resumed_from or invocation_id


def _summarise(invocation_id: str, run: _Run) -> CheckpointSummary:
    record = run.record
    size = 0
    # An estimate, and none at all for a state that has no JSON form.
    with suppress(ValueError):
        size = len(to_json(record.state, serialize_unknown=True, bytes_mode="base64"))
    return CheckpointSummary(
        invocation_id,
        record.correlation_id,
        record.last_saved_at,
        len(record.completed_positions),
        record.schema_version,
        run.status,
        size,
        record.cursor.next_node if record.cursor else None,
        record.resumed_from,
        record.suspension.descriptor.signal_id if record.suspension else None,
    )
