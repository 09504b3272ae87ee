"""A value that many branches rework has more histories than can be walked. Each of these must end."""

import pytest

from statepin.analysis.project import build_model
from statepin.rules.catalogue import check_model
from statepin.source.files.tree import MemoryTree

PROGRAM = """
import operator, requests
from typing import Annotated, TypedDict
from langgraph.graph import StateGraph
class Log(TypedDict):
    lines: Annotated[list, operator.add]
    text: str
def rework(x):
{steps}
    return x
def step(state):
    x = {start}
{steps}
    if x:
        state.get(x)
    return {{"lines": x, "text": x.text, "typo": [{{"id": x}}]}}
def build(x):
{steps}
    x.invoke(x)
    return StateGraph(Log).add_node("other", x).compile(checkpointer=x)
graph = StateGraph(Log).add_node("step", step).compile()
result = rework(graph)
"""
REWORKINGS = [
    "x.strip()",
    "x.part",
    "x[0]",
    "x + x",
    "[x, *x]",
    "{**x, 'k': x}",
    "f'{x}{x}'",
    "x or x.get(x)",
    "[y for y in x]",
]


@pytest.mark.parametrize("start", ["state['lines']", "requests.get('url')"])
@pytest.mark.parametrize("reworking", REWORKINGS)
def test_forty_optional_steps(start, reworking):
    steps = "\n".join(f"    if flag{n}: x = {reworking}" for n in range(40))
    model = build_model(MemoryTree({"app.py": PROGRAM.format(steps=steps, start=start)}))
    assert any("typo" in finding.message for finding in check_model(model, {"unknown-key"}))
