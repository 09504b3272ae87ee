"""The one place that makes checkpoint records. The only version it knows is the declared class's."""

import asyncio
import time
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from ..checkpoint.backends.base import Store
from ..checkpoint.backends.durable import DurableStore
from ..checkpoint.errors import CheckpointSaveFailed, CheckpointValueRefused
from ..checkpoint.history import History, Snapshot
from ..checkpoint.protocol import (
    Checkpointer,
    CheckpointRecord,
    Cursor,
    FanOutProgress,
    NodePosition,
    SubgraphFrame,
)
from ..checkpoint.values import detach
from .context import Frame, Run, RunAborted, Scope
from .declared import as_declared
from .dispatch import Dispatch, InnerDispatch
from .fan_out_results import Outcome, ResultCodec
from .progress import ActiveFanOuts, InstanceTracker
from .state import State

T = TypeVar("T")


def stores_json(checkpointer: Checkpointer) -> bool:
    return bool(getattr(checkpointer, "supports_state_migration", False))


class Journal:
    def __init__(
        self,
        checkpointer: Checkpointer,
        run: Run,
        root: Frame,
        resumed_from: str | None = None,
        positions: Iterable[NodePosition] = (),
    ) -> None:
        self.fan_outs = ActiveFanOuts(resumed_from)
        self._checkpointer = checkpointer
        self._run = run
        self._root = root
        self._schema_version: str = root.graph.state_cls.schema_version
        self._resumed_from = resumed_from
        self._positions = History(positions)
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
            frame: (frame.state, detach(as_declared(frame.graph.state_cls, frame.state), {}))
            for frame in self._frames()
        }

    async def node_completed(self, dispatch: Dispatch, frame: Frame) -> None:
        scope, instance = dispatch.scope, dispatch.scope.instance
        self._changes += 1
        if dispatch.runs_graphs:
            self.fan_outs.forget_under(scope, dispatch.name)
        if dispatch.step is not None:
            position = NodePosition(
                scope.namespace, dispatch.name, dispatch.step, dispatch.attempt_index, scope.fan_out_index
            )
            (instance.add_position if instance else self._positions.append)(position)
        # An instance's last node shares its save with the instance's result.
        ends_instance = instance and frame.next_node is None and scope.fan_out_index_chain[-1] is not None
        if not ends_instance:
            await self._save_point(dispatch, frame.state)

    def instance_started(self, instance: InstanceTracker) -> None:
        self._changes += 1
        self.fan_outs.forget(instance.path, awaiting_too=False)
        instance.set()

    async def instance_completed(
        self, scope: Scope, instance: InstanceTracker, outcome: Outcome, codec: ResultCodec
    ) -> None:
        try:
            instance.set(codec.to_progress(outcome, as_json=stores_json(self._checkpointer)))
        except CheckpointValueRefused as error:
            raise RunAborted(CheckpointSaveFailed(self._run.invocation_id, error)) from None
        self._changes += 1
        self.fan_outs.forget(instance.path, awaiting_too=True)
        await self._save_point(InnerDispatch(scope), scope.parent_states[-1])

    async def run_stopped(self, *, cancelled: bool) -> None:
        """Leave a record to resume from. With batching, a failure loses buffered saves, as a crash does."""
        batched = self._buffered and self._saved_changes and not cancelled
        if self._failure is None and not batched:
            await self._save()

    async def _save_point(self, dispatch: Dispatch, state: State) -> None:
        scope = dispatch.scope
        self._buffered += 1
        if scope.instance and self._buffered < self._flush_every:
            return
        self._buffered = 0
        if scope.instance and isinstance(self._checkpointer, DurableStore):
            # Siblings that are about to save as well can then share this commit.
            await asyncio.sleep(0)
        await self._save()
        if self._run.delivery is not None:
            scope.emit(dispatch.event("checkpoint_saved", state))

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
            await self._checkpointer.save(self._run.invocation_id, self._record())
            self._saved_changes = changes
        except asyncio.CancelledError:
            raise
        except Exception as error:
            self._failure = RunAborted(CheckpointSaveFailed(self._run.invocation_id, error))
            raise self._failure from None
        except BaseException as error:
            self._failure = error
            raise
        finally:
            self._idle.set()

    def _frames(self) -> list[Frame]:
        frames = [self._root]
        while frames[-1].child is not None:
            frames.append(frames[-1].child)
        return frames

    def _record(self) -> CheckpointRecord:
        frames = self._frames()
        self._declared = {frame: self._declared_state(frame) for frame in frames}
        states = [declared for _, declared in self._declared.values()]
        inner_frames = tuple(
            SubgraphFrame(frame.next_node, state, frame.graph.state_cls.schema_version)
            for frame, state in zip(frames[1:], states[1:], strict=True)
        )
        parents = states if self.fan_outs.entries else states[:-1]
        self._saved_at = max(time.time(), self._saved_at + 1e-6)
        return CheckpointRecord(
            invocation_id=self._run.invocation_id,
            correlation_id=self._run.correlation_id,
            state=states[0],
            completed_positions=self._frozen(self._positions),
            parent_states=tuple(parents),
            last_saved_at=self._saved_at,
            schema_version=self._schema_version,
            fan_out_progress=tuple(
                FanOutProgress(**{**vars(entry.header), "instances": self._frozen(entry.instances)})
                for entry in self.fan_outs.entries.values()
            ),
            cursor=Cursor(self._root.next_node, inner_frames),
            resumed_from=self._resumed_from,
        )

    def _declared_state(self, frame: Frame) -> tuple[State, Any]:
        """The same object until the frame steps, which tells a store that nothing changed."""
        known = self._declared.get(frame)
        if known is not None and known[0] is frame.state:
            return known
        return frame.state, as_declared(frame.graph.state_cls, frame.state)

    def _frozen(self, history: History[T]) -> Sequence[T]:
        return Snapshot(history) if isinstance(self._checkpointer, Store) else tuple(history.items)
