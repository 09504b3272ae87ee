"""Faults in less usual spellings, each with its corrected twin, judged by both LangGraph and the linter.

`«bad¦good»` is where the two differ, and each line that ends in `#!` must be among the finding's places.
"""

import re

import pytest

from statepin.analysis.project import build_model
from statepin.source.files.tree import MemoryTree
from tests.rules.state.spellings import assert_sound, each, lint, program, run

PRELUDE = """
import dataclasses, json, pathlib, re, sqlite3
from operator import add

def chain(state, *nodes, loop=False, saved=False):
    builder = StateGraph(state).add_sequence(nodes).add_edge(START, nodes[0].__name__)
    if loop:
        builder.add_conditional_edges("a", lambda s: "a" if s["n"] < 2 else END)
    return builder.compile(InMemorySaver() if saved else None)
"""

AGENT = """
from langchain.agents import AgentState, create_agent
from langchain.agents.middleware import AgentMiddleware, wrap_model_call
from langchain.agents.middleware.types import ExtendedModelResponse
from langchain_core.language_models import FakeListChatModel
MODEL = FakeListChatModel(responses=["done"])
"""


def assert_twins(rule, *parts):
    text = program(PRELUDE, *parts)
    bad, good = (re.sub(r"«(.*?)¦(.*?)»", side, text, flags=re.S) for side in (r"\1", r"\2"))
    with pytest.raises(Exception) as failure:
        run(bad)
    assert not isinstance(failure.value, NameError | ImportError | SyntaxError)
    (finding,) = lint(bad)
    assert finding.rule == rule
    marked = {number for number, line in enumerate(bad.splitlines(), 1) if line.endswith("#!")}
    assert marked <= {finding.location.line, *(note.location.line for note in finding.related)}
    assert_sound(good)


@each(
    'sorted(«set(s["log"]) | ¦»{"x"})',
    'list(dict.fromkeys(«s["log"] + ¦»["x"]))',
    '«list(filter(None, s["log"])) + ¦»["x"]',
)
def test_a_thinned_list_still_echoes(spelling):
    assert_twins(
        "duplicated-accumulator",
        f"""
        class S(TypedDict):
            log: Annotated[list[str], add]
        def a(s):
            update = {{"log": {spelling}}}  #!
            return update  #!
        assert chain(S, a).invoke({{"log": ["a"]}})["log"] == ["a", "x"]
        """,
    )


@each(
    """
    class S(TypedDict):
        cost: Annotated[float, add]
    def a(s):
        so_far = «s["cost"]¦0»  #!
        return {  #!
            "cost": round(sum([so_far, 1.0]), 2),  #!
        }
    assert chain(S, a).invoke({"cost": 2.0})["cost"] == 3
    """,
    """
    class S(TypedDict):
        text: Annotated[str, add]
    def a(s): return {"text": "-".join([«s["text"]¦""», "x"]).strip()}
    assert chain(S, a).invoke({"text": "a"})["text"] == "a-x"
    """,
    """
    class S(TypedDict):
        tasks: Annotated[list[dict], «add¦lambda old, new: new»]
    def a(s): return {"tasks": [{**task, "done": True} for task in s["tasks"]]}
    assert len(chain(S, a).invoke({"tasks": [{}]})["tasks"]) == 1
    """,
    """
    class S(BaseModel):
        log: Annotated[list[str], add] = []
        q: str = ""
    def a(s): return s.model_dump(exclude={"«q¦log»"})
    assert chain(S, a).invoke({"log": ["a"]})["log"] == ["a"]
    """,
    """
    class S(BaseModel):
        log: Annotated[list[str], add] = []
        q: str = ""
    def a(s): return s
    start = S(«log=["a"]¦q="a"»)
    assert chain(S, a).invoke(start)["log"] == start.log
    """,
    """
    class S(TypedDict):
        log: Annotated[list[str], add]
    def a(s):
        «s["log"].append("x")¦s["log"] = ["x"]»  #!
        return s
    assert chain(S, a).invoke({"log": []})["log"] == ["x"]
    """,
)
def test_other_echoes(spelling):
    assert_twins("duplicated-accumulator", spelling)


def test_a_wrapper_that_echoes():
    assert_twins(
        "duplicated-accumulator",
        AGENT,
        """
        class S(AgentState):
            calls: Annotated[int, add]
        @wrap_model_call(state_schema=S)
        def count(request, handler):
            command = Command(update={"calls": «request.state["calls"] + ¦»1})  #!
            return ExtendedModelResponse(model_response=handler(request), command=command)
        assert create_agent(MODEL, middleware=[count]).invoke({"messages": ["hi"], "calls": 3})["calls"] == 4
        """,
    )


def test_a_wrapper_that_reads_an_unknown_key():
    assert_twins(
        "unknown-key",
        AGENT,
        """
        class S(AgentState):
            tier: str
        class Pick(AgentMiddleware):
            state_schema = S
            def wrap_model_call(self, request, handler):
                print(request.state["«plan¦tier»"])  #!
                return handler(request)
        create_agent(MODEL, middleware=[Pick()]).invoke({"messages": ["hi"], "tier": ""})
        """,
    )


@each(
    """
    class RiskFinding(BaseModel):
        finding_id: str  #!
    class S(TypedDict):
        found: Annotated[list[RiskFinding], add]  #!
        n: int
    def a(s): return {"found": [RiskFinding(finding_id=«"f"¦uuid.uuid4().hex»)], "n": s["n"] + 1}
    assert len({each.finding_id for each in chain(S, a, loop=True).invoke({"n": 0})["found"]}) == 2
    """,
    """
    class S(TypedDict):
        tickets: Annotated[list[dict], add]
        n: int
    def a(s): return {"tickets": [{"«ticket¦user»_id": "t"}], "n": s["n"] + 1}
    first, second = chain(S, a, loop=True).invoke({"n": 0})["tickets"]
    assert first.get("ticket_id", 1) != second.get("ticket_id", 2)
    """,
    *(
        f"""
        class S(TypedDict):
            found: Annotated[list[dict], add]
            items: list[str]
            n: int
        def plan(s): return {{"n": s["n"] + 1}}
        def work(job): return {{"found": [{{"id": job["item"]}}]}}
        builder = StateGraph(S).add_node(plan).add_node(work).add_edge(START, "plan")
        def spread(s): return [Send("work", {{"item": «i¦{new}»}}) for i in s["items"]]
        builder.add_conditional_edges("plan", spread)
        builder.add_node("check", lambda s: {{}}).add_edge("work", "check")
        builder.add_conditional_edges("check", lambda s: "plan" if s["n"] < 2 else END)  #!
        first, second = builder.compile().invoke({{"n": 0, "items": ["a"]}})["found"]
        assert first != second
        """
        for new in ("uuid.uuid4()", 's["n"]')
    ),
)
def test_replayed_records(spelling):
    assert_twins("replayed-append", spelling)


@each("old[key] += new[key]", "old[key].extend(new[key])")
def test_a_test_for_a_key_does_not_stop_doubling(spelling):
    assert_twins(
        "mutating-reducer",
        f"""
        def group(old, new):  #!
            «¦old = copy.deepcopy(old)»
            for key in new:
                if key not in old:
                    old[key] = []
                {spelling}  #!
            return old
        class S(TypedDict):
            use: Annotated[dict, group]
            n: int
        def a(s): return {{"use": {{"t": [1]}}, "n": 2}}
        assert chain(S, a, loop=True).invoke({{"use": {{"t": []}}}})["use"] == {{"t": [1]}}
        """,
    )


def test_a_removal_through_update_state():
    assert_twins(
        "reducer-mismatch",
        """
        class S(TypedDict):
            messages: Annotated[list, «add¦add_messages»]  #!
        def a(s): return {}
        graph = chain(S, a, saved=True)
        graph.invoke({"messages": [HumanMessage("a", id="1")]}, THREAD)
        graph.update_state(THREAD, {"messages": [RemoveMessage(id="1")]})  #!
        assert not graph.get_state(THREAD).values["messages"]
        """,
    )


@each(
    """
    start = {"«subject¦topic»": "x"}  #!
    result = chain(S, a).invoke(start)  #!
    """,
    'result = chain(S, a).invoke(S(«subject¦topic»="x"))  #!',
)
def test_an_unknown_input(spelling):
    state = """
    class S(BaseModel):
        topic: str = ""
    def a(s): return {}
    """
    assert_twins("unknown-key", state, spelling, 'assert result["topic"] == "x"')


@each('s.setdefault("lang", "en")', 's |= {"lang": "en"}', 's.pop("old", None)')
def test_other_ways_to_set_a_key(spelling):
    assert_twins(
        "state-mutation",
        f"""
        class S(TypedDict, total=False):
            lang: str
            old: str | None
            q: str
        def a(s):
            «{spelling}¦pass»  #!
            return {{"q": "x"«¦, "lang": "en", "old": None»}}  #!
        result = chain(S, a).invoke({{"old": "o"}})
        assert result.get("lang") or not result.get("old")
        """,
    )


@each("class S(BaseModel):", "@dataclass\nclass S:")
def test_a_new_instance_writes_its_defaults(spelling):
    fields = "\n    x: int = 0  #!\n    y: int = 0  #!\n"
    assert_twins(
        "parallel-write",
        spelling + fields,
        """
        def a(s): return «S(x=1)¦{"x": 1}»  #!
        def c(s): return «S(y=2)¦{"y": 2}»  #!
        builder = StateGraph(S).add_node(c).add_edge(START, "c")
        builder.add_node(a)  #!
        builder.add_edge(START, "a")  #!
        builder.compile().invoke({"x": 0})
        """,
    )


def test_a_new_model_does_not_write_a_default_of_none():
    source = """
    class S(BaseModel):
        x: int | None = None
        y: int | None = None
    builder = StateGraph(S).add_node("a", lambda s: S(x=1)).add_node("c", lambda s: S(y=2))
    builder.add_edge(START, "a").add_edge(START, "c").compile().invoke({})
    """
    assert_sound(program(source))


@each('float = «float("inf")¦0.0»', "int = «-1¦0»", "list = Field(default_factory=«SEED.copy¦list»)")
def test_a_computed_default_is_ignored_too(spelling):
    annotation, _, default = spelling.partition(" = ")
    assert_twins(
        "ignored-default",
        f"""
        SEED = [1]
        class S(BaseModel):
            value: Annotated[{annotation}, add] = {default}  #!
            done: bool = False
        def a(s): return {{"done": True}}
        assert chain(S, a).invoke({{}})["value"] == S().value
        """,
    )


@each(
    """
    import pydantic.dataclasses
    @pydantic.dataclasses.dataclass«¦(config=ConfigDict(validate_by_name=True))»
    class S:
        size: int = Field(1, alias="sz")  #!
        out: int = 0
    def a(s): return {"out": s.size}  #!
    assert chain(S, a).invoke({"size": 5})["out"] == 5
    """,
    """
    class S(BaseModel):
        size: int = Field(1, «alias¦title»="sz")  #!
        out: int = 0
    def a(s): return {"out": s.size}
    assert chain(S, a).invoke({"«sz¦size»": 5})["out"] == 5  #!
    """,
)
def test_aliases(spelling):
    assert_twins("aliased-field", spelling)


@pytest.mark.parametrize(
    ("annotation", "value"),
    [
        ("Any", 'sqlite3.connect(":memory:")'),
        ("dict", '{"cart": Cart()}'),
        ("list", "[lambda: 1]"),
        ("Hook", "len"),
        ("typing.Iterator[int]", "iter([1])"),
        ("typing.BinaryIO", "io.BytesIO()"),
        ("argparse.Namespace", "argparse.Namespace()"),
        ("fractions.Fraction", "fractions.Fraction(1)"),
        ("ftplib.FTP", "ftplib.FTP()"),
        ("http.client.HTTPConnection", "http.client.HTTPConnection.__new__(http.client.HTTPConnection)"),
        ("random.Random", "random.Random()"),
        ("smtplib.SMTP", "smtplib.SMTP.__new__(smtplib.SMTP)"),
        ("string.Template", 'string.Template("")'),
        ("threading.Barrier", "threading.Barrier(1)"),
    ],
)
def test_live_objects(annotation, value):
    assert_twins(
        "unrestorable-field",
        f"""
        import argparse, fractions, ftplib, http.client, io, random, smtplib, string, threading
        class Cart: ...
        class Hook(typing.Protocol):
            def __call__(self): ...
        class S(TypedDict):
            held: «{annotation}¦str»  #!
        def a(s): return {{"held": «{value}¦"name"»}}  #!
        chain(S, a, saved=True).invoke({{}}, THREAD)
        """,
    )


@each(
    "asyncio.run(asyncio.to_thread(PATH.read_text))",
    "json.load(PATH.open())",
    're.sub(" +", " ", text)',
    "[text[at : at + 500] for at in range(0, len(text), 500)]",
)
def test_bulk_that_is_reworked(spelling, tmp_path):
    path = tmp_path / "rows.json"
    path.write_text(str([0] * 2000))
    assert_twins(
        "heavy-field",
        f"""
        PATH = pathlib.Path({str(path)!r})
        class S(TypedDict):
            held: Any  #!
        def a(s):
            text = PATH.read_text()
            return {{"held": «{spelling}¦text[:100]»}}  #!
        assert len(repr(chain(S, a, saved=True).invoke({{}}, THREAD))) < 2000
        """,
    )


def test_placeholders_are_not_documents():
    assert_twins(
        "heavy-field",
        """
        from langchain_core.documents import Document
        class S(TypedDict):
            context: list[Document]  #!
        def a(s): return {"context": [«Document("text " * 500)¦"searched documents"»]}
        assert len(repr(chain(S, a, saved=True).invoke({}, THREAD))) < 2000
        """,
    )


def test_a_tool_that_sets_a_key():
    assert_twins(
        "state-mutation",
        """
        from langchain.tools import ToolRuntime, tool
        from langchain_core.messages import ToolMessage
        from langgraph.prebuilt import ToolNode
        class S(MessagesState):
            city: str
        @tool
        def move(runtime: ToolRuntime):
            "Moves."
            «runtime.state["city"] = "Oslo"¦reply = ToolMessage("", tool_call_id="1")»  #!
            return «"moved"¦Command(update={"city": "Oslo", "messages": [reply]})»
        graph = StateGraph(S).add_node(ToolNode([move])).add_edge(START, "tools").compile()
        request = AIMessage("", tool_calls=[{"name": "move", "args": {}, "id": "1"}])
        assert graph.invoke({"messages": [request]}).get("city")
        """,
    )


@each('name == "c"', 'json.loads("true")')
def test_a_computed_deferral(spelling):
    assert_twins(
        "parallel-write",
        f"""
        class S(TypedDict):
            out: str  #!
        builder = StateGraph(S).add_node("z", lambda s: {{}}).add_edge(START, "z")
        builder.add_node("a", lambda s: {{"out": "a"}}).add_edge("z", "a")
        for name in ["c"]:
            builder.add_node(name, lambda s: {{"out": "c"}}, defer=«name == "a"¦{spelling}»)
        builder.add_edge("z", "c")
        builder.compile().invoke({{}})
        """,
    )


def test_a_hook_takes_the_name_that_it_is_given():
    source = program(
        AGENT,
        """
        from langchain.agents.middleware import after_model
        @after_model(name="Audit")
        def audit(state, runtime): ...
        assert "Audit.after_model" in create_agent(MODEL, middleware=[audit]).nodes
        """,
    )
    run(source)
    (graph,) = build_model(MemoryTree({"app.py": source})).graphs
    assert "Audit.after_model" in [node.name for node in graph.nodes]
