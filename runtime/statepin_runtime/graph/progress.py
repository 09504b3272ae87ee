"""The fan-outs of a run that are under way, and how far each instance has come."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ..checkpoint.errors import CheckpointRecordInvalid
from ..checkpoint.history import History
from ..checkpoint.protocol import (
    EnclosingFanOutInstance,
    FanOutInstanceProgress,
    FanOutProgress,
    NodePosition,
)
from .errors import RunAborted
from .fan_out_results import Outcome

Path = tuple[str | int, ...]
"""Node names from the outermost graph down, each followed by its call.

After a fan-out come its instance's index, and the call of that instance's own middleware.
"""

_NOT_STARTED = FanOutInstanceProgress("not_started")
_IN_FLIGHT = FanOutInstanceProgress("in_flight")


class Place(NamedTuple):
    """Where a graph is running, in the terms of a record. Calls that are left out are first calls."""

    namespace: tuple[str, ...]
    lineage: tuple[EnclosingFanOutInstance, ...]
    calls: tuple[str, ...]

    def path_to(self, name: str) -> Path:
        indexes = {len(enclosing.namespace): enclosing.fan_out_index for enclosing in self.lineage}
        calls = iter(self.calls)
        path: list[str | int] = []
        for depth, outer in enumerate(self.namespace):
            path += outer, next(calls, "")
            if depth in indexes:
                path += indexes[depth], next(calls, "")
        return (*path, name)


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
        place = Place(saved.namespace, saved.enclosing_fan_out_lineage, saved.calls)
        path = (*place.path_to(saved.fan_out_node_name), saved.calls[-1] if saved.calls else "")
        self.entries[path, saved.visit] = ActiveFanOut(saved, History(saved.instances), path, outcomes, True)

    def enter(self, place: Place, name: str, call: str, visit: tuple[int, ...], count: int) -> ActiveFanOut:
        """Take up the saved progress of this very fan-out, once. A retry starts afresh."""
        path = (*place.path_to(name), call)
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
            calls = (*place.calls, call) if call or any(place.calls) else ()
            header = FanOutProgress(name, place.namespace, count, (), place.lineage, visit, calls)
            entry = ActiveFanOut(header, History([_NOT_STARTED] * count), path)
        self.entries[path, visit] = entry
        return entry

    def forget(self, path: Path, *, awaiting_too: bool) -> None:
        """Drop the fan-outs under a path. A later pass of a restarted instance may want those awaiting it."""
        for key, entry in list(self.entries.items()):
            if entry.path[: len(path)] == path and (awaiting_too or not entry.awaiting_entry):
                del self.entries[key]
