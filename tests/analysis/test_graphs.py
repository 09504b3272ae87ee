"""One graph in the model for each declaration, however many paths build and use it."""

import textwrap

import pytest

from statepin.analysis.project import build_model
from statepin.model.location import exclusive
from statepin.source.files.tree import MemoryTree

STATE = """
from typing import TypedDict
from langgraph.graph import END, START, StateGraph
class Trip(TypedDict):
    city: str
class Stay(TypedDict):
    room: int
def step(state):
    return {}
"""


def model_of(**files):
    sources = {f"{name}.py": "from state import *\n" + textwrap.dedent(text) for name, text in files.items()}
    return build_model(MemoryTree({"state.py": STATE, **sources}))


def edges(graph):
    return {(edge.source, edge.target) for edge in graph.edges}


def test_nodes_and_edges_that_are_added_in_loops():
    (graph,) = model_of(
        steps="STEPS = {'a': step, 'b': step, 'c': step}",
        app="""
        from steps import STEPS
        builder = StateGraph(Trip)
        for number, (name, action) in enumerate(STEPS.items(), 1):
            builder.add_node(f"{name}{number}", action)
        for one, other in zip([START, "a1"], ["a1", "b2"]):
            builder.add_edge(one, other)
        """,
    ).graphs
    assert [node.name for node in graph.nodes] == ["a1", "b2", "c3"]
    assert edges(graph) == {("__start__", "a1"), ("a1", "b2")}
    assert graph.all_nodes_known


def test_a_builder_that_three_files_work_on_is_one_graph():
    (graph,) = model_of(
        base="def start():\n    return StateGraph(Trip).add_node('a', step)",
        wiring="def wire(builder):\n    builder.add_node('b', step)",
        app="import base, wiring\nbuilder = base.start()\nwiring.wire(builder)",
        serve="from app import builder\ngraph = builder.compile(checkpointer=saver)",
    ).graphs
    assert [(node.name, node.when) for node in graph.nodes] == [("a", frozenset()), ("b", frozenset())]
    assert graph.saved


def test_a_factory_gives_a_graph_for_each_schema_that_its_callers_pass():
    model = model_of(
        factory="def build(schema):\n    return StateGraph(schema).compile()",
        one="from factory import build\nbuild(Trip)",
        two="import factory\ndef main():\n    factory.build(schema=Stay)",
    )
    assert sorted(graph.state.name for graph in model.graphs) == ["Stay", "Trip"]
    assert not model.unresolved


def test_a_factory_with_no_caller_is_listed_with_the_reason():
    model = model_of(factory="def build(schema):\n    return StateGraph(schema).compile()")
    (site,) = model.unresolved
    assert not model.graphs
    assert (site.location.path, site.location.line, site.hides_graph) == ("factory.py", 3, True)
    assert "a parameter of build" in site.reason


def test_each_subclass_gives_its_own_schema_to_the_base_class_s_builder():
    model = model_of(
        base="""
        class Agent:
            def __init__(self):
                self.builder = StateGraph(self.state_type)
                self.wire()
        """,
        agents="""
        from base import Agent
        class Booker(Agent):
            state_type = Stay
            def wire(self):
                self.builder.add_node("book", step)
        """,
    )
    assert [(graph.state.name, [node.name for node in graph.nodes]) for graph in model.graphs] == [
        ("Stay", ["book"])
    ]


def test_edges_that_different_callers_choose_never_run_together():
    (graph,) = model_of(
        factory="""
        def build(nodes):
            builder = StateGraph(Trip)
            for name, action in nodes.items():
                builder.add_node(name, action).add_edge(START, name)
            return builder.compile()
        """,
        app="from factory import build\nbuild({'a': step})\nbuild({'b': step})",
    ).graphs
    one, other = graph.edges
    assert exclusive(one.when, other.when)


def test_a_subgraph_is_saved_by_the_graph_around_it():
    model = model_of(
        inner="leg = StateGraph(Stay).add_node('a', step).compile()",
        outer="from inner import leg\nStateGraph(Trip).add_node('leg', leg).compile(checkpointer=saver)",
    )
    inner, outer = model.graphs
    assert (inner.saved, inner.outermost, outer.outermost) == (True, False, True)
    assert outer.nodes[0].subgraphs[0].graph == inner


def test_a_builder_that_goes_out_of_sight_is_not_taken_as_complete():
    (graph,) = model_of(app="import plugins\nbuilder = StateGraph(Trip)\nplugins.extend(builder)").graphs
    assert (graph.all_nodes_known, graph.all_keys_known) == (False, False)


def test_a_graph_that_a_later_method_builds_is_found_where_it_is_run():
    (graph,) = model_of(
        service="""
        class Service:
            def __init__(self):
                self._graph = None
            def run(self):
                return self._graph.invoke({"town": 1})
            def start(self):
                self._graph = StateGraph(Trip).compile()
        """
    ).graphs
    assert [key for each in graph.invocations for key, _ in each.keys] == ["town"]


def inputs(model):
    return [key for graph in model.graphs for each in graph.invocations for key, _ in each.keys]


def test_a_graph_that_is_handed_to_a_service_is_found_where_the_service_runs_it():
    model = model_of(
        service="""
        class Service:
            def __init__(self, graph):
                self._graph = graph
            def handle(self):
                return self._graph.invoke({"town": 1})
        """,
        app="from service import Service\nService(StateGraph(Trip).compile())",
    )
    assert inputs(model) == ["town"]


def test_a_graph_that_is_kept_on_a_web_application():
    model = model_of(
        app="""
        def handle(request):
            return request.app.state.trips.invoke({"town": 1})
        def lifespan(app):
            app.state.trips = StateGraph(Trip).compile()
        """
    )
    assert inputs(model) == ["town"]


def test_nodes_from_a_registry_that_decorators_fill_are_not_taken_as_none():
    (graph,) = model_of(
        app="""
        NODES = {}
        def register(action):
            NODES[action.__name__] = action
        builder = StateGraph(Trip)
        for name, action in NODES.items():
            builder.add_node(name, action)
        """
    ).graphs
    assert not graph.all_nodes_known


def test_two_tests_of_one_flag_are_one_choice():
    (graph,) = model_of(
        app="""
        def build(fast):
            builder = StateGraph(Trip)
            if fast:
                builder.add_edge(START, "a")
            if not fast:
                builder.add_edge(START, "b")
        """
    ).graphs
    one, other = graph.edges
    assert exclusive(one.when, other.when)


def test_a_node_that_builds_the_graph_that_it_is_in_ends():
    (graph,) = model_of(app="def again(state):\n    StateGraph(Trip).add_node(again).compile()").graphs
    assert {node.name for node in graph.nodes} == {"again"}


ENGINE = """
class Engine:
    schema = Trip
    def __init__(self, schema=None):
        self.schema = schema or self.schema
    def start(self):
        return StateGraph(self.schema).add_node(step).compile()
def declare(schema):
    StateGraph(schema).add_node(step)
    return schema
def relay(**options):
    return Engine(**options).start()
"""


@pytest.mark.parametrize(
    ("path", "use"),
    [
        ("app", "class Mine(Engine):\n    schema = Stay"),
        ("app", "engine = Engine(Stay)"),
        ("app", "from engine import relay\nrelay(schema=Stay)"),
        ("app", "@declare\nclass Stay(TypedDict):\n    room: int"),
        ("test_app", "class Stay(TypedDict):\n    room: int\ndef test_it():\n    declare(Stay).invoke({})"),
    ],
)
def test_a_schema_that_another_file_hands_to_an_engine_gets_a_whole_graph(path, use):
    model = model_of(engine=ENGINE, **{path: f"from engine import Engine, declare\n{use}"})
    assert [[node.name for node in graph.nodes] for graph in model.graphs if graph.state.name == "Stay"] == [
        ["step"]
    ]


def test_a_helper_that_adds_to_the_module_s_builder_runs_before_the_compile():
    (graph,) = model_of(
        app="b = StateGraph(Trip)\ndef more():\n    b.add_node(step)\nmore()\nb.compile()"
    ).graphs
    assert [node.name for node in graph.nodes] == ["step"]


def test_a_broken_file_is_a_problem_only_for_the_files_that_it_bears_on():
    broken = "from langgraph.graph import StateGraph\ndef broken(:\n"
    user = "from langgraph.graph import StateGraph\nfrom broken import Trip\nStateGraph(Trip)\n"
    tree = MemoryTree({"broken.py": broken, "apart/state.py": STATE, "linked/app.py": user})
    assert not build_model(tree, within=["apart"]).problems
    assert [each.path for each in build_model(tree, within=["linked"]).problems] == ["broken.py"]
