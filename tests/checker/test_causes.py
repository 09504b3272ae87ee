"""One finding for each cause, with its severity, its fix, and the comments that silence it."""

import pytest

START = """\
from typing import TypedDict
from langgraph.graph import StateGraph
class Trip(TypedDict):
    city: str
    budget: int
"""
DROPPING = f"""{START}\
def plan(state):
    return {{
        "hotel": 1,
        "flight": 2,
    }}
StateGraph(Trip).add_node(plan)
"""
COMMENT = "  # statepin: ignore unknown-key"


def test_a_nodes_dropped_keys_are_one_finding(project):
    project.write({"app.py": DROPPING})
    [found] = project.findings()
    assert (found["line"], found["severity"]) == (8, "warning")
    assert "`hotel` and `flight`" in found["message"]
    assert 9 in [each["line"] for each in found["related"]]


def test_a_line_that_serves_several_graphs_is_one_finding(project):
    others = "".join(f"class Trip{n}(Trip): ...\nStateGraph(Trip{n}).add_node(plan)\n" for n in range(4))
    project.write({"app.py": DROPPING + others})
    assert project.places() == [("unknown-key", "app.py", 8)]


def test_a_routers_assignments_are_one_finding(project):
    router = 'def route(state):\n    state["city"] = ""\n    state["budget"] = 0\n    return "plan"\n'
    graph = 'StateGraph(Trip).add_node("plan", lambda state: {}).add_conditional_edges("plan", route)\n'
    project.write({"app.py": START + router + graph})
    assert project.places() == [("state-mutation", "app.py", 7)]


@pytest.mark.parametrize(
    ("silenced", "left"), [(["1,"], []), (["1,", "2,"], []), (["2,"], ["no key `hotel`"])]
)
def test_a_comment_on_any_of_its_lines_is_in_use(project, silenced, left):
    text = DROPPING
    for ending in silenced:
        text = text.replace(ending, ending + COMMENT)
    project.write({"app.py": text})
    for found, words in zip(project.findings(), left, strict=True):
        assert words in found["message"]


def test_a_dropped_key_is_an_error_once_something_waits_for_it(project):
    project.write({"app.py": DROPPING.replace("(plan)", '(plan).add_node("book", lambda s: s["flight"])')})
    [found] = project.findings()
    assert (found["line"], found["severity"]) == (9, "error")
    assert "book reads `flight`" in [each["message"] for each in found["related"]]


def test_did_you_mean_has_a_fix_that_keeps_the_comments(project):
    text = DROPPING.replace('"hotel": 1,', "'citty': 1,  # citty").replace("flight", "budgit")
    project.write({"app.py": text})
    assert project.run("check", "--fix", "--unsafe-fixes").status == 0
    assert project.read("app.py").decode() == text.replace("'citty'", "'city'").replace("budgit", "budget")


def test_a_fix_that_would_drop_a_comment_is_not_made(project):
    text = """\
import operator
from typing import Annotated, TypedDict
from langgraph.graph import StateGraph
class Trip(TypedDict):
    log: Annotated[list, operator.add]
def plan(state):
    return {"log": (
        state["log"]  # keep me
        + ["planned"]
    )}
StateGraph(Trip).add_node(plan)
"""
    project.write({"app.py": text, "bare.py": text.replace("  # keep me", "")})
    project.run("check", "--fix", "--unsafe-fixes")
    assert b"# keep me" in project.read("app.py")
    assert b'state["log"]' not in project.read("bare.py")


def test_fail_on_error_lets_warnings_pass(project):
    project.write({"app.py": DROPPING})
    assert project.run("check").status == 1
    run = project.run("check", "--fail-on", "error")
    assert run.status == 0 and "warning[unknown-key]" in run.out
    project.write({"pyproject.toml": '[tool.statepin]\nfail-on = "error"\n'})
    assert [project.run("check", *flags).status for flags in ([], ["--fail-on", "warning"])] == [0, 1]
    project.write({"app.py": DROPPING.replace('"flight": 2', '"city": state["town"]')})
    assert project.run("check").status == 1
    project.write({"pyproject.toml": '[tool.statepin]\nfail-on = "errors"\n'})
    assert 'fail-on must be "warning" or "error"' in project.error("check")
