"""A long file's outline is made without its functions' bodies. That must change no fact."""

import argparse
import ast
import dataclasses
import inspect
import pydoc
import typing
from pathlib import Path

import pytest

from statepin.analysis.project import build_model
from statepin.source.files.text import decode
from statepin.source.files.tree import MemoryTree
from statepin.source.syntax import outline

AWKWARD = """
def string():
    return \'\'\'
def inside():
    pass
\'\'\'
def flush():
    return \"\"\"
not code
    \"\"\"
SAMPLE = \"\"\"
def sample():
    pass
    \"\"\"
class A:
    @property
    async def wrapped(
        self,
    ) -> int:
        x = 1
# at the margin
        return x
        # after the end
    def short(self): return 1
    size = 2
def last():
    return 1 + \\
2
"""
PADDING = "\n" + "# padding\n" * 2_000
BRACKET = "\ndef bracket():\n    return [\n1]\ndef after():\n    pass\n"
TEXTS = {
    module.__name__: Path(module.__file__).read_text()
    for module in (argparse, dataclasses, inspect, pydoc, typing)
}
TEXTS |= {"awkward": AWKWARD + PADDING, "bracket": BRACKET + PADDING}


@pytest.mark.parametrize("name", TEXTS)
def test_the_outline_is_that_of_the_whole_text(name):
    source = decode("long.py", TEXTS[name].encode())

    def statements(module):
        return [each for gap in outline.gaps_in(source, module.body) for each in gap.statements]

    assert statements(outline.parse_for_outline(source.text)) == statements(ast.parse(source.text))


def test_a_fault_in_a_function_that_no_graph_needs_is_still_named():
    graph = "from langgraph.graph import StateGraph\nStateGraph(dict)\ndef unused():\n    x = = 1\n"
    model = build_model(MemoryTree({"app.py": graph + PADDING}))
    assert [(each.path, each.line) for each in model.problems] == [("app.py", 4)]
