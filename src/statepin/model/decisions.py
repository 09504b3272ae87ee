"""Lists the decisions in a graph: what each router, or each node's commands, may start next."""

from collections.abc import Iterator
from typing import NamedTuple

from statepin.model.graph import END, EdgeKind, Graph, Node, NodeKind, Router, Step
from statepin.model.location import Branches
from statepin.model.routing import Destination, Via
from statepin.model.traversal import grouped


class Option(NamedTuple):
    """The nodes that one outcome of a decision starts."""

    targets: frozenset[str]
    when: Branches = frozenset()
    sends: bool = False
    """Whether each target gets an input of its own."""


class Decision(NamedTuple):
    """A step's choice of what runs after a node."""

    source: str
    step: Step
    options: tuple[Option, ...]
    complete: bool
    """Whether it can start no other node."""
    exclusive: bool
    """Whether it is sure to take only one option at a time."""

    @property
    def targets(self) -> frozenset[str]:
        """All the nodes that it may start."""
        return frozenset().union(*(each.targets for each in self.options))


def decisions(graph: Graph) -> Iterator[Decision]:
    """Yields one for each router, and for each node that may route, or that can't be seen not to."""
    for router in graph.routers:
        is_known = all(each.known for each in router.behaviour.destinations) and _is_followed(router)
        options = _options(graph, router.source, router)
        yield Decision(
            router.source, router, options, is_known or bool(router.paths), is_known or router.picks_one
        )
    for node in graph.nodes:
        asked = destinations_of(node)
        is_known = all(each.known for each in asked) and not _hides_commands(graph, node)
        if asked or not is_known:
            options = _options(graph, node.name, node) if asked else ()
            seen = {target for each in options for target in each.targets}
            others = [each for each in asked if each.known and each.label not in seen]
            options += tuple(
                Option(frozenset([str(each.label)]), each.when, each.via is Via.SEND) for each in others
            )
            yield Decision(node.name, node, options, is_known, is_known and not node.tools)


def destinations_of(node: Node) -> list[Destination]:
    """Lists where a node asks to go in its own graph, with what its subgraphs ask of their parent."""
    own = [each for each in node.behaviour.destinations if each.via in (Via.GOTO, Via.SEND)]
    inner = [step for subgraph in node.subgraphs for step in subgraph.graph.nodes]
    return own + [each for step in inner for each in step.behaviour.destinations if each.via is Via.PARENT]


def _options(graph: Graph, source: str, step: Step) -> tuple[Option, ...]:
    place = step.call if isinstance(step, Router) else step.location
    sends = any(each.via is Via.SEND for each in step.behaviour.destinations)
    edges = [
        edge
        for edge in graph.edges_from(source)
        if edge.target
        and (edge.location == place if edge.kind is EdgeKind.CHOICE else edge.kind is EdgeKind.SEND and sends)
    ]
    batches = grouped((edge.batch or edge, edge) for edge in edges).values()
    return tuple(
        Option(
            frozenset(edge.target or END for edge in batch),
            frozenset.intersection(*(edge.when for edge in batch)),
            all(edge.kind is EdgeKind.SEND for edge in batch),
        )
        for batch in batches
    )


def _is_followed(step: Step) -> bool:
    return step.behaviour.followed and not step.behaviour.writes_unknown


def _hides_commands(graph: Graph, node: Node) -> bool:
    """Whether a result that wasn't followed may be a command, its own or a subgraph's."""
    if not graph.framework.routing.parent_argument or node.kind is NodeKind.BUILT_IN:
        return False
    if node.kind is NodeKind.TOOLS:
        is_open = any(not tool.behaviour.followed or tool.behaviour.gaps for tool in node.tools)
    else:
        is_open = not _is_followed(node)
    inner = [each.graph for each in node.subgraphs]
    return is_open or any(
        not each.all_nodes_known or any(_hides_commands(each, step) for step in each.nodes) for each in inner
    )
