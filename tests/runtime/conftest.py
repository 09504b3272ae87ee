import uuid
from contextlib import AsyncExitStack

import pytest

from statepin_runtime import InMemoryCheckpointer
from tests.runtime.places import Place
from tests.support import POSTGRES_DSN


@pytest.fixture
async def place(request, tmp_path):
    """An empty database of the kind that the test is parametrised with; SQLite if it is not."""
    async with AsyncExitStack() as stores:
        if getattr(request, "param", "sqlite") == "sqlite":
            yield Place(tmp_path / "runs.db", stores)
            return
        from psycopg.conninfo import make_conninfo

        server, schema = Place(POSTGRES_DSN, stores), f"runtime_{uuid.uuid4().hex}"
        server.sql(f"CREATE SCHEMA {schema}")
        stores.callback(server.sql, f"DROP SCHEMA {schema} CASCADE")
        yield Place(
            make_conninfo(POSTGRES_DSN, options=f"-csearch_path={schema}", application_name=schema), stores
        )


@pytest.fixture
def store(request, place):
    return InMemoryCheckpointer() if getattr(request, "param", "") == "memory" else place.open()
