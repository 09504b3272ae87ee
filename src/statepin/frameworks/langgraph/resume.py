"""How LangGraph resumes a thread that older code saved."""

from statepin.model.resume import Encoding, LostNode, Resume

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
