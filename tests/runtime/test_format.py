"""Every format stays readable, and the newest stays as the docs describe it."""

import hashlib
import json
import shutil
import sqlite3
from collections import defaultdict
from contextlib import closing
from pathlib import Path

import pytest

from statepin_runtime.checkpoint.backends.database import TABLES
from tests.runtime.format_sample import (
    FOUND_AT,
    TEXT,
    Finding,
    Review,
    Signing,
    find,
    review,
    signing,
    write_sample,
)
from tests.runtime.graphs import Crash, compiled, crash
from tests.runtime.places import on_durable_stores


async def restore_sample(number, place, store):
    sample = Path(__file__).parent / "data" / f"format-{number}.db"
    if isinstance(place.target, Path):
        shutil.copy(sample, place.target)
        return
    await store.list()
    await store.close()
    place.sql("DELETE FROM statepin_format")
    with closing(sqlite3.connect(f"{sample.as_uri()}?immutable=1", uri=True)) as source:
        for table in TABLES:
            for row in source.execute(f"SELECT * FROM {table}"):
                place.sql(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", *row)


@on_durable_stores
@pytest.mark.parametrize("number", [1, 2])
async def test_a_database_of_each_format_opens_and_resumes(place, store, number):
    await restore_sample(number, place, store)
    first, second, done, *_ = runs = await store.list()
    assert [run.status for run in (first, second, done)] == ["superseded", "unfinished", "finished"]
    assert (second.resumed_from, second.schema_version, second.next_node) == ("first", "v1", "clauses")
    records = [await store.load(run.invocation_id) for run in runs]
    assert place.sql("SELECT version FROM statepin_format") == [(number,)]

    step = Crash(find, at=())
    final = (await compiled(review(step), store).resume(second.invocation_id)).state
    findings = [Finding(clause=clause, found_at=FOUND_AT) for clause in (1, 2, 3)]
    assert final == Review(log=["load", "sign"], results=findings)
    assert [state.item for state in step.calls] == [3]
    assert place.sql("SELECT version FROM statepin_format") == [(2,)]
    assert [await store.load(run.invocation_id) for run in runs] == records


@on_durable_stores
async def test_a_suspended_run_of_format_2_resumes(place, store):
    await restore_sample(2, place, store)
    graph = compiled(signing(), store)
    assert (await graph.load_suspended("waiting")).descriptor.metadata == {"from": "legal"}
    final = (await graph.resume("waiting", {"approved": True}, signal_id="signature")).state
    assert (final.approved, final.log) == (True, ["sign"])
    assert final.amendment.model_dump(exclude_unset=True) == {"term": "one year"}


async def test_the_newest_sample_is_what_this_release_writes(place, store):
    def texts():
        return sorted(place.sql("SELECT section, name, seq, size, data FROM statepin_parts"), key=repr)

    await write_sample(store)
    await store.close()
    written = texts()
    await restore_sample(2, place, store)
    assert texts() == written


async def test_a_suspended_run_is_stored_as_the_docs_say(place, store):
    await compiled(signing(), store).invoke_for_outcome(Signing())
    ((status, next_node, header),) = place.sql("SELECT status, next_node, header FROM statepin_runs")
    texts = {
        (s, n): json.loads(data) for s, n, data in place.sql("SELECT section, name, data FROM statepin_parts")
    }
    assert (status, next_node) == ("suspended", "ask")
    assert json.loads(header)["suspension"] == {
        "signal_id": "signature",
        "namespace": ["ask"],
        "node_completed": True,
        "attempts": [0],
    }
    assert texts["suspension", "metadata"] == {"from": "legal"}
    assert texts["state", "amendment"] == {"party": None, "term": "one year", "$statepin:set": ["term"]}


def digest_of(*pieces):
    return hashlib.sha256(
        b"\0".join(p if isinstance(p, bytes) else str(p).encode() for p in pieces)
    ).digest()[:16]


@on_durable_stores
async def test_a_reader_written_from_the_docs_agrees(place, store):
    await crash(compiled(review(Crash(find, at=(2,))), store), Review(), invocation_id="run")
    ((line_id, text, checksum, size),) = place.sql(
        "SELECT line_id, header, checksum, size FROM statepin_runs"
    )
    parts = place.sql(
        "SELECT p.section, p.name, p.seq, p.digest, COALESCE(p.data, v.data) FROM statepin_parts p "
        "LEFT JOIN statepin_values v ON p.data IS NULL AND v.digest = p.digest ORDER BY p.seq"
    )
    header, texts, parts_checksum = json.loads(text), defaultdict(bytes), 0
    for section, name, seq, digest, data in parts:
        assert digest == digest_of(line_id, data)
        parts_checksum ^= int.from_bytes(digest_of(section, name, seq, digest))
        texts[section, name] += data

    assert checksum == digest_of("run", text)
    assert header["parts_checksum"] == f"{parts_checksum:032x}"
    assert size == sum(map(len, texts.values()))
    assert header["cursor"] == {
        "next_node": "clauses",
        "frames": [{"next_node": "spread", "schema_version": "c1", "call": ""}],
    }
    assert json.loads(texts["state", "text"]) == json.loads(texts["frame:0", "text"]) == TEXT
    assert json.loads(texts["state", "seal"]) == {"$statepin:bytes": "/wA="}
    assert json.loads(texts["positions", "0000000000"]) == [[], "load", 0, 0, None]
    status, position = json.loads(texts[header["fan_outs"][0]["section"], "0000000001"])
    assert (status["state"], position) == ("in_flight", [["clauses", "spread"], "read", 4, 0, 1])
