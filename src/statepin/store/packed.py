"""Handles LangGraph's msgpack: it splits and joins it undecoded, and decodes it without importing."""

import json
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import Any

import msgpack

from statepin.store.records import OPAQUE, Form, Obstacle, StoredObject, UnreadableRecord

MALFORMED = (ValueError, TypeError, LookupError, OverflowError, RecursionError, msgpack.UnpackException)
"""What bytes of the wrong shape may raise on their way to becoming a record."""

FORMS = {0: Form.ARGUMENT, 1: Form.ARGUMENTS, 2: Form.KEYWORDS, 3: Form.PARSED, 4: Form.MODEL, 5: Form.MODEL}
_NUMPY_ARRAY = 6
SNAPSHOT = 7
NONE = b"\xc0"
_JSON_OBJECT = 127
"""Our own code, for an object that an old release stored as JSON."""
_MAX_NESTING = 64
"""Each object inside another takes tens of kilobytes of the C stack to decode."""

_LEADS: dict[str, Iterable[int]] = {
    "int": [*range(0x80), *range(0xCC, 0xD4), *range(0xE0, 0x100)],
    "dict": [*range(0x80, 0x90), 0xDE, 0xDF],
    "list": [*range(0x90, 0xA0), 0xDC, 0xDD],
    "str": [*range(0xA0, 0xC0), 0xD9, 0xDA, 0xDB],
    "None": [0xC0],
    "bool": [0xC2, 0xC3],
    "bytes": [0xC4, 0xC5, 0xC6],
    "float": [0xCA, 0xCB],
    "object": [0xC7, 0xC8, 0xC9, *range(0xD4, 0xD9)],
}
_KINDS = {lead: kind for kind, leads in _LEADS.items() for lead in leads}
_CODE_AT = {0xC7: 2, 0xC8: 3, 0xC9: 5}
_LONG_HEADERS = {0xDC: 3, 0xDD: 5, 0xDE: 3, 0xDF: 5, 0xD9: 2, 0xDA: 3, 0xDB: 5}


def as_msgpack(serializer: object, data: object) -> bytes:
    """Returns what a row holds as msgpack, whichever plain encoding LangGraph chose for it."""
    if serializer == "null":
        return NONE
    if not isinstance(data, bytes) or not isinstance(serializer, str):
        raise UnreadableRecord(Obstacle.CORRUPT)
    if serializer == "msgpack":
        return data
    if serializer in ("bytes", "bytearray"):
        return pack(data)
    if serializer == "json":
        return pack(json.loads(data, object_hook=_from_json))
    if "+" in serializer:
        raise UnreadableRecord(Obstacle.ENCRYPTED)
    raise UnreadableRecord(Obstacle.PICKLED if serializer == "pickle" else Obstacle.FOREIGN)


def _from_json(mapping: dict[str, Any]) -> object:
    if mapping.get("lc") in (1, 2) and mapping.get("type") == "constructor":
        *module, name = mapping["id"]
        return msgpack.ExtType(_JSON_OBJECT, pack([".".join(module), name, mapping]))
    return mapping


def pack(value: object) -> bytes:
    """Encodes a plain value as msgpack."""
    data: bytes = msgpack.packb(value, default=float, unicode_errors="replace")
    return data


def kind_of(data: bytes) -> str:
    """Names the type of an encoded value from its first byte."""
    return _KINDS.get(data[0], "") if data else ""


def is_snapshot(data: bytes) -> bool:
    """Tells whether an encoded value is the whole of a delta channel."""
    return kind_of(data) == "object" and data[_CODE_AT.get(data[0], 1)] == SNAPSHOT


def reader(data: bytes) -> Any:
    """Returns an unpacker that stands at the start of some data."""
    size = len(data) or 1
    unpacker = msgpack.Unpacker(max_buffer_size=size, read_size=size, strict_map_key=False)
    unpacker.feed(data)
    return unpacker


def next_part(unpacker: Any, data: bytes) -> bytes:
    """Returns the bytes of the unpacker's next value, without decoding it."""
    start = unpacker.tell()
    unpacker.skip()
    return data[start : unpacker.tell()]


def next_entries(unpacker: Any, data: bytes) -> dict[str, bytes]:
    """Returns the keys of the unpacker's next mapping, each with the bytes of its value."""
    unpack, tell, skip = unpacker.unpack, unpacker.tell, unpacker.skip
    entries = {}
    for _ in range(unpacker.read_map_header()):
        name, start = unpack(), tell()
        skip()
        entries[str(name)] = data[start : tell()]
    return entries


def items(data: bytes) -> list[bytes]:
    """Returns the bytes of each item of an encoded list."""
    unpacker = reader(data)
    return [next_part(unpacker, data) for _ in range(unpacker.read_array_header())]


def pairs(data: bytes) -> dict[bytes, bytes]:
    """Returns the bytes of each key and value of an encoded mapping."""
    unpacker = reader(data)
    return {next_part(unpacker, data): next_part(unpacker, data) for _ in range(unpacker.read_map_header())}


def from_pairs(entries: Mapping[bytes, bytes]) -> bytes:
    """Joins encoded keys and values into a mapping."""
    return b"".join([msgpack.Packer().pack_map_header(len(entries)), *chain.from_iterable(entries.items())])


def from_entries(entries: Mapping[str, bytes]) -> bytes:
    """Joins names and encoded values into a mapping."""
    return from_pairs({pack(name): data for name, data in entries.items()})


def from_items(parts: Sequence[bytes]) -> bytes:
    """Joins encoded items into a list."""
    return b"".join([msgpack.Packer().pack_array_header(len(parts)), *parts])


def payload(data: bytes) -> bytes:
    """Returns what was stored for an object, less its class's name. Any other value is unchanged."""
    if kind_of(data) != "object":
        return data
    code, inner = msgpack.unpackb(data)
    return items(inner)[2] if code in FORMS else data


def fields_of(data: bytes) -> dict[str, bytes] | None:
    """Splits an encoded mapping or object into its fields. Returns None if it is neither."""
    data = payload(data)
    return next_entries(reader(data), data) if kind_of(data) == "dict" else None


def check(data: bytes) -> bytes:
    """Returns the data if it is exactly one value, and raises otherwise."""
    unpacker = reader(data)
    unpacker.skip()
    if unpacker.tell() != len(data):
        raise UnreadableRecord(Obstacle.CORRUPT)
    return data


def decode(data: bytes, nesting: int = 0) -> Any:
    """Decodes a value, with a `StoredObject` in place of each instance of a class."""
    if nesting > _MAX_NESTING:
        return OPAQUE
    hook = partial(_decode_object, nesting + 1)
    try:
        return msgpack.unpackb(data, ext_hook=hook, strict_map_key=False)
    except TypeError:
        # A tuple that was a key comes back as a list.
        return msgpack.unpackb(data, ext_hook=hook, strict_map_key=False, object_pairs_hook=_with_tuple_keys)


def _with_tuple_keys(pairs: Iterable[tuple[object, object]]) -> dict[object, object]:
    def frozen(key: object) -> object:
        return tuple(map(frozen, key)) if isinstance(key, list) else key

    return {frozen(key): value for key, value in pairs}


def _decode_object(nesting: int, code: int, data: bytes) -> object:
    if code == SNAPSHOT:
        return decode(data, nesting)
    if code not in FORMS or (parts := decode(data, nesting)) is OPAQUE:
        return OPAQUE
    module, name, content, *_ = parts
    if not isinstance(module, str) or not isinstance(name, str):
        raise UnreadableRecord(Obstacle.CORRUPT)
    return StoredObject(module, name, FORMS[code], content)


class PackedEncoding:
    """The `ValueEncoding` of values in msgpack."""

    def type_name(self, data: bytes) -> str:
        try:
            if kind_of(data) == "list" and data[0] != 0x90:
                unpacker = reader(data)
                unpacker.read_array_header()
                return f"list[{self._class_name(next_part(unpacker, data))}]"
            return self._class_name(data)
        except MALFORMED:
            return kind_of(data)

    def _class_name(self, data: bytes) -> str:
        if kind_of(data) != "object":
            return kind_of(data)
        code, inner = msgpack.unpackb(data)
        if code in FORMS:
            return str(msgpack.unpackb(items(inner)[1]))
        return {_NUMPY_ARRAY: "ndarray", SNAPSHOT: kind_of(inner)}.get(code, "object")

    def carried(self, old: bytes, new: bytes) -> int:
        kind = _KINDS.get(new[0])
        if kind not in ("list", "dict", "str") or _KINDS.get(old[0]) != kind:
            return 0
        content = memoryview(old)[_LONG_HEADERS.get(old[0], 1) :]
        return len(content) if new.startswith(content, _LONG_HEADERS.get(new[0], 1)) else 0
