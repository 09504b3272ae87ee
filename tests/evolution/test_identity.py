"""Graphs keep their identity when they move, and one that goes out of sight is reported."""

import pytest

from tests.evolution.support import findings, langgraph, line_of, rules, typed

OLD, BROKEN = langgraph("x: int", "y: str"), langgraph("x: str", "y: str")
OTHER = (
    langgraph("topic: str", "x: str", nodes=("plan", "write"))
    .replace("St)", "Essay)")
    .replace("St(", "Essay(")
)
DYNAMIC = OLD.replace("StateGraph(St)", "StateGraph(saver.schema())")


def renamed(source):
    return (
        source.replace("def build", "def make")
        .replace("class St(", "class Order(")
        .replace("(St)", "(Order)")
    )


@pytest.mark.parametrize("path", ["app.py", "pkg/graphs.py"])
def test_a_graph_is_known_under_new_names(path):
    assert rules(OLD, {path: renamed(OLD)}) == []
    assert rules(OLD, {path: renamed(BROKEN)}) == ["field-retyped"]


def test_new_and_deleted_graphs_are_no_break():
    assert rules(OLD, {"app.py": OLD, "copy.py": BROKEN}) == []
    assert rules({"app.py": OLD, "copy.py": BROKEN}, OLD) == []
    assert rules(OLD, {"essay.py": OTHER}) == []


def test_a_graph_that_was_not_saved_has_no_old_threads():
    unsaved = OLD.replace("checkpointer=saver, ", "")
    assert rules(unsaved, BROKEN) == []
    assert rules(OLD, BROKEN.replace("checkpointer=saver, ", "")) == ["field-retyped"]


@pytest.mark.parametrize("layout", ["app{}/main.py", "apps/app{}/app.py"])
def test_copies_of_one_script_are_told_apart_by_their_folders(layout):
    def source(number):
        return langgraph(f"x: {'int' if number % 2 else 'str'}", "y: str")

    old = {f"app{number}/app.py": source(number) for number in range(1, 13)}
    new = {layout.format(number): source(number + (number == 7)) for number in range(2, 13)}
    assert [finding.location.path for finding in findings(old, new)] == [layout.format(7)]


def test_graphs_of_one_name_are_told_apart_by_their_contents():
    def script(*schemas):
        graphs = [f'builder = StateGraph({name})\nbuilder.add_node("n", idle)\n' for name in schemas]
        classes = "class A(TypedDict):\n    a: int\n    k: int\nclass B(TypedDict):\n    b: int\n    k: str\n"
        return (
            OLD
            + classes
            + "".join(f"{graph}builder.compile(checkpointer=open_saver())\n" for graph in graphs)
        )

    assert rules(script("A", "B"), script("B", "A")) == []
    assert rules(script("A", "B"), script("B")) == []
    assert rules(script("A", "B"), script("B", "A").replace("b: int", "b: str")) == ["field-retyped"]


@pytest.mark.parametrize("path", ["app.py", "moved.py"])
def test_a_graph_that_can_no_longer_be_resolved_is_reported(path):
    [finding] = findings(OLD, {path: DYNAMIC})
    assert (finding.rule, finding.location.path) == ("unresolved-graph", path)


def test_a_graph_that_never_could_be_resolved_does_not_stand_for_a_deleted_one():
    assert rules({"app.py": OLD, "dynamic.py": DYNAMIC}, {"dynamic.py": DYNAMIC}) == []


def test_a_graph_whose_file_no_longer_parses_is_reported():
    assert rules(OLD, OLD + "def (") == ["unresolved-graph"]


def test_fields_and_nodes_that_go_out_of_sight_are_reported():
    hidden_field = langgraph("x: int", before="from elsewhere import Base\n").replace("St(", "St(Base, ")
    assert "the field y can no longer be found" in findings(OLD, hidden_field)[0].message
    hidden_node = OLD.replace('add_node("work"', "add_node(saver.name()")
    assert 'the node "work" can no longer be found' in findings(OLD, hidden_node)[0].message


def test_the_visible_part_of_a_graph_is_compared_where_the_rest_was_always_out_of_sight():
    def source(*fields, **options):
        wiring = "builder.add_node(saver.name(), idle)"
        return langgraph(*fields, before="from elsewhere import Base\n", wiring=wiring, **options).replace(
            "St(", "St(Base, "
        )

    old = source("x: int")
    assert rules(old, source("x: int", "y: int", body='return {"x": state["y"]}')) == ["unsafe-field-added"]
    assert rules(old, source("z: int", nodes=("act",))) == ["field-removed", "node-changed"]


def test_a_notebook_that_redefines_one_graph_many_times_equals_itself():
    def script(numbers):
        cell = typed("Item", "k: Literal[{0}]") + typed("S", "i: Item", "n: Literal[{0}]")
        cell += 'builder = StateGraph(S).add_node("n", idle)\nbuilder.compile(checkpointer=open_saver())\n'
        return OLD + "".join(map(cell.format, numbers))

    assert rules(script(range(12)), script(range(12))) == []
    assert rules(script(range(12)), script(range(1, 12))) == []


def test_a_builder_that_now_comes_from_a_library_is_no_deleted_graph():
    new = OLD.replace("from langgraph.graph import StateGraph", "from elsewhere import make as StateGraph")
    [finding] = findings(OLD, new)
    assert (finding.rule, 'add_node("work"' in line_of(new, finding)) == ("unresolved-graph", True)
    assert rules(OLD, new.replace("builder.add_node", "# builder.add_node")) == []
