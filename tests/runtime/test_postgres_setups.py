"""PostgreSQL behind a pooler, in a chosen schema, and with an encoding that can't hold text."""

import uuid

import pytest

from statepin_runtime import PostgresCheckpointer
from statepin_runtime.checkpoint import CheckpointSaveFailed, CheckpointStoreError, CheckpointStoreUnavailable
from tests.runtime.graphs import Crash, Logged, chain, compiled, crash_and_resume
from tests.runtime.places import on_postgres
from tests.support import POSTGRES_DSN

pytest.importorskip("psycopg")

from psycopg.conninfo import make_conninfo

from tests.runtime.pooler import Pooler

pytestmark = on_postgres


async def assert_it_works(store):
    builder = chain(Logged, a={"log": ["café"]}, b=Crash({"n": 1}))
    assert await crash_and_resume(builder, store, Logged()) == Logged(log=["café"], n=1)
    assert [run.status for run in await store.list()] == ["superseded", "finished"]


async def test_a_schema_is_chosen_by_name(place):
    schema = f"Odd name, {uuid.uuid4().hex}"
    async with PostgresCheckpointer(POSTGRES_DSN, schema=schema) as store:
        with pytest.raises(CheckpointStoreUnavailable, match=f"no schema named '{schema}'"):
            await store.list()
        place.sql(f'CREATE SCHEMA "{schema}"')
        try:
            await assert_it_works(store)
            assert place.sql(f'SELECT COUNT(*) FROM "{schema}".statepin_runs') == [(2,)]
        finally:
            place.sql(f'DROP SCHEMA "{schema}" CASCADE')


async def test_a_sql_ascii_database_is_named_and_so_is_its_cure(place):
    name = f"ascii_{uuid.uuid4().hex}"
    place.sql(f"CREATE DATABASE {name} ENCODING 'SQL_ASCII' LOCALE 'C' TEMPLATE template0")
    try:
        async with PostgresCheckpointer(make_conninfo(POSTGRES_DSN, dbname=name)) as store:
            with pytest.raises(CheckpointStoreError, match=r"SQL_ASCII.*client_encoding=utf8"):
                await store.list()
        cured = make_conninfo(POSTGRES_DSN, dbname=name, client_encoding="utf8")
        async with PostgresCheckpointer(cured) as store:
            await assert_it_works(store)
    finally:
        place.sql(f"DROP DATABASE {name} WITH (FORCE)")


async def test_a_pooler_in_session_mode_works(place):
    async with Pooler(place.target, "session").serving() as dsn, PostgresCheckpointer(dsn) as store:
        await assert_it_works(store)


async def test_a_pooler_in_transaction_mode_is_refused_before_anything_is_written(place):
    async with Pooler(place.target, "transaction").serving() as dsn, PostgresCheckpointer(dsn) as store:
        with pytest.raises(CheckpointStoreError, match="pooler in transaction mode"):
            await store.list()
    assert place.sql("SELECT tablename FROM pg_tables WHERE schemaname = current_schema()") == []


async def test_a_session_that_changes_during_a_run_is_noticed(place):
    pooler = Pooler(place.target, "session")

    async def take_the_stores_session(state):
        pooler.mode = "transaction"
        await store.list()
        pooler.idle.clear()
        return {}

    async with pooler.serving() as dsn, PostgresCheckpointer(dsn) as store:
        with pytest.raises(CheckpointSaveFailed, match="pooler in transaction mode"):
            await compiled(chain(Logged, a=take_the_stores_session), store).invoke(Logged())
