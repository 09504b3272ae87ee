"""Opens a store, and tells its kind from its tables."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from statepin.errors import StatepinError
from statepin.store.address import parse_address
from statepin.store.databases.base import Database, WritableDatabase
from statepin.store.databases.sqlite import read_sqlite
from statepin.store.databases.sqlite_writer import change_sqlite
from statepin.store.formats.base import Store
from statepin.store.formats.langgraph_postgres import LangGraphPostgres
from statepin.store.formats.langgraph_sqlite import LangGraphSQLite
from statepin.store.formats.openarmature import OpenArmatureSQLite
from statepin.store.formats.runtime import RuntimeStore

T = TypeVar("T")

_FORMATS: dict[str, tuple[type[Store], ...]] = {
    "SQLite": (LangGraphSQLite, OpenArmatureSQLite, RuntimeStore),
    "PostgreSQL": (LangGraphPostgres, RuntimeStore),
}
FRAMEWORKS = sorted({kind.framework for kinds in _FORMATS.values() for kind in kinds})


def read_store(address: str, job: Callable[[Store], T], *, framework: str | None = None) -> T:
    """Runs a job on one moment of a store. The job may be run twice, and so must change nothing."""

    def recognise_and_run(database: Database) -> T:
        return job(_recognise(database, framework))

    place = parse_address(address)
    if isinstance(place, Path):
        return read_sqlite(place, recognise_and_run)
    with _needing_psycopg():
        from statepin.store.databases.postgres import read_postgres
    return read_postgres(place, recognise_and_run)


def change_store(
    address: str, job: Callable[[Store, WritableDatabase], T], *, framework: str | None = None
) -> T:
    """Runs a job that may write to a store."""

    def recognise_and_run(database: WritableDatabase) -> T:
        return job(_recognise(database, framework), database)

    place = parse_address(address)
    if isinstance(place, Path):
        return change_sqlite(place, recognise_and_run)
    with _needing_psycopg():
        from statepin.store.databases.postgres_writer import change_postgres
    return change_postgres(place, recognise_and_run)


@contextmanager
def _needing_psycopg() -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise StatepinError("reading PostgreSQL needs psycopg: pip install 'statepin[postgres]'") from error


def _recognise(database: Database, framework: str | None) -> Store:
    candidates = [kind for kind in _FORMATS[database.engine] if framework in (None, kind.framework)]
    found = [kind for kind in candidates if kind.is_in(database)]
    if len(found) > 1:
        names = " and ".join(kind.framework for kind in found)
        raise StatepinError(f"{database.name} holds the checkpoints of {names}: pick one with --framework")
    if not found:
        titles = " or ".join(kind.title for kind in candidates) or framework
        hint = ""
        if database.engine == "PostgreSQL":
            hint = ". For another schema, add ?options=-csearch_path%3DSCHEMA to the URL"
        raise StatepinError(f"{database.name} is not a checkpoint store: it has no tables of {titles}{hint}")
    return found[0](database)
