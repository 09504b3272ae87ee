"""Following branches together finds the pairs of nodes that LangGraph really runs in one step."""

import contextlib
import random
from itertools import combinations, product
from typing import TypedDict

import pytest
from langgraph.errors import GraphRecursionError
from langgraph.graph import START, StateGraph

from statepin.model.graph import Edge, EdgeKind, Graph
from statepin.model.parallel import supersteps
from statepin.model.traversal import grouped, reach


class Empty(TypedDict):
    unused: int


def real_pairs(names, edges):
    runs = []
    builder = StateGraph(Empty)
    for name in names:
        builder.add_node(
            name, lambda _, config, name=name: runs.append((config["metadata"]["langgraph_step"], name))
        )
    for source, target in edges:
        builder.add_edge(source, target)
    with contextlib.suppress(GraphRecursionError):
        builder.compile().invoke({"unused": 0}, {"recursion_limit": 40})
    return {frozenset(pair) for step in grouped(runs).values() for pair in combinations(step, 2)}


@pytest.mark.parametrize("seed", range(25))
def test_static_edges(seed):
    dice = random.Random(seed)
    names = [f"n{number}" for number in range(9)]
    edges = [(START, name) for name in dice.sample(names, 3)]
    edges += [(name, target) for name in names for target in dice.sample(names, dice.choice([0, 1, 1, 1, 2]))]
    # A fork counts even if no edge is seen to lead to it, but a real run shows only those that it reaches.
    reached = reach([START], lambda name: [target for source, target in edges if source == name])
    edges = [(source, target) for source, target in edges if source in reached]
    graph = Graph(
        "", None, None, "", None, (), edges=tuple(Edge(*ends, EdgeKind.STATIC, None) for ends in edges)
    )

    found = {
        frozenset(task.edge.target for task in pair)
        for step in supersteps(graph)
        for branches in combinations(step, 2)
        for pair in product(*branches)
    }

    assert found == real_pairs(names, edges)
