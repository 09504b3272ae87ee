import contextlib
import shutil
import sqlite3
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from statepin_runtime.checkpoint import PostgresCheckpointer, SQLiteCheckpointer
from statepin_runtime.graph import (
    END,
    ExplicitMapping,
    GraphBuilder,
    RunSuspended,
    RuntimeGraphError,
    SignalDescriptor,
    State,
    suspend,
)
from tests.store.support import DOCUMENT, contents, field, report, store
from tests.support import REPOSITORY, needs_postgres

SAMPLES = REPOSITORY / "tests" / "runtime" / "data"


class Review(State):
    schema_version = "v1"
    contract_text: str = ""
    title: str = ""


class Reading(State):
    contract_text: str = ""


class Runs:
    def __init__(self, address):
        self.address = address
        self._on_postgres = address.startswith("postgres")

    async def run(self, name, *, failing="", asking="", resume=None):
        def node(name, update):
            async def run(state):
                if name == failing:
                    raise RuntimeError("down")
                if name == asking:
                    await suspend(SignalDescriptor("approval", {"note": DOCUMENT}))
                return update

            return run

        inner = GraphBuilder(Reading).add_node("skim", node("skim", {})).add_node("read", node("read", {}))
        inner.set_entry("skim").add_edge("skim", "read").add_edge("read", END)
        builder = GraphBuilder(Review).add_node(
            "load", node("load", {"contract_text": DOCUMENT, "title": "t"})
        )
        builder.add_subgraph_node(
            "inner", inner.compile(), ExplicitMapping(inputs={"contract_text": "contract_text"})
        ).add_node("sign", node("sign", {}))
        builder.set_entry("load").add_edge("load", "inner").add_edge("inner", "sign").add_edge("sign", END)
        async with (PostgresCheckpointer if self._on_postgres else SQLiteCheckpointer)(self.address) as saver:
            with contextlib.suppress(RuntimeGraphError, RunSuspended):
                graph = builder.with_checkpointer(saver).compile()
                await graph.invoke(Review(), invocation_id=name, resume_invocation=resume)

    def execute(self, statement):
        if self._on_postgres:
            import psycopg

            connection = psycopg.connect(self.address)
        else:
            connection = sqlite3.connect(self.address)
        with contextlib.closing(connection):
            connection.execute(statement)
            connection.commit()


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=needs_postgres)])
def runs(request, tmp_path):
    return Runs(
        str(tmp_path / "runs.db") if request.param == "sqlite" else request.getfixturevalue("postgres_url")
    )


async def test_runs_versions_and_where_they_stopped(runs, tmp_path):
    await runs.run("done")
    await runs.run("unsigned", failing="sign")
    await runs.run("unread", failing="read")
    before = contents(tmp_path)

    found = report(runs.address)

    assert (found["framework"], found["threads"], found["finished"]) == ("statepin_runtime", 3, 1)
    assert {each["thread"]: each["at"] for each in found["unfinished"]} == {
        "unsigned": ["sign"],
        "unread": ["inner/read"],
    }
    assert found["schema_versions"] == {"v1": 3}
    text = found["fields"][0]
    assert (text["name"], text["type"], text["largest_bytes"]) == ("contract_text", "str", len(DOCUMENT) + 2)
    assert text["bytes"] == pytest.approx(3 * len(DOCUMENT), abs=20)
    assert contents(tmp_path) == before


async def test_suspended_runs_are_listed_apart_from_those_that_failed(runs):
    await runs.run("failed", failing="sign")
    await runs.run("first", asking="load")
    await runs.run("asked", asking="read")

    found = report(runs.address)

    assert [each["thread"] for each in found["unfinished"]] == ["failed"]
    assert {each["thread"]: each["at"] for each in found["suspended"]} == {
        "first": ["load"],
        "asked": ["inner/read"],
    }
    assert {each["name"] for each in found["fields"]} == {"contract_text", "title"}
    assert "suspended: 2 threads\n  1 at inner/read: asked\n" in store("report", runs.address).out


@pytest.mark.parametrize("sample", sorted(SAMPLES.glob("format-*.db")), ids=lambda path: path.stem)
def test_each_format_is_read_and_left_as_it_is(sample, tmp_path):
    path = shutil.copy(sample, tmp_path)
    before = contents(tmp_path)

    found = report(path)

    assert (found["finished"], found["superseded"], found["unreadable"]) == (1, 1, [])
    assert [each["at"] for each in found["unfinished"]] == [["clauses/spread"]]
    assert contents(tmp_path) == before


async def test_a_resume_supersedes_its_parent_and_shares_its_large_values(runs):
    await runs.run("first", failing="sign")
    await runs.run(None, resume="first")

    found = report(runs.address)

    assert (found["threads"], found["finished"], found["superseded"], found["unfinished"]) == (2, 1, 1, [])
    assert field(found, "contract_text")["bytes"] == pytest.approx(len(DOCUMENT), abs=20)
    assert (field(found, "title")["bytes"], field(found, "title")["repeated_bytes"]) == (6, 3)


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE statepin_values SET data = digest WHERE digest IN "
        "(SELECT digest FROM statepin_parts WHERE invocation_id = 'hurt')",
        "DELETE FROM statepin_parts WHERE invocation_id = 'hurt' AND name = 'title'",
        "UPDATE statepin_runs SET status = 'finished' WHERE invocation_id = 'hurt'",
        "DELETE FROM statepin_runs WHERE invocation_id = 'hurt'",
    ],
)
async def test_a_run_that_fails_its_checksums_is_named(runs, damage):
    await runs.run("whole")
    await runs.run("hurt", failing="sign")
    runs.execute(damage)

    found = report(runs.address)

    assert found["unreadable"] == [{"thread": "hurt", "reason": "corrupt", "records": 1}]
    assert (found["threads"], found["finished"]) == (2, 1)


async def test_a_newer_format_is_refused(runs):
    await runs.run("done")
    runs.execute("UPDATE statepin_format SET version = 3")
    runs.execute("DROP TABLE statepin_parts")

    result = store("report", runs.address)

    assert result.status == 2
    assert "has format 3" in result.err


@needs_postgres
async def test_a_database_with_two_kinds_of_store_needs_a_choice(postgres_url):
    from langgraph.checkpoint.postgres import PostgresSaver

    await Runs(postgres_url).run("done")
    with PostgresSaver.from_conn_string(postgres_url) as saver:
        saver.setup()

    assert "pick one with --framework" in store("report", postgres_url).err
    assert report(postgres_url, "--framework", "statepin_runtime")["threads"] == 1
    assert report(postgres_url, "--framework", "langgraph")["threads"] == 0


async def test_values_that_json_would_change_are_named_by_their_own_type(tmp_path):
    class Scan(State):
        taken: datetime
        image: bytes

    async def idle(state):
        return {}

    path = str(tmp_path / "runs.db")
    builder = GraphBuilder(Scan).add_node("idle", idle).add_edge("idle", END).set_entry("idle")
    async with SQLiteCheckpointer(path) as checkpointer:
        scan = Scan(taken=datetime(2026, 1, 1, tzinfo=ZoneInfo("Europe/Oslo")), image=b"\xff")
        await builder.with_checkpointer(checkpointer).compile().invoke(scan)
    assert [field(report(path), name)["type"] for name in ("taken", "image")] == ["datetime", "bytes"]
