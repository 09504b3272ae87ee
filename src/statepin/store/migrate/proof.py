"""Asks the real graph where a migrated thread stands, before the migration is committed."""

import warnings
from collections import Counter
from collections.abc import Sequence
from copy import deepcopy
from functools import cache
from typing import Any, NamedTuple

from statepin.store import packed
from statepin.store.formats.langgraph_tasks import INTERRUPT, SENDS, send_parts, signals_of
from statepin.store.migrate.outcome import Refusal
from statepin.store.migrate.rekeying import Moved
from statepin.store.migrate.target import Target
from statepin.store.records import Task
from statepin.store.rows.base import Record
from statepin.store.verify.app.base import refusals
from statepin.store.verify.app.objects import Rebuilder
from statepin.store.verify.verdict import Impact
from statepin.wording import listed


class MigratedCheckpoint(NamedTuple):
    """The latest checkpoint of a graph that is under way, migrated."""

    record: Record
    tasks: list[tuple[Task, Moved]]
    """Each as it was stored, and as it should be now."""
    has_graph: bool
    """False if its graph is made or found only as a node runs."""


def prove(target: Target, thread: str, stops: Sequence[MigratedCheckpoint]) -> None:
    """Raises a Refusal unless the graph shows the same tasks, answers and pauses as were stored."""
    graph = target.compiled.copy(
        {"checkpointer": _saver_class()({each.record.key.namespace: each.record for each in stops})}
    )
    for stop in (each for each in stops if each.has_graph):
        config = {"configurable": {"thread_id": thread, "checkpoint_ns": stop.record.key.namespace}}
        try:
            with warnings.catch_warnings(action="ignore"):
                state = graph.get_state(config)
        except Exception as error:
            cause = next(refusals(error, "", Impact.FAILS, "the graph can't load it"))
            raise Refusal(cause.message) from error
        _compare(stop, state)


def _compare(stop: MigratedCheckpoint, state: Any) -> None:
    record = stop.record
    # A deferred node is no task until the others are done.
    tasks = [(task, moved) for task, moved in stop.tasks if not _is_held_back(record, moved.name)]
    expected, shown = Counter(moved.name for _, moved in tasks), Counter(each.name for each in state.tasks)
    if expected != shown:
        raise Refusal(
            f"it should go on with {_named(expected)}, but the graph would go on with {_named(shown)}"
        )
    real = {each.id: each for each in state.tasks}
    for task, moved in tasks:
        if moved.id not in real or (moved.name not in state.next and not task.done):
            raise Refusal(f"the graph wouldn't find what is stored for `{moved.name}`")
        stored = [
            each.data for each in record.writes if (each.task_id, each.channel) == (moved.id, INTERRUPT)
        ]
        if not task.done and len(real[moved.id].interrupts) != sum(
            len(packed.items(each)) for each in stored
        ):
            raise Refusal(f"the graph wouldn't show the pause of `{moved.name}`")


def _is_held_back(record: Record, node: str) -> bool:
    signals = [
        each
        for each in signals_of(record.as_checkpoint(), record.values)
        if each.node == node and each.raised
    ]
    return bool(signals) and all(
        each.deferred and not packed.decode(packed.items(record.values[each.name])[1]) for each in signals
    )


def _named(nodes: Counter[str]) -> str:
    return listed([f"`{name}`" for name in sorted(nodes)]) if nodes else "nothing"


@cache
def _saver_class() -> Any:
    """LangGraph's own savers would import any class that a record names."""
    from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple
    from langgraph.types import Send

    def rebuilt(channel: str, data: bytes) -> Any:
        if channel != SENDS:
            return Rebuilder(channel).rebuild(packed.decode(data))
        if packed.kind_of(data) == "list":
            return [rebuilt(channel, each) for each in packed.items(data)]
        node, given = send_parts(data)
        return Send(node, rebuilt(node, given))

    class MigratedThread(BaseCheckpointSaver[str]):
        def __init__(self, records: dict[str, Record]) -> None:
            super().__init__()
            self._records = records

        def get_tuple(self, config: Any) -> Any:
            record = self._records[config["configurable"]["checkpoint_ns"]]
            values = {name: rebuilt(name, data) for name, data in record.values.items()}
            checkpoint: Any = deepcopy(record.header) | {"channel_values": values}
            metadata: Any = record.metadata
            writes = [
                (each.task_id, each.channel, rebuilt(each.channel, each.data)) for each in record.writes
            ]
            place: Any = {"configurable": {**config["configurable"], "checkpoint_id": record.key.id}}
            return CheckpointTuple(place, checkpoint, metadata, None, writes)

    return MigratedThread
