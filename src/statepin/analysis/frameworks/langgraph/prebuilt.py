"""Lists the state classes and middleware that come with LangGraph, LangChain and deepagents."""

from typing import NamedTuple

from statepin.model.location import Location
from statepin.model.schema import MESSAGE_LIKE, Field, Reducer, ReducerKind, Schema, SchemaKind, Storage
from statepin.model.types import ANY, Type, TypeKind

INT = Type(TypeKind.NAMED, "int")
_NOWHERE = Location("", 0, 0, 0, 0, 0)
_REACT = "langgraph.prebuilt.chat_agent_executor"


def _state(module: str, name: str, *others: Field, kind: SchemaKind = SchemaKind.TYPED_DICT) -> Schema:
    messages = Type(TypeKind.NAMED, "list", (Type(TypeKind.NAMED, "langchain_core.messages.AnyMessage"),))
    reducer = Reducer("add_messages", "add_messages", ReducerKind.MESSAGES, _NOWHERE, takes=MESSAGE_LIKE)
    fields = (
        Field("messages", messages, None, name, reducer=reducer),
        *(each._replace(owner=name) for each in others),
    )
    return Schema(f"{module}.{name}", name, kind, None, module, name, fields)


def _key(name: str, storage: Storage = Storage.SAVED, reducer: ReducerKind | None = None) -> Field:
    in_force = Reducer(f"the reducer of {name}", "", reducer, _NOWHERE) if reducer else None
    return Field(name, ANY, None, "", required=False, reducer=in_force, storage=storage)


def _agent_state(package: str, name: str, *keys: Field | str) -> Schema:
    own = [_key(each) if isinstance(each, str) else each for each in keys]
    return _state(package, name, _key("jump_to", Storage.TRANSIENT), _RESPONSE, *own)


_STEPS = _key("remaining_steps", Storage.MANAGED)._replace(type=INT)
_RESPONSE = _key("structured_response")
AGENT_STATE = _agent_state("langchain.agents", "AgentState")
DEEP_AGENT_STATE = _agent_state("deepagents", "DeepAgentState")
REACT_STATE = _state(_REACT, "AgentState", _STEPS)
REACT_RESPONSE_STATE = _state(_REACT, "AgentStateWithStructuredResponse", _STEPS, _RESPONSE)
MESSAGES_STATE = _state("langgraph.graph", "MessagesState")
SWARM_STATE = _state("langgraph_swarm", "SwarmState", _key("active_agent"))


class BuiltIn(NamedTuple):
    """A middleware class from a library."""

    hooks: tuple[str, ...] = ()
    state: Schema = AGENT_STATE


def _langchain(hooks: str, state: str, *keys: Field | str) -> BuiltIn:
    return BuiltIn(tuple(hooks.split()), _agent_state("langchain.agents.middleware", state, *keys))


def _deep(hooks: str, state: str, *keys: Field | str) -> BuiltIn:
    return BuiltIn(tuple(hooks.split()), _agent_state("deepagents.middleware", state, *keys))


_ONLY_WRAPPING = """
    AgentMiddleware AutoModeMiddleware ContextEditingMiddleware FilesystemFileSearchMiddleware LLMToolEmulator
    LLMToolSelectorMiddleware ModelFallbackMiddleware ModelRefusalMiddleware ModelRetryMiddleware
    ProviderToolSearchMiddleware ToolErrorMiddleware ToolRetryMiddleware
"""
_LANGCHAIN = {
    **dict.fromkeys(_ONLY_WRAPPING.split(), BuiltIn()),
    "HumanInTheLoopMiddleware": _langchain("after_model", "_HumanInTheLoopState", "hitl_edited_tool_calls"),
    "ModelCallLimitMiddleware": _langchain(
        "before_model after_model", "ModelCallLimitState",
        "thread_model_call_count", _key("run_model_call_count", Storage.UNSAVED),
    ),
    "ModelRouterMiddleware": _langchain("before_agent", "_ModelRouterState", "model_route"),
    "PIIMiddleware": _langchain("before_model after_model", "_PIIState", "pii_input_fingerprints"),
    "ShellToolMiddleware": _langchain(
        "before_agent after_agent", "ShellToolState", _key("shell_session_resources", Storage.UNSAVED)
    ),
    "SummarizationMiddleware": BuiltIn(("before_model",)),
    "TodoListMiddleware": _langchain("after_model", "PlanningState", "todos"),
    "ToolCallLimitMiddleware": _langchain(
        "after_model", "ToolCallLimitState",
        "thread_tool_call_count", _key("run_tool_call_count", Storage.UNSAVED)
    ),
    "ToolSearchMiddleware": _langchain(
        "before_agent", "ToolSearchState", _key("tool_search_loaded", reducer=ReducerKind.OTHER)
    ),
}  # fmt: skip
_SUMMARISING = _deep("", "SummarizationState", "_summarization_event", "_summarization_session_id")
_DEEP_AGENTS = {
    "AsyncSubAgentMiddleware": _deep(
        "before_agent before_model after_model", "AsyncSubAgentState",
        _key("async_tasks", reducer=ReducerKind.MERGE)
    ),
    "FilesystemMiddleware": _deep(
        "", "FilesystemState", _key("files", reducer=ReducerKind.MERGE),
        _key("_blob_payloads", Storage.UNSAVED, ReducerKind.REPLACE),
    ),
    "MemoryMiddleware": _deep("before_agent", "MemoryState", "memory_contents"),
    "PatchToolCallsMiddleware": BuiltIn(("before_agent",)),
    "RubricMiddleware": _deep(
        "before_agent after_agent", "RubricState", "rubric", "_rubric_status", "_rubric_iterations",
        "_rubric_evaluations", "_current_grading_run_id", "_active_rubric", "_rubric_criteria",
    ),
    "SkillsMiddleware": _deep(
        "before_agent before_model", "SkillsState", _key("pinned_skills", reducer=ReducerKind.OTHER),
        "skills_metadata", "skills_load_errors", "_skill_tools_disclosed",
    ),
    **dict.fromkeys(["SubAgentMiddleware", "UnsupportedContentMiddleware"], BuiltIn()),
    **dict.fromkeys(
        ["SummarizationMiddleware", "SummarizationToolMiddleware", "create_summarization_middleware",
         "create_summarization_tool_middleware"],
        _SUMMARISING,
    ),
}  # fmt: skip
_MIDDLEWARE = {"langchain": _LANGCHAIN, "deepagents": _DEEP_AGENTS}

DEEP_AGENT_STACK = {
    "deepagents.FilesystemMiddleware": "",
    "deepagents.SummarizationMiddleware": "",
    "deepagents.PatchToolCallsMiddleware": "",
    "deepagents.SkillsMiddleware": "skills",
    "deepagents.MemoryMiddleware": "memory",
    "langchain.HumanInTheLoopMiddleware": "interrupt_on",
}
"""The middleware that `create_deep_agent` adds, each with any argument that it takes to do so."""
DEEP_AGENT_EXTRAS = _agent_state(
    "deepagents.middleware", "DeepAgentState", "todos", _key("async_tasks", reducer=ReducerKind.MERGE)
)
"""Keys that a deep agent has in some releases, or with some subagents."""

_STATES = {
    (schema.module.partition(".")[0], schema.name): schema
    for schema in (
        *(AGENT_STATE, DEEP_AGENT_STATE, REACT_STATE, REACT_RESPONSE_STATE, MESSAGES_STATE, SWARM_STATE),
        *(each.state for classes in _MIDDLEWARE.values() for each in classes.values()),
        _state(_REACT, "AgentStatePydantic", _STEPS, kind=SchemaKind.PYDANTIC),
        _state(
            _REACT, "AgentStateWithStructuredResponsePydantic", _STEPS, _RESPONSE, kind=SchemaKind.PYDANTIC
        ),
    )
}


def built_in_state(dotted: str) -> Schema | None:
    """Returns a library's state class, however it is imported."""
    return _STATES.get((dotted.partition(".")[0], dotted.rpartition(".")[2]))


def built_in_middleware(dotted: str) -> BuiltIn | None:
    """Returns a library's middleware class, however it is imported."""
    return _MIDDLEWARE.get(dotted.partition(".")[0], {}).get(dotted.rpartition(".")[2])
