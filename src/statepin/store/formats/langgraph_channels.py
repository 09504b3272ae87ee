"""Interprets the channels of a LangGraph checkpoint, whichever database they came from."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from statepin.store import packed
from statepin.store.databases.base import Database
from statepin.store.formats.base import UNREADABLE, obstacle_of, size_of
from statepin.store.ledger import Ledger
from statepin.store.records import (
    OPAQUE,
    Obstacle,
    Signal,
    Status,
    StoredFrame,
    Task,
    Thread,
    UnreadableRecord,
)

_INPUT = "__start__"
_ROOT = "__root__"
_SENDS = "__pregel_tasks"
_INTERRUPT = "__interrupt__"
_BRANCH = "branch:to:"
_JOIN = "join:"
_SIGNALS = ("branch:", _JOIN, "start:")
_NOT_OUTPUT = frozenset({"__error__", "__error_source_node__", _INTERRUPT, "__resume__"})
_MARKS = frozenset({"__no_writes__", "__scheduled__", "__snapshot_bumps__", "__error_source_node__"})
_NOT_STATE = _NOT_OUTPUT | _MARKS | {_INPUT, _SENDS, "__return__", "__previous__", "__end__"}
_HOLDS_STATES = frozenset({_INPUT, _ROOT, _SENDS})
_FIRST_WITH_NAMED_TARGETS = 3
"""Older checkpoints tell which nodes have run, and leave it to the graph's edges which come next."""


@dataclass(frozen=True)
class PendingWrite:
    """A value that a task wrote in a step that hasn't ended."""

    task_path: str
    channel: str
    serializer: object
    data: object


@dataclass(frozen=True)
class Checkpoint:
    """One checkpoint of one graph, with its values still encoded."""

    namespace: str
    id: str
    header: Mapping[str, Any]
    """Its format and its time, and where values are wanted, its versions."""
    values: Mapping[str, bytes]
    metadata: Mapping[str, Any]
    writes: Sequence[PendingWrite]


def count(database: Database) -> tuple[int, int]:
    """Counts the threads, and the checkpoints."""
    ((threads, checkpoints),) = database.fetch("SELECT count(DISTINCT thread_id), count(*) FROM checkpoints")
    return threads, checkpoints


def enter(ledger: Ledger, thread: str, namespace: str) -> None:
    """Turns the ledger to the graph or subgraph that a namespace stands for."""
    ledger.enter(thread, namespace, namespace.rpartition("|")[0])


def count_values(ledger: Ledger, values: Mapping[str, bytes], *, current: bool = True) -> None:
    """Counts channels, and those that hold whole states by the fields in them."""
    plain = {}
    inputs: dict[str, bytes] = {}
    sent = []
    for channel, data in values.items():
        if channel not in _HOLDS_STATES:
            if not channel.startswith(_SIGNALS) and channel not in _MARKS:
                plain[channel] = data
        elif channel == _SENDS:
            for send in packed.items(data) if packed.kind_of(data) == "list" else [data]:
                argument = _send_parts(send)[1]
                sent.append(packed.fields_of(argument) or {_SENDS: argument})
        else:
            (inputs if channel == _INPUT else plain).update(packed.fields_of(data) or {channel: data})
    ledger.values(plain, current=current)
    for name, data in inputs.items():
        # An input for a field that has a value is an update to it.
        ledger.values({name: data}, current=current and not ledger.holds(name))
    for fields in sent:
        ledger.values(fields, current=False)


def count_row(ledger: Ledger, channel: str, serializer: object, data: object, *, current: bool) -> None:
    """Counts a row that holds one channel's value."""
    size = size_of(data)
    ledger.total_bytes += size
    if channel.startswith(_SIGNALS) or serializer in ("null", "empty"):
        return
    try:
        value = {channel: packed.check(packed.as_msgpack(serializer, data))}
        if channel in _HOLDS_STATES:
            count_values(ledger, value, current=current)
        elif channel not in _MARKS:
            ledger.values(value, current=current)
    except UNREADABLE as error:
        ledger.skip(obstacle_of(error), size, channel)


def may_be_live(namespace: str, checkpoint_id: str, outermost_id: str) -> bool:
    """Tells whether a resume may load this checkpoint of a subgraph. Ids sort by time."""
    return checkpoint_id > outermost_id or ":" not in namespace


def may_have_tasks(values: Mapping[str, bytes]) -> bool:
    """Tells whether a checkpoint holds anything that could start a node."""
    return any(channel.startswith(_SIGNALS) or channel in (_INPUT, _SENDS) for channel in values)


def thread_from(thread: str, checkpoints: Iterable[Checkpoint], *, with_values: bool) -> Thread:
    """Builds a thread from the latest checkpoint in each of its namespaces."""
    by_namespace = {checkpoint.namespace: checkpoint for checkpoint in checkpoints}
    outermost = by_namespace.pop("")
    outdated = outermost.header["v"] < _FIRST_WITH_NAMED_TARGETS
    if outdated and with_values:
        raise UnreadableRecord(Obstacle.OUTDATED)
    frame_of = _whole_frame if with_values else _position
    frames = [frame_of(outermost)]
    for namespace, checkpoint in sorted(by_namespace.items()):
        around = by_namespace.get(namespace.rpartition("|")[0], outermost)
        if may_be_live(namespace, checkpoint.id, around.id):
            frame = frame_of(checkpoint)
            # With no task id in its namespace, a subgraph keeps its state from one call to the next.
            if frame.tasks or ":" not in namespace:
                frames.append(frame)
    status = Status.UNFINISHED if frames[0].tasks else Status.UNKNOWN if outdated else Status.FINISHED
    saved_at = datetime.fromisoformat(outermost.header["ts"]).timestamp()
    return Thread(thread, status, saved_at, frames=tuple(frames))


def _position(checkpoint: Checkpoint) -> StoredFrame:
    """A frame that says only where the graph stands."""
    signals = _signals(checkpoint, checkpoint.values)
    return StoredFrame(_path(checkpoint), tasks=tuple(_tasks(checkpoint, signals, with_values=False)))


def _whole_frame(checkpoint: Checkpoint) -> StoredFrame:
    header = checkpoint.header
    versions = header["channel_versions"]
    seen = header["versions_seen"].get(_INTERRUPT, {})
    written = frozenset(channel for channel in versions if _is_state(channel))
    signals = _signals(checkpoint, versions)
    # The value of a delta channel is spread over the thread's history.
    deltas = checkpoint.metadata.get("counters_since_delta_snapshot") or ()
    values: dict[str, object] = {channel: OPAQUE for channel in deltas if channel in written}
    for channel, data in checkpoint.values.items():
        if _is_state(channel):
            values[channel] = packed.decode(data)
    updates = []
    for write in checkpoint.writes:
        value = packed.decode(packed.as_msgpack(write.serializer, write.data))
        if _is_state(write.channel):
            updates.append((write.channel, value))
    return StoredFrame(
        path=_path(checkpoint),
        values=values,
        updates=tuple(updates),
        tasks=tuple(_tasks(checkpoint, signals, with_values=True)),
        signals=tuple(signals),
        written=written,
        unseen=frozenset(
            channel for channel, version in versions.items() if channel not in seen or version > seen[channel]
        ),
    )


def _path(checkpoint: Checkpoint) -> tuple[str, ...]:
    return tuple(part.partition(":")[0] for part in checkpoint.namespace.split("|") if _names_node(part))


def _names_node(part: str) -> bool:
    """A bare number counts the calls of a subgraph within one node."""
    return bool(part) and not part.isdigit()


def _is_state(channel: str) -> bool:
    return not channel.startswith(_SIGNALS) and channel not in _NOT_STATE


def _signals(checkpoint: Checkpoint, names: Iterable[str]) -> list[Signal]:
    return [_signal(name, checkpoint.values.get(name)) for name in names if name.startswith((_BRANCH, _JOIN))]


def _signal(channel: str, data: bytes | None) -> Signal:
    deferred = None if data is None else packed.kind_of(data) == "list"
    if channel.startswith(_BRANCH):
        return Signal(channel, channel.removeprefix(_BRANCH), "", data is not None, deferred)
    sources, _, node = channel.removeprefix(_JOIN).rpartition(":")
    return Signal(channel, node, sources, bool(data and _arrived(data)), deferred)


def _arrived(data: bytes) -> list[str]:
    """The nodes that have reached a join."""
    names = packed.items(data)[0] if packed.kind_of(data) == "list" else data
    arrived = packed.decode(packed.payload(names))
    return arrived if isinstance(arrived, list) else []


def _tasks(checkpoint: Checkpoint, signals: Sequence[Signal], with_values: bool) -> list[Task]:
    done = {write.task_path for write in checkpoint.writes if write.channel not in _NOT_OUTPUT}
    tasks = []
    if _INPUT in checkpoint.values:
        given = packed.decode(checkpoint.values[_INPUT]) if with_values else None
        tasks.append(Task(_INPUT, sent=True, input=given))
    for signal in signals:
        if not signal.raised:
            continue
        # Names may hold a "+", so the count of a join's sources can't be told, but their length can.
        if signal.sources and len("+".join(_arrived(checkpoint.values[signal.name]))) < len(signal.sources):
            continue
        tasks.append(Task(signal.node, done=f"~__pregel_pull, {signal.node}" in done))
    sent = {int(path.split(", ")[1]) for path in done if path.startswith("~__pregel_push, 0")}
    sends = checkpoint.values.get(_SENDS)
    for index, send in enumerate(packed.items(sends) if sends else ()):
        node, argument = _send_parts(send)
        given = packed.decode(argument) if with_values else None
        if node:
            tasks.append(Task(node, sent=True, input=given, done=index in sent))
    return tasks


def _send_parts(send: bytes) -> tuple[str, bytes]:
    arguments = packed.payload(send)
    if packed.kind_of(arguments) != "list":
        return "", send
    node, argument, *_ = packed.items(arguments)
    return str(packed.decode(node)), argument
