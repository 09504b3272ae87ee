"""What OpenArmature's stores lose. Its state is always a pydantic model, so the holder never matters."""

from statepin.model.saving import Loss, Outcome, Saving, Serializer, Shape

# The engine dumps and validates the state after each node, whatever the store.
_BY_THE_ENGINE = (
    Loss(Shape.ALIASED_MODEL, Outcome.CHANGED, "without that field's value"),
    Loss(Shape.MESSAGE_BASE, Outcome.CHANGED, "as a bare BaseMessage, with no tool calls"),
    Loss(Shape.CHAT_MODEL, Outcome.REFUSED),
    Loss(Shape.PARTIAL_DATACLASS, Outcome.REFUSED),
    Loss(Shape.COLLECTION_SUBCLASS, Outcome.REFUSED),
)

_JSON = (
    *_BY_THE_ENGINE,
    Loss(Shape.OBJECT, Outcome.REFUSED),
    Loss(Shape.RESOURCE, Outcome.REFUSED),
    Loss(Shape.CALLABLE, Outcome.REFUSED),
    Loss(Shape.EXCEPTION, Outcome.REFUSED),
    Loss(Shape.ARRAY, Outcome.REFUSED),
    Loss(Shape.BYTES, Outcome.REFUSED, "unless it is valid UTF-8"),
    Loss(Shape.ITERATOR, Outcome.CHANGED, "empty"),
    Loss(Shape.SECRET, Outcome.CHANGED, "as asterisks"),
    Loss(Shape.TUPLE_ENUM, Outcome.UNLOADABLE),
    Loss(Shape.TUPLE_KEYS, Outcome.UNLOADABLE),
    Loss(Shape.SCALAR_SUBCLASS, Outcome.UNLOADABLE),
)

_PICKLE = (
    *_BY_THE_ENGINE,
    Loss(Shape.RESOURCE, Outcome.REFUSED),
    Loss(Shape.ITERATOR, Outcome.REFUSED),
    Loss(Shape.LOCAL_CLASS, Outcome.REFUSED),
    Loss(Shape.PARAMETRISED_MODEL, Outcome.REFUSED),
)

SAVING = Saving(((Serializer.JSON, _JSON), (Serializer.PICKLE, _PICKLE)))
