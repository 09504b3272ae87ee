"""How LangGraph applies updates."""

from statepin.model.updating import Updating

UPDATING = Updating(
    rejects_unknown_keys=False,
    rejects_parallel_writes=True,
    reducers_start_from_default=False,
    reducers_may_run_twice=True,
    frozen=False,
    keeps_changes_in_place=False,
    rebuilds_by_alias=True,
    append_reducer="operator.add",
)
