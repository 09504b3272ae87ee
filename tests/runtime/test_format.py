"""Format 1 stays readable, and stays as the docs describe it."""

import hashlib
import json
import shutil
from collections import defaultdict
from pathlib import Path

from tests.runtime.format_sample import FOUND_AT, TEXT, Finding, Review, find, review
from tests.runtime.graphs import Crash, compiled, crash
from tests.runtime.places import on_durable_stores

SAMPLE = Path(__file__).parent / "data" / "format-1.db"


async def test_a_database_of_format_1_opens_and_resumes(place, store):
    shutil.copy(SAMPLE, place.target)
    first, second, done = await store.list()
    assert [run.status for run in (first, second, done)] == ["superseded", "unfinished", "finished"]
    assert (second.resumed_from, second.schema_version, second.next_node) == ("first", "v1", "clauses")

    step = Crash(find, at=())
    final = await compiled(review(step), store).invoke(Review(), resume_invocation=second.invocation_id)
    findings = [Finding(clause=clause, found_at=FOUND_AT) for clause in (1, 2, 3)]
    assert final == Review(log=["load", "sign"], results=findings)
    assert [state.item for state in step.calls] == [3]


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
        "frames": [{"next_node": "spread", "schema_version": "c1"}],
    }
    assert json.loads(texts["state", "text"]) == json.loads(texts["frame:0", "text"]) == TEXT
    assert json.loads(texts["state", "seal"]) == {"$statepin:bytes": "/wA="}
    assert json.loads(texts["positions", "0000000000"]) == [[], "load", 0, 0, None]
    status, position = json.loads(texts[header["fan_outs"][0]["section"], "0000000001"])
    assert (status["state"], position) == ("in_flight", [["clauses", "spread"], "read", 4, 0, 1])
