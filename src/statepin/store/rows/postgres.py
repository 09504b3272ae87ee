"""Loads and rewrites a thread of `PostgresSaver`, where checkpoints share each version of a large value."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from statepin.store import packed
from statepin.store.databases.base import Database
from statepin.store.rows.base import WHERE, Key, Record, ThreadRows, plain, typed

_VALUES = "channel_values"
_INLINE = ("None", "bool", "int", "float", "str")
_BLOB = "WHERE thread_id = ? AND checkpoint_ns = ? AND channel = ? AND version = ?"
_ASIDE = "|"
"""Starts the namespace of a new value until the old ones are gone. No real namespace starts so."""


class _Shared(NamedTuple):
    namespace: str
    channel: str
    version: str


class PostgresRows(ThreadRows):
    """A thread in PostgreSQL."""

    writes_table = "checkpoint_writes"
    value_column = "blob"

    def __init__(self, database: Database, thread: str, *, has_paths: bool) -> None:
        super().__init__(database, thread, has_paths=has_paths)
        self._inline: dict[str, Any] = {}
        self._blobs: dict[_Shared, bytes | None] = {}
        """Those of the checkpoint that was loaded last, most of which the next one has too."""
        self._replaced: set[_Shared] = set()
        self._kept: set[_Shared] = set()
        self._added: set[_Shared] = set()

    def load(self, key: Key) -> Record:
        query = f"SELECT checkpoint::text, metadata::text FROM checkpoints {WHERE}"
        ((text, metadata),) = self._database.fetch(query, self._place(key))
        header = json.loads(text)
        self._inline = header.pop(_VALUES, None) or {}
        # An inline True may stand for a delta channel's snapshot.
        versions = header["channel_versions"].items()
        wanted = [
            _Shared(key.namespace, name, str(each))
            for name, each in versions
            if self._inline.get(name, True) is True
        ]
        self._blobs = {
            each: self._blobs[each] if each in self._blobs else self._blob(each) for each in wanted
        }
        values = {name: packed.pack(value) for name, value in self._inline.items()}
        values |= {each.channel: data for each, data in self._blobs.items() if data is not None}
        return Record(key, header, values, json.loads(metadata), self.writes(key))

    def shared_sizes(self, record: Record) -> Mapping[tuple[str, str], int]:
        return {each[1:]: len(data or b"") for each, data in self._blobs.items()}

    def save(self, old: Record, new: Record) -> None:
        # What is only moved stays as it was, since msgpack can't hold every JSON number.
        unchanged = {old.values[name]: value for name, value in self._inline.items() if value is not True}
        inline = {}
        for name, data in new.values.items():
            place = _Shared(new.key.namespace, name, str(new.header["channel_versions"].get(name)))
            if self._blobs.get(place) == data:
                self._kept.add(place)
            elif data in unchanged or packed.kind_of(data) in _INLINE:
                inline[name] = unchanged[data] if data in unchanged else packed.decode(data)
            else:
                self._add(place, data)
            if packed.is_snapshot(data):
                inline[name] = True
        self._replaced.update(self._blobs)
        self._database.execute(
            f"UPDATE checkpoints SET checkpoint_ns = ?, checkpoint = ?::jsonb, metadata = ?::jsonb {WHERE}",
            [
                new.key.namespace,
                json.dumps(new.header | {_VALUES: inline}),
                json.dumps(new.metadata),
                *self._place(old.key),
            ],
        )

    def keep(self, record: Record) -> None:
        self._kept.update(self._blobs)

    def finish(self) -> None:
        for each in (self._replaced - self._kept) | self._added:
            self.delete_shared(*each)
        if self._added:
            self._database.execute(
                "UPDATE checkpoint_blobs SET checkpoint_ns = substr(checkpoint_ns, 2) "
                "WHERE thread_id = ? AND starts_with(checkpoint_ns, ?)",
                [self.thread, _ASIDE],
            )

    def delete_shared(self, namespace: str, channel: str, version: str) -> None:
        self._database.execute(
            f"DELETE FROM checkpoint_blobs {_BLOB}", [self.thread, namespace, channel, version]
        )

    def _blob(self, place: _Shared) -> bytes | None:
        rows = self._database.fetch(f"SELECT type, blob FROM checkpoint_blobs {_BLOB}", [self.thread, *place])
        return next((plain(*row) for row in rows if row[0] != "empty"), None)

    def _add(self, place: _Shared, data: bytes) -> None:
        if place not in self._added:
            self._added.add(place)
            self._database.execute(
                "INSERT INTO checkpoint_blobs (thread_id, checkpoint_ns, channel, version, type, blob) "
                "VALUES (?, ?, ?, ?, ?, ?)",
                [self.thread, _ASIDE + place.namespace, place.channel, place.version, *typed(data)],
            )
