"""JSON trees, and the tags that keep what a field's type can't bring back from plain JSON."""

import base64
from collections import deque
from collections.abc import Mapping
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from pydantic_core import to_json, to_jsonable_python

TAG_PREFIX = "$statepin:"
SET_FIELDS_TAG = f"{TAG_PREFIX}set"
_BYTES_TAG = f"{TAG_PREFIX}bytes"
_ZONED_TAG = f"{TAG_PREFIX}zoned"
SCALARS = frozenset({str, int, float, bool, type(None)})


class ZonedText(str):
    """A datetime as the ISO text that a migration expects, which still knows its named zone."""

    zone: str

    def to_datetime(self) -> datetime:
        fixed, zone = datetime.fromisoformat(self), ZoneInfo(self.zone)
        # An hour that the clocks repeat or skip has two readings. If neither fits, the zone's rules changed.
        readings = (fixed.replace(tzinfo=zone, fold=fold) for fold in (0, 1))
        return next((r for r in readings if r.utcoffset() == fixed.utcoffset()), fixed.astimezone(zone))


class ModelDict(dict[str, Any]):
    """A model as the dict of all its fields that a migration expects, which still knows which were set."""

    excluded: set[str]
    """The fields that were set, but that the model leaves out of its JSON."""
    defaults: dict[str, bytes]
    """The JSON that was saved for each field that was not set."""

    def unset_fields(self) -> set[str]:
        """A field that a migration has given another value counts as set."""
        return {name for name, text in self.defaults.items() if name in self and _text_of(self[name]) == text}

    def with_fields(self, fields: dict[str, Any]) -> "ModelDict":
        twin = ModelDict(fields)
        twin.excluded, twin.defaults = self.excluded, self.defaults
        return twin


def _text_of(value: Any) -> bytes:
    return to_json(value, serialize_unknown=True, bytes_mode="base64")


def zone_name(value: Any) -> str | None:
    return value.tzinfo.key if isinstance(value, datetime) and isinstance(value.tzinfo, ZoneInfo) else None


def dumps(tree: Any) -> bytes:
    return to_json(tree, inf_nan_mode="constants")


def has_value_tags(text: bytes) -> bool:
    """Whether a JSON text may hold bytes, or a datetime in a named zone."""
    return _BYTES_TAG.encode() in text or _ZONED_TAG.encode() in text


def tagged_type(text: bytes) -> str | None:
    """The name of the type, if a JSON text is one tagged value."""
    if text.startswith(b'{"%b"' % _BYTES_TAG.encode()):
        return "bytes"
    return "datetime" if text.startswith(b'{"%b"' % _ZONED_TAG.encode()) else None


def to_tree(value: Any) -> Any:
    """The JSON form of a value whose type is not known."""
    if type(value) in SCALARS:
        return value
    if isinstance(value, bytes | bytearray):
        return {_BYTES_TAG: base64.b64encode(value).decode()}
    if isinstance(value, Mapping):
        return {_key_text(key): to_tree(item) for key, item in with_set_fields_tag(value).items()}
    if isinstance(value, list | tuple | set | frozenset | deque):
        return [to_tree(item) for item in value]
    tree = to_jsonable_python(value, by_alias=False)
    zone = value.zone if isinstance(value, ZonedText) else zone_name(value)
    return {_ZONED_TAG: [tree, zone]} if zone else tree


def with_set_fields_tag(fields: Mapping[str, Any]) -> Mapping[str, Any]:
    """A mapping as it is stored: one that was loaded from a model says again which fields were set."""
    if not isinstance(fields, ModelDict):
        return fields
    return {**fields, SET_FIELDS_TAG: sorted({*fields.excluded, *fields} - fields.unset_fields())}


def _key_text(key: Any) -> str:
    return key if type(key) is str else next(iter(to_jsonable_python({key: None})))


def untag(tree: Any) -> Any:
    """A copy of a tree without its tags. Zoned datetimes stay text, and models stay dicts."""
    if type(tree) is list:
        return [untag(item) for item in tree]
    if type(tree) is not dict:
        return tree
    if len(tree) == 1 and _BYTES_TAG in tree:
        return base64.b64decode(tree[_BYTES_TAG])
    if len(tree) == 1 and _ZONED_TAG in tree:
        text = ZonedText(tree[_ZONED_TAG][0])
        text.zone = tree[_ZONED_TAG][1]
        return text
    fields = {key: untag(item) for key, item in tree.items() if key != SET_FIELDS_TAG}
    if SET_FIELDS_TAG not in tree:
        return fields
    model, set_fields = ModelDict(fields), set(tree[SET_FIELDS_TAG])
    model.excluded = set_fields - fields.keys()
    model.defaults = {name: _text_of(value) for name, value in fields.items() if name not in set_fields}
    return model


def to_plain(tree: Any, *, datetimes: bool) -> Any:
    """A copy of an untagged tree, in ordinary types. Zoned text becomes a datetime if `datetimes` is set."""
    if type(tree) is list:
        return [to_plain(item, datetimes=datetimes) for item in tree]
    if type(tree) in (dict, ModelDict):
        return {key: to_plain(item, datetimes=datetimes) for key, item in tree.items()}
    if type(tree) is ZonedText:
        return tree.to_datetime() if datetimes else str(tree)
    return tree


def is_json(tree: Any) -> bool:
    if type(tree) in (dict, ModelDict):
        return {str}.issuperset(map(type, tree)) and is_json(list(tree.values()))
    if type(tree) is list:
        return SCALARS.issuperset(map(type, tree)) or all(map(is_json, tree))
    return type(tree) in SCALARS


def keep_set_fields(before: Any, after: Any) -> Any:
    """Let a model that a migration has rebuilt in its place, as `{**saved}` does, know its set fields."""
    if type(before) is list and type(after) is list and len(before) == len(after):
        return list(map(keep_set_fields, before, after))
    if not isinstance(before, dict) or type(after) not in (dict, ModelDict):
        return after
    fields = {key: keep_set_fields(before.get(key), value) for key, value in after.items()}
    source = after if isinstance(after, ModelDict) else before
    return source.with_fields(fields) if isinstance(source, ModelDict) else fields
