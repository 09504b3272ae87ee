"""Reading and writing runs, in SQL that SQLite and PostgreSQL share. Callers open the transaction."""

from collections.abc import Mapping
from operator import itemgetter
from typing import Any

from pydantic_core import from_json

from ..errors import CheckpointRecordCorrupt, CheckpointStoreCorrupt
from ..protocol import CheckpointSummary
from ..trees import dumps
from .database import Database, Queries, Row, stored_format
from .parts import Ledger, Writes, checksum

_FIXED = ("line_id", "correlation_id", "resumed_from")
_CHANGING = ("schema_version", "saved_at", "completed_node_count", "size")
_COLUMNS = (*_FIXED, "status", "next_node", *_CHANGING, "header", "checksum")
_copies_of_fixed, _copies_of_changing = itemgetter(*_FIXED), itemgetter(*_CHANGING)
_SELECT_RUNS = f"SELECT invocation_id, {', '.join(_COLUMNS)} FROM statepin_runs"
_INSERT_RUN = (
    f"INSERT INTO statepin_runs ({', '.join(_COLUMNS)}, invocation_id) VALUES (?{', ?' * len(_COLUMNS)})"
)
# The indexed columns are left out, so that a step does not rewrite their indexes.
_UPDATE_RUN = f"UPDATE statepin_runs SET {' = ?, '.join(_COLUMNS[len(_FIXED) :])} = ? WHERE invocation_id = ?"


def line_of(database: Database, *invocation_ids: str | None) -> str | None:
    """The line of the first of these runs that exists."""
    for invocation_id in filter(None, invocation_ids):
        rows = database.execute("SELECT line_id FROM statepin_runs WHERE invocation_id = ?", (invocation_id,))
        if rows:
            return str(rows[0][0])
    return None


def set_token(database: Database, line_id: str, token: int) -> None:
    stored_format(database)
    database.execute(
        "INSERT INTO statepin_lines VALUES (?, ?) ON CONFLICT (line_id) DO UPDATE SET token = excluded.token",
        (line_id, token),
    )


def has_token(database: Database, line_id: str, token: int) -> bool:
    rows = database.execute(
        f"SELECT token FROM statepin_lines WHERE line_id = ?{database.row_lock}", (line_id,)
    )
    return rows == [(token,)]


def drop_line_if_empty(database: Database, line_id: str) -> None:
    database.execute(
        "DELETE FROM statepin_lines WHERE line_id = ? "
        "AND NOT EXISTS (SELECT 1 FROM statepin_runs WHERE line_id = ?)",
        (line_id, line_id),
    )


def empty_lines(database: Database) -> list[str]:
    rows = database.execute(
        "SELECT line_id FROM statepin_lines l "
        "WHERE NOT EXISTS (SELECT 1 FROM statepin_runs r WHERE r.line_id = l.line_id)"
    )
    return [line_id for (line_id,) in rows if isinstance(line_id, str)]


def _status(header: Mapping[str, Any]) -> str:
    if header.get("suspension"):
        return "suspended"
    return "finished" if header["cursor"] and header["cursor"]["next_node"] is None else "unfinished"


def _columns(header: Mapping[str, Any], status: str) -> tuple[Any, ...]:
    """The copies of header values that make a run cheap to list, in the order of `_COLUMNS`."""
    next_node = header["cursor"] and header["cursor"]["next_node"]
    return (*_copies_of_fixed(header), status, next_node, *_copies_of_changing(header))


def _verified_header(row: Row) -> dict[str, Any] | None:
    invocation_id, *columns, text, expected = row
    if not isinstance(text, bytes) or checksum(str(invocation_id).encode(), text) != expected:
        return None
    header: dict[str, Any] = from_json(text)
    return (
        header
        if tuple(columns) in (_columns(header, _status(header)), _columns(header, "superseded"))
        else None
    )


def read_run(database: Queries, invocation_id: str) -> tuple[dict[str, Any], Ledger] | None:
    runs = database.execute(f"{_SELECT_RUNS} WHERE invocation_id = ?", (invocation_id,))
    parts = database.execute(
        "SELECT p.section, p.name, p.seq, p.size, p.digest, COALESCE(p.data, v.data) FROM statepin_parts p "
        "LEFT JOIN statepin_values v ON p.data IS NULL AND v.digest = p.digest WHERE p.invocation_id = ?",
        (invocation_id,),
    )
    if not runs and not parts:
        return None
    header = _verified_header(runs[0]) if runs else None
    if header is None:
        raise CheckpointRecordCorrupt(invocation_id, "its header is missing or fails its checksum")
    ledger = Ledger(header["line_id"])
    try:
        ledger.restore(parts)
    except (ValueError, TypeError, AttributeError) as error:
        raise CheckpointRecordCorrupt(invocation_id, f"it is corrupt: {error}") from error
    if ledger.parts_checksum != header["parts_checksum"]:
        raise CheckpointRecordCorrupt(
            invocation_id, "its rows fail their checksum: one is missing or misplaced"
        )
    return header, ledger


def write_run(
    database: Database, invocation_id: str, header: Mapping[str, Any], writes: Writes, *, first: bool
) -> None:
    text = dumps(header)
    row = (*_columns(header, _status(header)), text, checksum(invocation_id.encode(), text), invocation_id)
    if first:
        database.upgrade_format()
        database.execute("DELETE FROM statepin_runs WHERE invocation_id = ?", (invocation_id,))
        database.execute(_INSERT_RUN, row)
    else:
        database.execute(_UPDATE_RUN, row[len(_FIXED) :])
    if writes.removed_parts:
        database.execute_many(
            "DELETE FROM statepin_parts WHERE invocation_id = ? AND section = ? AND name = ? AND seq = ?",
            [(invocation_id, *key) for key in writes.removed_parts],
        )
    database.execute_many(
        "INSERT INTO statepin_parts VALUES (?, ?, ?, ?, ?, ?, ?) "
        "ON CONFLICT (invocation_id, section, name, seq) "
        "DO UPDATE SET size = excluded.size, digest = excluded.digest, data = excluded.data",
        [(invocation_id, *part) for part in writes.parts],
    )
    if writes.released_values:
        _free_values(database, writes.released_values)
    if writes.values:
        # A value that is there already is left alone, unless it has been damaged since.
        database.execute_many(
            "INSERT INTO statepin_values VALUES (?, ?) ON CONFLICT (digest) "
            "DO UPDATE SET data = excluded.data WHERE statepin_values.data <> excluded.data",
            list(writes.values.items()),
        )


def supersede(database: Database, invocation_id: str) -> None:
    database.execute(
        "UPDATE statepin_runs SET status = 'superseded' WHERE invocation_id = ?", (invocation_id,)
    )


def delete_run(database: Database, invocation_id: str) -> None:
    key = (invocation_id,)
    shared = database.execute(
        "SELECT digest FROM statepin_parts WHERE invocation_id = ? AND data IS NULL", key
    )
    database.execute("DELETE FROM statepin_parts WHERE invocation_id = ?", key)
    database.execute("DELETE FROM statepin_runs WHERE invocation_id = ?", key)
    _free_values(database, {digest for (digest,) in shared})


def _free_values(database: Database, digests: set[bytes]) -> None:
    database.execute_many(
        "DELETE FROM statepin_values WHERE digest = ? "
        "AND NOT EXISTS (SELECT 1 FROM statepin_parts WHERE digest = ? AND data IS NULL)",
        [(digest, digest) for digest in digests],
    )


def list_runs(database: Database, **equal_to: str | None) -> list[CheckpointSummary]:
    conditions = {column: value for column, value in equal_to.items() if value is not None}
    where = " AND ".join(f"{column} = ?" for column in conditions) or "TRUE"
    rows = database.execute(f"{_SELECT_RUNS} WHERE {where} ORDER BY saved_at", list(conditions.values()))
    if len({row[0] for row in rows}) < len(rows):
        raise CheckpointStoreCorrupt(f"{database.name} is corrupt: it lists a run twice")
    return [_summary(row) for row in rows]


def _summary(row: Row) -> CheckpointSummary:
    invocation_id, _, correlation_id, parent, status, next_node, version, saved_at, count, size, *_ = row
    header = _verified_header(row)
    if header is None:
        # No column can be trusted, and a time of NaN keeps the run from being pruned for its age.
        return CheckpointSummary(str(invocation_id), str(correlation_id), float("nan"), 0, status="damaged")
    signal_id = header["suspension"]["signal_id"] if header.get("suspension") else None
    return CheckpointSummary(
        invocation_id, correlation_id, saved_at, count, version, status, size, next_node, parent, signal_id
    )
