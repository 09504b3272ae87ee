"""What LangGraph does when it applies an update, saves a value and resumes a thread."""

from statepin.model.framework import Framework
from statepin.model.resume import Encoding, LostNode, Resume
from statepin.model.saving import Holder, Loss, Outcome, Saving, Serializer, Shape
from statepin.model.updating import Updating

UPDATING = Updating(
    rejects_unknown_keys=False,
    rejects_parallel_writes=True,
    reducers_start_from_default=False,
    reducers_may_run_twice=True,
    frozen=False,
    keeps_changes_in_place=False,
    rebuilds_by_alias=True,
    append_reducer="operator.add",
)

# The default serializer records a class by module and bare name, and dumps a pydantic model to plain values.
# A pydantic state, or a model around the value, mends some of the damage when it validates what was loaded.
_BARE, _STATE, _MODEL = (Holder.BARE,), (Holder.STATE,), (Holder.MODEL,)

_MSGPACK = (
    Loss(Shape.OBJECT, Outcome.REFUSED),
    Loss(Shape.RESOURCE, Outcome.REFUSED),
    Loss(Shape.CALLABLE, Outcome.REFUSED),
    Loss(Shape.ITERATOR, Outcome.REFUSED),
    Loss(Shape.TEXTUAL_VALUE, Outcome.REFUSED),
    Loss(Shape.CHAT_MODEL, Outcome.CHANGED, "without its callbacks and rate limiter", _BARE + _STATE),
    Loss(Shape.CHAT_MODEL, Outcome.CHANGED, "as a dict", _MODEL),
    Loss(Shape.EXCEPTION, Outcome.CHANGED, "as a string", _BARE + _MODEL),
    Loss(Shape.EXCEPTION, Outcome.UNLOADABLE, holders=_STATE),
    Loss(Shape.NESTED_CLASS, Outcome.CHANGED, "as plain data", _BARE),
    Loss(Shape.LOCAL_CLASS, Outcome.CHANGED, "as plain data", _BARE),
    Loss(Shape.PARAMETRISED_MODEL, Outcome.CHANGED, "as a dict", _BARE),
    Loss(Shape.ROOT_MODEL, Outcome.CHANGED, "as plain data", _BARE),
    Loss(Shape.ALIASED_MODEL, Outcome.CHANGED, "without that field's value"),
    Loss(Shape.PARTIAL_DATACLASS, Outcome.CHANGED, "as a dict", _BARE),
    Loss(Shape.PARTIAL_DATACLASS, Outcome.CHANGED, "without that field's value", _STATE + _MODEL),
    Loss(Shape.TUPLE_ENUM, Outcome.CHANGED, "as a list", _BARE + _MODEL),
    Loss(Shape.TUPLE_ENUM, Outcome.UNLOADABLE, holders=_STATE),
    Loss(Shape.SET_OF_TUPLES, Outcome.CHANGED, "as a list of lists", _BARE),
    Loss(Shape.RICH_KEYS, Outcome.CHANGED, "with strings as keys", _BARE),
    Loss(Shape.STANDARD_DICT, Outcome.CHANGED, "as a plain dict", _BARE),
    Loss(Shape.COLLECTION_SUBCLASS, Outcome.CHANGED, "as its base class", _BARE + _MODEL),
    Loss(Shape.COLLECTION_SUBCLASS, Outcome.UNLOADABLE, holders=_STATE),
    Loss(Shape.SCALAR_SUBCLASS, Outcome.CHANGED, "as its base class", _BARE + _MODEL),
    Loss(Shape.SCALAR_SUBCLASS, Outcome.UNLOADABLE, holders=_STATE),
    Loss(Shape.MESSAGE_BASE, Outcome.CHANGED, "as a bare BaseMessage, with no tool calls", _MODEL),
)

SAVING = Saving(((Serializer.MSGPACK, _MSGPACK),))

RESUME = Resume(
    encoding=Encoding.TAGGED,
    lost_node=LostNode.ENDS,
    stores_fields_apart=True,
    reducers_start_empty=True,
    stale_names_stick=True,
    entry_hooks=(".before_agent",),
    value_classes=frozenset(
        {"AIMessage", "AnyMessage", "BaseMessage", "Document", "HumanMessage", "SystemMessage", "ToolMessage"}
    ),
)

FRAMEWORK = Framework(
    name="langgraph",
    title="LangGraph",
    builder="StateGraph",
    versioned=False,
    resumes_with_extra_fields=True,
    default_serializer=Serializer.MSGPACK,
    resume=RESUME,
    saving=SAVING,
    updating=UPDATING,
)
