"""How statepin_runtime applies updates."""

from statepin.model.updating import Updating

UPDATING = Updating(
    rejects_unknown_keys=True,
    rejects_parallel_writes=False,
    reducers_start_from_default=True,
    reducers_may_run_twice=False,
    frozen=True,
    keeps_changes_in_place=True,
    rebuilds_by_alias=False,
    append_reducer="append",
)
