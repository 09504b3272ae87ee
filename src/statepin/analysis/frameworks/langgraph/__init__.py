"""LangGraph, with the agents that LangChain builds on it."""

PACKAGES = ("langgraph", "langchain", "langchain_core")
DISTRIBUTIONS = ("langgraph", "langchain")
KEYWORDS = {
    "StateGraph": ("StateGraph", "CompiledStateGraph"),
    "create_agent": ("create_agent",),
    "create_react_agent": ("create_react_agent",),
}
CLASS_ATTRIBUTES = ("state_schema",)
MANIFESTS = ("langgraph.json",)
BUILDING = (
    "add_node", "add_edge", "add_conditional_edges", "add_sequence", "set_entry_point",
    "set_conditional_entry_point", "set_finish_point", "set_node_defaults",
)  # fmt: skip
RUNNING = ("invoke", "ainvoke", "stream", "astream", "astream_events", "astream_log", "batch", "abatch")
EDITING = ("update_state", "aupdate_state")
GRAPH_METHODS = (*BUILDING, *RUNNING, *EDITING, "compile", "checkpointer=")
