"""Defines what every reader of a checkpoint format offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import ClassVar

from statepin.store.databases.base import DamagedRow, Database
from statepin.store.ledger import Ledger, ValueEncoding
from statepin.store.packed import MALFORMED
from statepin.store.records import Obstacle, Thread, UnreadableRecord

UNREADABLE = (UnreadableRecord, DamagedRow, AttributeError, *MALFORMED)
"""What reading one record may raise, while the others can still be read."""


def obstacle_of(error: Exception) -> Obstacle:
    """Returns why a record can't be read, given the error that reading it raised."""
    return error.obstacle if isinstance(error, UnreadableRecord) else Obstacle.CORRUPT


def size_of(data: object) -> int:
    """Returns the length of a column's value, or 0 if it is neither text nor bytes."""
    return len(data) if isinstance(data, (bytes, str)) else 0


class Store(ABC):
    """The checkpoints that one framework keeps in a database."""

    framework: ClassVar[str]
    """As it is imported."""
    title: ClassVar[str]
    tables: ClassVar[Mapping[str, frozenset[str]]]
    """The tables that tell this format from the others, each with the columns that are read."""
    encoding: ClassVar[ValueEncoding]

    def __init__(self, database: Database) -> None:
        self.database = database
        self.all_tables = list(self.tables)

    @classmethod
    def is_in(cls, database: Database) -> bool:
        """Tells whether a database has this format's tables."""
        return all(columns <= database.columns(table) for table, columns in cls.tables.items())

    def disk_bytes(self) -> int:
        """Returns the room that the store takes on disk."""
        return self.database.disk_bytes(self.all_tables)

    @abstractmethod
    def count(self) -> tuple[int, int]:
        """Counts the threads, and the checkpoints."""

    @abstractmethod
    def measure(self, ledger: Ledger) -> None:
        """Shows the ledger everything that is stored."""

    @abstractmethod
    def threads(self, *, with_values: bool) -> Iterator[Thread]:
        """Yields each thread's latest checkpoint, with its values only if they are asked for."""
