"""Asserts, raises and log lines are parsed only if they may matter. That must change nothing in the model."""

from textwrap import indent

import pytest

from benchmarks.fuzz_extractor import faults
from statepin.analysis import build_model
from statepin.source import extract
from statepin.source.tree import MemoryTree

PROGRAM = """
import logging
from typing import TypedDict
from langgraph.graph import StateGraph
from helpers import describe

logger = logging.getLogger()

class Trip(TypedDict):
    city: str
    stops: list[dict]

def plan(state):
    city = state.get("city")
{node}
    return {{"city": "Oslo"}}

def run(graph):
    return graph.invoke({{"stops": []}})

GRAPH = StateGraph(Trip).add_node(plan).compile()

def run_the_global():
    return GRAPH.invoke({{"city": "Bergen"}})

def main():
    graph = StateGraph(Trip).add_node(plan).compile()
{main}
    graph.invoke({{"city": "Rome"}})
"""
IN_A_NODE = [
    'logger.info("at %s", state["town"])',
    'print(f"{state}")',
    'assert describe(state), "none"',
    'if city:\n    raise ValueError(\n        state["town"],\n    )\n    return {"never": 1}',
    'for stop in state["stops"]:\n    logger.debug(stop["name"])',
    'assert (town := city)\nstate["city"] = town',
    'assert city; return {"early": 1}',
    'note = """\nprint("in a string")\n\n# not a comment\n"""\nif note: return {note: 1}',
    'note = "a \\\n# not a comment"\nif city: return {"city": state[note]}',
    'results = [\n    print(city),\n    state["town"],\n]',
    'assert describe(city,\nstate["town"])',
    'update = {"city": 1, "debug": 2}\nlogger.info("%s", update.pop("debug"))\nif city: return update',
    'update = {}\nassert update.setdefault("town", 2)\nif city: return update',
    'get = state.get\nprint(get("town"))',
    'print("a",\nprint(state["town"]))',
    'assert (state.get)("town")',
    "print(f\"{state.get('town')}\")",
]
IN_MAIN = [
    'assert graph.invoke({"town": 1})',
    "assert run(graph)",
    "print(describe(graph))",
    "held = {'graph': graph}\nprint(describe(held))",
    "assert describe",
    "logger.debug('built %s', graph)",
    "class Agent:\n    def build(self): return GRAPH\n    def ask(self, given): self.build().invoke(given)\n"
    "print(Agent().ask({'town': 1}))",
    'raise SystemExit(GRAPH.invoke({"town": 1}))',
]


def model_with(node="pass", main="pass"):
    text = PROGRAM.format(node=indent(node, "    "), main=indent(main, "    "))
    assert faults(text) == []
    helpers = "def describe(thing, other=None):\n    return thing.get('stops') or thing.invoke({'far': 1})\n"
    return build_model(MemoryTree({"app.py": text, "helpers.py": helpers}))


@pytest.mark.parametrize(
    "part", [*({"node": each} for each in IN_A_NODE), *({"main": each} for each in IN_MAIN)]
)
def test_the_model_is_that_of_the_whole_text(part, monkeypatch):
    model = model_with(**part)
    assert len(model.graphs) == 2 and not model.problems
    monkeypatch.setattr(extract, "asides_in", lambda text, start, end: ())
    monkeypatch.setattr(extract, "_without_idle_lines", lambda code: code)
    assert model_with(**part) == model


def test_only_those_that_may_matter_are_parsed(monkeypatch):
    texts, parse = [], extract.try_module
    monkeypatch.setattr(extract, "try_module", lambda text: texts.append(text) or parse(text))
    node = '    logger.info("IDLE")\n    # IDLE\n    logger.info("NEEDED", state["city"])'
    text = PROGRAM.format(node=node, main='    assert len(describe) == "IDLE"')
    build_model(MemoryTree({"app.py": text}))
    assert "NEEDED" in "".join(texts) and "IDLE" not in "".join(texts)
