"""Tables of small LangGraph projects, through all the rules that are on by default."""

from pathlib import Path

import pytest

from statepin.analysis.project import build_model
from statepin.rules.catalogue import check_model
from statepin.source.files.tree import MemoryTree
from tests.rules.support import DEFAULT_RULES
from tests.rules.version.cases import assert_as_marked, read_cases

TABLES = sorted(path for path in Path(__file__).parent.glob("*/*.cases") if path.parent.name != "version")


@pytest.mark.parametrize(
    "case", [case for path in TABLES for case in read_cases(path)], ids=lambda case: case.title
)
def test_case(case):
    model = build_model(MemoryTree(case.sources("openarmature")))
    assert model.problems == ()
    findings = check_model(model, DEFAULT_RULES)
    found = [(each.location.path, each.location.line, each.rule, each.message) for each in findings]
    assert_as_marked(found, case.expected())
