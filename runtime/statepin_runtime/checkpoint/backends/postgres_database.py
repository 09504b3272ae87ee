"""One PostgreSQL connection. Its session's advisory locks are the claims, so they end with it."""

import os
import sys
import weakref
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from selectors import EVENT_READ, DefaultSelector
from typing import Any

import psycopg
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict

from ..errors import (
    CheckpointStoreCorrupt,
    CheckpointStoreError,
    CheckpointStoreForeign,
    CheckpointStoreFull,
    CheckpointStoreReadOnly,
    CheckpointStoreUnavailable,
)
from .database import Database, Row, stored_format
from .parts import checksum

# Both ends give up on a silent peer after about half a minute, which frees a dead machine's claims.
_CLIENT_DEFAULTS = {
    "connect_timeout": 10,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 4,
    "tcp_user_timeout": 30_000,
    "fallback_application_name": "statepin",
}
_SERVER_SETTINGS = {
    "tcp_keepalives_idle": "10",
    "tcp_keepalives_interval": "5",
    "tcp_keepalives_count": "4",
    "tcp_user_timeout": "30000",
    # A node may think for hours, and its claim must last.
    "idle_session_timeout": "0",
}
_SECONDS_TO_WAIT_FOR_A_POOLER = 1

_connections: weakref.WeakSet[psycopg.Connection[Any]] = weakref.WeakSet()


def _drop_sockets_after_fork() -> None:
    """A child that kept the socket open would keep its dead parent's claims alive."""
    for connection in _connections:
        with suppress(psycopg.Error), open(os.devnull) as nothing:
            os.dup2(nothing.fileno(), connection.fileno())


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_drop_sockets_after_fork)


def parse_dsn(dsn: str) -> dict[str, Any]:
    try:
        return {**_CLIENT_DEFAULTS, **conninfo_to_dict(dsn)}
    except psycopg.Error:
        # The driver's message quotes the string, password and all.
        raise ValueError("dsn is neither a PostgreSQL URL nor a connection string") from None


def _session_of(connection: psycopg.Connection[Any]) -> int:
    """The id of the server process that answers this connection now."""
    return int(connection.execute("SELECT pg_backend_pid()", prepare=False).fetchall()[0][0])


def _session_of_another_client(options: dict[str, Any]) -> int | None:
    """A pooler in transaction mode hands an idle session to whoever asks next."""
    # A pool in session mode that has no session to spare refuses the client, or keeps it waiting.
    with suppress(psycopg.Error), closing(psycopg.connect(**options)) as other, DefaultSelector() as answer:
        other.pgconn.send_query(b"SELECT pg_backend_pid()")
        answer.register(other.fileno(), EVENT_READ)
        while other.pgconn.is_busy() and answer.select(_SECONDS_TO_WAIT_FOR_A_POOLER):
            other.pgconn.consume_input()
        if not other.pgconn.is_busy() and (result := other.pgconn.get_result()) and result.ntuples:
            return int(result.get_value(0, 0) or 0)
    return None


class Postgres(Database):
    row_lock = " FOR UPDATE"
    _connection: psycopg.Connection[Any]

    def __init__(self, options: dict[str, Any], schema: str | None) -> None:
        super().__init__()
        self.name = f"PostgreSQL database {options.get('dbname', '(default)')!r}"
        self._options = options
        self._chosen_schema = schema
        self._schema = ""
        self._pooled_session: int | None = None
        self._ready = False

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[None]:
        try:
            # A read takes several statements, which must all see the same save.
            self._begin("READ COMMITTED" if write else "REPEATABLE READ READ ONLY")
            try:
                if self._pooled_session is not None and self._pooled_session != _session_of(self._connection):
                    raise self._shared_session_error()
                yield
            except BaseException:
                with suppress(psycopg.Error):
                    self.execute("ROLLBACK")
                raise
            self.execute("COMMIT")
        except psycopg.Error as error:
            raise self._explain(error) from error
        finally:
            if self._ready and self._connection.closed:
                self.close()

    def execute(self, sql: str, parameters: Row = ()) -> list[Row]:
        cursor = self._connection.execute(sql.replace("?", "%s").encode(), parameters, binary=True)
        return cursor.fetchall() if cursor.rownumber is not None else []

    def execute_many(self, sql: str, rows: Sequence[Row]) -> None:
        if rows:
            self._connection.cursor().executemany(sql.replace("?", "%s").encode(), rows)

    def make_room(self) -> None:
        """The server's disk is its administrator's to see to."""

    def shrink(self) -> None:
        """Autovacuum sees to that."""

    def close(self) -> None:
        self.holders.clear()
        if self._ready:
            self._ready = False
            self._connection.close()

    def _lock(self, line_id: str) -> bool:
        return bool(self.execute("SELECT pg_try_advisory_lock(?)", (self._lock_key(line_id),))[0][0])

    def _unlock(self, line_id: str) -> None:
        try:
            self.execute("SELECT pg_advisory_unlock(?)", (self._lock_key(line_id),))
        except psycopg.Error:
            self.close()

    def _lock_key(self, line_id: str) -> int:
        return int.from_bytes(checksum(self._schema.encode(), line_id.encode())[:8], signed=True)

    def _begin(self, isolation: str) -> None:
        statement = f"BEGIN ISOLATION LEVEL {isolation}"
        if self._ready:
            try:
                self.execute(statement)
                return
            except psycopg.Error:
                # It dropped while idle. Its claims are gone, which their holders learn when they next save.
                if not self._connection.closed:
                    raise
                self.close()
        self._connect()
        self.execute(statement)

    def _connect(self) -> None:
        self._connection = psycopg.connect(**self._options, autocommit=True)
        _connections.add(self._connection)
        try:
            self._check_connection()
            self.execute_many(
                "SELECT set_config(name, ?, false) FROM pg_settings WHERE name = ?",
                [(value, name) for name, value in _SERVER_SETTINGS.items()],
            )
            self._schema = self._enter_schema()
            if not self._is_set_up():
                self.execute("BEGIN ISOLATION LEVEL READ COMMITTED")
                # No line has an empty id. Workers that start together take turns here.
                self.execute("SELECT pg_advisory_xact_lock(?)", (self._lock_key(""),))
                if not self._is_set_up():
                    self.create_tables(bytes_type="BYTEA")
                self.execute("COMMIT")
            stored_format(self)
        except BaseException:
            self._connection.close()
            raise
        self._ready = True

    def _check_connection(self) -> None:
        """Refuse a connection that would seem to work, before any setting is changed on it."""
        info = self._connection.info
        if info.parameter_status("client_encoding") == "SQL_ASCII":
            raise CheckpointStoreError(
                f"can't use {self.name}: its encoding is SQL_ASCII, so text comes back as bytes; "
                "create the database with ENCODING 'UTF8', or add client_encoding=utf8 to the dsn"
            )
        session = _session_of(self._connection)
        # A pooler makes up the process id that it gives to its clients.
        self._pooled_session = None if session == info.backend_pid else session
        if self._pooled_session is not None and (
            _session_of_another_client(self._options) == session or _session_of(self._connection) != session
        ):
            raise self._shared_session_error()

    def _shared_session_error(self) -> CheckpointStoreError:
        return CheckpointStoreError(
            f"can't use {self.name} through a pooler in transaction mode: runs are claimed by session locks, "
            "which its clients would share; connect directly, or through a pool in session mode"
        )

    def _enter_schema(self) -> str:
        chosen = self._chosen_schema
        if chosen is not None:
            self.execute("SELECT set_config('search_path', quote_ident(?), false)", (chosen,))
        schema: str | None = self.execute("SELECT current_schema()")[0][0]
        if schema is None:
            missing = "on the search path" if chosen is None else f"named {chosen!r}"
            raise CheckpointStoreUnavailable(f"{self.name} has no schema {missing} that this role may use")
        return schema

    def _is_set_up(self) -> bool:
        query = (
            "SELECT 1 FROM pg_tables WHERE schemaname = current_schema() AND tablename = 'statepin_format'"
        )
        return bool(self.execute(query))

    def _explain(self, error: psycopg.Error) -> CheckpointStoreError:
        cause = str(error).strip()
        if isinstance(error, errors.DuplicatePreparedStatement | errors.InvalidSqlStatementName):
            return self._shared_session_error()
        if isinstance(error, errors.DiskFull):
            return CheckpointStoreFull(f"can't write {self.name}: the disk is full: {cause}")
        if isinstance(error, errors.ReadOnlySqlTransaction | errors.InsufficientPrivilege):
            return CheckpointStoreReadOnly(f"{self.name} is read-only for this connection: {cause}")
        if isinstance(error, errors.DuplicateTable):
            return CheckpointStoreForeign(
                f"{self.name} has a table of ours that statepin did not make: {cause}"
            )
        damage = errors.DataCorrupted, errors.IndexCorrupted, errors.UndefinedTable, errors.UndefinedColumn
        if isinstance(error, damage):
            return CheckpointStoreCorrupt(f"{self.name} is corrupt: {cause}")
        if not self._ready or self._connection.closed:
            return CheckpointStoreUnavailable(f"the connection to {self.name} failed or was dropped: {cause}")
        return CheckpointStoreError(f"can't use {self.name}: {cause}")
