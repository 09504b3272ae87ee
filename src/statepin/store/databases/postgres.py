"""Reads a PostgreSQL database in one read-only transaction."""

import itertools
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from typing import TypeVar

import psycopg
from psycopg.conninfo import conninfo_to_dict

from statepin.errors import StatepinError
from statepin.store.address import PostgresAddress
from statepin.store.databases.base import Database, Row

T = TypeVar("T")

_BATCH_ROWS = 32
"""Few, since one row may hold megabytes."""
_CONNECT_SECONDS = 10


class PostgresDatabase:
    """A `Database` on an open PostgreSQL connection."""

    engine = "PostgreSQL"

    def __init__(self, name: str, connection: psycopg.Connection[Row]) -> None:
        self.name = name
        self._connection = connection
        self._cursors = itertools.count()

    def columns(self, table: str) -> frozenset[str]:
        query = "SELECT attname::text FROM pg_attribute WHERE attrelid = to_regclass(?) AND NOT attisdropped"
        return frozenset(name for (name,) in self.fetch(query, (table,)))

    def fetch(self, query: str, parameters: Sequence[object] = ()) -> list[Row]:
        return self._connection.execute(query.replace("?", "%s"), parameters, binary=True).fetchall()

    def stream(self, query: str, parameters: Sequence[object] = ()) -> Iterator[Row]:
        with self._connection.cursor(f"statepin_{next(self._cursors)}", binary=True) as cursor:
            cursor.itersize = _BATCH_ROWS
            yield from cursor.execute(query.replace("?", "%s"), parameters)

    def transaction(self, *, write: bool) -> AbstractContextManager[None]:
        return nullcontext()

    def execute(self, query: str, parameters: Sequence[object] = ()) -> None:
        self._connection.execute(query.replace("?", "%s"), parameters)

    def disk_bytes(self, tables: Sequence[str]) -> int:
        query = "SELECT pg_total_relation_size(to_regclass(?))"
        return sum(self.fetch(query, (table,))[0][0] or 0 for table in tables)


def read_postgres(server: PostgresAddress, job: Callable[[Database], T]) -> T:
    """Runs a job on one moment of the database."""
    with connected(server, "read") as (name, connection):
        connection.read_only = True
        return job(PostgresDatabase(name, connection))


@contextmanager
def connected(server: PostgresAddress, verb: str) -> Iterator[tuple[str, psycopg.Connection[Row]]]:
    """Provides a database's name and a connection to it. No error that comes out shows the password."""
    try:
        settings = conninfo_to_dict(server.conninfo)
    except (psycopg.Error, ValueError):
        # libpq's own message quotes the text.
        raise StatepinError(
            "the PostgreSQL URL is malformed: check its options, and write a space as %20 and a % as %25"
        ) from None
    host, port, database = (settings.get(key) for key in ("host", "port", "dbname"))
    name = f"postgresql://{host or ''}{f':{port}' if port else ''}/{database or ''}"
    if not all(number.isdigit() for number in str(port or "").split(",") if number):
        # In a URL that lacks its host, the password stands where the port should.
        raise StatepinError("the PostgreSQL URL is malformed: its port is not a number")
    timeout = settings.get("connect_timeout") or os.environ.get("PGCONNECT_TIMEOUT") or _CONNECT_SECONDS
    try:
        with closing(psycopg.connect(server.conninfo, connect_timeout=timeout)) as connection:
            connection.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
            connection.prepare_threshold = None
            yield name, connection
    except (psycopg.Error, UnicodeError) as error:
        cause = str(error).strip().partition("\n")[0]
        for key in ("password", "sslpassword"):
            if secret := settings.get(key):
                cause = cause.replace(str(secret), "***")
        raise StatepinError(f"can't {verb} {name}: {cause}") from None
