"""Formats the result of `statepin store migrate` as text and as JSON."""

from collections.abc import Iterator
from typing import Any

from statepin.model.traversal import grouped
from statepin.report.terminal import printable
from statepin.store.databases.base import Backup
from statepin.store.migrate.outcome import MigrationOutcome
from statepin.store.output.wording import some_of
from statepin.wording import count

_SHOWN = 20


def migration_json(found: MigrationOutcome) -> dict[str, Any]:
    """Returns the result as the public JSON object."""
    return {
        "store": found.store,
        "migration": found.name,
        "applied": found.applied,
        "migrated": found.migrated,
        "unchanged": found.unchanged,
        "not_selected": found.waiting,
        "unmatched": found.unmatched,
        "failed": [{"thread": thread, "reason": reason} for thread, reason in found.failed.items()],
        "operations": [
            {"operation": label, "threads": found.uses[at]} for at, label in enumerate(found.operations)
        ],
        "interrupts": [{"thread": thread, "old": old, "new": new} for thread, old, new in found.interrupts],
        "backup": found.backup and {"name": found.backup.name, "restore": found.backup.restore},
    }


def backup_text(backup: Backup) -> str:
    """Says where a backup is, and how to put it back."""
    name, restore = map(printable, backup)
    return f"Backed up to {name}. To restore it, with every worker stopped:\n  {restore}"


def migration_text(found: MigrationOutcome) -> str:
    """Returns the result for people."""
    if found.earlier and not (
        found.migrated or found.unchanged or found.failed or found.unmatched or found.waiting
    ):
        return f"{printable(found.name)} has been applied to {printable(found.store)} already."
    sections = [_operations(found), _interrupts(found), _failures(found), _summary(found)]
    return "\n\n".join(filter(None, ("\n".join(each) for each in sections)))


def _operations(found: MigrationOutcome) -> Iterator[str]:
    for position, label in enumerate(found.operations):
        threads = found.uses[position]
        yield f"{printable(label)}: {count(threads, 'thread') if threads else 'changes no thread'}"


def _interrupts(found: MigrationOutcome) -> Iterator[str]:
    if found.interrupts:
        yield "These pauses have new ids, which a client that resumes by id must use:"
        yield from (f"  {printable(thread)}: {old} -> {new}" for thread, old, new in found.interrupts)


def _failures(found: MigrationOutcome) -> Iterator[str]:
    for reason, threads in grouped((reason, thread) for thread, reason in found.failed.items()).items():
        yield f"error: {printable(reason)}"
        yield f"   = {count(len(threads), 'thread')} left whole: {some_of(threads, _SHOWN)}"


def _summary(found: MigrationOutcome) -> Iterator[str]:
    verb = "Migrated" if found.applied else "Would migrate"
    yield f"{verb} {count(found.migrated, 'thread')} in {printable(found.store)}."
    if found.unchanged:
        yield f"  needing no change: {found.unchanged:,}"
    if found.waiting:
        yield f"  not selected, and still to do: {found.waiting:,}"
    if found.unmatched:
        yield f"  with none of this graph's nodes, and left alone: {some_of(found.unmatched, _SHOWN)}"
    if found.failed:
        yield f"  NOT migrated: {len(found.failed):,}; mend the cause, and run the same file again"
    if not found.applied:
        yield "Nothing was written. Stop every worker, and add --apply to migrate."
