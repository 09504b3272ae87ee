"""Checkpoints in one SQLite file, which the processes of one machine may share."""

import errno
import os
import shutil
import sqlite3
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Literal

from ..errors import (
    CheckpointStoreCorrupt,
    CheckpointStoreError,
    CheckpointStoreForeign,
    CheckpointStoreFull,
    CheckpointStoreReadOnly,
    CheckpointStoreUnavailable,
)
from ..protocol import FanOutInternalSaveBatching
from . import file_locks
from .database import Database, Row, stored_format
from .durable import DurableStore
from .parts import checksum

SerializationMode = Literal["json"]

_SMALLEST_DATABASE = 512
_NEARLY_FULL = 1024 * 1024
_WAL_SIZE_TO_KEEP = 8 * 1024 * 1024
# SQLite folds its log into the file at 4 MB, and needs as much again to do so.
_RESERVE_SIZE = 5 * 1024 * 1024
_PAGE_SIZE = 4096


class SQLiteCheckpointer(DurableStore):
    """`synchronous="full"` survives a power cut; `"normal"` is faster, and survives the process's death.

    `lock_timeout` is how many seconds a save waits while another process writes.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        synchronous: Literal["full", "normal"] = "full",
        *,
        serialization: SerializationMode = "json",
        lock_timeout: float = 30.0,
        fan_out_internal_save_batching: FanOutInternalSaveBatching | None = None,
    ) -> None:
        if serialization != "json":
            raise ValueError(
                f'serialization must be "json", got {serialization!r}: pickle runs code when it is loaded, '
                "and ties a record to today's classes, so it can't be migrated"
            )
        if synchronous not in ("full", "normal"):
            raise ValueError(f'synchronous must be "full" or "normal", got {synchronous!r}')
        if os.fspath(path) in ("", ":memory:"):
            raise ValueError(
                "SQLiteCheckpointer needs a file; for a store in memory, use InMemoryCheckpointer"
            )
        super().__init__(fan_out_internal_save_batching)
        self.path = Path(os.path.realpath(path))
        self._synchronous = synchronous
        self._lock_timeout = lock_timeout
        if synchronous == "normal":
            # Such a commit does not wait for the disk.
            self._seconds_for_a_quick_commit = 0.001

    def _new_database(self) -> Database:
        return _SQLite(self.path, self._synchronous, self._lock_timeout)


class _SQLite(Database):
    _connection: sqlite3.Connection

    def __init__(self, path: Path, synchronous: str, lock_timeout: float) -> None:
        super().__init__()
        self.name = str(path)
        self._path = path
        self._claims_path = f"{path}-claims"
        self._log_path = Path(f"{path}-wal")
        self._reserve_path = Path(f"{path}-reserve")
        self._synchronous = synchronous
        self._lock_timeout = lock_timeout
        self._ready = False

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[None]:
        try:
            if not self._ready:
                self._open(write)
            try:
                self.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                yield
                self.execute("COMMIT")
            finally:
                if self._connection.in_transaction:
                    self._connection.rollback()
                if not self._ready:
                    self._connection.close()
        except (sqlite3.Error, OSError, UnicodeDecodeError) as error:
            raise self._explain(error) from error

    def execute(self, sql: str, parameters: Row = ()) -> list[Row]:
        return self._connection.execute(sql, parameters).fetchall()

    def execute_many(self, sql: str, rows: Sequence[Row]) -> None:
        if rows:
            self._connection.executemany(sql, rows)

    def make_room(self) -> None:
        with suppress(OSError):
            self._reserve_path.unlink()
        # If this fails, so does the write that it was meant for, which then names the cause.
        with suppress(sqlite3.Error):
            if not self._ready:
                self._set_up()
                self._ready = True
            # Some builds overwrite each page that they free, which takes as much room as the run did.
            self._connection.executescript("PRAGMA secure_delete = FAST; PRAGMA wal_checkpoint(TRUNCATE)")

    def shrink(self) -> None:
        # The runs are gone already, and their pages will be reused, so a failure here loses nothing.
        with suppress(sqlite3.Error, OSError):
            # Each page that moves goes through the log, so a nearly full disk takes a few at a time.
            room = shutil.disk_usage(self._path).free
            step = max(16, room // 4 // _PAGE_SIZE)
            for _ in range(0, self.execute("PRAGMA freelist_count")[0][0], step):
                self._connection.executescript(
                    f"PRAGMA incremental_vacuum({step}); PRAGMA wal_checkpoint(PASSIVE)"
                )
            if room < _RESERVE_SIZE:
                self.make_room()
            self._reserve_space()

    def close(self) -> None:
        if self._ready:
            self._ready = False
            with suppress(sqlite3.Error, OSError):
                self._connection.close()
                # The log stays if another process has the file open, or there was no room to fold it in.
                if not self._log_path.exists():
                    self._reserve_path.unlink()

    def _lock(self, line_id: str) -> bool:
        return file_locks.try_lock(self._claims_path, _lock_key(line_id), self._path.stat().st_mode & 0o666)

    def _unlock(self, line_id: str) -> None:
        file_locks.unlock(self._claims_path, _lock_key(line_id))

    def _connect(self, options: str) -> sqlite3.Connection:
        uri = f"{self._path.as_uri()}?{options}"
        self._connection = sqlite3.connect(uri, timeout=self._lock_timeout, isolation_level=None, uri=True)
        self._connection.text_factory = lambda data: data.decode(errors="replace")
        return self._connection

    def _open(self, write: bool) -> None:
        size, log_size = _size(self._path), _size(self._log_path)
        if 0 < size < _SMALLEST_DATABASE:
            raise CheckpointStoreForeign(
                f"{self.name} is not a SQLite database, or is truncated: {size} bytes"
            )
        if log_size and not size and self._path.exists():
            raise CheckpointStoreCorrupt(f"{self.name} is truncated: it is empty, but its log is not")
        if log_size and size:
            # A connection that may write would fold the log into a file that we are about to refuse.
            with closing(self._connect("mode=ro")):
                self._is_set_up()
        try:
            self._set_up()
        except sqlite3.Error as error:
            cannot_write = isinstance(self._explain(error), CheckpointStoreReadOnly | CheckpointStoreFull)
            if write or log_size or not size or not cannot_write:
                raise
            # Even a reader needs to make files beside the database, unless it does without locks.
            with closing(self._connect("immutable=1")):
                if not self._is_set_up():
                    raise
            self._connect("immutable=1")
        else:
            self._ready = True
            self._reserve_space()

    def _reserve_space(self) -> None:
        """Even a delete writes to the log, so a store that had filled its disk could never be pruned."""
        if sys.platform == "linux":
            # A store that is read-only, or has no space left, does without.
            with suppress(OSError), self._reserve_path.open("ab") as reserve:
                half_of_the_room = (shutil.disk_usage(self._path).free + reserve.tell()) // 2
                os.posix_fallocate(reserve.fileno(), 0, min(_RESERVE_SIZE, half_of_the_room))

    def _is_set_up(self) -> bool:
        tables = [name for (name,) in self.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        if "statepin_format" in tables:
            stored_format(self)
        elif tables:
            raise CheckpointStoreForeign(
                f"{self.name} is not a statepin checkpoint database: it has the tables {tables[:5]}"
            )
        return bool(tables)

    def _set_up(self) -> None:
        connection = self._connect("mode=rwc")
        try:
            is_new = not self._is_set_up()
            if is_new:
                self._execute_patiently("PRAGMA auto_vacuum = INCREMENTAL")
            self._execute_patiently("PRAGMA journal_mode = WAL")
            self.execute(f"PRAGMA synchronous = {self._synchronous}")
            self.execute(f"PRAGMA journal_size_limit = {_WAL_SIZE_TO_KEEP}")
            if is_new:
                self.execute("BEGIN IMMEDIATE")
                if not self._is_set_up():
                    self.create_tables(bytes_type="BLOB", clustered=" WITHOUT ROWID")
                self.execute("COMMIT")
        except BaseException:
            connection.close()
            raise

    def _execute_patiently(self, sql: str) -> None:
        """When processes set up a new file at once, SQLite may refuse one without waiting."""
        deadline = time.monotonic() + self._lock_timeout
        while True:
            try:
                self.execute(sql)
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

    def _explain(self, error: Exception) -> CheckpointStoreError:
        folder, system_code = self._path.parent, getattr(error, "errno", None)
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        io_failed = code in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_IOERR)
        if code == sqlite3.SQLITE_NOTADB:
            return CheckpointStoreForeign(f"{self.name} is not a SQLite database")
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_ERROR) or isinstance(error, UnicodeDecodeError):
            return CheckpointStoreCorrupt(f"{self.name} is truncated or corrupt: {error}")
        if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            return CheckpointStoreUnavailable(f"{self.name} stayed locked for {self._lock_timeout} seconds")
        if not folder.is_dir():
            return CheckpointStoreUnavailable(f"can't open {self.name}: its folder does not exist")
        if (
            code == sqlite3.SQLITE_READONLY
            or system_code in (errno.EACCES, errno.EPERM, errno.EROFS)
            or (io_failed and not os.access(folder, os.W_OK))
        ):
            return CheckpointStoreReadOnly(f"can't write {self.name}: the file or its folder is read-only")
        if (
            code == sqlite3.SQLITE_FULL
            or system_code in (errno.ENOSPC, errno.EDQUOT)
            or (io_failed and shutil.disk_usage(folder).free < _NEARLY_FULL)
        ):
            return CheckpointStoreFull(f"can't write {self.name}: the disk is full")
        if getattr(error, "sqlite_errorname", "") in ("SQLITE_IOERR_WRITE", "SQLITE_IOERR_SHMSIZE"):
            return CheckpointStoreFull(
                f"can't write {self.name}: a quota or size limit is reached, or the disk is full or failing"
            )
        return CheckpointStoreError(f"can't use {self.name}: {error}")


def _lock_key(line_id: str) -> int:
    return int.from_bytes(checksum(line_id.encode()))


def _size(path: Path) -> int:
    # Only `stat`: to open and close the file here would drop SQLite's own locks on it.
    try:
        return path.stat().st_size
    except (FileNotFoundError, NotADirectoryError):
        return 0
