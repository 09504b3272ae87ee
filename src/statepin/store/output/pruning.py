"""Formats the result of `statepin store prune` as text and as JSON."""

from collections.abc import Iterator
from typing import Any

from statepin.report.terminal import printable
from statepin.store.output.wording import byte_size, some_of, unreadable_json, unreadable_lines
from statepin.store.prune.outcome import Pruning
from statepin.wording import count


def pruning_json(found: Pruning) -> dict[str, Any]:
    """Returns the result as the public JSON object."""
    return {
        "store": found.store,
        "applied": found.applied,
        "threads": found.threads,
        "trimmed": found.trimmed,
        "removed": found.removed,
        "spared": found.spared,
        "checkpoints": found.checkpoints,
        "bytes": found.bytes,
        "disk_bytes": found.disk_bytes,
        "disk_bytes_after": found.disk_bytes_after,
        "shrink_command": found.shrink_command or None,
        "unreadable": unreadable_json(found.unreadable),
    }


def pruning_text(found: Pruning) -> str:
    """Returns the result for people."""
    return "\n".join([*_lines(found), *unreadable_lines(found.unreadable), *_closing(found)])


def _lines(found: Pruning) -> Iterator[str]:
    verb = "Removed" if found.applied else "Would remove"
    what = f"{count(found.checkpoints, 'checkpoint')} ({byte_size(found.bytes)})"
    yield f"{verb} {what} from {printable(found.store)}, which has {count(found.threads, 'thread')}."
    if found.trimmed:
        yield f"  history only: {count(found.trimmed, 'thread')}"
    if found.removed:
        yield f"  whole: {count(len(found.removed), 'thread')}: {some_of(found.removed)}"
    if found.spared:
        spared = f"{count(len(found.spared), 'thread')}: {some_of(found.spared)}"
        yield f"  old but unfinished, and kept without --include-unfinished: {spared}"


def _closing(found: Pruning) -> Iterator[str]:
    if found.unreadable:
        yield "Threads with unreadable records are left as they are."
    if not found.applied:
        yield "Nothing was written. Add --apply to prune."
    elif found.shrink_command:
        yield f"To give the space back to the disk, run at a quiet time: {printable(found.shrink_command)}"
    elif found.disk_bytes_after is not None:
        yield f"On disk it went from {byte_size(found.disk_bytes)} to {byte_size(found.disk_bytes_after)}."
