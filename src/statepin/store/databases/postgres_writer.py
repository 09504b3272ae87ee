"""Changes a PostgreSQL database."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from statepin.store.address import PostgresAddress
from statepin.store.databases.base import Backup, WritableDatabase
from statepin.store.databases.postgres import PostgresDatabase, connected
from statepin.wording import free_name

T = TypeVar("T")

_LONGEST_LABEL = 24
"""A table's name has 63 bytes at most."""


class PostgresWriter(PostgresDatabase):
    """A `WritableDatabase` on a connection that commits each statement outside a transaction."""

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[None]:
        with self._connection.transaction():
            yield

    def activity(self, tables: Sequence[str]) -> object:
        return [self.fetch(f"SELECT count(*) FROM {table}") for table in tables]

    def back_up(self, tables: Sequence[str], label: str) -> Backup:
        word = re.sub(r"[^a-z0-9]+", "_", label.lower())[:_LONGEST_LABEL]
        prefix = (
            free_name(f"before_{word}", "_", lambda name: bool(self.columns(f"{name}_{tables[0]}"))) + "_"
        )
        with self.transaction(write=True):
            for table in tables:
                self.execute(f"CREATE TABLE {prefix}{table} AS TABLE {table}")
        refills = " ".join(f"INSERT INTO {table} TABLE {prefix}{table};" for table in tables)
        restore = f"BEGIN; TRUNCATE {', '.join(tables)}; {refills} COMMIT;"
        return Backup(f"the tables {prefix}*", restore)

    def shrink(self, tables: Sequence[str]) -> str:
        # It locks the tables while it runs, so the user must choose the time.
        return f"VACUUM FULL {', '.join(tables)};"


def change_postgres(server: PostgresAddress, job: Callable[[WritableDatabase], T]) -> T:
    """Runs a job that may change the database."""
    with connected(server, "change") as (name, connection):
        connection.autocommit = True
        return job(PostgresWriter(name, connection))
