"""Finds updates that hand an accumulating field its own contents back."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import islice

from statepin.model.behaviour import StateReturn, Write
from statepin.model.finding import Cause, Finding, Fix, Related, Severity
from statepin.model.graph import Graph, Node, Subgraph
from statepin.model.location import Location
from statepin.model.project import Model
from statepin.model.schema import Field, ReducerKind
from statepin.model.topology import before, is_given, is_sent_to, onward
from statepin.rules.notes import declaration, elsewhere, first_few, function_of, way_out
from statepin.rules.rule import Rule
from statepin.wording import listed

_MOST_READS = 2


def check(model: Model) -> Iterator[Finding]:
    """Reports each update, returned state or subgraph that makes a reducer add old items again."""
    for graph in model.graphs:
        additive = [field for field in graph.fields if field.has_reducer(ReducerKind.ADDITIVE)]
        for node in graph.nodes if additive else ():
            later_readers = cache(partial(_later_readers, graph, node))
            for found, fields in _doublings(graph, node, additive):
                victims = [note for field in fields for note in later_readers(field.name)]
                severity = Severity.ERROR if victims else Severity.WARNING
                yield replace(found, severity=severity, related=(*found.related, *victims))


def _doublings(graph: Graph, node: Node, additive: list[Field]) -> Iterator[tuple[Finding, list[Field]]]:
    given = [field for field in additive if is_given(graph, node.name, field.name)]
    for field, write in _echoes(node, given):
        yield _echo(node, field, write, *_trail(node, write)), [field]
    if not (node.behaviour.state_returns or node.subgraphs):
        return
    filled = [field for field in given if _may_be_filled(graph, node, field)]
    seen = [field for field in filled if (node.view or graph.state).field(field.name)]
    for returned in node.behaviour.state_returns:
        if kept := [field for field in seen if field.name not in returned.replaced]:
            yield _whole_state(node, returned, kept), kept
    for subgraph in node.subgraphs:
        if shared := [field for field in filled if _round_trips(subgraph, field.name)]:
            yield _shared(graph, node, subgraph, shared), shared
        for field, write in _echoes_to_parent(subgraph, filled):
            yield _echo(node, field, write), [field]


def _echoes(node: Node, fields: list[Field], to_parent: bool = False) -> list[tuple[Field, Write]]:
    writes = [write for write in node.behaviour.writes if write.value.echoes and not write.overwrites]
    writes = [write for write in writes if write.to_parent == to_parent]
    return [(field, write) for field in fields for write in writes if write.key == field.name]


def _echoes_to_parent(subgraph: Subgraph, fields: list[Field]) -> list[tuple[Field, Write]]:
    given = [field for field in fields if (field.name, field.name) in subgraph.inputs]
    return [echo for node in subgraph.graph.nodes for echo in _echoes(node, given, to_parent=True)]


def _may_be_filled(graph: Graph, node: Node, field: Field) -> bool:
    """Whether the field may hold anything by the time that the node returns."""
    if graph.prebuilt or not (graph.all_nodes_known and graph.outermost) or is_sent_to(graph, node.name):
        return True
    starts_filled = field.default and field.default.empty is not True
    if graph.saved or starts_filled or _changes(node, field.name):
        return True
    earlier = (each for name in before(graph, node.name) for each in graph.nodes_named(name))
    if any(field.name in graph.written_by(each) or each.behaviour.writes_unknown for each in earlier):
        return True
    if graph.input and not graph.input.field(field.name):
        return False
    inputs = [call.filled for call in graph.invocations]
    return not inputs or any(keys is None or field.name in keys for keys in inputs)


def _round_trips(subgraph: Subgraph, key: str) -> bool:
    """Whether what the subgraph is given for a key is still there when it hands the key back."""
    inner = subgraph.graph
    for outer_key, inner_key in set(subgraph.inputs) & set(subgraph.outputs):
        field = inner.field(inner_key)
        if outer_key != key or field is None or not field.understood:
            continue
        writes = [write for _, write in inner.writes_to(inner_key)]
        if field.has_reducer(ReducerKind.ADDITIVE) or field.has_reducer(ReducerKind.MESSAGES):
            return not any(write.overwrites or write.value.removal for write in writes)
        followed = inner.all_nodes_known and not inner.writes_unknown
        return followed and not inner.prebuilt and all(write.value.echoes for write in writes)
    return False


def _trail(node: Node, write: Write) -> list[Related]:
    """How the old contents get into the update, and the update out of the node."""
    reads = islice((each for each in node.behaviour.reads if each.key == write.key), _MOST_READS)
    notes = [Related(each.location, f"`{write.key}` is read here") for each in reads]
    return elsewhere(write.location, [*_changes(node, write.key), *notes, *way_out(node, write.location)])


def _changes(node: Node, key: str) -> list[Related]:
    changes = [each for each in node.behaviour.mutations if each.key == key]
    return [Related(each.location, f"`{key}` is changed here") for each in changes]


def _echo(node: Node, field: Field, write: Write, *notes: Related) -> Finding:
    cause = f"this update holds the old contents of `{field.name}`"
    advice = f"return only what is new, or leave `{field.name}` out if nothing is"
    found = _finding(write.location, cause, [field], advice, notes)
    repair = write.value.without_echo
    fix = Fix("Return only what is new", (repair,), safe=False) if repair else None
    return replace(found, fix=fix, cause=Cause((function_of(node), field.name)))


def _whole_state(node: Node, returned: StateReturn, fields: list[Field]) -> Finding:
    cause = f"returning the whole state hands back {_names(fields)}"
    advice = "return only the keys that the node changes"
    notes = [note for field in fields for note in _changes(node, field.name)]
    notes = elsewhere(returned.location, notes + way_out(node, returned.location))
    found = _finding(returned.location, cause, fields, advice, notes)
    return replace(found, cause=Cause((function_of(node), *(field.name for field in fields))))


def _shared(graph: Graph, node: Node, subgraph: Subgraph, fields: list[Field]) -> Finding:
    returned = [write for write in node.behaviour.writes if any(write.key == field.name for field in fields)]
    name = f"that {node.name} invokes" if subgraph.call else node.name
    cause = f"the subgraph {name} is given {_names(fields)} and hands it all back"
    advice = f"leave {_names(fields)} out of the subgraph's input, or use a reducer that merges by id"
    notes = [Related(subgraph.graph.location, "the subgraph is declared here")]
    notes += [Related(write.location, f"`{write.key}` is handed back here") for write in returned]
    found = _finding(subgraph.call or node.location, cause, fields, advice, notes)
    several = found.message.replace(f"the subgraph {name}", "each of the subgraphs {}", 1)
    return replace(found, cause=Cause((graph.location, subgraph.call, _names(fields)), node.name, several))


def _names(fields: list[Field]) -> str:
    return listed([f"`{field.name}`" for field in fields])


def _later_readers(graph: Graph, node: Node, key: str) -> list[Related]:
    """The first few reads that may get a doubled value, and look at more than its last item."""
    later = onward(graph, [edge.target for edge in graph.edges_from(node.name) if edge.target])
    is_open = graph.saved or graph.prebuilt or bool(graph.edges_into(None)) or not graph.all_nodes_known
    spared = set() if is_open else {each.name for each in graph.nodes} - later
    if _is_only_echoed(node, key):
        spared.add(node.name)
    return first_few(
        Related(read.location, f"{who} gets the doubled `{key}`")
        for who, read in graph.reads_of(key)
        if not (who in spared or read.takes_last)
    )


def _is_only_echoed(node: Node, key: str) -> bool:
    """Whether a node reads a key no more often than it hands it back."""
    reads = {read.location for read in node.behaviour.reads if read.key == key}
    return len(reads) <= sum(write.key == key and write.value.echoes for write in node.writes)


def _finding(
    location: Location, cause: str, fields: list[Field], advice: str, notes: Iterable[Related]
) -> Finding:
    message = f"{cause}, so {fields[0].reducer_name} will add what is already there a second time"
    related = (*(note for field in fields for note in declaration(field)), *notes)
    return Finding(RULE.name, Severity.WARNING, location, message, advice, related)


RULE = Rule("duplicated-accumulator", check)
