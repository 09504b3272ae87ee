"""What OpenArmature does when it applies an update, saves a value and resumes a thread."""

from statepin.model.framework import Framework
from statepin.model.resume import Encoding, LostNode, Resume
from statepin.model.saving import Loss, Outcome, Saving, Serializer, Shape
from statepin.model.updating import Updating

UPDATING = Updating(
    rejects_unknown_keys=True,
    rejects_parallel_writes=False,
    reducers_start_from_default=True,
    reducers_may_run_twice=False,
    frozen=True,
    keeps_changes_in_place=True,
    rebuilds_by_alias=True,
    append_reducer="append",
)

# The state is always a pydantic model, so what holds a value never matters.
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

RESUME = Resume(encoding=Encoding.PLAIN, lost_node=LostNode.RUNS_AGAIN, migrates_subgraphs=True)

FRAMEWORK = Framework(
    name="openarmature",
    title="OpenArmature",
    builder="GraphBuilder",
    versioned=True,
    resumes_with_extra_fields=False,
    default_serializer=Serializer.PICKLE,
    resume=RESUME,
    saving=SAVING,
    updating=UPDATING,
)
