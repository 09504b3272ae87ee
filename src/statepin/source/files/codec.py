"""MessagePack for statepin's own frozen values. Loading builds only classes from a fixed list of modules."""

from collections.abc import Callable, Collection, Mapping
from enum import Enum
from functools import cache, partial
from hashlib import sha256
from importlib import import_module
from operator import attrgetter
from typing import Any

import msgpack

_PACKAGE = "statepin."
_VALUE_MODULES = ("model.", "source.syntax.ir", "analysis.summary")
_SET, _INTEGER, _CONSTANT, _SHARED = "set", "int", "constant", "shared"
_FAULTS = (TypeError, LookupError, AttributeError, ImportError, RecursionError, msgpack.UnpackException)


def dumps(value: object, plain: Callable[[Any], object] | None = None) -> bytes:
    """Raises ValueError if the value is nested too deeply."""
    data: bytes = msgpack.packb(
        value, default=plain or _plain, strict_types=True, unicode_errors="surrogatepass"
    )
    return data


def loads(data: bytes, build: Callable[[dict[str, Any]], object] | None = None) -> Any:
    """Raises ValueError if the bytes aren't something that `dumps` wrote. A list comes back as a tuple."""
    try:
        return msgpack.unpackb(
            data, object_hook=build or _built, use_list=False, unicode_errors="surrogatepass"
        )
    except _FAULTS as error:
        raise ValueError(f"not an encoded value: {error}") from error


class SharingCodec:
    """For values that have large parts in common. Each such part is written, and built, only once."""

    def __init__(self, shared: Collection[type], constants: Mapping[str, object]) -> None:
        """A constant is written as its name."""
        self._shared = frozenset(shared)
        self._constants = constants
        self._names = {id(constant): name for name, constant in constants.items()}
        self._built: dict[bytes, object] = {}

    def dumps(self, value: object) -> bytes:
        parts: dict[bytes, bytes] = {}
        digests: dict[int, bytes] = {}

        def plain(each: object) -> object:
            if type(each) not in self._shared:
                return {_CONSTANT: self._names[id(each)]} if id(each) in self._names else _plain(each)
            if id(each) not in digests:
                data = dumps(_plain(each), plain)
                digests[id(each)] = sha256(data).digest()[:12]
                parts[digests[id(each)]] = data
            return {_SHARED: digests[id(each)]}

        whole = dumps(value, plain)
        return dumps([list(parts.items()), whole])

    def loads(self, data: bytes) -> Any:
        parts, whole = loads(data)
        for digest, part in parts:
            if digest not in self._built:
                self._built[digest] = loads(part, self._build)
        return loads(whole, self._build)

    def _build(self, encoded: dict[str, Any]) -> object:
        if _SHARED in encoded:
            return self._built[encoded[_SHARED]]
        return self._constants[encoded[_CONSTANT]] if _CONSTANT in encoded else _built(encoded)


def _plain(value: Any) -> object:
    kind: type = type(value)
    if kind is tuple:
        return [*value]
    tag, parts_of = _layout(kind)
    return {tag: parts_of(value)}


def _built(encoded: dict[str, Any]) -> object:
    tag, parts = encoded.popitem()
    return _maker(tag)(parts)


@cache
def _layout(kind: Any) -> tuple[str, Callable[[Any], object]]:
    """A class's tag, and how to get what it is made from."""
    if kind is frozenset:
        return _SET, sorted
    if kind is int:
        # One that doesn't fit in 64 bits.
        return _INTEGER, hex
    tag = f"{kind.__module__.removeprefix(_PACKAGE)}:{kind.__name__}"
    if issubclass(kind, Enum):
        return tag, attrgetter("value")
    if issubclass(kind, tuple):
        return tag, list
    return tag, lambda value: [getattr(value, name) for name in kind.__dataclass_fields__]


@cache
def _maker(tag: str) -> Callable[[Any], object]:
    if tag == _SET:
        return frozenset
    if tag == _INTEGER:
        return partial(int, base=16)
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
