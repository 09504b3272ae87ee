"""Describes how OpenArmature applies an update, saves a value and resumes a thread."""

from statepin.analysis.frameworks.langchain import LANGCHAIN
from statepin.model.framework import Framework
from statepin.model.resume import Encoding, LostNode, Resume
from statepin.model.saving import Loss, LossKind, Saving, Serializer, Shape
from statepin.model.updating import Updating

# The state is always a pydantic model, so what holds a value never matters.
# The engine dumps and validates the state after each node, whatever the store.
_BY_THE_ENGINE = (
    Loss(Shape.ALIASED_MODEL, LossKind.CHANGED, "without that field's value"),
    Loss(Shape.MESSAGE_BASE, LossKind.CHANGED, "as a bare BaseMessage, with no tool calls"),
    Loss(Shape.CHAT_MODEL, LossKind.REFUSED),
    Loss(Shape.PARTIAL_DATACLASS, LossKind.REFUSED),
    Loss(Shape.COLLECTION_SUBCLASS, LossKind.REFUSED),
)

_JSON = (
    *_BY_THE_ENGINE,
    Loss(Shape.OBJECT, LossKind.REFUSED),
    Loss(Shape.RESOURCE, LossKind.REFUSED),
    Loss(Shape.CALLABLE, LossKind.REFUSED),
    Loss(Shape.EXCEPTION, LossKind.REFUSED),
    Loss(Shape.ARRAY, LossKind.REFUSED),
    Loss(Shape.BYTES, LossKind.REFUSED, "unless it is valid UTF-8"),
    Loss(Shape.ITERATOR, LossKind.CHANGED, "empty"),
    Loss(Shape.SECRET, LossKind.CHANGED, "as asterisks"),
    Loss(Shape.TUPLE_ENUM, LossKind.UNLOADABLE),
    Loss(Shape.TUPLE_KEYS, LossKind.UNLOADABLE),
    Loss(Shape.SCALAR_SUBCLASS, LossKind.UNLOADABLE),
)

_PICKLE = (
    *_BY_THE_ENGINE,
    Loss(Shape.RESOURCE, LossKind.REFUSED),
    Loss(Shape.ITERATOR, LossKind.REFUSED),
    Loss(Shape.LOCAL_CLASS, LossKind.REFUSED),
    Loss(Shape.PARAMETRISED_MODEL, LossKind.REFUSED),
)

SAVING = Saving(((Serializer.JSON, _JSON), (Serializer.PICKLE, _PICKLE)))

FRAMEWORK = Framework(
    name="openarmature",
    title="OpenArmature",
    builder="GraphBuilder",
    versioned=True,
    resumes_with_extra_fields=False,
    chat=LANGCHAIN,
    default_serializer=Serializer.PICKLE,
    resume=Resume(encoding=Encoding.PLAIN, lost_node=LostNode.RUNS_AGAIN, migrates_subgraphs=True),
    saving=SAVING,
    updating=Updating(
        rejects_unknown_keys=True,
        rejects_parallel_writes=False,
        reducers_start_from_default=True,
        reducers_may_run_twice=False,
        frozen=True,
        keeps_changes_in_place=True,
        rebuilds_by_alias=True,
        append_reducer="append",
        dumps_after_each_node=True,
    ),
)
