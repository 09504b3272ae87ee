"""Every example on every rule's page, through the linter and on the real framework."""

import ast
import contextlib
import io
import json
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest

from statepin.rules import catalogue
from statepin.rules.catalogue import FAMILIES, FAMILY_OF, RULES, check_model
from statepin.source.files.tree import MemoryTree
from tests.rules.pages import PageError, read_page
from tests.rules.support import DEFAULT_RULES, source_for
from tests.rules.witness_server import WitnessServer
from tests.support import needs_openarmature

FRAMEWORKS = {"langgraph", "openarmature", "statepin_runtime"}
MODEL_RULES = {name for family in ("version", "state", "flow", "pause") for name in FAMILIES[family]}


def cases(names, *, runs):
    for name in names:
        try:
            examples = read_page(name).examples
        except PageError:
            continue  # The test of the page's form reports it.
        for example in examples:
            for framework in example.bad.frameworks or ([] if runs else [None]):
                marks = [needs_openarmature] if runs and framework == "openarmature" else []
                title = "-".join(example.title.replace("`", "").split())
                yield pytest.param(name, example, framework, id=f"{name}:{title}:{framework}", marks=marks)


def every_example(names=RULES, *, runs):
    return pytest.mark.parametrize(("name", "example", "framework"), list(cases(names, runs=runs)))


@pytest.fixture(scope="module")
def server():
    with contextlib.closing(WitnessServer()) as server:
        yield server


def run(server, folder, source, example, framework):
    """Run a program; for an evolution example, after the old program has saved."""
    if sys.version_info < (3, 12):
        try:
            ast.parse(source)
        except SyntaxError:
            pytest.skip("the example's syntax needs Python 3.12 or newer")
    if example.old is None:
        return server.run(folder, source)
    saved = server.run(folder, source_for(example.old, framework), "save")
    assert saved.passed, f"the old program failed to save:\n{saved.output}"
    return server.run(folder, source, "resume")


def statepin_check(folder, name, source, *flags):
    from statepin.cli import main

    (folder / "pyproject.toml").write_text(f'[tool.statepin]\nextend-select = ["{name}"]\n')
    (folder / "app.py").write_text(source, encoding="utf-8")
    output = io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True)
    argv = ["statepin", "check", "--no-cache", "--output-format", "json", *flags]
    with contextlib.chdir(folder), contextlib.redirect_stdout(output), mock.patch("sys.argv", argv):
        status = main()
    assert status in (0, 1)
    return json.loads(output.buffer.getvalue())


def model_findings(name, source):
    from statepin.analysis.project import build_model

    model = build_model(MemoryTree({"app.py": source}))
    assert model.problems == ()
    assert model.graphs or model.state_classes, model.unresolved
    return check_model(model, DEFAULT_RULES | {name})


def lint(folder, name, program, example, framework):
    """The rule, line and message of each finding."""
    source = source_for(program, framework)
    if name in MODEL_RULES:
        return [(each.rule, each.location.line, each.message) for each in model_findings(name, source)]
    flags = []
    if example.old:
        (folder / "app.py").write_text(source_for(example.old, framework), encoding="utf-8")
        git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "old", "--no-gpg-sign"]):
            subprocess.run([*git, *words], cwd=folder, check=True)
        flags = ["--against", "HEAD"]
    findings = statepin_check(folder, name, source, *flags)
    return [(each["rule"], each["line"], each["message"]) for each in findings]


def test_every_rule_module_has_a_page():
    modules = Path(catalogue.__file__).parent.glob("*/*.py")
    rules = {path.stem.replace("_", "-") for path in modules if "\nRULE" in path.read_text(encoding="utf-8")}
    assert rules == set(RULES)


@pytest.mark.parametrize("name", RULES)
def test_page_has_the_fixed_form(name):
    assert RULES[name].name == name
    for example in read_page(name).examples:
        assert set(example.bad.frameworks) <= FRAMEWORKS
        assert example.bad.frameworks or FAMILY_OF[name] == "general", f"{example.title} names no framework"


@every_example(runs=False)
def test_bad_gets_exactly_the_marked_findings(name, example, framework, tmp_path):
    found = lint(tmp_path, name, example.bad, example, framework)
    marked = example.bad.findings
    places = sorted((rule, line) for rule, line, _ in found)
    assert places == sorted((each.rule, each.line) for each in marked), found
    messages = {(rule, line): message for rule, line, message in found}
    for each in marked:
        assert each.message in messages[each.rule, each.line]


@every_example(runs=False)
def test_good_gets_no_finding(name, example, framework, tmp_path):
    assert lint(tmp_path, name, example.good, example, framework) == []


@every_example(runs=True)
def test_bad_fails_as_stated(name, example, framework, server, tmp_path):
    outcome = run(server, tmp_path, source_for(example.bad, framework), example, framework)
    assert not outcome.passed, "the bad example ran with no error"
    assert example.bad.failure in outcome.error, outcome.output


@every_example(runs=True)
def test_good_passes(name, example, framework, server, tmp_path):
    outcome = run(server, tmp_path, source_for(example.good, framework), example, framework)
    assert outcome.passed, outcome.output


@every_example(sorted(MODEL_RULES), runs=True)
def test_fixed_program_passes(name, example, framework, server, tmp_path):
    """The command changes a program just when a finding has a fix, and what it fixes in full passes."""
    source = source_for(example.bad, framework)
    findings = model_findings(name, source)
    left = statepin_check(tmp_path, name, source, "--fix", "--unsafe-fixes")
    fixed = (tmp_path / "app.py").read_text(encoding="utf-8")
    assert (fixed != source) == any(finding.fix for finding in findings)
    assert len(left) <= sum(finding.fix is None for finding in findings), left
    if fixed != source and not left:
        outcome = run(server, tmp_path, fixed, example, framework)
        assert outcome.passed, f"{fixed}\n{outcome.output}"
