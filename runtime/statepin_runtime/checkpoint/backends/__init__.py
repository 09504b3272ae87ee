"""The bundled stores."""

from ..protocol import FanOutInternalSaveBatching
from .memory import InMemoryCheckpointer

__all__ = [
    "FanOutInternalSaveBatching",
    "InMemoryCheckpointer",
]
