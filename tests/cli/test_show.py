import json
from importlib.metadata import version

from tests.project import GRAPH

REVIEW = """\
import operator
from typing import Annotated, TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, StateGraph


class Review(TypedDict):
    text: str
    findings: Annotated[list[str], operator.add]


def read(state):
    return {"findings": [state["text"]]}


def build():
    builder = StateGraph(Review)
    builder.add_node("read", read)
    builder.add_edge(START, "read")
    builder.add_conditional_edges("read", lambda state: END, ["read", END])
    return builder.compile(checkpointer=InMemorySaver())
"""
HIDDEN = "from langgraph.graph import StateGraph\nfrom elsewhere import Theirs\n\nStateGraph(Theirs)\n"


def test_the_table(project):
    project.write({"review.py": REVIEW})
    assert project.run("show") == (
        0,
        "Review (TypedDict), langgraph graph `build`, at review.py:18\n"
        f"  langgraph: {version('langgraph')}, from the environment\n"
        "  checkpointer: InMemorySaver\n"
        "\n"
        "  field     type       reducer       written by  read by\n"
        "  text      str        -             -           read\n"
        "  findings  list[str]  operator.add  read        -\n"
        "\n"
        "1 graph, 0 unresolved sites.\n",
        "",
    )


def test_versions_and_migrations(project):
    project.write(
        {"app.py": GRAPH.replace(".compile()", '.with_state_migration("v0", "v1", dict).compile()')}
    )
    assert '  version: "v1"\n  migrations: "v0" -> "v1"\n' in project.run("show").out


def test_json(project):
    project.write({"review.py": REVIEW, "app.py": GRAPH, "hidden.py": HIDDEN})
    document = json.loads(project.run("show", "--output-format", "json").out)
    keys = ("path", "line", "framework", "state", "schema_version")
    assert [tuple(graph[key] for key in keys) for graph in document["graphs"]] == [
        ("app.py", 17, "statepin_runtime", "Order", "v1"),
        ("review.py", 18, "langgraph", "Review", None),
    ]
    fields = [(field["name"], field["type"], field["reducer"]) for field in document["graphs"][1]["fields"]]
    assert fields == [("text", "str", None), ("findings", "list[str]", "operator.add")]
    [site] = document["unresolved"]
    assert (site["path"], site["line"]) == ("hidden.py", 4)
    assert "Theirs" in site["reason"]


def test_a_graph_that_cannot_be_followed_is_never_silent(project):
    project.write({"hidden.py": HIDDEN})
    assert "Could not follow:\n  hidden.py:4: " in project.run("show").out
    assert "1 graph could not be followed" in project.run("check").out


def test_a_file_that_builds_no_graph_says_where_to_look(project):
    project.write({"review.py": REVIEW, "state.py": ""})
    assert "the file that builds it" in project.run("show", "state.py").out
    assert "note" not in project.run("show", "review.py").out


def test_mermaid(project):
    project.write({"review.py": REVIEW, "app.py": GRAPH})
    assert project.run("show", "review.py", "--output-format", "mermaid").out.splitlines() == [
        "flowchart TD",
        '  subgraph g1 ["Review, at review.py:18"]',
        '    g1n1["read<br/>writes findings"]',
        '    g1n2(["start"])',
        '    g1n3(["end"])',
        "    g1n2 --> g1n1",
        "    g1n1 -.-> g1n3",
        "    g1n1 -.-> g1n1",
        "  end",
    ]


def test_a_broken_file_makes_show_fail(project):
    project.write({"review.py": REVIEW, "app.py": GRAPH + "x = = 1\n"})
    run = project.run("show")
    assert run.status == 2
    assert "Review" in run.out and "app.py:18" in run.err
