"""The work of the rules, `show` and the lock grows in proportion to the model."""

import sys

import pytest

from statepin.analysis.project import build_model
from statepin.evolution.lock.capture import capture
from statepin.report.schema_json import describe_graph
from statepin.rules.catalogue import RULES, check_model
from statepin.source.files.tree import MemoryTree
from tests.rules.state.spellings import program


def measure(source):
    """The lines of Python that run once the model is built, and the findings."""
    model = build_model(MemoryTree({"app.py": source}), assume_checkpointed=True)
    names = [rule.name for rule in RULES.values()]
    lines = 0

    def trace(frame, event, argument):
        nonlocal lines
        lines += 1
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        findings = check_model(model, names)
        capture(model)
        for graph in model.graphs:
            describe_graph(graph, str)
    finally:
        sys.settrace(before)
    return lines, findings


def branches(size, update, wiring, start=""):
    numbers = range(size)
    return program(
        "class Quotes(TypedDict, total=False):\n    offer: int\n    log: Annotated[list, operator.add]\n"
        + "".join(f"    key{n}: int\n" for n in numbers),
        "builder = StateGraph(Quotes).add_node('join', lambda state: {'offer': state['key0']})",
        *(
            f"builder.add_node('a{n}', lambda state: {update})".replace("#", str(n))
            + f"\nbuilder.add_node('b{n}', lambda state: {{'log': [state['key{n}']]}})"
            + f"\n{wiring}".replace("#", str(n))
            for n in numbers
        ),
        start.replace("ALL", str([f"a{n}" for n in numbers])),
        "builder.compile()",
    )


FORK = "builder.add_edge(START, 'a#')"
WIRINGS = {
    "fork": (FORK, ""),
    "merge": (f"{FORK}.add_edge('a#', 'b#').add_edge('b#', 'join')", ""),
    "join": (FORK, "builder.add_edge(ALL, 'join').add_edge('join', END)"),
    "router": ("builder.add_edge('a#', 'join')", "builder.add_conditional_edges(START, lambda state: ALL)"),
    "retry": (f"{FORK}.add_conditional_edges('a#', lambda state: 'a#' if state['key#'] else 'join')", ""),
}
UPDATES = {
    "{'key#': 1}": False,
    "{'log': [1]}": False,
    "{'offer': 1}": True,
    "{'offer': 1} if state['key#'] else {}": True,
    "{'offer': 1} if state['key0'] == # else {}": False,
}


@pytest.mark.parametrize(
    ("wiring", "update"),
    [*(("fork", update) for update in UPDATES), *((name, "{'offer': 1}") for name in list(WIRINGS)[1:])],
)
def test_parallel_branches(wiring, update):
    (few, _), (many, findings) = (measure(branches(size, update, *WIRINGS[wiring])) for size in (8, 80))
    assert many < 15 * few
    clashes = [each for each in findings if each.rule == "parallel-write"]
    assert len(clashes) == UPDATES[update]
    for clash in clashes:
        writers = {note.message.split()[0] for note in clash.related}
        assert writers == {f"a{n}" for n in range(80)}


def test_parallel_loops_of_different_lengths():
    lengths = (2, 3, 5, 7, 11, 13)
    source = program(
        "class Quotes(TypedDict):\n    offer: int\nbuilder = StateGraph(Quotes)",
        *(f"builder.add_edge(START, '{size}.0')" for size in lengths),
        *(
            f"builder.add_node('{size}.{n}', lambda state: {{}})"
            f".add_edge('{size}.{n}', '{size}.{(n + 1) % size}')"
            for size in lengths
            for n in range(size)
        ),
    )
    # The loops line up in 30,030 ways, and their nodes make 820 pairs.
    assert measure(source)[0] < 820 * 1000


def test_many_returns():
    def returns(size):
        return program(
            "class Quotes(TypedDict):\n    offer: int\n    log: Annotated[list, operator.add]",
            "def pick(state):\n"
            + "".join(
                f"    if state['offer'] == {n}:\n        return {{'offer': {n}, 'log': state['log'] + [1]}}\n"
                for n in range(size)
            ),
            "builder = StateGraph(Quotes).add_node(pick).add_node('other', lambda state: {'offer': 1})",
            "builder.add_edge(START, 'pick').add_edge(START, 'other')",
        )

    (few, _), (many, findings) = (measure(returns(size)) for size in (10, 100))
    assert many < 15 * few
    assert {each.rule for each in findings} == {"parallel-write", "duplicated-accumulator"}


@pytest.mark.parametrize(("body", "faults"), [("pass", 0), ("schema_version = 'v#'", 100)])
def test_deep_inheritance(body, faults):
    def chain(size):
        return (
            "from statepin_runtime import GraphBuilder, State\n"
            "class Order0(State):\n    schema_version = 'v0'\nGraphBuilder(Order0)\n"
        ) + "".join(
            f"class Order{n + 1}(Order{n}):\n    {body}\n".replace("#", str(n + 1)) for n in range(size)
        )

    (few, _), (many, findings) = (measure(chain(size)) for size in (10, 100))
    # Each class lists all of its ancestors, so it is that list's length which the work may follow.
    assert many / sum(range(101)) < few / sum(range(11)) / 2
    assert [each.rule for each in findings] == ["shadowed-schema-version"] * faults
