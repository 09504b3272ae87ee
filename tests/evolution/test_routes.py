"""Whether an old thread can reach the read of a new field, and what it holds for a join or a subgraph."""

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from statepin.analysis.project import build_model
from statepin.evolution.diff.needs import unmet_needs
from statepin.source.files.tree import MemoryTree
from tests.evolution.support import armature, data, findings, langgraph, model, rules, typed

THREAD = {"configurable": {"thread_id": "1"}}
STOP = "raise InterruptedError"
STEPS = """\
from langgraph.types import Command, Send
class Job(TypedDict):
    item: str
def write(state):
    return {"fee": 1}
def read(state):
    return {"x": state["fee"]}
def handle(job: Job):
    return {"x": len(job["item"])}
"""
SIDE_BY_SIDE = """\
builder.add_node(write).add_node(idle).add_node(read).add_edge("work", "write").add_edge("work", "idle")
"""
ROUTER = 'builder.add_node(read).add_conditional_edges("work", lambda s: "read" if {} else "__end__")'
WIRINGS = {
    "a router that tests for it": ROUTER.format('s.get("fee")'),
    "a router that tests for another new field": ROUTER.format('s.get("billed")'),
    "a router that doesn't": ROUTER.format('s["x"]'),
    "Send": 'builder.add_node(handle).add_conditional_edges("work", lambda _: Send("handle", {"item": ""}))',
    "a join with its writer": SIDE_BY_SIDE + 'builder.add_edge(["write", "idle"], "read")',
    "a step after its writer's": SIDE_BY_SIDE + 'builder.add_edge("idle", "read")',
    "the step of its writer": SIDE_BY_SIDE + 'builder.add_edge("work", "read")',
    "a new subgraph": 'inner = StateGraph(St).add_node(read).add_edge("__start__", "read").compile()\n'
    'builder.add_node("inner", inner).add_edge("work", "inner")',
}
AGENT = """
from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware, AgentState
class Usage(AgentState):
    {field}
class Quota(AgentMiddleware):
    state_schema = Usage
    def before_model(self, state, runtime):
        print({read})
def build(model, saver):
    return create_agent(model, [], middleware=[{middleware}], checkpointer=saver)
"""


def resume(old, new):
    """The state at the end of a thread that the old program left at its error."""
    saver, before, after = InMemorySaver(), {}, {}
    exec(old, before)
    exec(new, after)
    with pytest.raises(InterruptedError):
        before["build"](saver).invoke({"x": 1}, THREAD)
    return after["build"](saver).invoke(None, THREAD)


@pytest.mark.parametrize("name", WIRINGS)
def test_a_read_counts_only_if_an_old_thread_gets_there_without_the_field(name):
    old = langgraph("x: int", body=STOP)
    new = langgraph("x: int", "fee: int", "billed: bool", before=STEPS, wiring=WIRINGS[name])
    try:
        resume(old, new)
    except KeyError:
        assert rules(old, new) == ["unsafe-field-added"]
    else:
        assert rules(old, new) == []


@pytest.mark.parametrize("was", ["Quota()", ""])
@pytest.mark.parametrize(
    ("read", "found"), [('state["cap"]', ["unsafe-field-added"]), ('state.get("cap")', [])]
)
def test_middleware_reads_a_field_of_its_own_schema(was, read, found):
    old = AGENT.format(field="pass", read="", middleware=was)
    assert rules(old, AGENT.format(field="cap: int", read=read, middleware="Quota()")) == found


@pytest.mark.parametrize("sources", [["a", "b"], ["b", "a"], ["a", "b", "first"], "a"], ids=str)
def test_a_join_is_stored_under_its_list_of_nodes(sources):
    def source(sources, body):
        wiring = 'builder.add_node("a", idle).add_node("b", idle).add_node("end", last)\n'
        wiring += f'builder.add_edge("first", "a").add_edge("first", "b").add_edge({sources!r}, "end")'
        text = langgraph("x: int", nodes=("first",), body=body, wiring=wiring)
        return text.replace('"first", last', '"first", idle')

    old, new = source(["a", "b"], STOP), source(sources, 'return {"x": 2}')
    assert rules(old, new) == ([] if resume(old, new)["x"] == 2 else ["node-changed"])


def test_a_renamed_source_of_a_join_is_one_finding():
    old = langgraph("x: int", nodes=("a", "b", "work"), wiring='builder.add_edge(["a", "b"], "work")')
    assert rules(old, old.replace('"a"', '"alpha"')) == ["node-changed"]


@pytest.mark.parametrize(("package", "found"), [("statepin_runtime", ["node-changed"]), ("openarmature", [])])
def test_a_subgraph_becomes_a_plain_node(package, found):
    inner = 'GraphBuilder(St).add_node("n", idle).add_edge("n", END).set_entry("n").compile()'
    old = armature("x: int = 0", wiring=f'builder.add_subgraph_node("inner", {inner})', package=package)
    assert (
        rules(old, armature("x: int = 0", wiring='builder.add_node("inner", idle)', package=package)) == found
    )


def test_a_model_that_became_a_dataclass_no_longer_rebuilds_what_it_holds():
    def source(kind):
        return langgraph("box: Box", before=data("Part", "n: int") + kind("Box", "part: Part"), kind=typed)

    [finding] = findings(source(model), source(data))
    assert "Box.part is Part in another kind of class" in finding.message


def test_the_framework_writes_an_agents_own_fields():
    source = AGENT.format(field="pass", read='state["structured_response"]', middleware="Quota()")
    [graph] = build_model(MemoryTree({"app.py": source})).graphs
    assert unmet_needs(graph, graph.field("structured_response"), ["model"]) == []


@pytest.mark.parametrize(
    ("hook", "found"), [("before_model", ["node-changed"]), ("wrap_model_call", []), ("wrap_tool_call", [])]
)
def test_no_thread_waits_at_a_wrapper(hook, found):
    source = AGENT.replace("before_model(self, state", f"{hook}(self, request")
    old, new = (
        source.format(field="pass", read='request.state["messages"]', middleware=each)
        for each in ("Quota()", "")
    )
    assert rules(old, new) == found


@pytest.mark.parametrize(("hook", "found"), [("before_model", ["node-changed"]), ("wrap_tool_call", [])])
def test_a_wrapper_that_an_older_lock_lists_is_no_lost_node(project, hook, found):
    project.write({"app.py": AGENT.format(field="pass", read="", middleware="")})
    assert project.run("lock").status == 0
    listed = f'.nodes]\n"Audit.{hook}" = {{}}\n'.encode()
    project.write({"statepin.lock": project.read("statepin.lock").replace(b".nodes]\n", listed)})
    assert [rule for rule, _, _ in project.places("--select", "evolution")] == found
