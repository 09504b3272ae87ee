"""Turns the calls on a `GraphBuilder` into nodes and edges."""

from collections.abc import Callable
from dataclasses import replace
from itertools import chain

from statepin.analysis.frameworks.adapter import Adapter
from statepin.analysis.frameworks.builders import Builder
from statepin.analysis.frameworks.graphs import compiled_graphs, node_names
from statepin.analysis.frameworks.node_cache import NodeResult
from statepin.analysis.nodes.behaviour import NodeCall, SymbolicRun, combined
from statepin.analysis.nodes.destinations import labels_in
from statepin.analysis.resolve import containers, mappings
from statepin.analysis.resolve.reasons import brief, why_unknown
from statepin.analysis.resolve.values import (
    Call,
    Collection,
    Const,
    Function,
    Instance,
    Located,
    Mapping,
    Partial,
    Value,
)
from statepin.model.behaviour import OPAQUE, Behaviour, Read, Write
from statepin.model.graph import START, Edge, EdgeKind, Graph, Node, Router, Subgraph
from statepin.model.routing import Via
from statepin.model.unchecked import Gap

Pairs = tuple[tuple[str, str], ...]


class GraphBuilderReader:
    """Reads one builder."""

    def __init__(self, adapter: Adapter, builder: Builder, graph: Graph) -> None:
        self._adapter = adapter
        self._resolver = adapter.resolver
        self._builder = builder
        self._graph = replace(graph, classes=adapter.schemas.nested(graph.fields))

    def read(self, steps: list[tuple[str, Call]]) -> Graph:
        """Returns the graph that these calls build."""
        makers = {
            "add_node": self._function_node,
            "add_subgraph_node": self._subgraph_node,
            "add_fan_out_node": self._fan_out_node,
            "add_parallel_branches_node": self._branches_node,
        }
        nodes: list[Node] = []
        edges: list[Edge] = []
        routers: list[Router] = []
        all_known = self._graph.all_nodes_known
        for method, call in steps:
            names = node_names(self._resolver, call.arguments.value(0, "name", "source"))
            location, when = call.own_site.location, call.context.when
            if method in makers:
                node = makers[method](Node("", location, Behaviour(), when=when), call)
                nodes += [node._replace(name=name) for name in names if name]
                if None in names:
                    all_known = False
                    self._adapter.note(Gap.NAME, call.own_site, "the node's name isn't a known string")
            elif method == "set_entry":
                edges += [Edge(START, name, EdgeKind.STATIC, location, when) for name in names]
            elif method == "add_edge":
                targets = node_names(self._resolver, call.arguments.value(1, "target"))
                edges += [
                    Edge(name, target, EdgeKind.STATIC, location, when)
                    for name in names
                    if name
                    for target in targets
                ]
            elif method == "add_conditional_edge" and (action := call.arguments.get(1, "fn")):
                behaviour, choices, _ = self._route(action, call)
                for name in filter(None, names):
                    routers.append(
                        Router(name, brief(action.site), action.site.location, behaviour, call=location)
                    )
                    edges += [edge._replace(source=name, location=location, when=when) for edge in choices]
        return replace(
            self._graph,
            nodes=tuple(nodes),
            edges=tuple(edges),
            routers=tuple(routers),
            all_nodes_known=all_known,
        )

    def _behaviour(self, action: Located | None, call: Call) -> Behaviour:
        if action is None:
            return OPAQUE
        if self._adapter.awaits_caller(action.value):
            self._adapter.provisional.add(self._builder)
        if not any(
            isinstance(each, Function | Partial | Instance) for each in self._resolver.options(action.value)
        ):
            reason = why_unknown(self._resolver, action.value)
            self._adapter.note(
                Gap.NODE,
                action.site,
                f"the node {brief(action.site)} wasn't followed: {reason}",
                action.value,
            )
        return self._run(action, call, "node", self._read_node).behaviour

    def _read_node(self, run: SymbolicRun) -> NodeResult:
        behaviour = run.behaviour(self._graph, run.results)
        return NodeResult(behaviour._replace(odd_results=run.odd_results(self._graph)))

    def _route(self, action: Located, call: Call) -> NodeResult:
        def read(run: SymbolicRun) -> NodeResult:
            results = [action._replace(value=each) for each in run.results]
            labels = [
                labels_in(self._resolver, run.returns, Via.RESULT, each, frozenset()) for each in results
            ]
            behaviour = run.behaviour(self._graph)._replace(destinations=tuple(chain(*labels)))
            targets = dict.fromkeys(name for each in run.results for name in node_names(self._resolver, each))
            return NodeResult(
                behaviour, tuple(Edge("", each, EdgeKind.CHOICE, action.site.location) for each in targets)
            )

        return self._run(action, call, "router", read)

    def _run(
        self, action: Located, call: Call, role: str, read: Callable[[SymbolicRun], NodeResult]
    ) -> NodeResult:
        node_call = NodeCall(action, self._graph.state, call.scope, call.context.moment)
        return self._adapter.nodes.run(self._graph, node_call, role, read)

    def _function_node(self, node: Node, call: Call) -> Node:
        return node._replace(behaviour=self._behaviour(call.arguments.get(1, "fn"), call))

    def _inner(self, given: Located | None) -> list[Graph]:
        if given and self._adapter.awaits_caller(given.value):
            self._adapter.provisional.add(self._builder)
        graphs = list(compiled_graphs(self._resolver, given.value if given else None))
        if given and not graphs:
            reason = why_unknown(self._resolver, given.value)
            self._adapter.note(
                Gap.NODE,
                given.site,
                f"the subgraph {brief(given.site)} wasn't followed: {reason}",
                given.value,
            )
        return graphs

    def _pairs(self, value: Value | None) -> Pairs | None:
        """A mapping of names, or a collection of names that each stand for themselves."""
        found = self._resolver.only(value)
        if value is None or (isinstance(found, Const) and found.value is None):
            return ()
        if isinstance(found, Collection):
            given = [(item.value, item.value) for item in containers.flattened(self._resolver, found)]
            pairs = [(self._resolver.string(key), self._resolver.string(other)) for key, other in given]
        elif isinstance(found, Mapping):
            entries = mappings.in_force(self._resolver, found)
            pairs = [(self._resolver.string(each.key), self._resolver.string(each.value)) for each in entries]
        else:
            return None
        known = tuple((key, other) for key, other in pairs if key and other)
        return known if len(known) == len(pairs) else None

    def _subgraph_node(self, node: Node, call: Call) -> Node:
        projection = self._resolver.only(call.arguments.value(2, "projection") or Const(None))
        kind = self._resolver.called_name(projection).rpartition(".")[2] if projection else ""
        inputs: Pairs | None = ()
        outputs: Pairs | None = ()
        by_name = isinstance(projection, Const) or kind == "FieldNameMatching"
        if isinstance(projection, Call) and kind in ("ExplicitMapping", "DeclaredSameName"):
            inputs = self._pairs(projection.arguments.value(None, "inputs", "in_fields"))
            given = projection.arguments.value(None, "outputs", "out_fields")
            outputs = self._pairs(given)
            by_name = kind == "ExplicitMapping" and self._resolver.constants(given or Const(None)) == [None]
        elif not by_name:
            inputs = outputs = None
        subgraphs = []
        for inner in self._inner(call.arguments.get(1, "compiled")):
            shared = tuple((each.name, each.name) for each in inner.fields if self._graph.field(each.name))
            subgraphs.append(Subgraph(inner, shared if by_name else outputs or (), _flipped(inputs)))
        unknown = Behaviour(
            reads_unknown=inputs is None or not subgraphs, writes_unknown=outputs is None or not subgraphs
        )
        return node._replace(subgraphs=tuple(subgraphs), behaviour=unknown)

    def _fan_out_node(self, node: Node, call: Call) -> Node:
        arguments, string = call.arguments, self._resolver.string
        inputs = self._pairs(arguments.value(None, "inputs"))
        extra = self._pairs(arguments.value(None, "extra_outputs"))
        reads, writes = [], []
        for keyword, given in arguments.keywords.items():
            if keyword == "items_field" and (key := string(given.value)):
                reads.append(Read(key, given.site.location, guarded=False))
            elif keyword in ("target_field", "count_field", "errors_field") and (key := string(given.value)):
                writes.append(Write(key, given.site.location, given.site.location))
        resolvers = [arguments.value(None, name) or Const(None) for name in ("count", "concurrency")]
        reads_unknown = inputs is None or None in map(self._resolver.constants, resolvers)
        behaviour = Behaviour(
            tuple(reads), tuple(writes), reads_unknown=reads_unknown, writes_unknown=extra is None
        )
        subgraphs = [
            Subgraph(each, extra or (), _flipped(inputs), restarts=True)
            for each in self._inner(arguments.get(None, "subgraph"))
        ]
        return node._replace(behaviour=behaviour, subgraphs=tuple(subgraphs))

    def _branches_node(self, node: Node, call: Call) -> Node:
        resolver = self._resolver
        branches = resolver.only(call.arguments.value(None, "branches"))
        entries = mappings.in_force(resolver, branches) if isinstance(branches, Mapping) else []
        subgraphs: list[Subgraph] = []
        parts = [] if entries else [OPAQUE]
        for entry in entries:
            spec = resolver.only(entry.value)
            if not isinstance(spec, Call) or not resolver.called_name(spec).endswith(".BranchSpec"):
                parts.append(OPAQUE)
                continue
            has_test = "when" in spec.arguments.keywords
            name = "" if has_test or entry.when != call.context.when else resolver.string(entry.key) or ""
            inputs, outputs = (
                self._pairs(spec.arguments.value(None, side)) for side in ("inputs", "outputs")
            )
            for inner in self._inner(spec.arguments.get(0, "subgraph")):
                subgraphs.append(Subgraph(inner, outputs or (), _flipped(inputs), branch=name, restarts=True))
            parts.append(Behaviour(reads_unknown=inputs is None or has_test, writes_unknown=outputs is None))
            if action := spec.arguments.get(1, "call"):
                own = self._behaviour(action, call)
                parts.append(own._replace(writes=tuple(write._replace(branch=name) for write in own.writes)))
        errors = call.arguments.get(None, "errors_field")
        if errors and (key := resolver.string(errors.value)):
            parts.append(Behaviour(writes=(Write(key, errors.site.location, errors.site.location),)))
        return node._replace(behaviour=combined(parts), subgraphs=tuple(subgraphs))


def _flipped(pairs: Pairs | None) -> Pairs:
    """Inputs are written inner name first."""
    return tuple((outer, inner) for inner, outer in pairs or ())
