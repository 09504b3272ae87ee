"""Defines what the readers of formats, and the repairs, may ask of a database."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol, TypeAlias

Row: TypeAlias = tuple[Any, ...]


class DamagedRow(Exception):
    """The database couldn't give some rows, though it may give others."""


class Database(Protocol):
    """A view of a database. One that is opened for reading shows a single moment."""

    engine: str
    name: str
    """How to speak of it. It holds no password."""

    def columns(self, table: str) -> frozenset[str]:
        """Returns the names of a table's columns, or none if there is no such table."""

    def fetch(self, query: str, parameters: Sequence[object] = ()) -> list[Row]:
        """Returns the few rows of a query, whose parameters are marked with `?`."""

    def stream(self, query: str, parameters: Sequence[object] = ()) -> Iterator[Row]:
        """Yields any number of rows, in bounded memory. `fetch` may be used meanwhile."""

    def disk_bytes(self, tables: Sequence[str]) -> int:
        """Returns the room that a store made of these tables takes."""

    def transaction(self, *, write: bool) -> AbstractContextManager[None]:
        """Groups some statements, which see one moment and take effect together or not at all."""

    def execute(self, query: str, parameters: Sequence[object] = ()) -> None:
        """Runs a statement. A database that was opened for reading refuses any that writes."""


class Backup(NamedTuple):
    """A copy of a store."""

    name: str
    restore: str
    """The command that puts it back."""


class WritableDatabase(Database, Protocol):
    """A database that may be changed, one transaction at a time."""

    def activity(self, tables: Sequence[str]) -> object:
        """Returns something that differs once another program has added to some tables."""

    def back_up(self, tables: Sequence[str], label: str) -> Backup:
        """Copies a store made of these tables. The copy is whole, or else absent."""

    def shrink(self, tables: Sequence[str]) -> str:
        """Gives free space back to the disk. Returns what the user must run to do so, if it didn't."""
