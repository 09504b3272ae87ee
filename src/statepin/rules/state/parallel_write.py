"""Tasks of one step write a key that has no reducer."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations, product

from statepin.model.behaviour import Write
from statepin.model.finding import Finding, Related, Severity
from statepin.model.graph import Edge, Graph, Node, Subgraph
from statepin.model.location import Branches, exclusive
from statepin.model.project import Model
from statepin.model.schema import Field, SchemaKind, Storage
from statepin.rules.rule import Rule
from statepin.rules.state.notes import elsewhere, way_out, writers
from statepin.rules.state.topology import Topology, passes
from statepin.rules.state.updates import listed

_MOST_NAMED = 5


@dataclass(frozen=True, eq=False)
class Writer:
    name: str
    notes: tuple[Related, ...]
    when: Branches = frozenset()
    conditions: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Clash:
    one: Writer
    other: Writer
    sure: bool
    starts: tuple[Related, ...] = ()
    """What puts the two writers in one step."""


def check(model: Model) -> Iterator[Finding]:
    for graph in model.graphs:
        fields = [field for field in graph.fields if _takes_one_value(field)]
        clashes: dict[str, list[Clash]] = defaultdict(list)
        for field, clash in (*_in_one_step(graph, fields), *_in_one_node(graph, fields)):
            # Writers that test the same key may be taking turns.
            if not clash.one.conditions & clash.other.conditions:
                clashes[field.name].append(clash)
        yield from _findings(graph, {field: clashes[field.name] for field in fields if field.name in clashes})


def _takes_one_value(field: Field) -> bool:
    plain = field.understood and field.reducer is None and field.inactive_reducer is None
    return plain and field.storage is Storage.SAVED


def _in_one_step(graph: Graph, fields: list[Field]) -> Iterator[tuple[Field, Clash]]:
    topology = Topology(graph)

    @cache
    def started_by(edge: Edge) -> dict[str, list[tuple[Node, Writer]]]:
        nodes = [node for node in graph.nodes if node.name == edge.target]
        found = {
            field.name: [
                (node, each) for node in nodes for each in _writers(graph, topology, node, edge, field)
            ]
            for field in fields
        }
        return {key: each for key, each in found.items() if each}

    by_name = {field.name: field for field in fields}
    for pair in topology.pairs():
        others = started_by(pair.other)
        for key, ones in started_by(pair.one).items():
            for (node, one), (other_node, other) in product(ones, others.get(key, ())):
                if not exclusive(node.when, other_node.when):
                    sure = not (any(pair.chosen) or one.when or other.when)
                    places = (*_start_of(node, pair.one), *_start_of(other_node, pair.other))
                    yield by_name[key], Clash(one, other, sure, places)


def _start_of(node: Node, edge: Edge) -> list[Related]:
    added = Related(node.location, f"{node.name} is added here")
    return [*elsewhere(edge.location, [added]), Related(edge.location, f"{node.name} is started here")]


def _in_one_node(graph: Graph, fields: list[Field]) -> Iterator[tuple[Field, Clash]]:
    """The branches of a node that runs several at once."""
    branching = [
        node for node in graph.nodes if node.subgraphs or any(write.branch for write in node.behaviour.writes)
    ]
    for node, field in product(branching, fields):
        branches = [
            _writer(write.branch, write) for write in node.writes if write.branch and write.key == field.name
        ]
        for subgraph in node.subgraphs:
            if subgraph.branch and field.name in dict(subgraph.outputs):
                branches.append(_subgraph_writer(subgraph.branch, node, subgraph, field))
        for one, other in combinations(branches, 2):
            if one.name != other.name:
                yield field, Clash(one, other, sure=not (one.when or other.when))


def _writer(name: str, write: Write, *notes: Related) -> Writer:
    written = Related(write.location, f"{name} writes `{write.key}`")
    return Writer(name, (written, *notes), write.when, write.conditions)


def _writers(graph: Graph, topology: Topology, node: Node, edge: Edge, field: Field) -> list[Writer]:
    key = field.name
    found = [
        _writer(node.name, write, *way_out(node, write.location)) for write in node.writes if write.key == key
    ]
    if any(exclusive(one.when, other.when) for one, other in combinations(found, 2)):
        # It writes the key whichever way its test goes.
        found = [replace(writer, conditions=frozenset()) for writer in found]
    if not (node.subgraphs or node.behaviour.state_returns):
        return found
    given = passes(edge, key) and _holds_value(graph, topology, node, field)
    if given and (node.view or graph.state).field(key):
        note = f"{node.name} returns the whole state"
        returns = [each for each in node.behaviour.state_returns if key not in each.replaced]
        found += [Writer(node.name, (Related(each.location, note),)) for each in returns]
    for subgraph in node.subgraphs:
        inner_key = dict(subgraph.outputs).get(key)
        if inner_key and ((given and key in dict(subgraph.inputs)) or _fills(subgraph.graph, inner_key)):
            found.append(_subgraph_writer(node.name, node, subgraph, field))
    return found


def _subgraph_writer(name: str, node: Node, subgraph: Subgraph, field: Field) -> Writer:
    notes = (
        Related(subgraph.call or node.location, f"the subgraph of {name} hands back `{field.name}`"),
        Related(subgraph.graph.location, f"the subgraph of {name} is declared here"),
        *writers(subgraph.graph, dict(subgraph.outputs)[field.name]),
    )
    return Writer(name, notes)


def _fills(graph: Graph, key: str) -> bool:
    """Whether a node gives the key a value, and doesn't only hand back what it got."""
    field = graph.field(key)
    return bool(field and field.reducer) or any(_node_fills(node, key) for node in graph.nodes)


def _node_fills(node: Node, key: str) -> bool:
    inner = [(each.graph, dict(each.outputs).get(key)) for each in node.subgraphs]
    written = any(write.key == key for write in node.writes)
    return written or any(_fills(graph, inner_key) for graph, inner_key in inner if inner_key)


def _holds_value(graph: Graph, topology: Topology, node: Node, field: Field) -> bool:
    """Whether the key has a value by the time that the node runs."""
    if graph.state.kind is not SchemaKind.TYPED_DICT and field.default and field.default.text != "None":
        return True
    fillers = {each.name for each in graph.nodes if _node_fills(each, field.name)}
    if fillers & topology.before(node.name):
        return True
    if any(field.name in dict(invocation.keys) for invocation in graph.invocations):
        return True
    return field.required and not fillers and not any(invocation.keys for invocation in graph.invocations)


def _findings(graph: Graph, clashes: dict[Field, list[Clash]]) -> Iterator[Finding]:
    """Keys that the same nodes clash on have one cause, as when two subgraphs hand back the whole state."""
    causes: dict[frozenset[str], list[Field]] = defaultdict(list)
    for field, found in clashes.items():
        causes[frozenset(writer.name for writer in _all_writers(found))].append(field)
    for fields in causes.values():
        yield _finding(graph, fields, [clash for field in fields for clash in clashes[field]])


def _all_writers(clashes: list[Clash]) -> list[Writer]:
    return list(dict.fromkeys(writer for clash in clashes for writer in (clash.one, clash.other)))


def _notes(clashes: list[Clash]) -> list[Related]:
    notes = [note for writer in _all_writers(clashes) for note in writer.notes]
    notes += [note for clash in clashes for note in clash.starts]
    first = {note.location: note for note in reversed(notes)}
    return [first[location] for location in dict.fromkeys(note.location for note in notes)]


def _finding(graph: Graph, fields: list[Field], clashes: list[Clash]) -> Finding:
    names = sorted({writer.name for writer in _all_writers(clashes)})
    if len(names) > _MOST_NAMED:
        names[_MOST_NAMED - 1 :] = [f"{len(names) - _MOST_NAMED + 1} others"]
    who = listed(names) if len(names) > 1 else f"several tasks of {names[0]}"
    keys = listed([f"`{field.name}`" for field in fields])
    sure = any(clash.sure for clash in clashes)
    updating = graph.framework.updating
    fate = "the run will fail" if updating.rejects_parallel_writes else "only the last value will be kept"
    notes = _notes(clashes)
    others = [
        Related(field.location, f"`{field.name}` has no reducer") for field in fields[1:] if field.location
    ]
    return Finding(
        RULE.name,
        Severity.ERROR if sure else Severity.WARNING,
        fields[0].location or notes[0].location,
        f"{who} {'write' if sure else 'can write'} {keys} in one step, and with no reducer {fate}",
        f"let each writer return only keys of its own, or add a reducer such as `{updating.append_reducer}`",
        (*others, *notes),
    )


RULE = Rule("parallel-write", check)
