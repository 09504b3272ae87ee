"""Changes a PostgreSQL database."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from typing import TypeVar

from statepin.store.address import PostgresAddress
from statepin.store.databases.base import Backup, WritableDatabase
from statepin.store.databases.postgres import PostgresDatabase, connected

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
        prefixes = (f"before_{word}{f'_{number}' if number > 1 else ''}_" for number in count(1))
        prefix = next(each for each in prefixes if not self.columns(f"{each}{tables[0]}"))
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
