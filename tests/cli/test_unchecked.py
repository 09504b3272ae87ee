"""Every place where the analysis gives up is counted by `check`, and explained by `show`."""

import json

import pytest

HEAD = """\
import json, os
from typing import TypedDict
from langchain.agents import create_agent
from langgraph.graph import START, StateGraph
import elsewhere
class Job(TypedDict):
    text: str
def work(state):
    return {"text": ""}
"""
DEEP = (
    "".join(f"def f{n}(state): return f{n + 1}(state)\n" for n in range(30)) + "def f30(state): return {}\n"
)
CLASSES = "class C0(TypedDict): x: int\n" + "".join(
    f"class C{n + 1}(TypedDict): x: C{n}\n" for n in range(510)
)
GAPS = [
    ("graph", "StateGraph(elsewhere.State)", "elsewhere.State is defined outside the project"),
    ("schema", "class Mine(elsewhere.Base): pass\nStateGraph(Mine)", "its base elsewhere.Base"),
    ("schema", "def f(state: elsewhere.View): pass\nStateGraph(Job).add_node(f)", "elsewhere.View"),
    ("node", "StateGraph(Job).add_node('a', elsewhere.node)", "the node a wasn't followed"),
    ("node", "StateGraph(Job).add_node(*json.loads(''))", "unpacked"),
    ("name", "StateGraph(Job).add_node(os.environ['A'], work)", "the node's name"),
    ("name", "StateGraph(Job).add_edge(START, os.environ['A'])", "an end of the edge"),
    ("builder", "elsewhere.wire(StateGraph(Job))", "may add nodes"),
    ("update", "StateGraph(Job).add_node('a', lambda state: json.loads(''))", "it comes from json.loads"),
    ("tool", "create_agent('m', [elsewhere.search])", "the tool elsewhere.search"),
    ("tool", "create_agent('m', elsewhere.load())", "elsewhere.load()"),
    ("middleware", "create_agent('m', middleware=[elsewhere.Audit()])", "the middleware elsewhere.Audit()"),
    ("input", "StateGraph(Job).compile().invoke(json.loads(''))", "the input isn't known"),
    ("bound", DEEP + "StateGraph(Job).add_node(f0)", "too many calls deep"),
    ("bound", CLASSES + "StateGraph(C510)", "only 500 of the classes"),
]


def unresolved(project):
    return json.loads(project.run("show", "--output-format", "json").out)["unresolved"]


@pytest.mark.parametrize(("kind", "code", "cause"), GAPS, ids=[cause for _, _, cause in GAPS])
def test_a_gap_is_listed_counted_and_can_be_a_finding(project, kind, code, cause):
    project.write({"app.py": HEAD + code + "\n"})
    sites = unresolved(project)
    site = next(each for each in sites if cause in each["reason"])
    assert site["kind"] == kind and site["line"] > HEAD.count("\n")
    assert f"help: {site['help']}" in project.run("show").out
    run = project.run("check")
    assert run.status == 0 and f"`statepin show` lists {len(sites)} place" in run.out
    found = project.findings("--extend-select", "unchecked-code")
    assert [(each["line"], each["message"]) for each in found] == [
        (each["line"], each["reason"]) for each in sites
    ]


def test_the_closing_lines_count_nodes_and_tools(project):
    code = "StateGraph(Job).add_node(work).add_node('a', elsewhere.node)\n"
    code += "create_agent('m', [work, elsewhere.search])\n"
    project.write({"app.py": HEAD + code})
    assert "Followed 2 of 4 nodes and tools. `statepin show` lists 2 places" in project.run("check").out
    project.write({"app.py": HEAD + "StateGraph(Job).add_node(work).add_node('again', work)\n"})
    assert project.run("check").out == "Followed 2 of 2 nodes and tools.\nChecked 1 graph: no findings.\n"


def test_a_served_target_that_matches_nothing(project):
    graphs = {
        "good": "./app.py:graph",
        "typo": "./app.py:grpah",
        "gone": "./old.py:graph",
        "web": "./a.ts:graph",
    }
    project.write({"app.py": HEAD + "graph = StateGraph(Job).compile()\n"})
    project.write({"langgraph.json": json.dumps({"graphs": graphs}, indent=1)})
    assert [
        (each["kind"], each["line"], each["reason"].partition(": ")[2]) for each in unresolved(project)
    ] == [
        ("manifest", 4, "app.py has no grpah"),
        ("manifest", 5, "the project has no ./old.py"),
    ]


def test_a_comparison_names_the_graphs_that_it_skips(project):
    project.write(
        {"app.py": HEAD + "plain = StateGraph(Job).compile()\nhidden = StateGraph(elsewhere.State)\n"}
    )
    project.run("lock")
    said = project.run("check").out
    assert "no sign of being saved (app.py:plain)" in said and "don't show (app.py:hidden)" in said
