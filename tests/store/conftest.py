import uuid
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import pytest

from tests.support import POSTGRES_DSN, needs_postgres


@pytest.fixture
def postgres_url():
    """A URL whose search path is a schema of this test's own."""
    import psycopg

    schema = f"store_{uuid.uuid4().hex}"
    with psycopg.connect(POSTGRES_DSN, autocommit=True) as connection:
        connection.execute(f"CREATE SCHEMA {schema}")
        yield f"{POSTGRES_DSN}{'&' if '?' in POSTGRES_DSN else '?'}options=-csearch_path%3D{schema}"
        connection.execute(f"DROP SCHEMA {schema} CASCADE")


@dataclass
class LangGraphStore:
    address: str
    saver: Any


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=needs_postgres)])
def langgraph_store(request, tmp_path):
    with ExitStack() as stack:
        if request.param == "sqlite":
            from langgraph.checkpoint.sqlite import SqliteSaver as Saver

            address = str(tmp_path / "store.db")
        else:
            from langgraph.checkpoint.postgres import PostgresSaver as Saver

            address = request.getfixturevalue("postgres_url")
        saver = stack.enter_context(Saver.from_conn_string(address))
        saver.setup()
        yield LangGraphStore(address, saver)
