"""Reading a checkpoint database through someone else's read-only connection, as `statepin store` does.

Nothing here writes, claims or upgrades. It changes with statepin, and is not for applications.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

from .backends.database import TABLES as TABLES
from .backends.database import Row, stored_format
from .backends.layout import assemble
from .backends.parts import LARGEST_INLINE_PART, Ledger
from .backends.tables import read_run
from .errors import CheckpointRecordCorrupt
from .protocol import CheckpointRecord
from .trees import SET_FIELDS_TAG, tagged_type, to_plain

# Parts that have lost their run are listed too, so that they are named as corrupt.
_RUNS = """
SELECT invocation_id, line_id, status, size, length(header), saved_at FROM statepin_runs
UNION ALL
SELECT invocation_id, invocation_id, '', sum(size), 0, 0 FROM statepin_parts
WHERE invocation_id NOT IN (SELECT invocation_id FROM statepin_runs) GROUP BY invocation_id
ORDER BY line_id, saved_at
"""


class Connection(Protocol):
    """One moment of a SQLite or PostgreSQL database. Parameters are marked with `?`."""

    name: str

    def fetch(self, query: str, parameters: Sequence[object] = ()) -> Sequence[Row]: ...

    def stream(self, query: str) -> Iterator[Row]: ...


class ListedRun(NamedTuple):
    """What a run's row says, before any checksum is tested."""

    invocation_id: str
    line_id: str
    superseded: bool
    size: int
    header_size: int


@dataclass(frozen=True)
class StoredText:
    """One JSON value of a run: a state's field, a fan-out's result or, with neither name, bookkeeping."""

    field: str | None
    fan_out: str | None
    data: bytes
    tagged_type: str | None
    """The type of a value that JSON can't hold, and that is therefore stored under a tag."""
    shared_parts: Sequence[tuple[bytes, int]]
    """The digest and size of each part that is stored only once for a whole line of runs."""


class StoreReader:
    """Raises a CheckpointStoreError if the database's format is too new, or can't be read."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.name = connection.name
        stored_format(self)

    def execute(self, sql: str, parameters: Row = ()) -> Sequence[Row]:
        return self._connection.fetch(sql, parameters)

    def count(self) -> int:
        return int(self.execute("SELECT count(*) FROM statepin_runs")[0][0])

    def runs(self) -> Iterator[ListedRun]:
        """Every run, line by line, and within a line the oldest first."""
        for run, line, status, size, header_size, _ in self._connection.stream(_RUNS):
            size = size if isinstance(size, int) and size > 0 else 0
            yield ListedRun(run, line, status == "superseded", size, header_size or 0)

    def texts(self, invocation_id: str) -> list[StoredText] | None:
        """All that is stored for a run, without decoding it. None if it fails its checksums."""
        if (stored := self._read(invocation_id)) is None:
            return None
        header, ledger = stored
        fan_outs = {each["section"]: each["node_name"] for each in header["fan_outs"]}
        found = []
        for section, texts in ledger.sections.items():
            holds_state = section not in ("positions", "suspension", *fan_outs)
            for name, text in texts.items():
                field, data = name if holds_state and name != SET_FIELDS_TAG else None, bytes(text.data)
                shared = [(part.digest, part.size) for part in text.parts if part.size > LARGEST_INLINE_PART]
                found.append(StoredText(field, fan_outs.get(section), data, tagged_type(data), shared))
        return found

    def record(self, invocation_id: str, *, with_values: bool) -> CheckpointRecord | None:
        """A run's record, with its states in ordinary types or empty. None if it fails its checksums."""
        if (stored := self._read(invocation_id)) is None:
            return None
        header, ledger = stored
        # Without a cursor, only the positions say where a run stands.
        sections = {
            section: {name: text.data for name, text in texts.items()}
            for section, texts in ledger.sections.items()
            if with_values or (section == "positions" and not header["cursor"])
        }
        record = assemble(header, sections)
        cursor = record.cursor and replace(
            record.cursor, frames=tuple(replace(f, state=_plain(f.state)) for f in record.cursor.frames)
        )
        parents = tuple(map(_plain, record.parent_states))
        return replace(record, state=_plain(record.state), parent_states=parents, cursor=cursor)

    def _read(self, invocation_id: str) -> tuple[dict[str, Any], Ledger] | None:
        try:
            return read_run(self, invocation_id)
        except CheckpointRecordCorrupt:
            return None


def _plain(state: Any) -> Any:
    return to_plain(state, datetimes=False)
