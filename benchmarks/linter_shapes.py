"""Generates projects of any size, in shapes that tempt an analysis to do more than linear work.

Each has a fault at its far end: a node writes a key that starts with `PLANTED_KEY`, which isn't declared.
"""

from collections.abc import Callable
from typing import NamedTuple

PLANTED_KEY = "planted"

_IMPORTS = """\
import operator
from typing import Annotated, TypedDict
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, StateGraph
"""
_STATE = """
class State(TypedDict):
    notes: Annotated[list[str], operator.add]
    rounds: int
"""
_ONE_NODE = """
builder = StateGraph(State)
builder.add_node("work", work)
builder.add_edge(START, "work")
graph = builder.compile(checkpointer=InMemorySaver())
"""
_LOOP = """
def route(state: State):
    return "work" if state["rounds"] < 3 else END

def build(checkpointer=None):
    builder = StateGraph(State)
    builder.add_node("work", work)
    builder.add_edge(START, "work")
    builder.add_conditional_edges("work", route)
    return builder.compile(checkpointer=checkpointer)
"""


def _keys(size: int) -> list[str]:
    """The key that each of so many writes goes to."""
    return ["notes"] * (size - 1) + [PLANTED_KEY]


def _node(name: str, key: str) -> str:
    return f"\ndef {name}(state: State):\n    return {{'{key}': [str(state['rounds'])]}}\n"


def _many_nodes(size: int, sources: list[str]) -> str:
    """A graph in which each node has an edge from the source with the same index."""
    nodes = [_node(f"node{n}", key) for n, key in enumerate(_keys(size))]
    wiring = [
        f"builder.add_node('node{n}', node{n})\nbuilder.add_edge({source}, 'node{n}')\n"
        for n, source in enumerate(sources)
    ]
    compiling = "graph = builder.compile(checkpointer=InMemorySaver())\n"
    return "".join([_IMPORTS, _STATE, *nodes, "\nbuilder = StateGraph(State)\n", *wiring, compiling])


def one_node() -> dict[str, str]:
    return {"app.py": _IMPORTS + _STATE + _node("work", PLANTED_KEY) + _ONE_NODE}


def spreads(size: int) -> dict[str, str]:
    """Both ends have a fault, since the chain can be followed from either."""
    fields = "".join(f"    key{n}: int\n" for n in range(size))
    keys = [f"{PLANTED_KEY}_first", *(f"key{n}" for n in range(1, size - 1)), f"{PLANTED_KEY}_last"]
    steps = "".join(
        f"    if state['key{n}'] < 0:\n        out = {{**out, '{key}': 0}}\n" for n, key in enumerate(keys)
    )
    work = f"\ndef work(state: State):\n    out = {{}}\n{steps}    return out\n"
    return {"app.py": f"{_IMPORTS}\nclass State(TypedDict):\n{fields}{work}{_ONE_NODE}"}


def inheritance(size: int) -> dict[str, str]:
    """The node also writes the first class's field, so losing that class gives a second finding."""
    bases = ["TypedDict", *(f"Level{n}" for n in range(size - 1))]
    names = [*bases[1:], "State"]
    classes = "".join(f"\nclass {names[n]}({bases[n]}):\n    key{n}: int\n" for n in range(size))
    work = f"\ndef work(state: State):\n    return {{'key0': 0, '{PLANTED_KEY}': 0}}\n"
    return {"app.py": _IMPORTS + classes + work + _ONE_NODE}


def branches(size: int) -> dict[str, str]:
    return {"app.py": _many_nodes(size, ["START"] * size)}


def returns(size: int) -> dict[str, str]:
    exits = "".join(
        f"    if state['rounds'] == {n}:\n        return {{'{key}': ['{n}']}}\n"
        for n, key in enumerate(_keys(size))
    )
    return {"app.py": f"{_IMPORTS}{_STATE}\ndef work(state: State):\n{exits}    return {{}}\n{_ONE_NODE}"}


def importers(size: int) -> dict[str, str]:
    user = "from app import graph\n\ndef main(config):\n    return graph.invoke({'rounds': 0}, config)\n"
    chain = ["START", *(f"'node{n}'" for n in range(size - 1))]
    return {"app.py": _many_nodes(size, chain)} | {f"user{n}.py": user for n in range(size)}


def graphs(size: int) -> dict[str, str]:
    files = {}
    for n, key in enumerate(_keys(size)):
        # No two files are alike, so that nothing can be learnt once from their contents.
        graph = _IMPORTS + _STATE + _node("work", key) + _LOOP
        files[f"app/graph{n:05}.py"] = graph.replace("work", f"work{n}")
        files[f"app/user{n:05}.py"] = (
            f"from app.graph{n:05} import build\n\ndef main():\n    return build().invoke({{'rounds': 0}})\n"
        )
    return files


class Shape(NamedTuple):
    generate: Callable[[int], dict[str, str]]
    size: int
    """The smaller of the two sizes that are compared."""
    unit: str


SHAPES = {
    "spreads": Shape(spreads, 15, "conditional `{**out, key: value}` in one node"),
    "inheritance": Shape(inheritance, 30, "state classes, each inheriting from the last"),
    "branches": Shape(branches, 50, "parallel branches"),
    "returns": Shape(returns, 100, "returns in one node"),
    "importers": Shape(importers, 20, "nodes, and as many files that invoke the graph"),
    "graphs": Shape(graphs, 200, "separate graphs"),
}
