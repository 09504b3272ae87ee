import pytest

from statepin.analysis.resolve.imports import ImportRoots

FILES = [
    "apps/billing/pyproject.toml",
    "apps/billing/src/billing/__init__.py",
    "apps/billing/src/billing/state.py",
    "apps/billing/tests/test_state.py",
    "lib/vendored/shapes.py",
    "one/main.py",
    "one/state.py",
    "pkg/__init__.py",
    "pkg/inner/__init__.py",
    "pkg/inner/deep.py",
    "pkg/state.py",
    "pkg/typing.py",
    "src/loose/graph.py",
    "state.py",
    "two/main.py",
    "two/state.py",
    "vendor/langgraph/__init__.py",
]


@pytest.mark.parametrize(
    ("importer", "module", "expected"),
    [
        ("one/main.py", "state", "one/state.py"),
        ("two/main.py", "state", "two/state.py"),
        ("pkg/inner/deep.py", "state", "state.py"),
        ("pkg/inner/deep.py", "..state", "pkg/state.py"),
        ("pkg/inner/deep.py", ".", "pkg/inner/__init__.py"),
        ("pkg/inner/deep.py", ".missing", None),
        ("one/main.py", "pkg.inner.deep", "pkg/inner/deep.py"),
        ("one/main.py", "loose.graph", "src/loose/graph.py"),
        ("one/main.py", "loose", "src/loose"),
        ("apps/billing/tests/test_state.py", "billing.state", "apps/billing/src/billing/state.py"),
        ("one/main.py", "billing.state", "apps/billing/src/billing/state.py"),
        ("one/main.py", "shapes", "lib/vendored/shapes.py"),
        ("state.py", "main", None),
        ("pkg/state.py", "typing", None),
        ("vendor/app.py", "langgraph", None),
    ],
)
def test_an_import_finds_the_file_that_python_would(importer, module, expected):
    assert ImportRoots(FILES, ["./lib/vendored/"], ["langgraph"]).find(importer, module) == expected


def test_a_package_in_two_other_projects_is_not_guessed():
    roots = ImportRoots(["a/core/__init__.py", "b/core/__init__.py", "c/main.py"], [], [])
    assert roots.find("c/main.py", "core") is None


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("one/state.py", "state"),
        ("pkg/inner/__init__.py", "pkg.inner"),
        ("src/loose/graph.py", "loose.graph"),
        ("apps/billing/src/billing/state.py", "billing.state"),
    ],
)
def test_a_file_has_the_name_that_it_is_imported_by(path, name):
    assert ImportRoots(FILES, [], []).module_name(path) == name
