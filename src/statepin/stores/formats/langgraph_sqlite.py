"""The tables of LangGraph's `SqliteSaver`, where each checkpoint holds the whole state."""

import json
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

from statepin.stores import packed
from statepin.stores.databases.base import DamagedRow, Row
from statepin.stores.formats import langgraph_channels as channels
from statepin.stores.formats.base import UNREADABLE, Store, obstacle_of, size_of
from statepin.stores.ledger import Ledger
from statepin.stores.records import Obstacle, Thread, UnreadableRecord

_KEY = frozenset({"thread_id", "checkpoint_ns", "checkpoint_id"})

# Only keys are listed, from the index. Each record is then fetched alone, so that SQLite never sorts
# values, and a damaged page costs only the records on it.
_ALL_KEYS = """
SELECT thread_id, checkpoint_ns, checkpoint_id, rowid FROM checkpoints ORDER BY thread_id, checkpoint_id
"""
_LATEST_KEYS = """
SELECT thread_id, checkpoint_ns, max(checkpoint_id), rowid FROM checkpoints
GROUP BY thread_id, checkpoint_ns ORDER BY thread_id, checkpoint_ns
"""
_ORPHANED_KEYS = """
SELECT DISTINCT thread_id, checkpoint_ns, checkpoint_id FROM writes w WHERE NOT EXISTS (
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
    framework = "langgraph"
    title = "LangGraph"
    tables = {
        "checkpoints": _KEY | {"type", "checkpoint", "metadata"},
        "writes": _KEY | {"channel", "type", "value"},
    }
    encoding = packed.PackedEncoding()

    def count(self) -> tuple[int, int]:
        return channels.count(self.database)

    def measure(self, ledger: Ledger) -> None:
        for key in self.database.stream(_ALL_KEYS):
            channels.enter(ledger, str(key[0]), str(key[1]))
            ledger.checkpoint()
            data = None
            try:
                ((serializer, data, metadata),) = self.database.fetch(_CHECKPOINT, key[3:])
                ledger.total_bytes += size_of(data) + size_of(metadata)
                channels.count_values(ledger, _values(packed.as_msgpack(serializer, data)))
            except UNREADABLE as error:
                ledger.skip(obstacle_of(error), size_of(data))
            self._measure_writes(ledger, key)
        for key in self.database.stream(_ORPHANED_KEYS):
            channels.enter(ledger, str(key[0]), str(key[1]))
            self._measure_writes(ledger, key)

    def _measure_writes(self, ledger: Ledger, key: Row) -> None:
        try:
            for channel, serializer, data in self.database.fetch(_WRITES_WITH_BYTES, key[:3]):
                channels.count_row(ledger, str(channel), serializer, data, current=False)
        except DamagedRow:
            ledger.skip(Obstacle.CORRUPT)

    def threads(self, *, with_values: bool) -> Iterator[Thread]:
        writes = _WRITES.format("task_path, " if "task_path" in self.database.columns("writes") else "'', ")
        for thread, keys in groupby(self.database.stream(_LATEST_KEYS), itemgetter(0)):
            try:
                checkpoints = [self._checkpoint(key, writes) for key in _live(keys)]
                yield channels.thread_from(str(thread), checkpoints, with_values=with_values)
            except UNREADABLE as error:
                yield Thread(str(thread), obstacle=obstacle_of(error))

    def _checkpoint(self, key: Row, writes: str) -> channels.Checkpoint:
        ((serializer, data, metadata),) = self.database.fetch(_CHECKPOINT, key[3:])
        data = packed.as_msgpack(serializer, data)
        return channels.Checkpoint(
            namespace=key[1],
            id=key[2],
            header=_header(data),
            values=_values(data),
            metadata=json.loads(metadata or "{}"),
            writes=[channels.PendingWrite(*row) for row in self.database.fetch(writes, key[:3])],
        )


def _live(keys: Iterator[Row]) -> Iterator[Row]:
    yield (outermost := next(keys))
    yield from (key for key in keys if channels.may_be_live(key[1], key[2], outermost[2]))


def _values(data: bytes) -> dict[str, bytes]:
    """A checkpoint's values, none of them decoded."""
    unpacker = packed.reader(data)
    values = None
    for _ in range(unpacker.read_map_header()):
        if unpacker.unpack() == "channel_values":
            values = packed.next_entries(unpacker, data)
        else:
            unpacker.skip()
    if values is None or unpacker.tell() != len(data):
        raise UnreadableRecord(Obstacle.CORRUPT)
    return values


def _header(data: bytes) -> dict[str, Any]:
    unpacker = packed.reader(data)
    header = {}
    for _ in range(unpacker.read_map_header()):
        if (name := unpacker.unpack()) in ("v", "ts", "channel_versions", "versions_seen"):
            header[name] = unpacker.unpack()
        else:
            unpacker.skip()
    return header
