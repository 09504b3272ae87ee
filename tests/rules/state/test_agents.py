"""The rules on prebuilt agents and their middleware."""

from tests.rules.state.spellings import assert_faulty, assert_sound, each, function, lint, program, rules

AGENT = """
from langchain.agents import AgentState, create_agent
from langchain.agents.middleware import AgentMiddleware, before_model
from langchain_core.language_models import FakeListChatModel
model = FakeListChatModel(responses=["Done"])
class Notes(AgentState):
    notes: Annotated[list, operator.add]
class Plain(AgentState):
    notes: list
class Latest(AgentState):
    notes: Annotated[list, latest]
""".replace("model = ", "def latest(old, new): return new\nmodel = ")
RUN = "assert agent.invoke({'messages': ['Hi'], 'notes': ['old']})['notes'] == ['old', 'new']"


def middleware(name, schema, body="return None"):
    hook = function("before_model(self, state, runtime)", body).replace("\n", "\n    ")
    return f"class {name}(AgentMiddleware):\n    state_schema = {schema}\n    {hook}"


NOTE = middleware("Note", "Notes", "return {'notes': ['new']}")


def agent(arguments, *parts):
    return program(AGENT, *parts, f"agent = create_agent(model, {arguments})", RUN)


@each("middleware=[Note(), Other()]", "middleware=[Note()], state_schema=Plain")
def test_a_later_schema_drops_the_reducer(spelling):
    assert_faulty(agent(spelling, NOTE, middleware("Other", "Plain")), "inactive-reducer")


@each("middleware=[Other(), Note()]", "middleware=[Note(), Other()], state_schema=Notes")
def test_the_last_schema_has_the_reducer(spelling):
    assert_sound(agent(spelling, NOTE, middleware("Other", "Plain")))


def test_a_later_schema_has_another_reducer():
    assert_faulty(
        agent("middleware=[Note(), Other()]", NOTE, middleware("Other", "Latest")), "reducer-mismatch"
    )


def test_a_hook_hands_the_list_back():
    echo = middleware("Note", "Notes", "return {'notes': [*state['notes'], 'new']}")
    assert_faulty(agent("middleware=[Note()]", echo), "duplicated-accumulator")


def test_a_decorated_hook():
    hook = "@before_model(state_schema=Notes)\ndef note(state, runtime): return {'KEY': ['new']}"
    assert_faulty(agent("middleware=[note]", hook.replace("KEY", "note")), "unknown-key")
    assert_sound(agent("middleware=[note]", hook.replace("KEY", "notes")))


def test_a_hook_may_use_the_keys_of_its_siblings():
    guest = middleware("Guest", "AgentState", "return {'notes': ['new'], 'jump_to': None}")
    assert_sound(agent("middleware=[Guest(), Other()]", guest, middleware("Other", "Notes")))
    assert lint(program(AGENT, guest, middleware("Other", "Notes"))) == []


def test_middleware_from_elsewhere_may_add_any_key():
    guest = middleware("Guest", "AgentState", "return {'todos': []}")
    assert lint(agent("middleware=[Guest(), Todos()]", "from elsewhere import Todos", guest)) == []


def test_a_react_agents_state():
    source = """
        import threading
        from langgraph.prebuilt import create_react_agent
        from langgraph.prebuilt.chat_agent_executor import AgentState
        class Desk(AgentState):
            lock: threading.Lock
            tries: int = 3
        agent = create_react_agent("model", [], state_schema=Desk, checkpointer=InMemorySaver())
        agent.invoke({"messages": [], "tris": 1})["tries"]
    """
    assert rules(program(source)) == ["unrestorable-field", "ignored-default", "unknown-key"]


def test_a_tool_that_hands_the_list_back():
    source = """
        from langchain.tools import ToolRuntime, tool
        @tool
        def note(text: str, runtime: ToolRuntime) -> Command:
            return Command(update={"notes": runtime.state["notes"] + [text]})
        agent = create_agent(model, [note], state_schema=Notes)
    """
    assert rules(program(AGENT, source)) == ["duplicated-accumulator"]
