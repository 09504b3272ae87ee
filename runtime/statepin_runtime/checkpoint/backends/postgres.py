"""Checkpoints in PostgreSQL, for workers on several machines."""

from importlib.util import find_spec

from ..protocol import FanOutInternalSaveBatching
from .database import Database
from .durable import DurableStore


class PostgresCheckpointer(DurableStore):
    """`dsn` is a libpq URL or connection string.

    The tables go in `schema`, which must exist. Without it, they go in the first schema of the search path.
    """

    # The server needs a moment to notice that a killed runner's connection has closed.
    _pauses_before_refusing_a_claim = (0.02, 0.06, 0.12)

    def __init__(
        self,
        dsn: str,
        *,
        schema: str | None = None,
        fan_out_internal_save_batching: FanOutInternalSaveBatching | None = None,
    ) -> None:
        if find_spec("psycopg") is None:
            raise ModuleNotFoundError("PostgresCheckpointer needs psycopg: pip install 'statepin[postgres]'")
        from .postgres_database import parse_dsn

        super().__init__(fan_out_internal_save_batching)
        self._options = parse_dsn(dsn)
        self._schema = schema

    def _new_database(self) -> Database:
        from .postgres_database import Postgres

        return Postgres(self._options, self._schema)
