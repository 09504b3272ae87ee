"""Walks a stored graph's fields beside the new ones, at any depth, and lists what differs."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from statepin.evolution.diff.fit import Fit, Fitter
from statepin.evolution.diff.loading import INSTANCE_KINDS, Loading, enum_values, schema_with, state_loading
from statepin.evolution.diff.renames import guess_renames
from statepin.evolution.lock.snapshot import StoredClass, StoredField
from statepin.model.resume import Encoding
from statepin.model.schema import Field, ReducerKind, Schema, SchemaKind, Storage
from statepin.model.types import Type


@dataclass(frozen=True)
class Site:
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
        return f"{self.schema.name}.{name}"

    def rewrites(self, name: str) -> bool:
        """Whether the class's own code may mend an old value while it is loaded."""
        return self.loading.rewrites(self.schema, name)


@dataclass(frozen=True)
class Added:
    site: Site
    field: Field
    was_optional: bool = False
    """Whether the field isn't new, but could be absent before and now can't."""


@dataclass(frozen=True)
class Removed:
    site: Site
    stored: StoredField
    successor: Field | None = None
    """The new field that it seems to be renamed to, or itself if it is only no longer saved."""


@dataclass(frozen=True)
class Kept:
    """A field that old checkpoints may hold a value for."""

    site: Site
    stored: StoredField
    field: Field
    lost: tuple[Type, ...]
    """The members of its stored type that no longer fit."""
    returned: bool = False
    """Whether it was removed in between."""


@dataclass
class Differences:
    added: list[Added] = field(default_factory=list)
    removed: list[Removed] = field(default_factory=list)
    kept: list[Kept] = field(default_factory=list)
    sites: list[Site] = field(default_factory=list)
    """Every nested class, once for each way in which it is loaded."""


def differences(fitter: Fitter) -> Differences:
    old, new = fitter.old, fitter.new
    walk = _Walk(fitter)

    def site_of(name: str) -> Site:
        schema = schema_with(new, name)
        return Site(old.state, schema, state_loading(new, schema, old.pickled))

    walk.compare(old.state, new.fields, new.all_keys_known and new.state.complete, site_of)
    while walk.pending:
        walk.enter(walk.pending.popleft())
    return walk.found


def lost_values(site: Site) -> list[str]:
    """The values that an enum no longer has."""
    values = enum_values(site.schema)
    return [] if values is None else sorted({*site.stored.values} - values)


class _Walk:
    def __init__(self, fitter: Fitter) -> None:
        self._fitter = fitter
        self._seen: set[tuple[str, str, Loading]] = set()
        self.found = Differences()
        self.pending: deque[Site] = deque()

    def enter(self, site: Site) -> None:
        self.found.sites.append(site)
        stored, schema = site.stored, site.schema
        if site.around and site.around.by_position(stored.kind) and schema.kind is stored.kind:
            # A stored value goes to whichever field now stands in its place.
            placed = [
                replace(old, name=new.name) for old, new in zip(stored.fields, schema.fields, strict=False)
            ]
            stored = replace(stored, fields=(*placed, *stored.fields[len(placed) :]), retired=())
        if schema.kind not in (SchemaKind.ENUM, SchemaKind.PLAIN):
            self.compare(stored, schema.fields, schema.complete, lambda _: site)

    def compare(
        self, stored: StoredClass, fields: Sequence[Field], complete: bool, site_of: Callable[[str], Site]
    ) -> None:
        gone = {each.name: each for each in stored.fields}
        retired = {each.name: each for each in stored.retired}
        came: dict[str, Field] = {}
        own = {each.name for each in fields}
        for new in sorted(fields, key=lambda each: each.name):
            site = site_of(new.name)
            name = next((each for each in self._names(new, site, own) if each in gone), None)
            old = gone.pop(name) if name is not None else None
            if new.storage in (Storage.UNSAVED, Storage.MANAGED):
                if old and old.saved:
                    self.found.removed.append(Removed(site, old, new))
            elif old:
                self._keep(site, old, new)
                if new.required and not old.required:
                    self.found.added.append(Added(site, new, was_optional=True))
            else:
                came[new.name] = new
                if new.name in retired:
                    self._keep(site, retired[new.name], new, returned=True)

        def compatible(old: str, new: str) -> bool:
            before, after = gone[old].type, came[new].type
            return str(before) == str(after) or str(before) == " | ".join(map(str, after.members[:-1]))

        # What is out of sight on both sides is taken to be the same. On one only, it may hide any field.
        if stored.complete and not complete:
            gone.clear()
        if complete and not stored.complete:
            came.clear()
        nested = any(site_of(name).path for name in gone)
        renames = guess_renames(gone, came, compatible, by_name_only=nested and len(gone) != len(came))
        for name, old in gone.items():
            successor = came.pop(renames[name]) if name in renames else None
            self.found.removed.append(Removed(site_of(renames.get(name, name)), old, successor))
        self.found.added += [Added(site_of(name), new) for name, new in came.items()]

    def _names(self, new: Field, site: Site, own: set[str]) -> list[str]:
        """The stored keys that a field takes its value from."""
        whole = site.path or not self._fitter.new.framework.resume.stores_fields_apart
        if not whole or not site.loading.validated:
            return [new.name]
        return [new.name, *sorted({*new.other_names, new.alias or new.name} - own)]

    def _keep(self, site: Site, old: StoredField, new: Field, returned: bool = False) -> None:
        # This reducer made messages of whatever it was given, whatever the field's type said.
        messages = new.reducer and old.reducer is new.reducer.kind is ReducerKind.MESSAGES
        fit = self._fitter.fit(old.type, new.type, site.loading) if old.saved and not messages else Fit()
        if site.rewrites(new.name):
            fit = Fit(links=tuple(link for link in fit.links if self._fitter.is_same(*link)))
        if old.saved:
            self.found.kept.append(Kept(site, old, new, fit.lost, returned))
        for stored, schema in fit.links:
            if (stored.name, schema.key, site.loading) not in self._seen:
                self._seen.add((stored.name, schema.key, site.loading))
                self.pending.append(self._nested(site, new.name, stored, schema))

    def _nested(self, outer: Site, name: str, stored: StoredClass, schema: Schema) -> Site:
        around = outer.loading
        # Where nothing else would rebuild it, a moved class is judged as if its alias were in place.
        called = (
            around.encoding is Encoding.TAGGED
            and around.names(stored.kind)
            and schema.kind in INSTANCE_KINDS
            and (self._fitter.is_same(stored, schema) or not around.validated)
        )
        return Site(
            stored, schema, around.inside(stored.kind, schema, called), (*outer.path, name), around, called
        )
