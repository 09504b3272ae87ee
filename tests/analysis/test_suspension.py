"""The linter follows statepin_runtime's `invoke_for_outcome` and `resume`, as it does `invoke`."""

from statepin_runtime.checkpoint import SuspensionResumePayloadInvalid
from tests.rules.state.spellings import assert_faulty, assert_sound, each, program, rules

APPROVAL = """
from statepin_runtime import END, GraphBuilder, InMemoryCheckpointer, SignalDescriptor, State, suspend

class Order(State):
    schema_version = "v1"
    approved: bool = False

class Rush(Order):
    schema_version = "v2"

class Signing(State):
    signer: str = ""

class Answer(BaseModel):
    approved: bool

async def ask(state):
    await suspend(SignalDescriptor("approval"))

def asking(cls):
    return GraphBuilder(cls).add_node("ask", ask).add_edge("ask", END).set_entry("ask")

graph = asking(Order).with_checkpointer(InMemoryCheckpointer()).compile()
"""


def answering(call, graph=""):
    return program(
        APPROVAL,
        graph,
        f"""
        async def main():
            await graph.invoke_for_outcome(Order(), invocation_id="run")
            await {call}
        asyncio.run(main())
        """,
    )


@each(
    "graph.resume('run', {'KEY': True})",
    "graph.resume('run', signal_payload=dict(KEY=True), signal_id='approval')",
    "graph.invoke(Order(), resume_invocation='run', signal_payload={'KEY': True})",
)
def test_a_payloads_keys_are_the_states(spelling):
    assert_faulty(
        answering(spelling.replace("KEY", "aproved")), "unknown-key", SuspensionResumePayloadInvalid
    )
    assert_sound(answering(spelling.replace("KEY", "approved")))


def test_a_payload_may_be_a_model_of_any_class():
    source = answering("graph.resume('run', Answer(approved=True))")
    assert_sound(source)
    assert rules(source, ["subclass-instance"]) == []


def test_a_payload_may_name_a_subgraphs_field():
    graph = """
    builder = GraphBuilder(Order).add_subgraph_node("sign", asking(Signing).compile()).add_edge("sign", END)
    graph = builder.set_entry("sign").with_checkpointer(InMemoryCheckpointer()).compile()
    """
    assert_sound(answering("graph.resume('run', {'signer': 'legal'})", graph))


@each(
    "graph.invoke_for_outcome(Rush())",
    "graph.invoke_for_outcome(initial_state=Rush())",
    "graph.invoke((await rush.resume('run')).state)",
    "graph.invoke((await rush.invoke_for_outcome(Rush())).state)",
)
def test_a_subclass_instance_is_found(spelling):
    source = answering(spelling, "rush = asking(Rush).with_checkpointer(InMemoryCheckpointer()).compile()")
    assert rules(source, ["subclass-instance"]) == ["subclass-instance"]
