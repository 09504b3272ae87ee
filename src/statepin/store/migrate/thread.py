"""Migrates one thread, a checkpoint at a time, so that its length doesn't matter."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from statepin.store import packed
from statepin.store.formats.langgraph_tasks import INTERRUPT, is_state, path_of, signals_of
from statepin.store.migrate import edits
from statepin.store.migrate.channels import migrated_record, migrated_write
from statepin.store.migrate.proof import MigratedCheckpoint, prove
from statepin.store.migrate.rekeying import Rekeyer
from statepin.store.migrate.scope import GraphOperations
from statepin.store.migrate.script import Script
from statepin.store.migrate.target import Target
from statepin.store.prune.keeping import live_keys, outline_of
from statepin.store.records import Obstacle, UnreadableRecord
from statepin.store.rows.base import Key, Record, TaskWrite, ThreadRows
from statepin.store.task_ids import PULL_PATH

_FORMAT = 4
_ID = packed.pack("id")


class Job(NamedTuple):
    """What every thread of one run is migrated with."""

    script: Script
    target: Target
    task_names: list[str]
    writes: bool


@dataclass
class ThreadOutcome:
    """What became of one thread."""

    any: bool = False
    uses: set[int] = field(default_factory=set)
    interrupts: dict[str, str] = field(default_factory=dict)
    """The new id of each pause that it waits at, by its old one."""


def migrate_thread(job: Job, rows: ThreadRows) -> ThreadOutcome | None:
    """Rewrites a thread in the caller's transaction. Returns None if another graph saved it."""
    return _Migrator(job, rows).run()


class _Migrator:
    def __init__(self, job: Job, rows: ThreadRows) -> None:
        self._job = job
        self._rows = rows
        self._keys = rows.keys()
        self._heads = {key.namespace: key for key in self._keys}
        self._changes = ThreadOutcome()
        self._rekeyer = Rekeyer(list(self._heads), job.task_names)
        self._scopes: dict[tuple[str, ...], GraphOperations] = {}
        self._namespaces: dict[str, str] = {}
        self._asking: list[Key] = []
        self._stops: list[MigratedCheckpoint] = []

    def run(self) -> ThreadOutcome | None:
        if "" not in self._heads:
            raise UnreadableRecord(Obstacle.CORRUPT)
        outlines, targets = [], {}
        for key in self._heads.values():
            head = self._load(key)
            outlines.append(outline_of(head))
            targets[key.namespace] = self._target_of(head)
        if targets[""] is None:
            return None
        live = live_keys(outlines)
        for key in self._keys:
            scope = self._scope(key.namespace)
            scope.target = targets[key.namespace]
            self._migrate(scope, self._load(key), is_live=key in live)
        if self._job.writes:
            self._rows.finish()
        # A pause is copied to each graph around it, so its new id is known only now.
        for key in self._asking if self._job.writes and self._rekeyer.interrupts else ():
            for write in self._rows.writes(key, INTERRUPT):
                self._rows.save_write(key, write, key.namespace, self._with_new_ids(write, {}))
        prove(self._job.target, self._rows.thread, [self._settled(each) for each in self._stops])
        return self._changes

    def _load(self, key: Key) -> Record:
        record = self._rows.load(key)
        if record.header["v"] != _FORMAT:
            raise UnreadableRecord(Obstacle.OUTDATED if record.header["v"] < _FORMAT else Obstacle.UNKNOWN)
        return record

    def _scope(self, namespace: str) -> GraphOperations:
        path = path_of(namespace)
        if path not in self._scopes:
            self._scopes[path] = GraphOperations(self._job.script, path, self._changes.uses)
        return self._scopes[path]

    def _target_of(self, head: Record) -> Target | None:
        """The graph at a checkpoint's path, if it has any of the checkpoint's nodes."""
        scope, checkpoint = self._scope(head.key.namespace), head.as_checkpoint()
        target, versions = self._job.target.at(scope.path), head.header["channel_versions"]
        names = {each.node for each in signals_of(checkpoint, versions)} | {*head.header["versions_seen"]}
        names |= {
            each.task_path.removeprefix(PULL_PATH)
            for each in head.writes
            if each.task_path.startswith(PULL_PATH)
        }
        nodes = {scope.node(name) for name in names if not name.startswith("__")}
        has_fields = any(map(is_state, versions))
        is_alike = target and (
            not nodes.isdisjoint(target.nodes) if nodes else not (has_fields and target.is_functional)
        )
        return target if is_alike else None

    def _migrate(self, scope: GraphOperations, old: Record, *, is_live: bool) -> None:
        key, rekeyer = old.key, self._rekeyer
        if key.namespace not in self._namespaces:
            self._namespaces[key.namespace] = rekeyer.namespace(key.namespace, scope.path)
        namespace = self._namespaces[key.namespace]
        new = migrated_record(scope, old, is_live=is_live)
        tasks = rekeyer.step(scope, old, namespace, is_live=is_live)
        if callers := old.metadata.get("parents"):
            moved = {self._namespaces.get(name, name): each for name, each in callers.items()}
            new = replace(new, metadata=new.metadata | {"parents": moved})
        new = replace(new, key=key._replace(namespace=namespace))
        writes = [self._rekeyed(migrated_write(scope, each)) for each in old.writes]
        changed = [
            (one, other)
            for one, other in zip(old.writes, writes, strict=True)
            if one != other or key != new.key
        ]
        self._changes.any |= new != old or bool(changed)
        if self._job.writes:
            if new != old:
                self._rows.save(old, new)
            else:
                self._rows.keep(old)
            for one, other in changed:
                self._rows.save_write(key, one, namespace, other)
        if any(each.channel == INTERRUPT for each in writes):
            self._asking.append(new.key)
        if is_live:
            self._stops.append(
                MigratedCheckpoint(replace(new, writes=writes), tasks, scope.target is not None)
            )

    def _rekeyed(self, write: TaskWrite) -> TaskWrite:
        moved = self._rekeyer.tasks.get(write.task_id)
        return write._replace(task_id=moved.id, task_path=write.task_path and moved.path) if moved else write

    def _settled(self, stop: MigratedCheckpoint) -> MigratedCheckpoint:
        waiting = {moved.id for task, moved in stop.tasks if not task.done}
        writes = [
            self._with_new_ids(each, self._changes.interrupts if each.task_id in waiting else {})
            if each.channel == INTERRUPT
            else each
            for each in stop.record.writes
        ]
        return stop._replace(record=replace(stop.record, writes=writes))

    def _with_new_ids(self, write: TaskWrite, changed: dict[str, str]) -> TaskWrite:
        def edited(fields: edits.Fields) -> edits.Fields:
            old = packed.decode(fields.get(_ID, packed.NONE))
            if old not in self._rekeyer.interrupts:
                return fields
            changed[old] = self._rekeyer.interrupts[old]
            return fields | {_ID: packed.pack(changed[old])}

        return write._replace(data=edits.in_items(write.data, lambda each: edits.in_fields(each, edited)))
