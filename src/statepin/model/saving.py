"""Describes what a framework's serializers do to each shape of value."""

from enum import StrEnum
from typing import NamedTuple


class Serializer(StrEnum):
    """The format in which a checkpointer stores values."""

    MSGPACK = "msgpack"
    MSGPACK_OR_PICKLE = "msgpack-or-pickle"
    """What msgpack refuses is pickled."""
    JSON = "json"
    PICKLE = "pickle"
    MEMORY = "memory"
    """Live objects, which end with the process."""
    CUSTOM = "custom"


class Shape(StrEnum):
    """A kind of type that some serializer has trouble with. The value describes it to a reader."""

    OBJECT = "an object with no saved form"
    RESOURCE = "a live resource"
    CALLABLE = "a function or a class"
    ITERATOR = "an iterator"
    CHAT_MODEL = "a chat model"
    EXCEPTION = "an exception"
    NESTED_CLASS = "a class defined inside a class"
    LOCAL_CLASS = "a class defined inside a function"
    PARAMETRISED_MODEL = "a parametrised model"
    ROOT_MODEL = "a root model"
    ALIASED_MODEL = "a model with a field that only its alias can set"
    PARTIAL_DATACLASS = "a dataclass with an init=False field"
    TUPLE_ENUM = "an enum whose values are tuples"
    SET_OF_TUPLES = "a set of tuples"
    TUPLE_KEYS = "a mapping with tuples as keys"
    RICH_KEYS = "a mapping with dates or UUIDs as keys"
    STANDARD_DICT = "a special kind of dict"
    COLLECTION_SUBCLASS = "a subclass of dict or list"
    SCALAR_SUBCLASS = "a subclass of str or a number"
    TEXTUAL_VALUE = "a value that only pydantic can write out"
    MESSAGE_BASE = "the base class of messages"
    BYTES = "binary data"
    ARRAY = "an array"
    SECRET = "a secret"
    UNLISTED_CLASS = "a class that the serializer's allow-list lacks"


class Holder(StrEnum):
    """What a value is loaded into, which decides whether anything mends it on the way."""

    BARE = "bare"
    """Nothing validates it: a TypedDict or dataclass state."""
    STATE = "state"
    """A pydantic state."""
    MODEL = "model"
    """A pydantic model inside the state."""


class LossKind(StrEnum):
    """What goes wrong with a value that is saved, worst first."""

    REFUSED = "refused"
    """The save raises."""
    UNLOADABLE = "unloadable"
    """The save works, and the resume raises."""
    CHANGED = "changed"


class Loss(NamedTuple):
    """What one serializer does to one shape of value."""

    shape: Shape
    kind: LossKind
    detail: str = ""
    """For a change, how the value comes back: "as a dict". Otherwise, any condition on the failure."""
    holders: tuple[Holder, ...] = tuple(Holder)


class Saving(NamedTuple):
    """The losses that each of a framework's serializers is known to cause."""

    losses: tuple[tuple[Serializer, tuple[Loss, ...]], ...] = ()
    refuses_changes: bool = False
    """Whether a save fails for any value that wouldn't come back equal."""

    def loss(self, serializer: Serializer, shape: Shape, holder: Holder) -> Loss | None:
        """Returns what a save does to such a value, or None if it isn't known to be harmed."""
        rows = dict(self.losses).get(serializer, ())
        return next((row for row in rows if row.shape is shape and holder in row.holders), None)
