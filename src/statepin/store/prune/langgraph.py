"""Prunes the threads of LangGraph's savers, one transaction for each."""

import json
from dataclasses import dataclass, field, replace
from datetime import datetime

from statepin.store import packed
from statepin.store.formats.base import UNREADABLE, Store, obstacle_of
from statepin.store.prune.keeping import Outline, live_keys, needed_ancestors, outline_of
from statepin.store.prune.outcome import Policy, Pruning
from statepin.store.records import Obstacle, UnreadableRecord
from statepin.store.rows import rows_in
from statepin.store.rows.base import STRIPPED, Key, Record, ThreadRows
from statepin.store.summary import Progress

_FROM_JAVASCRIPT = "delta_writes_versioned"
"""Such a thread's delta channels can't be told from its other ones."""


@dataclass(frozen=True)
class _Sizes:
    """The room that a checkpoint takes."""

    frame: int
    values: dict[str, int]
    writes: dict[str, int]
    shared: dict[tuple[str, str], int]


@dataclass
class _Plan:
    """What goes from one thread. Only the rows that were seen are named, so a live writer loses none."""

    keys: list[Key]
    saved_at: float
    deleted: list[Key] = field(default_factory=list)
    stripped: dict[Key, set[str]] = field(default_factory=dict)
    shared: set[tuple[str, str, str]] = field(default_factory=set)
    bytes: int = 0


def prune_langgraph(store: Store, policy: Policy, found: Pruning, progress: Progress) -> None:
    """Adds to `found` what goes from each thread, and removes it if `found.applied`."""
    database, rows_of = store.database, rows_in(store.database)
    with database.transaction(write=False):
        threads = [
            replace(each, frames=()) for each in policy.selection.named(store.threads(with_values=False))
        ]
    for done, thread in enumerate(threads, 1):
        found.threads += 1
        rows, is_removed = rows_of(thread.id), policy.removes(thread)
        try:
            if thread.obstacle:
                raise UnreadableRecord(thread.obstacle)
            with database.transaction(write=False):
                plan = _plan(rows, 0 if is_removed else policy.keep_last)
        except UNREADABLE as error:
            found.unreadable[thread.id, obstacle_of(error)] += 1
            continue
        progress(done, len(threads))
        if policy.selection.is_old(thread.saved_at) and not is_removed:
            found.spared.append(thread.id)
        if not plan.bytes or (is_removed and plan.saved_at != thread.saved_at):
            continue
        if found.applied:
            with database.transaction(write=True):
                # It has come back to life.
                if is_removed and rows.keys() != plan.keys:
                    continue
                _apply(rows, plan)
        found.removed += [thread.id] if is_removed else []
        found.trimmed += not is_removed
        found.checkpoints += len(plan.deleted)
        found.bytes += plan.bytes


def _plan(rows: ThreadRows, keep_last: int) -> _Plan:
    """Loads every checkpoint, so that a thread with any that can't be read is left whole."""
    outlines: list[Outline] = []
    sizes: dict[Key, _Sizes] = {}
    plan = _Plan(rows.keys(), 0)
    for key in plan.keys:
        record = rows.load(key)
        if _FROM_JAVASCRIPT in record.metadata:
            raise UnreadableRecord(Obstacle.UNKNOWN)
        outlines.append(outline_of(record))
        sizes[key] = _sizes_of(rows, record)
        if not key.namespace:
            plan.saved_at = datetime.fromisoformat(record.header["ts"]).timestamp()
    kept = live_keys(outlines, keep_last) if keep_last else set()
    needed = needed_ancestors(outlines, kept)
    shared: dict[tuple[str, str, str], int] = {}
    in_use = set()
    for key, size in sizes.items():
        shared |= {(key.namespace, *place): room for place, room in size.shared.items()}
        in_use |= {
            (key.namespace, *place) for place in size.shared if key in kept or place[0] in needed.get(key, ())
        }
        if key in kept:
            continue
        wanted = needed.get(key, set())
        freed = sum(
            room for part in (size.values, size.writes) for name, room in part.items() if name not in wanted
        )
        if key not in needed:
            plan.deleted.append(key)
            freed += size.frame
        elif freed or any(name not in wanted for name, _ in size.shared):
            plan.stripped[key] = wanted
        plan.bytes += freed
    plan.shared = shared.keys() - in_use
    plan.bytes += sum(shared[place] for place in plan.shared)
    return plan


def _sizes_of(rows: ThreadRows, record: Record) -> _Sizes:
    shared = dict(rows.shared_sizes(record))
    apart = {name for (name, _), room in shared.items() if room}
    writes: dict[str, int] = {}
    for write in record.writes:
        writes[write.channel] = writes.get(write.channel, 0) + len(write.data)
    frame = len(packed.pack(record.header)) + len(json.dumps(record.metadata))
    return _Sizes(
        frame, {name: len(data) for name, data in record.values.items() if name not in apart}, writes, shared
    )


def _apply(rows: ThreadRows, plan: _Plan) -> None:
    for key, channels in plan.stripped.items():
        old = rows.load(key)
        versions = {name: each for name, each in old.header["channel_versions"].items() if name in channels}
        header = old.header | {"channel_versions": versions, "versions_seen": {}, "updated_channels": None}
        values = {name: data for name, data in old.values.items() if name in channels}
        rows.save(old, replace(old, header=header, values=values, metadata=old.metadata | {STRIPPED: True}))
        for channel in {each.channel for each in old.writes} - channels:
            rows.delete_writes(key, channel)
    for key in plan.deleted:
        rows.delete(key)
    for place in plan.shared:
        rows.delete_shared(*place)
    gone = {key[:2] for key in plan.deleted}
    for key in plan.keys:
        if key[:2] not in gone and (key.namespace, key.parent) in gone:
            rows.cut_off(key)
