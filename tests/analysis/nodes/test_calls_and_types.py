"""A node's behaviour lists its calls in order, and gives each written value a type where one is known."""

import textwrap

import pytest

from statepin.analysis.project import build_model
from statepin.source.files.tree import MemoryTree

PROGRAM = """
import contextlib, json, sqlite3, requests as http
from decimal import Decimal
from typing import TypedDict
from langgraph.graph import StateGraph
from langgraph.types import interrupt
from pydantic import BaseModel
SENT = []
class Note(BaseModel):
    text: str
class State(TypedDict):
    notes: list[Note]
    out: object
def ask(state):
    return interrupt(state["notes"])
def total() -> Decimal:
    return http.get("url").json()
def node(state):
{body}
StateGraph(State).add_node(node)
"""


def behaviour(body):
    program = PROGRAM.format(body=textwrap.indent(textwrap.dedent(body), "    "))
    return build_model(MemoryTree({"app.py": program})).graphs[0].nodes[0].behaviour


def test_calls_come_in_order_with_those_of_followed_helpers_inside():
    calls = behaviour("""
        local = [len(state.get("notes"))]
        local.append(1)
        sqlite3.connect("db").execute(json.dumps(local))
        ask(state)
        SENT.append(open("file"))
        http.post("url")
    """).calls
    assert [(each.callee, each.depth) for each in calls] == [
        ("sqlite3.connect", 0),
        ("json.dumps", 0),
        ("sqlite3.connect().execute", 0),
        ("app.ask", 0),
        ("langgraph.types.interrupt", 1),
        ("builtins.open", 0),
        ("?.append", 0),
        ("requests.post", 0),
    ]


def test_a_call_has_the_loops_and_handlers_around_it_and_around_its_callers():
    calls = behaviour("""
        while True:
            try:
                with contextlib.suppress(KeyError):
                    [ask(state) for _ in state["notes"]]
            except (OSError, http.Timeout):
                http.post("url")
                raise
            except:
                pass
    """).calls
    by_name = {each.callee: each for each in calls}
    pause, post = by_name["langgraph.types.interrupt"], by_name["requests.post"]
    assert [each.line for each in pause.loops] == [20, 23]
    assert [(each.location.line, each.catches, each.raises) for each in pause.handlers] == [
        (24, ("OSError", "Timeout"), True),
        (27, ("BaseException",), False),
        (22, ("KeyError",), False),
    ]
    assert ([each.line for each in post.loops], post.handlers) == ([20], ())


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("1", "int"),
        ("f'{state}'", "str"),
        ("1.5 if state['out'] else None", "float | None"),
        ("[Note(text='a')]", "list[Note]"),
        ("[Note(text='a'), http.get('url')]", "list"),
        ("{'a': len(state['notes'])}", "dict[str, int]"),
        ("state['notes']", "list[Note]"),
        ("'out' in state", "bool"),
        ("Decimal(1)", "Decimal"),
        ("total()", "Decimal"),
        ("http.get('url')", None),
        ("1 if state['out'] else http.get('url')", None),
    ],
)
def test_the_type_of_a_written_value(value, expected):
    (write,) = behaviour(f"return {{'out': {value}}}").writes
    assert (write.value.type and str(write.value.type)) == expected
