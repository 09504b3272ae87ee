"""The one place that makes checkpoint records. The only version it knows is the declared class's."""

import asyncio
import time
from collections.abc import Iterable, Sequence
from typing import TypeVar

from ..checkpoint.backends.base import Store
from ..checkpoint.backends.durable import DurableStore
from ..checkpoint.errors import CheckpointSaveFailed, CheckpointValueRefused, SuspensionPersistenceFailed
from ..checkpoint.history import History, Snapshot
from ..checkpoint.protocol import (
    Checkpointer,
    CheckpointRecord,
    Cursor,
    FanOutProgress,
    NodePosition,
    SubgraphFrame,
    Suspension,
)
from ..checkpoint.values import detach
from .declared import as_declared
from .errors import RunAborted
from .fan_out_results import Outcome, ResultCodec
from .frames import Frame
from .progress import ActiveFanOuts, InstanceTracker
from .state import State

T = TypeVar("T")


def stores_json(checkpointer: Checkpointer) -> bool:
    return bool(getattr(checkpointer, "supports_state_migration", False))


class Journal:
    def __init__(
        self,
        checkpointer: Checkpointer,
        invocation_id: str,
        correlation_id: str,
        root: Frame,
        resumed_from: str | None = None,
        positions: Iterable[NodePosition] = (),
    ) -> None:
        self.fan_outs = ActiveFanOuts(resumed_from)
        self._checkpointer = checkpointer
        self._is_bundled = isinstance(checkpointer, Store)
        self._invocation_id = invocation_id
        self._correlation_id = correlation_id
        self._root = root
        self._schema_version: str = root.state_cls.schema_version
        self._resumed_from = resumed_from
        self._positions = History(positions)
        self._suspension: Suspension | None = None
        batching = getattr(checkpointer, "fan_out_internal_save_batching", None)
        self._flush_every: int = batching.flush_every if batching else 0
        self._buffered = 0
        self._changes = 1
        self._saved_changes = 0
        self._saved_at = 0.0
        self._idle = asyncio.Event()
        self._idle.set()
        self._failure: BaseException | None = None
        # These states are first saved after a node has seen them, and it may change them and then fail.
        self._declared: dict[Frame, tuple[State, State]] = {
            frame: (frame.state, detach(as_declared(frame.state_cls, frame.state), {}))
            for frame in root.with_descendants()
        }

    def node_completed(self, position: NodePosition | None, instance: InstanceTracker | None) -> None:
        self._changes += 1
        if position is not None:
            (instance.add_position if instance else self._positions.append)(position)

    def instance_started(self, instance: InstanceTracker) -> None:
        self._changes += 1
        self.fan_outs.forget(instance.path, awaiting_too=False)
        instance.set()

    def instance_completed(self, instance: InstanceTracker, outcome: Outcome, codec: ResultCodec) -> None:
        try:
            instance.set(codec.to_progress(outcome, as_json=stores_json(self._checkpointer)))
        except CheckpointValueRefused as error:
            raise RunAborted(CheckpointSaveFailed(self._invocation_id, error)) from None
        self._changes += 1
        self.fan_outs.forget(instance.path, awaiting_too=True)

    async def save_point(self, *, in_instance: bool) -> bool:
        """Save, unless batching holds this save back. Returns whether it saved."""
        self._buffered += 1
        if in_instance and self._buffered < self._flush_every:
            return False
        self._buffered = 0
        if in_instance and isinstance(self._checkpointer, DurableStore):
            # Siblings that are about to save as well can then share this commit.
            await asyncio.sleep(0)
        await self._save()
        return True

    async def run_stopped(self, error: BaseException) -> None:
        """Leave a record to resume from. With batching, a failure loses buffered saves, as a crash does."""
        batched = self._buffered and self._saved_changes and not isinstance(error, asyncio.CancelledError)
        if self._failure is None and not batched and (failure := await self._try_to_save()):
            error.add_note(f"The last save failed as well: {failure}")

    async def run_suspended(self, suspension: Suspension, position: NodePosition | None) -> None:
        # A fan-out that suspends is either over, or starts again.
        self.fan_outs.entries.clear()
        self._suspension = suspension
        self.node_completed(position, None)
        if failure := await self._try_to_save():
            raise SuspensionPersistenceFailed(
                self._invocation_id, str(failure.__cause__)
            ) from failure.__cause__

    async def signalled(self) -> None:
        """Save the run as no longer suspended, or raise CheckpointSaveFailed."""
        if failure := await self._try_to_save():
            raise failure

    def close(self) -> None:
        """A task that middleware left running must not write over the run's last record."""
        self._failure = asyncio.CancelledError()

    async def _try_to_save(self) -> Exception | None:
        try:
            await self._save()
        except RunAborted as aborted:
            return aborted.error
        return None

    async def _save(self) -> None:
        """Saves go one at a time, so none overtakes a newer one. Those that waited share the next."""
        wanted = self._changes
        while self._saved_changes < wanted and not self._idle.is_set():
            await self._idle.wait()
        if self._failure is not None:
            raise self._failure
        if self._saved_changes >= wanted:
            return
        changes = self._changes
        self._idle.clear()
        try:
            await self._checkpointer.save(self._invocation_id, self._record())
            self._saved_changes = changes
        except asyncio.CancelledError:
            raise
        except Exception as error:
            self._failure = RunAborted(CheckpointSaveFailed(self._invocation_id, error))
            raise self._failure from None
        except BaseException as error:
            self._failure = error
            raise
        finally:
            self._idle.set()

    def _record(self) -> CheckpointRecord:
        declared, self._declared = self._declared, {}
        states, inner_frames = [], []
        for frame in self._root.with_descendants():
            live, state = declared.get(frame, (None, None))
            # The same object until the frame steps, which tells a store that nothing changed.
            if live is not frame.state or state is None:
                state = as_declared(frame.state_cls, frame.state)
            self._declared[frame] = frame.state, state
            states.append(state)
            if frame is not self._root:
                version = frame.state_cls.schema_version
                inner_frames.append(SubgraphFrame(frame.next_node, state, version, frame.call))
        fan_outs = [
            FanOutProgress(**{**vars(entry.header), "instances": self._frozen(entry.instances)})
            for entry in self.fan_outs.entries.values()
        ]
        self._saved_at = max(time.time(), self._saved_at + 1e-6)
        return CheckpointRecord(
            invocation_id=self._invocation_id,
            correlation_id=self._correlation_id,
            state=states[0],
            completed_positions=self._frozen(self._positions),
            parent_states=tuple(states if fan_outs else states[:-1]),
            last_saved_at=self._saved_at,
            schema_version=self._schema_version,
            fan_out_progress=tuple(fan_outs),
            cursor=Cursor(self._root.next_node, tuple(inner_frames)),
            resumed_from=self._resumed_from,
            suspension=self._suspension,
        )

    def _frozen(self, history: History[T]) -> Sequence[T]:
        return Snapshot(history) if self._is_bundled else tuple(history.items)
