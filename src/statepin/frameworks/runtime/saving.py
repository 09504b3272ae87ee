"""What statepin_runtime's durable store refuses to save."""

from statepin.model.saving import Loss, Outcome, Saving, Serializer, Shape

# A value that wouldn't come back equal is refused, so nothing is lost unnoticed.
_REFUSED = (
    Shape.OBJECT,
    Shape.RESOURCE,
    Shape.CALLABLE,
    Shape.ITERATOR,
    Shape.CHAT_MODEL,
    Shape.EXCEPTION,
    Shape.PARTIAL_DATACLASS,
    Shape.TUPLE_ENUM,
    Shape.TUPLE_KEYS,
    Shape.COLLECTION_SUBCLASS,
    Shape.SCALAR_SUBCLASS,
    Shape.MESSAGE_BASE,
    Shape.ARRAY,
    Shape.SECRET,
)

SAVING = Saving(((Serializer.JSON, tuple(Loss(shape, Outcome.REFUSED) for shape in _REFUSED)),))
