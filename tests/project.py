"""A scratch project, and small programs with known faults."""

import json
import subprocess
from typing import NamedTuple

from statepin.cli import main

PARENT = """\
from statepin_runtime import State


class Order(State):
    schema_version = "v1"
"""
CHILD = """\
from orders import Order


class RushOrder(Order):
    schema_version = "v2"
"""
SHADOWED = "shadowed-schema-version"

GRAPH = """\
from statepin_runtime import END, GraphBuilder, State


class Order(State):
    schema_version = "v1"
    packed: bool = False


class RushOrder(Order):
    lane: int = 1


async def pack(state):
    return {"packed": not state.packed}


graph = GraphBuilder(Order).add_node("pack", pack).add_edge("pack", END).set_entry("pack").compile()
"""
CALLER = GRAPH + "graph.invoke(RushOrder())\n"
SUBCLASS = "subclass-instance"

FIELD_VERSION = """\
from statepin_runtime import State


class Order(State):
    schema_version: str = "v1"
"""
FIXED_VERSION = "from typing import ClassVar\n\n" + FIELD_VERSION.replace(": str", ": ClassVar[str]")
INVALID = "invalid-schema-version"


def notebook(*cells):
    """As Jupyter saves it. A cell that starts with `# Title` is prose."""
    saved = [
        {
            "cell_type": "markdown" if cell.startswith("# Title") else "code",
            "metadata": {"source": ["not this"]},
            "outputs": [{"text": ['"source": [\n']}],
            "source": cell.splitlines(keepends=True),
        }
        for cell in cells
    ]
    document = {"cells": saved, "metadata": {}, "nbformat": 4, "nbformat_minor": 5}
    return json.dumps(document, indent=1, ensure_ascii=False) + "\n"


def write(root, files):
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())


def git(root, *words):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    return subprocess.run(["git", *identity, *words], cwd=root, check=True, capture_output=True).stdout


class Run(NamedTuple):
    status: int
    out: str
    err: str


class Project:
    def __init__(self, root, capture):
        self.root = root
        self._capture = capture

    def write(self, files):
        write(self.root, files)

    def read(self, name):
        return (self.root / name).read_bytes()

    def run(self, *words):
        status = main(list(words))
        out, err = self._capture.readouterr()
        return Run(status, out.decode(errors="replace"), err.decode())

    def findings(self, *words):
        run = self.run("check", "--output-format", "json", *words)
        found = json.loads(run.out or "null")
        assert run.status == bool(found), run
        return found

    def places(self, *words):
        return [(each["rule"], each["path"], each["line"]) for each in self.findings(*words)]

    def error(self, *words):
        """The one line that a refused run prints."""
        run = self.run(*words)
        assert (run.status, run.out, run.err.count("\n")) == (2, "", 1), run
        assert "internal error" not in run.err
        return run.err
