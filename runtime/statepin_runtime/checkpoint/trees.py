"""JSON trees. Two kinds of value are tagged, as their field's type can't bring them back from plain JSON."""

import base64
from collections import deque
from collections.abc import Mapping
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from pydantic_core import to_json, to_jsonable_python

TAG_PREFIX = "$statepin:"
_BYTES_TAG = f"{TAG_PREFIX}bytes"
_ZONED_TAG = f"{TAG_PREFIX}zoned"
_SCALARS = (str, int, float, bool, type(None))


class _ZonedText(str):
    """A datetime as the ISO text that a migration expects, which still knows its named zone."""

    zone: str

    def to_datetime(self) -> datetime:
        fixed, zone = datetime.fromisoformat(self), ZoneInfo(self.zone)
        # An hour that the clocks repeat or skip has two readings. If neither fits, the zone's rules changed.
        readings = (fixed.replace(tzinfo=zone, fold=fold) for fold in (0, 1))
        return next((r for r in readings if r.utcoffset() == fixed.utcoffset()), fixed.astimezone(zone))


def zone_name(value: Any) -> str | None:
    return value.tzinfo.key if isinstance(value, datetime) and isinstance(value.tzinfo, ZoneInfo) else None


def dumps(tree: Any) -> bytes:
    return to_json(tree, inf_nan_mode="constants")


def to_tree(value: Any) -> Any:
    """The JSON form of a value whose type is not known."""
    if type(value) in _SCALARS:
        return value
    if isinstance(value, bytes | bytearray):
        return {_BYTES_TAG: base64.b64encode(value).decode()}
    if isinstance(value, Mapping):
        return {_key_text(key): to_tree(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset | deque):
        return [to_tree(item) for item in value]
    tree = to_jsonable_python(value, by_alias=False)
    zone = value.zone if isinstance(value, _ZonedText) else zone_name(value)
    return {_ZONED_TAG: [tree, zone]} if zone else tree


def _key_text(key: Any) -> str:
    return key if type(key) is str else next(iter(to_jsonable_python({key: None})))


def untag(tree: Any, *, datetimes: bool = False) -> Any:
    """A copy of a tree with its bytes restored. Zoned datetimes stay text, unless `datetimes` is set."""
    if type(tree) is list:
        return [untag(item, datetimes=datetimes) for item in tree]
    if type(tree) is not dict:
        return tree.to_datetime() if datetimes and type(tree) is _ZonedText else tree
    if len(tree) == 1 and _BYTES_TAG in tree:
        return base64.b64decode(tree[_BYTES_TAG])
    if len(tree) == 1 and _ZONED_TAG in tree:
        text = _ZonedText(tree[_ZONED_TAG][0])
        text.zone = tree[_ZONED_TAG][1]
        return untag(text, datetimes=datetimes)
    return {key: untag(item, datetimes=datetimes) for key, item in tree.items()}


def is_json(tree: Any) -> bool:
    if type(tree) is dict:
        return all(type(key) is str and is_json(item) for key, item in tree.items())
    return all(map(is_json, tree)) if type(tree) is list else type(tree) in (*_SCALARS, _ZonedText)
