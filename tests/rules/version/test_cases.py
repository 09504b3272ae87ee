"""The version rules on whole projects, from source to findings."""

from pathlib import Path

import pytest

from statepin.analysis.project import build_model
from statepin.model.finding import Severity
from statepin.rules.catalogue import FAMILIES, check_model
from statepin.source.files.tree import MemoryTree
from tests.rules.version.cases import VERSIONED, assert_as_marked, read_cases

HERE = Path(__file__).parent


def lint(files):
    model = build_model(MemoryTree(files))
    assert model.problems == ()
    return check_model(model, FAMILIES["version"])


def assert_case(case, framework):
    findings = lint(case.sources(framework))
    found = [(each.location.path, each.location.line, each.rule, each.message) for each in findings]
    assert_as_marked(found, case.expected("linter only"))


@pytest.mark.parametrize("framework", VERSIONED)
@pytest.mark.parametrize("case", read_cases(HERE / "spellings.cases"), ids=lambda case: case.title)
def test_spelling(case, framework):
    assert_case(case, framework)


@pytest.mark.parametrize("case", read_cases(HERE / "applications.cases"), ids=lambda case: case.title)
def test_application(case):
    assert_case(case, "openarmature")


@pytest.mark.parametrize("case", read_cases(HERE / "migrations.cases"), ids=lambda case: case.title)
def test_migrations(case):
    assert_case(case, "openarmature")


@pytest.mark.parametrize("case", read_cases(HERE / "conditions.cases"), ids=lambda case: case.title)
def test_conditions(case):
    assert_case(case, "openarmature")


@pytest.mark.parametrize("framework", VERSIONED)
@pytest.mark.parametrize(
    "case",
    [
        case
        for name in ("declared_types", "guards", "typed_application")
        for case in read_cases(HERE / f"{name}.cases")
    ],
    ids=lambda case: case.title,
)
def test_declared_types_and_guards(case, framework):
    assert_case(case, framework)


def test_an_input_that_cannot_be_told_is_listed():
    program = (
        "import json\nfrom openarmature.graph import *\nclass Order(State): ...\n"
        "graph = GraphBuilder(Order).compile()\n"
        "def known(order): graph.invoke(order)\n"
        "def unknown(order): graph.invoke(order)\n"
        "known(Order())\ngraph.invoke(json.loads(''))\n"
    )
    assert [
        (each.location.line, each.reason) for each in build_model(MemoryTree({"app.py": program})).unresolved
    ] == [
        (6, "the input isn't known: it is a parameter of unknown, and no caller was seen to fill it"),
        (8, "the input isn't known: it comes from json.loads(), which can't be followed"),
    ]


def lint_order(code):
    start = "from openarmature.graph import *\nclass Order(State):\n    schema_version = 'v1'\n"
    return lint({"app.py": start + code})


@pytest.mark.parametrize(
    ("body", "severity"),
    [
        ("schema_version = 'v2'", Severity.ERROR),
        ("note: str = ''", Severity.ERROR),
        ("def days(self): ...", Severity.WARNING),
        ("schema_version = 'v1'", Severity.WARNING),
    ],
)
def test_a_subclass_instance_is_an_error_when_data_is_at_stake(body, severity):
    findings = lint_order(
        f"class Sub(Order):\n    {body}\ng = GraphBuilder(Order).compile()\ng.invoke(Sub())\n"
    )
    (finding,) = [each for each in findings if each.rule == "subclass-instance"]
    assert finding.severity is severity
    assert (finding.location.line, finding.location.column, finding.location.end_column) == (7, 10, 15)
    assert [(each.location.line, each.message) for each in finding.related] == [
        (6, "the graph declares Order")
    ]


def test_an_instance_that_is_made_elsewhere_is_pointed_at():
    (finding,) = lint_order(
        "class Sub(Order):\n    note: str = ''\n"
        "def run(order):\n    GraphBuilder(Order).compile().invoke(order)\n"
        "run(Order())\nrun(Sub())\n"
    )
    assert finding.location.line == 7
    assert (9, "the Sub is made") in [(each.location.line, each.message) for each in finding.related]


@pytest.mark.parametrize(
    ("graphs", "severity"), [(0, Severity.WARNING), (1, Severity.ERROR), (2, Severity.ERROR)]
)
def test_shadowing_is_one_finding_that_points_at_each_graph(graphs, severity):
    (finding,) = lint_order(
        "class Sub(Order):\n    schema_version = 'v2'\n" + "GraphBuilder(Order)\n" * graphs
    )
    assert finding.severity is severity
    assert sorted(each.location.line for each in finding.related) == [3, *range(6, 6 + graphs)]
    assert finding.help.endswith('declare GraphBuilder(Sub) and register a migration from "v1" to "v2"')


@pytest.mark.parametrize(
    ("rest", "fixable"),
    [
        (": str = 'v2'", True),
        (": str = CURRENT", True),
        (": str", False),
        (": str = Field(default='v2')", False),
        (": str | None = None", False),
        (": int = 2", False),
        (" = 2", False),
    ],
)
def test_only_a_string_is_made_a_class_variable(rest, fixable):
    (finding,) = lint_order(f"CURRENT = 'v2'\nclass Other(State):\n    schema_version{rest}\n")
    assert finding.rule == "invalid-schema-version"
    assert (finding.fix is not None) == fixable
    if fixable:
        (edit,) = finding.fix.edits
        assert (edit.location.column, edit.location.end_column, edit.text) == (21, 24, "ClassVar[str]")
        assert not finding.fix.safe
