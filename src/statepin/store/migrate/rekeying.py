"""Gives a thread's tasks the ids that the new graph will look for them under."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

from statepin.store import packed
from statepin.store.formats.langgraph_tasks import INPUT, RESUME, seen_triggers, step_of, tasks_of
from statepin.store.migrate.outcome import Refusal
from statepin.store.migrate.scope import GraphOperations
from statepin.store.records import Task
from statepin.store.rows.base import Record
from statepin.store.task_ids import JOIN, PULL_PATH, Step, call_path, caller_of, interrupt_id, join_channel

NO_TASK = "00000000-0000-0000-0000-000000000000"
"""What a caller's own writes are stored under."""


class Moved(NamedTuple):
    """A task as the new graph knows it."""

    name: str
    id: str
    path: str


class _Caller(NamedTuple):
    old: Step
    new: Step
    path: str


class Rekeyer:
    """Re-keys one thread, from its outermost graph inwards, since each id is made from those around it."""

    def __init__(self, namespaces: Sequence[str], task_names: list[str]) -> None:
        """`task_names` are all that a `@task` may be called. Its name is hashed, and not stored."""
        self.tasks: dict[str, Moved] = {}
        """By old id, and only those that change."""
        self.interrupts: dict[str, str] = {}
        self._task_names = task_names
        self._with_subgraphs = {part.partition(":")[2] for each in namespaces for part in each.split("|")}

    def namespace(self, old: str, path: Sequence[str]) -> str:
        """Returns a namespace's new name, given the new names of the nodes in it."""
        names, parts = iter(path), []
        for part in filter(None, old.split("|")):
            _, colon, task = part.partition(":")
            task = self.tasks[task].id if task in self.tasks else task
            parts.append(part if part.isdigit() else f"{next(names)}{colon}{task}")
        return "|".join(parts)

    def step(
        self, scope: GraphOperations, record: Record, namespace: str, *, is_live: bool
    ) -> list[tuple[Task, Moved]]:
        """Re-keys a checkpoint's tasks. Returns each with its old id, beside what it becomes."""
        checkpoint = record.as_checkpoint()
        old = step_of(checkpoint)
        if old is None:
            raise Refusal("one of its checkpoints doesn't say which step it is")
        new, found = old._replace(namespace=namespace), []
        callers: dict[str, _Caller] = {}
        placed = {NO_TASK}
        for task in tasks_of(checkpoint, with_values=False):
            task, moved = self._task(scope, record, task, old, new)
            found.append((task, moved))
            placed.add(task.id)
            callers[task.path] = self._note(record, task.node, task.id, moved, old, new)
        paths = {each.task_id: each.task_path for each in record.writes if each.task_id not in placed}
        # A caller's path is a part of its callee's, so callers come first.
        calls = sorted(paths.items(), key=lambda each: len(each[1]))
        lost = [task_id for task_id, path in calls if not self._call(record, task_id, path, callers)]
        if lost and is_live and any(each.old != each.new for each in callers.values()):
            raise Refusal("it holds the result of a task whose new id can't be worked out")
        return found

    def _task(
        self, scope: GraphOperations, record: Record, task: Task, old: Step, new: Step
    ) -> tuple[Task, Moved]:
        target, name = scope.target, scope.node(task.node)
        if not task.path.startswith(PULL_PATH):
            index = int(task.path.split(", ")[1])
            return replace(task, id=old.sent_task(task.node, index)), Moved(
                name, new.sent_task(name, index), task.path
            )
        name = target.entry if target and task.sent else name
        stored = {each.task_id for each in record.writes}
        guesses = [[INPUT]] if task.sent else list(self._trigger_guesses(scope, record, task.node))
        ids = {old.node_task(task.node, each): each for each in guesses}
        # One that was killed has no write, though its tasks and its subgraphs may have some.
        known = task.id or next(
            (each for each in ids if each in stored or each in self._with_subgraphs), next(iter(ids))
        )
        triggers = [scope.channel(each) or each for each in ids.get(known, guesses[0])]
        if target and name in target.triggers:
            triggers = target.triggers[name]
        elif known not in ids and (old, task.node) == (new, name):
            return replace(task, id=known), Moved(name, known, task.path)
        return replace(task, id=known), Moved(name, new.node_task(name, triggers), PULL_PATH + name)

    def _trigger_guesses(self, scope: GraphOperations, record: Record, node: str) -> Iterator[list[str]]:
        """A join that nothing has reached isn't in the checkpoint, but the new graph may still have it."""
        seen = seen_triggers(record.as_checkpoint(), node)
        yield from (seen, seen[:1])
        for channel in scope.target.triggers.get(scope.node(node), ()) if scope.target else ():
            if channel.startswith(JOIN):
                sources = channel.removeprefix(JOIN).rpartition(":")[0].split("+")
                for names in product(*map(scope.former_names, sources)):
                    yield list({*seen, join_channel(names, node)})

    def _call(self, record: Record, task_id: str, path: str, callers: dict[str, _Caller]) -> bool:
        """Re-keys a `@task`, and says whether that could be done."""
        caller_path, index = caller_of(path) or ("", 0)
        if (caller := callers.get(caller_path)) is None:
            return False
        if caller.old == caller.new:
            callers[path] = caller
            return True
        name = next(
            (
                each
                for each in self._task_names
                if caller.old.called_task(each, caller_path, index) == task_id
            ),
            None,
        )
        if name is not None:
            # The next task most likely has the same name.
            self._task_names.insert(0, self._task_names.pop(self._task_names.index(name)))
            moved = Moved(
                name, caller.new.called_task(name, caller.path, index), call_path(caller.path, index)
            )
            callers[path] = self._note(record, name, task_id, moved, caller.old, caller.new)
        return name is not None

    def _note(self, record: Record, name: str, task_id: str, moved: Moved, old: Step, new: Step) -> _Caller:
        before, after = old.inside(name, task_id), new.inside(moved.name, moved.id)
        if before != after:
            self.tasks[task_id] = moved
            answers = [
                each.data for each in record.writes if (each.task_id, each.channel) == (task_id, RESUME)
            ]
            given = len(packed.items(answers[0])) if answers and packed.kind_of(answers[0]) == "list" else 1
            for number in range(given + 1):
                self.interrupts[interrupt_id(before.namespace, number)] = interrupt_id(
                    after.namespace, number
                )
        return _Caller(before, after, moved.path)
