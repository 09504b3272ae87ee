"""Loads and rewrites the rows of one LangGraph thread, for `prune` and `migrate`."""

from collections.abc import Callable
from functools import partial

from statepin.store.databases.base import Database
from statepin.store.rows.base import ThreadRows
from statepin.store.rows.postgres import PostgresRows
from statepin.store.rows.sqlite import SQLiteRows


def rows_in(database: Database) -> Callable[[str], ThreadRows]:
    """Returns what gives the rows of a thread, by its id."""
    kind = SQLiteRows if database.engine == "SQLite" else PostgresRows
    return partial(kind, database, has_paths="task_path" in database.columns(kind.writes_table))
