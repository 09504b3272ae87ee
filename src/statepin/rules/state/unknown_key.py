"""Finds keys that are written, passed or read, but that no schema of the graph has."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import get_close_matches
from enum import IntEnum

from statepin.model.finding import Finding, Related, Severity
from statepin.model.graph import Graph, Node, NodeKind, Step
from statepin.model.location import Location
from statepin.model.project import Model
from statepin.model.schema import Schema, SchemaKind
from statepin.model.topology import sends_into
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
    lacking: Schema | None = field(default=None, compare=False)
    """The schema that is sure not to have the key, if there is one."""
    via: tuple[Related, ...] = field(default=(), compare=False)
    """The call or the `return` that takes it in, if that is on another line."""


def check(model: Model) -> Iterator[Finding]:
    """Reports each undeclared key once for each graph, at the use that is most to blame."""
    uses = [(graph, list(_uses(graph))) for graph in model.graphs]
    # Code that serves several graphs may offer a key to those that want it.
    wanted = {(use.location, use.key) for _, found in uses for use in found if use.lacking is None}
    for graph, found in uses:
        unknown = sorted({use for use in found if use.lacking})
        for group in grouped((use.key, use) for use in unknown).values():
            if any(_raises(graph, use) or (use.location, use.key) not in wanted for use in group):
                yield _finding(graph, group)


def _is_closed(graph: Graph) -> bool:
    closed = graph.typed and graph.all_keys_known and not graph.fragment
    return closed and (graph.state.extra == "forbid" or not graph.framework.updating.rejects_unknown_keys)


def _lacking(graph: Graph, key: str, limit: Schema | None = None) -> Schema | None:
    """The schema that is sure to lack a key: one that limits what gets through, or else the graph's own."""
    if limit is None:
        return graph.state if _is_closed(graph) and not graph.field(key) else None
    is_sure = limit.complete and limit.kind is not SchemaKind.UNTYPED and not graph.fragment
    return limit if is_sure and not limit.field(key) else None


def _uses(graph: Graph) -> Iterator[KeyUse]:
    # Passing a field by its alias is a sign of another rule's fault.
    aliases = {each.alias for each in graph.fields if graph.framework.updating.rebuilds_by_alias}
    for invocation in graph.invocations:
        passed = [Related(invocation.location, "the input is passed here")]
        limit = None if invocation.is_update else graph.input
        for key, location in invocation.keys:
            if key not in aliases:
                via = tuple(elsewhere(location, passed))
                yield KeyUse(UseKind.INPUT, location, key, "", _lacking(graph, key, limit), via)
    for node in graph.nodes:
        routed = _read_from_update(graph, node)
        for write in node.writes:
            lacking = None if write.key in routed else _lacking(graph, write.key)
            via = tuple(way_out(node, write.key_location)) if lacking else ()
            yield KeyUse(UseKind.WRITE, write.key_location, write.key, node.name, lacking, via)
    for step in graph.steps:
        yield from _reads(graph, step)
    # That a subclass's own fields are dropped is another rule's finding.
    dropped = {each.name for call in graph.invocations for given in call.instances for each in given.fields}
    for read, of_output in graph.result_reads:
        if not read.key.startswith("__") and (read.key not in dropped or graph.field(read.key)):
            lacking = _lacking(graph, read.key, graph.output if of_output else None)
            yield KeyUse(
                UseKind.GUARDED_READ if read.guarded else UseKind.READ, read.location, read.key, "", lacking
            )


def _read_from_update(graph: Graph, node: Node) -> set[str]:
    routers = [each for each in graph.routers if each.source == node.name and each.sees_update]
    return {read.key for router in routers for read in router.behaviour.reads}


def _reads(graph: Graph, step: Step) -> Iterator[KeyUse]:
    view = step.view or graph.state
    given = _given_besides(graph, step) if step.behaviour.reads else None
    if given is None or not view.attributes.isdisjoint(_ADDING_ATTRIBUTES):
        return
    given |= {
        mutation.key for mutation in step.behaviour.mutations if not mutation.in_place
    } | view.attributes
    # An agent's nodes are each given all of its schemas.
    is_limited = graph.framework.resume.stores_fields_apart and step.view_known and not graph.prebuilt
    for read in step.behaviour.reads:
        if read.key not in given and not read.key.startswith("__"):
            kind = UseKind.GUARDED_READ if read.guarded else UseKind.READ
            yield KeyUse(
                kind,
                read.location,
                read.key,
                step.name,
                _lacking(graph, read.key, view if is_limited else None),
            )


def _given_besides(graph: Graph, step: Step) -> set[str] | None:
    """The keys that a step may be given that are not in its schema. None if they can't be told."""
    if isinstance(step, Node):
        sent = [edge.keys for edge in sends_into(graph, step.name)]
        return None if None in sent else {key for keys in sent for key in keys or ()}
    sources = graph.nodes_named(step.source) if step.sees_update else ()
    sent_on = [_given_besides(graph, node) for node in sources if node.behaviour.state_returns]
    if None in sent_on or any(
        node.behaviour.writes_unknown and node.kind is not NodeKind.TOOLS for node in sources
    ):
        return None
    return {write.key for node in sources for write in node.writes}.union(*filter(None, sent_on))


def _raises(graph: Graph, use: KeyUse) -> bool:
    rejected = use.kind < UseKind.READ and graph.framework.updating.rejects_unknown_keys
    return rejected or (use.kind is UseKind.READ and bool(use.step))


def _finding(graph: Graph, group: list[KeyUse]) -> Finding:
    first, *rest = group
    lost = "an error will be raised" if _raises(graph, first) else "it will be dropped"
    consequence = {
        UseKind.WRITE: f"written here, so {lost}",
        UseKind.INPUT: f"passed here, so {lost}",
        UseKind.READ: "read here, so the run will fail",
        UseKind.GUARDED_READ: "read here, so it will never be found",
    }[first.kind]
    schema = first.lacking or graph.state
    advice = f"declare `{first.key}` in {schema.name}"
    names = [] if graph.field(first.key) else [each.name for each in graph.fields]
    if nearest := get_close_matches(first.key, names, 1, 0.75):
        advice = f"did you mean `{nearest[0]}`? If not, {advice}"
    related = [Related(use.location, _describe(use)) for use in rest if use.location != first.location]
    related += note_at(schema.location, f"{schema.name} is defined here")
    severity = Severity.WARNING if first.kind is UseKind.GUARDED_READ else Severity.ERROR
    message = f"{schema.name} has no key `{first.key}`, which is {consequence}"
    return Finding(RULE.name, severity, first.location, message, advice, (*first.via, *related))


def _describe(use: KeyUse) -> str:
    if use.kind is UseKind.INPUT:
        return f"the input has `{use.key}`"
    return f"{use.step or 'the caller'} {'writes' if use.kind is UseKind.WRITE else 'reads'} `{use.key}`"


RULE = Rule("unknown-key", check)
