import codecs

import pytest

from statepin.checker.request import Request
from statepin.checker.selection import Selection
from statepin.checker.settings import Settings
from statepin.rules.catalogue import FAMILIES, RULES
from tests.project import CHILD, FIELD_VERSION, GRAPH, INVALID, PARENT, SHADOWED
from tests.rules.support import DEFAULT_RULES

IGNORE = f'[tool.statepin]\nignore = ["{INVALID}"]\n'
VERSION = set(FAMILIES["version"])


@pytest.mark.parametrize(
    ("settings", "flags", "expected"),
    [
        ({}, {}, DEFAULT_RULES),
        ({"select": ()}, {}, set()),
        ({"select": ("all",)}, {}, set(RULES)),
        ({"select": ("version",), "ignore": (INVALID,)}, {}, VERSION - {INVALID}),
        ({"select": (INVALID,), "ignore": ("version",)}, {}, {INVALID}),
        ({"select": (INVALID,), "ignore": (INVALID,)}, {}, set()),
        ({"select": ("state",)}, {}, set(FAMILIES["state"]) - {"unused-field"}),
        ({"extend_select": ("unused-field",)}, {}, DEFAULT_RULES | {"unused-field"}),
        ({"ignore": (INVALID,)}, {"select": ("version",)}, VERSION),
        ({"ignore": (INVALID,)}, {"extend_select": (INVALID,)}, DEFAULT_RULES),
        ({"select": (INVALID, SHADOWED)}, {"ignore": (INVALID,)}, {SHADOWED}),
    ],
)
def test_which_rules_run(settings, flags, expected):
    assert Selection(Settings(**settings), Request(**flags)).names == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("extend_select = []", 'unknown setting "extend_select"; did you mean "extend-select"?'),
        ("zzz = 1", "the settings are select, "),
        (
            'ignore = ["subclas-instance"]',
            'ignore: unknown rule "subclas-instance"; did you mean "subclass-inst',
        ),
        ('per-file-ignores = {"a.py" = ["verison"]}', 'did you mean "version"?'),
        ('select = "version"', 'select must be a list of strings, such as ["version"]'),
        ("exclude = [1]", "exclude must be a list of strings"),
        ("per-file-ignores = []", "per-file-ignores must be a table"),
        ('assume-checkpointed = "true"', "must be true or false"),
        ('source-roots = ["lib"]', 'the source root "lib" is not a folder'),
        ('source-roots = [".."]', "is outside the project"),
        ("select = [", "invalid TOML"),
        ("select =\xa0[]", "line 2, column 9): 'select =\\xa0[]'"),
        ("select = " + "[" * 5000, "nested too deeply"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_setting_is_named(project, text, expected):
    project.write({"pyproject.toml": f"[tool.statepin]\n{text}\n"})
    message = project.error("check")
    assert "pyproject.toml" in message and expected in message


@pytest.mark.parametrize("table", ["tools.statepin", "statepin", "tool.Statepin"])
def test_a_misnamed_table_is_not_passed_over(project, table):
    project.write({"pyproject.toml": f"[{table}]\nselect = []\n"})
    assert f"not [{table}]" in project.error("check")


@pytest.mark.parametrize(
    "data",
    [
        codecs.BOM_UTF8 + IGNORE.encode(),
        IGNORE.replace("\n", "\r\n").encode(),
        IGNORE.replace("\n", "\r").encode(),
    ],
    ids=["bom", "crlf", "cr"],
)
def test_a_config_as_other_systems_save_it(project, data):
    project.write({"pyproject.toml": data, "app.py": FIELD_VERSION})
    assert project.findings() == []


@pytest.mark.parametrize(("encoding", "line"), [("latin-1", 3), ("utf-16", 1)])
def test_a_config_in_another_encoding_names_the_line(project, encoding, line):
    project.write({"pyproject.toml": (IGNORE + "# café\n").encode(encoding)})
    assert f"line {line} is not UTF-8, which TOML must be" in project.error("check")


@pytest.mark.parametrize("data", ["[project\n", "# café\n".encode("latin-1")])
def test_a_broken_pyproject_with_nothing_of_ours_is_no_error(project, data):
    project.write({"pyproject.toml": data, "app.py": FIELD_VERSION})
    assert project.places() == [(INVALID, "app.py", 5)]


@pytest.mark.parametrize("text", [IGNORE, IGNORE.partition("\n")[2]])
def test_the_config_flag_replaces_the_projects_settings(project, text):
    project.write(
        {"pyproject.toml": "[tool.statepin]\nzzz = 1", "ci/lint.toml": text, "app.py": FIELD_VERSION}
    )
    assert project.findings("--config", "ci/lint.toml") == []


def test_the_config_flag_needs_a_file_with_settings(project):
    assert "none.toml: can't read the config" in project.error("check", "--config", "none.toml")
    assert "there is no [tool.statepin]" in project.error("check", "--config", "pyproject.toml")


@pytest.mark.parametrize(
    ("pattern", "left"),
    [("tests", ["src/a.py"]), ("test_*.py", ["src/a.py"]), ("!tests/**", ["tests/deep/test_b.py"])],
)
def test_per_file_ignores(project, pattern, left):
    project.write({"src/a.py": FIELD_VERSION, "tests/deep/test_b.py": FIELD_VERSION})
    project.write({"pyproject.toml": f'[tool.statepin.per-file-ignores]\n"{pattern}" = ["version"]'})
    assert [path for _, path, _ in project.places()] == left


def test_source_roots_let_imports_resolve(project):
    project.write({"libs/shop/orders.py": PARENT, "app/rush.py": CHILD})
    project.write({"pyproject.toml": '[tool.statepin]\nsource-roots = ["./libs/shop/"]'})
    assert project.places() == [(SHADOWED, "app/rush.py", 5)]


def test_a_project_with_no_settings_takes_those_above_it(project):
    project.write({"api/pyproject.toml": "", "api/old/a.py": FIELD_VERSION, "api/b.py": FIELD_VERSION})
    project.write({"pyproject.toml": '[tool.statepin]\nexclude = ["/api/old"]'})
    assert project.places("api") == project.places() == [(INVALID, "api/b.py", 5)]


def test_a_run_from_the_top_honours_a_subprojects_settings(project):
    project.write({"api/pyproject.toml": IGNORE, "api/a.py": FIELD_VERSION, "b.py": FIELD_VERSION})
    assert project.places() == [(INVALID, "b.py", 5)]
    project.write({"pyproject.toml": IGNORE, "api/pyproject.toml": "[tool.statepin]\n"})
    assert project.places() == [(INVALID, "api/a.py", 5)]


def test_assume_checkpointed_reaches_the_model(project):
    project.write({"app.py": GRAPH})
    assert "checkpointer: none seen" in project.run("show").out
    project.write({"pyproject.toml": "[tool.statepin]\nassume-checkpointed = true"})
    assert "checkpointer: assume-checkpointed" in project.run("show").out
