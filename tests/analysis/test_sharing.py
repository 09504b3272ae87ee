"""Work is shared between the callers and importers of a graph, and no caller's faults are lost by it."""

import pytest

from statepin.analysis.frameworks.builders import Builder
from statepin.analysis.nodes.behaviour import SymbolicRun
from statepin.analysis.project import build_model
from statepin.rules.catalogue import MODEL_RULES, each_finding
from statepin.source.files.tree import MemoryTree

FACTORY = """
from typing import TypedDict
from langgraph.graph import START, StateGraph
class State(TypedDict):
    a: int
def plain(state):
    return {"a": 1}
def make(key, extra=plain):
    def node(state):
        return {key: 1}
    builder = StateGraph(State)
    builder.add_node("plain", plain)
    builder.add_node("node", node)
    builder.add_node("extra", extra)
    builder.add_edge(START, "plain")
    return builder.compile()
"""


def unknown_keys(files):
    findings = each_finding(build_model(MemoryTree(files)), {"unknown-key"})
    return sorted({each.message.split("`")[1] for each in findings})


def counted(monkeypatch, owner, name):
    calls, real = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: calls.append(given) or real(*given))
    return calls


@pytest.mark.parametrize("path", ["factory.py", "main.py", "test_main.py"])
def test_every_call_of_a_factory_is_checked_wherever_it_is(path):
    calls = "".join(f"def test_{n}():\n    make(f'typo{n}')\n" for n in range(6))
    files = {"factory.py": FACTORY}
    files[path] = files.get(path, "from factory import make\n") + calls
    assert unknown_keys(files) == [f"typo{n}" for n in range(6)]


def test_a_test_that_only_hands_a_graph_to_a_helper_is_checked():
    files = {
        "factory.py": FACTORY + "graph = make('a')\n",
        "helpers.py": "def run(runnable):\n    return runnable.invoke({'typo': 1})\n",
        "test_it.py": "from factory import graph\nfrom helpers import run\ndef test_it():\n    run(graph)\n",
    }
    assert unknown_keys(files) == ["typo"]


def test_a_node_runs_once_for_each_distinct_closure(monkeypatch):
    runs = counted(monkeypatch, SymbolicRun, "__init__")

    def count(callers):
        runs.clear()
        files = {f"use{n}.py": f"from factory import make\nmake('typo{n % 2}')\n" for n in range(callers)}
        assert unknown_keys(files | {"factory.py": FACTORY}) == ["typo0", "typo1"]
        return len(runs)

    assert count(10) == count(2)


WRAPPED_FACTORY = """
from langgraph.graph import StateGraph
from factory import State
def make_with(client, extra):
    model = connect(client) if isinstance(client, str) else client
    def ask(state):
        return {"a": model.invoke(state["a"])}
    return StateGraph(State).add_node("ask", ask).add_node("extra", extra).compile()
class Agent:
    def __init__(self, client, extra):
        self.settings = {"client": client, "extra": extra}
        self.graph = self.build()
    def build(self):
        return make_with(self.settings["client"], self.settings["extra"])
    def change(self, **changes):
        for name, value in changes.items():
            self.settings[name] = value
        self.graph = self.build()
"""


def test_a_node_runs_once_for_callers_that_say_nothing_more_of_its_closure(monkeypatch):
    runs = counted(monkeypatch, SymbolicRun, "__init__")
    files = {"factory.py": FACTORY, "agent.py": WRAPPED_FACTORY}
    assert unknown_keys(files) == []
    assert sum(call.action.site.text == "ask" for _, _, call in runs) == 1
    files["main.py"] = "from agent import make_with\nmake_with('model', lambda state: {'typo': 1})\n"
    assert unknown_keys(files) == ["typo"]


def findings_of(files):
    return {each.rule for each in each_finding(build_model(MemoryTree(files)), MODEL_RULES)}


ONE_NODE = """
import operator
from typing import Annotated, TypedDict
from langgraph.graph import START, StateGraph
from langgraph.types import Command
class State(TypedDict):
    log: Annotated[list, operator.add]
def wired(step):
    return StateGraph(State).add_node("step", step).add_edge(START, "step").compile()
"""


@pytest.mark.parametrize("target", ["given or default", "given or load() or default"])
@pytest.mark.parametrize("defaults", [("__end__", "typo"), ("typo", "__end__")])
def test_closures_that_differ_by_a_constant_beside_a_parameter_share_no_run(target, defaults):
    code = f"def make(given, default):\n    target = {target}\n"
    code += "    return wired(lambda state: Command(goto=target))\n"
    code += "".join(
        f"def use{n}(given):\n    return make(given, {each!r})\n" for n, each in enumerate(defaults)
    )
    assert "unknown-route" in findings_of({"app.py": ONE_NODE + code})


@pytest.mark.parametrize("first", ["write or DEFAULTS.get('write')", "write"])
def test_a_shared_run_still_has_the_callers_of_each_wrapper_looked_for(first):
    code = f"""
DEFAULTS = {{}}
def make(write):
    step = lambda state: {{"log": write(state)}}
    return StateGraph(State).add_node("step", step).add_edge(START, "step").compile()
def one(write):
    return make({first})
def two(write):
    return make(write)
"""
    user = "from app import two\ngraph = two(lambda state: state['log'] + ['x'])\n"
    assert "duplicated-accumulator" in findings_of({"app.py": ONE_NODE + code, "main.py": user})


def test_a_factory_is_followed_in_a_file_that_has_another_of_the_same_name():
    own = "def wired(step):\n    return StateGraph(lib.State).add_node('b', step).compile()\n"
    app = f"import lib\nfrom lib import StateGraph\n{own}graph = lib.wired(lambda state: {{'typo': 1}})\n"
    assert unknown_keys({"lib.py": ONE_NODE, "app.py": app, "main.py": "import app\n"}) == ["typo"]


def test_an_importer_wires_a_graph_up_only_if_it_needs_the_nodes(monkeypatch):
    steps = counted(monkeypatch, Builder, "invoke")
    files = {"factory.py": FACTORY + "graph = make('a')\n"}
    files |= {f"use{n}.py": "from factory import graph\ngraph.invoke({'typo': 1})\n" for n in range(5)}
    assert unknown_keys(files) == ["typo"]
    assert sum(method == "add_edge" for _, method, _ in steps) == 2
    files["outer.py"] = (
        "from factory import State, StateGraph, graph\nouter = StateGraph(State).add_node('inner', graph)\n"
    )
    inner = [each for each in build_model(MemoryTree(files)).graphs if each.name == "make"]
    assert [[node.name for node in each.nodes if node.name != "node"] for each in inner] == [
        ["plain", "extra"]
    ]


def test_steps_that_an_importer_adds_come_after_the_deferred_ones():
    files = {
        "base.py": "from langgraph.graph import StateGraph\nbuilder = StateGraph(dict)\n"
        "builder.add_node('a', print)\nbuilder.add_node('b', print)\nearly = builder.compile()\n",
        "more.py": "from base import builder\nbuilder.add_node('c', print)\nlate = builder.compile()\n",
    }
    (graph,) = build_model(MemoryTree(files)).graphs
    assert [node.name for node in graph.nodes] == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("other", "is_known"),
    [
        ("from steps import NODES\nNODES.append(print)\n", False),
        ("import steps\n(steps . NODES) . append(print)\n", False),
        ("from elsewhere import NODES\nNODES.append(print)\n", True),
        ('from steps import NODES\n"""\nNODES.append(print)\n"""\n', True),
    ],
)
def test_only_a_real_addition_to_the_same_list_leaves_it_open(other, is_known):
    files = {
        "steps.py": "def plan(state): ...\nNODES = [plan]\n",
        "app.py": "from langgraph.graph import StateGraph\nfrom steps import NODES\n"
        "builder = StateGraph(dict)\nfor node in NODES:\n    builder.add_node(node)\n",
        "elsewhere.py": "NODES = []\n",
        "other.py": other,
    }
    assert build_model(MemoryTree(files)).graphs[0].all_nodes_known is is_known


@pytest.mark.parametrize(
    "user",
    [
        "# from old import a, \\\nfrom factory import graph\ngraph.invoke({'typo': 1})\n",
        "# from old import (a,\nfrom factory import graph\ngraph.invoke({'typo': 1})\n",
        "from factory import graph\ndef main():\n    class Page:\n        def graph(self): ...\n"
        "    graph.invoke({'typo': 1})\n",
    ],
)
def test_nothing_that_looks_like_an_import_or_a_local_hides_a_use(user):
    assert unknown_keys({"factory.py": FACTORY + "graph = make('a')\n", "user.py": user}) == ["typo"]
