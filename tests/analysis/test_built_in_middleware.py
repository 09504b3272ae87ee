"""The table of LangChain's middleware, against the classes themselves."""

import pytest
from langchain.agents import middleware

from statepin.analysis.frameworks.langgraph.middleware import HOOKS
from statepin.analysis.frameworks.langgraph.prebuilt import built_in_middleware

EXPORTED = [getattr(middleware, name) for name in middleware.__all__]
CLASSES = [
    each for each in EXPORTED if isinstance(each, type) and issubclass(each, middleware.AgentMiddleware)
]


@pytest.mark.parametrize("cls", CLASSES, ids=lambda cls: cls.__name__)
def test_keys_and_hooks(cls):
    known = built_in_middleware(f"langchain.agents.middleware.{cls.__name__}")
    own = {hook for hook in HOOKS if getattr(cls, hook) is not getattr(middleware.AgentMiddleware, hook)}
    assert set(known.hooks) == own
    assert {field.name for field in known.state.fields} == set(cls.state_schema.__annotations__)
