"""Edits objects inside msgpack, and copies all that it doesn't touch as bytes."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import msgpack

from statepin.store import packed

Fields: TypeAlias = dict[bytes, bytes]
"""Encoded keys and values."""

_OVERWRITE_KEY = packed.pack("__overwrite__")
_VALUE = packed.pack("value")


def class_of(data: bytes) -> str:
    """Returns the dotted name that an object is stored under, or nothing for any other value."""
    if packed.kind_of(data) != "object":
        return ""
    code, inner = msgpack.unpackb(data)
    return ".".join(map(msgpack.unpackb, packed.items(inner)[:2])) if code in packed.FORMS else ""


def in_payload(data: bytes, edit: Callable[[bytes], bytes]) -> bytes:
    """Edits what is stored for an object, or a snapshot's value. Any other value is edited as it is."""
    if packed.kind_of(data) != "object":
        return edit(data)
    code, inner = msgpack.unpackb(data)
    if code == packed.SNAPSHOT:
        return packed.pack(msgpack.ExtType(code, edit(inner)))
    if code not in packed.FORMS:
        return data
    module, name, payload, *rest = packed.items(inner)
    return packed.pack(msgpack.ExtType(code, packed.from_items([module, name, edit(payload), *rest])))


def in_items(data: bytes, edit: Callable[[bytes], bytes]) -> bytes:
    """Edits each item of a list, or else the value itself."""
    if packed.kind_of(data) != "list":
        return edit(data)
    return packed.from_items([edit(each) for each in packed.items(data)])


def in_fields(data: bytes, edit: Callable[[Fields], Fields]) -> bytes:
    """Edits the fields of an object or a mapping, and leaves any other value alone."""

    def edited(inner: bytes) -> bytes:
        return packed.from_pairs(edit(packed.pairs(inner))) if packed.kind_of(inner) == "dict" else inner

    return in_payload(data, edited)


def in_overwrite(data: bytes, edit: Callable[[bytes], bytes]) -> bytes | None:
    """Edits the value in an update that bypasses its reducer. Returns None for any other."""
    if class_of(data) == "langgraph.types.Overwrite":
        return in_fields(data, lambda fields: fields | {_VALUE: edit(fields[_VALUE])})
    if data.startswith(b"\x81" + _OVERWRITE_KEY):
        return in_fields(data, lambda fields: {_OVERWRITE_KEY: edit(fields[_OVERWRITE_KEY])})
    return None


def at_path(data: bytes, path: Sequence[str], edit: Callable[[Fields], Fields]) -> bytes:
    """Edits the fields of each object that a path leads to. A request to remove a message has none."""

    def deeper(fields: Fields) -> Fields:
        if not path:
            return edit(fields)
        wanted = fields.keys() if path[0] == "*" else fields.keys() & {packed.pack(path[0])}
        return fields | {key: at_path(fields[key], path[1:], edit) for key in wanted}

    def again(inner: bytes) -> bytes:
        return at_path(inner, path, edit)

    kind = packed.kind_of(data)
    if is_removal(data):
        return data
    if kind in ("object", "dict") and (overwritten := in_overwrite(data, again)):
        return overwritten
    if kind == "object":
        return in_payload(data, again)
    return in_items(data, again) if kind == "list" else in_fields(data, deeper)


def is_removal(data: bytes) -> bool:
    """Tells whether a value asks for a message to be removed."""
    return class_of(data).endswith(".RemoveMessage")


def with_class_moved(data: bytes, old: str, new: str) -> bytes:
    """Renames a class wherever an instance is stored with its name."""
    names, new_names = ([*map(packed.pack, each.rsplit(".", 1))] for each in (old, new))
    sought = b"".join(names)

    def moved(part: bytes) -> bytes:
        kind = packed.kind_of(part)
        if sought not in part or kind not in ("list", "dict", "object"):
            return part
        if kind == "list":
            return in_items(part, moved)
        if kind == "dict":
            return packed.from_pairs({moved(key): moved(value) for key, value in packed.pairs(part).items()})
        part = in_payload(part, moved)
        if class_of(part) != old:
            return part
        code, inner = msgpack.unpackb(part)
        return packed.pack(msgpack.ExtType(code, packed.from_items([*new_names, *packed.items(inner)[2:]])))

    return moved(data)
