import codecs
import json

import pytest

from statepin.source.files.text import decode
from tests.project import CALLER, GRAPH, SUBCLASS, notebook
from tests.source.support import check, place, places, refusal

CALL = "graph.invoke(RushOrder())"
PATH = "my notebook.ipynb"


def found(*cells):
    """The cell, line and column of each finding, after a cell of prose and one with the graph."""
    return [each[1:4] for each in places(notebook("# Title", GRAPH, *cells), PATH)]


@pytest.mark.parametrize(
    "line",
    [
        "%pip install -qU 'langgraph>=1' (",
        '!echo it\'s """',
        "!pip install a \\\n    b \\\n    c",
        "if True:\n    !ls\n    %cd ..",
        "files = !ls (",
        "(a, b.c[0]) = !echo it's",
        "home: str = %env HOME",
        "graph?",
        "graph.nodes[0]??",
        "?graph",
        "*Order*?",
        "%%time?",
        "pip install langgraph",
        "ls -la ~/",
        "%timeit -n 3 print(1)",
        "%time for x in []: pass",
        "%time !ls",
        "x = (1\n% 2\n!= 3)",
        "x = 1 \\\n% 2",
        "x = '''\n!not a command\n'''",
        'x = f"{"("}"\n!ls',
        "x = 1  # why?",
        "run = env = 1\nrun -= 1\nenv not in [\n]",
        "await graph.drain()\nasync with graph: pass",
        "from __future__ import annotations",
        "x = '\ud800'",
    ],
    ids=ascii,
)
def test_ipython_syntax_before_a_fault(line):
    text = json.dumps(json.loads(notebook(GRAPH, f"{line}\n{CALL}")))
    assert places(text, PATH) == [(SUBCLASS, 2, line.count("\n") + 2, 14, 25)]


@pytest.mark.parametrize(
    "before",
    [
        "await ",
        "%time ",
        "%timeit x = ",
        "result = %time ",
        "%%time\n",
        "\n%%capture --no-stderr\n%%time\n",
        "# @title Run\n%%capture\n",
        "    ",
        "# comment\n\tx = 1\n\t",
        " x = 1\n",
        "  if graph:\n      x = 1\ny = 2\n  ",
        ">>> if graph:\n...     ",
        "# pasted\nIn [1]: x = 1\nIn [2]: ",
        "'é𠮷'; ",
    ],
    ids=ascii,
)
def test_code_keeps_its_line_and_column(before):
    assert found(before + CALL) == [(3, before.count("\n") + 1, len(before.rpartition("\n")[2]) + 14)]


@pytest.mark.parametrize("magic", ["%%bash", "%%writefile app.py", "%%capture\n%%sql"])
def test_the_body_of_other_cell_magics_is_not_run(magic):
    assert found(f"{magic}\n{CALL}\nit's (", CALL) == [(4, 1, 14)]


def test_a_name_is_what_the_last_cell_before_made_it():
    run = "graph.invoke(order)"
    assert found("order = RushOrder()", run, "order = Order()", run, "order = !ls", run) == [(4, 1, 14)]
    assert found("order = %time RushOrder()", run) == [(4, 1, 14)]
    assert found("graph = GraphBuilder(RushOrder).compile()", CALL) == []
    assert found("class RushOrder: pass", CALL) == []


@pytest.mark.parametrize(
    ("broken", "line"),
    [
        ("x = 1\ny = 2 3", 2),
        ("x = (1,\ny", 1),
        ("x = 1)", 1),
        ('x = 1\ny = """never closed\n', 2),
        ("x = f'{y", 1),
        ("x = 'y", 1),
        ("x = 1\ndef f():", 2),
        ("@decorator", 1),
        ("x = 1 + \\", 1),
        ("else:\n    pass", 1),
        ("try:\n    pass", 2),
        ("x = 1\n    y = 2", 2),
        ("x = 1\n\0", 2),
        ("Here is some prose.", 1),
    ],
    ids=ascii,
)
@pytest.mark.parametrize("indent", ["", "  "])
def test_a_broken_cell_is_named_and_the_others_are_checked(broken, line, indent):
    after = f'{indent}def run():\n{indent}    """Runs."""\n{indent}    {CALL}'
    findings, problems = check({PATH: notebook(GRAPH + "if graph: pass", broken, after)})
    assert [(each.cell, each.line) for each in problems] == [(2, line)]
    assert [place(each)[:3] for each in findings] == [(SUBCLASS, 3, 3)]


def test_a_message_cites_no_line_of_another_cell():
    assert refusal(notebook(GRAPH, "x = 'y"), PATH) == (2, 1, "invalid syntax: unterminated string literal")


def test_two_broken_cells_do_not_mend_each_other():
    findings, problems = check({PATH: notebook(GRAPH, "x = '''", CALL, "'''", "x = [", "]")})
    assert [each.cell for each in problems] == [2, 4, 5, 6]
    assert len(findings) == 1


def test_forms_that_editors_save():
    expected = [(SUBCLASS, 1, 18, 14, 25)]
    saved = notebook(CALLER)
    assert places(codecs.BOM_UTF8 + saved.replace("\n", "\r\n").encode(), PATH) == expected
    assert places(notebook(CALLER.replace("\n", "\r\n")), PATH) == expected
    assert places(json.dumps({"cells": [{"cell_type": "code", "source": CALLER}]}), PATH) == expected
    assert places(saved.replace('"nbformat": 4', '"nbformat": ' + "4" * 5_000), PATH) == expected


def test_other_languages_are_left_alone():
    cell = {"cell_type": "code", "source": "const graph = new StateGraph(Order)"}
    assert (
        places(json.dumps({"cells": [cell], "metadata": {"language_info": {"name": "typescript"}}}), PATH)
        == []
    )
    cell["metadata"] = {"vscode": {"languageId": "javascript"}}
    assert places(json.dumps({"cells": [cell]}), PATH) == []


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('{\n"cells": [\n<<<<<<< HEAD\n"StateGraph"', (0, 3, "it is not a valid notebook: Expecting value")),
        (
            '{"worksheets": ["StateGraph"]}',
            (0, 0, 'it is not a notebook of format 4: it has no list of "cells"'),
        ),
        (
            '{"cells": [{"cell_type": "code", "source": ["StateGraph", 1]}]}',
            (1, 0, 'it is not a valid notebook: the cell\'s "source" is not text'),
        ),
    ],
)
def test_a_damaged_notebook(content, expected):
    assert refusal(content, PATH) == expected


def test_an_empty_file_is_a_new_notebook():
    assert decode(PATH, b"").text == ""
