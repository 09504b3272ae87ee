"""Reads the tables of LangGraph's `SqliteSaver`, where each checkpoint holds the whole state."""

import json
from collections.abc import Iterator
from itertools import groupby, islice
from operator import itemgetter
from typing import Any

from statepin.store import packed
from statepin.store.databases.base import DamagedRow, Row
from statepin.store.formats import langgraph_channels as channels
from statepin.store.formats.base import UNREADABLE, Store, obstacle_of, size_of
from statepin.store.formats.langgraph_tasks import SENDS, Checkpoint, PendingWrite
from statepin.store.ledger import Ledger
from statepin.store.records import Obstacle, Thread, UnreadableRecord

_KEY = frozenset({"thread_id", "checkpoint_ns", "checkpoint_id"})
_BRIEF_HEADER = frozenset({"v", "ts"})
_HEADER = _BRIEF_HEADER | {"channel_versions", "versions_seen"}

# Only keys are sorted, from the index, and never values. A subquery keeps its order only if it has a limit.
_ALL_KEYS = """
SELECT thread_id, checkpoint_ns, checkpoint_id, rowid AS id FROM checkpoints
ORDER BY thread_id, checkpoint_id LIMIT -1
"""
_ALL_CHECKPOINTS = f"""
SELECT k.thread_id, k.checkpoint_ns, id, type, checkpoint, length(metadata)
FROM ({_ALL_KEYS}) k CROSS JOIN checkpoints c ON c.rowid = id
"""
_ALL_WRITES = f"""
SELECT id, channel, type, value
FROM ({_ALL_KEYS}) CROSS JOIN writes USING (thread_id, checkpoint_ns, checkpoint_id) WHERE type IS NOT 'null'
"""
_LATEST_KEYS = """
SELECT thread_id, checkpoint_ns, max(checkpoint_id), rowid FROM checkpoints
GROUP BY thread_id, checkpoint_ns ORDER BY thread_id, checkpoint_ns
"""
_ORPHANED_KEYS = """
SELECT * FROM (SELECT DISTINCT thread_id, checkpoint_ns, checkpoint_id FROM writes) w WHERE NOT EXISTS (
    SELECT 1 FROM checkpoints c
    WHERE (c.thread_id, c.checkpoint_ns, c.checkpoint_id) = (w.thread_id, w.checkpoint_ns, w.checkpoint_id)
)
"""
_CHECKPOINT = "SELECT type, checkpoint, metadata FROM checkpoints WHERE rowid = ?"
_WRITES = """
SELECT {}channel, type, value FROM writes WHERE thread_id = ? AND checkpoint_ns = ? AND checkpoint_id = ?
"""
_WRITES_WITH_BYTES = _WRITES.format("") + "AND type IS NOT 'null'"


class LangGraphSQLite(Store):
    """LangGraph's checkpoints in SQLite."""

    framework = "langgraph"
    title = "LangGraph"
    tables = {
        "checkpoints": _KEY | {"type", "checkpoint", "metadata"},
        "writes": _KEY | {"task_id", "channel", "type", "value"},
    }
    encoding = packed.PackedEncoding()

    def count(self) -> tuple[int, int]:
        return channels.count(self.database)

    def measure(self, ledger: Ledger) -> None:
        try:
            self._measure_in_one_pass(ledger)
        except DamagedRow:
            # Fetched one by one, the rest lose only the records that are on a damaged page.
            for key in islice(self.database.stream(_ALL_KEYS), ledger.shown, None):
                self._measure_alone(ledger, key)
        for key in self.database.stream(_ORPHANED_KEYS):
            channels.enter(ledger, str(key[0]), str(key[1]))
            self._measure_writes(ledger, key)

    def _measure_in_one_pass(self, ledger: Ledger) -> None:
        """Reads the two tables side by side, since a query for each checkpoint costs more than reading it."""
        writes = self.database.stream(_ALL_WRITES)
        write = next(writes, None)
        scope = None
        for thread, namespace, row_id, serializer, data, metadata in self.database.stream(_ALL_CHECKPOINTS):
            own_writes = []
            while write and write[0] == row_id:
                own_writes.append(write)
                write = next(writes, None)
            if (thread, namespace) != scope:
                scope = thread, namespace
                channels.enter(ledger, str(thread), str(namespace))
            _count_checkpoint(ledger, serializer, data, metadata or 0)
            for _, channel, serializer, data in own_writes:
                channels.count_row(ledger, str(channel), serializer, data, current=False)

    def _measure_alone(self, ledger: Ledger, key: Row) -> None:
        channels.enter(ledger, str(key[0]), str(key[1]))
        try:
            ((serializer, data, metadata),) = self.database.fetch(_CHECKPOINT, key[3:])
        except UNREADABLE as error:
            ledger.checkpoint()
            ledger.skip(obstacle_of(error))
        else:
            _count_checkpoint(ledger, serializer, data, size_of(metadata))
        self._measure_writes(ledger, key)

    def _measure_writes(self, ledger: Ledger, key: Row) -> None:
        try:
            for channel, serializer, data in self.database.fetch(_WRITES_WITH_BYTES, key[:3]):
                channels.count_row(ledger, str(channel), serializer, data, current=False)
        except DamagedRow:
            ledger.skip(Obstacle.CORRUPT)

    def threads(self, *, with_values: bool) -> Iterator[Thread]:
        has_paths = "task_path" in self.database.columns("writes")
        writes = _WRITES.format("task_id, task_path, " if has_paths else "task_id, '', ")
        for thread, group in groupby(self.database.stream(_LATEST_KEYS), itemgetter(0)):
            # A damaged index must end the read, and not pass for one damaged thread.
            keys = list(group)
            try:
                checkpoints = [self._checkpoint(key, writes, with_values) for key in _live(keys)]
                yield channels.thread_from(str(thread), checkpoints, with_values=with_values)
            except UNREADABLE as error:
                yield Thread(str(thread), obstacle=obstacle_of(error))

    def _checkpoint(self, key: Row, writes: str, with_values: bool) -> Checkpoint:
        ((serializer, data, metadata),) = self.database.fetch(_CHECKPOINT, key[3:])
        data = packed.as_msgpack(serializer, data)
        values = _values(data)
        rows = self.database.fetch(writes, key[:3]) if with_values or channels.may_have_tasks(values) else []
        is_whole = with_values or any(not path for _, path, *_ in rows)
        return Checkpoint(
            namespace=key[1],
            id=key[2],
            header=_header(data, _HEADER if is_whole else _BRIEF_HEADER),
            values=values,
            metadata=json.loads(metadata or "{}") if is_whole else {},
            writes=[PendingWrite(*row) for row in rows],
            size=len(data) + size_of(metadata),
        )


def _count_checkpoint(ledger: Ledger, serializer: object, data: object, metadata_size: int) -> None:
    size = size_of(data)
    ledger.checkpoint()
    ledger.add_bytes(size + metadata_size)
    try:
        channels.count_values(ledger, _values(packed.as_msgpack(serializer, data)))
    except UNREADABLE as error:
        ledger.skip(obstacle_of(error), size)


def _live(keys: list[Row]) -> list[Row]:
    outermost, *inner = keys
    return [outermost, *(key for key in inner if channels.may_be_live(key[1], key[2], outermost[2]))]


def _values(data: bytes) -> dict[str, bytes]:
    """A checkpoint's values, none of them decoded."""
    unpacker = packed.reader(data)
    values, sends = None, b""
    for _ in range(unpacker.read_map_header()):
        if (name := unpacker.unpack()) == "channel_values":
            values = packed.next_entries(unpacker, data)
        elif name == "pending_sends":
            # Up to format 3, they aren't a channel.
            sends = packed.next_part(unpacker, data)
        else:
            unpacker.skip()
    if values is None or unpacker.tell() != len(data):
        raise UnreadableRecord(Obstacle.CORRUPT)
    return values | {SENDS: sends} if len(sends) > 1 else values


def _header(data: bytes, names: frozenset[str]) -> dict[str, Any]:
    unpacker = packed.reader(data)
    header = {}
    for _ in range(unpacker.read_map_header()):
        if (name := unpacker.unpack()) not in names:
            unpacker.skip()
            continue
        header[name] = unpacker.unpack()
        if len(header) == len(names):
            break
    return header
