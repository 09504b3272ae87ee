"""Finds the chains of migrations that lead from one schema version to another."""

from collections.abc import Iterable, Sequence

from statepin.model.traversal import grouped, reach
from statepin.model.uses import Migration


class Chains:
    """The shortest chains by which some migrations lead to one version."""

    def __init__(self, migrations: Iterable[Migration], goal: str | None) -> None:
        steps = list(migrations)
        into = grouped((step.target, step.source) for step in steps)
        self._leaving = grouped((step.source, step) for step in steps)
        self.distances = reach([goal], lambda version: into.get(version, ()))
        """The number of migrations to the goal, for each version that can reach it."""

    def first_steps(self, version: str | None) -> list[Migration]:
        """Lists the migrations that begin a shortest chain from a version. Two or more are a tie."""
        nearer = self.distances[version] - 1
        return [step for step in self._leaving.get(version, ()) if self.distances.get(step.target) == nearer]

    def starting_at(self, version: str | None) -> Sequence[Migration] | None:
        """Returns a shortest chain from a version, or None if no chain leads from it to the goal."""
        if version not in self.distances:
            return None
        chain = []
        while steps := self.first_steps(version):
            chain.append(steps[0])
            version = steps[0].target
        return chain
