"""The engine's real stores, with each save watched, so that a run can be cut short just after one."""

import asyncio
import time
from pathlib import Path

from conformance.errors import MissingPrimitive
from conformance.format.case import BatchedStore, SeededFanOut, SeededRecord
from conformance.harness import Harness
from statepin_runtime.checkpoint import (
    CheckpointRecord,
    EnclosingFanOutInstance,
    FanOutInstanceProgress,
    FanOutInternalSaveBatching,
    FanOutProgress,
    InMemoryCheckpointer,
    NodePosition,
    SQLiteCheckpointer,
)


class WatchedStore:
    def __init__(self, harness: Harness, spec: str | BatchedStore, folder: Path) -> None:
        self._harness = harness
        self.store = _open(spec, folder)
        self._attempts = 0
        # The engine is given the store itself, since a stand-in would bypass its claims and batching.
        self.put = self.store.save
        vars(self.store)["save"] = self._save

    async def _save(self, invocation_id: str, record: CheckpointRecord) -> None:
        run, crash = self._harness.run, self._harness.crash
        if run.crashed:
            # A dead process saves nothing, whatever the engine does as it is cancelled.
            return
        self._attempts += 1
        if self._attempts == self._harness.case.failing_save:
            raise OSError("the store refuses this save")
        await self.put(invocation_id, record)
        run.saves.append(record)
        if crash and crash.is_due(record):
            run.crashed = True
            crash.victim.cancel()
            await asyncio.sleep(0)


def _open(spec: str | BatchedStore, folder: Path) -> InMemoryCheckpointer | SQLiteCheckpointer:
    if isinstance(spec, BatchedStore):
        batching = FanOutInternalSaveBatching(flush_every=spec.fan_out_internal_save_batching.flush_every)
        return InMemoryCheckpointer(fan_out_internal_save_batching=batching)
    if spec == "in_memory":
        return InMemoryCheckpointer()
    if spec == "sqlite":
        return SQLiteCheckpointer(folder / "checkpoints.db")
    raise MissingPrimitive(f"no checkpointer is called {spec!r}")


def seeded_record(spec: SeededRecord) -> CheckpointRecord:
    return CheckpointRecord(
        invocation_id="seeded-invocation",
        correlation_id="seeded-correlation",
        state=spec.state,
        completed_positions=tuple(
            NodePosition(tuple(each.namespace), each.node_name, each.step, each.attempt_index)
            for each in spec.completed_positions
        ),
        parent_states=tuple(spec.parent_states),
        last_saved_at=time.time(),
        schema_version=spec.schema_version,
        fan_out_progress=tuple(map(_seeded_fan_out, spec.fan_out_progress)),
    )


def _seeded_fan_out(spec: SeededFanOut) -> FanOutProgress:
    return FanOutProgress(
        fan_out_node_name=spec.fan_out_node_name,
        namespace=tuple(spec.namespace),
        instance_count=spec.instance_count,
        instances=tuple(
            FanOutInstanceProgress(each.state, each.result, each.result_is_error) for each in spec.instances
        ),
        enclosing_fan_out_lineage=tuple(
            EnclosingFanOutInstance(tuple(each.namespace), each.fan_out_node_name, each.fan_out_index)
            for each in spec.enclosing_fan_out_lineage
        ),
    )
