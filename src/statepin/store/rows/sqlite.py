"""Loads and rewrites a thread of `SqliteSaver`, where each checkpoint's row holds all of its values."""

import json
from collections.abc import Mapping

from statepin.store import packed
from statepin.store.records import Obstacle, UnreadableRecord
from statepin.store.rows.base import WHERE, Key, Record, ThreadRows, plain

_VALUES = "channel_values"


class SQLiteRows(ThreadRows):
    """A thread in SQLite."""

    writes_table = "writes"
    value_column = "value"

    def load(self, key: Key) -> Record:
        query = f"SELECT type, checkpoint, metadata FROM checkpoints {WHERE}"
        ((serializer, data, metadata),) = self._database.fetch(query, self._place(key))
        data = plain(serializer, data) if serializer != "msgpack" else data
        unpacker, header, values = packed.reader(data), {}, None
        for _ in range(unpacker.read_map_header()):
            if (name := unpacker.unpack()) == _VALUES:
                values = packed.next_entries(unpacker, data)
            else:
                header[name] = unpacker.unpack()
        if values is None or unpacker.tell() != len(data):
            raise UnreadableRecord(Obstacle.CORRUPT)
        return Record(key, header, values, json.loads(metadata or "{}"), self.writes(key))

    def shared_sizes(self, record: Record) -> Mapping[tuple[str, str], int]:
        return {}

    def save(self, old: Record, new: Record) -> None:
        changes: dict[str, object] = {"checkpoint_ns": new.key.namespace}
        if (new.header, new.values) != (old.header, old.values):
            header = {name: packed.pack(value) for name, value in new.header.items()}
            changes["checkpoint"] = packed.from_entries(header | {_VALUES: packed.from_entries(new.values)})
        if new.metadata != old.metadata:
            changes["metadata"] = json.dumps(new.metadata).encode()
        settings = ", ".join(f"{column} = ?" for column in changes)
        self._database.execute(
            f"UPDATE checkpoints SET {settings} {WHERE}", [*changes.values(), *self._place(old.key)]
        )
