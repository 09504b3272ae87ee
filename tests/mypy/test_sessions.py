"""The plugin over a series of edits, with mypy's cache and under dmypy, and the ways to silence it."""

import subprocess
import sys
from importlib.metadata import version

from tests.mypy.project import INSTALLED, Project, errors

SHADOWED, INSTANCE, INVALID = "shadowed-schema-version", "subclass-instance", "invalid-schema-version"

FILES = {
    "__init__.py": "",
    "root.py": """\
from FRAMEWORK.graph import State
class Order(State):
    schema_version = "v1"
""",
    "middle.py": "from .root import Order\nclass Middle(Order):\n    pass\n",
    "leaf.py": """\
from FRAMEWORK.graph import GraphBuilder
from .middle import Middle
class Leaf(Middle):
    schema_version = "v1"
def local() -> None:
    class Local(Middle):
        schema_version = "v1"
""",
    "run.py": """\
from FRAMEWORK.graph import GraphBuilder
from .leaf import Leaf
from .root import Order
async def main() -> None:
    await GraphBuilder(Order).compile().invoke(Leaf())
""",
    "unrelated.py": "number = 1\n",
    "state.py": """\
from FRAMEWORK.graph import State
class First(State):
    schema_version = "1"
class Second(First):
    schema_version = "2"
""",
    "flow.py": """\
from FRAMEWORK.graph import GraphBuilder
from . import state
def build():
    return GraphBuilder(state.Second)
""",
}
QUIET = {("run.py", 5, INSTANCE): "adds no field"}


def shadowing(version):
    saved = f'as "{version}"'
    return {("leaf.py", 4, SHADOWED): saved, ("leaf.py", 7, SHADOWED): saved, ("run.py", 5, INSTANCE): saved}


# Each edit, and all that must be reported after it.
EDITS = [
    ("root.py", '"v1"', '"v2"', shadowing("v2")),
    ("unrelated.py", "1", "2", shadowing("v2")),
    ("root.py", '"v2"', '"v3"', shadowing("v3")),
    (
        "leaf.py",
        "def local() -> None:\n",
        "def local() -> None:\n    GraphBuilder(Leaf)\n",
        {("leaf.py", 8, SHADOWED): '"v3"', ("run.py", 5, INSTANCE): '"v3"'},
    ),
    ("root.py", '"v3"', '"v1"', QUIET),
    ("middle.py", "pass", "note: str = ''", {("run.py", 5, INSTANCE): "adds the field note"}),
    (
        "middle.py",
        "note: str = ''",
        "schema_version = 'v0'",
        {
            ("middle.py", 3, SHADOWED): '"v0"',
            ("leaf.py", 8, SHADOWED): '"v0"',
            **QUIET,
        },
    ),
    ("middle.py", "schema_version = 'v0'", "pass", QUIET),
    # Neither edit changes a type, or any module that state.py imports.
    ("flow.py", "state.Second", "state.First", {**QUIET, ("state.py", 5, SHADOWED): 'as "1"'}),
    ("flow.py", "state.First", "state.Second", QUIET),
]


def follow_edits(project, check):
    def assert_reports(expected):
        found = {(path, line, code): message for path, line, code, message in errors(check())}
        wanted = {
            (f"app_{f}/{path}", *rest): part for f in INSTALLED for (path, *rest), part in expected.items()
        }
        assert found.keys() == wanted.keys()
        assert all(part in found[place] for place, part in wanted.items()), found

    for framework in INSTALLED:
        project.write(
            {f"app_{framework}/{p}": text.replace("FRAMEWORK", framework) for p, text in FILES.items()}
        )
    assert_reports(QUIET)
    for path, old, new, expected in EDITS:
        for framework in INSTALLED:
            project.replace(f"app_{framework}/{path}", old, new)
        assert_reports(expected)


def test_a_warm_cache_follows_edits(tmp_path):
    project = Project(tmp_path)
    project.configure("pydantic.mypy", "statepin.mypy")
    follow_edits(project, project.mypy)


def test_dmypy_follows_edits(tmp_path):
    project = Project(tmp_path)
    # dmypy itself crashes on imports that are skipped by module.
    project.configure("pydantic.mypy", "statepin.mypy", follow_all=True)
    try:
        follow_edits(project, lambda: project.run("mypy.dmypy", "run", "--timeout", "120", "--", "."))
    finally:
        project.run("mypy.dmypy", "stop")


FAULTS = """\
from statepin_runtime.graph import GraphBuilder, State
class Order(State):
    schema_version = "v1"
class Rush(Order):
    schema_version = "v2"
class Broken(State):
    schema_version: str = "v1"  # type: ignore[misc]
async def main() -> None:
    await GraphBuilder(Order).compile().invoke(Rush())
"""

# mypy may object to any of this, but the plugin must neither crash nor report.
ODD = """\
from enum import Enum
from typing import Any, ClassVar, Generic, NamedTuple, Protocol, TypeVar
from missing import Unknown
from statepin_runtime.graph import CompiledGraph, GraphBuilder, State
S = TypeVar("S", bound=State)
LOOP = LOOP
class Order(State):
    schema_version = "v1"
class Keys(Enum):
    schema_version = "v1"
class Row(NamedTuple):
    schema_version: str
class Versioned(Protocol):
    schema_version: ClassVar[str]
class Hidden(Unknown, Order): ...
class Looping(Order):
    schema_version = LOOP
class Unpacked(Order):
    schema_version, other = "v2", 1
class Misordered(State, Order): ...
class Circular(Circular, Order): ...
class Box(Order, Generic[S]): ...
class Twice(Order): ...
class Twice(Order): ...
def again() -> Any:
    return again()
GraphBuilder().add_subgraph_node("a", again())
GraphBuilder(*Unknown, **Unknown)
async def run(graph: CompiledGraph[S], state: S, bare: CompiledGraph, orders: CompiledGraph[Order]) -> None:
    await graph.invoke(state)
    await bare.invoke(Hidden())
    await orders.invoke()
    await orders.invoke(*Unknown)
    await orders.invoke(lambda: 1)
    await orders.invoke(found := Order())
    await CompiledGraph.invoke(orders, Order())
def conforms(order: Order) -> Versioned:
    return order
"""


def test_silencing_and_odd_code(tmp_path):
    ignored = (
        FAULTS.replace('"v2"', f'"v2"  # type: ignore[{SHADOWED}]')
        .replace("[misc]", f"[misc, {INVALID}]")
        .replace("Rush())", f"Rush())  # type: ignore[{INSTANCE}]")
    )
    inline = f'# mypy: disable-error-code="{SHADOWED}, {INSTANCE}, {INVALID}"\n{FAULTS}'
    project = Project(tmp_path)
    project.write({"faults.py": FAULTS, "ignored.py": ignored, "inline.py": inline, "odd.py": ODD})
    project.configure("statepin.mypy")
    reports = project.mypy()
    assert {each.path for each in reports} == {"faults.py", "odd.py"}
    ours = [
        (each.path, each.line, each.code) for each in reports if each.code in (SHADOWED, INSTANCE, INVALID)
    ]
    assert ours == [("faults.py", 5, SHADOWED), ("faults.py", 7, INVALID), ("faults.py", 9, INSTANCE)]
    assert max(each.line for each in reports if each.path == "odd.py") < ODD.count("\n")

    # Older mypy refuses any plugin's codes here, as it checks its options before it loads plugins.
    if tuple(map(int, version("mypy").split(".")[:2])) >= (1, 19):
        config = (tmp_path / "mypy.ini").read_text()
        project.write({"mypy.ini": f"{config}[mypy-faults]\ndisable_error_code = {INVALID}\n"})
        reports = project.run("mypy", "--disable-error-code", SHADOWED, "faults.py")
        assert [(each.line, each.severity) for each in reports] == [(9, "error"), (9, "note")]


def test_the_plugin_imports_nothing_heavy():
    program = "import sys, statepin.mypy.definitions, statepin.mypy.invocations; print(*sys.modules)"
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert {"libcst", "pydantic", "statepin.model"}.isdisjoint(run.stdout.split())
