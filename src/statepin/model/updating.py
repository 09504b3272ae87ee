"""Describes how a framework hands the state to nodes, and takes their updates back."""

from typing import NamedTuple


class Updating(NamedTuple):
    """What a framework does with a node's update, and with changes made to the state itself."""

    rejects_unknown_keys: bool = True
    """Whether an update with an undeclared key raises. If not, the key is dropped."""
    rejects_parallel_writes: bool = False
    """Whether two values in one step for a key with no reducer raise. If not, the last one wins."""
    reducers_start_from_default: bool = True
    """If not, a field with a reducer starts as its type's empty value."""
    reducers_may_run_twice: bool = False
    """Whether a reducer may be given the same first argument twice for one update."""
    frozen: bool = True
    """Whether assigning to a field of the state raises. If not, the assignment is lost."""
    keeps_changes_in_place: bool = True
    """Whether a change inside a field's value reaches later nodes and the checkpoint."""
    rebuilds_by_alias: bool = False
    """Whether the state is rebuilt from field names by a validation that wants their aliases."""
    append_reducer: str = "append"
    """The usual reducer for a growing list, as it is written."""
    overwrite_class: str = ""
    """The class that wraps a value so that it bypasses the reducer, if there is one."""
    overwrite_key: str = ""
    """The only key of a mapping that does the same."""
    lenient_results: bool = False
    """Whether a node may also give None, an object with the keys as attributes, or commands."""
    dumps_after_each_node: bool = False
    """Whether the state is made into plain data and validated again, even if nothing saves it."""
    gives_unset_keys: bool = False
    """Whether a node gets None for a key that nothing has written."""
