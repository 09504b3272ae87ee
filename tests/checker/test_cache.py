import json
import os
import random
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from statepin.checker import lint
from tests.analysis import projects
from tests.project import CALLER, CHILD, FIELD_VERSION, GRAPH, INVALID, PARENT, SHADOWED, SUBCLASS

CHECK = ("check", "--output-format", "json")


@pytest.fixture
def lints(monkeypatch):
    """Grows by one each time that the rules really run."""
    calls, real = [], lint.lint
    monkeypatch.setattr(lint, "lint", lambda *arguments: calls.append(1) or real(*arguments))
    return calls


def let_stamps_settle():
    time.sleep(0.06)


def test_a_repeated_run_is_the_same_and_runs_no_rule(project, lints):
    project.write({"app.py": CALLER})
    assert project.run("check") == project.run("check")
    assert project.places() == [(SUBCLASS, "app.py", 18)]
    assert len(lints) == 1
    assert project.read(".statepin_cache/.gitignore") == b"*\n"


def test_in_a_large_project_an_edit_with_no_bearing_on_a_graph_runs_no_rule(project, lints):
    project.write({"app.py": CALLER} | {f"util/m{number}.py": "x = 1\n" for number in range(250)})
    first = project.run("check")
    project.write({"util/m7.py": "x = 2\n", "util/notes.txt": ""})
    assert (project.run("check"), len(lints)) == (first, 1)
    project.write({"util/m7.py": f"x = 2  # statepin: ignore {INVALID}\n"})
    assert ("unused-suppression", "util/m7.py", 1) in project.places()
    project.write({"util/m7.py": "x = 2  # statepin: ignore field-removed\n"})
    assert project.places() == [(SUBCLASS, "app.py", 18)]


def test_in_a_large_project_unrelated_files_and_imports_come_and_go_and_run_no_rule(project, lints):
    project.write({"orders.py": PARENT} | {f"util/m{number}.py": "x = 1\n" for number in range(250)})
    first = project.run("check")
    project.write({"util/new.py": "import os\n", "util/m7.py": "from util.new import os\n"})
    os.remove("util/m8.py")
    assert (project.run("check"), len(lints)) == (first, 1)
    project.write({"util/new.py": CHILD})
    assert project.places() == [(SHADOWED, "util/new.py", 5)]
    project.write({"util/orders.py": PARENT.replace("v1", "v2")})
    assert project.places() == []


EXPORTS_A_GRAPH = "from langgraph.graph import StateGraph\ngraph = StateGraph(dict).compile()\n"


@pytest.mark.parametrize("others", [0, 250])
def test_syntax_errors_are_reported_in_what_is_named_or_read_whatever_the_size(project, others):
    project.write(
        {"app.py": CALLER, "broken.py": "def ("} | {f"m{number}.py": "" for number in range(others)}
    )
    assert project.run("check").status == 1
    assert project.run("check", "broken.py").status == 2
    project.write({"app.py": CALLER + "# padding\n" * 2_000 + "def unused():\n    x = = 1\n"})
    assert project.run("check").status == 2
    project.write({"app.py": "from broken import S\nfrom langgraph.graph import StateGraph\nStateGraph(S)\n"})
    assert "broken.py:1" in project.run("check").err


@pytest.mark.parametrize(
    "prose",
    [
        "# Port this to a StateGraph.\n",
        '"""Older than openarmature."""\n',
        "# from app import graph\n",
        "my_entrypoint = 1\n",
    ],
)
def test_prose_does_not_make_a_broken_file_matter(project, prose):
    project.write({"app.py": EXPORTS_A_GRAPH, "script.py": f"{prose}print 'hello'\n"})
    assert project.run("check").status == 0
    assert project.run("check", "script.py").status == 2


@pytest.mark.parametrize(
    "code",
    [
        "from langgraph.graph import StateGraph\n",
        "from app import graph\n",
        "from app import *\n",
        '"""Unclosed.""\nfrom langgraph.graph import StateGraph\ndef f():\n    """This too.""\n',
        '"""Unclosed.\nfrom langgraph.graph import StateGraph\ndef f():\n    """Closed."""\n',
    ],
)
def test_a_broken_file_that_may_use_a_graph_is_reported(project, code):
    project.write({"app.py": EXPORTS_A_GRAPH, "script.py": f"{code}print 'hello'\n"})
    assert "script.py" in project.run("check").err


@pytest.mark.parametrize(
    ("kind", "source", "status"),
    [("markdown", "A StateGraph", 0), ("code", "# A StateGraph", 0), ("code", "A StateGraph", 2)],
)
def test_a_notebook_s_broken_cell_matters_only_if_its_code_names_a_framework(project, kind, source, status):
    cells = [{"cell_type": kind, "source": source}, {"cell_type": "code", "source": "def ("}]
    project.write({"app.py": EXPORTS_A_GRAPH, "notes.ipynb": json.dumps({"nbformat": 4, "cells": cells})})
    assert project.run("check").status == status


@pytest.mark.parametrize("seed", range(6))
def test_a_cached_run_equals_an_uncached_one_as_modules_change(project, lints, seed):
    chance, repeats = random.Random(seed), 0
    files = projects.random_project(chance) | {"other.py": "class Mixin: ...\n"}
    project.write({"pyproject.toml": "[tool.statepin]\nassume-checkpointed = true"})
    project.write(files)
    if seed % 2:
        assert project.run("lock").status == 0
    for _ in range(30):
        before = dict(files)
        chance.choice([projects.edit, projects.edit_around, projects.edit_around])(files, chance)
        project.write({path: text for path, text in files.items() if before.get(path) != text})
        for path in before.keys() - files:
            os.remove(path)
        lints.clear()
        assert project.run(*CHECK) == project.run(*CHECK, "--no-cache")
        repeats += len(lints) == 1 and before.keys() != files.keys()
    assert repeats or seed % 2


def test_a_repeated_run_loads_nothing_heavy(project):
    project.write({"app.py": CALLER, ".gitignore": "build/\n"})
    code = "import sys; from statepin.cli import main; main(['check']); print(*sys.modules, file=sys.stderr)"
    cold, run = (
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True) for _ in range(2)
    )
    parser = "statepin.source.syntax.parsing"
    assert SUBCLASS in run.stdout and parser in cold.stderr.split()
    heavy = {parser, "libcst", "pathspec", "pydantic", "dataclasses", "statepin.rules", "statepin.model"}
    assert heavy.isdisjoint(run.stderr.split())


def test_an_edit_that_keeps_the_size_and_the_time_is_seen(project):
    project.write({"orders.py": PARENT, "rush.py": CHILD})
    let_stamps_settle()
    before = os.stat("orders.py")
    assert project.places() == [(SHADOWED, "rush.py", 5)]
    project.write({"orders.py": PARENT.replace("v1", "v2")})
    os.utime("orders.py", ns=(before.st_atime_ns, before.st_mtime_ns))
    let_stamps_settle()
    assert project.places() == []


def test_the_lock_is_part_of_the_key(project):
    project.write({"pyproject.toml": "[tool.statepin]\nassume-checkpointed = true", "app.py": GRAPH})
    assert project.run("lock").status == 0
    old_lock = project.read("statepin.lock")
    os.remove("statepin.lock")
    project.write({"app.py": GRAPH.replace("    packed:", "    weight: int\n    packed:")})
    assert project.places() == []
    assert project.run("lock").status == 0
    assert project.places() == []
    project.write({"statepin.lock": old_lock})
    assert project.places() == [("unsafe-field-added", "app.py", 6)]


@pytest.mark.parametrize("seed", range(4))
def test_a_cached_run_equals_an_uncached_one(project, monkeypatch, seed):
    chance = random.Random(seed)
    silenced = f"{CHILD[:-1]}  # statepin: ignore {SHADOWED}\n"
    tables = [
        "",
        "[tool.statepin]\n",
        f'[tool.statepin]\nignore = ["{SHADOWED}"]',
        '[tool.statepin]\nexclude = ["sub"]',
    ]
    contents = {
        "orders.py": [PARENT, PARENT.replace("v1", "v2"), "def ("],
        "rush.py": [CHILD, silenced, "\n" + CHILD],
        "sub/app.py": [FIELD_VERSION, CALLER, "x = 1\n"],
        "sub/pyproject.toml": tables,
        "sub/pyvenv.cfg": [""],
        "pyproject.toml": tables,
        ".gitignore": ["", "sub\n", "rush.py\n"],
    }
    project.write({name: contents[name][0] for name in ("orders.py", "rush.py", "sub/app.py")})
    for _ in range(25):
        name = chance.choice(list(contents))
        if chance.random() < 0.25 and name != "pyproject.toml":
            (project.root / name).unlink(missing_ok=True)
        else:
            project.write({name: chance.choice(contents[name])})
        if chance.random() < 0.5:
            let_stamps_settle()
        monkeypatch.chdir(project.root / chance.choice([".", ".", "sub"]))
        words = [
            *CHECK,
            str(project.root),
            *chance.choice([[], [], ["--ignore", INVALID], ["--exclude", "app.py"]]),
        ]
        assert project.run(*words) == project.run(*words, "--no-cache")


def test_a_corrupt_or_unwritable_cache_only_costs_time(project):
    project.write({"app.py": CALLER})
    expected = project.run(*CHECK)
    for damage in (
        lambda data: data[: len(data) // 2],
        lambda data: data.replace(b"18", b"19"),
        lambda data: b"\xff",
    ):
        for file in (project.root / ".statepin_cache").iterdir():
            file.write_bytes(damage(file.read_bytes()))
        assert project.run(*CHECK) == expected
    shutil.rmtree(".statepin_cache")
    project.write({".statepin_cache": "a file where the folder should be"})
    assert project.run(*CHECK) == expected


def test_runs_at_the_same_time(project):
    project.write({"app.py": CALLER})
    command = [sys.executable, "-m", "statepin", *CHECK]
    with ThreadPoolExecutor(3) as pool:
        runs = list(pool.map(lambda _: subprocess.run(command, capture_output=True, text=True), range(3)))
    assert {(run.returncode, run.stdout, run.stderr) for run in runs} == {project.run(*CHECK)}


def test_the_cache_flags(project, tmp_path, lints):
    project.write({"app.py": CALLER})
    for words in (["--no-cache"], ["--no-cache"], *[["--cache-dir", str(tmp_path / "shared")]] * 2):
        project.findings(*words)
    assert len(lints) == 3
    assert sorted(os.listdir()) == ["app.py", "pyproject.toml"]


def test_a_cache_that_was_made_under_another_locale_is_no_harm(project):
    project.write({"café.py": CALLER})
    # A folder that has only just changed is listed afresh in any case.
    time.sleep(0.1)
    assert project.run("check").status == 1
    ascii_only = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    run = subprocess.run([sys.executable, "-m", "statepin", "check"], env=ascii_only, capture_output=True)
    assert (run.returncode, run.stderr) == (1, b"")
