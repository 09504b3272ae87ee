"""Changes a SQLite file, under its ordinary locks."""

import os
import shlex
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TypeVar

from statepin.store.databases.base import Backup, WritableDatabase
from statepin.store.databases.sqlite import SQLiteDatabase, errors_named
from statepin.wording import free_name

T = TypeVar("T")

_LOCK_MILLISECONDS = 30_000


class SQLiteWriter(SQLiteDatabase):
    """A `WritableDatabase` on a SQLite file."""

    def _start(self) -> None:
        self.execute(f"PRAGMA busy_timeout = {_LOCK_MILLISECONDS}")
        # Some builds overwrite each freed page, which would fill the log with zeros.
        self.execute("PRAGMA secure_delete = FAST")

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[None]:
        self.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        try:
            yield
            self.execute("COMMIT")
        finally:
            self._connection.rollback()

    def activity(self, tables: Sequence[str]) -> object:
        return self.fetch("PRAGMA data_version")

    def back_up(self, tables: Sequence[str], label: str) -> Backup:
        path = Path(free_name(f"{self.name}.before-{label}", "-", os.path.lexists))
        unfinished = Path(f"{self.name}.unfinished-backup")
        unfinished.unlink(missing_ok=True)
        try:
            unfinished.touch(mode=os.stat(self.name).st_mode & 0o666)
            with closing(sqlite3.connect(unfinished)) as copy:
                copy.execute("PRAGMA journal_mode = OFF")
                self._connection.backup(copy)
            unfinished.rename(path)
        finally:
            unfinished.unlink(missing_ok=True)
        store = shlex.quote(self.name)
        return Backup(str(path), f"rm -f {store}-wal {store}-shm && cp {shlex.quote(str(path))} {store}")

    def shrink(self, tables: Sequence[str]) -> str:
        try:
            if self.fetch("PRAGMA freelist_count")[0][0]:
                self.execute("VACUUM")
            self.fetch("PRAGMA wal_checkpoint(TRUNCATE)")
        except sqlite3.OperationalError:
            # It needs the whole file to itself, and room for a copy of what is left.
            return f"sqlite3 {shlex.quote(self.name)} VACUUM"
        return ""


def change_sqlite(path: Path, job: Callable[[WritableDatabase], T]) -> T:
    """Runs a job that may change the database."""
    with (
        errors_named(path, "change"),
        closing(SQLiteWriter(str(path), path.resolve(), "mode=rw")) as database,
    ):
        return job(database)
