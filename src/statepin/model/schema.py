"""Defines state classes, the classes nested in them, and their fields."""

from enum import StrEnum
from typing import NamedTuple

from statepin.model.finding import Edit
from statepin.model.location import Location
from statepin.model.types import Type


class ReducerKind(StrEnum):
    """How a reducer combines an update with the current value."""

    ADDITIVE = "additive"
    """Adds the update to what is there, so that the same update twice counts twice."""
    MESSAGES = "messages"
    """Merges messages by id, and understands a request to remove one."""
    MERGE = "merge"
    """Merges mappings or sets."""
    REPLACE = "replace"
    OTHER = "other"


MESSAGE_LIKE = ("list", "tuple", "str", "dict", "message")
"""The kinds of value that a reducer of messages takes."""


class Reducer(NamedTuple):
    """The function that combines a field's updates with its current value."""

    name: str
    """As a reader would write it: `operator.add`, `merge_findings`, `<lambda>`."""
    identity: str
    """Differs for two reducers that are surely different objects. Empty if that can't be told."""
    kind: ReducerKind
    location: Location
    """Where the field names it."""
    doubling_mutation: Location | None = None
    """Where it changes its first argument in a way that counts twice when it is applied twice."""
    definition: Location | None = None
    """Its name in its `def`, if it is one of the project's functions."""
    reshapes: bool = False
    """Whether it changes an update even when there is no old value to combine it with."""
    starts_filled: bool = True
    """False for a channel that has no value until it is written."""
    in_qualifier: bool = False
    """Whether its `Annotated` stands inside `Required` or `NotRequired`."""
    takes: tuple[str, ...] = ()
    """For a library's reducer, the kinds of value that it doesn't refuse, as `misfits.kind_of` names them."""


class Inactivity(StrEnum):
    """Why a framework overlooks a reducer."""

    IN_UNION = "in-union"
    NOT_LAST = "not-last"
    TYPE_ALIAS = "type-alias"
    WRAPPED = "wrapped"
    """Inside a qualifier that the framework doesn't look through."""
    REDECLARED = "redeclared"
    PLAIN_FUNCTION = "plain-function"
    OLD_RELEASE = "old-release"
    """Inside a qualifier that only later releases of the framework look through."""


class InactiveReducer(NamedTuple):
    """A reducer that was written for a field but is not in force."""

    reducer: Reducer
    cause: Inactivity
    repair: Edit | None = None


class Storage(StrEnum):
    """Whether a field's value is kept in checkpoints."""

    SAVED = "saved"
    TRANSIENT = "transient"
    """Kept for one step, and saved with it."""
    UNSAVED = "unsaved"
    MANAGED = "managed"
    """Supplied by the framework at each step."""


class Default(NamedTuple):
    """A field's default value, as it is written."""

    text: str
    location: Location
    empty: bool | None
    """Whether it is what calling the field's type gives (`[]`, `0`, `""`). None if that can't be told."""
    is_none: bool = False
    from_factory: bool = False


class Field(NamedTuple):
    """One key of a schema, with its type, default and reducer."""

    name: str
    type: Type
    location: Location | None
    """None for a field that the framework declares."""
    owner: str
    """The name of the class whose body declares it."""
    required: bool = True
    """False if it has a default, or is a TypedDict key that may be absent."""
    default: Default | None = None
    reducer: Reducer | None = None
    inactive_reducer: InactiveReducer | None = None
    storage: Storage = Storage.SAVED
    alias: str | None = None
    """The only name that validation accepts for it, where that isn't its own."""
    in_constructor: bool = True
    """False for a dataclass field with `init=False`."""
    understood: bool = True
    """False if the annotation couldn't be followed far enough to rule out a reducer."""
    custom_saving: bool = False
    """Whether its model leaves it out of a dump, or dumps it with a serializer of the user's."""
    other_names: frozenset[str] = frozenset()
    """The names that validation accepts for it beside its own, as with `AliasChoices`."""

    def has_reducer(self, kind: ReducerKind) -> bool:
        """Tells whether a reducer of this kind is in force."""
        return self.reducer is not None and self.reducer.kind is kind

    @property
    def reducer_name(self) -> str:
        """The reducer's name, or "no reducer"."""
        return self.reducer.name if self.reducer else "no reducer"


class VersionFault(StrEnum):
    """What is wrong with the way a class sets `schema_version`."""

    FIELD = "field"
    NOT_A_STRING = "not-a-string"


class Version(NamedTuple):
    """A class's `schema_version`, its own or inherited."""

    value: str | None
    """Empty if no class sets one. None if it is at fault or couldn't be worked out."""
    owner: str = ""
    """The `Schema.key` of the class that sets it, which may be a mixin."""
    location: Location | None = None
    text: str = ""
    """The value as written."""
    fault: VersionFault | None = None
    annotation: Location | None = None


class Ancestor(NamedTuple):
    """One of the project's classes that a schema inherits from."""

    key: str
    name: str
    location: Location
    version: Version | None


class SchemaKind(StrEnum):
    """The kind of class that a schema is, which decides how its values are built."""

    TYPED_DICT = "TypedDict"
    PYDANTIC = "pydantic"
    DATACLASS = "dataclass"
    NAMED_TUPLE = "NamedTuple"
    ENUM = "enum"
    PLAIN = "plain"
    """Any other class. `Schema.foreign_bases` says what it extends."""
    UNTYPED = "untyped"
    """A state with no declared keys, such as `dict`."""


class Schema(NamedTuple):
    """A state class, or a class that a field of one holds."""

    key: str
    """Tells this class from every other in one model. It changes when the file is edited."""
    name: str
    kind: SchemaKind
    location: Location | None
    """The class's name in its definition. None for a class of the framework."""
    module: str = ""
    qualified_name: str = ""
    fields: tuple[Field, ...] = ()
    """Inherited ones too."""
    complete: bool = True
    """False if a base couldn't be followed, so that there may be more fields."""
    ancestors: tuple[Ancestor, ...] = ()
    """The project's own classes, in method resolution order. Of a state class, only state classes."""
    foreign_bases: tuple[str, ...] = ()
    unknown_bases: tuple[str, ...] = ()
    """Those whose fields aren't known: a dotted name, or else the code that gives the base."""
    version: Version | None = None
    """None where the framework has no versions."""
    framework: str = ""
    """The framework whose `State` class it extends, if any."""
    members: tuple[tuple[str, str | None], ...] = ()
    """An enum's members: each name, with the `repr` of its value if that is known."""
    extra: str = "ignore"
    """What a pydantic model does with keys that it doesn't declare."""
    thawed: bool = False
    """Whether its config sets `frozen=False`."""
    aliased: bool = False
    """Whether it is generic and an alias gives it its arguments, so that pydantic can find that by name."""
    attributes: frozenset[str] = frozenset()
    """Methods, properties and class variables, inherited ones too."""
    validators: frozenset[str] = frozenset()
    """The fields that a validator may rewrite before their type is checked. `*` stands for all."""
    attribute_owners: frozenset[tuple[str, str]] = frozenset()
    """Each of `attributes`, with the `key` of the class whose definition of it is in force."""

    def field(self, name: str) -> Field | None:
        """Returns the field of this name, if the class has one."""
        return next((field for field in self.fields if field.name == name), None)

    def extends(self, other: "Schema") -> bool:
        """Tells whether this is a strict subclass of another class."""
        return any(ancestor.key == other.key for ancestor in self.ancestors)
