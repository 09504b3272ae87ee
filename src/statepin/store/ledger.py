"""Adds up where a store's bytes go, in memory that doesn't grow with the store."""

from collections import Counter
from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass
from typing import Protocol

from statepin.store.records import Obstacle

_REMEMBERED_SCOPES = 16
"""How many graphs of one thread have their latest values kept, to compare the next ones with."""


class ValueEncoding(Protocol):
    """What the ledger must know of the way a store encodes values."""

    def type_name(self, data: bytes) -> str:
        """Names the type of an encoded value, such as `list[str]`."""

    def carried(self, old: bytes, new: bytes) -> int:
        """Counts the bytes of an old value that a new one starts with, if it is the old one grown."""


@dataclass
class FieldUsage:
    """The room that one field takes in a store."""

    name: str
    type: str = ""
    """Of its largest value."""
    bytes: int = 0
    repeated_bytes: int = 0
    """Taken by values that were stored again unchanged."""
    carried_bytes: int = 0
    """Taken by the old part of values that were stored again because they grew."""
    largest_bytes: int = 0
    largest_thread: str = ""
    values: int = 0


class Ledger:
    """Totals each field's bytes, as it is shown each thread's checkpoints in the order they were saved."""

    def __init__(
        self, encoding: ValueEncoding, advance: Callable[[], None], only: Set[str] | None = None
    ) -> None:
        """With `only`, all that it is shown of other threads is passed over."""
        self.shown = 0
        """How many checkpoints, whether or not they counted."""
        self._only = only
        self._counts = True
        self.fields: dict[str, FieldUsage] = {}
        self.checkpoints = 0
        self.total_bytes = 0
        self.unreadable_bytes = 0
        """Of unreadable records that don't say which field they are for."""
        self.unreadable: Counter[tuple[str, Obstacle]] = Counter()
        self._encoding = encoding
        self._advance = advance
        self._thread = ""
        self._lineage: str | None = None
        self._scopes: dict[str, dict[str, bytes]] = {}
        self._latest: dict[str, bytes] = {}

    def enter(self, thread: str, scope: str = "", outer: str = "", lineage: str | None = None) -> None:
        """Turns to one graph of a thread. A subgraph's values are first compared with those of `outer`.

        Threads of one lineage continue one another.
        """
        self._thread, self._counts = thread, self._only is None or thread in self._only
        if (lineage or thread) != self._lineage:
            self._lineage = lineage or thread
            self._scopes = {}
        around = self._scopes.pop(outer, None)
        if around is not None:
            self._scopes[outer] = around
        latest = self._scopes.pop(scope, None)
        self._latest = self._scopes[scope] = dict(around or {}) if latest is None else latest
        if len(self._scopes) > _REMEMBERED_SCOPES:
            del self._scopes[next(iter(self._scopes))]

    def checkpoint(self) -> None:
        """Counts one more checkpoint, and reports the progress."""
        self.shown += 1
        self.checkpoints += self._counts
        self._advance()

    def add_bytes(self, size: int) -> None:
        """Counts the size of a record."""
        self.total_bytes += size if self._counts else 0

    def holds(self, name: str) -> bool:
        """Tells whether the current graph has been seen to have a value for a field."""
        return name in self._latest

    def values(self, values: Mapping[str, bytes], *, current: bool = True) -> None:
        """Counts stored values. Those that aren't `current` are updates, which the state doesn't hold yet."""
        latest = self._latest
        for name, data in values.items() if self._counts else ():
            size = len(data)
            usage = self.fields.get(name) or self._open(name)
            usage.bytes += size
            usage.values += 1
            old = latest.get(name)
            if old == data:
                usage.repeated_bytes += size
                continue
            if old and size > len(old):
                usage.carried_bytes += self._encoding.carried(old, data)
            if size > usage.largest_bytes:
                self._note_largest(usage, size, self._encoding.type_name(data))
            if current:
                latest[name] = data

    def sized(self, name: str, size: int, type_name: str, *, repeated: bool = False, shared: int = 0) -> None:
        """Counts a value by its size. Its `shared` bytes take no room, since another value has them too."""
        if not self._counts:
            return
        usage = self.fields.get(name) or self._open(name)
        usage.bytes += size - shared
        usage.repeated_bytes += size - shared if repeated else 0
        usage.values += 1
        if size > usage.largest_bytes:
            self._note_largest(usage, size, type_name)

    def skip(self, obstacle: Obstacle, size: int = 0, field: str | None = None) -> None:
        """Counts a record that can't be read, under its field if that is known."""
        if not self._counts:
            return
        self.unreadable[self._thread, obstacle] += 1
        if field is None:
            self.unreadable_bytes += size
        else:
            self.sized(field, size, obstacle.value)

    def _open(self, name: str) -> FieldUsage:
        usage = self.fields[name] = FieldUsage(name)
        return usage

    def _note_largest(self, usage: FieldUsage, size: int, type_name: str) -> None:
        usage.largest_bytes, usage.largest_thread, usage.type = size, self._thread, type_name
