"""Reads the agents that LangChain and deepagents build, with their middleware and tools."""

from collections.abc import Iterator
from dataclasses import replace

from statepin.analysis.frameworks.adapter import Adapter
from statepin.analysis.frameworks.builders import Builder, Compiled
from statepin.analysis.frameworks.graphs import compiled_graphs, declare
from statepin.analysis.frameworks.langgraph import prebuilt
from statepin.analysis.frameworks.langgraph.agent_loop import loop_of
from statepin.analysis.frameworks.langgraph.destinations import jumped
from statepin.analysis.frameworks.langgraph.middleware import (
    WRAPPERS,
    KnownClasses,
    Middleware,
    heeded_jumps,
    library_middleware,
    listed_middleware,
    middleware_of,
)
from statepin.analysis.frameworks.langgraph.steps import outcomes
from statepin.analysis.frameworks.langgraph.tools import tools_node, wrapper_behaviour
from statepin.analysis.frameworks.node_cache import NodeResult
from statepin.analysis.nodes.behaviour import NodeCall, SymbolicRun
from statepin.analysis.resolve import containers, objects
from statepin.analysis.resolve.scope import Scope
from statepin.analysis.resolve.values import (
    Arguments,
    Call,
    Class,
    Const,
    Element,
    External,
    Function,
    Item,
    Located,
    Mapping,
    Partial,
    Value,
    either,
)
from statepin.analysis.schemas.classes import replacing
from statepin.model.behaviour import OPAQUE, Behaviour
from statepin.model.graph import Graph, Node, NodeKind, Subgraph
from statepin.model.location import Branches, exclusive
from statepin.model.schema import Field
from statepin.model.unchecked import Gap
from statepin.source.syntax.source_file import Span

_DEFAULT_STATES = {
    "create_agent": prebuilt.AGENT_STATE,
    "create_deep_agent": prebuilt.DEEP_AGENT_STATE,
    "create_react_agent": prebuilt.REACT_STATE,
}


def new_agent(adapter: Adapter, maker: str, call: Call) -> Value:
    """Returns the graph that a call of `create_agent` or the like gives."""
    default = _DEFAULT_STATES[maker]
    if maker == "create_react_agent" and "response_format" in call.arguments.keywords:
        default = prebuilt.REACT_RESPONSE_STATE
    given = call.arguments.get(None, "state_schema")
    options = adapter.resolver.options(given.value) if given else (Const(None),)
    if given is None and call.arguments.unpacked and maker != "create_deep_agent":
        options = (call.arguments.unpacked[0].value,)
    states = [External(default.key) if isinstance(each, Const) else each for each in options]
    state = Located(either(states), given.site if given else call.own_site)
    return either(Compiled(each, call) for each in declare(adapter, call, state))


class AgentReader:
    """Reads the agents of one file's analysis."""

    def __init__(self, adapter: Adapter) -> None:
        self._adapter = adapter
        self._resolver = adapter.resolver
        self._classes: KnownClasses = {}

    def agent(self, graph: Graph, builder: Builder, maker: str, call: Call) -> Graph:
        """Adds an agent's keys and nodes to its bare graph."""
        tools = [call.arguments.get(1, "tools")]
        if maker == "create_react_agent":
            given = [each for each in call.arguments.keywords.items() if each[0].endswith("_model_hook")]
            hooks = tuple(self.hook_node(graph, name, action, call.scope) for name, action in given)
            # A hook's annotation adds keys, and so does the framework when there is one.
            graph = replace(graph, nodes=hooks, all_keys_known=graph.all_keys_known and not hooks)
        else:
            middleware = list(self._middleware(builder, maker, call))
            graph = self._with_middleware(graph, middleware, call.scope)
            tools += [each.tools for each in middleware]
        model = Node("agent" if maker == "create_react_agent" else "model", graph.location, OPAQUE)
        runner = tools_node(self._adapter, graph, model._replace(name="tools"), filter(None, tools))
        runner = runner._replace(subgraphs=tuple(self._subagents(call)))
        has_tools = bool(runner.tools) or maker != "create_agent"
        hooks = _with_loop_exit(graph.nodes, has_tools=has_tools)
        nodes = (model._replace(kind=NodeKind.BUILT_IN), runner, *hooks)
        loop = loop_of(model, runner if has_tools else None, hooks)
        return replace(graph, nodes=nodes, prebuilt=True, loop=loop)

    def lone_middleware(self, graph: Graph, cls: Class) -> Graph:
        """Makes a fragment of a middleware class that no agent is seen to use."""
        middleware = middleware_of(
            self._adapter, objects.abstract_instance(cls), Item(cls, cls.site), self._classes
        )
        graph = replace(graph, key=cls.site.key, prebuilt=True, all_keys_known=False)
        graph = self._with_middleware(graph, [middleware], cls.scope)
        return replace(graph, nodes=_with_loop_exit(graph.nodes, has_tools=True))

    def hook_node(self, graph: Graph, name: str, action: Located, scope: Scope) -> Node:
        """Runs a middleware's hook or wrapper, and returns it as a node."""
        bound = self._resolver.options(action.value)[0]
        method = bound.callee if isinstance(bound, Partial) else None
        location = (method.site if isinstance(method, Function) else action.site).location
        if name.endswith(WRAPPERS):
            kind = NodeKind.TOOL_WRAPPER if name.endswith("wrap_tool_call") else NodeKind.FUNCTION
            return Node(name, location, wrapper_behaviour(self._adapter, graph, action, scope), kind=kind)

        def read(run: SymbolicRun) -> NodeResult:
            updates = outcomes(self._resolver, run.results).updates
            jumps = jumped(self._resolver, run, updates)
            return NodeResult(run.behaviour(graph, updates)._replace(destinations=jumps))

        result = self._adapter.nodes.run(graph, NodeCall(action, graph.state, scope), "hook", read)
        return Node(name, location, result.behaviour)

    def _middleware(self, builder: Builder, maker: str, call: Call) -> Iterator[Middleware]:
        if maker == "create_deep_agent":
            yield Middleware(prebuilt.DEEP_AGENT_EXTRAS)
            for name, argument in prebuilt.DEEP_AGENT_STACK.items():
                value = call.arguments.value(None, argument)
                if not argument or (value and self._resolver.constants(value) != [None]):
                    yield library_middleware(name)
        given = call.arguments.get(None, "middleware")
        if given and self._adapter.awaits_caller(given.value):
            self._adapter.provisional.add(builder)
        yield from listed_middleware(self._adapter, given, self._classes)
        for rest in call.arguments.unpacked[:1]:
            self._adapter.note(
                Gap.MIDDLEWARE, rest.site, "the unpacked arguments may add middleware or a schema"
            )
            yield Middleware(None)

    def _subagents(self, call: Call) -> Iterator[Subgraph]:
        """A deep agent makes an agent of each dict that it is given, and runs it inside a tool."""
        given = call.arguments.value(None, "subagents")
        for spec in self._resolver.options(Element(given)) if given else ():
            options = Arguments()
            if isinstance(spec, Mapping) and self._resolver.spend():
                containers.unpack_into(self._resolver, options, Located(spec, spec.site), by_keyword=True)
                agent = options.value(None, "runnable")
                if agent is None and options.keywords.keys() & {"tools", "middleware"}:
                    options.keywords |= {
                        name: each for name, each in call.arguments.keywords.items() if name == "state_schema"
                    }
                    made = Call(call.callee, options, spec.site, call.context, call.scope)
                    agent = new_agent(self._adapter, "create_deep_agent", made)
                for inner in compiled_graphs(self._resolver, agent):
                    yield Subgraph(inner, (), (), call=spec.site.location)

    def _with_middleware(self, graph: Graph, middleware: list[Middleware], scope: Scope) -> Graph:
        """Adds the middleware's keys and hooks. The last schema to name a key, the agent's, decides it."""
        fields: dict[str, tuple[Field, Branches]] = {}
        schemas = [(each.schema, each.when) for each in middleware if each.schema] + [
            (graph.state, frozenset())
        ]
        for schema, when in schemas:
            for field in schema.fields:
                earlier, earlier_when = fields.get(field.name, (None, when))
                is_apart = earlier is field or exclusive(when, earlier_when)
                fields[field.name] = (field if is_apart else replacing(earlier, field), when)
        unique = {schema.key: schema for schema, _ in reversed(schemas)}
        all_known = all(each.schema and each.schema.complete for each in middleware)
        graph = replace(
            graph,
            fields=tuple(field for field, _ in fields.values()),
            schemas=tuple(reversed(unique.values())),
            all_keys_known=graph.all_keys_known and all_known,
            all_nodes_known=graph.all_nodes_known and all_known,
        )
        nodes: dict[tuple[str, Span], Node] = {}
        whens: dict[tuple[str, Span], Branches] = {}
        for each in middleware:
            for name, action in each.hooks:
                key = (name, action.site)
                if key not in nodes:
                    node = self.hook_node(graph, name, action, scope)
                    nodes[key] = node._replace(jumps=heeded_jumps(self._resolver, each, name))
                whens[key] = whens.get(key, each.when) & each.when
        own = [node._replace(when=whens[key]) for key, node in nodes.items()]
        names = {name: each.when for each in middleware for name in each.built_in_hooks}
        asking = {name for each in middleware for name in each.built_in_hooks if each.asks}
        library = Node("", graph.location, Behaviour(reads_unknown=True), kind=NodeKind.BUILT_IN)
        own += [library._replace(name=name, when=when, asks=name in asking) for name, when in names.items()]
        order = [name for each in middleware for name in (*dict(each.hooks), *each.built_in_hooks)]
        return replace(graph, nodes=tuple(sorted(own, key=lambda node: order.index(node.name))))


def _with_loop_exit(hooks: tuple[Node, ...], *, has_tools: bool) -> tuple[Node, ...]:
    """The edge that picks between the tools and the end follows the first such hook, and heeds any jump."""
    after = [each for each in hooks if each.name.endswith(".after_model")] if has_tools else []
    first = {
        each.name
        for position, each in enumerate(after)
        if not any(other.name != each.name and other.when <= each.when for other in after[:position])
    }
    return tuple(each._replace(jumps=None) if each.name in first else each for each in hooks)
