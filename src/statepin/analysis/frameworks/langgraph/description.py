"""Describes how LangGraph applies an update, saves a value and resumes a thread."""

from statepin.analysis.frameworks.langchain import LANGCHAIN
from statepin.analysis.frameworks.langgraph import PAUSING
from statepin.model.framework import Framework
from statepin.model.pausing import Pausing
from statepin.model.resume import Encoding, LostNode, Resume
from statepin.model.routing import Routing
from statepin.model.saving import Holder, Loss, LossKind, Saving, Serializer, Shape
from statepin.model.updating import Updating

# The default serializer records a class by module and bare name, and dumps a pydantic model to plain values.
# A pydantic state, or a model around the value, mends some of the damage when it validates what was loaded.
_BARE, _STATE, _MODEL = (Holder.BARE,), (Holder.STATE,), (Holder.MODEL,)

_MSGPACK = (
    Loss(Shape.OBJECT, LossKind.REFUSED),
    Loss(Shape.RESOURCE, LossKind.REFUSED),
    Loss(Shape.CALLABLE, LossKind.REFUSED),
    Loss(Shape.ITERATOR, LossKind.REFUSED),
    Loss(Shape.TEXTUAL_VALUE, LossKind.REFUSED),
    Loss(Shape.CHAT_MODEL, LossKind.CHANGED, "without its callbacks and rate limiter", _BARE + _STATE),
    Loss(Shape.CHAT_MODEL, LossKind.CHANGED, "as a dict", _MODEL),
    Loss(Shape.EXCEPTION, LossKind.CHANGED, "as a string", _BARE + _MODEL),
    Loss(Shape.EXCEPTION, LossKind.UNLOADABLE, holders=_STATE),
    Loss(Shape.NESTED_CLASS, LossKind.CHANGED, "as plain data", _BARE),
    Loss(Shape.LOCAL_CLASS, LossKind.CHANGED, "as plain data", _BARE),
    Loss(Shape.PARAMETRISED_MODEL, LossKind.CHANGED, "as a dict", _BARE),
    Loss(Shape.ROOT_MODEL, LossKind.CHANGED, "as plain data", _BARE),
    Loss(Shape.ALIASED_MODEL, LossKind.CHANGED, "without that field's value"),
    Loss(Shape.PARTIAL_DATACLASS, LossKind.CHANGED, "as a dict", _BARE),
    Loss(Shape.PARTIAL_DATACLASS, LossKind.CHANGED, "without that field's value", _STATE + _MODEL),
    Loss(Shape.TUPLE_ENUM, LossKind.CHANGED, "as a list", _BARE + _MODEL),
    Loss(Shape.TUPLE_ENUM, LossKind.UNLOADABLE, holders=_STATE),
    Loss(Shape.SET_OF_TUPLES, LossKind.CHANGED, "as a list of lists", _BARE),
    Loss(Shape.RICH_KEYS, LossKind.CHANGED, "with strings as keys", _BARE),
    Loss(Shape.STANDARD_DICT, LossKind.CHANGED, "as a plain dict", _BARE),
    Loss(Shape.COLLECTION_SUBCLASS, LossKind.CHANGED, "as its base class", _BARE + _MODEL),
    Loss(Shape.COLLECTION_SUBCLASS, LossKind.UNLOADABLE, holders=_STATE),
    Loss(Shape.SCALAR_SUBCLASS, LossKind.CHANGED, "as its base class", _BARE + _MODEL),
    Loss(Shape.SCALAR_SUBCLASS, LossKind.UNLOADABLE, holders=_STATE),
    Loss(Shape.UNLISTED_CLASS, LossKind.CHANGED, "as plain data", _BARE),
    Loss(Shape.MESSAGE_BASE, LossKind.CHANGED, "as a bare BaseMessage, with no tool calls", _MODEL),
)

_MESSAGE_KINDS = ("AI", "Any", "Base", "Human", "System", "Tool")

_UNPICKLABLE = (Shape.RESOURCE, Shape.ITERATOR)
_OR_PICKLE = tuple(
    each for each in _MSGPACK if each.kind is not LossKind.REFUSED or each.shape in _UNPICKLABLE
)

SAVING = Saving(((Serializer.MSGPACK, _MSGPACK), (Serializer.MSGPACK_OR_PICKLE, _OR_PICKLE)))

FRAMEWORK = Framework(
    name="langgraph",
    title="LangGraph",
    builder="StateGraph",
    versioned=False,
    resumes_with_extra_fields=True,
    chat=LANGCHAIN,
    default_serializer=Serializer.MSGPACK,
    resume=Resume(
        encoding=Encoding.TAGGED,
        lost_node=LostNode.ENDS,
        stores_fields_apart=True,
        is_migrated_in_store=True,
        reducers_start_empty=True,
        stale_names_stick=True,
        entry_hooks=(".before_agent",),
        wrapper_hooks=(".wrap_model_call", ".wrap_tool_call", ".dynamic_prompt"),
        value_classes=frozenset({"Document", *(f"{kind}Message" for kind in _MESSAGE_KINDS)}),
    ),
    saving=SAVING,
    pausing=Pausing(
        functions=PAUSING,
        caught_by=("GraphInterrupt", "GraphBubbleUp", "Exception", "BaseException"),
        signal_class=("langgraph.errors", "GraphBubbleUp"),
        task_decorator="@task",
        thread_key="thread_id",
        saver_argument="`checkpointer=`",
    ),
    routing=Routing(
        ignores_unknown_nodes=True,
        refuses_unreachable_nodes=False,
        parent_argument="graph=Command.PARENT",
        command_class=("langgraph.types", "Command"),
    ),
    updating=Updating(
        lenient_results=True,
        rejects_unknown_keys=False,
        rejects_parallel_writes=True,
        reducers_start_from_default=False,
        reducers_may_run_twice=True,
        frozen=False,
        keeps_changes_in_place=False,
        rebuilds_by_alias=True,
        append_reducer="operator.add",
        overwrite_class="Overwrite",
        overwrite_key="__overwrite__",
    ),
)
