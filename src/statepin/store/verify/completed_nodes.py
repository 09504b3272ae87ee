"""Verifies a run that records only its completed nodes, and is resumed by skipping those."""

from ast import literal_eval
from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest

from statepin.evolution.diff.renames import guess_renames
from statepin.model.graph import END, START, Graph
from statepin.store.verify.verdict import NODE_CHANGED, Cause, Impact
from statepin.store.verify.waiting_nodes import is_lost

Paths = Sequence[tuple[str, ...]]


def has_ended(graph: Graph, completed: Paths, state: Mapping[str, object]) -> bool:
    """Tells whether only the end can follow the last completed node, with no router to decide."""
    if not completed:
        return False
    last, *inside = completed[-1]
    last = _renames(graph, completed, state).get(last) or last
    if _after(graph, last) != {END}:
        return False
    inner = [each.graph for node in graph.nodes_named(last) for each in node.subgraphs]
    return not inside or any(has_ended(subgraph, [tuple(inside)], {}) for subgraph in inner)


def completed_causes(graph: Graph, completed: Paths, state: Mapping[str, object]) -> Iterator[Cause]:
    """Yields a cause for each completed node that may run again under a new name."""
    for old, new in _renames(graph, completed, state).items():
        if new is None:
            message = f"it completed `{old}`, which is gone; if that was renamed, it will run again"
            yield Cause(NODE_CHANGED, Impact.UNDECIDED, message, graph.location)
        else:
            message = f"it completed `{old}`, which looks renamed to `{new}`, and so will run again"
            place = graph.nodes_named(new)[0].location
            yield Cause(NODE_CHANGED, Impact.LOSES, message, place)
    for node in graph.nodes:
        inside = [path[1:] for path in completed if path[0] == node.name and path[1:]]
        if inside and len(node.subgraphs) == 1 and (node.name,) not in completed:
            yield from completed_causes(node.subgraphs[0].graph, inside, {})


def _renames(graph: Graph, completed: Paths, state: Mapping[str, object]) -> dict[str, str | None]:
    """For each lost node in whose place another will now run, that node if it seems to be the same one."""
    order = list(dict.fromkeys(path[0] for path in completed))
    unrun = {node.name for node in graph.nodes} - set(order)
    renames: dict[str, str | None] = {}
    previous = START
    for name, following in zip_longest(order, order[1:]):
        if not is_lost(graph, name):
            previous = name
        elif candidates := sorted(unrun.intersection(_after(graph, previous))):
            alike = {each for each in candidates if following in _after(graph, each) - {None}}
            alike |= {each for each in candidates if _has_run(graph, each, state)}
            renames[name] = _guess(name, candidates, alike)
            previous = renames[name] or previous
    return renames


def _guess(name: str, candidates: list[str], alike: set[str]) -> str | None:
    contained = {each for each in candidates if name in each or each in name}
    return guess_renames([name], candidates, lambda _, new: new in alike | contained).get(name)


def _after(graph: Graph, name: str) -> set[str | None]:
    return {edge.target for edge in graph.edges_from(name)}


def _has_run(graph: Graph, name: str, state: Mapping[str, object]) -> bool:
    """Whether every field that a node writes already holds something other than its default."""
    keys = {key for node in graph.nodes_named(name) for key in graph.written_by(node)}
    return bool(keys) and all(key in state and not _is_default(graph, key, state[key]) for key in keys)


def _is_default(graph: Graph, key: str, value: object) -> bool:
    field = graph.field(key)
    if field is None or field.default is None:
        return False
    try:
        return bool(literal_eval(field.default.text) == value)
    except (ValueError, SyntaxError, TypeError):
        return field.default.empty is not True or not value
