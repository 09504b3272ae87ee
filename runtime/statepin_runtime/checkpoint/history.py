"""Sequences that can be frozen, and compared with an earlier self, without being copied.

A record lists every position and every fan-out instance. Copying those lists at each save, and
searching them for what changed, would make a long or wide run quadratic.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class History(Generic[T]):
    """A list that remembers each write."""

    def __init__(self, items: Iterable[T] = ()) -> None:
        self.items = list(items)
        self.writes = list(enumerate(self.items))

    def append(self, item: T) -> None:
        self.writes.append((len(self.items), item))
        self.items.append(item)

    def set(self, index: int, item: T) -> None:
        self.writes.append((index, item))
        self.items[index] = item


class Snapshot(Sequence[T]):
    """A history as it is now. It reads, compares, copies and pickles as a tuple."""

    def __init__(self, history: History[T]) -> None:
        self.history = history
        self.write_count = len(history.writes)
        self._length = len(history.items)

    @cached_property
    def _items(self) -> tuple[T, ...]:
        return tuple(dict(self.history.writes[: self.write_count]).values())

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, index: Any) -> Any:
        return self._items[index]

    def __iter__(self) -> Iterator[T]:
        return iter(self._items)

    def __eq__(self, other: object) -> bool:
        return self._items == other

    def __hash__(self) -> int:
        return hash(self._items)

    def __add__(self, other: Iterable[T]) -> tuple[T, ...]:
        return (*self, *other)

    def __repr__(self) -> str:
        return repr(self._items)

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (self._items,)


def writes_between(old: Sequence[T] | None, new: Sequence[T]) -> list[tuple[int, T]] | None:
    """The writes that turn `old` into `new`, or None unless `old` is an earlier snapshot of `new`."""
    if not (isinstance(old, Snapshot) and isinstance(new, Snapshot)):
        return None
    if old.history is not new.history or old.write_count > new.write_count:
        return None
    return new.history.writes[old.write_count : new.write_count]
