"""Guesses which graph saved a thread, from the thread's node and field names."""

from collections.abc import Callable, Sequence, Set

from statepin.errors import StatepinError
from statepin.model.graph import Graph
from statepin.model.project import Model
from statepin.report.outcome import Display
from statepin.store.records import Thread
from statepin.wording import abridged

_CLEAR_LEAD = 0.25
_LISTED_GRAPHS = 8


def candidates(model: Model, framework: str, covers: Callable[[str], bool]) -> list[Graph]:
    """Lists the graphs of one framework in the paths that were asked about."""
    return [
        graph
        for graph in model.graphs
        if graph.framework.name == framework and not graph.fragment and covers(graph.location.path)
    ]


def most_likely(graphs: Sequence[Graph]) -> list[Graph]:
    """Keeps the graphs that may have threads of their own, or all if each is a subgraph."""
    own = [graph for graph in graphs if graph.outermost]
    return own or list(graphs)


def pick(graphs: Sequence[Graph], wanted: str, display: Display) -> Graph:
    """Returns the one graph that `--graph` names, or raises an error that lists the choices."""

    def names(graph: Graph) -> set[str]:
        paths = {graph.location.path, display(graph.location.path)}
        parts = {graph.name, graph.state.name, str(graph.location.line), _line(graph)}
        places = {f"{path}:{part}" for path in paths for part in parts}
        return {graph.name, graph.state.name, graph_labels([graph], display), *paths, *places}

    found = [graph for graph in graphs if wanted.removeprefix("./") in names(graph)]
    found = most_likely([graph for graph in found if graph.name == wanted] or found)
    if len(found) != 1:
        problem = "fits several graphs" if found else "fits no graph"
        raise StatepinError(
            f'--graph "{wanted}" {problem}: give one of {graph_labels(found or graphs, display)}'
        )
    return found[0]


def graph_labels(graphs: Sequence[Graph], display: Display) -> str:
    """Names the first few graphs in a form that `--graph` accepts."""
    names = [
        f"{display(graph.location.path)}:{_line(graph)} ({graph.name or graph.state.name})"
        for graph in graphs
    ]
    return abridged(names, _LISTED_GRAPHS)


def _line(graph: Graph) -> str:
    at = graph.location
    return f"cell {at.cell}:{at.line}" if at.cell else str(at.line)


def likeness(graph: Graph, thread: Thread) -> float:
    """Scores from 0 to 1 how many of a thread's nodes and fields a graph has."""
    frame, nodes = thread.frames[0], _nodes_of(thread)
    fields = frame.written | frame.values.keys()
    node_share = _share(
        nodes, {node.name for node in graph.nodes}, graph.all_nodes_known and not graph.prebuilt
    )
    field_share = _share(fields, {field.name for field in graph.fields}, graph.all_keys_known and graph.typed)
    # Graphs often share a state, and seldom their nodes.
    return (2 * node_share + field_share) / 3


def is_unrelated(graph: Graph, thread: Thread) -> bool:
    """Tells whether a graph is sure to have none of a thread's nodes, and none of its fields."""
    frame, nodes = thread.frames[0], _nodes_of(thread)
    fields = {name for name in frame.written | frame.values.keys() if not name.startswith("__")}
    may_have_node = (bool(nodes) and not graph.all_nodes_known) or any(map(graph.nodes_named, nodes))
    may_have_field = (bool(fields) and graph.typed and not graph.all_keys_known) or any(
        map(graph.field, fields)
    )
    return bool(nodes or fields) and not (may_have_node or may_have_field)


def _nodes_of(thread: Thread) -> set[str]:
    frame = thread.frames[0]
    nodes = {task.node for task in frame.tasks} | {signal.node for signal in frame.signals} | frame.ran
    return {name for name in nodes | {path[0] for path in thread.completed} if not name.startswith("__")}


def _share(stored: Set[str], declared: Set[str], complete: bool) -> float:
    """A name that may be among those which couldn't be told counts half."""
    if not stored:
        return 1.0
    return (len(stored & declared) + (0 if complete else len(stored - declared) / 2)) / len(stored)


def contenders(graphs: Sequence[Graph], thread: Thread) -> list[Graph]:
    """Lists the graph that a thread is most like, and then any that come near it."""
    scored = sorted(((likeness(graph, thread), graph) for graph in graphs), key=lambda each: -each[0])
    near = [graph for score, graph in scored if score > scored[0][0] - _CLEAR_LEAD]
    # A graph with no sign of a checkpointer may be given one elsewhere, but is the less likely.
    return [graph for graph in near if graph.saved] or near
