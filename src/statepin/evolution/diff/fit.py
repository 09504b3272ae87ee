"""Decides whether the values of a stored type fit a new type. What can't be told is taken to fit."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from statepin.evolution.diff import builtins
from statepin.evolution.diff.builtins import MAPPINGS, SEQUENCES, declared_name, held_name, members_are_values
from statepin.evolution.diff.loading import INSTANCE_KINDS, Loading
from statepin.evolution.lock.capture import stored_name
from statepin.evolution.lock.snapshot import StoredClass, StoredGraph, unnumbered
from statepin.evolution.lock.spelling import literal
from statepin.model.graph import Graph
from statepin.model.resume import Encoding
from statepin.model.schema import Schema, SchemaKind
from statepin.model.types import ANY, ELLIPSIS, Type, TypeKind, union


@dataclass(frozen=True)
class Compatibility:
    """How far a new type takes the values of a stored one."""

    lost: tuple[Type, ...] = ()
    """The members of the stored type whose values don't fit."""
    links: tuple[tuple[StoredClass, Schema], ...] = ()
    """Each stored class with the class that takes its place. Their fields are yet to be compared."""


@dataclass(frozen=True)
class TypeComparer:
    """Compares the types of a stored graph with those of the graph that it has become."""

    old: StoredGraph
    new: Graph
    imports: Mapping[str, str | None]
    """For a stored class's name, the key of the class that it imports today. One that is left out is
    looked for among the graph's own classes."""

    def imported(self, name: str) -> str | None:
        """Returns the key of the class that a stored name imports today, if it imports one."""
        if name in self.imports:
            return self.imports[name]
        schemas = (*self.new.classes, self.new.state)
        return next((each.key for each in schemas if stored_name(each) == unnumbered(name)), None)

    def is_same(self, stored: StoredClass, schema: Schema) -> bool:
        """Tells whether a stored class's name still leads to this class."""
        return unnumbered(stored.name) == stored_name(schema) or self.imported(stored.name) == schema.key

    def fit(self, old: Type, new: Type, loading: Loading) -> Compatibility:
        """Works out which values of an old type a new one takes, given how they are loaded."""
        loose = any(map(_is_anything, new.members))
        values = {literal(member.name) for member in new.members if member.kind is TypeKind.LITERAL}
        others = [member for member in new.members if member.kind is not TypeKind.LITERAL]
        # A class that stood beside a member before is no stand-in for it.
        taken = {member.name for member in old.members if member.kind is not TypeKind.LITERAL}
        fits = []
        for member in old.members:
            if member.kind is not TypeKind.LITERAL or member.name not in values:
                fit = self._best(member, others, taken - {member.name}, loading)
                if fit.lost and self._fits_by_value(member, new, loading):
                    fit = Compatibility()
                fits.append(Compatibility() if fit.lost and loose else fit)
        return _joined(fits)

    def _best(self, old: Type, candidates: list[Type], taken: set[str], loading: Loading) -> Compatibility:
        if _is_anything(old):
            return Compatibility()
        stored = self.old.class_of(old)
        for new in sorted(candidates, key=lambda each: self._rank(old, each), reverse=True):
            schema = self.new.class_of(new)
            if stored and schema:
                fit = self._classes(stored, schema, new.name in taken, loading)
                if fit and len(old.args) == len(new.args) and not self._all(old.args, new.args, loading):
                    fit = None
            elif stored:
                fit = self._from_class(stored, new, new.name in taken, loading)
            elif schema:
                fit = Compatibility() if self._to_class(old, schema, new.name in taken, loading) else None
            else:
                fit = self._standard(old, new, new.name in taken, loading)
            if fit:
                return fit
        return Compatibility((old,))

    def _rank(self, old: Type, new: Type) -> tuple[bool, bool, int]:
        stored, schema = self.old.class_of(old), self.new.class_of(new)
        if stored and schema:
            return self.is_same(stored, schema), stored.title == schema.name, _shared(stored, schema)
        return old.name == new.name, _names(old) == _names(new), -1

    def _all(self, old: Iterable[Type], new: Iterable[Type], loading: Loading) -> Compatibility | None:
        """The fit of types taken in pairs, or None if any value is lost."""
        fit = _joined(self.fit(one, other, loading) for one, other in zip(old, new, strict=True))
        return None if fit.lost else fit

    def _classes(
        self, stored: StoredClass, schema: Schema, taken: bool, loading: Loading
    ) -> Compatibility | None:
        link = Compatibility(links=((stored, schema),))
        if SchemaKind.PLAIN in (stored.kind, schema.kind):
            return link if stored.kind is schema.kind and not taken else Compatibility()
        if (stored.kind is SchemaKind.ENUM) != (schema.kind is SchemaKind.ENUM):
            return None
        named, same = loading.names(stored.kind), self.is_same(stored, schema)
        survives = named and not same and self.imported(stored.name) is not None
        if survives and schema.name in stored.bases:
            return Compatibility()
        related = same or stored.title == schema.name or (_shared(stored, schema) > 0 and not taken)
        if not related and not (schema.name in stored.bases and not named):
            return None if stored.complete and schema.complete else Compatibility()
        if stored.kind is SchemaKind.ENUM:
            # Members of two enums are equal only where both are strings or numbers too.
            return link if not survives or loading.validated or members_are_values(stored.bases) else None
        if loading.encoding is Encoding.OBJECTS and stored.kind is not schema.kind:
            return None
        if survives:
            is_instance = schema.kind in INSTANCE_KINDS
            return link if is_instance and not loading.validated else None
        return link if named or loading.validated or schema.kind not in INSTANCE_KINDS else None

    def _from_class(
        self, stored: StoredClass, new: Type, taken: bool, loading: Loading
    ) -> Compatibility | None:
        if stored.kind is SchemaKind.PLAIN or (self._is_foreign(new) and not taken):
            return Compatibility()
        is_base = new.name.rpartition(".")[2] in stored.bases
        if is_base and (stored.kind is not SchemaKind.ENUM or members_are_values([new.name])):
            return Compatibility()
        if stored.kind is SchemaKind.NAMED_TUPLE and held_name(new) == "tuple":
            return Compatibility()
        if stored.kind is SchemaKind.ENUM or held_name(new) not in MAPPINGS:
            return None
        stays = loading.encoding is Encoding.OBJECTS or self.imported(stored.name) is not None
        if loading.names(stored.kind) and stays:
            return None
        held = [field.type for field in stored.fields if new.args]
        return Compatibility() if self._all(held, new.args[-1:] * len(held), loading) else None

    def _to_class(self, old: Type, schema: Schema, taken: bool, loading: Loading) -> bool:
        if taken:
            return False
        if schema.kind is SchemaKind.PLAIN or self._is_foreign(old):
            return True
        held = held_name(old)
        if schema.kind is SchemaKind.ENUM:
            values = [value and literal(value) for _, value in schema.members]
            return loading.validated and old.kind is TypeKind.LITERAL and bool({old.name, None} & {*values})
        if schema.kind is SchemaKind.NAMED_TUPLE:
            return loading.validated and held in SEQUENCES
        return held in MAPPINGS and (loading.validated or schema.kind is SchemaKind.TYPED_DICT)

    def _fits_by_value(self, old: Type, new: Type, loading: Loading) -> bool:
        """Whether each value of an enum or a bool fits, where it can stand for its value."""
        stored = self.old.class_of(old)
        if stored and stored.kind is SchemaKind.ENUM:
            gone = loading.encoding is Encoding.TAGGED and self.imported(stored.name) is None
            plain = loading.validated or gone or members_are_values(stored.bases)
            values = stored.values if plain and not any(map(self.new.class_of, new.members)) else ()
        else:
            values = ("False", "True") if declared_name(old) == "bool" else ()
        literals = [Type(TypeKind.LITERAL, value) for value in values]
        return bool(literals) and not self.fit(union(literals), new, loading).lost

    def _is_foreign(self, annotation: Type) -> bool:
        """Whether a type is from a library, and so may be an alias of anything."""
        return annotation.kind is not TypeKind.LITERAL and not (
            declared_name(annotation) or self._is_value_class(annotation)
        )

    def _is_value_class(self, annotation: Type) -> bool:
        return annotation.name.rpartition(".")[2] in self.new.framework.resume.value_classes

    def _standard(self, old: Type, new: Type, taken: bool, loading: Loading) -> Compatibility | None:
        if self._is_foreign(old) or self._is_foreign(new):
            return (
                None
                if taken or (held_name(old) == "None" and new.kind is TypeKind.NAMED)
                else Compatibility()
            )
        if self._is_value_class(old) or self._is_value_class(new):
            rebuilt = loading.validated and held_name(old) in MAPPINGS
            return (
                Compatibility()
                if self._is_value_class(new) and (self._is_value_class(old) or rebuilt)
                else None
            )
        held, wanted = held_name(old), declared_name(new) or ""
        if held is None:
            return Compatibility()
        if not loading.takes(held, new):
            as_text = held in builtins.TEXTUAL and wanted == "str" and loading.encoding is Encoding.PLAIN
            as_decimal = held in ("int", "float") and wanted == "Decimal" and loading.validated
            return Compatibility() if as_text or as_decimal else None
        if held in SEQUENCES:
            return self._items(old, new, loading)
        is_mapping = held in MAPPINGS and len(old.args) == len(new.args)
        return self._all(old.args, new.args, loading) if is_mapping else Compatibility()

    def _items(self, old: Type, new: Type, loading: Loading) -> Compatibility | None:
        held = [item for item in old.args if item != ELLIPSIS]
        if not held or not new.args:
            return Compatibility()
        wanted = builtins.item_types(new, len(held))
        if wanted is None or (builtins.is_fixed_tuple(new) and not builtins.is_fixed_tuple(old)):
            return Compatibility() if held == [ANY] else None
        return self._all(held, wanted, loading)


def _is_anything(annotation: Type) -> bool:
    return annotation.kind in (TypeKind.ANY, TypeKind.UNKNOWN) or annotation.name == "object"


def _names(annotation: Type) -> set[str]:
    return {part.name for part in annotation.walk()}


def _shared(stored: StoredClass, schema: Schema) -> int:
    """How many fields or values two classes have in common."""
    old = {field.name for field in stored.fields} | {*stored.values}
    new = {field.name for field in schema.fields} | {literal(value or "") for _, value in schema.members}
    return len(old & new)


def _joined(fits: Iterable[Compatibility]) -> Compatibility:
    parts = list(fits)
    return Compatibility(
        tuple(member for fit in parts for member in fit.lost),
        tuple(link for fit in parts for link in fit.links),
    )
