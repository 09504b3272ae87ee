"""`statepin show --against`, and what `show` draws of pauses and agents."""

import json
import runpy

import pytest
from markdown_it import MarkdownIt

from tests.project import git

CLAIM = """\
from typing import NotRequired, TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt


class Claim(TypedDict):
    amount: int


def review(state):
    return {"amount": state["amount"] + interrupt("manager approves?")}


builder = StateGraph(Claim).add_node("review", review).add_node("pay", print)
builder.add_edge(START, "review").add_edge("review", "pay")
graph = builder.compile(checkpointer=InMemorySaver(), interrupt_before=["pay"])
"""
FEE = ("    amount: int\n", "    amount: int\n    fee: int\n", '{"amount": ', '{"amount": state["fee"] + ')


def edited(project, *edits):
    project.write({"app.py": CLAIM})
    for words in (["init"], ["add", "."], ["commit", "-m", "Release"]):
        git(project.root, *words)
    source = CLAIM
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert old in source
        source = source.replace(old, new)
    project.write({"app.py": source})
    return project


def changes(project):
    shown = json.loads(project.run("show", "--against", "HEAD", "--output-format", "json").out)
    return [each for graph in shown["graphs"] for each in graph["changes"]]


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        ((), []),
        (FEE, [("field", "fee", "added: int", True)]),
        (
            ("    amount: int\n", "    amount: int\n    note: NotRequired[str]\n"),
            [("field", "note", "added: str (optional)", False)],
        ),
        (("amount: int", "amount: int | None"), [("field", "amount", "int -> int | None", False)]),
        (("amount", "amounts"), [("field", "amount", "renamed to amounts", True)]),
        (
            ('"review"', '"check"'),
            [
                ("node", "check", "added", False),
                ("node", "review", "removed", True),
                ("pause", "check", 'none -> asks "manager approves?"', False),
            ],
        ),
        (
            ("manager approves?", "OK?"),
            [("pause", "review", 'asks "manager approves?" -> asks "OK?"', False)],
        ),
        (
            ("    return {", '    interrupt("fraud?")\n    return {'),
            [("pause", "review", 'asks "manager approves?" -> asks "fraud?", "manager approves?"', True)],
        ),
        ((', interrupt_before=["pay"]', ""), [("pause", "before pay", "removed", False)]),
        ((CLAIM, ""), [("graph", "graph", "removed", False)]),
    ],
)
def test_each_change_is_listed_and_breaks_as_check_says(project, edits, expected):
    found = changes(edited(project, *edits))

    assert [(each["kind"], each["name"], each["change"], each["breaking"]) for each in found] == expected
    checked = project.findings("--against", "HEAD", "--select", "evolution")
    assert [one["message"] for each in found for one in each["findings"]] == [
        each["message"] for each in checked
    ]


def test_the_text(project):
    assert edited(project, *FEE, '["pay"]', "[]").run("show", "--against", "HEAD") == (
        0,
        "Claim, in app.py:graph\n"
        "  breaking  field fee: added: int\n"
        '              error[unsafe-field-added]: old threads lack "fee", so they will raise KeyError when '
        "review reads it\n"
        "  safe      pause before pay: removed\n"
        "\n"
        "note: 1 graph compared with HEAD\n"
        "2 changes to 1 graph since HEAD: 1 breaking.\n",
        "",
    )


def test_an_accepted_break_is_marked(project):
    (finding,) = edited(project, *FEE).findings("--against", "HEAD")
    name = finding["help"].split("--accept ")[1].split()[0]
    assert project.run("lock", "--accept", name, "--reason", "migrated", "--against", "HEAD").status == 0
    assert [(each["breaking"], each["accepted"]) for each in changes(project)] == [(True, True)]


@pytest.mark.parametrize("against", [["--against", "HEAD"], []])
def test_users_text_stays_text_in_markdown(project, against):
    odd = "a|b `c` <img> @all [x](y) *z* www.example.com \\\\| #1"
    edited(project, "manager approves?", odd, '"pay"', f'"{odd}"')
    html = (
        MarkdownIt().enable("table").render(project.run("show", *against, "--output-format", "markdown").out)
    )

    rows = html.split("<tr>")[2:]
    assert {row.count("<td>") for row in rows} == {4 if against else 5}
    outside_code = "".join(part.rpartition("</code>")[2] for part in html.split("<code>"))
    assert not [each for each in ("<img", "@all", "<a ", "<em>", "www.", "#1") if each in outside_code]
    assert "@all" in html or not against


def test_a_missing_revision_is_an_error(project):
    assert "nowhere" in edited(project).error("show", "--against", "nowhere")


def test_mermaid_marks_pauses(project):
    drawn = edited(project).run("show", "--output-format", "mermaid").out
    assert '{{"review<br/>writes amount<br/>pauses inside"}}' in drawn
    assert '{{"pay<br/>pauses before"}}' in drawn


AGENT = """
from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware, HumanInTheLoopMiddleware
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel

class Audit(AgentMiddleware):
    def before_agent(self, state, runtime): pass
    def before_model(self, state, runtime): pass
    def after_model(self, state, runtime): pass
    def after_agent(self, state, runtime): pass

def cancel():
    "Cancels."

agent = create_agent(GenericFakeChatModel(messages=iter([])), %s)
"""


@pytest.mark.parametrize(
    "arguments",
    [
        "[]",
        "[cancel]",
        "middleware=[Audit()]",
        "[cancel], middleware=[HumanInTheLoopMiddleware({'cancel': True}), Audit()]",
    ],
)
def test_an_agents_loop_is_that_of_the_real_agent(project, arguments):
    project.write({"app.py": AGENT % arguments})
    real = runpy.run_path("app.py")["agent"].get_graph()
    (shown,) = json.loads(project.run("show", "--output-format", "json").out)["graphs"]

    drawn = {(each["source"], each["target"]) for each in shown["edges"]}
    assert drawn <= {(each.source, each.target) for each in real.edges}
    assert {name for edge in drawn for name in edge} == set(real.nodes)
