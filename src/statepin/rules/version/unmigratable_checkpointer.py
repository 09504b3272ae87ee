"""Finds migrations on a checkpointer that can't run them."""

from collections.abc import Iterator

from statepin.model.finding import Finding, Related, Severity
from statepin.model.graph import Graph
from statepin.model.location import together
from statepin.model.project import Model
from statepin.model.saving import Serializer
from statepin.model.uses import Checkpointer
from statepin.rules.rule import Rule

NAME = "unmigratable-checkpointer"


def check(model: Model) -> Iterator[Finding]:
    """Reports each such checkpointer of a graph that registers migrations."""
    for graph in model.graphs:
        for checkpointer in graph.checkpointers:
            if graph.outermost and checkpointer.migrates is False:
                yield from _check(graph, checkpointer)


def _check(graph: Graph, checkpointer: Checkpointer) -> Iterator[Finding]:
    migrations = [each for each in graph.migrations if together(each.when, checkpointer.when)]
    in_memory = checkpointer.serializer is Serializer.MEMORY
    # Beside another store, one in memory is a stand-in for tests, and never holds an old checkpoint.
    stand_in = in_memory and any(each.serializer is not Serializer.MEMORY for each in graph.checkpointers)
    if stand_in or not migrations:
        return
    why = {Serializer.MEMORY: "keeps live objects and ", Serializer.PICKLE: "stores pickles and "}
    yield Finding(
        NAME,
        Severity.WARNING if in_memory else Severity.ERROR,
        checkpointer.location or migrations[0].location,
        f"{checkpointer.name} {why.get(checkpointer.serializer, '')}can't run migrations, "
        f"so checkpoints of an earlier version of {graph.state.name} won't resume",
        'use a checkpointer that can, such as SQLiteCheckpointer(path, serialization="json")',
        tuple(Related(each.location, "a migration is registered") for each in migrations),
    )


RULE = Rule(NAME, check)
