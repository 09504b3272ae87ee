"""The bundled stores."""

from ..protocol import FanOutInternalSaveBatching
from .memory import InMemoryCheckpointer
from .postgres import PostgresCheckpointer
from .sqlite import SerializationMode, SQLiteCheckpointer

__all__ = [
    "FanOutInternalSaveBatching",
    "InMemoryCheckpointer",
    "PostgresCheckpointer",
    "SQLiteCheckpointer",
    "SerializationMode",
]
