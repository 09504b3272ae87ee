"""What the linter makes of files that are given outright."""

from statepin.analysis.project import build_model
from statepin.rules.catalogue import check_model
from statepin.source.files.tree import MemoryTree
from tests.rules.support import DEFAULT_RULES


def check(files):
    """The findings and the problems."""
    model = build_model(MemoryTree(files))
    return check_model(model, DEFAULT_RULES), list(model.problems)


def places(content, path="app.py"):
    """The rule, cell, line and columns of each finding in a file that has no problem."""
    findings, problems = check({path: content})
    assert problems == []
    return [place(each) for each in findings]


def place(finding):
    at = finding.location
    return finding.rule, at.cell, at.line, at.column, at.end_column


def refusal(content, path="app.py"):
    """The cell, line and message of a file's one problem."""
    _, (problem,) = check({path: content})
    assert problem.path == path
    return problem.cell, problem.line, problem.message
