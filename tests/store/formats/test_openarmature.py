import contextlib
import gc
import sqlite3

import pytest

from tests.store.support import DOCUMENT, contents, field, report, store
from tests.support import needs_openarmature

pytestmark = needs_openarmature


def build(path, serialization="json", version="v1", failing=()):
    from openarmature.checkpoint import SQLiteCheckpointer
    from openarmature.graph import END, GraphBuilder, State

    # Pickle finds a class by its name.
    global Page, Review

    class Page(State):
        page: int = 0
        words: str = ""

    class Review(State):
        schema_version = version
        contract_text: str = ""
        pages: list[int] = [1, 2, 3]
        words: list[str] = []

    def node(name, update):
        async def run(state):
            if name in failing or getattr(state, "page", None) in failing:
                raise RuntimeError("down")
            return update

        return run

    def chain(builder, *names):
        for source, target in zip(names, [*names[1:], END], strict=True):
            builder.add_edge(source, target)
        return builder.set_entry(names[0])

    page = chain(GraphBuilder(Page).add_node("read", node("read", {"words": "w" * 500})), "read").compile()
    builder = GraphBuilder(Review).add_node("load", node("load", {"contract_text": DOCUMENT}))
    builder.add_fan_out_node(
        "each_page",
        subgraph=page,
        items_field="pages",
        item_field="page",
        collect_field="words",
        target_field="words",
        concurrency=1,
    )
    builder.add_node("sign", node("sign", {}))
    builder.with_checkpointer(SQLiteCheckpointer(path, serialization=serialization))
    return chain(builder, "load", "each_page", "sign").compile(), Review


async def run(path, name, *, resume=None, **options):
    from openarmature.graph import RuntimeGraphError

    graph, state = build(path, **options)
    with contextlib.suppress(RuntimeGraphError):
        await graph.invoke(state(), invocation_id=name, resume_invocation=resume)


async def test_runs_versions_and_where_they_stopped(tmp_path):
    path = tmp_path / "runs.db"
    await run(path, "done")
    await run(path, "unsigned", version="v2", failing=["sign"])
    await run(path, "halfway", version="", failing=[3])
    # OpenArmature leaves its connections to the collector.
    gc.collect()
    before = contents(tmp_path)

    found = report(path)

    assert (found["framework"], found["threads"], found["checkpoints"]) == ("openarmature", 3, 3)
    assert found["schema_versions"] == {"v1": 1, "v2": 1, "": 1}
    assert found["unfinished"] == [{"thread": "halfway", "at": ["each_page"], "after": None}]
    assert {each["thread"]: each["after"] for each in found["maybe_finished"]} == {
        "done": "sign",
        "unsigned": "each_page",
    }
    assert found["fields"][0]["name"] == "contract_text"
    assert found["fields"][0]["bytes"] == 3 * (len(DOCUMENT) + 2)
    assert found["fields"][0]["repeated_bytes"] == 0
    assert "party" not in store("report", path).out
    assert contents(tmp_path) == before


async def test_the_copy_that_a_resume_makes_is_a_repeat(tmp_path):
    await run(tmp_path / "runs.db", "first", failing=["sign"])
    await run(tmp_path / "runs.db", "second", resume="first")

    text = field(report(tmp_path / "runs.db"), "contract_text")

    assert text["repeated_bytes"] * 2 == text["bytes"]


@pytest.mark.parametrize("reason", ["pickled", "corrupt"])
async def test_an_unreadable_run_still_has_its_version(tmp_path, reason):
    path = tmp_path / "runs.db"
    await run(path, "plain")
    await run(path, "hidden", serialization="pickle", version="v0")
    if reason == "corrupt":
        with contextlib.closing(sqlite3.connect(path)) as connection, connection:
            connection.execute("UPDATE checkpoints SET serialization = 'json'")

    found = report(path)

    assert found["unreadable"] == [{"thread": "hidden", "reason": reason, "records": 1}]
    assert found["schema_versions"] == {"v0": 1, "v1": 1}
    assert field(found, "contract_text")["values"] == 1
