"""Each fault of a database gives a typed error, and loses nothing that was saved."""

import asyncio
import os
import random
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from statepin_runtime import PostgresCheckpointer, SQLiteCheckpointer
from statepin_runtime import checkpoint as errors
from tests.runtime.graphs import Gate, Logged, chain, compiled
from tests.runtime.places import on_durable_stores, on_postgres
from tests.support import needs_postgres

TEXT = random.Random(0).randbytes(20_000).hex()


async def save_runs(store, *ids):
    for run in ids:
        await compiled(chain(Logged, a={"log": [TEXT]}, b={"n": 1}), store).invoke(
            Logged(), invocation_id=run
        )
    await store.close()


async def failed_save(run):
    with pytest.raises(errors.CheckpointSaveFailed) as raised:
        await run
    return raised.value.__cause__


@on_durable_stores
@pytest.mark.parametrize(
    ("damage", "parameters"),
    [
        ("UPDATE statepin_parts SET data = ? WHERE name = 'n' AND invocation_id = 'bad'", [b"2"]),
        ("UPDATE statepin_parts SET name = 'm' WHERE name = 'n' AND invocation_id = 'bad'", []),
        ("DELETE FROM statepin_parts WHERE name = 'n' AND invocation_id = 'bad'", []),
        ("UPDATE statepin_values SET data = ? WHERE digest IN ({shared})", [b"[" + b"1" * 40_002]),
        ("DELETE FROM statepin_values WHERE digest IN ({shared})", []),
        ("UPDATE statepin_runs SET schema_version = 'v9' WHERE invocation_id = 'bad'", []),
        ("UPDATE statepin_runs SET header = ? WHERE invocation_id = 'bad'", [b"{}"]),
        ("DELETE FROM statepin_runs WHERE invocation_id = 'bad'", []),
    ],
)
async def test_changed_rows_spoil_only_their_own_run(place, store, damage, parameters):
    await save_runs(store, "good", "bad")
    place.sql(
        damage.format(shared="SELECT digest FROM statepin_parts WHERE invocation_id = 'bad'"), *parameters
    )
    with pytest.raises(errors.CheckpointRecordCorrupt, match=r"'bad'.*checksum"):
        await store.load("bad")
    assert (await store.load("good")).state == {"log": [TEXT], "n": 1}
    await save_runs(store, "bad")
    assert (await store.load("bad")).state == {"log": [TEXT], "n": 1}


async def test_a_damaged_header_is_listed_and_not_pruned(place, store):
    await save_runs(store, "bad")
    place.sql("UPDATE statepin_runs SET saved_at = 0")
    assert await store.prune() == 0
    assert [run.invocation_id for run in await store.list(errors.CheckpointFilter(status="damaged"))] == [
        "bad"
    ]


async def test_a_flipped_or_cut_file_is_never_misread(place, store):
    await save_runs(store, "run")
    record, data, rng = await store.load("run"), place.target.read_bytes(), random.Random(1)
    await store.close()
    outside_the_text = [i for i, byte in enumerate(data) if byte and data[i - 4 : i + 4] not in TEXT.encode()]
    offsets = [*rng.sample(outside_the_text, 150), data.index(TEXT[-99:].encode())]
    files = [data[:i] + bytes([data[i] ^ 1 << rng.randrange(8)]) + data[i + 1 :] for i in offsets]
    refusals = 0
    for damaged in [*files, *(data[:size] for size in (1, 100, 4096, len(data) // 2, len(data) - 2000))]:
        place.target.write_bytes(damaged)
        try:
            assert await store.load("run") == record
            assert len(damaged) == len(data)
        except errors.CheckpointError:
            refusals += 1
        await store.close()
    assert refusals > 50


async def test_truncation_is_named(place, store):
    await save_runs(store, "run")
    os.truncate(place.target, place.target.stat().st_size // 2)
    with pytest.raises(errors.CheckpointStoreCorrupt, match="truncated"):
        await store.load("run")


@pytest.mark.parametrize("kind", ["text", "database"])
async def test_a_foreign_file_is_left_untouched(place, store, kind):
    place.target.write_text(TEXT) if kind == "text" else place.sql("CREATE TABLE checkpoints (id)")
    before = place.target.read_bytes()
    with pytest.raises(errors.CheckpointStoreForeign, match="is not a"):
        await save_runs(store, "run")
    assert [file.read_bytes() for file in place.target.parent.iterdir()] == [before]


@on_durable_stores
async def test_a_newer_format_is_refused_and_left_untouched(place, store):
    def contents():
        return place.target.read_bytes() if isinstance(place.target, Path) else place.count("lines")

    await save_runs(store, "run")
    place.sql("UPDATE statepin_format SET version = 3")
    before = contents()
    for attempt in (lambda: store.load("run"), lambda: save_runs(store, "new"), store.prune):
        with pytest.raises(errors.CheckpointStoreTooNew, match="format 3"):
            await attempt()
    assert contents() == before


async def test_a_full_disk_keeps_the_last_record(store):
    await store.list()
    await store._worker.run(lambda database: database.execute("PRAGMA max_page_count = 16"))
    graph = compiled(chain(Logged, a={"n": 1}, b={"log": [TEXT]}), store)
    assert isinstance(
        await failed_save(graph.invoke(Logged(), invocation_id="run")), errors.CheckpointStoreFull
    )
    await store.close()
    assert await graph.invoke(Logged(), resume_invocation="run") == Logged(log=[TEXT], n=1)


RESTRICTED = """
import asyncio, os, resource, sys
import urllib.parse  # pathlib imports it late, when the other user may be unable to read it
from statepin_runtime import SQLiteCheckpointer
from statepin_runtime.checkpoint import CheckpointRecord

async def main(store):
    {restriction}
    try:
        await store.save("run", CheckpointRecord("run", "c", {{"text": os.urandom(10**6).hex()}}, (), (), 0))
    except Exception as error:
        print(type(error).__name__)
    print((await store.load("run")).state["n"], len(await store.list()))

asyncio.run(main(SQLiteCheckpointer(sys.argv[1])))
"""


@pytest.mark.parametrize(
    ("restriction", "mode", "error"),
    [
        ("os.getuid() or os.setuid(65534)", 0o555, "CheckpointStoreReadOnly"),
        ("resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))", 0o755, "CheckpointStoreFull"),
    ],
    ids=["read-only folder", "file size limit"],
)
async def test_a_process_that_can_not_write_can_still_read(place, store, restriction, mode, error):
    await save_runs(store, "run")
    # Not under tmp_path, which another user may not enter.
    with tempfile.TemporaryDirectory() as folder:
        path = shutil.copy(place.target, folder)
        os.chmod(folder, mode)
        script = RESTRICTED.format(restriction=restriction)
        result = subprocess.run(
            [sys.executable, "-c", script, path], capture_output=True, text=True, check=False
        )
    assert (result.stdout, result.stderr) == (f"{error}\n1 1\n", "")


async def test_a_missing_folder_and_a_held_lock_are_named(place, tmp_path):
    async with SQLiteCheckpointer(tmp_path / "missing" / "runs.db") as nowhere:
        with pytest.raises(errors.CheckpointStoreUnavailable, match="folder does not exist"):
            await nowhere.list()
    store = place.open(lock_timeout=0.01)
    await store.list()
    with closing(sqlite3.connect(place.target, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(errors.CheckpointStoreUnavailable, match="locked"):
            await save_runs(store, "run")
    await save_runs(store, "run")


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"serialization": "pickle"}, "runs code"),
        ({"synchronous": "off"}, "normal"),
        ({"path": ":memory:"}, "file"),
    ],
)
def test_unsafe_options_are_refused(tmp_path, options, reason):
    with pytest.raises(ValueError, match=reason):
        SQLiteCheckpointer(**{"path": tmp_path / "runs.db", **options})


@pytest.mark.parametrize(
    ("options", "level"), [({}, 2), ({"synchronous": "normal", "serialization": "json"}, 1)]
)
async def test_durability_is_as_asked(tmp_path, options, level):
    async with SQLiteCheckpointer(tmp_path / "a?b#.db", **options) as store:
        await store.list()
        query = "SELECT * FROM pragma_synchronous, pragma_journal_mode"
        assert await store._worker.run(lambda database: database.execute(query)) == [(level, "wal")]
    assert (tmp_path / "a?b#.db").exists()


async def test_a_store_is_not_closed_under_a_run(store):
    gate = Gate()
    running = await gate.start(compiled(chain(Logged, a=gate), store), Logged())
    with pytest.raises(errors.CheckpointStoreError, match="while a run is using it"):
        await store.close()
    gate.opened.set()
    await running


@on_durable_stores
async def test_stores_that_start_together_share_a_new_database(place):
    await asyncio.gather(*(save_runs(place.open(), str(n)) for n in range(6)))
    assert len(await place.open().list()) == 6


@on_postgres
@pytest.mark.parametrize("taken_over", [False, True])
async def test_a_holder_that_lost_its_connection_can_not_write(place, store, taken_over):
    gate = Gate()
    stale = await gate.start(
        compiled(chain(Logged, a={"n": 1}, b=gate), store), Logged(), invocation_id="run"
    )
    place.sql(
        "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
        "WHERE application_name = current_setting('application_name') AND pid <> pg_backend_pid()"
    )
    if taken_over:
        await compiled(chain(Logged, a={}, b={"n": 2}), place.open()).invoke(
            Logged(), resume_invocation="run"
        )
    gate.opened.set()
    cause = await failed_save(stale)
    assert isinstance(cause, errors.CheckpointClaimLost)
    assert "connection" in str(cause)
    assert (await store.load("run")).cursor.next_node == "b"


@on_postgres
async def test_a_connection_that_drops_within_a_save_undoes_it(place, store):
    await store.list()
    place.sql(
        "CREATE FUNCTION drop_connection() RETURNS trigger LANGUAGE plpgsql AS "
        "'BEGIN PERFORM pg_terminate_backend(pg_backend_pid()); PERFORM pg_sleep(5); RETURN NEW; END'"
    )
    place.sql(
        "CREATE TRIGGER dropping BEFORE INSERT ON statepin_values "
        "FOR EACH ROW EXECUTE FUNCTION drop_connection()"
    )
    graph = compiled(chain(Logged, a={"n": 1}, b={"log": [TEXT], "n": 2}), store)
    cause = await failed_save(graph.invoke(Logged(), invocation_id="run"))
    assert isinstance(cause, errors.CheckpointStoreUnavailable)
    assert "dropped" in str(cause)
    assert (await store.load("run")).state == {"log": [], "n": 1}


@on_postgres
async def test_a_read_only_server_can_be_read(place, store):
    await save_runs(store, "run")
    schema = place.sql("SELECT current_schema()")[0][0]
    dsn = f"{place.target} options='-csearch_path={schema} -cdefault_transaction_read_only=on'"
    async with PostgresCheckpointer(dsn) as reader:
        with pytest.raises(errors.CheckpointStoreReadOnly):
            await reader.delete("run")
        assert (await reader.load("run")).state["n"] == 1


@needs_postgres
async def test_no_error_shows_the_password(tmp_path):
    with pytest.raises(ValueError, match="dsn") as malformed:
        PostgresCheckpointer("postgres//user:hunter2@host")
    async with PostgresCheckpointer(f"host={tmp_path} password=hunter2") as store:
        with pytest.raises(errors.CheckpointStoreUnavailable) as absent:
            await store.list()
    assert "hunter2" not in f"{malformed.value} {absent.value} {absent.value.__cause__}"


async def test_rows_that_a_damaged_index_repeats_are_refused(place, store):
    await save_runs(store, "run")
    for table in ("statepin_parts", "statepin_runs"):
        place.sql(f"ALTER TABLE {table} RENAME TO old_{table}")
        place.sql(f"CREATE TABLE {table} AS SELECT old.* FROM old_{table} old, (VALUES (1), (2), (3))")
    place.sql("DELETE FROM statepin_parts WHERE name <> 'n'")
    place.sql("INSERT INTO statepin_parts SELECT * FROM old_statepin_parts WHERE name <> 'n'")
    # Three copies of the 1 in `n` have the checksum of one, and would read as 111.
    with pytest.raises(errors.CheckpointRecordCorrupt, match="repeated"):
        await store.load("run")
    with pytest.raises(errors.CheckpointStoreCorrupt, match="twice"):
        await store.list()


async def test_prune_passes_over_a_line_whose_id_is_lost(place, store):
    await save_runs(store, "run")
    place.sql("INSERT INTO statepin_lines VALUES (?, 1)", b"\xff")
    assert await store.prune() == 1


@on_durable_stores
async def test_a_resume_that_claimed_before_its_parent_was_saved_can_not_write(store):
    record = errors.CheckpointRecord("second", "c", {}, (), (), 0.0, resumed_from="first")
    await save_runs(store, "first")
    async with store.claim_run("second", "first"), store.claim_run("third", "second"):
        await store.save("second", record)
        with pytest.raises(errors.CheckpointClaimLost):
            await store.save("third", replace(record, resumed_from="second"))


async def test_a_disk_that_filled_before_the_tables_were_made_is_not_called_corrupt(place):
    place.sql("PRAGMA journal_mode = WAL")
    script = RESTRICTED.format(restriction="resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))")
    result = subprocess.run(
        [sys.executable, "-c", script, place.target], capture_output=True, text=True, check=False
    )
    assert "CheckpointStoreFull" in result.stderr.splitlines()[-1]


FILLS_ITS_DISK = """
import asyncio, os, sys
from statepin_runtime import SQLiteCheckpointer
from statepin_runtime.checkpoint import CheckpointRecord, CheckpointStoreFull, Cursor

async def save(store, run, next_node):
    state = {"text": os.urandom(10_000).hex()}
    await store.save(run, CheckpointRecord(run, "c", state, (), (), 0, cursor=Cursor(next_node)))

async def main(store, reopened):
    await save(store, "pending", "a")
    pending = await store.load("pending")
    for _ in range(2):
        try:
            for count in range(10_000):
                await save(store, str(count), None)
        except CheckpointStoreFull:
            if reopened:
                await store.close()
        assert await store.prune() == count > 10
    assert await store.load("pending") == pending

asyncio.run(main(SQLiteCheckpointer(sys.argv[1] + "/runs.db", "normal"), sys.argv[2] == "True"))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the small disk is a Linux tmpfs")
@pytest.mark.parametrize(("size", "reopened"), [("3m", False), ("3m", True), ("16m", False)])
def test_a_store_that_has_filled_its_disk_can_be_pruned(tmp_path, size, reopened):
    # The disk is mounted in a namespace of the script's own, and goes with it.
    mounted = f'mount -t tmpfs -o size={size} none "$0" && exec "$@"'
    script = [sys.executable, "-c", FILLS_ITS_DISK, tmp_path, str(reopened)]
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", mounted, tmp_path, *script]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (result.returncode, result.stderr) == (0, "")


async def test_a_closed_store_gives_its_reserve_back(place, store):
    await save_runs(store, "run")
    assert {file.name for file in place.target.parent.iterdir()} == {"runs.db", "runs.db-claims"}
