"""Works out where the ids come from, in the records that a node writes."""

from statepin.analysis.dataflow.provenance import inputs_of, members, source_keys
from statepin.analysis.resolve import mappings, objects
from statepin.analysis.resolve.resolver import Resolver
from statepin.analysis.resolve.values import (
    Call,
    Collection,
    Const,
    Instance,
    Mapping,
    Operation,
    Parameter,
    Unknown,
    Value,
)
from statepin.model.behaviour import Identity, id_name

_PURE = ("builtins.", "hashlib.", "json.", "os.path.", "pathlib.", "re.", "uuid.uuid3", "uuid.uuid5", "zlib.")
_DRAWING_FUNCTIONS = ("builtins.next", "builtins.id", "builtins.input", ".interrupt")
_DRAWING_METHODS = ("pop", "popleft", "popitem", "get_nowait", "readline", "fetchone", "fetchmany")


def identity_of(resolver: Resolver, value: Value, names: frozenset[str]) -> tuple[Identity, frozenset[str]]:
    """Returns where the ids come from, and the state keys that they are made of."""
    ids = [_ids(resolver, record, names) for record in members(resolver, value)]
    made_of = inputs_of(resolver, value, follow=False)
    # One of several ready-made lists is picked by something that has been lost sight of.
    ready_made = [each for each in resolver.options(value) if isinstance(each, Collection) and each.items]
    if sum(not each.items[0].context.callers for each in ready_made) > 1:
        return Identity.FRESH, frozenset()
    if not any(ids):
        drawn = any(isinstance(part, Call) and _is_drawn(resolver, part) for part in made_of)
        unseen = Identity.FRESH if drawn else Identity.UNKNOWN
        return unseen if None in ids else Identity.ABSENT, source_keys(made_of)
    parts = [part for each in ids for given in each or () for part in inputs_of(resolver, given)]
    stable = all(_is_stable(resolver, part) for part in parts)
    return Identity.STABLE if stable else Identity.FRESH, source_keys(parts)


def is_steady(resolver: Resolver, value: Value) -> bool:
    """Whether it is seen, with no call followed, to be the same whenever the state is."""
    return all(_is_stable(resolver, part) for part in inputs_of(resolver, value, follow=False))


def _is_stable(resolver: Resolver, part: Value) -> bool:
    """Whether it is the same on each pass, given that its own inputs are."""
    if isinstance(part, Call):
        name = resolver.called_name(part)
        return (name.startswith(_PURE) if name else bool(part.method)) and not _is_drawn(resolver, part)
    if isinstance(part, Operation):
        # A counter may live on from one pass to the next.
        return not part.in_place
    return not isinstance(part, Unknown | Parameter)


def _is_drawn(resolver: Resolver, call: Call) -> bool:
    """Whether each call takes the next thing from some supply."""
    return call.method in _DRAWING_METHODS or resolver.called_name(call).endswith(_DRAWING_FUNCTIONS)


def _ids(resolver: Resolver, record: Value, names: frozenset[str]) -> list[Value] | None:
    """Empty if the record has no id, and None if that can't be told."""
    if isinstance(record, Mapping):
        entries = mappings.in_force(resolver, record)
        keys = [resolver.string(entry.key) for entry in entries]
        name = id_name(names, keys)
        found = [entry.value for entry, key in zip(entries, keys, strict=True) if entry.value and key == name]
        return found or (None if any(entry.key is None for entry in entries) else [])
    if isinstance(record, Instance) and record.call:
        own = objects.body_of(resolver, record.of).names
        name = id_name(names, [*record.call.arguments.keywords, *own, *record.of.declarations])
        access = resolver.attribute(record, name, record.call.site)
        known = [each for each in resolver.options(access) if each is not access]
        return known if known or not record.call.arguments.unpacked else None
    return [] if isinstance(record, Const | Operation) else None
