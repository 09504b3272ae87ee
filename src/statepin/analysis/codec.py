"""Encodes the model's frozen values as MessagePack. Decoding builds no other classes."""

from collections.abc import Callable, Collection, Mapping
from enum import Enum
from functools import cache, partial
from importlib import import_module
from operator import attrgetter
from typing import Any

import msgpack
from xxhash import xxh3_128_digest

_PACKAGE = "statepin."
_VALUE_MODULES = ("model.", "analysis.summary")
_SET, _CONSTANT, _SHARED = "set", "constant", "shared"
_FAULTS = (TypeError, LookupError, AttributeError, ImportError, RecursionError, msgpack.UnpackException)


class Codec:
    """Encodes values that have large parts in common. Each such part is written, and built, only once."""

    def __init__(self, shared: Collection[type], constants: Mapping[str, object]) -> None:
        """A constant is written as its name."""
        self._shared = frozenset(shared)
        self._names = {id(constant): name for name, constant in constants.items()}
        self._built: dict[bytes, object] = {}
        self._makers: dict[str, Callable[[Any], object]] = {
            _SET: frozenset,
            _SHARED: self._built.__getitem__,
            _CONSTANT: constants.__getitem__,
        }
        self._written: dict[int, tuple[object, bytes, dict[bytes, bytes]]] = {}
        """For each shared value's id: the value, which keeps that id taken, its digest, and its parts."""

    def dumps(self, value: object) -> bytes:
        """Encodes a value. Raises ValueError if it is nested too deeply."""
        parts: dict[bytes, bytes] = {}
        whole = self._pack(value, parts)
        return self._pack([list(parts.items()), whole], {})

    def loads(self, data: bytes) -> Any:
        """Decodes a value. Raises ValueError if the bytes aren't something that `dumps` wrote."""
        parts, whole = self._unpack(data)
        for digest, part in parts:
            if digest not in self._built:
                self._built[digest] = self._unpack(part)
        return self._unpack(whole)

    def _pack(self, value: object, parts: dict[bytes, bytes]) -> bytes:
        """The shared values inside are added to `parts`, and only their digests are written in place."""

        def plain(each: object) -> object:
            if type(each) is tuple:
                return [*each]
            if type(each) not in self._shared:
                return {_CONSTANT: self._names[id(each)]} if id(each) in self._names else _plain(each)
            if id(each) not in self._written:
                own: dict[bytes, bytes] = {}
                data = self._pack(_plain(each), own)
                digest = xxh3_128_digest(data)
                self._written[id(each)] = each, digest, own | {digest: data}
            _, digest, own = self._written[id(each)]
            parts.update(own)
            return {_SHARED: digest}

        data: bytes = msgpack.packb(value, default=plain, strict_types=True, unicode_errors="surrogatepass")
        return data

    def _unpack(self, data: bytes) -> Any:
        try:
            return msgpack.unpackb(
                data, object_hook=self._build, use_list=False, unicode_errors="surrogatepass"
            )
        except _FAULTS as error:
            raise ValueError(f"not an encoded value: {error}") from error

    def _build(self, encoded: dict[str, Any]) -> object:
        tag, parts = encoded.popitem()
        if tag not in self._makers:
            self._makers[tag] = _maker(tag)
        return self._makers[tag](parts)


def _plain(value: Any) -> object:
    kind: type = type(value)
    tag, parts_of = _layout(kind)
    return {tag: parts_of(value)}


@cache
def _layout(kind: Any) -> tuple[str, Callable[[Any], object]]:
    """A class's tag, and how to get what it is made from."""
    if kind is frozenset:
        return _SET, sorted
    tag = f"{kind.__module__.removeprefix(_PACKAGE)}:{kind.__name__}"
    if issubclass(kind, Enum):
        return tag, attrgetter("value")
    if issubclass(kind, tuple):
        return tag, list
    return tag, lambda value: [getattr(value, name) for name in kind.__dataclass_fields__]


def _maker(tag: str) -> Callable[[Any], object]:
    kind = _value_class(tag)
    if issubclass(kind, Enum):
        return {member.value: member for member in kind}.__getitem__
    return partial(tuple.__new__, kind) if issubclass(kind, tuple) else lambda parts: kind(*parts)


def _value_class(tag: str) -> Any:
    module, _, name = tag.partition(":")
    if module.startswith(_VALUE_MODULES):
        found = getattr(import_module(_PACKAGE + module), name)
        if isinstance(found, type) and found.__module__ == _PACKAGE + module:
            return found
    raise ValueError(f"{tag} is not a value class")
