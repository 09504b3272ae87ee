"""Defines what the readers of formats may ask of a database."""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol, TypeAlias

Row: TypeAlias = tuple[Any, ...]


class DamagedRow(Exception):
    """The database couldn't give some rows, though it may give others."""


class Database(Protocol):
    """A read-only view of one moment of a database."""

    engine: str
    name: str
    """How to speak of it. It holds no password."""

    def columns(self, table: str) -> frozenset[str]:
        """Returns the names of a table's columns, or none if there is no such table."""

    def fetch(self, query: str, parameters: Sequence[object] = ()) -> list[Row]:
        """Returns the few rows of a query, whose parameters are marked with `?`."""

    def stream(self, query: str) -> Iterator[Row]:
        """Yields any number of rows, in bounded memory. `fetch` may be used meanwhile."""

    def disk_bytes(self, tables: Sequence[str]) -> int:
        """Returns the room that a store made of these tables takes."""
