"""Reads states that are stored as JSON."""

import json
from typing import Any

from statepin.store.records import Obstacle, UnreadableRecord

_KINDS = {b"{": "dict", b"[": "list", b'"': "str", b"t": "bool", b"f": "bool", b"n": "None"}


def as_state(value: object) -> dict[str, Any]:
    """Returns a decoded state, or raises UnreadableRecord if it isn't a mapping."""
    if not isinstance(value, dict):
        raise UnreadableRecord(Obstacle.CORRUPT)
    return value


def fields_of(state: object) -> dict[str, bytes]:
    """Encodes each field of a decoded state by itself, so that it can be measured."""
    return {name: json.dumps(value).encode() for name, value in as_state(state).items()}


def fan_out_field(node: object) -> str:
    """Names the field that a fan-out's results are counted under, until they reach their own."""
    return f"{node} (fan-out results)"


class JsonEncoding:
    """The `ValueEncoding` of values in JSON."""

    def type_name(self, data: bytes) -> str:
        kind = _KINDS.get(data[:1]) or ("int" if data.lstrip(b"-").isdigit() else "float")
        if kind == "list" and (item := _KINDS.get(data[1:2])):
            return f"list[{item}]"
        return kind

    def carried(self, old: bytes, new: bytes) -> int:
        content = memoryview(old)[:-1]
        return len(content) - 1 if old[:1] in b'{["' and new.startswith(content) else 0
