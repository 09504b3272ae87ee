"""Finds keys that are written, passed or read, but that no schema of the graph has."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from difflib import get_close_matches
from enum import IntEnum

from statepin.model.finding import Finding, Related, Severity
from statepin.model.graph import Graph, Step
from statepin.model.location import Location
from statepin.model.project import Model
from statepin.model.topology import is_sent_to
from statepin.model.traversal import grouped
from statepin.rules.rule import Rule
from statepin.rules.state.notes import elsewhere, note_at, way_out

_ADDING_ATTRIBUTES = {"__post_init__", "__getattr__"}


class UseKind(IntEnum):
    """How a key is used, in the order in which the uses are to blame."""

    WRITE = 1
    INPUT = 2
    READ = 3
    GUARDED_READ = 4


@dataclass(frozen=True, order=True)
class KeyUse:
    """One place that uses a key."""

    kind: UseKind
    location: Location
    key: str
    step: str = ""
    via: tuple[Related, ...] = field(default=(), compare=False)
    """The call or the `return` that takes it in, if that is on another line."""


def check(model: Model) -> Iterator[Finding]:
    """Reports each undeclared key once for each graph, at the use that is most to blame."""
    suspects = [(graph, group) for graph in model.graphs for group in _unknown_uses(graph)]
    keys = {group[0].key for _, group in suspects}
    # Code that serves several graphs may offer a key to those that want it.
    wanted = {
        (use.location, use.key)
        for graph in (model.graphs if keys else ())
        for use in _uses(graph, keys.__contains__)
        if not _is_closed(graph) or graph.field(use.key)
    }
    for graph, group in suspects:
        if any(_raises(graph, use) or (use.location, use.key) not in wanted for use in group):
            yield _finding(graph, group)


def _unknown_uses(graph: Graph) -> list[list[KeyUse]]:
    """Those of each key that the graph is sure not to have."""
    uses = sorted(set(_uses(graph, lambda key: not graph.field(key)))) if _is_closed(graph) else []
    return list(grouped((use.key, use) for use in uses).values())


def _is_closed(graph: Graph) -> bool:
    closed = graph.typed and graph.all_keys_known and not graph.fragment
    if graph.framework.updating.rejects_unknown_keys:
        return closed and graph.state.extra == "forbid"
    return closed and (graph.all_nodes_known or graph.prebuilt)


def _uses(graph: Graph, is_sought: Callable[[str], bool]) -> Iterator[KeyUse]:
    # Passing a field by its alias is a sign of another rule's fault.
    aliases = {each.alias for each in graph.fields if graph.framework.updating.rebuilds_by_alias}
    for invocation in graph.invocations:
        passed = [Related(invocation.location, "the input is passed here")]
        for key, location in invocation.keys:
            if is_sought(key) and key not in aliases:
                yield KeyUse(UseKind.INPUT, location, key, via=tuple(elsewhere(location, passed)))
    for node in graph.nodes:
        for write in node.writes:
            if is_sought(write.key):
                via = way_out(node, write.key_location)
                yield KeyUse(UseKind.WRITE, write.key_location, write.key, node.name, tuple(via))
        if not is_sent_to(graph, node.name):
            yield from _reads(graph, node, is_sought)
    for router in graph.routers:
        yield from _reads(graph, router, is_sought)


def _reads(graph: Graph, step: Step, is_sought: Callable[[str], bool]) -> Iterator[KeyUse]:
    reads = [read for read in step.behaviour.reads if is_sought(read.key)]
    if not reads:
        return
    own = {mutation.key for mutation in step.behaviour.mutations if not mutation.in_place}
    own |= (step.view or graph.state).attributes
    for read in () if own & _ADDING_ATTRIBUTES else reads:
        if read.key not in own and not read.key.startswith("__"):
            kind = UseKind.GUARDED_READ if read.guarded else UseKind.READ
            yield KeyUse(kind, read.location, read.key, step.name)


def _raises(graph: Graph, use: KeyUse) -> bool:
    rejected = use.kind < UseKind.READ and graph.framework.updating.rejects_unknown_keys
    return rejected or use.kind is UseKind.READ


def _finding(graph: Graph, group: list[KeyUse]) -> Finding:
    first, *rest = group
    lost = "an error will be raised" if _raises(graph, first) else "it will be dropped"
    consequence = {
        UseKind.WRITE: f"written here, so {lost}",
        UseKind.INPUT: f"passed here, so {lost}",
        UseKind.READ: "read here, so the run will fail",
        UseKind.GUARDED_READ: "read here, so it will never be found",
    }[first.kind]
    advice = f"declare `{first.key}` in {graph.state.name}"
    if nearest := get_close_matches(first.key, [each.name for each in graph.fields], 1, 0.75):
        advice = f"did you mean `{nearest[0]}`? If not, {advice}"
    related = [Related(use.location, _describe(use)) for use in rest if use.location != first.location]
    related += note_at(graph.state.location, f"{graph.state.name} is defined here")
    severity = Severity.WARNING if first.kind is UseKind.GUARDED_READ else Severity.ERROR
    message = f"{graph.state.name} has no key `{first.key}`, which is {consequence}"
    return Finding(RULE.name, severity, first.location, message, advice, (*first.via, *related))


def _describe(use: KeyUse) -> str:
    if use.kind is UseKind.INPUT:
        return f"the input has `{use.key}`"
    return f"{use.step} {'writes' if use.kind is UseKind.WRITE else 'reads'} `{use.key}`"


RULE = Rule("unknown-key", check)
