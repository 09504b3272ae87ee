"""Interprets the channels of a LangGraph checkpoint, whichever database they came from."""

from collections.abc import Iterable, Mapping
from datetime import datetime

from statepin.store import packed
from statepin.store.databases.base import Database
from statepin.store.formats.base import UNREADABLE, obstacle_of, size_of
from statepin.store.formats.langgraph_tasks import (
    INPUT,
    INTERRUPT,
    MARKS,
    SENDS,
    SIGNALS,
    Checkpoint,
    is_state,
    path_of,
    send_parts,
    signals_of,
    step_of,
    tasks_of,
)
from statepin.store.ledger import Ledger
from statepin.store.records import (
    OPAQUE,
    Obstacle,
    Status,
    StoredFrame,
    Thread,
    UnreadableRecord,
)

_ROOT = "__root__"
_HOLDS_STATES = frozenset({INPUT, _ROOT, SENDS})
_FIRST_WITH_NAMED_TARGETS = 3
"""Older checkpoints tell which nodes have run, and leave it to the graph's edges which come next."""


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
            if not channel.startswith(SIGNALS) and channel not in MARKS:
                plain[channel] = data
        elif channel == SENDS:
            for send in packed.items(data) if packed.kind_of(data) == "list" else [data]:
                argument = send_parts(send)[1]
                sent.append(packed.fields_of(argument) or {SENDS: argument})
        else:
            (inputs if channel == INPUT else plain).update(packed.fields_of(data) or {channel: data})
    ledger.values(plain, current=current)
    for name, data in inputs.items():
        # An input for a field that has a value is an update to it.
        ledger.values({name: data}, current=current and not ledger.holds(name))
    for fields in sent:
        ledger.values(fields, current=False)


def count_row(ledger: Ledger, channel: str, serializer: object, data: object, *, current: bool) -> None:
    """Counts a row that holds one channel's value."""
    size = size_of(data)
    ledger.add_bytes(size)
    if channel.startswith(SIGNALS) or serializer in ("null", "empty"):
        return
    try:
        value = {channel: packed.check(packed.as_msgpack(serializer, data))}
        if channel in _HOLDS_STATES:
            count_values(ledger, value, current=current)
        elif channel not in MARKS:
            ledger.values(value, current=current)
    except UNREADABLE as error:
        ledger.skip(obstacle_of(error), size, channel)


def may_be_live(namespace: str, checkpoint_id: str, outermost_id: str) -> bool:
    """Tells whether a resume may load this checkpoint of a subgraph. Ids sort by time."""
    return checkpoint_id > outermost_id or ":" not in namespace


def may_have_tasks(values: Mapping[str, bytes]) -> bool:
    """Tells whether a checkpoint holds anything that could start a node."""
    return any(channel.startswith(SIGNALS) or channel in (INPUT, SENDS) for channel in values)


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
    size = sum(
        each.size + sum(size_of(write.data) for write in each.writes)
        for each in (outermost, *by_namespace.values())
    )
    return Thread(thread, status, saved_at, frames=tuple(frames), size=size)


def _position(checkpoint: Checkpoint) -> StoredFrame:
    """A frame that says only where the graph stands."""
    tasks = tasks_of(checkpoint, with_values=False)
    return StoredFrame(path_of(checkpoint.namespace), tasks=tuple(tasks))


def _whole_frame(checkpoint: Checkpoint) -> StoredFrame:
    header = checkpoint.header
    versions = header["channel_versions"]
    seen = header["versions_seen"].get(INTERRUPT, {})
    written = frozenset(channel for channel in versions if is_state(channel))
    signals = signals_of(checkpoint, versions)
    # The value of a delta channel is spread over the thread's history.
    deltas = checkpoint.metadata.get("counters_since_delta_snapshot") or ()
    values: dict[str, object] = {channel: OPAQUE for channel in deltas if channel in written}
    for channel, data in checkpoint.values.items():
        if is_state(channel):
            values[channel] = packed.decode(data)
    updates = []
    for write in checkpoint.writes:
        value = packed.decode(packed.as_msgpack(write.serializer, write.data))
        if is_state(write.channel):
            updates.append((write.channel, value))
    return StoredFrame(
        path=path_of(checkpoint.namespace),
        values=values,
        updates=tuple(updates),
        tasks=tuple(tasks_of(checkpoint, with_values=True)),
        signals=tuple(signals),
        written=written,
        unseen=frozenset(
            channel for channel, version in versions.items() if channel not in seen or version > seen[channel]
        ),
        ran=frozenset(name for name in header["versions_seen"] if not name.startswith("__")),
        step=step_of(checkpoint),
    )
