"""The tables of statepin_runtime, which are the same on SQLite and PostgreSQL."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from statepin.errors import StatepinError
from statepin.store import plain
from statepin.store.databases.base import Database
from statepin.store.formats.base import UNREADABLE, Store, obstacle_of
from statepin.store.ledger import Ledger
from statepin.store.records import FanOut, Obstacle, Status, StoredFrame, Task, Thread, UnreadableRecord

if TYPE_CHECKING:
    from statepin_runtime.checkpoint import CheckpointRecord
    from statepin_runtime.checkpoint.reading import StoredText


class RuntimeStore(Store):
    """The runs of statepin_runtime, read through its own reader."""

    framework = "statepin_runtime"
    title = "statepin_runtime"
    # A later format may have other tables, and must still be known for what it is.
    tables = {"statepin_format": frozenset({"version"})}
    encoding = plain.JsonEncoding()

    def __init__(self, database: Database) -> None:
        # The runtime imports pydantic, which other stores can do without.
        from statepin_runtime.checkpoint import CheckpointStoreError, reading

        super().__init__(database)
        self.all_tables = list(reading.TABLES)
        try:
            self._reader = reading.StoreReader(database)
        except CheckpointStoreError as error:
            raise StatepinError(str(error)) from error

    def count(self) -> tuple[int, int]:
        runs = self._reader.count()
        return runs, runs

    def measure(self, ledger: Ledger) -> None:
        tally = _LineTally("")
        for run in self._reader.runs():
            ledger.enter(str(run.invocation_id))
            ledger.checkpoint()
            ledger.add_bytes(run.header_size)
            tally = tally if tally.line == run.line_id else _LineTally(run.line_id)
            try:
                texts = self._reader.texts(run.invocation_id)
                if texts is None:
                    raise UnreadableRecord(Obstacle.CORRUPT)
            except UNREADABLE as error:
                ledger.add_bytes(run.size)
                ledger.skip(obstacle_of(error), run.size)
                continue
            for text in texts:
                tally.count(ledger, text)

    def threads(self, *, with_values: bool) -> Iterator[Thread]:
        for run in self._reader.runs():
            try:
                record = self._reader.record(run.invocation_id, with_values=with_values)
                if record is None:
                    raise UnreadableRecord(Obstacle.CORRUPT)
                thread = _thread(record, superseded=run.superseded)
                yield replace(thread, size=run.size + run.header_size)
            except UNREADABLE as error:
                yield Thread(str(run.invocation_id), obstacle=obstacle_of(error))


class _LineTally:
    """A run and its resumes form a line, in which each large part is stored once."""

    def __init__(self, line: str) -> None:
        self.line = line
        self._parts: set[bytes] = set()
        self._values: set[tuple[str, int]] = set()

    def count(self, ledger: Ledger, text: "StoredText") -> None:
        shared = 0
        for digest, size in text.shared_parts:
            shared += size if digest in self._parts else 0
            self._parts.add(digest)
        ledger.add_bytes(len(text.data) - shared)
        field = text.field if text.fan_out is None else plain.fan_out_field(text.fan_out)
        if field is not None:
            value = (field, hash(text.data))
            kind = text.tagged_type or RuntimeStore.encoding.type_name(text.data)
            ledger.sized(field, len(text.data), kind, repeated=value in self._values, shared=shared)
            self._values.add(value)


def _thread(record: "CheckpointRecord", *, superseded: bool) -> Thread:
    completed: tuple[tuple[str, ...], ...] = ()
    if record.cursor is None:
        status = Status.UNKNOWN
        completed = tuple((*step.namespace, step.node_name) for step in record.completed_positions)
        outermost = record.parent_states[0] if record.parent_states else record.state
        frames = [StoredFrame((), outermost, version=record.schema_version)]
    else:
        status = Status(record.status)
        levels = [(record.cursor.next_node, record.state, record.schema_version)]
        levels += [(inner.next_node, inner.state, inner.schema_version) for inner in record.cursor.frames]
        path = tuple(node or "" for node, _, _ in levels)
        frames = [
            StoredFrame(path[:depth], state, tasks=(Task(node),) if node else (), version=version)
            for depth, (node, state, version) in enumerate(levels)
        ]
    return Thread(
        record.invocation_id,
        Status.SUPERSEDED if superseded else status,
        record.last_saved_at,
        record.schema_version,
        tuple(frames),
        completed,
        tuple(
            FanOut(
                (*fan_out.namespace, fan_out.fan_out_node_name),
                tuple(instance for instance in fan_out.instances if instance.state == "completed"),
                fan_out.instance_count,
            )
            for fan_out in record.fan_out_progress
        ),
    )
