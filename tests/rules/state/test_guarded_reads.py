"""A read is guarded exactly when the node survives the key's absence."""

import pytest

from statepin.analysis.project import build_model
from statepin.source.files.tree import MemoryTree
from tests.rules.state.spellings import each, function, program, run


def reading(body):
    return program(
        'class Job(TypedDict):\n    sla: int\n    name: str\nDEFAULTS = {"sla": 1}',
        function("node(state)", body),
        'StateGraph(Job).add_node(node).add_edge(START, "node").compile().invoke({"name": "a"})',
    )


def guards(source):
    (graph,) = build_model(MemoryTree({"app.py": source})).graphs
    return {read.guarded for read in graph.nodes[0].behaviour.reads if read.key == "sla"}


@each(
    "if 'sla' in state:\n    print(state['sla'])",
    "if 'sla' in state.keys():\n    print(state['sla'])",
    "if {'sla'} <= state.keys():\n    print(state['sla'])",
    "if state.get('sla'):\n    print(state['sla'])",
    "state = {'sla': 1, **state}\nprint(state['sla'])",
    "print((DEFAULTS | state)['sla'])",
    "merged = {**DEFAULTS, **state}\nprint(merged['sla'])",
    "match state:\n    case {'sla': _}:\n        print(state['sla'])",
    "print(state.pop('sla', 1))",
)
def test_guarded(spelling):
    run(reading(spelling))
    assert guards(reading(spelling)) == {True}


@each(
    "print(state['sla'])",
    "print(state.pop('sla'))",
    "if 'name' in state:\n    print(state['sla'])",
    "if state['name']:\n    print(state['sla'])",
    "print({'name': '', **state}['sla'])",
)
def test_unguarded(spelling):
    with pytest.raises(KeyError):
        run(reading(spelling))
    assert guards(reading(spelling)) == {False}
