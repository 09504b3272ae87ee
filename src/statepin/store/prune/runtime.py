"""Prunes a store of statepin_runtime through its own checkpointer, which knows what is running."""

import asyncio
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from statepin.errors import StatepinError
from statepin.store.address import PostgresAddress
from statepin.store.formats.base import Store
from statepin.store.prune.outcome import Policy, Pruning
from statepin.store.summary import Progress
from statepin_runtime.checkpoint import (
    CheckpointError,
    CheckpointRunClaimed,
    PostgresCheckpointer,
    SQLiteCheckpointer,
)


def plan_runs(store: Store, policy: Policy, found: Pruning) -> dict[str, int]:
    """Returns the size of each run that goes."""
    going = {}
    for run in policy.selection.named(store.threads(with_values=False)):
        found.threads += 1
        if run.obstacle:
            found.unreadable[run.id, run.obstacle] += 1
        elif policy.removes(run):
            going[run.id] = run.size
        elif policy.selection.is_old(run.saved_at):
            found.spared.append(run.id)
    return going


def remove_runs(
    place: Path | PostgresAddress, runs: list[str], before: float, progress: Progress
) -> list[str]:
    """Removes runs, but for any that is running or was saved since some time. Returns those that went."""
    try:
        return asyncio.run(_remove(place, runs, before, progress))
    except CheckpointError as error:
        raise StatepinError(str(error)) from error


async def _remove(
    place: Path | PostgresAddress, runs: list[str], before: float, progress: Progress
) -> list[str]:
    removed = []
    opened = SQLiteCheckpointer(place) if isinstance(place, Path) else PostgresCheckpointer(place.conninfo)
    async with opened as checkpointer:
        unchanged = {each.invocation_id for each in await checkpointer.list() if each.last_saved_at <= before}
        for done, run in enumerate((each for each in runs if each in unchanged), 1):
            with suppress(CheckpointRunClaimed):
                await checkpointer.delete(run)
                removed.append(run)
            progress(done, len(runs))
        # No run is this old, so it only gives the free space back.
        await checkpointer.prune(older_than=timedelta.max)
    return removed
