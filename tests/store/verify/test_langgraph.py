"""Each verdict on fields and nodes is held against a real resume."""

import pytest
from langgraph.types import Command

from tests.store.verify.deploys import changed
from tests.support import needs_postgres

REVIEW = """
class Review(TypedDict):
    text: str
    score: NotRequired[int]
    log: Annotated[list[str], operator.add]

def draft(state: Review): return {"log": ["draft"], "score": 3}
def ask(state: Review): return {"log": [interrupt("well?")]}
def edit(state: Review): return {"log": ["edit"]}
def publish(state: Review): return {"log": ["publish"]}
INPUT = {"text": "words"}

def build(saver):
    builder = StateGraph(Review)
    builder.add_node("draft", draft).add_node("ask", ask).add_node("edit", edit).add_node("publish", publish)
    builder.add_edge(START, "draft").add_edge("draft", "ask").add_edge("ask", "edit")
    builder.add_edge("edit", "publish")
    return builder.compile(checkpointer=saver)
"""
YES = Command(resume="yes")
NEW_FIELD = ("    text: str\n", "    text: str\n    round: int\n")
READ_BY_PUBLISH = ('["publish"]', '[str(state["round"])]')
PAUSED = changed(REVIEW, "checkpointer=saver", 'checkpointer=saver, interrupt_before=["publish"]')
NO_SCORE = ("    score: NotRequired[int]\n", "", ', "score": 3', "")


@pytest.mark.parametrize("database", ["sqlite", pytest.param("postgres", marks=needs_postgres)])
def test_a_missing_field_breaks_the_threads_that_lack_it(deploy, database, request):
    if database == "postgres":
        deploy.address = request.getfixturevalue("postgres_url")
    deploy.release(REVIEW).save("old")
    deploy.release(changed(REVIEW, *NEW_FIELD, *READ_BY_PUBLISH)).save("new", {"text": "", "round": 1})

    found = deploy.verdict()

    assert (found["status"], found["checked"]) == (1, 2)
    (entry,) = found["broken"]
    assert (entry["thread"], entry["rule"], entry["effect"]) == ("old", "unsafe-field-added", "fails")
    assert entry["message"] == "`round` is missing, so `publish` will raise KeyError"
    assert 'state["round"]' in (deploy.folder / entry["path"]).read_text().splitlines()[entry["line"] - 1]
    assert deploy.resume("new", YES)["log"][-1] == "1"
    with pytest.raises(KeyError):
        deploy.resume("old", YES)


SIDE_BRANCH = (
    'builder.add_node("count", lambda state: {"round": 1}).add_edge("ask", "count")\n    return builder'
)


@pytest.mark.parametrize(
    "edits",
    [
        pytest.param((), id="never read"),
        pytest.param(('["publish"]', '[str(state.get("round"))]'), id="guarded"),
        pytest.param(('["draft"]', '[str(state["round"])]'), id="read by a node that has run"),
        pytest.param((*READ_BY_PUBLISH, '["edit"]', '["edit"], "round": 1'), id="written on the way"),
        pytest.param((*READ_BY_PUBLISH, "return builder", SIDE_BRANCH), id="written beside the way"),
        pytest.param((*READ_BY_PUBLISH, "round: int", "round: Annotated[int, operator.add]"), id="reduced"),
        pytest.param(
            (
                *READ_BY_PUBLISH,
                'add_edge("edit", "publish")',
                'add_conditional_edges("edit", lambda state: "publish" if state.get("round") else END)',
            ),
            id="guarded by a router",
        ),
    ],
)
def test_a_missing_field_that_does_no_harm(deploy, edits):
    deploy.release(REVIEW).save()

    assert deploy.release(changed(REVIEW, *NEW_FIELD, *edits)).broken() == []
    assert "edit" in deploy.resume(given=YES)["log"]


@pytest.mark.parametrize(
    ("kind", "error"),
    [("class Review(BaseModel)", ValueError), ("@dataclass(kw_only=True)\nclass Review", TypeError)],
)
def test_a_class_that_cant_be_built(deploy, kind, error):
    old = changed(REVIEW, "class Review(TypedDict)", kind, "NotRequired[int]", "int = 0")
    deploy.release(old).save()

    assert deploy.release(changed(old, *NEW_FIELD)).broken() == [
        ("unsafe-field-added", "`round` is missing, so Review can't be built for `ask`")
    ]
    with pytest.raises(error):
        deploy.resume(given=YES)


def test_finished_threads_are_counted_apart(deploy):
    deploy.release(REVIEW).save("done")
    deploy.resume("done", YES)
    deploy.save("waiting")
    deploy.release(changed(REVIEW, *NEW_FIELD, '["draft"]', '[str(state["round"])]'))

    found = deploy.verdict()
    unfinished = deploy.verdict("--unfinished-only")

    assert [(each["thread"], each["finished"]) for each in found["broken"]] == [("done", True)]
    assert (found["status"], found["checked"], found["finished"]) == (1, 2, 1)
    assert (unfinished["status"], unfinished["checked"], unfinished["left_out"]) == (0, 1, 1)
    assert "1 finished thread would fail if continued: done" in deploy.verify().out
    with pytest.raises(KeyError):
        deploy.resume("done", {"text": "more"})


def test_a_removed_field_sticks_a_thread_only_at_a_pause(deploy):
    deploy.release(REVIEW).save()

    assert deploy.release(changed(REVIEW, *NO_SCORE)).broken() == []
    assert deploy.release(changed(PAUSED, *NO_SCORE)).broken() == [
        (
            "field-removed",
            "it holds field `score`, which is gone, so it will never get past the pause before `publish`",
        )
    ]
    for given in (YES, None, None):
        deploy.resume(given=given)
    assert deploy.waiting == ("publish",)


def test_a_renamed_field_loses_its_value(deploy):
    old = changed(REVIEW, '["publish"]', '[str(state.get("score"))]')
    deploy.release(old).save()

    assert deploy.release(changed(old, "score", "grade")).broken() == [
        ("field-removed", "`score` looks renamed to `grade`, which will be read without the stored value")
    ]
    assert deploy.resume(given=YES)["log"][-1] == "None"


def test_a_thread_at_a_renamed_node_just_ends(deploy):
    deploy.release(REVIEW).save()

    assert deploy.release(changed(REVIEW, '"draft"', '"write"')).broken() == []
    assert deploy.release(changed(REVIEW, '"ask"', '"query"')).broken() == [
        ("node-changed", "it stopped at `ask`, which is gone, so it will end as if that node had run")
    ]
    assert deploy.resume(given=YES)["log"] == ["draft"]


def test_a_node_that_is_now_deferred(deploy):
    deploy.release(REVIEW).save()

    ((rule, message),) = deploy.release(changed(REVIEW, '"ask", ask', '"ask", ask, defer=True')).broken()

    assert (rule, "`ask` is now deferred" in message) == ("node-changed", True)
    with pytest.raises(TypeError):
        deploy.resume(given=YES)


def test_a_join_that_changed_forgets_what_has_arrived(deploy):
    old = changed(REVIEW, 'add_edge("edit", "publish")', 'add_edge(["draft", "edit"], "publish")')
    deploy.release(old).save()

    assert deploy.broken() == []
    ((rule, _),) = deploy.release(changed(old, '["draft", "edit"]', '["edit", "draft"]')).broken()
    assert rule == "node-changed"
    assert "publish" not in deploy.resume(given=YES)["log"]


def test_the_input_that_a_node_was_sent(deploy):
    old = changed(
        REVIEW,
        'add_edge("draft", "ask")',
        'add_conditional_edges("draft", lambda state: [Send("ask", {"text": "a"})])',
    )
    deploy.release(old).save()
    new = changed(
        old, '{"text": "a"}', '{"text": "a", "score": 1}', 'interrupt("well?")', 'interrupt(state["score"])'
    )

    assert deploy.release(new).broken() == [
        ("unsafe-field-added", "the input sent to `ask` lacks `score`, so it will raise KeyError")
    ]
    with pytest.raises(KeyError):
        deploy.resume(given=YES)


NESTED = changed(
    REVIEW,
    "return builder.compile(checkpointer=saver)",
    'outer = StateGraph(Review).add_node("gate", lambda state: None).add_node("inner", builder.compile())\n'
    '    outer.add_edge(START, "gate").add_edge("gate", "inner")\n'
    "    return outer.compile(checkpointer=saver, interrupt_before=[])",
)


@pytest.mark.parametrize(
    ("pause", "given", "message"),
    [
        ("[]", YES, "inside `inner`, `round` is missing, so `edit` will raise KeyError"),
        ('["inner"]', None, "`round` is missing, so `inner/edit` will raise KeyError"),
    ],
)
def test_a_field_that_a_subgraph_needs(deploy, pause, given, message):
    old = changed(NESTED, "before=[]", f"before={pause}")
    deploy.release(old).save()

    assert deploy.broken() == []
    assert deploy.release(changed(old, *NEW_FIELD, '["edit"]', '[state["round"]]')).broken() == [
        ("unsafe-field-added", message)
    ]
    with pytest.raises(KeyError):
        deploy.resume(given=given)
        deploy.resume(given=YES)


def test_a_node_that_cant_be_followed_leaves_it_undecided(deploy):
    deploy.release(REVIEW).save()
    unseen = "import json\ndef edit(state): return json.loads('{\"round\": 1}')\nINPUT"

    found = deploy.release(changed(REVIEW, *NEW_FIELD, *READ_BY_PUBLISH, "INPUT", unseen)).verdict()

    assert (found["status"], found["broken"]) == (0, [])
    assert [each["thread"] for each in found["undecided"]] == ["old"]
    assert deploy.resume(given=YES)["log"][-1] == "1"


AGENT = """
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage

class Model(GenericFakeChatModel):
    def bind_tools(self, *tools, **options): return self

def pay(amount: int):
    "Pays."

INPUT = {"messages": [("user", "pay")]}

def build(saver=None):
    call = AIMessage("", tool_calls=[{"name": "pay", "args": {"amount": 1}, "id": "1"}])
    middleware = [HumanInTheLoopMiddleware({"pay": True})]
    return create_agent(Model(messages=iter([call])), [pay], middleware=middleware, checkpointer=saver)
"""


def test_a_prebuilt_agent_beside_a_graph_that_shares_some_names(deploy):
    deploy.release(AGENT).save()
    other = changed(REVIEW, '"edit"', '"tools"', "text: str", "messages: list")

    found = deploy.release(AGENT, other=other).verdict()

    assert (found["status"], found["undecided"]) == (0, [])
    assert deploy.broken("--app", "app:build") == []
    deploy.release(changed(AGENT, 'HumanInTheLoopMiddleware({"pay": True})', ""))
    assert [rule for rule, _ in deploy.broken("--app", "app:build")] == ["node-changed"]
    assert deploy.resume()["messages"][-1].type == "ai"


def test_a_node_that_is_no_longer_deferred_is_skipped(deploy):
    new = changed(REVIEW, 'add_edge("edit", "publish")', 'add_edge("draft", "publish")')
    deploy.release(changed(new, '"publish", publish', '"publish", publish, defer=True')).save()

    assert deploy.broken() == []
    assert deploy.release(new).broken() == [
        ("node-changed", "`publish` is no longer deferred, so its held-back run will never start")
    ]
    assert "publish" not in deploy.resume(given=YES)["log"]


@pytest.mark.parametrize(
    ("was", "now", "breaks"),
    [(["draft"], ["draft"], False), (["draft", "ask"], ["draft", "ask", "edit"], True)],
)
def test_a_join_is_known_by_its_whole_list(deploy, was, now, breaks):
    def joined(sources):
        # A join of one node is due at once, so only a pause finds the thread waiting at it.
        source = PAUSED if len(sources) == 1 else REVIEW
        return changed(source, 'add_edge("edit", "publish")', f'add_edge({sources}, "publish")')

    deploy.release(joined(was)).save()

    assert bool(deploy.release(joined(now)).broken()) == breaks
    assert ("publish" not in deploy.resume(given=YES)["log"]) == breaks


@pytest.mark.parametrize("hook", ["before_agent", "after_agent"])
def test_an_agent_lacks_a_field_that_a_later_hook_reads(deploy, hook):
    quota = f"""
from langchain.agents.middleware import AgentMiddleware, AgentState
class Usage(AgentState):
    cap: int
class Quota(AgentMiddleware):
    state_schema = Usage
    def {hook}(self, state, runtime): print(state["cap"])
"""
    deploy.release(AGENT).save()
    new = changed(AGENT, "middleware = [", "middleware = [Quota(), ", "iter([call])", 'iter(["paid"])')
    broken = deploy.release(quota + new).broken()
    approval = Command(resume={"decisions": [{"type": "approve"}]})

    if hook == "before_agent":
        assert (broken, deploy.resume(given=approval)["messages"][-1].content) == ([], "paid")
    else:
        assert [rule for rule, _ in broken] == ["unsafe-field-added"]
        with pytest.raises(KeyError):
            deploy.resume(given=approval)
