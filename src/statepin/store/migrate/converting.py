"""Hands stored values to the user's functions, and encodes what they give."""

from functools import cache
from itertools import groupby
from typing import Any

from xxhash import xxh3_128_digest

from statepin.migrate import ConvertField
from statepin.store import packed
from statepin.store.migrate import edits
from statepin.store.migrate.outcome import Refusal
from statepin.store.verify.app.objects import Rebuilder

_REMEMBERED_BYTES = 32 * 1024 * 1024


def encoded(value: object, field: str) -> bytes:
    """Returns a value as LangGraph would store it."""
    try:
        return packed.as_msgpack(*_serializer().dumps_typed(value))
    except Exception as error:
        raise Refusal(f"the new value of `{field}`, a {type(value).__name__}, can't be saved") from error


@cache
def _serializer() -> Any:
    from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

    return JsonPlusSerializer()


class Converter:
    """Converts one thread's values of one field.

    A value is stored many times over, and the function may have an effect, so its results are remembered.
    """

    def __init__(self, operation: ConvertField) -> None:
        self._operation = operation
        self._results: dict[bytes, bytes] = {}
        self._size = 0
        self.saw_a_list: bool | None = None
        """Whether the last whole value was a list. None before the first."""

    def whole(self, data: bytes) -> bytes:
        """Converts all that a field holds."""
        if packed.is_snapshot(data):
            return edits.in_payload(data, self.whole)
        self.saw_a_list = packed.kind_of(data) == "list"
        return self._convert(data)

    def update(self, data: bytes, *, to_a_list: bool) -> bytes:
        """Converts what a reducer is given, which may be one item, or ask for some to be removed."""
        if overwritten := edits.in_overwrite(data, self._convert):
            return overwritten
        if not to_a_list or data == packed.NONE:
            return self._convert(data)
        is_single = packed.kind_of(data) != "list"
        runs = [
            (removal, [*run])
            for removal, run in groupby([data] if is_single else packed.items(data), edits.is_removal)
        ]
        if not is_single and not any(removal for removal, _ in runs):
            return self._convert(data)
        items = [each for removal, run in runs for each in (run if removal else self._items(run))]
        return items[0] if is_single and len(items) == 1 else packed.from_items(items)

    def _items(self, items: list[bytes]) -> list[bytes]:
        result = self._convert(packed.from_items(items))
        if packed.kind_of(result) != "list":
            raise Refusal(
                f"`{self._operation.name}` has an update that is no plain list, so it must stay a list"
            )
        return packed.items(result)

    def _convert(self, data: bytes) -> bytes:
        digest = xxh3_128_digest(data)
        result = self._results.pop(digest, None)
        if result is None:
            result = self._call(data)
            self._size += len(result)
        while self._results and self._size > _REMEMBERED_BYTES:
            self._size -= len(self._results.pop(next(iter(self._results))))
        self._results[digest] = result
        return result

    def _call(self, data: bytes) -> bytes:
        name = self._operation.name
        rebuilder = Rebuilder(name)
        value = rebuilder.rebuild(packed.decode(data))
        if rebuilder.has_opaque_part:
            raise Refusal(f"`{name}` holds an object that can't be rebuilt safely")
        try:
            result = self._operation.convert(value)
        except Exception as error:
            raise Refusal(f"the function that converts `{name}` raised {type(error).__name__}") from error
        return encoded(result, name)
