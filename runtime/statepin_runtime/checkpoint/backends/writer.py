"""The right to write one run: the lock on its line, its fencing token, and what it has stored so far."""

import secrets
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from ..errors import CheckpointClaimLost, CheckpointRecordCorrupt, CheckpointRunClaimed
from . import tables
from .database import Database
from .layout import Change
from .parts import Ledger, Writes


class _Plan(NamedTuple):
    header: dict[str, Any]
    writes: Writes
    first: bool
    replaces_damaged_run: bool
    superseded_parent: str | None


class Writer:
    """Its methods run on the store's worker thread."""

    def __init__(self, invocation_id: str, resumed_from: str | None = None) -> None:
        self.invocation_id = invocation_id
        # A parent that has no record yet may be in its first node, holding the line of its own name.
        self.line_id = resumed_from or invocation_id
        self._resumed_from = resumed_from
        self._token = secrets.randbits(63)
        self._ledger: Ledger | None = None

    def lock(self, database: Database) -> None:
        with database.transaction(write=False):
            self.line_id = tables.line_of(database, self.invocation_id, self._resumed_from) or self.line_id
            if not database.lock(self.line_id, self):
                raise CheckpointRunClaimed(self._resumed_from or self.invocation_id)

    def fence(self, database: Database) -> None:
        """From this commit on, no earlier holder of the line can write."""
        tables.set_token(database, self.line_id, self._token)

    def unlock(self, database: Database) -> None:
        try:
            if self._ledger is None and database.holders.get(self.line_id) is self:
                with database.transaction(write=True):
                    tables.drop_line_if_empty(database, self.line_id)
        finally:
            database.unlock(self.line_id, self)

    def forget_what_is_stored(self) -> None:
        """After a failed save, the ledger is ahead of the database."""
        self._ledger = None

    def saving(self, change: Change) -> Callable[[Database], None]:
        """The work of one save. It may be run again, if the commit that it shared was rolled back."""
        plan: _Plan | None = None

        def save(database: Database) -> None:
            nonlocal plan
            if database.holders.get(self.line_id) is not self:
                raise CheckpointClaimLost(self.invocation_id, "the connection that held its claim was lost")
            if not tables.has_token(database, self.line_id, self._token):
                raise CheckpointClaimLost(self.invocation_id, "another runner has claimed it since")
            if self._ledger is None and (plan is not None or not change.whole):
                raise CheckpointClaimLost(self.invocation_id, "an earlier save failed")
            plan = plan or self._plan(database, change)
            if plan.replaces_damaged_run:
                tables.delete_run(database, self.invocation_id)
            tables.write_run(database, self.invocation_id, plan.header, plan.writes, first=plan.first)
            if plan.superseded_parent is not None:
                tables.supersede(database, plan.superseded_parent)

        return save

    def _plan(self, database: Database, change: Change) -> _Plan:
        donor, damaged, parent_id = None, False, None
        if self._ledger is None:
            try:
                stored = tables.read_run(database, self.invocation_id)
            except CheckpointRecordCorrupt:
                stored, damaged = None, True
            donor = None if stored or damaged else self._parent(database)
            self._ledger = stored[1] if stored else Ledger(self.line_id)
            # Only once: by the time a suspended run goes on, its parent's id may belong to a new run.
            if not stored or stored[0]["resumed_from"] != change.header["resumed_from"]:
                parent_id = change.header["resumed_from"]
        writes = self._ledger.apply(change, donor)
        totals = {"size": self._ledger.size, "parts_checksum": self._ledger.parts_checksum}
        header = {**change.header, "line_id": self.line_id, **totals}
        return _Plan(header, writes, change.whole, damaged, parent_id)

    def _parent(self, database: Database) -> Ledger | None:
        with suppress(CheckpointRecordCorrupt):
            if self._resumed_from and (stored := tables.read_run(database, self._resumed_from)):
                if stored[0]["line_id"] != self.line_id:
                    raise CheckpointClaimLost(self.invocation_id, "its parent was saved after it was claimed")
                return stored[1]
        return None
