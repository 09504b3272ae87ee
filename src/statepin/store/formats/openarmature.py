"""Reads the table of OpenArmature's `SQLiteCheckpointer`, which holds each invocation's latest record."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from statepin.store import plain
from statepin.store.databases.base import Row
from statepin.store.formats.base import UNREADABLE, Store, obstacle_of, size_of
from statepin.store.ledger import Ledger
from statepin.store.records import FanOut, Obstacle, Status, StoredFrame, Task, Thread, UnreadableRecord

_COLUMNS = (
    "serialization",
    "state_blob",
    "parent_states_blob",
    "positions_blob",
    "last_saved_at",
    "schema_version",
)
_FAN_OUTS = "fan_out_progress_blob"

# Keys come from the indexes alone, so that a damaged page of the table costs only the records on it.
_KEYS_BY_LINEAGE = """
SELECT invocation_id, correlation_id, id
FROM (SELECT invocation_id, rowid AS id FROM checkpoints ORDER BY 1 LIMIT -1)
JOIN (SELECT correlation_id, rowid AS id FROM checkpoints ORDER BY 1 LIMIT -1) USING (id)
ORDER BY correlation_id, id
"""


class OpenArmatureSQLite(Store):
    """OpenArmature's checkpoints in SQLite."""

    framework = "openarmature"
    title = "OpenArmature"
    tables = {"checkpoints": frozenset({"invocation_id", "correlation_id", *_COLUMNS})}
    encoding = plain.JsonEncoding()

    def count(self) -> tuple[int, int]:
        ((runs,),) = self.database.fetch("SELECT count(*) FROM checkpoints")
        return runs, runs

    def measure(self, ledger: Ledger) -> None:
        query = self._record_query()
        # A resume is a new row with the same correlation id, and starts with a copy of the state.
        for run, lineage, row_id in self.database.stream(_KEYS_BY_LINEAGE):
            ledger.enter(str(run), lineage=str(lineage))
            ledger.checkpoint()
            size = 0
            try:
                (row,) = self.database.fetch(query, (row_id,))
                size = sum(map(size_of, (*row[1:4], row[-1])))
                ledger.add_bytes(size)
                states = [plain.fields_of(state) for state in _states(row)]
                results = _fan_out_results(json.loads(row[-1] or "[]"))
            except UNREADABLE as error:
                ledger.skip(obstacle_of(error), size)
                continue
            for fields in (*states, *results):
                ledger.values(fields)

    def threads(self, *, with_values: bool) -> Iterator[Thread]:
        query = self._record_query()
        for run, row_id in self.database.stream("SELECT invocation_id, rowid FROM checkpoints ORDER BY 1"):
            thread = Thread(str(run))
            try:
                (row,) = self.database.fetch(query, (row_id,))
                thread = replace(thread, saved_at=float(row[4]), version=str(row[5]))
                yield _with_record(thread, row, with_values)
            except UNREADABLE as error:
                yield replace(thread, obstacle=obstacle_of(error))

    def _record_query(self) -> str:
        fan_outs = _FAN_OUTS if _FAN_OUTS in self.database.columns("checkpoints") else "NULL"
        return f"SELECT {', '.join(_COLUMNS)}, {fan_outs} FROM checkpoints WHERE rowid = ?"


def _refuse_other_than_json(row: Row) -> None:
    if row[0] != "json":
        raise UnreadableRecord(Obstacle.PICKLED if row[0] == "pickle" else Obstacle.FOREIGN)


def _states(row: Row) -> list[dict[str, Any]]:
    """The outermost first."""
    _refuse_other_than_json(row)
    return [plain.as_state(state) for state in (*json.loads(row[2]), json.loads(row[1]))]


def _fan_out_results(fan_outs: list[dict[str, Any]]) -> list[dict[str, bytes]]:
    return [
        plain.fields_of({plain.fan_out_field(fan_out["fan_out_node_name"]): instance["result"]})
        for fan_out in fan_outs
        for instance in fan_out["instances"]
        if instance.get("result") is not None
    ]


def _with_record(thread: Thread, row: Row, with_values: bool) -> Thread:
    _refuse_other_than_json(row)
    completed = [(*map(str, step["namespace"]), str(step["node_name"])) for step in json.loads(row[3])]
    # A fan-out is on record only until its node completes.
    running = {
        (*map(str, fan_out["namespace"]), str(fan_out["fan_out_node_name"])): fan_out["instances"]
        for fan_out in json.loads(row[-1] or "[]")
    }
    running = {path: instances for path, instances in running.items() if path not in completed}
    inside = min(running, key=len) if running else completed[-1] if completed else ("",)
    states = _states(row) if with_values else [{}] * len(inside)
    # The states of fan-out instances come last, and are never loaded: an unfinished instance restarts.
    frames = [
        StoredFrame(inside[:depth], state, tasks=(Task(node),) if running else (), version=thread.version)
        for depth, (node, state) in enumerate(zip(inside, states, strict=False))
    ]
    return replace(
        thread,
        status=Status.UNFINISHED if running else Status.UNKNOWN,
        frames=tuple(frames),
        completed=tuple(completed),
        fan_outs=tuple(FanOut(path, _results(each), len(each)) for path, each in running.items()),
    )


def _results(instances: list[dict[str, Any]]) -> tuple[object, ...]:
    finished = [each for each in instances if each["state"] == "completed"]
    return tuple(each.get("result") for each in finished if not each.get("result_is_error"))
