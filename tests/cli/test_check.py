import io
import json
import os
import subprocess
import sys

import pytest

from statepin import __version__
from statepin.checker.workspace import Workspace
from tests.project import (
    CALLER,
    CHILD,
    FIELD_VERSION,
    FIXED_VERSION,
    GRAPH,
    INVALID,
    PARENT,
    SHADOWED,
    SUBCLASS,
    git,
    notebook,
)

STATEPIN = [sys.executable, "-m", "statepin"]


def pipe_in(monkeypatch, text):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))


def test_a_clean_project(project):
    project.write({"app.py": GRAPH})
    assert project.run("check") == (0, "Followed 1 of 1 node.\nChecked 1 graph: no findings.\n", "")


def test_the_json_contract(project):
    project.write({"app.py": CALLER})
    run = project.run("check", "--output-format", "json")
    [finding] = json.loads(run.out)
    assert (run.status, run.err) == (1, "Followed 1 of 1 node.\nChecked 1 graph: 1 error.\n")
    assert "RushOrder" in finding.pop("message") and "Order" in finding.pop("help")
    assert {tuple(each) for each in finding.pop("related")} == {("path", "cell", "line", "column", "message")}
    assert finding == {
        "rule": SUBCLASS,
        "severity": "error",
        "path": "app.py",
        "cell": None,
        "line": 18,
        "column": 14,
        "end_line": 18,
        "end_column": 25,
    }


def test_text_shows_the_line(project):
    project.write({"app.py": CALLER})
    expected = "  --> app.py:18:14\n   |\n18 | graph.invoke(RushOrder())\n   |              ^^^^^^^^^^^\n"
    assert expected in project.run("check").out


def test_a_notebook_finding_has_its_cell(project):
    project.write(
        {"demo.ipynb": notebook("# Title", GRAPH, "%pip install x\nawait graph.invoke(RushOrder())")}
    )
    [finding] = project.findings()
    assert (finding["cell"], finding["line"], finding["column"]) == (3, 2, 20)
    assert "demo.ipynb:cell 3:2:20" in project.run("check").out


def test_paths_limit_only_what_is_reported(project, monkeypatch):
    project.write({"orders.py": PARENT, "app/rush.py": CHILD, "application/other.py": FIELD_VERSION})
    assert project.places("app") == [(SHADOWED, "app/rush.py", 5)]
    assert project.places("orders.py") == []
    monkeypatch.chdir("app")
    [finding] = project.findings()
    assert (finding["path"], finding["related"][0]["path"]) == ("rush.py", "../orders.py")


def test_paths_in_several_projects_are_checked_once_each(project):
    project.write(
        {f"{name}/{file}": text for name in "ab" for file, text in [("pyproject.toml", ""), ("x.py", CALLER)]}
    )
    expected = [(SUBCLASS, "a/x.py", 18), (SUBCLASS, "b/x.py", 18)]
    assert project.places("b", "--no-cache", "a") == project.places(".", "a/x.py") == expected
    assert project.run("check", ".", "a", "a/x.py").out.endswith("Checked 2 graphs: 2 errors.\n")


def test_a_file_that_does_not_parse_is_named_and_the_rest_is_checked(project):
    project.write({"app.py": CALLER, "broken.py": GRAPH + "x = = 1\n"})
    run = project.run("check", "--output-format", "json", "--exit-zero")
    assert run.status == 2
    assert run.err.startswith("statepin: error: broken.py:18: ")
    assert [finding["path"] for finding in json.loads(run.out)] == ["app.py"]


def test_exit_zero_and_statistics(project):
    project.write({"a.py": FIELD_VERSION, "b.py": FIELD_VERSION, "c.py": CALLER})
    run = project.run("check", "--statistics", "--exit-zero")
    assert run.status == 0
    assert run.out.startswith(f"2  {INVALID}\n1  {SUBCLASS}\n")
    assert project.findings("--statistics") == [{"rule": INVALID, "count": 2}, {"rule": SUBCLASS, "count": 1}]


def test_rules_are_chosen_by_flags(project):
    project.write({"a.py": FIELD_VERSION, "b.py": CALLER})
    assert project.places("--select", f"{INVALID},{SHADOWED}") == [(INVALID, "a.py", 5)]
    assert project.places("--ignore", "version", "--extend-select", SUBCLASS) == [(SUBCLASS, "b.py", 18)]


def test_against_a_revision(project):
    project.write({"pyproject.toml": "[tool.statepin]\nassume-checkpointed = true", "app.py": GRAPH})
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "first"]):
        git(project.root, *words)
    assert project.findings("--against", "HEAD") == []
    project.write({"app.py": GRAPH.replace("    packed:", "    weight: int\n    packed:")})
    assert project.places("--against", "HEAD") == [("unsafe-field-added", "app.py", 6)]
    assert project.findings() == []


def test_standard_input_stands_in_for_a_file(project, monkeypatch):
    project.write({"orders.py": PARENT, "rush.py": "", "other.py": FIELD_VERSION})
    for words in (["-", "--stdin-filename", "rush.py"], ["--stdin-filename", "new/rush.py"], ["-"]):
        pipe_in(monkeypatch, CHILD)
        assert project.places(*words) == [(SHADOWED, words[-1].replace("-", "stdin.py"), 5)]


@pytest.mark.parametrize("text", [FIELD_VERSION, FIXED_VERSION])
def test_fixed_standard_input_goes_to_standard_output(project, monkeypatch, text):
    project.write({"app.py": "on_disk = 1\n"})
    pipe_in(monkeypatch, text)
    run = project.run("check", "--fix", "--unsafe-fixes", "--stdin-filename", "app.py")
    assert (run.status, run.out, project.read("app.py")) == (0, FIXED_VERSION, b"on_disk = 1\n")


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ([], "give a command"),
        (["chek"], 'did you mean "check"?'),
        (["--nope"], "--nope"),
        (["check", "missing.py"], "missing.py: No such file or directory"),
        (["check", "notes.md"], "notes.md: not a folder, a .py file or a .ipynb notebook"),
        (["check", "--unsafe-fix"], 'did you mean "--unsafe-fixes"?'),
        (["check", "--output-format", "xml"], "invalid choice"),
        (["check", "--select", "verison"], '--select: unknown rule "verison"; did you mean "version"?'),
        (["check", "--select", ""], "name a rule"),
        (["check", "--fix", "--add-ignores"], "not both"),
        (["check", "--statistics", "--output-format", "sarif"], "no sarif format"),
        (["check", "--diff", "--output-format", "json"], "no json format"),
        (["check", "-", "notes.md"], "standard input"),
        (["check", "bad\x1b[2J\n.py"], "bad\\x1b[2J"),
        (["check", "postgresql://me:secret@host/db"], "***: No such file"),
    ],
)
def test_bad_usage_is_one_line(project, words, expected):
    project.write({"notes.md": ""})
    assert expected in project.error(*words)


def test_version_and_help(project):
    assert (
        project.run("--version") == project.run("check", "--version") == (0, f"statepin {__version__}\n", "")
    )
    assert "--add-ignores" in project.run("check", "--help").out


def test_an_unexpected_error_is_one_line_and_an_interrupt_none(project, monkeypatch):
    def fail_with(error):
        def model(self):
            raise error

        monkeypatch.setattr(Workspace, "model", model)
        return project.run("check")

    status, out, err = fail_with(ValueError("two\nlines"))
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert "internal error, ValueError: two lines" in err
    assert fail_with(KeyboardInterrupt()) == (130, "", "")


def test_a_closed_pipe_is_quiet(project):
    project.write({"app.py": CALLER})
    reader, writer = os.pipe()
    os.close(reader)
    run = subprocess.run([*STATEPIN, "check"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (run.returncode, run.stderr) == (2, b"")


def test_a_terminal_that_is_not_utf8(project):
    project.write({"app.py": CALLER.replace("RushOrder", "急ぎ")})
    run = subprocess.run(
        [*STATEPIN, "check"], capture_output=True, env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
    assert (run.returncode, run.stderr) == (1, b"")
    assert b"graph.invoke(\\u6025\\u304e())" in run.stdout


def test_colour_is_for_terminals(project, monkeypatch):
    project.write({"app.py": CALLER})
    monkeypatch.setenv("TERM", "xterm")
    assert "\x1b" not in project.run("check").out
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert project.run("check").out.startswith(f"\x1b[1;31merror[{SUBCLASS}]\x1b[0m")
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b" not in project.run("check").out


def test_the_server_names_its_missing_extra(project, monkeypatch):
    monkeypatch.setitem(sys.modules, "pygls", None)
    assert "statepin[lsp]" in project.error("server")


def test_a_graph_that_is_only_run_under_the_path_counts_as_checked(project):
    project.write({"flow.py": GRAPH, "job.py": "from flow import *\ngraph.invoke(Order())\n", "other.py": ""})
    assert project.run("check", "job.py").out == "Checked 1 graph: no findings.\n"
    assert project.run("check", "other.py").out == "Checked 0 graphs: no findings.\n"


@pytest.mark.parametrize("pattern", ["./old.py", "../jobs/old.py", "jobs/old.py", "old.py"])
def test_exclude_in_a_subfolder_takes_paths_from_there_too(project, monkeypatch, pattern):
    project.write({"jobs/old.py": CALLER, "jobs/new.py": CALLER})
    monkeypatch.chdir(project.root / "jobs")
    assert [path for _, path, _ in project.places("--exclude", pattern)] == ["new.py"]


def test_a_graph_counts_as_checked_where_its_state_or_a_node_is(project):
    project.write(
        {
            "state.py": "from typing import TypedDict\nclass Trip(TypedDict):\n    city: str\n",
            "nodes.py": "def plan(state):\n    return {'town': 1}\n",
            "graph.py": "from langgraph.graph import StateGraph\nimport nodes, state\n"
            "StateGraph(state.Trip).add_node(nodes.plan).compile()\n",
        }
    )
    assert project.run("check", "nodes.py").out.endswith("Checked 1 graph: 1 warning.\n")
    assert project.run("check", "state.py").out == "Checked 1 graph: no findings.\n"
