"""The fan-outs of a run that are under way, and how far each instance has come."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ..checkpoint.errors import CheckpointRecordInvalid
from ..checkpoint.history import History
from ..checkpoint.protocol import (
    EnclosingFanOutInstance,
    FanOutInstanceProgress,
    FanOutProgress,
    NodePosition,
)
from .context import RunAborted, Scope
from .fan_out_results import Outcome

Path = tuple[str | int, ...]
"""Node names from the outermost graph down, each enclosing fan-out followed by its instance's index."""

_NOT_STARTED = FanOutInstanceProgress("not_started")
_IN_FLIGHT = FanOutInstanceProgress("in_flight")


def _path(namespace: Sequence[str], lineage: Sequence[EnclosingFanOutInstance], name: str) -> Path:
    path: list[str | int] = [*namespace, name]
    for enclosing in reversed(lineage):
        path.insert(len(enclosing.namespace) + 1, enclosing.fan_out_index)
    return tuple(path)


def count_drift(saved: FanOutProgress, count: int) -> str:
    return (
        f"fan-out {saved.fan_out_node_name!r} was saved with {saved.instance_count} instances, "
        f"but now has {count}"
    )


@dataclass(eq=False)
class ActiveFanOut:
    header: FanOutProgress
    instances: History[FanOutInstanceProgress]
    path: Path
    restored_outcomes: dict[int, Outcome] = field(default_factory=dict)
    awaiting_entry: bool = False
    """Whether it came from a record, and the resumed run has yet to reach it."""


@dataclass(eq=False)
class InstanceTracker:
    fan_out: ActiveFanOut
    index: int

    @property
    def path(self) -> Path:
        return (*self.fan_out.path, self.index)

    def set(self, progress: FanOutInstanceProgress = _IN_FLIGHT) -> None:
        self.fan_out.instances.set(self.index, progress)

    def add_position(self, position: NodePosition) -> None:
        earlier = self.fan_out.instances.items[self.index].completed_inner_positions
        self.set(FanOutInstanceProgress("in_flight", completed_inner_positions=(*earlier, position)))


class ActiveFanOuts:
    def __init__(self, resumed_from: str | None) -> None:
        self._resumed_from = resumed_from or ""
        self.entries: dict[tuple[Path, tuple[int, ...]], ActiveFanOut] = {}

    def restore(self, saved: FanOutProgress, outcomes: dict[int, Outcome]) -> None:
        path = _path(saved.namespace, saved.enclosing_fan_out_lineage, saved.fan_out_node_name)
        self.entries[path, saved.visit] = ActiveFanOut(saved, History(saved.instances), path, outcomes, True)

    def enter(self, scope: Scope, name: str, visit: tuple[int, ...], count: int) -> ActiveFanOut:
        """Take up the saved progress of this very fan-out, once. A retry starts afresh."""
        lineage = scope.lineage
        path = _path(scope.namespace, lineage, name)
        key = (path, visit) if (path, visit) in self.entries else (path, ())
        entry = self.entries.get(key)
        if entry is not None and entry.awaiting_entry:
            if entry.header.instance_count != count:
                raise RunAborted(
                    CheckpointRecordInvalid(self._resumed_from, count_drift(entry.header, count))
                )
            del self.entries[key]
            entry.header, entry.awaiting_entry = replace(entry.header, visit=visit), False
        else:
            if entry is not None:
                self.forget(path, awaiting_too=False)
            header = FanOutProgress(name, scope.namespace, count, (), lineage, visit)
            entry = ActiveFanOut(header, History([_NOT_STARTED] * count), path)
        self.entries[path, visit] = entry
        return entry

    def forget_under(self, scope: Scope, name: str) -> None:
        """Drop what a node was doing. In a restarted instance, a later pass may still want what was saved."""
        if self.entries:
            self.forget(_path(scope.namespace, scope.lineage, name), awaiting_too=scope.instance is None)

    def forget(self, path: Path, *, awaiting_too: bool) -> None:
        for key, entry in list(self.entries.items()):
            if entry.path[: len(path)] == path and (awaiting_too or not entry.awaiting_entry):
                del self.entries[key]
