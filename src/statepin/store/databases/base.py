"""What readers may ask of a database."""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol, TypeAlias

Row: TypeAlias = tuple[Any, ...]


class DamagedRow(Exception):
    """The database couldn't give some rows, though it may give others."""


class Database(Protocol):
    engine: str
    name: str
    """NeedKind to speak of it. It holds no password."""

    def columns(self, table: str) -> frozenset[str]:
        """Empty if there is no such table."""

    def fetch(self, query: str, parameters: Sequence[object] = ()) -> list[Row]:
        """A few rows. Parameters are marked with `?`."""

    def stream(self, query: str) -> Iterator[Row]:
        """Any number of rows, in bounded memory. `fetch` may be used meanwhile."""

    def disk_bytes(self, tables: Sequence[str]) -> int:
        """The room that a store made of these tables takes."""
