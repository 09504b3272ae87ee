import pytest

from tests.project import (
    CALLER,
    CHILD,
    FIELD_VERSION,
    GRAPH,
    INVALID,
    PARENT,
    SHADOWED,
    SUBCLASS,
    notebook,
)

COMMENT = f"# statepin: ignore {SUBCLASS}"
CALL = "graph.invoke(RushOrder())"
UNUSED = "unused-suppression"


def rules(project, code, *words):
    project.write({"app.py": f"{GRAPH}{code}\n"})
    return [rule for rule, _, _ in project.places(*words)]


@pytest.mark.parametrize(
    "code",
    [
        f"{CALL}  {COMMENT}",
        f"{COMMENT}\n{CALL}",
        f"{COMMENT}\n# since nothing resumes it\n{CALL}",
        f"{CALL}  # type: ignore  {COMMENT} -- nothing resumes it",
        f"{CALL}  #statepin:ignore version",
        f"graph.invoke(  {COMMENT}\n    RushOrder()\n)",
        f"graph.invoke(\n    RushOrder()  {COMMENT}\n)",
        f"graph.invoke(\n    {COMMENT}\n    RushOrder()\n)",
        f"graph.invoke(\n    RushOrder()\n)  {COMMENT}",
        f"{COMMENT}\nprint(\n    graph.invoke(\n        RushOrder()\n    )\n)",
        f"print(\n    graph.invoke(\n        RushOrder()\n    )  {COMMENT}\n)",
        f"{COMMENT}\nx = \\\n    {CALL}",
        f"x = f'{{1:#x}}{{{{', f'{{\"(\"}}', '\\'(', f'{{1:\">3}}'\n{CALL}  {COMMENT}",
        f"x = f\"{{ {{'a':'b'}} }}\"\n{CALL}  {COMMENT}",
        f'x = f"{{dict()["#("]}}"; {CALL}  {COMMENT}',
    ],
)
def test_a_comment_silences(project, code):
    assert rules(project, code) == []


@pytest.mark.parametrize(
    "code",
    [
        f"{COMMENT}\n\n{CALL}",
        f"x = 1  {COMMENT}\n{CALL}",
        f"{CALL}\n{COMMENT}",
        f"{COMMENT}\nif True:\n    {CALL}",
        f"print(\n    1,  {COMMENT}\n    {CALL},\n)",
        f"{CALL}  # statepin: ignore {INVALID}",
        f"{CALL}  # statepin: ignore",
        f"{CALL}  # statepin: ignore[{SUBCLASS}]",
    ],
)
def test_a_comment_that_misses_is_reported_with_the_finding(project, code):
    assert sorted(rules(project, code)) == [SUBCLASS, UNUSED]


@pytest.mark.parametrize(
    "code", [f'{CALL}, "{COMMENT}"', f'"""\n{COMMENT}"""; {CALL}', f"{CALL}, f'{{1}}{COMMENT}'"]
)
def test_text_in_a_string_is_no_comment(project, code):
    assert rules(project, code) == [SUBCLASS]


def test_only_rules_that_ran_can_be_unused(project):
    assert rules(project, COMMENT) == [UNUSED]
    assert rules(project, COMMENT, "--ignore", SUBCLASS) == []
    assert rules(project, COMMENT, "--ignore", UNUSED) == []
    assert rules(project, "# statepin: ignore field-removed, unused-field") == []
    assert rules(project, f"{COMMENT}, {UNUSED}") == []


def test_nothing_is_unused_while_a_file_is_broken(project):
    project.write(
        {"orders.py": PARENT + "def (", "rush.py": f"{CHILD[:-1]}  # statepin: ignore {SHADOWED}\n"}
    )
    run = project.run("check", "--output-format", "json")
    assert (run.status, run.out) == (2, "[]\n")


def test_a_misspelt_name_gets_a_suggestion_and_no_fix(project):
    project.write({"notes.py": "x = 1  # statepin: ignore subclas-instance\n"})
    [finding] = project.findings("--fix")
    assert (finding["rule"], finding["column"], finding["end_column"]) == (UNUSED, 27, 43)
    assert f'did you mean "{SUBCLASS}"?' in finding["help"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (f"x = 1  {COMMENT} -- why\n", "x = 1\n"),
        (f"if x:\n    {COMMENT}\n    y = 1\n", "if x:\n    y = 1\n"),
        (f"x = 1  {COMMENT}  # noqa\n", "x = 1  # noqa\n"),
        (f"x = 1  # noqa  {COMMENT}", "x = 1  # noqa"),
        (f"x = 1  {COMMENT}, {INVALID}, {SHADOWED}\n", "x = 1\n"),
        (f"{CALLER[:-1]}  # statepin: ignore {INVALID}, {SUBCLASS},state\n", f"{CALLER[:-1]}  {COMMENT}\n"),
    ],
)
def test_fix_removes_what_is_unused(project, before, after):
    project.write({"app.py": before})
    assert project.findings("--fix") == []
    assert project.read("app.py").decode() == after


def test_comments_work_in_notebooks_within_a_cell(project):
    project.write({"a.ipynb": notebook(GRAPH, f"!ls\n{COMMENT}\n{CALL}")})
    assert project.findings() == []
    project.write({"a.ipynb": notebook(GRAPH + COMMENT, CALL)})
    assert [(each["rule"], each["cell"]) for each in project.findings()] == [(UNUSED, 1), (SUBCLASS, 2)]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (f"if True:\n\t{CALL}  # mine", f"if True:\n\t{COMMENT}\n\t{CALL}  # mine"),
        (f"{CALL}; {CALL}", f"{COMMENT}\n{CALL}; {CALL}"),
        ("graph.invoke(\n    RushOrder()\n)", f"graph.invoke(\n    {COMMENT}\n    RushOrder()\n)"),
        (f"x = \\\n    {CALL}", f"{COMMENT}\nx = \\\n    {CALL}"),
        (f'x = """\n""", {CALL}', f'{COMMENT}\nx = """\n""", {CALL}'),
        (
            f"# statepin: ignore field-removed -- why\n{CALL}",
            f"# statepin: ignore field-removed, {SUBCLASS} -- why\n{CALL}",
        ),
    ],
)
def test_add_ignores(project, before, after):
    assert rules(project, before, "--add-ignores") == []
    assert project.read("app.py").decode() == f"{GRAPH}{after}\n"


def test_add_ignores_adopts_a_project_in_one_step(project):
    files = {"orders.py": PARENT, "rush.py": CHILD, "a.ipynb": notebook(GRAPH, CALL), "b.py": FIELD_VERSION}
    project.write(files)
    assert "suppressed 3 findings in 3 files" in project.run("check", "--add-ignores").out
    assert project.read("a.ipynb").decode() == notebook(GRAPH, f"{COMMENT}\n{CALL}")
    adopted = {name: project.read(name) for name in files}
    assert project.findings() == project.findings("--add-ignores") == []
    assert {name: project.read(name) for name in files} == adopted
