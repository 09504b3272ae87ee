"""The ids of the records that a node writes."""

from statepin.frameworks.common.provenance import ingredients, keys_behind, members, source_keys
from statepin.model.behaviour import Identity
from statepin.resolve import containers
from statepin.resolve.resolver import Resolver
from statepin.resolve.values import Call, Const, Instance, Mapping, Operation, Parameter, Unknown, Value

_PURE = ("builtins.", "hashlib.", "json.", "os.path.", "pathlib.", "re.", "uuid.uuid3", "uuid.uuid5", "zlib.")
_IMPURE_BUILTINS = ("builtins.next", "builtins.id", "builtins.input", "builtins.eval")


def identity_of(resolver: Resolver, value: Value) -> tuple[Identity, frozenset[str]]:
    """Where the ids come from, and the state keys that they are made of."""
    ids = [_ids(resolver, record) for record in members(resolver, value)]
    if not any(ids):
        return Identity.UNKNOWN if None in ids else Identity.ABSENT, keys_behind(resolver, [value])
    parts = [part for each in ids for given in each or () for part in ingredients(resolver, given)]
    stable = all(_is_stable(resolver, part) for part in parts)
    return Identity.STABLE if stable else Identity.FRESH, source_keys(parts)


def _is_stable(resolver: Resolver, part: Value) -> bool:
    """Whether it is the same on each pass, given that its own ingredients are."""
    if isinstance(part, Call):
        name = resolver.called_name(part)
        return (name.startswith(_PURE) and name not in _IMPURE_BUILTINS) or (not name and bool(part.method))
    if isinstance(part, Operation):
        # A counter may live on from one pass to the next.
        return "+=" not in part.site.text
    return not isinstance(part, Unknown | Parameter)


def _ids(resolver: Resolver, record: Value) -> list[Value] | None:
    """Empty if the record has no id, and None if that can't be told."""
    if isinstance(record, Mapping):
        entries = containers.in_force(resolver, record)
        found = [entry.value for entry in entries if entry.value and resolver.string(entry.key) == "id"]
        return found or (None if any(entry.key is None for entry in entries) else [])
    if isinstance(record, Instance) and record.call:
        access = resolver.attribute(record, "id", record.call.site)
        known = [each for each in resolver.options(access) if each is not access]
        return known if known or not record.call.arguments.unpacked else None
    return [] if isinstance(record, Const | Operation) else None
