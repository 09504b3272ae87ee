"""The ids of the records that a node writes."""

from statepin.frameworks.common.probes import FieldValue, StateValue
from statepin.frameworks.common.provenance import ingredients, members, source_keys
from statepin.model.behaviour import Identity
from statepin.resolve import containers
from statepin.resolve.resolver import Resolver
from statepin.resolve.values import (
    Call,
    Collection,
    Const,
    Element,
    Instance,
    Mapping,
    Operation,
    Subscript,
    Value,
)

_FRESH = (
    "uuid.uuid1",
    "uuid.uuid4",
    "uuid.uuid7",
    "time.",
    "datetime.",
    "random.",
    "secrets.",
    "builtins.next",
)
_PURE = ("builtins.", "hashlib.", "uuid.uuid3", "uuid.uuid5")


def identity_of(resolver: Resolver, value: Value) -> tuple[Identity, frozenset[str]]:
    """Where the ids come from, and the state keys that they are made of."""
    records = list(members(resolver, value))
    ids = [_ids(resolver, record) for record in records]
    if not records or None in ids or not any(ids):
        is_plain = bool(records) and None not in ids
        return Identity.ABSENT if is_plain else Identity.UNKNOWN, source_keys(
            ingredients(resolver, value, follow=False)
        )
    parts = [part for each in ids for given in each or () for part in ingredients(resolver, given)]
    names = [resolver.called_name(part) for part in parts if isinstance(part, Call)]
    if any(name.startswith(_FRESH) for name in names):
        return Identity.FRESH, source_keys(parts)
    stable = all(_is_stable(resolver, part) for part in parts)
    return Identity.STABLE if stable else Identity.UNKNOWN, source_keys(parts)


def _is_stable(resolver: Resolver, part: Value) -> bool:
    if isinstance(part, Call):
        name = resolver.called_name(part)
        # A method is as stable as its receiver, which is among the parts.
        return name.startswith(_PURE) or (not name and bool(part.method))
    plain = Const | Operation | Element | Subscript | Collection | Mapping | FieldValue | StateValue
    return isinstance(part, plain) or resolver.external_name(part).startswith("hashlib")


def _ids(resolver: Resolver, record: Value) -> list[Value] | None:
    """Empty if the record has no id, and None if that can't be told."""
    if isinstance(record, Mapping):
        entries = containers.in_force(resolver, record)
        found = [entry.value for entry in entries if entry.value and resolver.string(entry.key) == "id"]
        return found or (None if any(entry.key is None for entry in entries) else [])
    if isinstance(record, Instance) and record.call:
        given = resolver.options(resolver.attribute(record, "id", record.call.site))
        known = [each for each in given if getattr(each, "name", "") != "id"]
        return known if known or not record.call.arguments.unpacked else None
    return [] if isinstance(record, Const | Operation) else None
