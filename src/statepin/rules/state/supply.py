"""Works out whether anything can have given a key a value by the time that a step first runs."""

from collections.abc import Set
from difflib import get_close_matches
from functools import cached_property

from statepin.model.finding import Related
from statepin.model.graph import START, EdgeKind, Graph, Node, NodeKind, Router, Step, Subgraph
from statepin.model.route import writes
from statepin.model.schema import SchemaKind
from statepin.model.topology import before, onward, sends_into
from statepin.model.traversal import reach
from statepin.rules.notes import first_few, note_at


class Supply:
    """The inputs and the writers of one graph."""

    def __init__(self, graph: Graph, parents: list[tuple[Graph, Node, Subgraph]]) -> None:
        self._graph = graph
        self._parents = [(parent, node, inner) for parent, node, inner in parents if not inner.call]
        self._is_called = len(self._parents) < len(parents)
        self._starts = [
            each for each in graph.invocations if not each.is_update and each.exact.name != "None"
        ]
        self._writers: dict[str, set[str]] = {}

    def why_missing(self, step: Step, key: str, *, is_conditional: bool) -> list[Related]:
        """Points at the inputs that lack a key, if it is sure to be missing. Otherwise it is empty."""
        graph = self._graph
        if not graph.all_nodes_known or key in self._given or self._has_stray_keys:
            return []
        by_schema = self._shut_out(key)
        notes = by_schema or self._left_out(step, key)
        if not notes or not self._gets_the_state(step):
            return []
        writers = self._writers_of(key)
        # A read behind a test may be passed over until some later node has written the key.
        if writers and (is_conditional or graph.prebuilt or not writers.isdisjoint(self._earlier(step))):
            return []
        # A key that no node writes is an input, which the calls in sight may just have no need of.
        is_needed = (
            by_schema or writers or (not is_conditional and (graph.prebuilt or self._always_runs(step)))
        )
        return notes if is_needed else []

    @cached_property
    def _given(self) -> set[str]:
        return {each.key for call in self._graph.invocations for each in call.values}

    @cached_property
    def _has_stray_keys(self) -> bool:
        """Whether an edit of a thread can't be seen, or a misspelt key may be the real fault."""
        graph = self._graph
        written = self._given | {write.key for node in graph.nodes for write in node.writes}
        edits = [
            each for each in graph.invocations if each.is_update and not each.exact.name.endswith("Command")
        ]
        is_misspelt = any(
            get_close_matches(key, [each.name for each in graph.fields], 1, 0.75)
            for key in written
            if not graph.field(key)
        )
        return is_misspelt or not all(each.is_whole or each.exact.name == "None" for each in edits)

    def _shut_out(self, key: str) -> list[Related]:
        """The input schema, or the parents, that can't pass a key on."""
        schema = self._graph.input
        if schema and schema.complete and schema.kind is not SchemaKind.UNTYPED and not schema.field(key):
            return note_at(schema.location, f"the input schema {schema.name} has no `{key}`")
        if self._graph.outermost or self._is_called:
            return []
        for parent, node, inner in self._parents:
            is_open = not (parent.typed and parent.all_keys_known) or sends_into(parent, node.name)
            if is_open or key in dict(inner.inputs):
                return []
        return first_few(
            Related(node.location, f"the parent has no `{key}` to pass") for _, node, _ in self._parents
        )

    def _left_out(self, step: Step, key: str) -> list[Related]:
        is_served = any(
            each.location and each.location.path.endswith(".json") for each in self._graph.checkpointers
        )
        # A factory's graphs are merged, and the calls in sight may be those of another.
        is_variant = isinstance(step, Node) and self._graph.key in dict(step.when)
        if is_served or is_variant or self._parents or not all(each.is_whole for each in self._starts):
            return []
        return first_few(Related(each.location, f"this input has no `{key}`") for each in self._starts)

    def _gets_the_state(self, step: Step) -> bool:
        if isinstance(step, Router):
            return step.source == START or step.source in self._reached
        edges = self._graph.edges_into(step.name)
        is_started = step.name in self._reached and any(each.kind is not EdgeKind.SEND for each in edges)
        return self._graph.prebuilt or is_started

    @cached_property
    def _reached(self) -> Set[str]:
        return onward(self._graph, [START])

    def _writers_of(self, key: str) -> set[str]:
        if key not in self._writers:
            self._writers[key] = {
                node.name for node in self._graph.nodes if _may_write(self._graph, node, key)
            }
        return self._writers[key]

    def _earlier(self, step: Step) -> Set[str]:
        """The nodes that may have run before a step first does, in this turn or another."""
        graph, name = self._graph, step.source if isinstance(step, Router) else step.name
        others = {node.name for node in graph.nodes if node.kind is NodeKind.ERROR_HANDLER}
        if graph.edges_into(None):
            others = {node.name for node in graph.nodes if node.name != name}
        apart = onward(graph, [START], stop=name) if name != START else set()
        earlier = apart if graph.saved or self._forks else apart & before(graph, name)
        return {*earlier, *others, *([name] if isinstance(step, Router) else [])}

    @cached_property
    def _forks(self) -> bool:
        leaving = [self._graph.edges_from(name) for name in self._reached]
        return any(
            len(edges) > 1 and any(each.batch or each.kind is not EdgeKind.CHOICE for each in edges)
            for edges in leaving
        )

    def _always_runs(self, step: Step) -> bool:
        def targets(name: str) -> list[str]:
            edges = self._graph.edges_from(name)
            return [
                each.target for each in edges if each.target and each.kind in (EdgeKind.STATIC, EdgeKind.JOIN)
            ]

        return (step.source if isinstance(step, Router) else step.name) in reach([START], targets)


def _may_write(graph: Graph, node: Node, key: str) -> bool:
    if node.kind is NodeKind.TOOLS:
        is_open = any(each.behaviour.writes_unknown for each in node.tools) or bool(node.subgraphs)
        is_open |= key == graph.framework.chat.conversation_key
    else:
        is_open = node.behaviour.writes_unknown and node.kind is not NodeKind.BUILT_IN
    return is_open or writes(node, key) or any(each.key == key for each in node.behaviour.mutations)
