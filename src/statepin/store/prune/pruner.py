"""Runs `statepin store prune` on a store of any kind."""

from statepin.errors import StatepinError
from statepin.store.address import parse_address
from statepin.store.databases.base import WritableDatabase
from statepin.store.formats.base import Store
from statepin.store.formats.openarmature import OpenArmatureSQLite
from statepin.store.formats.runtime import RuntimeStore
from statepin.store.prune.langgraph import prune_langgraph
from statepin.store.prune.outcome import Policy, Pruning
from statepin.store.reader import change_store, read_store
from statepin.store.summary import Progress


def prune(address: str, policy: Policy, progress: Progress, *, apply: bool, framework: str | None) -> Pruning:
    """Works out what can go from a store, and with `apply` removes it."""

    def run(store: Store, database: WritableDatabase | None = None) -> Pruning:
        found = Pruning(store.database.name, apply, store.disk_bytes())
        if isinstance(store, OpenArmatureSQLite):
            raise StatepinError(
                f"{store.title}'s store keeps only the latest record of each run, so it can't be pruned"
            )
        if isinstance(store, RuntimeStore):
            _prune_runs(address, store, policy, found, progress)
        else:
            prune_langgraph(store, policy, found, progress)
        if database:
            found.shrink_command = database.shrink(store.all_tables)
            found.disk_bytes_after = store.disk_bytes()
        return found

    return (
        change_store(address, run, framework=framework)
        if apply
        else read_store(address, run, framework=framework)
    )


def _prune_runs(address: str, store: Store, policy: Policy, found: Pruning, progress: Progress) -> None:
    # The runtime imports pydantic, which other stores can do without.
    from statepin.store.prune.runtime import plan_runs, remove_runs

    with store.database.transaction(write=False):
        sizes = plan_runs(store, policy, found)
    found.removed = list(sizes)
    if found.applied and sizes:
        found.removed = remove_runs(parse_address(address), found.removed, policy.selection.now, progress)
    found.checkpoints, found.bytes = len(found.removed), sum(sizes[run] for run in found.removed)
