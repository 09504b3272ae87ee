"""Defines a thread's rows in a form that is the same for both of LangGraph's savers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from statepin.store import packed
from statepin.store.databases.base import Database
from statepin.store.formats.langgraph_tasks import Checkpoint, PendingWrite, path_of
from statepin.store.records import Obstacle, UnreadableRecord

DELTAS = "counters_since_delta_snapshot"
STRIPPED = "statepin_stripped"
"""In the metadata of a checkpoint that holds only what a later one is rebuilt from."""
WHERE = "WHERE thread_id = ? AND checkpoint_ns = ? AND checkpoint_id = ?"


class Key(NamedTuple):
    """Where a checkpoint stands in its thread."""

    namespace: str
    id: str
    parent: str | None


class TaskWrite(NamedTuple):
    """A value that a task wrote, as msgpack."""

    task_id: str
    position: int
    task_path: str
    channel: str
    data: bytes


@dataclass(frozen=True)
class Record:
    """A checkpoint with its writes. Each value is msgpack."""

    key: Key
    header: dict[str, Any]
    """All but its values."""
    values: dict[str, bytes]
    metadata: dict[str, Any]
    writes: list[TaskWrite]

    def as_checkpoint(self) -> Checkpoint:
        """Returns it as the readers take it."""
        writes = [
            PendingWrite(each.task_id, each.task_path, each.channel, "msgpack", each.data)
            for each in self.writes
        ]
        return Checkpoint(self.key.namespace, self.key.id, self.header, self.values, self.metadata, writes)


class ThreadRows(ABC):
    """One thread. Its records must be changed in the transaction that loaded them, or after it."""

    writes_table: ClassVar[str]
    value_column: ClassVar[str]

    def __init__(self, database: Database, thread: str, *, has_paths: bool) -> None:
        self.thread = thread
        self._database = database
        self._has_paths = has_paths

    def keys(self) -> list[Key]:
        """Lists its checkpoints, oldest first in each namespace, and each namespace before those in it."""
        query = (
            "SELECT checkpoint_ns, checkpoint_id, parent_checkpoint_id FROM checkpoints WHERE thread_id = ?"
        )
        rows = self._database.fetch(query, [self.thread])
        found = [Key(namespace, str(name), parent and str(parent)) for namespace, name, parent in rows]
        return sorted(found, key=lambda key: (len(path_of(key.namespace)), key.namespace, key.id))

    @abstractmethod
    def load(self, key: Key) -> Record:
        """Loads a checkpoint whole. Raises one of `UNREADABLE` if any part of it is."""

    @abstractmethod
    def shared_sizes(self, record: Record) -> Mapping[tuple[str, str], int]:
        """For each channel and version that is stored apart from its checkpoints, its size."""

    @abstractmethod
    def save(self, old: Record, new: Record) -> None:
        """Puts a checkpoint in the place of the one that was loaded last. Its writes are left alone."""

    def keep(self, record: Record) -> None:
        """Notes that the checkpoint that was loaded last stays as it is."""
        return

    def finish(self) -> None:
        """Completes the saves, once every checkpoint has been saved or kept."""
        return

    def delete_shared(self, namespace: str, channel: str, version: str) -> None:
        """Removes a value that was stored apart."""
        return

    def writes(self, key: Key, channel: str = "") -> list[TaskWrite]:
        """Loads a checkpoint's writes, or only those to one channel."""
        path = "task_path" if self._has_paths else "''"
        query = f"SELECT task_id, idx, {path}, channel, type, {self.value_column} FROM {self.writes_table}"
        given = [*self._place(key), *([channel] if channel else [])]
        rows = self._database.fetch(
            f"{query} {WHERE} {'AND channel = ?' if channel else ''} ORDER BY 1, 2", given
        )
        return [TaskWrite(str(row[0]), row[1], row[2], row[3], plain(*row[4:])) for row in rows]

    def save_write(self, key: Key, old: TaskWrite, namespace: str, new: TaskWrite) -> None:
        """Puts a write in the place of another."""
        changes: dict[str, object] = {
            "checkpoint_ns": namespace,
            "task_id": new.task_id,
            "channel": new.channel,
        }
        if self._has_paths:
            changes["task_path"] = new.task_path
        if new.data != old.data:
            changes["type"], changes[self.value_column] = typed(new.data)
        settings = ", ".join(f"{column} = ?" for column in changes)
        self._database.execute(
            f"UPDATE {self.writes_table} SET {settings} {WHERE} AND task_id = ? AND idx = ?",
            [*changes.values(), *self._place(key), old.task_id, old.position],
        )

    def delete_writes(self, key: Key, channel: str) -> None:
        """Removes a checkpoint's writes to one channel."""
        self._database.execute(
            f"DELETE FROM {self.writes_table} {WHERE} AND channel = ?", [*self._place(key), channel]
        )

    def delete(self, key: Key) -> None:
        """Removes a checkpoint and its writes."""
        for table in (self.writes_table, "checkpoints"):
            self._database.execute(f"DELETE FROM {table} {WHERE}", self._place(key))

    def cut_off(self, key: Key) -> None:
        """Makes a checkpoint the first of its line."""
        self._database.execute(
            f"UPDATE checkpoints SET parent_checkpoint_id = NULL {WHERE}", self._place(key)
        )

    def _place(self, key: Key) -> list[str]:
        return [self.thread, key.namespace, key.id]


def plain(serializer: object, data: object) -> bytes:
    """Returns a row's value as msgpack that can be written back."""
    if serializer == "json":
        raise UnreadableRecord(Obstacle.OUTDATED)
    return packed.check(packed.as_msgpack(serializer, data))


def typed(data: bytes) -> tuple[str, bytes]:
    """Returns the type and the bytes that a row holds for some msgpack."""
    return ("null", b"") if data == packed.NONE else ("msgpack", data)
