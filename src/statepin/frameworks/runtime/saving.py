"""What statepin_runtime's durable store refuses to save."""

from statepin.model.saving import Loss, Outcome, Saving, Serializer, Shape

_REFUSED = (Shape.OBJECT, Shape.RESOURCE, Shape.CALLABLE)

SAVING = Saving(((Serializer.JSON, tuple(Loss(shape, Outcome.REFUSED) for shape in _REFUSED)),))
