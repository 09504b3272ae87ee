"""Turns the calls on a `StateGraph` into schemas, nodes and edges."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from statepin.analysis.frameworks.adapter import Adapter
from statepin.analysis.frameworks.builders import Builder, Compiled
from statepin.analysis.frameworks.graphs import compiled_graphs, node_names
from statepin.analysis.frameworks.langgraph import subgraphs
from statepin.analysis.frameworks.langgraph.choices import ChoiceReader, path_map
from statepin.analysis.frameworks.langgraph.destinations import commanded, routed
from statepin.analysis.frameworks.langgraph.steps import Signature, outcomes, signature_of
from statepin.analysis.frameworks.langgraph.tool_lists import is_tool_node
from statepin.analysis.frameworks.langgraph.tools import tools_node
from statepin.analysis.frameworks.node_cache import NodeResult
from statepin.analysis.nodes.behaviour import NodeCall, SymbolicRun
from statepin.analysis.resolve import containers, operators
from statepin.analysis.resolve.reasons import brief, why_unknown
from statepin.analysis.resolve.values import (
    Attribute,
    Call,
    Collection,
    Const,
    Function,
    Instance,
    Located,
    Partial,
    Value,
)
from statepin.model.behaviour import OPAQUE, Behaviour
from statepin.model.graph import END, START, Edge, EdgeKind, Graph, Node, NodeKind, Router
from statepin.model.location import Location
from statepin.model.routing import Destination, Label, Via
from statepin.model.schema import Field, Schema
from statepin.model.unchecked import Gap
from statepin.source.syntax.source_file import Span

_TOOLS_OR_END = ("tools", END)


class _Added(NamedTuple):
    """A node or a router as it was added, before it is run."""

    name: str
    action: Located
    signature: Signature
    call: Call
    named: bool = True
    kind: NodeKind = NodeKind.FUNCTION


class StateGraphReader:
    """Reads one builder."""

    def __init__(self, adapter: Adapter, builder: Builder, graph: Graph) -> None:
        self._adapter = adapter
        self._resolver = adapter.resolver
        self._builder = builder
        self._graph = graph
        self._schemas = {graph.state.key: graph.state}
        self._nodes: list[_Added] = []
        self._routers: list[_Added] = []
        self._edges: list[Edge] = []
        self._keys_known = graph.all_keys_known and not builder.escaped
        self._nodes_known = graph.all_nodes_known

    def read(self, steps: list[tuple[str, Call]]) -> Graph:
        """Returns the graph that these calls build."""
        declaration = self._builder.declaration
        ends = [
            self._named_schema(
                declaration.arguments.get(None, f"{side}_schema", side) if declaration else None
            )
            for side in ("input", "output")
        ]
        for method, call in steps:
            self._take(method, call)
        fields = _channels(self._schemas.values())
        schemas = tuple(self._schemas.values())
        classes = self._adapter.schemas.nested(field for each in schemas for field in each.fields)
        graph = replace(
            self._graph, fields=fields, schemas=schemas, classes=classes, input=ends[0], output=ends[1]
        )
        nodes = tuple(self._node(step, graph) for step in self._nodes)
        routers = tuple(self._router(step, graph, nodes) for step in self._routers)
        return replace(
            graph,
            nodes=nodes,
            routers=routers,
            edges=tuple(dict.fromkeys(self._edges)),
            all_keys_known=self._keys_known,
            all_nodes_known=self._nodes_known,
        )

    def _named_schema(self, given: Located | None) -> Schema | None:
        if given is None or self._resolver.constants(given.value) == [None]:
            return None
        self._await(given.value)
        value = self._resolver.only(given.value)
        schema = self._adapter.schemas.read(value) if value else None
        if schema is None:
            reason = f"the schema {brief(given.site)} isn't known: {why_unknown(self._resolver, given.value)}"
            self._adapter.note(Gap.SCHEMA, given.site, reason, given.value)
        else:
            self._schemas.setdefault(schema.key, schema)
        self._keys_known &= schema is not None and schema.complete
        return schema

    def _await(self, value: Value | None) -> None:
        if self._adapter.awaits_caller(value):
            self._adapter.provisional.add(self._builder)

    def _take(self, method: str, call: Call) -> None:
        arguments = call.arguments
        first = arguments.get(0, "node", "nodes", "start_key", "source", "key", "path")
        if method == "set_node_defaults":
            self._add_error_handler("__default_error_handler__", Signature(), call)
        elif first is None:
            self._keys_known = self._nodes_known = False
            self._adapter.note(Gap.NODE, call.own_site, "the arguments are unpacked from something unknown")
        elif method == "add_node":
            self._add_node(first, arguments.get(1, "action"), call)
        elif method == "add_sequence":
            self._add_sequence(first, call)
        elif method == "add_edge":
            self._add_edges(first.value, arguments.value(1, "end_key"), call)
        elif method == "set_entry_point":
            self._add_edges(Const(START), first.value, call)
        elif method == "set_finish_point":
            self._add_edges(first.value, Const(END), call)
        elif method == "set_conditional_entry_point":
            self._routers += self._steps([START], first, call)
        elif method == "add_conditional_edges" and (path := arguments.get(1, "path")):
            source = arguments.value(0, "source")
            self._routers += self._steps(node_names(self._resolver, source), path, call)

    def _steps(self, names: list[str | None], action: Located, call: Call) -> list[_Added]:
        self._await(action.value)
        explicit = call.arguments.get(None, "input_schema", "input")
        steps = []
        for option in self._resolver.options(action.value):
            signature = signature_of(self._adapter, option, action)
            if explicit and (view := self._named_schema(explicit)):
                signature = signature._replace(view=view, known=True)
            if signature.view:
                self._schemas.setdefault(signature.view.key, signature.view)
            self._keys_known &= signature.known
            if signature.unknown_hint:
                hint = signature.unknown_hint
                reason = (
                    f"the schema {brief(hint.site)} isn't known: {why_unknown(self._resolver, hint.value)}"
                )
                self._adapter.note(Gap.SCHEMA, hint.site, reason, hint.value)
            code = f"<{brief((call.arguments.get(0, 'node', 'source') or action).site)}>"
            given = action._replace(value=option)
            steps += [_Added(name or code, given, signature, call, name is not None) for name in names]
        if None in names:
            self._nodes_known = False
            self._adapter.note(Gap.NAME, call.own_site, "the node's name isn't a known string")
        return steps

    def _add_error_handler(self, name: str, signature: Signature, call: Call) -> None:
        """A handler is given the state as its node is, whatever its own annotation says."""
        given = call.arguments.get(None, "error_handler")
        for option in self._resolver.options(given.value) if given else ():
            if given and not isinstance(option, Const):
                action, view = given._replace(value=option), signature._replace(targets=())
                self._nodes.append(_Added(name, action, view, call, kind=NodeKind.ERROR_HANDLER))

    def _add_node(self, first: Located, action: Located | None, call: Call) -> list[str | None]:
        self._await(first.value)
        names = node_names(self._resolver, first.value) if action else [self._name_of(first)]
        self._nodes += (added := self._steps(names, action or first, call))
        for step in added[:1]:
            self._add_error_handler(f"__error_handler__{step.name}", step.signature, call)
        return names

    def _name_of(self, action: Located) -> str | None:
        resolver = self._resolver
        value = resolver.only(action.value)
        if isinstance(value, Compiled):
            given = value.call.arguments.value(None, "name") if value.call else None
            return resolver.string(given) or "LangGraph"
        if isinstance(value, Call) and is_tool_node(resolver, value):
            return resolver.string(value.arguments.value(None, "name") or Const("tools"))
        if isinstance(value, Instance):
            return value.of.name
        return resolver.string(resolver.attribute(action.value, "__name__", action.site))

    def _add_sequence(self, given: Located, call: Call) -> None:
        self._await(given.value)
        sequence = self._resolver.only(given.value)
        items = containers.listed(self._resolver, sequence) if sequence else None
        if items is None:
            self._keys_known = self._nodes_known = False
            self._adapter.note(Gap.NODE, given.site, "the sequence of nodes isn't known")
        names = []
        for item in items or ():
            pair = self._resolver.only(item.value)
            parts = pair.items if isinstance(pair, Collection) and len(pair.items) == 2 else [item]
            first, *rest = [Located(part.value, part.site) for part in parts]
            names.append(self._add_node(first, rest[0] if rest else None, call)[0])
        location, when = call.own_site.location, call.context.when
        self._edges += [
            Edge(one, other, EdgeKind.STATIC, location, when) for one, other in pairwise(names) if one
        ]

    def _add_edges(self, source: Value, target: Value | None, call: Call) -> None:
        resolver = self._resolver
        listed = resolver.only(source)
        items = containers.flattened(resolver, listed) if isinstance(listed, Collection) else []
        values = [item.value for item in items] or [source]
        sources = [name for value in values for name in node_names(resolver, value)]
        targets = node_names(resolver, target)
        self._nodes_known &= None not in sources
        if None in (*sources, *targets):
            self._adapter.note(Gap.NAME, call.own_site, "an end of the edge isn't a known string")
        kind = EdgeKind.JOIN if len(values) > 1 else EdgeKind.STATIC
        batch = " ".join(sorted(filter(None, sources))) if kind is EdgeKind.JOIN else ""
        # A name that may be one of several gives edges of which only one need exist.
        is_certain = len(targets) == 1 and len(sources) == len(values)
        statement = _line_of(call) if is_certain and len(values) == 1 else None
        for arm, (one, other) in enumerate((one, other) for one in sources if one for other in targets):
            when = call.context.when if is_certain else call.context.when | {(call.own_site.key, arm)}
            # A fixed edge from a node to itself never ends, so a test around it must be there to prevent it.
            if not (one == other and kind is EdgeKind.STATIC and when):
                self._edges.append(
                    Edge(one, other, kind, call.own_site.location, when, batch, statement=statement)
                )

    def _node(self, step: _Added, graph: Graph) -> Node:
        resolver, call, action = self._resolver, step.call, step.action.value
        view = step.signature.view or graph.state
        defer = call.arguments.value(None, "defer") or Const(False)
        # One that may be deferred isn't taken to share a step with any other.
        deferred = any(operators.truth(resolver, each) is not False for each in resolver.options(defer))
        node = Node(
            step.name,
            call.own_site.location,
            OPAQUE,
            _own(view, graph),
            deferred=deferred,
            when=call.context.when,
            kind=step.kind,
            named=step.named,
            view_known=step.signature.known,
        )
        template = Edge(step.name, None, EdgeKind.CHOICE, node.location, call.context.when)
        if inner := next(compiled_graphs(resolver, action), None):
            node = node._replace(behaviour=Behaviour(), subgraphs=(subgraphs.as_node(graph, view, inner),))
        elif isinstance(action, Function | Partial | Instance):
            behaviour, gotos, invoked = self._run(step, graph, view, template, None)
            node = node._replace(behaviour=behaviour, subgraphs=invoked)
            self._edges += gotos
        elif isinstance(action, Call) and is_tool_node(resolver, action):
            node = tools_node(self._adapter, graph, node, filter(None, [action.arguments.get(0, "tools")]))
        else:
            reason = f"the node {step.name} wasn't followed: {why_unknown(resolver, action)}"
            self._adapter.note(Gap.NODE, step.action.site, reason, None if step.signature.known else action)
        named = path_map(resolver, call.arguments.value(None, "destinations")).paths
        self._add_choices(
            template, [*step.signature.targets, *(key for key in named if isinstance(key, str))]
        )
        return node

    def _router(self, step: _Added, graph: Graph, nodes: tuple[Node, ...]) -> Router:
        resolver, call, site = self._resolver, step.call, step.action.site
        sources = [node for node in nodes if node.name == step.name]
        inherited = sources[0].view if sources else None
        view = step.signature.view or inherited or graph.state
        position = 1 if call.method == "set_conditional_entry_point" else 2
        paths, is_complete = path_map(resolver, call.arguments.value(position, "path_map"))
        is_complete &= not call.arguments.unpacked
        template = Edge(step.name, None, EdgeKind.CHOICE, call.own_site.location, call.context.when)
        targets = list(paths.values() or step.signature.targets)
        behaviour, edges, _ = self._run(step, graph, view, template, paths)
        if resolver.external_name(step.action.value).endswith(".tools_condition"):
            targets = targets or [*_TOOLS_OR_END]
            labels = tuple(Destination(Via.RESULT, site.location, each) for each in _TOOLS_OR_END)
            behaviour = behaviour._replace(destinations=labels)
        if step.signature.is_literal and not paths:
            # The annotation then serves as the path map.
            paths = {name: name for name in targets}
        self._edges += [edge for edge in edges if edge.target or edge.kind is EdgeKind.SEND or not targets]
        self._add_choices(template, targets)
        name = resolver.string(resolver.attribute(step.action.value, "__name__", site)) or brief(site)
        is_known = step.signature.known and (step.signature.view or all(each.view_known for each in sources))
        sees_update = step.signature.view is None
        return Router(
            step.name,
            name,
            site.location,
            behaviour,
            _own(view, graph),
            bool(is_known),
            sees_update,
            template.location,
            tuple(paths.items()) if is_complete else None,
            step.signature.picks_one,
        )

    def _run(
        self, step: _Added, graph: Graph, view: Schema, template: Edge, paths: dict[Label, str] | None
    ) -> NodeResult:
        """Runs a router, which has paths, or a node, which has none. Its edges are made from the template."""
        resolver, choices = self._resolver, ChoiceReader(self._resolver, view, paths or {})

        def read_router(run: SymbolicRun) -> NodeResult:
            edges = [edge for result in run.results for edge in choices.edges(result, blank)]
            destinations = routed(resolver, run, step.action.site)
            return NodeResult(run.behaviour(graph)._replace(destinations=destinations), tuple(edges))

        def read_node(run: SymbolicRun) -> NodeResult:
            found = outcomes(resolver, run.results)
            behaviour = run.behaviour(graph, found.updates, found.to_parent)
            invoked = tuple(subgraphs.invoked(resolver, graph, view, found.updates, run.calls))
            edges = [edge for goto in found.gotos for edge in choices.edges(goto, blank)]
            return NodeResult(
                behaviour._replace(destinations=commanded(resolver, run), odd_results=run.odd_results(graph)),
                tuple(edges),
                invoked,
            )

        blank = template._replace(when=frozenset())
        call = NodeCall(step.action, view, step.call.scope, step.call.context.moment)
        label = (blank, view.key, graph.state.key, len(graph.fields), paths is None, *choices.paths.items())
        result = self._adapter.nodes.run(graph, call, label, read_node if paths is None else read_router)
        return result._replace(
            edges=tuple(each._replace(when=each.when | template.when) for each in result.edges)
        )

    def _add_choices(self, template: Edge, targets: list[str]) -> None:
        """Adds the targets that are declared, though the code wasn't seen to pick them."""
        edges = (edge for edge in self._edges if edge.source == template.source) if targets else ()
        seen = {edge.target for edge in edges if edge.kind is not EdgeKind.STATIC}
        self._edges += [template._replace(target=target) for target in targets if target not in seen]


def _line_of(call: Call) -> Location | None:
    """The line of a call that stands alone on it, outside any branch or loop."""
    file, start, end = call.site
    is_plain = isinstance(call.callee, Attribute) and "(" not in call.callee.site.text
    if not (call.is_statement and is_plain) or call.context.when or call.context.loops:
        return None
    line = Span(file, file.text.rfind("\n", 0, start) + 1, file.text.find("\n", end) + 1)
    return line.location if line.text.strip() == call.site.text else None


def _own(view: Schema, graph: Graph) -> Schema | None:
    return None if view.key == graph.state.key else view


def _channels(schemas: Iterable[Schema]) -> tuple[Field, ...]:
    """The first schema to name a key decides its channel."""
    fields: dict[str, Field] = {}
    for schema in schemas:
        for field in schema.fields:
            fields.setdefault(field.name, field)
    return tuple(fields.values())
