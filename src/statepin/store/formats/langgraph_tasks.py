"""Works out which tasks a LangGraph checkpoint starts, and what each of them has stored."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from statepin.model.traversal import grouped
from statepin.store import packed
from statepin.store.records import Signal, StoredObject, Task
from statepin.store.task_ids import BRANCH, JOIN, PULL_PATH, Step, caller_of, send_path

INPUT = "__start__"
SENDS = "__pregel_tasks"
INTERRUPT = "__interrupt__"
RESUME = "__resume__"
NO_WRITES = "__no_writes__"
SIGNALS = ("branch:", JOIN, "start:")
MARKS = frozenset({NO_WRITES, "__scheduled__", "__snapshot_bumps__", "__error_source_node__"})
_NOT_OUTPUT = frozenset({"__error__", "__error_source_node__", INTERRUPT, RESUME})
_NOT_STATE = _NOT_OUTPUT | MARKS | {INPUT, SENDS, "__return__", "__previous__", "__end__"}


@dataclass(frozen=True)
class PendingWrite:
    """A value that a task wrote in a step that hasn't ended."""

    task_id: str
    task_path: str
    channel: str
    serializer: object
    data: object


@dataclass(frozen=True)
class Checkpoint:
    """One checkpoint of one graph, with its values still encoded."""

    namespace: str
    id: str
    header: Mapping[str, Any]
    """Its format and its time, and where values or task ids are wanted, its versions."""
    values: Mapping[str, bytes]
    metadata: Mapping[str, Any]
    writes: Sequence[PendingWrite]
    size: int = 0


def path_of(namespace: str) -> tuple[str, ...]:
    """Names the nodes that lead to a namespace. A bare number in it counts the calls within one node."""
    return tuple(part.partition(":")[0] for part in namespace.split("|") if part and not part.isdigit())


def is_state(channel: str) -> bool:
    """Tells whether a channel is one of the state's fields."""
    return not channel.startswith(SIGNALS) and channel not in _NOT_STATE


def step_of(checkpoint: Checkpoint) -> Step | None:
    """Returns what the ids of a checkpoint's tasks are made from, if it says."""
    number = checkpoint.metadata.get("step")
    return Step(checkpoint.namespace, checkpoint.id, number + 1) if isinstance(number, int) else None


def signals_of(checkpoint: Checkpoint, names: Iterable[str]) -> list[Signal]:
    """Describes those of some channels that start a node."""
    return [_signal(name, checkpoint.values.get(name)) for name in names if name.startswith((BRANCH, JOIN))]


def send_parts(send: bytes) -> tuple[str, bytes]:
    """Splits a send into its node, which is empty if it is no send, and its input."""
    arguments = packed.payload(send)
    if packed.kind_of(arguments) != "list":
        return "", send
    node, argument, *_ = packed.items(arguments)
    return str(packed.decode(node)), argument


def tasks_of(checkpoint: Checkpoint, *, with_values: bool) -> list[Task]:
    """Lists the tasks that run next, with those that are held back until the others are done."""
    by_id = grouped((write.task_id, write) for write in checkpoint.writes)
    ids = {writes[0].task_path: task for task, writes in by_id.items()}
    results = grouped(
        (found[0], (found[1], task)) for path, task in ids.items() if (found := caller_of(path))
    )
    tasks = []
    for task, candidates in _due(checkpoint, with_values):
        # Old SQLite files store no path, and old releases spell it in other ways.
        known = ids.get(task.path) or next((each for each in candidates if each in by_id), "")
        task = replace(task, id=known, results=tuple(sorted(results.get(task.path, ()))))
        tasks.append(_with_writes(task, by_id.get(known, []), with_values))
    return tasks


def seen_triggers(checkpoint: Checkpoint, node: str) -> list[str]:
    """Lists the channels that may start a node, but for joins that nothing has ever reached."""
    joins = [each for each in checkpoint.header.get("channel_versions", ()) if each.startswith(JOIN)]
    return [f"{BRANCH}{node}", *(each for each in joins if each.endswith(f":{node}"))]


def _due(checkpoint: Checkpoint, with_values: bool) -> Iterator[tuple[Task, Iterator[str]]]:
    """Each task, with the ids that it may have."""
    step = step_of(checkpoint) if checkpoint.writes else None

    def node_ids(name: str, triggers: list[str]) -> Iterator[str]:
        yield from (step.node_task(name, each) for each in (triggers, triggers[:1])) if step else ()

    if INPUT in checkpoint.values:
        # An entrypoint is started by the input itself, and only its writes say what it is called.
        paths = [write.task_path for write in checkpoint.writes if write.task_path.startswith(PULL_PATH)]
        name = paths[0].removeprefix(PULL_PATH) if paths else INPUT
        given = packed.decode(checkpoint.values[INPUT]) if with_values else None
        yield Task(name, sent=True, input=given, path=PULL_PATH + name), node_ids(name, [INPUT])
    raised = [
        each for each in signals_of(checkpoint, checkpoint.values) if _starts_its_node(checkpoint, each)
    ]
    for name in dict.fromkeys(each.node for each in raised):
        yield Task(name, path=PULL_PATH + name), node_ids(name, seen_triggers(checkpoint, name))
    sends = checkpoint.values.get(SENDS)
    for index, send in enumerate(packed.items(sends) if sends else ()):
        node, argument = send_parts(send)
        if node:
            task = Task(
                node, sent=True, input=packed.decode(argument) if with_values else None, path=send_path(index)
            )
            yield task, iter([step.sent_task(node, index)] if step else [])


def _with_writes(task: Task, writes: list[PendingWrite], with_values: bool) -> Task:
    task = replace(task, done=any(write.channel not in _NOT_OUTPUT for write in writes))
    for write in writes if with_values and not task.done else ():
        value = packed.decode(packed.as_msgpack(write.serializer, write.data))
        if write.channel == RESUME:
            task = replace(task, answers=len(value) if isinstance(value, list) else 1)
        elif write.channel == INTERRUPT:
            first = value[0] if isinstance(value, list) and value else value
            fields = first.payload if isinstance(first, StoredObject) else None
            task = replace(
                task, paused=True, question=fields.get("value") if isinstance(fields, dict) else None
            )
    return task


def _starts_its_node(checkpoint: Checkpoint, signal: Signal) -> bool:
    if not (signal.raised and signal.sources):
        return signal.raised
    # Names may hold a "+", so the count of a join's sources can't be told, but their length can.
    return len("+".join(_arrived(checkpoint.values[signal.name]))) >= len(signal.sources)


def _signal(channel: str, data: bytes | None) -> Signal:
    deferred = None if data is None else packed.kind_of(data) == "list"
    if channel.startswith(BRANCH):
        return Signal(channel, channel.removeprefix(BRANCH), "", data is not None, deferred)
    sources, _, node = channel.removeprefix(JOIN).rpartition(":")
    return Signal(channel, node, sources, bool(data and _arrived(data)), deferred)


def _arrived(data: bytes) -> list[str]:
    """The nodes that have reached a join."""
    names = packed.items(data)[0] if packed.kind_of(data) == "list" else data
    arrived = packed.decode(packed.payload(names))
    return arrived if isinstance(arrived, list) else []
