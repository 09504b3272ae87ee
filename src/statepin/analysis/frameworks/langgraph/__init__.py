"""LangGraph, with the agents that LangChain and others build on it."""

PACKAGES = (
    "langgraph",
    "langchain",
    "langchain_core",
    "deepagents",
    "langgraph_supervisor",
    "langgraph_swarm",
)
DISTRIBUTIONS = ("langgraph", "langchain", "deepagents")
RELEASED_AS = ("langgraph", "langgraph-checkpoint")
AGENT_MAKERS = ("create_agent", "create_react_agent", "create_deep_agent")
TEAM_MAKERS = ("create_supervisor", "create_swarm")
KEYWORDS = {
    "StateGraph": ("StateGraph", "CompiledStateGraph"),
    **{name: (name,) for name in (*AGENT_MAKERS, *TEAM_MAKERS, "entrypoint")},
}
CLASS_ATTRIBUTES = ("state_schema",)
PAUSING = ("langgraph.types.interrupt",)
MANIFESTS = ("langgraph.json",)
BUILDING = (
    "add_node", "add_edge", "add_conditional_edges", "add_sequence", "set_entry_point",
    "set_conditional_entry_point", "set_finish_point", "set_node_defaults",
)  # fmt: skip
_RUNNING = ("invoke", "stream", "stream_events", "batch", "batch_as_completed", "transform")
RUNNING = (*_RUNNING, *(f"a{name}" for name in _RUNNING), "astream_log")
EDITING = ("update_state", "aupdate_state", "bulk_update_state", "abulk_update_state")
LOOKING = ("get_state", "aget_state")
# `transform` is a common name, so it counts only where the graph is in sight anyway.
_SOUGHT = tuple(name for name in RUNNING if name != "transform")
GRAPH_METHODS = (*BUILDING, *_SOUGHT, *EDITING, *LOOKING, "compile", "checkpointer=", "serde=")
