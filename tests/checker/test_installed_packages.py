"""State classes and graphs that come from a package in the project's environment."""

import json
import time

import pytest

from tests.project import SHADOWED, SUBCLASS, git, write

SITE = "lib/python3.12/site-packages"
DESK = {
    "desk/__init__.py": "from .state import Ticket\nraise SystemExit('it was imported')\n",
    "desk/state.py": """\
from statepin_runtime import State
class Ticket(State):
    schema_version = "v1"
    text: str = ""
class Faulty(Ticket):
    schema_version = 2
""",
    "desk/flow.py": """\
from statepin_runtime import GraphBuilder
from desk import Ticket
def build():
    return GraphBuilder(Ticket).compile()
""",
    "desk/broken.py": "from statepin_runtime import State\nx = = 1\n",
}
APP = """\
from statepin_runtime import GraphBuilder
from desk import Ticket
class EuTicket(Ticket):
    schema_version = "v2"
GraphBuilder(Ticket).compile().invoke(EuTicket())
"""
FOUND = [(SHADOWED, "app.py", 4), (SUBCLASS, "app.py", 5)]


@pytest.fixture(autouse=True)
def no_active_environment(monkeypatch):
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "PRE_COMMIT"):
        monkeypatch.delenv(name, raising=False)


def environment(prefix, files, site=SITE):
    write(prefix, {"pyvenv.cfg": "version = 3.12.1\n", "bin/python": ""})
    write(prefix / site, files)
    return prefix


def distribution(*requirements):
    metadata = "Name: Help-Desk\n" + "".join(f"Requires-Dist: {each}\n" for each in requirements)
    record = "".join(f"{path},,\n" for path in DESK)
    return {"help_desk-1.dist-info/METADATA": metadata, "help_desk-1.dist-info/RECORD": record}


@pytest.mark.parametrize("site", [SITE, "Lib/site-packages"])
@pytest.mark.parametrize("metadata", [{}, distribution(), distribution("statepin>=0.1")])
def test_a_base_is_read_from_the_venv_and_nothing_is_reported_inside_it(project, site, metadata):
    environment(project.root / ".venv", DESK | metadata, site)
    project.write({"app.py": APP})
    shadowed, _ = project.findings()
    assert project.places() == FOUND
    assert f".venv/{site}/desk/state.py" in [note["path"] for note in shadowed["related"]]
    assert "note:" not in project.run("check", "--output-format", "concise").out


@pytest.mark.parametrize("metadata", [{}, distribution("requests", "statepin[postgres] >=0.1")])
def test_a_file_that_names_no_framework_is_checked_against_the_librarys_graph(project, metadata):
    environment(project.root / ".venv", DESK | metadata)
    project.write(
        {"app.py": "import desk.flow\nclass Eu(desk.Ticket): lane: int\ndesk.flow.build().invoke(Eu())\n"}
    )
    assert project.places() == [(SUBCLASS, "app.py", 3)]


def test_a_base_from_a_package_that_knows_no_framework(project):
    shared = {"corp.py": "from typing import TypedDict\nclass Base(TypedDict):\n    user: str\n"}
    middle = {"team/base.py": "import corp\nclass Team(corp.Base):\n    team: str\n"}
    environment(project.root / ".venv", shared | middle)
    code = """\
from langgraph.graph import StateGraph
from team.base import Team
class State(Team):
    answer: str
StateGraph(State).add_node("a", lambda state: {"user": 1, "team": 2, "answr": 3}).compile()
"""
    project.write({"app.py": code})
    (finding,) = project.findings()
    assert (finding["rule"], "answr" in finding["message"]) == ("unknown-key", True)


@pytest.mark.parametrize(
    "pointer",
    [
        {"_desk.pth": "# a comment\nimport os\nCHECKOUT\n"},
        {"__editable___desk_1_finder.py": "MAPPING: dict[str, str] = {'desk': 'CHECKOUT/desk'}\n"},
        {"_editable_impl_desk.py": "F.map_module('desk', 'CHECKOUT/desk/__init__.py')\n"},
    ],
)
def test_the_cache_follows_an_editable_install(project, tmp_path, pointer):
    checkout = tmp_path / "desk checkout"
    write(checkout, DESK)
    files = {name: text.replace("CHECKOUT", str(checkout)) for name, text in pointer.items()}
    environment(project.root / ".venv", files)
    project.write({"app.py": APP})
    # Only files that have settled are trusted by their times.
    time.sleep(0.1)
    assert project.places() == project.places() == FOUND
    write(checkout, {"desk/state.py": DESK["desk/state.py"].replace("v1", "v2")})
    assert project.places() == [(SUBCLASS, "app.py", 5)]


def test_the_cache_follows_an_install_and_a_first_import(project):
    prefix = environment(project.root / ".venv", {"other.py": ""})
    project.write({"app.py": APP})
    time.sleep(0.1)
    assert "desk could not be found in .venv" in project.run("check").out
    write(prefix / SITE, DESK)
    assert project.places() == FOUND
    project.write({"app.py": ""})
    time.sleep(0.1)
    assert project.places() == []
    project.write(
        {"app.py": "import desk.flow\nclass Eu(desk.Ticket): lane: int\ndesk.flow.build().invoke(Eu())\n"}
    )
    assert project.places() == [(SUBCLASS, "app.py", 3)]


def test_the_order_in_which_an_environment_is_found(project, tmp_path, monkeypatch):
    full, empty = environment(tmp_path / "full", DESK), environment(tmp_path / "empty", {"other.py": ""})
    environment(project.root / ".venv", DESK)
    project.write({"app.py": APP})
    monkeypatch.setenv("VIRTUAL_ENV", str(empty))
    assert project.places() == []
    assert project.places("--python", str(full)) == project.places("--python", f"{full}/bin/python") == FOUND
    project.write({"pyproject.toml": '[tool.statepin]\npython = "../full"\n'})
    assert project.places() == FOUND
    assert project.places("--python", str(empty)) == []
    project.write({"pyproject.toml": ""})
    monkeypatch.setenv("PRE_COMMIT", "1")
    assert project.places() == FOUND


def test_a_python_that_is_none(project):
    assert '"nowhere/python" does not exist' in project.error("check", "--python", "nowhere/python")
    assert "neither a Python interpreter nor an environment" in project.error("check", "--python", ".")
    project.write({"pyproject.toml": "[tool.statepin]\npython = 3.12\n"})
    assert "python must be a path" in project.error("check")


def test_the_projects_own_module_wins(project):
    environment(project.root / ".venv", DESK)
    project.write(
        {"app.py": APP, "desk.py": DESK["desk/state.py"].partition("class Faulty")[0].replace("v1", "v2")}
    )
    assert project.places() == [(SUBCLASS, "app.py", 5)]


def test_the_lock_and_a_comparison_are_the_same_with_no_environment(project, tmp_path):
    full = str(environment(tmp_path / "full", DESK))
    code = """\
from statepin_runtime import GraphBuilder, SQLiteCheckpointer, State
from desk import Ticket
class Eu(Ticket):
    country: str = ""
class Own(State):
    count: int = 0
for state in (Ticket, Eu, Own):
    GraphBuilder(state).with_checkpointer(SQLiteCheckpointer("runs.db")).compile()
"""
    project.write({"app.py": code})
    assert project.run("lock", "--python", full).status == 0
    git(project.root, "init", "-q")
    git(project.root, "add", ".")
    git(project.root, "commit", "-qm", "first")
    for flags in ([], ["--python", full]):
        assert project.run("lock", "--check", *flags).status == 0
        assert project.places(*flags) == project.places("--against", "HEAD", *flags) == []
    project.write({"app.py": code.replace("count: int = 0", "total: int")})
    assert project.findings() == project.findings("--python", full) != []


def test_show_says_what_could_not_be_found(project):
    project.write({"app.py": APP.replace("GraphBuilder(Ticket)", "GraphBuilder(EuTicket)")})
    (site,) = json.loads(project.run("show", "--output-format", "json").out)["unresolved"]
    assert (site["line"], "desk.Ticket is defined outside the project" in site["reason"]) == (3, True)
