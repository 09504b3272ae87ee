import json
import os
import random

import pytest

from statepin.checker.fixes.plan import Plan
from statepin.checker.fixes.splice import splice
from statepin.cli import editing
from statepin.model.finding import Edit
from statepin.model.location import Location
from statepin.source.files.text import decode
from tests.project import FIELD_VERSION, FIXED_VERSION, INVALID, git, notebook

FIX = ("--fix", "--unsafe-fixes")
RUNTIME, _, CLASS = FIELD_VERSION.partition("\n")
FIXED_CLASS = CLASS.replace(": str", ": ClassVar[str]")


def test_an_unsafe_fix_needs_its_flag(project):
    project.write({"app.py": FIELD_VERSION})
    run = project.run("check", "--fix")
    assert (run.status, project.read("app.py").decode()) == (1, FIELD_VERSION)
    assert "1 finding can be fixed with `--fix --unsafe-fixes`" in run.out
    run = project.run("check", *FIX)
    assert (run.status, project.read("app.py").decode()) == (0, FIXED_VERSION)
    assert "fixed 1 finding in 1 file" in run.out


def in_a_wide_line(text):
    return text.replace("    schema_version", "    é: int = 1; schema_version")


SAVED_AS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "lone-cr": lambda text: text.replace("\n", "\r").encode(),
    "mixed-ends": lambda text: text.replace("):\n", "):\r\n").encode(),
    "tabs": lambda text: text.replace("    ", "\t").encode(),
    "form-feed": lambda text: (text.replace("\n\n\nclass", "\n\f\n\fclass") + "\f").encode(),
    "no-last-newline": lambda text: text.rstrip().encode(),
    "utf-8": lambda text: in_a_wide_line(text).encode(),
    "latin-1": lambda text: ("# coding: latin-1\n" + in_a_wide_line(text)).encode("latin-1"),
    # These two bytes decode to a character that encodes to another two.
    "cp932": lambda text: b"# coding: cp932\n" + text.encode().replace(b"    sch", b'    "\xed\x40"; sch'),
}


@pytest.mark.parametrize("saved_as", SAVED_AS.values(), ids=SAVED_AS)
def test_every_other_byte_is_kept(project, saved_as):
    project.write({"app.py": saved_as(FIELD_VERSION)})
    for _ in range(2):
        assert project.findings(*FIX) == []
        assert project.read("app.py") == saved_as(FIXED_VERSION)


NOTEBOOK_FORMS = {
    "jupyter": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "escaped": lambda text: json.dumps(json.loads(text), indent=2),
    "one-line": lambda text: json.dumps(json.loads(text), separators=(",", ":")),
    "one-string": lambda text: json.dumps(
        {"cells": [cell | {"source": "".join(cell["source"])} for cell in json.loads(text)["cells"]]}
    ),
}


@pytest.mark.parametrize("form", NOTEBOOK_FORMS.values(), ids=NOTEBOOK_FORMS)
def test_a_notebooks_other_bytes_are_kept(project, form):
    def saved(code):
        return form(notebook("# Title", "!ls", code.replace("    schema", '    "😀\\t"; schema')))

    project.write({"a.ipynb": saved(FIELD_VERSION)})
    assert project.findings(*FIX) == []
    assert project.read("a.ipynb").decode() == saved(FIXED_VERSION)


@pytest.mark.parametrize("form", NOTEBOOK_FORMS.values(), ids=NOTEBOOK_FORMS)
def test_any_edit_of_a_cell_is_the_same_edit_of_its_text(form):
    chance = random.Random(1)

    def text(size):
        return "".join(chance.choices('a"\\\n\té😀[]{}:,', k=size))

    for _ in range(200):
        old, new = "x" + text(12), text(4)
        start, end = sorted(chance.choices(range(len(old) + 1), k=2))
        ends = [(old.count("\n", 0, at) + 1, at - old.rfind("\n", 0, at)) for at in (start, end)]
        edit = Edit(Location("a.ipynb", 2, *ends[0], *ends[1]), new)
        data = splice("a.ipynb", form(notebook("", old, "z")).encode(), "utf-8", [edit])
        cells = ["\n".join(cell.lines) for cell in decode("a.ipynb", data).cells]
        assert cells == ["", old[:start] + new + old[end:], "z"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("from typing import ClassVar\n", "from typing import ClassVar\n"),
        ("from typing_extensions import ClassVar\n", "from typing_extensions import ClassVar\n"),
        ("from typing import Any  # mine\n", "from typing import Any, ClassVar  # mine\n"),
        ("from typing import TYPE_CHECKING, List\n", "from typing import TYPE_CHECKING, ClassVar, List\n"),
        ("from typing import (\n    Any,\n)\n", "from typing import (\n    Any,\n    ClassVar,\n)\n"),
        ("from typing import (\n    List,\n)\n", "from typing import (\n    ClassVar,\n    List,\n)\n"),
        ("import os\n\n", "import os\nfrom typing import ClassVar\n\n"),
        ("from uuid import UUID\n\n", "from typing import ClassVar\nfrom uuid import UUID\n\n"),
        ('#!/bin/python\n"""Doc."""\n\n', '#!/bin/python\n"""Doc."""\n\nfrom typing import ClassVar\n\n'),
        (
            "from __future__ import annotations\n\n# ours\n",
            "from __future__ import annotations\n\nfrom typing import ClassVar\n\n# ours\n",
        ),
        (
            "if False:\n    from typing import ClassVar\n",
            "from typing import ClassVar\n\nif False:\n    from typing import ClassVar\n",
        ),
    ],
)
def test_the_import_goes_where_a_person_would_put_it(project, before, after):
    project.write({"app.py": before + FIELD_VERSION})
    assert project.findings(*FIX) == []
    assert project.read("app.py").decode() == f"{after}{RUNTIME}\n{FIXED_CLASS}"


def test_a_name_that_means_something_else_stops_the_fix(project):
    project.write({"app.py": "from mine import ClassVar\n" + FIELD_VERSION})
    assert project.places(*FIX) == [(INVALID, "app.py", 6)]
    assert "can be fixed" not in project.run("check").out


def test_two_fixes_share_one_import(project):
    project.write({"app.py": FIELD_VERSION + CLASS.replace("Order", "Refund")})
    assert "fixed 2 findings in 1 file" in project.run("check", *FIX).out
    assert project.read("app.py").decode() == FIXED_VERSION + FIXED_CLASS.replace("Order", "Refund")


def test_only_the_given_paths_are_changed_and_a_file_keeps_its_mode(project):
    project.write({"a.py": FIELD_VERSION, "b.py": FIELD_VERSION})
    os.chmod("a.py", 0o750)
    project.run("check", "a.py", *FIX)
    assert (project.read("a.py").decode(), project.read("b.py").decode()) == (FIXED_VERSION, FIELD_VERSION)
    assert os.stat("a.py").st_mode & 0o777 == 0o750


def test_diff_writes_nothing_and_prints_a_patch_that_git_applies(project):
    forms = {"a b.py": SAVED_AS["crlf"], "c.py": SAVED_AS["no-last-newline"], "d.py": SAVED_AS["lone-cr"]}
    project.write({name: form(FIELD_VERSION) for name, form in forms.items()})
    assert project.run("check", "--diff") == (
        0,
        "",
        "Would fix 0 findings in 0 files, and 3 more with --unsafe-fixes.\n",
    )
    run = project.run("check", "--diff", "--unsafe-fixes")
    assert (run.status, run.err) == (1, "Would fix 3 findings in 3 files.\n")
    project.write({"fix.patch": run.out})
    git(project.root, "apply", "fix.patch")
    assert {name: project.read(name) for name in forms} == {
        name: form(FIXED_VERSION) for name, form in forms.items()
    }


def test_an_edit_that_would_break_a_file_is_not_written(project, monkeypatch):
    project.write({"app.py": FIELD_VERSION})
    breaking = Plan([Edit(Location("app.py", 0, 4, 1, 4, 1), "def (")], 1)
    monkeypatch.setattr(
        editing, "plan_ignores", lambda findings, sources: sources.text("app.py") and breaking
    )
    assert "would break app.py" in project.error("check", "--add-ignores")
    assert project.read("app.py").decode() == FIELD_VERSION


def test_a_file_saved_during_the_run_is_not_overwritten(project, monkeypatch):
    project.write({"a.py": FIELD_VERSION, "b.py": FIELD_VERSION})
    plan_fixes = editing.plan_fixes

    def plan_while_the_user_saves(*arguments):
        plan = plan_fixes(*arguments)
        project.write({"b.py": "mine = 1\n"})
        return plan

    monkeypatch.setattr(editing, "plan_fixes", plan_while_the_user_saves)
    assert "b.py changed during the run" in project.error("check", *FIX)
    assert (project.read("a.py").decode(), project.read("b.py")) == (FIELD_VERSION, b"mine = 1\n")
