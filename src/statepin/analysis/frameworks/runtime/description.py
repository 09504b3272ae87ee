"""Describes how statepin_runtime applies an update, saves a value and resumes a thread."""

from statepin.analysis.frameworks.langchain import LANGCHAIN
from statepin.analysis.frameworks.openarmature import description as openarmature
from statepin.analysis.frameworks.runtime import PAUSING
from statepin.model.framework import Framework
from statepin.model.pausing import Pausing
from statepin.model.resume import Encoding, LostNode, Resume
from statepin.model.saving import Loss, LossKind, Saving, Serializer, Shape

# A value that wouldn't come back equal is refused, so nothing is lost unnoticed.
_REFUSED = (
    Shape.OBJECT, Shape.RESOURCE, Shape.CALLABLE, Shape.ITERATOR, Shape.CHAT_MODEL, Shape.EXCEPTION,
    Shape.PARTIAL_DATACLASS, Shape.TUPLE_ENUM, Shape.TUPLE_KEYS, Shape.COLLECTION_SUBCLASS,
    Shape.SCALAR_SUBCLASS, Shape.MESSAGE_BASE, Shape.ARRAY, Shape.SECRET,
)  # fmt: skip

SAVING = Saving(
    ((Serializer.JSON, tuple(Loss(shape, LossKind.REFUSED) for shape in _REFUSED)),), refuses_changes=True
)

FRAMEWORK = Framework(
    name="statepin_runtime",
    title="statepin_runtime",
    builder="GraphBuilder",
    versioned=True,
    resumes_with_extra_fields=True,
    chat=LANGCHAIN,
    default_serializer=Serializer.JSON,
    resume=Resume(encoding=Encoding.PLAIN, lost_node=LostNode.FAILS),
    saving=SAVING,
    pausing=Pausing(PAUSING, completion_keyword="mark_node_completed"),
    updating=openarmature.FRAMEWORK.updating._replace(rebuilds_by_alias=False, dumps_after_each_node=False),
)
