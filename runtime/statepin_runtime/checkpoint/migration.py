"""Migrations between schema versions, and the choice of a chain of them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from .errors import CheckpointStateMigrationChainAmbiguous, CheckpointStateMigrationFailed


@dataclass(frozen=True)
class StateMigration:
    from_version: str
    to_version: str
    migrate: Callable[[Any], Any]

    def __str__(self) -> str:
        return f"{self.from_version!r} -> {self.to_version!r}"

    def apply(self, state: Any) -> Any:
        try:
            return self.migrate(state)
        except Exception as error:
            raise CheckpointStateMigrationFailed(
                f"the migration {self} raised {error!r}",
                from_version=self.from_version,
                to_version=self.to_version,
            ) from error


class MigrationRegistry:
    def __init__(self, migrations: Iterable[StateMigration] = ()) -> None:
        self._migrations: dict[tuple[str, str], StateMigration] = {}
        for migration in migrations:
            self.register(migration)

    def register(self, migration: StateMigration) -> None:
        source, target = migration.from_version, migration.to_version
        if not (isinstance(source, str) and isinstance(target, str)):
            raise TypeError(f"schema versions are strings, but the migration is {migration}")
        if not target:
            raise ValueError(f"the migration {migration} must lead to a declared version")
        if (source, target) in self._migrations:
            raise CheckpointStateMigrationChainAmbiguous(
                f"the migration {migration} is registered twice", from_version=source, to_version=target
            )
        self._migrations[source, target] = migration

    def __iter__(self) -> Iterator[StateMigration]:
        return iter(self._migrations.values())

    def __len__(self) -> int:
        return len(self._migrations)

    def resolve_chain(self, from_version: str, to_version: str) -> list[StateMigration] | None:
        """The one shortest chain between two versions, or None if there is none."""
        # Two chains to a version are enough to show an ambiguity, and bound the search.
        frontier: dict[str, list[list[StateMigration]]] = {from_version: [[]]}
        seen = {from_version}
        while frontier and to_version not in frontier:
            reached: dict[str, list[list[StateMigration]]] = {}
            for step in self:
                if step.from_version in frontier and step.to_version not in seen:
                    longer = [[*chain, step] for chain in frontier[step.from_version][:2]]
                    reached.setdefault(step.to_version, []).extend(longer)
            seen.update(reached)
            frontier = reached
        if not frontier:
            return None
        chains = frontier[to_version]
        if len(chains) > 1:
            routes = " and ".join(" -> ".join([from_version, *(s.to_version for s in c)]) for c in chains)
            raise CheckpointStateMigrationChainAmbiguous(
                f"equally short migration chains: {routes}; remove one, or add a direct migration",
                from_version=from_version,
                to_version=to_version,
            )
        return chains[0]

    def describe(self) -> str:
        return ", ".join(map(str, self)) or "none"
