"""Decides whether a new version and its migrations bring old checkpoints up to date."""

from collections.abc import Iterable, Sequence

from statepin.evolution.lock.capture import saved_version
from statepin.evolution.lock.snapshot import StoredGraph
from statepin.model.graph import Graph
from statepin.model.migrations import Chains
from statepin.model.uses import Migration


def may_hide_migrations(graph: Graph) -> bool:
    """Tells whether a graph may have migrations that couldn't be followed."""
    return not (graph.all_nodes_known and all(step.known for step in graph.migrations))


def may_set(steps: Iterable[Migration], names: set[str]) -> bool:
    """Tells whether some migration may give one of these keys a value."""
    return any(step.mentions is None or names & step.mentions for step in steps)


def can_migrate(graph: Graph) -> bool:
    """Tells whether all of a graph's lasting checkpointers may be able to run migrations."""
    return all(each.migrates is not False for each in graph.lasting_checkpointers)


def covering_migrations(old: StoredGraph, new: Graph) -> Sequence[Migration] | None:
    """Lists the migrations that old checkpoints pass through, or returns None if none is run."""
    version = saved_version(new)
    if not new.framework.versioned or old.pickled or not can_migrate(new):
        return None
    if old.version is None or version is None:
        return new.migrations or None
    if old.version == version:
        return None
    steps = Chains(new.migrations, version).starting_at(old.version)
    return () if steps is None and may_hide_migrations(new) else steps
