"""Checks a stored value against a type, at any depth, in the way that the framework would load it."""

import json
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from statepin.evolution.diff import builtins
from statepin.evolution.diff.loading import INSTANCE_KINDS, Loading, enum_values
from statepin.evolution.lock.spelling import literal
from statepin.model.graph import Graph
from statepin.model.schema import Field, Schema, SchemaKind
from statepin.model.types import ANY, Type, TypeKind
from statepin.store.records import OPAQUE, Form, StoredObject
from statepin.store.verify import standard
from statepin.store.verify.classes import ClassFinder, Lookup
from statepin.store.verify.verdict import CLASS_MOVED, FIELD_ADDED, FIELD_REMOVED, FIELD_RETYPED
from statepin.wording import with_article

_COLLECTIONS = (list, tuple, set, frozenset, deque)
_WITH_FIELDS = (*INSTANCE_KINDS, SchemaKind.TYPED_DICT)


@dataclass(frozen=True)
class ValuePlace:
    """Where a value stands in the state, and how it is loaded there."""

    path: str
    loading: Loading

    @property
    def validated(self) -> bool:
        """Whether pydantic will see the value."""
        return self.loading.validated

    def at(self, name: str) -> "ValuePlace":
        """Returns the place of one of the value's fields."""
        return ValuePlace(f"{self.path}.{name}" if self.path else name, self.loading)

    def validating(self, validated: bool) -> "ValuePlace":
        """Returns the same place, with validation or without."""
        return (
            self
            if validated == self.validated
            else ValuePlace(self.path, replace(self.loading, validated=validated))
        )


@dataclass(frozen=True)
class Mismatch:
    """A part of a stored value that doesn't fit its type."""

    rule: str
    path: str
    problem: str
    """What follows the path in a sentence."""
    raises: bool
    outcome: str = ""
    """What the serializer hands on, if it can't rebuild an object."""
    doubtful: bool = False
    """Whether a validator may mend it."""

    def __str__(self) -> str:
        return f"`{self.path}` {self.problem}"


class ValueChecker:
    """Checks stored values against the types of one graph."""

    def __init__(self, graph: Graph, classes: ClassFinder, *, by_alias: bool) -> None:
        self._graph = graph
        self._classes = classes
        self._by_alias = by_alias

    def check(self, value: object, expected: Type, place: ValuePlace) -> list[Mismatch]:
        """Lists the parts of a value that don't fit a type."""
        value = standard.rebuilt(value)
        if value is OPAQUE:
            return []
        if isinstance(value, StoredObject):
            return self._instance(value, expected, place)
        attempts = []
        for member in expected.members:
            mismatches = self._plain(value, member, place)
            if mismatches == []:
                return []
            attempts += [mismatches] if mismatches else []
        return min(attempts, key=len) if attempts else [self._mismatch(value, expected, place)]

    def fields(self, values: Mapping[Any, object], schema: Schema, place: ValuePlace) -> list[Mismatch]:
        """Lists the missing, unknown and ill-typed fields in the data of a class."""
        mismatches = []
        known: set[str] = set()
        for field in schema.fields:
            names = self._names(field, place)
            known.update(names)
            inner = place.at(field.name)
            if (name := next((name for name in names if name in values), None)) is not None:
                found = self.check(values[name], field.type, inner)
                mismatches += _doubted(found) if place.loading.rewrites(schema, field.name) else found
            elif field.required and field.in_constructor:
                mismatches.append(Mismatch(FIELD_ADDED, inner.path, "is missing", place.validated))
        if place.validated and place.loading.forbids_extra and schema.complete:
            mismatches += _unknown(values.keys() - known, schema, place)
        return _doubted(mismatches) if place.loading.rewrites(schema, "*") else mismatches

    def _names(self, field: Field, place: ValuePlace) -> tuple[str, ...]:
        if place.validated and field.alias and self._by_alias:
            return (field.alias,)
        return (field.name, *filter(None, [field.alias]), *sorted(field.other_names))

    def _plain(self, value: object, expected: Type, place: ValuePlace) -> list[Mismatch] | None:
        """None if the value is of another kind altogether."""
        if schema := self._graph.class_of(expected):
            return self._as_class(value, schema, place)
        if expected.kind is TypeKind.LITERAL:
            return (
                []
                if builtins.class_of_literal(expected.name) is None or repr(value) == expected.name
                else None
            )
        name = builtins.declared_name(expected)
        if name is None:
            return self._untyped(value, place)
        if name in builtins.SCALARS:
            return [] if standard.is_scalar(value, name, validated=place.validated) else None
        if builtins.held_name(expected) in builtins.MAPPINGS:
            return self._mapping(value, expected.args, place) if isinstance(value, dict) else None
        if not isinstance(value, _COLLECTIONS):
            iterable = builtins.is_abstract(name) and isinstance(value, str | bytes | dict)
            return [] if iterable and not place.validated else None
        # A stored list may have been a tuple.
        classes = ("list", "tuple") if isinstance(value, list) else (type(value).__name__,)
        kinds = builtins.item_types(expected, len(value))
        if kinds is None or not any(place.loading.takes(held, expected) for held in classes):
            return None
        return self._each(zip(value, kinds, strict=True), place)

    def _untyped(self, value: object, place: ValuePlace) -> list[Mismatch]:
        """Any value will do, but an object in it must still be rebuilt."""
        items = (
            value.values() if isinstance(value, dict) else value if isinstance(value, _COLLECTIONS) else ()
        )
        inner = ((item, ANY) for item in items if isinstance(item, (StoredObject, dict, list)))
        return self._each(inner, place.validating(False))

    def _each(self, items: Iterable[tuple[object, Type]], place: ValuePlace) -> list[Mismatch]:
        inner = ValuePlace(f"{place.path}[]", place.loading)
        return list(
            dict.fromkeys(mismatch for item, kind in items for mismatch in self.check(item, kind, inner))
        )

    def _mapping(
        self, value: dict[object, object], args: tuple[Type, ...], place: ValuePlace
    ) -> list[Mismatch]:
        key_type, item_type = args if len(args) == 2 else (ANY, ANY)
        inner = replace(place, path=f"{place.path}.keys()")
        mismatches = []
        for key in value:
            found = self.check(key, key_type, inner)
            if found and (not place.validated or self.check(_from_key_text(key), key_type, inner)):
                mismatches += found
        return [
            *dict.fromkeys(mismatches),
            *self._each(((item, item_type) for item in value.values()), place),
        ]

    def _as_class(self, value: object, schema: Schema, place: ValuePlace) -> list[Mismatch] | None:
        if schema.kind not in (*_WITH_FIELDS, SchemaKind.ENUM) or _is_root_model(schema):
            return []
        if not place.validated and schema.kind is not SchemaKind.TYPED_DICT:
            return None
        if schema.kind is SchemaKind.ENUM:
            return [] if _has_member(schema, value) else [_lost_member(schema, place)]
        if schema.kind is SchemaKind.NAMED_TUPLE and isinstance(value, list):
            if len(value) > len(schema.fields):
                return [Mismatch(FIELD_REMOVED, place.path, f"has more items than {schema.name} takes", True)]
            value = {field.name: item for field, item in zip(schema.fields, value, strict=False)}
        if isinstance(value, dict):
            return self.fields(value, schema, _inside(place, schema, called=False))
        return _doubted([self._mismatch(value, None, place)]) if "*" in schema.validators else None

    def _instance(self, value: StoredObject, expected: Type, place: ValuePlace) -> list[Mismatch]:
        found = self._classes.find(value.module, value.name)
        declared = [schema for member in expected.members if (schema := self._graph.class_of(member))]
        open_ended = any(map(self._admits_any_class, expected.members))
        if found is Lookup.GONE or (found is Lookup.MAYBE_GONE and declared and not open_ended):
            problem = f"holds a {value.module}.{value.name}, which can't be imported by that name"
            return self._as_data(value, [Mismatch(CLASS_MOVED, place.path, problem, False)], expected, place)
        if isinstance(found, Lookup):
            return (
                [] if declared or open_ended or place.validated else [self._mismatch(value, expected, place)]
            )
        refusals, inside = self._construct(value, found, place.validating(False) if open_ended else place)
        if refusals:
            return self._as_data(value, refusals, expected, place)
        if found.kind is SchemaKind.TYPED_DICT:
            return self.check(value.payload, expected, place)
        if open_ended or any(found.key == schema.key or found.extends(schema) for schema in declared):
            return inside
        if found.kind is SchemaKind.ENUM and (
            place.validated or builtins.members_are_values(found.foreign_bases)
        ):
            return self.check(value.payload, expected, place)
        if found.kind is SchemaKind.NAMED_TUPLE and isinstance(value.payload, dict) and not declared:
            return self.check(list(value.payload.values()), expected, place)
        return [self._mismatch(value, expected, place)]

    def _admits_any_class(self, expected: Type) -> bool:
        if schema := self._graph.class_of(expected):
            return schema.kind is SchemaKind.PLAIN
        if expected.kind is TypeKind.LITERAL:
            return builtins.class_of_literal(expected.name) is None
        return builtins.declared_name(expected) is None

    def _construct(
        self, value: StoredObject, schema: Schema, place: ValuePlace
    ) -> tuple[list[Mismatch], list[Mismatch]]:
        """Why calling a class with its stored data raises, and what is wrong inside if it doesn't."""
        payload = value.payload
        if schema.kind is SchemaKind.ENUM:
            return [] if _has_member(schema, payload) else [_lost_member(schema, place)], []
        if schema.kind not in _WITH_FIELDS or _is_root_model(schema) or not isinstance(payload, dict):
            return [], []
        mismatches = self.fields(payload, schema, _inside(place, schema, called=True))
        if schema.kind is SchemaKind.PYDANTIC:
            if value.form is not Form.MODEL and any(mismatch.raises for mismatch in mismatches):
                return mismatches, []
            outcome = f"the {schema.name} comes back unvalidated"
            return [], [replace(each, raises=False, outcome=each.outcome or outcome) for each in mismatches]
        own = {place.at(field.name).path for field in schema.fields}
        refusals = [each for each in mismatches if each.rule == FIELD_ADDED and each.path in own]
        if schema.complete and schema.kind is not SchemaKind.TYPED_DICT:
            taken = {field.name for field in schema.fields if field.in_constructor}
            refusals += _unknown(payload.keys() - taken, schema, place)
        return refusals, mismatches

    def _as_data(
        self, value: StoredObject, causes: list[Mismatch], expected: Type, place: ValuePlace
    ) -> list[Mismatch]:
        """An object that can't be rebuilt is handed on as its data, from which validation may rebuild it."""
        if self._graph.framework.resume.loses_unbuilt_objects and value.form is not Form.MODEL:
            raises = place.validated and bool(self.check(None, expected, place))
            return [replace(cause, raises=raises, outcome="it comes back as None") for cause in causes]
        outcome = f"it comes back as {_kind(value.payload)}"
        if place.validated and not any(map(self._admits_any_class, expected.members)):
            refused = self.check(value.payload, expected, place)
            if (
                not refused
                or causes[0].rule != CLASS_MOVED
                or all(each.path != place.path for each in refused)
            ):
                return refused
            return [replace(causes[0], raises=True)]
        if not place.validated and expected != ANY and self._fits_as_plain(value.payload, expected, place):
            return []
        return [replace(cause, raises=False, outcome=outcome) for cause in causes]

    def _fits_as_plain(self, payload: object, expected: Type, place: ValuePlace) -> bool:
        """Whether the type has become the plain data, as when a class is replaced by a TypedDict."""
        closed = [member for member in expected.members if not self._admits_any_class(member)]
        return any(not self.check(payload, member, place) for member in closed)

    def _mismatch(self, value: object, expected: Type | None, place: ValuePlace) -> Mismatch:
        if expected and any(
            builtins.class_of_literal(each.name) == type(value).__name__ for each in expected.members
        ):
            return Mismatch(
                FIELD_RETYPED, place.path, f"holds a value that is not in {expected}", place.validated
            )
        problem = f"holds {_kind(value)}" + (f", but is now {expected}" if expected else "")
        return Mismatch(FIELD_RETYPED, place.path, problem, place.validated)


def _kind(value: object) -> str:
    if value is None:
        return "None"
    return with_article(value.name if isinstance(value, StoredObject) else type(value).__name__)


def _doubted(mismatches: list[Mismatch]) -> list[Mismatch]:
    return [replace(mismatch, doubtful=True) for mismatch in mismatches]


def _unknown(names: Iterable[object], schema: Schema, place: ValuePlace) -> list[Mismatch]:
    problem = f"is stored, but {schema.name} has no such field"
    return [
        Mismatch(FIELD_REMOVED, place.at(name).path, problem, place.validated)
        for name in sorted(map(str, names))
    ]


def _inside(place: ValuePlace, schema: Schema, *, called: bool) -> ValuePlace:
    return ValuePlace(place.path, place.loading.inside(schema.kind, schema, called))


def _is_root_model(schema: Schema) -> bool:
    return any(base.rpartition(".")[2] == "RootModel" for base in schema.foreign_bases)


def _has_member(schema: Schema, value: object) -> bool:
    values = enum_values(schema)
    return values is None or literal(repr(tuple(value) if isinstance(value, list) else value)) in values


def _lost_member(schema: Schema, place: ValuePlace) -> Mismatch:
    return Mismatch(
        FIELD_RETYPED, place.path, f"holds a value that is no member of {schema.name}", place.validated
    )


def _from_key_text(key: object) -> object:
    """JSON has only text for keys."""
    try:
        return json.loads(key) if isinstance(key, str) else key
    except ValueError:
        return key
