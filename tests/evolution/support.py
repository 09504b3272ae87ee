"""Small programs on each framework, and the comparison of two versions of them."""

import textwrap

from statepin.analysis.lookup import SourceLookup
from statepin.analysis.project import build_model
from statepin.evolution.accepting import causes
from statepin.evolution.comparison import compare, lookups, with_imports, with_unseen_builders
from statepin.evolution.history import advance
from statepin.evolution.lock.capture import capture, graph_ids
from statepin.evolution.lock.reader import loads
from statepin.evolution.lock.snapshot import import_name
from statepin.evolution.lock.writer import dumps
from statepin.rules.catalogue import check_changes
from statepin.source.files.tree import MemoryTree

IMPORTS = """\
import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum, StrEnum
from typing import Annotated, Any, Literal, NamedTuple, NotRequired, Optional
from pydantic import AliasChoices, BaseModel, Field, field_validator, model_validator
from typing_extensions import TypedDict
"""


def declare(head, *lines):
    return f"{head}:\n" + textwrap.indent("\n".join(lines or ["pass"]), "    ") + "\n"


def model(name, *lines):
    return declare(f"class {name}(BaseModel)", *lines)


def data(name, *lines):
    return declare(f"@dataclass\nclass {name}", *lines)


def typed(name, *lines):
    return declare(f"class {name}(TypedDict)", *lines)


def named_tuple(name, *lines):
    return declare(f"class {name}(NamedTuple)", *lines)


def enum(name, *lines, base="Enum"):
    return declare(f"class {name}({base})", *lines)


def langgraph(*fields, before="", nodes=("work",), body="return {}", wiring="", options="", kind=typed):
    """A chain of nodes, of which the last has a body."""
    steps = [f'builder.add_node("{name}", {"last" if name == nodes[-1] else "idle"})' for name in nodes]
    steps += [f'builder.add_edge("{a}", "{b}")' for a, b in zip(("__start__", *nodes), nodes, strict=False)]
    return (
        f"{IMPORTS}from langgraph.graph import StateGraph\n{before}{kind('St', *fields)}"
        f"def idle(state):\n    return {{}}\n{declare('def last(state)', body)}"
        + declare(
            "def build(saver)",
            "builder = StateGraph(St)",
            *steps,
            wiring,
            f"return builder.compile(checkpointer=saver, {options})",
        )
    )


def armature(
    *fields, before="", body="return {}", wiring="", package="openarmature", store="serialization='json'"
):
    """The nodes `first` and `work`, of which the second has a body."""
    return (
        f"{IMPORTS}from {package}.checkpoint import SQLiteCheckpointer\n"
        f"from {package}.graph import END, GraphBuilder, State\n{before}{declare('class St(State)', *fields)}"
        f"async def idle(state):\n    return {{}}\n{declare('async def last(state)', body)}"
        + declare(
            "def build(path)",
            'builder = GraphBuilder(St).add_node("first", idle).add_node("work", last).set_entry("first")',
            'builder.add_edge("first", "work").add_edge("work", END)',
            wiring,
            f"return builder.with_checkpointer(SQLiteCheckpointer(path, {store})).compile()",
        )
    )


def _tree(files):
    return MemoryTree({"app.py": files} if isinstance(files, str) else files)


def _compared(snapshot, files):
    tree = _tree(files)
    new = build_model(tree)
    source = SourceLookup(tree, (), set())
    comparison = with_unseen_builders(compare(snapshot, new), new, source.find_added_node)
    imports = {
        (path, name): source.find_class(path, *import_name(name)) for path, name in lookups(comparison)
    }
    return with_imports(comparison, imports), new


def lock_of(first, *later):
    """The lock's bytes after it was written for each version in turn."""
    old = build_model(_tree(first))
    assert old.graphs and not old.problems, (old.problems, old.unresolved)
    snapshot = capture(old)
    assert loads(dumps(snapshot), "statepin.lock") == snapshot
    for files in later:
        snapshot = advance(*_compared(loads(dumps(snapshot), "statepin.lock"), files), ())
    return dumps(snapshot)


def findings(*versions):
    """What the last version breaks, after the others were locked in turn."""
    comparison, new = _compared(loads(lock_of(*versions[:-1]), "statepin.lock"), versions[-1])
    return [cause.finding for cause in causes(check_changes(comparison), graph_ids(new))]


def rules(*versions):
    return sorted(finding.rule for finding in findings(*versions))


def line_of(source, finding):
    return source.splitlines()[finding.location.line - 1].strip()
