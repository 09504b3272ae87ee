"""Which changes to a node's pauses, tasks, tools and joins are breaks."""

import pytest

from statepin.cli import main
from statepin.evolution.lock.reader import loads
from statepin.evolution.lock.writer import dumps
from tests.evolution.support import findings, rules

HEAD = """
from typing import TypedDict
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import task
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt
class Claim(TypedDict):
    amount: int
@task
def charge(): ...
@task
def mail(): ...
@task
def confirm():
    interrupt("sure?")
"""
MANAGER, FINANCE, FRAUD = (
    f"interrupt('{each}')" for each in ("manager approves?", "finance approves?", "fraud?")
)


def claim(*lines, wiring=""):
    body = "".join(f"    {line}\n" for line in lines)
    return (
        f"{HEAD}def review(state):\n{body}"
        "builder = StateGraph(Claim).add_node(review).add_edge(START, 'review')\n"
        f"builder.add_node('a', lambda state: {{}}).add_node('b', lambda state: {{}}){wiring}\n"
        "graph = builder.compile(InMemorySaver())\n"
    )


def either(one, other):
    return "if state['amount']:", f"    {one}", "else:", f"    {other}"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ([MANAGER, FINANCE], [FINANCE, MANAGER]),
        ([MANAGER, FINANCE], [FINANCE]),
        ([MANAGER, FINANCE], [MANAGER, FRAUD, FINANCE]),
        ([MANAGER], [FRAUD, "interrupt('does the manager approve?')"]),
        ([MANAGER], ["if state['amount']:", f"    {FRAUD}", MANAGER]),
        (either(MANAGER, FINANCE), [FRAUD, *either(MANAGER, FINANCE)]),
        (["charge().result()", "mail().result()", MANAGER], ["mail().result()", MANAGER]),
        (["charge().result()", MANAGER], ["mail().result()", MANAGER]),
    ],
)
def test_a_stored_answer_or_result_would_meet_another_call(old, new):
    assert rules(claim(*old), claim(*new)) == ["pause-changed"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ([MANAGER, FINANCE], ["interrupt('OK, boss?')", "interrupt({'ask': 'the accountant'})"]),
        ([MANAGER, FINANCE], [MANAGER, FINANCE, FRAUD]),
        ([MANAGER], ["interrupt('manager approves this?')", FINANCE]),
        ([MANAGER, FINANCE], [MANAGER]),
        (either(MANAGER, FINANCE), either(FINANCE, MANAGER)),
        ([MANAGER], either(FRAUD, MANAGER)),
        ([MANAGER], ["confirm().result()", MANAGER]),
        ([MANAGER, "charge().result()"], [MANAGER, "mail().result()", "charge().result()"]),
        (["charge().result()", MANAGER], ["charge().result()", "mail().result()", MANAGER]),
    ],
)
def test_a_change_that_moves_nothing_stored(old, new):
    assert rules(claim(*old), claim(*new)) == []


def test_a_new_join_matters_only_into_a_node_that_pauses():
    join = ".add_edge(['a', 'b'], 'review')"
    assert rules(claim(MANAGER), claim(MANAGER, wiring=join)) == ["node-changed"]
    assert rules(claim("pass"), claim("pass", wiring=join)) == []


def agent(tools, middleware="HumanInTheLoopMiddleware({})"):
    defined = "".join(f"@tool\ndef {name}(): ...\n" for name in ("cancel", "refund"))
    options = f"middleware=[{middleware}], checkpointer=InMemorySaver()"
    return f"{HEAD}{defined}agent = create_agent('m', {tools}, {options})\n"


def test_a_tool_is_missed_only_where_a_call_may_wait():
    (finding,) = findings(agent("[cancel, refund]"), agent("[refund]"))
    assert finding.rule == "tool-changed"
    assert '"cancel" was removed' in finding.message
    assert rules(agent("[cancel, refund]", ""), agent("[refund]", "")) == []
    assert rules(agent("[cancel, refund]"), agent("[refund, *load_tools()]")) == []
    assert rules(agent("[cancel]"), agent("[cancel, refund]")) == []


def test_a_lock_of_format_1_stays_current_until_it_is_rewritten(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    source, lock = tmp_path / "app.py", tmp_path / "statepin.lock"
    source.write_text(claim(MANAGER))
    assert main(["lock"]) == 0
    lock.write_bytes(dumps(loads(lock.read_bytes(), lock.name).in_format(1)))
    source.write_text(claim(FRAUD, MANAGER))

    assert main(["lock", "--check"]) == 0
    assert "doesn't record pauses or tools yet" in capsys.readouterr().out
    assert main(["lock"]) == 0
    source.write_text(claim(MANAGER, FRAUD))
    assert main(["lock", "--check"]) == 1
