"""Telling whether values are exactly as they were, in much less time than encoding them takes."""

import dataclasses
from collections.abc import Iterable
from copy import copy
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from itertools import chain, compress
from operator import attrgetter, is_, itemgetter
from pathlib import PurePath
from types import NoneType
from typing import Any, NamedTuple
from uuid import UUID

from pydantic import BaseModel

_IMMUTABLE = (str, int, float, bytes, NoneType, Decimal, date, time, timedelta, UUID, Enum, PurePath)


class _Group(NamedTuple):
    """The containers of one type: where each is, its shape, and all that they hold."""

    indexes: list[int]
    shapes: list[Any]
    contents: list["Imprint"]


class Imprint:
    """Remembers a sequence of values, down to the identity of each immutable object within them.

    `==` would miss a 1 that became True, and identity alone would miss a change in place. Values are
    handled in columns of one type, so that no Python code runs for each of them.
    """

    def __init__(self) -> None:
        self._values: list[Any] = []
        self._types: list[type] = []
        self._is_immutable: list[bool] = []
        self._groups: dict[type, _Group] = {}
        self._is_opaque = False

    def __len__(self) -> int:
        return len(self._values)

    def extend(self, values: list[Any]) -> None:
        """Remember more values, after those that are known."""
        known, types = len(self._values), list(map(type, values))
        immutable = {kind: issubclass(kind, _IMMUTABLE) for kind in set(types)}
        self._values += values
        self._types += types
        self._is_immutable += map(immutable.__getitem__, types)
        for kind in (kind for kind in immutable if not immutable[kind]):
            indexes = [index for index, each in enumerate(types) if each is kind]
            opened = _open(kind, [values[index] for index in indexes])
            if opened is None:
                self._is_opaque = True
                return
            shapes, columns = opened
            group = self._groups.setdefault(kind, _Group([], [], [Imprint() for _ in columns]))
            group.indexes.extend(known + index for index in indexes)
            group.shapes.extend(map(copy, shapes))
            for imprint, column in zip(group.contents, columns, strict=True):
                imprint.extend(list(column))

    def matches(self, values: list[Any]) -> bool:
        """False if anything differs, or may: objects of other types than the usual can't be looked into."""
        if self._is_opaque or len(values) != len(self._values):
            return False
        # Validation copies containers, so only what is immutable must be the very same object.
        if not all(map(is_, values, self._values)) and not (
            list(map(type, values)) == self._types
            and all(compress(map(is_, values, self._values), self._is_immutable))
        ):
            return False
        for kind, group in self._groups.items():
            members = values if len(group.indexes) == len(values) else [values[i] for i in group.indexes]
            shapes, columns = _open(kind, members) or ((), ())
            if list(shapes) != group.shapes:
                return False
            if not all(map(Imprint.matches, group.contents, map(list, columns))):
                return False
        return True


def _open(kind: type, containers: list[Any]) -> tuple[Iterable[Any], list[Iterable[Any]]] | None:
    """Each container's shape, and columns of what they hold."""
    if kind is dict:
        keys, values = chain.from_iterable(containers), chain.from_iterable(map(dict.values, containers))
        return map(len, containers), [keys, values]
    if kind in (list, tuple, set, frozenset):
        return map(len, containers), [chain.from_iterable(containers)]
    if issubclass(kind, BaseModel) and not kind.__private_attributes__:
        fields = list(map(attrgetter("__dict__"), containers))
        columns: list[Iterable[Any]] = [map(itemgetter(name), fields) for name in kind.__pydantic_fields__]
        if kind.model_config.get("extra") == "allow":
            columns.append(map(attrgetter("__pydantic_extra__"), containers))
        return map(attrgetter("__pydantic_fields_set__"), containers), columns
    if dataclasses.is_dataclass(kind):
        return (), [map(attrgetter(field.name), containers) for field in dataclasses.fields(kind)]
    return None
