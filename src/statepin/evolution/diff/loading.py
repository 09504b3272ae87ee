"""Describes how a stored value is loaded, which depends on the framework and the classes around it."""

from dataclasses import dataclass, replace

from statepin.evolution.diff.builtins import MAPPINGS, SEQUENCES, admits, declared_name, held_name
from statepin.evolution.lock.spelling import literal
from statepin.model.graph import Graph
from statepin.model.resume import Encoding
from statepin.model.schema import Schema, SchemaKind
from statepin.model.types import Type

INSTANCE_KINDS = (SchemaKind.PYDANTIC, SchemaKind.DATACLASS, SchemaKind.NAMED_TUPLE)
"""Those whose values are made by calling the class with their fields."""


@dataclass(frozen=True)
class Loading:
    """How the values in one part of a state are rebuilt on a resume."""

    encoding: Encoding
    validated: bool
    """Whether pydantic will see the value, and so convert or refuse it."""
    named: bool
    """Whether an instance here is stored with the name of its class."""
    forgiven: bool = False
    """Whether a refusal raises nothing, and leaves the model around the value unvalidated."""
    forbids_extra: bool = False

    @property
    def raises(self) -> bool:
        """Whether a value that doesn't fit stops the run."""
        return self.validated and not self.forgiven

    def takes(self, held: str, wanted: Type) -> bool:
        """Tells whether an instance of a standard class fits a standard type, once it is loaded."""
        name = declared_name(wanted) or ""
        # A tuple is stored as a list, and nothing but validation makes it a tuple again.
        if admits(name, held) or (
            held == "tuple" and self.encoding is Encoding.TAGGED and admits(name, "list")
        ):
            return True
        return self.validated and any({held, held_name(wanted)} <= family for family in (SEQUENCES, MAPPINGS))

    def names(self, kind: SchemaKind) -> bool:
        """Tells whether a value of this kind of class is stored with the class's name."""
        if self.encoding is Encoding.OBJECTS:
            return kind is not SchemaKind.TYPED_DICT
        if kind is SchemaKind.ENUM:
            # A model's dump makes plain data of every other class.
            return self.encoding is Encoding.TAGGED
        return self.named and kind in INSTANCE_KINDS

    def rewrites(self, schema: Schema, name: str) -> bool:
        """Tells whether a class's own code may mend the old value of a field while it is loaded."""
        if self.encoding is Encoding.OBJECTS:
            return "__setstate__" in schema.attributes
        return self.validated and not schema.validators.isdisjoint(("*", name))

    def by_position(self, kind: SchemaKind) -> bool:
        """Tells whether a value of this kind of class is stored without the names of its fields."""
        return kind is SchemaKind.NAMED_TUPLE and not (self.named and self.encoding is Encoding.TAGGED)

    def inside(self, stored: SchemaKind, schema: Schema, called: bool) -> "Loading":
        """Returns how a class's fields load. `called` says whether the serializer calls the class."""
        if self.encoding is Encoding.OBJECTS:
            return self
        inner = replace(self, named=self.named and stored is not SchemaKind.PYDANTIC)
        if schema.kind is SchemaKind.PYDANTIC:
            inner = replace(inner, forbids_extra=schema.extra == "forbid")
            return replace(inner, validated=True, forgiven=True) if called else inner
        # pydantic takes an instance of a dataclass as it is.
        return replace(inner, validated=False) if called and schema.kind is SchemaKind.DATACLASS else inner


def enum_values(schema: Schema) -> set[str] | None:
    """Returns every value that an enum takes, as a literal, or None if it may take others."""
    values = [value for _, value in schema.members]
    is_flag = any(base.endswith((".Flag", ".IntFlag")) for base in schema.foreign_bases)
    if not values or None in values or not schema.complete or is_flag or "_missing_" in schema.attributes:
        return None
    return {literal(value or "") for value in values}


def schema_with(graph: Graph, name: str) -> Schema:
    """Returns the schema that declares one of a graph's fields, or its state if none does."""
    return next((schema for schema in (graph.state, *graph.schemas) if schema.field(name)), graph.state)


def state_loading(graph: Graph, schema: Schema, pickled: bool = False) -> Loading:
    """Returns how the fields of one of a graph's own schemas are loaded."""
    encoding = Encoding.OBJECTS if pickled else graph.framework.resume.encoding
    return Loading(
        encoding,
        validated=schema.kind is SchemaKind.PYDANTIC and encoding is not Encoding.OBJECTS,
        named=encoding is not Encoding.PLAIN,
        forbids_extra=schema.extra == "forbid" and not graph.framework.resume.stores_fields_apart,
    )
