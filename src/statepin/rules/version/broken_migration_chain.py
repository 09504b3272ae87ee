"""Finds migrations that lead nowhere, are registered twice, or tie."""

from collections.abc import Iterable, Iterator
from itertools import combinations

from statepin.model.finding import Finding, Related, Severity
from statepin.model.graph import Graph
from statepin.model.location import Branches, exclusive, together
from statepin.model.migrations import Chains
from statepin.model.project import Model
from statepin.model.uses import Migration
from statepin.rules.rule import Rule
from statepin.wording import listed

NAME = "broken-migration-chain"


def check(model: Model) -> Iterator[Finding]:
    """Reports each fault in a graph's migrations that stops it from being built or resumed."""
    for graph in model.graphs:
        yield from _not_strings(graph)
        yield from _duplicates(graph)
        # A builder that went out of sight may have been given the migration that mends a chain.
        if graph.version is not None and graph.all_nodes_known:
            yield from _dead_ends(graph, graph.version)
            yield from _ties(graph, graph.version)


def _not_strings(graph: Graph) -> Iterator[Finding]:
    # If the class's own version is at fault, that is the cause to report.
    faulty = [each for each in graph.migrations if each.not_strings and graph.version is not None]
    if faulty:
        first, *others = faulty
        message = f"this migration's versions are not strings, so it will never run for {graph.state.name}"
        advice = 'write them as strings, such as with_state_migration("1", "2", ...)'
        related = [Related(each.location, "another migration has the same fault") for each in others]
        yield _finding(first, message, advice, related)


def _duplicates(graph: Graph) -> Iterator[Finding]:
    for first, second in combinations([each for each in graph.migrations if each.known], 2):
        same = (first.source, first.target) == (second.source, second.target)
        if same and together(first.when, second.when):
            message = f"{_named(second)} is registered twice, so building the graph will fail"
            advice = "keep one of them, or join their functions into one"
            yield _finding(second, message, advice, [Related(first.location, "it is first registered")])


def _dead_ends(graph: Graph, version: str) -> Iterator[Finding]:
    dead = []
    for migration in graph.migrations:
        possible = _possible(graph, migration.when)
        all_known = all(each.known for each in possible)
        if all_known and migration.target not in Chains(possible, version).distances:
            dead.append(migration)
    # One gap strands all that lead up to it, so the last of a chain speaks for the others.
    sources = {migration.source for migration in dead}
    dead.sort(key=lambda migration: migration.target in sources)
    while dead:
        last, *others = dead
        compatible = [each for each in dead if not exclusive(each.when, last.when)]
        feeding = Chains(compatible, last.target).distances
        chain = [each for each in others if each.target in feeding and each in compatible]
        dead = [each for each in others if each not in chain]
        yield _dead_end(graph, version, last, chain)


def _dead_end(graph: Graph, version: str, last: Migration, chain: list[Migration]) -> Finding:
    state = graph.state.name
    related = [Related(each.location, f"{_named(each)} leads to the same dead end") for each in chain]
    if declared := (graph.state.version and graph.state.version.location) or graph.state.location:
        related.append(Related(declared, f"{state} gets its version" if version else f"{state} is defined"))
    versions = {end for each in (last, *chain) for end in (each.source, each.target)}
    if version in versions or not version:
        has = f'still has schema_version "{version}"' if version else "has no schema_version"
        message = f"{_named(last)} will never run, because {state} {has}"
        return _finding(last, message, f'set schema_version = "{last.target}" on {state}', related)
    stranded = versions - Chains(_possible(graph, last.when), version).distances.keys()
    fault = f'{_named(last)} can\'t reach the schema_version "{version}" of {state}'
    message = f"{fault}, so checkpoints saved as {_quoted(stranded)} won't resume"
    advice = f'register a migration from "{last.target}" to "{version}", or to a version that leads there'
    return _finding(last, message, advice, related)


def _ties(graph: Graph, version: str) -> Iterator[Finding]:
    for when in dict.fromkeys(migration.when for migration in graph.migrations):
        possible = _possible(graph, when)
        if not all(each.known for each in possible):
            continue
        certain = Chains([each for each in possible if each.when <= when], version)
        shortest = Chains(possible, version).distances
        for source, distance in certain.distances.items():
            best = {each.target: each for each in certain.first_steps(source)}
            if len(best) > 1 and distance == shortest[source]:
                *others, last = best.values()
                way = f'from "{source}" to "{version}"'
                fault = f"the chains {way} through {_quoted(best)} are equally short"
                message = f'{fault}, so checkpoints saved as "{source}" won\'t resume'
                advice = f"remove one of them, or register a migration straight {way}"
                related = [Related(each.location, f"{_named(each)} starts another chain") for each in others]
                yield _finding(last, message, advice, related)


def _possible(graph: Graph, when: Branches) -> list[Migration]:
    return [migration for migration in graph.migrations if not exclusive(migration.when, when)]


def _named(migration: Migration) -> str:
    return f'the migration from "{migration.source}" to "{migration.target}"'


def _quoted(versions: Iterable[str | None]) -> str:
    return listed(sorted(f'"{version}"' for version in versions))


def _finding(migration: Migration, message: str, help_: str, related: list[Related]) -> Finding:
    return Finding(NAME, Severity.ERROR, migration.location, message, help_, tuple(related))


RULE = Rule(NAME, check)
