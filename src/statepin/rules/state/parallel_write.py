"""Finds keys with no reducer that several tasks write in one step."""

from collections.abc import Iterator
from functools import cache
from itertools import combinations, islice
from typing import NamedTuple

from statepin.model.behaviour import Write
from statepin.model.finding import Finding, Related, Severity
from statepin.model.graph import Edge, Graph, Node, NodeKind, Subgraph, Tool
from statepin.model.location import Branches, exclusive
from statepin.model.parallel import supersteps
from statepin.model.project import Model
from statepin.model.schema import Field, SchemaKind, Storage
from statepin.model.topology import before, passes
from statepin.model.traversal import grouped
from statepin.rules.notes import elsewhere, note_at, way_out, writers
from statepin.rules.rule import Rule
from statepin.wording import listed

_MOST_NAMED = 5


class Writer(NamedTuple):
    """One way in which a task, or a branch inside a node, gives a key a value."""

    name: str
    notes: tuple[Related, ...]
    sure: bool = True
    """False if the write is behind a test."""
    conditions: frozenset[str] = frozenset()
    branch: int | str = 0
    """Equal for writers that are alternatives, and so never clash."""
    chosen: bool = False
    added_when: Branches = frozenset()
    starts: tuple[Related, ...] = ()
    """What puts it in the step."""
    overwrites: bool = False
    """Whether it bypasses the reducer, which only one writer in a step may do."""


class Clash(NamedTuple):
    """Two writers of one key that may run together."""

    one: Writer
    other: Writer


def check(model: Model) -> Iterator[Finding]:
    """Reports the keys with no reducer that may get two values in one step."""
    for graph in model.graphs:
        clashes = grouped(
            (key, clash)
            for together in (*_in_one_step(graph), *_in_one_node(graph), _in_one_turn(graph))
            for key, rivals in grouped(together).items()
            for clash in _clashes(
                [each for each in rivals if _needs_the_key_alone(graph, key, each.overwrites)]
            )
        )
        # Keys that the same nodes clash on have one cause, as when two subgraphs hand back the whole state.
        causes = grouped((_names(clashes[each.name]), each) for each in graph.fields if each.name in clashes)
        for fields in causes.values():
            yield _finding(graph, fields, [clash for field in fields for clash in clashes[field.name]])


def _needs_the_key_alone(graph: Graph, key: str, overwrites: bool) -> bool:
    return overwrites or _takes_one_value(graph.field(key))


def _takes_one_value(field: Field | None) -> bool:
    if field is None or field.storage is Storage.MANAGED:
        return False
    return field.understood and field.reducer is None and field.inactive_reducer is None


def _in_one_step(graph: Graph) -> Iterator[list[tuple[str, Writer]]]:
    @cache
    def started_by(edge: Edge) -> list[tuple[str, Writer]]:
        return [
            (key, writer._replace(added_when=node.when, starts=_start_of(node, edge)))
            for node in graph.nodes_named(edge.target or "")
            for key, writer in (*_updates(node), *_handed_back(graph, node, edge))
        ]

    for step in supersteps(graph):
        yield [
            (key, writer._replace(branch=number, chosen=task.chosen, sure=writer.sure and not task.chosen))
            for number, branch in enumerate(step)
            for task in branch
            for key, writer in started_by(task.edge)
        ]


def _start_of(node: Node, edge: Edge) -> tuple[Related, ...]:
    added = Related(node.location, f"{node.name} is added here")
    return *elsewhere(edge.location, [added]), Related(edge.location, f"{node.name} is started here")


def _in_one_node(graph: Graph) -> Iterator[list[tuple[str, Writer]]]:
    """Yields the writers of each node that runs several branches at once."""
    for node in graph.nodes:
        found = [(write.key, _writer(write.branch, write)) for write in node.writes if write.branch]
        for subgraph in node.subgraphs:
            for key in dict(subgraph.outputs):
                if subgraph.branch:
                    found.append((key, _subgraph_writer(subgraph.branch, node, subgraph, key)))
        yield [(key, writer._replace(branch=writer.name)) for key, writer in found]


def _in_one_turn(graph: Graph) -> list[tuple[str, Writer]]:
    """The writers among the tools, twice each, since a model may ask for several calls at once."""
    wrappers = [node for node in graph.nodes if node.kind is NodeKind.TOOL_WRAPPER]
    steps: list[Tool | Node] = [*graph.tools, *wrappers] if graph.parallel_tool_calls else []
    return [
        (
            write.key,
            _writer(step.name, write)._replace(
                sure=False, conditions=frozenset(), branch=f"{step.name} {call}"
            ),
        )
        for step in steps
        for write in step.behaviour.writes
        if not write.to_parent
        and graph.field(write.key)
        and _needs_the_key_alone(graph, write.key, write.overwrites)
        for call in range(2 if _may_repeat(step, write) else 1)
    ]


def _may_repeat(step: Tool | Node, write: Write) -> bool:
    return isinstance(step, Node) or step.takes_arguments or not write.value.is_constant


def _clashes(rivals: list[Writer]) -> list[Clash]:
    """Pairs each writer with the first that it clashes with, and with the first that it surely does."""
    pairs = set()
    for group in (list(enumerate(rivals)), [(at, each) for at, each in enumerate(rivals) if each.sure]):
        # Of the writers that clash with the same others, two from different branches can stand for all.
        kinds: dict[object, dict[int | str, int]] = {}
        for at, each in group:
            kinds.setdefault((each.chosen, each.conditions, each.added_when), {}).setdefault(each.branch, at)
        firsts = sorted(at for branches in kinds.values() for at in islice(branches.values(), 2))
        for at, each in group:
            partner = next((first for first in firsts if _may_clash(each, rivals[first])), None)
            if partner is not None:
                pairs.add((min(at, partner), max(at, partner)))
    ordered = sorted(pairs, key=lambda pair: (rivals[pair[0]].branch, rivals[pair[1]].branch, pair))
    return [Clash(rivals[one], rivals[other]) for one, other in ordered]


def _may_clash(one: Writer, other: Writer) -> bool:
    if one.branch == other.branch or (one.chosen and other.chosen):
        return False
    # Writers that test the same key may be taking turns.
    return not (one.conditions & other.conditions or exclusive(one.added_when, other.added_when))


def _writer(name: str, write: Write, *notes: Related) -> Writer:
    written = Related(write.location, f"{name} writes `{write.key}`")
    return Writer(name, (written, *notes), not write.when, write.conditions, overwrites=write.overwrites)


def _updates(node: Node) -> Iterator[tuple[str, Writer]]:
    for key, writes in grouped((write.key, write) for write in node.writes).items():
        either_way = any(exclusive(one.when, other.when) for one, other in combinations(writes, 2))
        for write in writes:
            writer = _writer(node.name, write, *way_out(node, write.location))
            yield key, writer._replace(conditions=frozenset()) if either_way else writer


def _handed_back(graph: Graph, node: Node, edge: Edge) -> Iterator[tuple[str, Writer]]:
    """Yields the keys that a node writes by returning the whole state, or through a subgraph."""

    def is_given(key: str) -> bool:
        field = graph.field(key)
        return field is not None and passes(edge, key) and _holds_value(graph, node, field)

    for returned in node.behaviour.state_returns:
        writer = Writer(node.name, (Related(returned.location, f"{node.name} returns the whole state"),))
        for key in (field.name for field in (node.view or graph.state).fields):
            if key not in returned.replaced and _takes_one_value(graph.field(key)) and is_given(key):
                yield key, writer
    for subgraph in node.subgraphs:
        inputs = dict(subgraph.inputs)
        for key, inner_key in dict(subgraph.outputs).items():
            if _fills(subgraph.graph, inner_key) or (key in inputs and is_given(key)):
                yield key, _subgraph_writer(node.name, node, subgraph, key)


def _subgraph_writer(name: str, node: Node, subgraph: Subgraph, key: str) -> Writer:
    notes = (
        Related(subgraph.call or node.location, f"the subgraph of {name} hands back `{key}`"),
        Related(subgraph.graph.location, f"the subgraph of {name} is declared here"),
        *writers(subgraph.graph, dict(subgraph.outputs)[key]),
    )
    return Writer(name, notes)


def _fills(graph: Graph, key: str) -> bool:
    """Tells whether a node gives the key a value, and doesn't only hand back what it got."""
    field = graph.field(key)
    return bool(field and field.reducer) or any(_node_fills(node, key) for node in graph.nodes)


def _node_fills(node: Node, key: str) -> bool:
    inner = [(each.graph, dict(each.outputs).get(key)) for each in node.subgraphs]
    written = any(write.key == key for write in node.writes)
    return written or any(_fills(graph, inner_key) for graph, inner_key in inner if inner_key)


def _holds_value(graph: Graph, node: Node, field: Field) -> bool:
    """Tells whether the key has a value by the time that the node runs."""
    if graph.state.kind is not SchemaKind.TYPED_DICT and field.default and not field.default.is_none:
        return True
    if any(field.name in dict(invocation.keys) for invocation in graph.invocations):
        return True
    earlier = (each for name in before(graph, node.name) for each in graph.nodes_named(name))
    if any(_node_fills(each, field.name) for each in earlier):
        return True
    if not field.required or any(invocation.keys for invocation in graph.invocations):
        return False
    nested = (_node_fills(each, field.name) for each in graph.nesting_nodes)
    return not (graph.writes_to(field.name) or any(nested))


def _names(clashes: list[Clash]) -> frozenset[str]:
    return frozenset(writer.name for clash in clashes for writer in clash)


def _notes(clashes: list[Clash]) -> list[Related]:
    notes = [note for clash in clashes for writer in clash for note in writer.notes]
    notes += [note for clash in clashes for writer in clash for note in writer.starts]
    return [alike[0] for alike in grouped((note.location, note) for note in notes).values()]


def _finding(graph: Graph, fields: list[Field], clashes: list[Clash]) -> Finding:
    names = sorted(_names(clashes))
    if len(names) > _MOST_NAMED:
        names[_MOST_NAMED - 1 :] = [f"{len(names) - _MOST_NAMED + 1} others"]
    runs = "tasks" if any(writer.starts for clash in clashes for writer in clash) else "calls"
    who = listed(names) if len(names) > 1 else f"several {runs} of {names[0]}"
    keys = listed([f"`{field.name}`" for field in fields])
    sure = any(one.sure and other.sure for one, other in clashes)
    updating = graph.framework.updating
    fate = "the run will fail" if updating.rejects_parallel_writes else "only the last value will be kept"
    notes = _notes(clashes)
    others = [note for each in fields[1:] for note in note_at(each.location, f"`{each.name}` has no reducer")]
    severity, verb = (Severity.ERROR, "write") if sure else (Severity.WARNING, "can write")
    message = f"{who} {verb} {keys} in one step, and with no reducer {fate}"
    reducer = updating.append_reducer
    advice = f"let each writer return only keys of its own, or add a reducer such as `{reducer}`"
    if fields[0].reducer:
        message = f"{who} {verb.replace('write', 'overwrite')} {keys} in one step, so {fate}"
        advice = f"let only one writer use {updating.overwrite_class or 'an overwrite'}"
    location = fields[0].location or notes[0].location
    return Finding(RULE.name, severity, location, message, advice, (*others, *notes))


RULE = Rule("parallel-write", check)
