"""Describes LangChain's classes, which a graph of any framework may keep in its state."""

from statepin.model.chat import ChatLibrary
from statepin.model.saving import Shape

LANGCHAIN = ChatLibrary(
    prefix="langchain",
    shapes=(
        (Shape.OBJECT, ("VectorStore", "InMemoryVectorStore", "FAISS", "Chroma")),
        (Shape.CALLABLE, ("RunnableLambda", "StructuredTool", "Tool")),
        (Shape.CHAT_MODEL, ("BaseChatModel", "ChatOpenAI", "AzureChatOpenAI", "ChatAnthropic", "ChatOllama")),
        (Shape.MESSAGE_BASE, ("BaseMessage",)),
    ),
    documents=("Document",),
    loader_suffix="Loader",
    message_suffix="Message",
    any_message="AnyMessage",
    removal="RemoveMessage",
    removal_markers=("RemoveMessage", "REMOVE_ALL_MESSAGES", "remove"),
    message_reducer="add_messages",
    conversation_key="messages",
    reply="langchain_core.messages.AIMessage",
    model_call=(
        r"langchain[\w.]*\.((Azure)?Chat(?!Prompt|Message)\w+|init_chat_model)\(\)"
        r"(\.bind_tools\(\))?\.a?invoke"
    ),
    trimmers=("trim_messages", "filter_messages"),
)
