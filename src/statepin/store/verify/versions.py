"""Checks whether migrations lead from a stored version to today's."""

from dataclasses import dataclass

from statepin.evolution.diff.versions import can_migrate, may_hide_migrations
from statepin.evolution.lock.capture import saved_version
from statepin.model.graph import Graph
from statepin.model.migrations import Chains
from statepin.model.uses import Migration
from statepin.store.verify.verdict import MISSING_MIGRATION, Cause, Impact


@dataclass(frozen=True)
class UnrunChain:
    """The migrations that a state would pass through, whose result the source can't tell."""

    steps: tuple[Migration, ...]
    doubt: Cause


def chain_from(graph: Graph, stored: str | None) -> UnrunChain | Cause | None:
    """Returns the migrations that a state will pass through, what stops it, or None if it needs none."""
    current = saved_version(graph)
    if stored is None or stored == current or not graph.framework.versioned:
        return None

    def cause(effect: Impact, message: str) -> Cause:
        place = graph.state.version.location if graph.state.version else None
        return Cause(MISSING_MIGRATION, effect, message, place or graph.state.location)

    if current is None:
        return cause(
            Impact.UNDECIDED, f"the schema_version of {graph.state.name} can't be told from the source"
        )
    gap = version_gap(stored, current, graph.state.name)
    if not can_migrate(graph):
        return cause(Impact.FAILS, f"{gap}, and its checkpointer can't migrate")
    known = [step for step in graph.migrations if step.source is not None and step.target]
    # Of two that are registered under opposite conditions, only one is in force.
    conditional = len({step.when for step in known}) > 1
    chains = Chains(known, current)
    steps = chains.starting_at(stored)
    repeated = len({(step.source, step.target) for step in known}) < len(known)
    if repeated or any(len(chains.first_steps(step.source)) > 1 for step in steps or ()):
        return cause(
            Impact.UNDECIDED if conditional else Impact.FAILS, f"{gap}, and the migrations are ambiguous"
        )
    if steps is None:
        if may_hide_migrations(graph):
            return cause(Impact.UNDECIDED, f"{gap}, and not all of its migrations could be followed")
        return cause(Impact.FAILS, f"{gap}, and no migrations lead there")
    return UnrunChain(
        tuple(steps), cause(Impact.UNDECIDED, f"{gap}; the migrations that lead there were not run")
    )


def version_gap(stored: str, current: str, state: str) -> str:
    """Says how a stored version differs from a state class's."""
    saved = f'as version "{stored}"' if stored else "with no version"
    return f"saved {saved}, but {state} " + (f'is now "{current}"' if current else "now has none")
