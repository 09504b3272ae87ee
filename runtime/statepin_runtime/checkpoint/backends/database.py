"""What the tables need from SQLite or PostgreSQL. Only the store's worker thread uses it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

from ..errors import CheckpointStoreCorrupt, CheckpointStoreTooNew

FORMAT = 2
TABLES = ("statepin_format", "statepin_lines", "statepin_runs", "statepin_parts", "statepin_values")

Row = Sequence[Any]

_SCHEMA = """
CREATE TABLE statepin_format (version INTEGER NOT NULL);
CREATE TABLE statepin_lines (line_id TEXT PRIMARY KEY, token BIGINT NOT NULL){clustered};
CREATE TABLE statepin_runs (
    invocation_id TEXT PRIMARY KEY,
    line_id TEXT NOT NULL,
    correlation_id TEXT NOT NULL,
    resumed_from TEXT,
    status TEXT NOT NULL,
    next_node TEXT,
    schema_version TEXT NOT NULL,
    saved_at DOUBLE PRECISION NOT NULL,
    completed_node_count BIGINT NOT NULL,
    size BIGINT NOT NULL,
    header {bytes} NOT NULL,
    checksum {bytes} NOT NULL
);
CREATE INDEX statepin_runs_by_line ON statepin_runs (line_id);
CREATE INDEX statepin_runs_by_correlation ON statepin_runs (correlation_id);
CREATE TABLE statepin_parts (
    invocation_id TEXT NOT NULL,
    section TEXT NOT NULL,
    name TEXT NOT NULL,
    seq INTEGER NOT NULL,
    size INTEGER NOT NULL,
    digest {bytes} NOT NULL,
    data {bytes},
    PRIMARY KEY (invocation_id, section, name, seq)
){clustered};
CREATE INDEX statepin_parts_by_value ON statepin_parts (digest) WHERE data IS NULL;
CREATE TABLE statepin_values (digest {bytes} PRIMARY KEY, data {bytes} NOT NULL)
"""


class Queries(Protocol):
    """All that it takes to read a database."""

    @property
    def name(self) -> str: ...

    def execute(self, sql: str, parameters: Row = (), /) -> Sequence[Row]: ...


class Database(ABC):
    name: str
    """How messages refer to the database. It never holds a password."""
    row_lock = ""
    """What a SELECT needs, to keep others from changing its rows before the commit."""

    def __init__(self) -> None:
        self.holders: dict[str, object] = {}
        """Who holds each line that was locked through this object."""

    @abstractmethod
    def transaction(self, *, write: bool) -> AbstractContextManager[None]:
        """Connect if need be. Commit or roll back, and turn the driver's errors into ours."""

    @abstractmethod
    def execute(self, sql: str, parameters: Row = ()) -> list[Row]: ...

    @abstractmethod
    def execute_many(self, sql: str, rows: Sequence[Row]) -> None: ...

    @abstractmethod
    def _lock(self, line_id: str) -> bool:
        """Without waiting, take a lock that ends when this process does."""

    @abstractmethod
    def _unlock(self, line_id: str) -> None: ...

    @abstractmethod
    def make_room(self) -> None:
        """On a full disk, free the little space that it takes to delete a run."""

    @abstractmethod
    def shrink(self) -> None:
        """Give free space back to the file system."""

    @abstractmethod
    def close(self) -> None: ...

    def lock(self, line_id: str, holder: object) -> bool:
        if line_id not in self.holders and self._lock(line_id):
            self.holders[line_id] = holder
        return self.holders.get(line_id) is holder

    def unlock(self, line_id: str, holder: object) -> None:
        if self.holders.get(line_id) is holder:
            del self.holders[line_id]
            self._unlock(line_id)

    def create_tables(self, *, bytes_type: str, clustered: str = "") -> None:
        for statement in _SCHEMA.format(bytes=bytes_type, clustered=clustered).split(";"):
            self.execute(statement)
        self.execute("INSERT INTO statepin_format VALUES (?)", (FORMAT,))

    def upgrade_format(self) -> None:
        """Format 2 only adds to what a record may hold, but an older release would misread that."""
        if stored_format(self) < FORMAT:
            self.execute("UPDATE statepin_format SET version = ?", (FORMAT,))


def stored_format(database: Queries) -> int:
    """The format of a database that this release can read. Raises for any other."""
    match database.execute("SELECT version FROM statepin_format"):
        case [(int(version),)] if version > FORMAT:
            raise CheckpointStoreTooNew(
                f"{database.name} has format {version}, newer than {FORMAT}: upgrade statepin"
            )
        case [(int(version),)] if version > 0:
            return version
    raise CheckpointStoreCorrupt(f"{database.name} is corrupt: its format version can't be read")
