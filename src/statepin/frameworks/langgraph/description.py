"""What rules may ask about LangGraph."""

from statepin.frameworks.langgraph.resume import RESUME
from statepin.frameworks.langgraph.saving import SAVING
from statepin.frameworks.langgraph.updating import UPDATING
from statepin.model.framework import Framework
from statepin.model.saving import Serializer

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
