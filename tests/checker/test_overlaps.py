"""With a baseline, a gap in the migrations is one finding, whichever rules see it."""

import pytest

MISSING, BROKEN = "missing-migration", "broken-migration-chain"
STATE = """\
from statepin_runtime import State


class Parcel(State):
    schema_version = "{version}"{comment}
"""
GRAPH = """\
from state import Parcel
from statepin_runtime import GraphBuilder, SQLiteCheckpointer

builder = GraphBuilder(Parcel).with_checkpointer(SQLiteCheckpointer("runs.db"))
builder.with_state_migration("1", "2", dict){comment}
"""
NEXT = 'builder.with_state_migration("2", "3", dict)'


def write(project, version="2", more="", on_version="", on_old_step=""):
    project.write(
        {
            "state.py": STATE.format(version=version, comment=on_version),
            "graph.py": GRAPH.format(comment=on_old_step) + f"{more}\ngraph = builder.compile()\n",
        }
    )


def ignore(rule):
    return f"  # statepin: ignore {rule}"


@pytest.fixture
def locked(project):
    write(project)
    assert project.run("lock").status == 0
    return project


def test_a_migration_without_a_new_version_is_one_finding(locked):
    write(locked, more=NEXT)
    assert locked.places() == [(MISSING, "state.py", 5)]
    assert locked.places("--ignore", MISSING) == locked.places("graph.py") == [(BROKEN, "graph.py", 6)]


@pytest.mark.parametrize(
    "comments",
    [
        {"more": NEXT + ignore(BROKEN)},
        {"more": NEXT, "on_version": ignore(MISSING)},
        {"more": NEXT + ignore(BROKEN), "on_version": ignore(MISSING)},
    ],
)
def test_a_suppression_of_either_rule_covers_both(locked, comments):
    write(locked, **comments)
    assert locked.places() == []


def test_a_new_version_without_a_migration_is_one_finding(locked):
    write(locked, version="3")
    (finding,) = locked.findings()
    assert finding["rule"] == MISSING
    assert ("graph.py", 5) in [(note["path"], note["line"]) for note in finding["related"]]


def test_a_comment_on_an_older_migration_hides_no_new_break(locked):
    write(locked, version="3", on_old_step=ignore(BROKEN))
    assert locked.places() == [(MISSING, "state.py", 5)]


def test_a_pair_registered_twice_is_a_fault_of_its_own(locked):
    write(locked, more=f"{NEXT}\n{NEXT}")
    assert locked.places() == [(BROKEN, "graph.py", 7), (MISSING, "state.py", 5)]
