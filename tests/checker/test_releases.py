"""The release of LangGraph that a project is taken to use."""

import json
import time

import pytest

from tests.project import write

TRIP = """\
import operator
from typing import Annotated, NotRequired, TypedDict
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import StateGraph
class Trip(TypedDict):
    stops: NotRequired[Annotated[list[str], operator.add]]
    safe: Annotated[NotRequired[list[str]], operator.add]
graph = StateGraph(Trip).add_node("a", lambda state: {"stops": ["hill"]}).compile(InMemorySaver())
"""
LOCK = '[[package]]\r\nname = "langgraph-sdk"\r\nversion = "9.9"\r\n'
LOCK += '[[package]]\r\nname = "langgraph"\r\nversion = "0.6.6"\r\n'
INACTIVE = [("inactive-reducer", "app.py", 6)]


@pytest.fixture(autouse=True)
def empty_environment(project, monkeypatch):
    write(project.root / ".venv", {"pyvenv.cfg": "", "lib/python3.12/site-packages/other.py": ""})
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)


def releases(project):
    graphs = json.loads(project.run("show", "--output-format", "json").out)["graphs"]
    return [(graph["release"]["version"], graph["release"]["origin"]) for graph in graphs]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("uv.lock", LOCK),
        ("poetry.lock", LOCK),
        ("Pipfile.lock", '{"default": {\n "langgraph": {\n "hashes": [],\n "version": "==0.6.6"}}}'),
        (
            "requirements.txt",
            "\ufeff# langgraph==1.0\nmy-langgraph==2.0\nLangGraph[extra] == 0.6.6 ; os_name != 'nt'\n",
        ),
        ("pyproject.toml", '[project]\ndependencies = ["langgraph-sdk==1.0", "langgraph==0.6.6"]\n'),
        ("pyproject.toml", '[tool.poetry.dependencies]\nlanggraph = "0.6.6"\n'),
    ],
)
def test_a_pin_decides(project, name, text):
    project.write({"app.py": TRIP, name: text})
    assert releases(project) == [("0.6.6", name)]
    assert project.places() == INACTIVE


@pytest.mark.parametrize(
    "text", ["langgraph>=0.2.0\n", "langgraph~=0.6.1\n", "langgraph==0.6.*\n", "langgraph==0.6.7\n"]
)
def test_a_range_or_a_later_release_finds_nothing(project, text):
    project.write({"app.py": TRIP, "requirements.txt": text})
    assert project.places() == []


def test_the_setting_beats_the_nearest_pin_and_that_the_environment(project):
    project.write({"app.py": TRIP, "old/app.py": TRIP, "old/requirements.txt": "langgraph==0.4.8\n"})
    assert releases(project) == [("1.3.6", ""), ("0.4.8", "old/requirements.txt")]
    assert project.run("check").out.count("untested on LangGraph 0.4.8") == 1
    project.write({".venv/lib/python3.12/site-packages/langgraph-1.0.5.dist-info/METADATA": ""})
    assert releases(project)[0] == ("1.0.5", "the environment")
    project.write({"pyproject.toml": '[tool.statepin]\ntarget-versions = { langgraph = "0.6" }\n'})
    assert releases(project) == [("0.6", "the target-versions setting")] * 2
    assert project.places() == []


def test_the_cache_follows_a_pin_and_the_lock_does_not(project):
    project.write({"app.py": TRIP})
    project.run("lock")
    time.sleep(0.1)
    assert project.places() == []
    project.write({"requirements.txt": "langgraph==0.6.6\n"})
    assert project.places() == INACTIVE
    assert project.run("lock", "--check").status == 0


@pytest.mark.parametrize(
    ("setting", "complaint"),
    [
        ('"1.0"', "must be a table"),
        ('{ langraph = "1.0" }', 'not "langraph"'),
        ("{ langgraph = 1.0 }", "in quotes"),
    ],
)
def test_a_bad_setting(project, setting, complaint):
    project.write({"pyproject.toml": f"[tool.statepin]\ntarget-versions = {setting}\n"})
    assert complaint in project.error("check")


@pytest.mark.parametrize(("version", "rules"), [("0.2.14", []), ("0.2.15", ["unset-key"])])
def test_an_early_release_gives_none_for_an_unset_key(project, version, rules):
    source = """\
from typing import TypedDict
from langgraph.graph import START, StateGraph
class Trip(TypedDict):
    start: str
    end: str
builder = StateGraph(Trip).add_node("a", lambda state: print(state["end"])).add_edge(START, "a")
builder.compile().invoke({"start": "hill"})
"""
    project.write({"app.py": source, "requirements.txt": f"langgraph=={version}\n"})
    assert [rule for rule, *_ in project.places()] == rules
