"""Finds versions that old checkpoints can't reach, and migrations that no new version calls for."""

from collections.abc import Iterator

from statepin.evolution.change import Break, Change, Comparison
from statepin.evolution.diff.differences import lost_values
from statepin.evolution.diff.versions import can_migrate, may_hide_migrations
from statepin.evolution.lock.capture import saved_version
from statepin.model.finding import Related
from statepin.model.location import Location
from statepin.model.migrations import Chains
from statepin.rules.evolution.wording import converting, registration, skeleton
from statepin.rules.rule import Rule
from statepin.wording import listed

NAME = "missing-migration"


def check(comparison: Comparison) -> Iterator[Break]:
    """Reports each graph whose version and migrations have not changed in step."""
    for change in comparison.changes:
        old, new = change.old.version, saved_version(change.new)
        if change.owns_version and old is not None and new is not None:
            yield from _stranded(change, old, new)
            if old == new:
                yield from _idle(change, new)


def _stranded(change: Change, old: str, new: str) -> Iterator[Break]:
    graph, state = change.new, change.new.state.name
    stored = [version for version in (old, *change.old.earlier_versions) if version != new]
    migrated = Chains(graph.migrations, new).distances
    stranded = [version for version in stored if version not in migrated]
    if may_hide_migrations(graph):
        stranded = []
    if change.old.pickled and old != new and (stranded or can_migrate(graph)):
        stranded, why = [old], "a pickle can't be migrated"
        advice = f"keep {_version(old)} until old threads have drained"
    elif stranded:
        quoted = listed([f'"{version}"' for version in stranded])
        why = f"no chain of migrations leads there from {quoted}"
        advice = f"keep the migrations from {quoted} until their threads have drained"
        if old in stranded:
            advice = f"add {registration(old, new, _skeleton(change))}"
    else:
        return
    yield change.broken(
        NAME,
        [f'from "{version}"' for version in stranded],
        _place(change),
        f"{state} has {_version(new)} and {why}, so an old thread will fail to resume",
        advice,
        [Related(graph.location, "the graph is declared")],
    )


def _idle(change: Change, version: str) -> Iterator[Break]:
    for step in change.new.migrations:
        is_new = (step.source, step.target) not in change.old.migrations
        if is_new and step.source == version and step.target not in (None, version):
            state = change.new.state.name
            yield change.broken(
                NAME,
                f'to "{step.target}"',
                _place(change),
                f'the migration to "{step.target}" is new but {state} still has {_version(version)}, '
                "so an old thread will be loaded without it",
                f'set schema_version: ClassVar[str] = "{step.target}" on {state}',
                [Related(step.location, "the migration is registered")],
            )


def _skeleton(change: Change) -> str:
    """A migration's body that names every key which needs its care."""
    found = change.differences
    dropped, values = [], []
    for removed in found.removed:
        name = removed.stored.name
        if removed.pair.path:
            values.append(converting(removed.pair, name))
        else:
            dropped.append(name)
            values += [(removed.successor.name, f'old["{name}"]')] if removed.successor else []
    for added in found.added:
        if added.field.required and not added.was_optional:
            values.append(converting(added.pair, "") if added.pair.path else (added.field.name, "..."))
    values += [converting(kept.pair, kept.field.name) for kept in found.kept if kept.lost]
    values += [converting(pair, "") for pair in found.pairs if lost_values(pair)]
    return skeleton(dropped, values)


def _version(version: str) -> str:
    return f'schema_version "{version}"' if version else "no schema_version"


def _place(change: Change) -> Location:
    state = change.new.state
    return (state.version and state.version.location) or state.location or change.new.location


RULE = Rule(NAME, check)
