"""Reads the tables of LangGraph's `PostgresSaver`.

Strings and numbers stand in every checkpoint. Any other value has a row for each of its versions.
"""

import json
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

from statepin.store import packed
from statepin.store.databases.base import Row
from statepin.store.formats import langgraph_channels as channels
from statepin.store.formats.base import UNREADABLE, Store, obstacle_of, size_of
from statepin.store.formats.langgraph_tasks import SENDS, Checkpoint, PendingWrite
from statepin.store.ledger import Ledger
from statepin.store.records import Thread

_SCOPE = frozenset({"thread_id", "checkpoint_ns"})
_BLOB, _CHECKPOINT, _WRITE = range(3)


def _versions(checkpoint: str) -> str:
    versions = f"{checkpoint} -> 'channel_versions'"
    return f"jsonb_each_text(CASE jsonb_typeof({versions}) WHEN 'object' THEN {versions} END)"


# Values are converted after the sort, so that the server sorts pointers to them.
_HISTORY = f"""
SELECT thread_id::text, checkpoint_ns, kind, channel, type, blob, checkpoint::text,
    octet_length(metadata::text)
FROM (
    SELECT thread_id, checkpoint_ns, first_use AS checkpoint_id, {_BLOB} AS kind, channel, type, blob,
        NULL::jsonb AS checkpoint, NULL::jsonb AS metadata
    FROM checkpoint_blobs LEFT JOIN (
        SELECT thread_id, checkpoint_ns, key AS channel, value AS version,
            min(checkpoint_id::text) AS first_use
        FROM checkpoints, {_versions("checkpoint")} GROUP BY 1, 2, 3, 4
    ) uses USING (thread_id, checkpoint_ns, channel, version)
    UNION ALL
    SELECT thread_id, checkpoint_ns, checkpoint_id::text, {_CHECKPOINT}, NULL, NULL, NULL,
        checkpoint, metadata
    FROM checkpoints
    UNION ALL
    SELECT thread_id, checkpoint_ns, checkpoint_id::text, {_WRITE}, channel, type, blob, NULL, NULL
    FROM checkpoint_writes
    ORDER BY thread_id, checkpoint_id, kind
) history
"""

_LATEST = f"""
SELECT c.thread_id::text, c.checkpoint_ns, c.checkpoint_id::text, c.checkpoint::text, c.metadata::text,
    s.types, s.blobs, b.channels, b.types, b.blobs, w.ids, w.paths, w.channels, w.types, w.blobs
FROM (
    SELECT *, max(checkpoint_id) FILTER (WHERE checkpoint_ns = '') OVER (PARTITION BY thread_id) AS outermost
    FROM (SELECT thread_id, checkpoint_ns, max(checkpoint_id::text) AS checkpoint_id
        FROM checkpoints GROUP BY 1, 2) keys
    ORDER BY thread_id
) latest
CROSS JOIN LATERAL (
    SELECT * FROM checkpoints
    WHERE (thread_id, checkpoint_ns, checkpoint_id)
        = (latest.thread_id, latest.checkpoint_ns, latest.checkpoint_id::ID_TYPE)
    LIMIT 1
) c
CROSS JOIN LATERAL (
    SELECT array_agg(channel) AS channels, array_agg(type) AS types, array_agg(blob) AS blobs
    FROM {_versions("c.checkpoint")} JOIN checkpoint_blobs
    ON (thread_id, checkpoint_ns, channel, version) = (c.thread_id, c.checkpoint_ns, key, value)
) b
CROSS JOIN LATERAL (
    SELECT array_agg(task_id::text) AS ids, array_agg(TASK_PATH) AS paths, array_agg(channel) AS channels,
        array_agg(type) AS types, array_agg(blob) AS blobs
    FROM checkpoint_writes
    WHERE (thread_id, checkpoint_ns, checkpoint_id) = (c.thread_id, c.checkpoint_ns, c.checkpoint_id)
) w
CROSS JOIN LATERAL (
    -- Up to format 3, a checkpoint's sends are its parent's writes.
    SELECT array_agg(type) AS types, array_agg(blob) AS blobs FROM (
        SELECT type, blob FROM checkpoint_writes
        WHERE (thread_id, checkpoint_ns) = (c.thread_id, c.checkpoint_ns)
            AND checkpoint_id = c.parent_checkpoint_id
            AND channel = '{SENDS}' AND c.checkpoint -> 'v' < '4'::jsonb
        ORDER BY TASK_PATH, task_id, idx
    ) sends
) s
WHERE latest.checkpoint_id >= coalesce(outermost, '') OR strpos(latest.checkpoint_ns, ':') = 0
ORDER BY latest.thread_id
"""
_ID_TYPE = """
SELECT format_type(atttypid, NULL) FROM pg_attribute
WHERE attrelid = to_regclass('checkpoints') AND attname = 'checkpoint_id'
"""
"""LangGraph's server keeps its ids as UUIDs."""


class LangGraphPostgres(Store):
    """LangGraph's checkpoints in PostgreSQL."""

    framework = "langgraph"
    title = "LangGraph"
    tables = {
        "checkpoints": _SCOPE | {"checkpoint_id", "checkpoint", "metadata"},
        "checkpoint_blobs": _SCOPE | {"channel", "version", "type", "blob"},
        "checkpoint_writes": _SCOPE | {"checkpoint_id", "channel", "type", "blob"},
    }
    encoding = packed.PackedEncoding()

    def count(self) -> tuple[int, int]:
        return channels.count(self.database)

    def measure(self, ledger: Ledger) -> None:
        for thread, namespace, kind, channel, serializer, blob, text, metadata in self.database.stream(
            _HISTORY
        ):
            channels.enter(ledger, thread, namespace)
            if kind != _CHECKPOINT:
                channels.count_row(ledger, channel, serializer, blob, current=kind == _BLOB)
                continue
            ledger.checkpoint()
            size = len(text.encode())
            ledger.add_bytes(size + metadata)
            try:
                channels.count_values(ledger, _inline_values(json.loads(text)))
            except UNREADABLE as error:
                ledger.skip(obstacle_of(error), size)

    def threads(self, *, with_values: bool) -> Iterator[Thread]:
        path = "task_path" if "task_path" in self.database.columns("checkpoint_writes") else "''::text"
        ((id_type,),) = self.database.fetch(_ID_TYPE)
        query = _LATEST.replace("TASK_PATH", path).replace("ID_TYPE", id_type)
        for thread, group in groupby(self.database.stream(query), itemgetter(0)):
            rows = list(group)
            try:
                yield channels.thread_from(thread, map(_checkpoint, rows), with_values=with_values)
            except UNREADABLE as error:
                yield Thread(thread, obstacle=obstacle_of(error))


def _inline_values(header: dict[str, Any]) -> dict[str, bytes]:
    return {channel: packed.pack(value) for channel, value in (header.get("channel_values") or {}).items()}


def _checkpoint(row: Row) -> Checkpoint:
    _, namespace, checkpoint_id, text, metadata, *arrays = row
    columns = [array or () for array in arrays]
    header = json.loads(text)
    values = _inline_values(header)
    for channel, serializer, blob in zip(*columns[2:5], strict=True):
        if serializer != "empty":
            values[channel] = packed.as_msgpack(serializer, blob)
    if columns[0]:
        values[SENDS] = packed.from_items([*map(packed.as_msgpack, *columns[:2])])
    writes = [PendingWrite(*write) for write in zip(*columns[5:], strict=True)]
    size = len(text.encode()) + len(metadata) + sum(map(size_of, columns[4]))
    return Checkpoint(namespace, checkpoint_id, header, values, json.loads(metadata), writes, size)
