"""Records in the store which migrations it has had, and which threads each has still to do."""

from datetime import UTC, datetime
from typing import NamedTuple

from statepin.errors import StatepinError
from statepin.store.databases.base import Backup, Database
from statepin.store.migrate.script import Script

_TABLES = {
    "statepin_migrations": "name TEXT PRIMARY KEY, digest TEXT NOT NULL, started TEXT NOT NULL, "
    "migrated INTEGER NOT NULL, backup TEXT NOT NULL, restore TEXT NOT NULL",
    "statepin_unmigrated_threads": "migration TEXT NOT NULL, thread_id TEXT NOT NULL, head TEXT NOT NULL, "
    "PRIMARY KEY (migration, thread_id)",
}
TABLES = list(_TABLES)
_HEADS = "SELECT CAST(thread_id AS TEXT), max(CAST(checkpoint_id AS TEXT)) FROM checkpoints GROUP BY 1"


class JournalEntry(NamedTuple):
    """A migration that was started."""

    name: str
    digest: str
    migrated: int
    backup: Backup | None


class Journal:
    """One migration's record. The threads are listed as it starts, so a later one is never touched."""

    def __init__(self, database: Database, script: Script) -> None:
        self._database = database
        self._script = script
        self._exists = bool(database.columns("statepin_migrations"))

    def earlier_run(self) -> JournalEntry | None:
        """Returns this migration's entry, if it has one. Raises if the file can't be what was applied."""
        query = "SELECT name, digest, migrated, backup, restore FROM statepin_migrations"
        rows = self._database.fetch(query) if self._exists else []
        entries = {
            row[0]: JournalEntry(row[0], row[1], row[2], Backup(*row[3:]) if row[3] else None) for row in rows
        }
        name, digest = self._script.name, self._script.digest
        own = entries.get(name)
        if own and own.migrated and own.digest != digest:
            raise StatepinError(
                f"{name} was applied with other operations: put the new ones in a file of their own"
            )
        twin = next((each for each in entries.values() if each.digest == digest and each.migrated), None)
        if twin and not own and not self._script.is_repeatable:
            raise StatepinError(
                f"{name} has the operations of {twin.name}, which was applied already, and they would change "
                "each value twice; if they are meant to, delete that row from the table statepin_migrations"
            )
        return own

    def heads(self) -> dict[str, str]:
        """Returns each thread's latest checkpoint today."""
        return dict(self._database.fetch(_HEADS))

    def to_do(self) -> dict[str, str]:
        """Returns the threads that are left, each with its latest checkpoint as the migration started."""
        query = "SELECT thread_id, head FROM statepin_unmigrated_threads WHERE migration = ?"
        return dict(self._database.fetch(query, [self._script.name]))

    def behind(self) -> dict[str, str]:
        """Returns the threads that an earlier migration has still to do, each with that migration."""
        query = """
        SELECT thread_id, migration FROM statepin_unmigrated_threads
        JOIN statepin_migrations ON name = migration WHERE name <> ?
        AND started < coalesce((SELECT started FROM statepin_migrations WHERE name = ?), 'now')
        """
        return dict(self._database.fetch(query, [self._script.name] * 2)) if self._exists else {}

    def create(self) -> None:
        """Makes the tables, if they are missing."""
        with self._database.transaction(write=True):
            for table, columns in _TABLES.items():
                self._database.execute(f"CREATE TABLE IF NOT EXISTS {table} ({columns})")
        self._exists = True

    def start(self, backup: Backup | None) -> None:
        """Records the migration, with every thread as still to do."""
        name, started = self._script.name, datetime.now(UTC).isoformat(timespec="microseconds")
        with self._database.transaction(write=True):
            self._database.execute(
                "INSERT INTO statepin_migrations VALUES (?, ?, ?, 0, ?, ?)",
                [name, self._script.digest, started, *(backup or ("", ""))],
            )
            self._database.execute(
                f"INSERT INTO statepin_unmigrated_threads SELECT CAST(? AS TEXT), * FROM ({_HEADS}) heads",
                [name],
            )

    def mark_done(self, thread: str, *, changed: bool) -> None:
        """Takes a thread off the list, in the transaction that migrates it."""
        name = self._script.name
        self._database.execute(
            "DELETE FROM statepin_unmigrated_threads WHERE migration = ? AND thread_id = ?", [name, thread]
        )
        if changed:
            query = "UPDATE statepin_migrations SET migrated = migrated + 1, digest = ? WHERE name = ?"
            self._database.execute(query, [self._script.digest, name])

    def is_to_do(self, thread: str) -> bool:
        """Tells whether a thread is still on the list, and not taken by another run of the migration."""
        query = "SELECT 1 FROM statepin_unmigrated_threads WHERE migration = ? AND thread_id = ?"
        return bool(self._database.fetch(query, [self._script.name, thread]))
