"""Databases to test against, and the marks that choose them."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from statepin_runtime import PostgresCheckpointer, SQLiteCheckpointer
from tests.support import needs_postgres

on_postgres = pytest.mark.parametrize(
    "place", [pytest.param("postgres", marks=needs_postgres)], indirect=True
)
on_durable_stores = pytest.mark.parametrize(
    "place", ["sqlite", pytest.param("postgres", marks=needs_postgres)], indirect=True
)
on_every_store = pytest.mark.parametrize(
    ("place", "store"),
    [
        pytest.param("sqlite", "memory", id="memory"),
        pytest.param("sqlite", "durable", id="sqlite"),
        pytest.param("postgres", "durable", id="postgres", marks=needs_postgres),
    ],
    indirect=True,
)


class Place:
    """A SQLite path or a PostgreSQL connection string."""

    def __init__(self, target, stores):
        self.target = target
        self._stores = stores

    def open(self, **options):
        if isinstance(self.target, Path):
            store = SQLiteCheckpointer(self.target, "normal", **options)
        else:
            store = PostgresCheckpointer(self.target, **options)
        self._stores.push_async_callback(store.close)
        return store

    def sql(self, statement, *parameters):
        if isinstance(self.target, Path):
            with closing(sqlite3.connect(self.target, isolation_level=None)) as connection:
                return connection.execute(statement, parameters).fetchall()
        import psycopg

        with psycopg.connect(self.target, autocommit=True) as connection:
            cursor = connection.execute(statement.replace("?", "%s"), parameters)
            return cursor.fetchall() if cursor.description else []

    def count(self, table):
        return self.sql(f"SELECT COUNT(*) FROM statepin_{table}")[0][0]
