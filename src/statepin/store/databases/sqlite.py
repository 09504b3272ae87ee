"""Reads a SQLite file, and leaves both it and its folder as they were.

Plain `mode=ro` isn't enough for a database in WAL mode: it creates `-wal` and `-shm` files that it can't
remove, and it writes to the `-shm` file. So the way to open one depends on what lies beside it.
"""

import shutil
import sqlite3
import stat
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from itertools import chain
from operator import methodcaller
from pathlib import Path
from typing import TypeVar

from statepin.errors import StatepinError
from statepin.store.databases.base import DamagedRow, Database, Row

T = TypeVar("T")

_CLOCK_TICK = 0.02
"""Two writes closer than this, in seconds, may leave a file with the same modification time."""


class SQLiteDatabase:
    """A `Database` on a SQLite file, which holds one read transaction until it is closed."""

    engine = "SQLite"

    def __init__(self, name: str, path: Path, options: str) -> None:
        self.name = name
        self._connection = sqlite3.connect(f"{path.as_uri()}?{options}", uri=True, isolation_level=None)
        self._connection.text_factory = methodcaller("decode", "utf-8", "replace")
        try:
            self._connection.execute("PRAGMA trusted_schema = OFF")
            self._start()
        except sqlite3.Error:
            self.close()
            raise

    def _start(self) -> None:
        self._connection.execute("BEGIN")
        # The first read fixes the moment that the whole transaction sees.
        self._connection.execute("SELECT count(*) FROM sqlite_master").fetchall()

    def transaction(self, *, write: bool) -> AbstractContextManager[None]:
        return nullcontext()

    def execute(self, query: str, parameters: Sequence[object] = ()) -> None:
        self._connection.execute(query, parameters)

    def close(self) -> None:
        """Ends the transaction, and closes the file."""
        self._connection.close()

    def columns(self, table: str) -> frozenset[str]:
        return frozenset(name for (name,) in self.fetch("SELECT name FROM pragma_table_info(?)", (table,)))

    def fetch(self, query: str, parameters: Sequence[object] = ()) -> list[Row]:
        try:
            return self._connection.execute(query, parameters).fetchall()
        except sqlite3.DatabaseError as error:
            raise _as_damage(error) from None

    def stream(self, query: str, parameters: Sequence[object] = ()) -> Iterator[Row]:
        try:
            # Delegating to the cursor would close it at the end, when its connection may be closed already.
            yield from chain(self._connection.execute(query, parameters))
        except sqlite3.DatabaseError as error:
            raise _as_damage(error) from None

    def disk_bytes(self, tables: Sequence[str]) -> int:
        return int(self.fetch("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")[0][0])


def _as_damage(error: sqlite3.DatabaseError) -> Exception:
    is_damage = getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_CORRUPT
    return DamagedRow(str(error)) if is_damage else error


def read_sqlite(path: Path, job: Callable[[Database], T]) -> T:
    """Runs a job on one moment of the database. It is run again if a writer spoiled its first run."""
    with errors_named(path, "read"):
        return _read(str(path), path.resolve(), job)


@contextmanager
def errors_named(path: Path, verb: str) -> Iterator[None]:
    """Makes sure that a file is there, and turns what goes wrong with it into a StatepinError."""
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise StatepinError(f"{path} is not a file")
        yield
    except FileNotFoundError as error:
        raise StatepinError(f"{path}: no such file") from error
    except OSError as error:
        raise StatepinError(f"can't {verb} {path}: {error.strerror or error}") from error
    except (sqlite3.Error, DamagedRow, UnicodeDecodeError) as error:
        raise StatepinError(f"can't {verb} {path}: {error}") from error


def _read(name: str, path: Path, job: Callable[[Database], T]) -> T:
    def run(file: Path, options: str) -> T:
        with closing(SQLiteDatabase(name, file, options)) as database:
            return job(database)

    if _beside(path, "-shm").exists() and _beside(path, "-wal").exists():
        try:
            shared = SQLiteDatabase(name, path, "mode=ro&readonly_shm=1")
        except sqlite3.OperationalError:
            return run(path, "mode=ro")
        with closing(shared):
            return job(shared)

    before = _settled_stamp(path)
    logged = _beside(path, "-wal").exists()
    if not _beside(path, "-journal").exists() and not (logged and _beside(path, "-shm").exists()):
        # Nobody has it open. These two ways take no lock, so they count only if nobody came meanwhile.
        try:
            if logged:
                with tempfile.TemporaryDirectory(prefix="statepin-") as folder:
                    result = run(_copy_with_log(path, Path(folder)), "mode=ro")
            else:
                result = run(path, "mode=ro&immutable=1")
        except Exception:
            if _stamp(path) == before:
                raise
        else:
            if _stamp(path) == before:
                return result
    return run(path, "mode=ro")


def _copy_with_log(path: Path, folder: Path) -> Path:
    """A log can't be read without an index, which SQLite makes beside it."""
    copy = folder / "store"
    shutil.copyfile(path, copy)
    shutil.copyfile(_beside(path, "-wal"), _beside(copy, "-wal"))
    return copy


def _beside(path: Path, suffix: str) -> Path:
    return path.with_name(path.name + suffix)


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_mtime_ns, status.st_size


def _settled_stamp(path: Path) -> tuple[int, int]:
    """A stamp that any later write is sure to change."""
    stamp = _stamp(path)
    if abs(time.time() - stamp[0] / 1e9) < _CLOCK_TICK:
        time.sleep(_CLOCK_TICK)
    return stamp
