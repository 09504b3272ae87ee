"""Walks a stored graph's fields beside the new ones, at any depth, and lists what differs."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from statepin.evolution.diff.fit import Compatibility, TypeComparer
from statepin.evolution.diff.loading import INSTANCE_KINDS, Loading, enum_values, schema_with, state_loading
from statepin.evolution.diff.renames import guess_renames
from statepin.evolution.lock.snapshot import StoredClass, StoredField
from statepin.model.resume import Encoding
from statepin.model.schema import Field, ReducerKind, Schema, SchemaKind, Storage
from statepin.model.types import Type


@dataclass(frozen=True)
class ClassPair:
    """A class, as it was and as it is, and how its fields are loaded in one place."""

    stored: StoredClass
    schema: Schema
    loading: Loading
    path: tuple[str, ...] = ()
    """The fields that lead to it from the state. Empty for the state itself."""
    around: Loading | None = None
    """How its instances are loaded. None for the state itself."""
    called: bool = False
    """Whether the serializer calls the class with the stored fields."""

    def label(self, name: str) -> str:
        """Names one of the class's fields for a message."""
        return f"{self.schema.name}.{name}"

    def rewrites(self, name: str) -> bool:
        """Tells whether the class's own code may mend a field's old value while it is loaded."""
        return self.loading.rewrites(self.schema, name)


@dataclass(frozen=True)
class Added:
    """A field that old checkpoints may lack."""

    pair: ClassPair
    field: Field
    was_optional: bool = False
    """Whether the field isn't new, but could be absent before and now can't."""


@dataclass(frozen=True)
class Removed:
    """A field that old checkpoints hold, and that the new class doesn't save."""

    pair: ClassPair
    stored: StoredField
    successor: Field | None = None
    """The new field that it seems to be renamed to, or itself if it is only no longer saved."""


@dataclass(frozen=True)
class Kept:
    """A field that old checkpoints may hold a value for."""

    pair: ClassPair
    stored: StoredField
    field: Field
    lost: tuple[Type, ...]
    """The members of its stored type that no longer fit."""
    returned: bool = False
    """Whether it was removed in between."""


@dataclass
class Differences:
    """How a graph's fields changed, in its state and in every nested class."""

    added: list[Added] = field(default_factory=list)
    removed: list[Removed] = field(default_factory=list)
    kept: list[Kept] = field(default_factory=list)
    pairs: list[ClassPair] = field(default_factory=list)
    """Every nested class, once for each way in which it is loaded."""


def differences(comparer: TypeComparer) -> Differences:
    """Compares the fields of a stored graph with today's, at any depth."""
    old, new = comparer.old, comparer.new
    walk = _Walk(comparer)

    def pair_of(name: str) -> ClassPair:
        schema = schema_with(new, name)
        return ClassPair(old.state, schema, state_loading(new, schema, old.pickled))

    walk.compare(old.state, new.fields, new.all_keys_known and new.state.complete, pair_of)
    while walk.pending:
        walk.enter(walk.pending.popleft())
    return walk.found


def lost_values(pair: ClassPair) -> list[str]:
    """Lists the values that an enum no longer has."""
    values = enum_values(pair.schema)
    return [] if values is None else sorted({*pair.stored.values} - values)


class _Walk:
    def __init__(self, comparer: TypeComparer) -> None:
        self._comparer = comparer
        self._seen: set[tuple[str, str, Loading]] = set()
        self.found = Differences()
        self.pending: deque[ClassPair] = deque()

    def enter(self, pair: ClassPair) -> None:
        self.found.pairs.append(pair)
        stored, schema = pair.stored, pair.schema
        if pair.around and pair.around.by_position(stored.kind) and schema.kind is stored.kind:
            # A stored value goes to whichever field now stands in its place.
            placed = [
                replace(old, name=new.name) for old, new in zip(stored.fields, schema.fields, strict=False)
            ]
            stored = replace(stored, fields=(*placed, *stored.fields[len(placed) :]), retired=())
        if schema.kind not in (SchemaKind.ENUM, SchemaKind.PLAIN):
            self.compare(stored, schema.fields, schema.complete, lambda _: pair)

    def compare(
        self,
        stored: StoredClass,
        fields: Sequence[Field],
        complete: bool,
        pair_of: Callable[[str], ClassPair],
    ) -> None:
        gone = {each.name: each for each in stored.fields}
        retired = {each.name: each for each in stored.retired}
        came: dict[str, Field] = {}
        own = {each.name for each in fields}
        for new in sorted(fields, key=lambda each: each.name):
            pair = pair_of(new.name)
            name = next((each for each in self._names(new, pair, own) if each in gone), None)
            old = gone.pop(name) if name is not None else None
            if new.storage in (Storage.UNSAVED, Storage.MANAGED):
                if old and old.saved:
                    self.found.removed.append(Removed(pair, old, new))
            elif old:
                self._keep(pair, old, new)
                if new.required and not old.required:
                    self.found.added.append(Added(pair, new, was_optional=True))
            else:
                came[new.name] = new
                if new.name in retired:
                    self._keep(pair, retired[new.name], new, returned=True)

        def compatible(old: str, new: str) -> bool:
            before, after = gone[old].type, came[new].type
            return str(before) == str(after) or str(before) == " | ".join(map(str, after.members[:-1]))

        # What is out of sight on both sides is taken to be the same. On one only, it may hide any field.
        if stored.complete and not complete:
            gone.clear()
        if complete and not stored.complete:
            came.clear()
        nested = any(pair_of(name).path for name in gone)
        renames = guess_renames(gone, came, compatible, by_name_only=nested and len(gone) != len(came))
        for name, old in gone.items():
            successor = came.pop(renames[name]) if name in renames else None
            self.found.removed.append(Removed(pair_of(renames.get(name, name)), old, successor))
        self.found.added += [Added(pair_of(name), new) for name, new in came.items()]

    def _names(self, new: Field, pair: ClassPair, own: set[str]) -> list[str]:
        """The stored keys that a field takes its value from."""
        whole = pair.path or not self._comparer.new.framework.resume.stores_fields_apart
        if not whole or not pair.loading.validated:
            return [new.name]
        return [new.name, *sorted({*new.other_names, new.alias or new.name} - own)]

    def _keep(self, pair: ClassPair, old: StoredField, new: Field, returned: bool = False) -> None:
        # This reducer made messages of whatever it was given, whatever the field's type said.
        messages = new.reducer and old.reducer is new.reducer.kind is ReducerKind.MESSAGES
        fit = (
            self._comparer.fit(old.type, new.type, pair.loading)
            if old.saved and not messages
            else Compatibility()
        )
        if pair.rewrites(new.name):
            fit = Compatibility(links=tuple(link for link in fit.links if self._comparer.is_same(*link)))
        if old.saved:
            self.found.kept.append(Kept(pair, old, new, fit.lost, returned))
        for stored, schema in fit.links:
            if (stored.name, schema.key, pair.loading) not in self._seen:
                self._seen.add((stored.name, schema.key, pair.loading))
                self.pending.append(self._nested(pair, new.name, stored, schema))

    def _nested(self, outer: ClassPair, name: str, stored: StoredClass, schema: Schema) -> ClassPair:
        around = outer.loading
        # Where nothing else would rebuild it, a moved class is judged as if its alias were in place.
        called = (
            around.encoding is Encoding.TAGGED
            and around.names(stored.kind)
            and schema.kind in INSTANCE_KINDS
            and (self._comparer.is_same(stored, schema) or not around.validated)
        )
        return ClassPair(
            stored, schema, around.inside(stored.kind, schema, called), (*outer.path, name), around, called
        )
