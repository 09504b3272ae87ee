"""The tables of statepin_runtime, which are the same on SQLite and PostgreSQL."""

from collections.abc import Iterator
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, cast

from statepin.errors import StatepinError
from statepin.store import plain
from statepin.store.databases.base import Database
from statepin.store.formats.base import UNREADABLE, Store, obstacle_of
from statepin.store.ledger import Ledger
from statepin.store.records import FanOut, Obstacle, Status, StoredFrame, Task, Thread, UnreadableRecord

if TYPE_CHECKING:
    from statepin_runtime.checkpoint.backends.parts import Text
    from statepin_runtime.checkpoint.protocol import CheckpointRecord

_FORMAT = 1
_LARGEST_INLINE_PART = 512
_TABLES = ("statepin_lines", "statepin_runs", "statepin_parts", "statepin_values")

# Parts that have lost their run are listed too, so that they are named as corrupt.
_RUNS = """
SELECT invocation_id, line_id, status, size, length(header), saved_at FROM statepin_runs
UNION ALL
SELECT invocation_id, invocation_id, '', sum(size), 0, 0 FROM statepin_parts
WHERE invocation_id NOT IN (SELECT invocation_id FROM statepin_runs) GROUP BY invocation_id
ORDER BY line_id, saved_at
"""


class RuntimeStore(Store):
    framework = "statepin_runtime"
    title = "statepin_runtime"
    # A later format may have other tables, and must still be known for what it is.
    tables = {"statepin_format": frozenset({"version"}), **{name: frozenset() for name in _TABLES}}
    encoding = plain.JsonEncoding()

    def __init__(self, database: Database) -> None:
        super().__init__(database)
        match database.fetch("SELECT version FROM statepin_format"):
            case [(int(version),)] if version > _FORMAT:
                raise StatepinError(
                    f"{database.name} has format {version}, newer than {_FORMAT}: upgrade statepin"
                )
            case rows if rows != [(_FORMAT,)]:
                raise StatepinError(f"{database.name} is corrupt: its format version can't be read")

    def count(self) -> tuple[int, int]:
        ((runs,),) = self.database.fetch("SELECT count(*) FROM statepin_runs")
        return runs, runs

    def measure(self, ledger: Ledger) -> None:
        tally = _LineTally("")
        for run, line, _, size, header_size, _ in self.database.stream(_RUNS):
            ledger.enter(str(run))
            ledger.checkpoint()
            ledger.total_bytes += header_size or 0
            tally = tally if tally.line == line else _LineTally(line)
            try:
                header, sections = self._read(run)
                fan_outs = {each["section"]: each["node_name"] for each in header["fan_outs"]}
            except UNREADABLE as error:
                size = size if isinstance(size, int) and size > 0 else 0
                ledger.total_bytes += size
                ledger.skip(obstacle_of(error), size)
                continue
            for section, texts in sections.items():
                for name, text in texts.items():
                    field = plain.fan_out_field(fan_outs[section]) if section in fan_outs else name
                    tally.count(ledger, None if section == "positions" else field, text)

    def threads(self, *, with_values: bool) -> Iterator[Thread]:
        from statepin_runtime.checkpoint.backends.layout import assemble

        for run, _, status, *_ in self.database.stream(_RUNS):
            try:
                header, sections = self._read(run)
                wanted = {
                    section: {name: text.data for name, text in texts.items()}
                    for section, texts in sections.items()
                    if with_values or (section == "positions" and not header["cursor"])
                }
                yield _thread(assemble(header, wanted), superseded=status == "superseded")
            except UNREADABLE as error:
                yield Thread(str(run), obstacle=obstacle_of(error))

    def _read(self, run: str) -> tuple[dict[str, Any], dict[str, dict[str, "Text"]]]:
        """A run whose checksums hold. The runtime imports pydantic, which other stores can do without."""
        from statepin_runtime.checkpoint.backends.tables import read_run
        from statepin_runtime.checkpoint.errors import CheckpointRecordCorrupt

        try:
            found = read_run(cast(Any, SimpleNamespace(execute=self.database.fetch)), run)
        except CheckpointRecordCorrupt:
            found = None
        if found is None:
            raise UnreadableRecord(Obstacle.CORRUPT)
        return found[0], found[1].sections


class _LineTally:
    """A run and its resumes form a line, in which each large part is stored once."""

    def __init__(self, line: str) -> None:
        self.line = line
        self._parts: set[bytes] = set()
        self._values: set[tuple[str, int]] = set()

    def count(self, ledger: Ledger, field: str | None, text: "Text") -> None:
        shared = 0
        for part in text.parts:
            if part.size > _LARGEST_INLINE_PART:
                shared += part.size if part.digest in self._parts else 0
                self._parts.add(part.digest)
        ledger.total_bytes += len(text.data) - shared
        if field is not None:
            value = (field, hash(tuple(text.parts)))
            kind = RuntimeStore.encoding.type_name(text.data)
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
        status = Status.FINISHED if record.finished else Status.UNFINISHED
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
